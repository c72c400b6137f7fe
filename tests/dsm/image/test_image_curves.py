import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import grid_points_in_poly

from dsm import image as im
from dsm.errors import FitError
from dsm.image.outline import along, signed_area
from dsm.image.pixels import as_grey, as_image, grid, halved, resample

S = np.linspace(0, 1, 600, endpoint=False)
PLACES = grid(range(140), range(120))


def ring(*parameters):
    return im.circle(S[::6], np.array(parameters, dtype=float))


def disc(x, y, size):
    return (size + 0.5 - np.linalg.norm(PLACES - [x, y], axis=-1)).clip(0, 1)


def noisy(image):
    return image + np.random.default_rng(0).normal(0, 0.05, image.shape)


def off_circle(points, x, y, size):
    return np.abs(np.linalg.norm(points - [x, y], axis=1) - size).max()


@given(st.integers(0, 1000))
def test_filling_agrees_with_scikit_image(seed):
    outline = np.random.default_rng(seed).uniform(-10, 40, (9, 2))
    assert (im.fill(outline, (25, 30)) == grid_points_in_poly((25, 30), outline[:, ::-1])).all()


@pytest.mark.parametrize("scale", [0.5, 1, 3.7])
def test_resampling_keeps_pixel_centres(scale):
    seen = resample(PLACES, np.array([20.0, 10]), scale * np.eye(2), (6, 5))
    assert np.allclose(seen, [20, 10] + scale * grid(range(6), range(5)), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 2), (6, 9), (9, 6, 3)])
def test_halving_is_a_binomial_filter_at_every_other_pixel(shape):
    smooth = image = np.random.default_rng(0).random(shape)
    for axis in (0, 1):
        smooth = ndimage.correlate1d(smooth, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="nearest")
    assert np.allclose(halved(image), smooth[::2, ::2], atol=1e-6)


@pytest.mark.parametrize("kind", [np.uint8, np.int32])
def test_a_picture_turned_grey_in_bands_has_no_seams(kind, monkeypatch):
    monkeypatch.setattr("dsm.image.pixels.BAND_PIXELS", 20)
    image = np.random.default_rng(0).integers(0, 256, (11, 10, 4)).astype(kind)
    image[:3, :, 3] //= 4
    assert np.allclose(as_grey(image), as_grey(as_image(image)))


def test_vector_flow_is_the_same_for_any_depth_of_map(monkeypatch):
    monkeypatch.setattr("dsm.image.contours.features.MOST_FLOW_PIXELS", 2000)
    edges = (255 * im.edge_map(disc(70, 55, 30))).astype(np.uint8)
    flow = im.gradient_vector_flow(edges)
    assert np.allclose(flow, im.gradient_vector_flow(edges / 255), atol=1e-6)
    assert flow[55, 20, 0] > 0 > flow[55, 120, 0]


def test_a_template_finds_its_curve_and_obeys_a_regulariser():
    edges = im.edge_map(noisy(disc(70, 55, 30)))
    found = im.match_template(edges, im.circle, [64, 60, 35])
    assert found.converged
    assert found.parameters == pytest.approx([70, 55, 30], abs=0.3)
    assert (
        off_circle(im.match_template(edges, im.ellipse, [66, 58, 36, 27, 0]).points, 70, 55, 30)
        < 0.5
    )
    held = im.match_template(edges, im.circle, [70, 55, 31], lambda p: 10 * (p[2] - 33) ** 2)
    assert held.parameters[2] == pytest.approx(33, abs=0.1)


