import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dsm.shape import (
    centroid_size,
    generalised_procrustes,
    procrustes,
    tangent_projection,
    thin_plate_spline,
)
from specimens import random_similarity

rngs = st.integers(0, 10**6).map(np.random.default_rng)
dimensions = st.sampled_from([2, 3])


@given(rngs, dimensions, st.booleans(), st.sampled_from([1e-8, 1.0, 1e8]))
def test_a_known_transform_is_recovered_at_any_size(rng, dimension, scale, size):
    source, truth = rng.normal(size=(9, dimension)), random_similarity(rng, dimension, scale)
    found = procrustes(size * source, size * truth(source), scale=scale)
    assert_allclose(found.rotation, truth.rotation, atol=1e-9)
    assert_allclose([found.scale, *found.translation / size], [truth.scale, *truth.translation])


@given(rngs, dimensions)
def test_a_mirror_image_is_reflected_only_when_asked(rng, dimension):
    source = rng.normal(size=(9, dimension))
    image = source * np.r_[-1, np.ones(dimension - 1)]
    assert np.linalg.det(procrustes(source, image, scale=True).rotation) == pytest.approx(1)
    assert_allclose(procrustes(source, image, reflect=True)(source), image, atol=1e-9)


@given(rngs, dimensions)
def test_a_weight_counts_as_so_many_copies_and_zero_hides_nan(rng, dimension):
    source, target = rng.normal(size=(2, 6, dimension))
    target[0], copies = np.nan, np.array([0, 1, 3, 1, 2, 1])
    weighted = procrustes(source, target, copies, scale=True)
    repeated = procrustes(source.repeat(copies, 0), target.repeat(copies, 0), scale=True)
    assert_allclose(weighted(source), repeated(source), atol=1e-9)


@given(rngs, dimensions)
def test_transforms_compose_and_invert(rng, dimension):
    first, second = random_similarity(rng, dimension), random_similarity(rng, dimension)
    points = rng.normal(size=(4, dimension))
    assert_allclose(second.after(first)(points), second(first(points)))
    assert_allclose(first.inverse()(first(points)), points, atol=1e-9)


@pytest.mark.parametrize(
    "arguments",
    [
        (np.eye(3), np.eye(2)),
        (np.eye(3), np.eye(3), [0, 0, 0]),
        (np.eye(3), np.eye(3), [1, -1, 1]),
        (np.eye(3), np.full((3, 3), np.nan)),
    ],
)
def test_procrustes_refuses_nonsense(arguments):
    with pytest.raises(ValueError, match=r"match|weight"):
        procrustes(*arguments)


@given(rngs, dimensions, st.booleans())
def test_copies_of_one_shape_coincide_even_with_missing_points(rng, dimension, scale):
    shape = rng.normal(size=(12, dimension))
    copies = np.array([random_similarity(rng, dimension, scale)(shape) for _ in range(5)])
    present = ~np.eye(5, 12, dtype=bool)
    copies[~present] = np.nan
    result = generalised_procrustes(copies, present, scale=scale)
    assert result.converged
    assert_allclose(result.shapes[present], np.tile(result.mean, (5, 1, 1))[present], atol=1e-7)
    assert scale or centroid_size(result.mean) == pytest.approx(centroid_size(shape))


@given(rngs, st.booleans())
def test_tangent_shapes_differ_from_the_mean_at_right_angles(rng, orthogonal):
    shapes = rng.normal(size=(7, 2)) + rng.normal(0, 0.2, (6, 7, 2))
    alignment = generalised_procrustes(shapes, scale=True)
    offsets = tangent_projection(alignment, orthogonal=orthogonal) - alignment.mean
    assert_allclose(np.tensordot(offsets, alignment.mean, 2), 0, atol=1e-9)


@given(rngs, dimensions, st.sampled_from([1e-8, 1.0, 1e8]))
def test_a_spline_meets_its_points_and_keeps_affine_maps(rng, dimension, size):
    source, target, others = size * rng.normal(size=(3, 10, dimension))
    assert_allclose(thin_plate_spline(source, target)(source), target, atol=1e-6 * size)
    linear = rng.normal(size=(dimension, dimension))
    warp = thin_plate_spline(source, source @ linear + size)
    assert_allclose(warp(others), others @ linear + size, atol=1e-6 * size)


@pytest.mark.parametrize(("dimension", "kernel"), [(2, "thin_plate_spline"), (3, "linear")])
def test_a_spline_has_the_kernel_of_its_dimension(dimension, kernel):
    from scipy.interpolate import RBFInterpolator

    source, target, others = np.random.default_rng(0).normal(size=(3, 10, dimension))
    expected = RBFInterpolator(source, target, kernel=kernel, degree=1)(others)
    assert_allclose(thin_plate_spline(source, target)(others), expected, atol=1e-8)


def test_much_smoothing_leaves_the_best_affine_map():
    source, target = np.random.default_rng(0).normal(size=(2, 10, 3))
    padded = np.c_[source, np.ones(10)]
    best = padded @ np.linalg.lstsq(padded, target)[0]
    assert_allclose(thin_plate_spline(source, target, 1e9)(source), best, atol=1e-6)


def test_a_spline_names_what_makes_it_impossible():
    points = np.random.default_rng(0).normal(size=(6, 3))
    with pytest.raises(ValueError, match="one plane"):
        thin_plate_spline(points * [1, 1, 0], points)
    with pytest.raises(ValueError, match="coincide"):
        thin_plate_spline(points[[0, 0, 1, 2, 3, 4]], points)
