import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import chi2

from dsm.shape import limit_each, limit_length, pca, quality
from dsm.shape.streaming import streamed_pca

populations = st.builds(
    lambda seed, count, dimension: np.random.default_rng(seed).normal(size=(count, 5, dimension)),
    st.integers(0, 10**6),
    st.sampled_from([3, 8, 40]),
    st.sampled_from([2, 3]),
)


def covariance(model):
    scaled = model.modes.reshape(len(model.modes), -1).T * model.deviations
    return scaled @ scaled.T


@given(populations)
def test_the_modes_are_the_orthonormal_axes_of_the_covariance(shapes):
    model = pca(shapes)
    assert len(model.modes) == min(len(shapes) - 1, shapes[0].size)
    assert_allclose(
        np.tensordot(model.modes, model.modes, [(1, 2), (1, 2)]),
        np.eye(len(model.modes)),
        atol=1e-8,
    )
    assert_allclose(covariance(model), np.cov(shapes.reshape(len(shapes), -1).T), atol=1e-9)


@given(populations)
def test_training_shapes_come_back_from_coefficients_of_unit_spread(shapes):
    model = pca(shapes)
    assert_allclose(model.coefficients(shapes).std(axis=0, ddof=1), 1)
    assert_allclose(model.project(shapes), shapes, atol=1e-8)


@given(populations, st.floats(0.05, 1))
def test_truncation_keeps_the_fewest_modes_that_reach_the_share(shapes, share):
    kept = pca(shapes).truncate(share).shares
    assert kept[:-1].sum() < share <= kept.sum() + 1e-9


def test_truncation_is_to_98_percent_by_default():
    model = pca(np.random.default_rng(0).normal(size=(200, 50, 2)))
    assert 0.98 <= model.truncate().shares.sum() < 0.985


@given(populations)
def test_the_posterior_is_the_conditional_gaussian(shapes):
    model, dimension, noise = pca(shapes), shapes.shape[2], 0.3
    posterior = model.posterior([0, 1], shapes[0, :2] + 1, noise)
    prior, seen = covariance(model), 2 * dimension
    gain = prior[:, :seen] @ np.linalg.inv(prior[:seen, :seen] + noise**2 * np.eye(seen))
    shift = gain @ (shapes[0, :2] + 1 - model.mean[:2]).ravel()
    assert_allclose((posterior.mean - model.mean).ravel(), shift, atol=1e-8)
    assert_allclose(covariance(posterior), prior - gain @ prior[:seen], atol=1e-8)


def test_samples_have_the_variance_of_the_model():
    rng = np.random.default_rng(0)
    model = pca(rng.normal(size=(30, 2, 2)) * [1, 5])
    assert_allclose(pca([model.sample(rng) for _ in range(4000)]).variances, model.variances, 0.1)


def test_identical_shapes_have_no_modes():
    assert not len(pca(np.tile(np.random.default_rng(0).normal(size=(5, 3)), (3, 1, 1))).modes)


@given(st.lists(st.floats(-20, 20), min_size=1, max_size=30).map(np.array))
def test_the_limits_are_a_box_and_a_chi_square_ball(b):
    assert_allclose(limit_each(b), np.sign(b) * np.minimum(np.abs(b), 3))
    limited = limit_length(b)
    assert limited @ limited == pytest.approx(min(b @ b, chi2.ppf(0.975, len(b))))
    assert limited @ b == pytest.approx(np.linalg.norm(limited) * np.linalg.norm(b))


def test_quality_shows_the_true_number_of_modes():
    rng = np.random.default_rng(0)
    shapes = np.tensordot(rng.normal(size=(60, 3)), rng.normal(size=(3, 50, 3)), 1)
    curves = quality(shapes + rng.normal(0, 0.01, shapes.shape))
    assert curves.compactness[1] < 0.9 < 0.999 < curves.compactness[2]
    assert curves.generalisation[1] > 0.5
    assert curves.generalisation[2] == pytest.approx(0.01 * 3**0.5, rel=0.1)
    assert 0 < curves.specificity[2] < np.sqrt((shapes**2).sum(axis=2).mean())


def test_generalisation_is_measured_on_shapes_left_out():
    shapes = np.random.default_rng(0).normal(size=(8, 10, 3))
    misses = [pca(np.delete(shapes, i, 0)).leading(2).project(s) - s for i, s in enumerate(shapes)]
    expected = np.sqrt((np.array(misses) ** 2).sum(axis=2).mean(axis=1)).mean()
    assert quality(shapes).generalisation[1] == pytest.approx(expected)


def test_streamed_pca_finds_the_leading_modes_of_all_the_shapes():
    rng = np.random.default_rng(0)
    b = rng.normal(size=(600, 90)) * np.arange(1, 91) ** -1.2
    shapes = 5 + np.tensordot(b, rng.normal(size=(90, 100, 3)), 1)
    whole = pca(shapes)
    streamed = streamed_pca(lambda: np.array_split(shapes, 7), pca(shapes[::12]))
    assert_allclose(streamed.mean, whole.mean)
    assert streamed.total_variance == pytest.approx(whole.total_variance)
    assert_allclose(streamed.variances[:10], whole.variances[:10], rtol=1e-3)
    assert (np.abs((streamed.modes[:10] * whole.modes[:10]).sum(axis=(1, 2))) > 0.999).all()