@pytest.mark.parametrize(
    ("size", "settings"),
    [(45, {}), (45, {"flow": True}), (45, {"control_points": 12}), (8, {"balloon": 0.08})],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_snake_rests_on_a_disc(size, settings, direction):
    edges = im.edge_map(noisy(disc(70, 55, 30)))
    found = im.snake(edges, ring(68, 57, size)[::direction], **settings)
    assert found.converged
    assert off_circle(found.points, 70, 55, 30) < 0.8


def test_an_open_snake_follows_a_line_between_its_fixed_ends():
    x, y = PLACES.transpose(2, 0, 1)
    line = np.exp(-((y - 60 - 6 * np.sin(np.pi * (x - 10) / 120)) ** 2) / 4)
    found = im.snake(im.line_map(line), [[10, 60], [130, 60]], closed=False).points
    assert np.allclose(found[[0, -1]], [[10, 60], [130, 60]], atol=1e-4)
    assert np.abs(found[:, 1] - 60 - 6 * np.sin(np.pi * (found[:, 0] - 10) / 120)).max() < 0.5


def test_a_snake_says_when_it_has_not_finished_or_has_vanished():
    assert not im.snake(disc(70, 55, 30), ring(70, 55, 50), max_iterations=5).converged
    with pytest.raises(FitError, match="shrank"):
        im.snake(np.zeros((99, 99)), ring(50, 50, 30))


@pytest.mark.parametrize("evolve", [im.region_level_set, im.geodesic_level_set])
def test_a_level_set_splits_round_two_discs(evolve):
    found = evolve(
        noisy(disc(40, 60, 22) + disc(100, 60, 16)), [[12, 30], [125, 30], [125, 90], [12, 90]]
    )
    large, small = found.outlines
    assert found.converged
    assert max(off_circle(large, 40, 60, 22), off_circle(small, 100, 60, 16)) < 1.5


def test_two_starts_merge_and_holes_run_the_other_way():
    image = noisy(disc(70, 60, 45) - disc(70, 60, 15))
    outer, hole = im.region_level_set(image, disc(40, 60, 6) + disc(100, 60, 6)).outlines
    assert signed_area(outer) == pytest.approx(np.pi * 45**2, rel=0.02)
    assert signed_area(hole) == pytest.approx(-np.pi * 15**2, rel=0.05)


def test_a_large_picture_is_outlined_as_exactly_as_a_small_one():
    image = (200.5 - np.linalg.norm(grid(range(801), range(603)) - [400, 300], axis=-1)).clip(0, 1)
    assert off_circle(im.region_level_set(image).outlines[0], 400, 300, 200) < 0.4


def test_a_start_too_small_for_a_large_picture_is_refused(monkeypatch):
    monkeypatch.setattr("dsm.image.contours.level_sets.WORKING_PIXELS", 300)
    with pytest.raises(FitError, match="over 8 pixels"):
        im.region_level_set(disc(70, 55, 30), ring(68, 52, 2))


def test_a_prior_restores_what_is_hidden():
    ovals = [im.ellipse(S[::15], np.array([70, 60, 40, high, 0])) for high in (22, 25, 28, 31)]
    true = im.fill(im.ellipse(S, np.array([70, 60, 40, 26, 0])), (120, 140))
    image = noisy(true * (np.abs(PLACES[..., 0] - 70) > 7))
    plain = im.region_level_set(image, ovals[0] + 3)
    found = im.prior_level_set(image, im.learn_shape_model(np.array(ovals)), ovals[0] + 3)
    assert (len(plain.outlines), len(found.outlines)) == (2, 1)
    assert (found.mask != true).sum() < 0.06 * true.sum()


def test_a_contour_with_mass_coasts_through_a_blank_frame():
    contour = im.dynamic_contour(ring(35, 60, 25))
    state = contour.start(disc(35, 60, 25))
    for step in range(1, 10):
        state = contour.advance(state, disc(35 + 5 * step, 60, 25) * (step != 5))
        assert state.lost == (step == 5)
        assert off_circle(state.points, 35 + 5 * step, 60, 25) < (2 if state.lost else 0.7)


def test_description_length_follows_a_sliding_bump_better_than_arc_length():
    x = np.linspace(0, 100, 300)
    outlines = [np.c_[x, 25 * np.exp(-(((x - at) / 6) ** 2))] for at in np.linspace(40, 60, 8)]
    found = im.by_description_length(outlines, 40, closed=False)
    even = im.by_arc_length(outlines, 40, closed=False)
    assert im.learn_shape_model(found.shapes).shares[0] > im.learn_shape_model(even).shares[0]
    assert np.ptp(found.shapes[..., 1].argmax(axis=1)) <= 1 < np.ptp(even[..., 1].argmax(axis=1))
    assert cdist(found.shapes[3], outlines[3]).min(axis=1).max() < 1


def test_closed_outlines_correspond_whatever_their_start_and_direction():
    shape = np.array([[0.0, 0], [50, 0], [60, 20], [10, 45]])
    outlines = [along(shape, S + 0.3 * k, closed=True)[:: (-1) ** k] for k in range(3)]
    found = im.by_description_length(outlines, 20).shapes
    assert np.abs(found - found[0]).max() < 0.5
