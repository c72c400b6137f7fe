"""The detector finds known points on heads that it was not trained on, and knows when it cannot."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from matplotlib import colormaps
from scipy.spatial.transform import Rotation

from dsm.arrays import lengths
from dsm.features.face import FEATURE_LABELS, find_features
from dsm.features.heatmaps import TARGET_CELLS, find_peaks
from dsm.features.labels import INDEX, MIRROR_ORDER
from dsm.features.network import STRIDE
from dsm.head import (
    Expression,
    draw_palette,
    draw_subject,
    express,
    feature_points,
    paint_head,
    sculpt,
)
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh

LIDS_AND_LIPS = [
    n for n, label in enumerate(FEATURE_LABELS) if not label.startswith(("brow", "superciliare"))
]


@dataclass
class Case:
    mesh: Mesh
    truth: np.ndarray
    rough: np.ndarray

    def errors(self, found):
        return lengths((found.points - self.truth)[LIDS_AND_LIPS] @ found.front[:2].T)


def painted(seed, expression=None):
    rng = np.random.default_rng(seed)
    subject = draw_subject(rng)
    head = express(sculpt(subject), expression or Expression())
    rough = feature_points(sculpt(subject)).points + rng.normal(0, 2, (len(FEATURE_LABELS), 3))
    mesh = paint_head(head, draw_palette(rng, subject), rng)
    return Case(mesh, feature_points(head).points, rough + rng.normal(0, 1.5, 3))


@pytest.fixture(scope="module")
def case():
    return painted(0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("coloured", [True, False])
def test_lids_and_lips_are_found_on_the_scan_within_a_millimetre(seed, coloured):
    case = painted(seed)
    found = find_features(case.mesh if coloured else replace(case.mesh, colours=None), case.rough)
    assert case.errors(found).mean() < 0.8
    assert found.confidence[LIDS_AND_LIPS].min() > 0.5
    assert (found.shut_eyes, found.open_mouth) == ((False, False), False)
    points = found.points[LIDS_AND_LIPS]
    assert closest_points(case.mesh, points).distances.max() < 0.5


def test_pose_units_and_winding_make_no_difference(case):
    rotation, scale = Rotation.from_rotvec([2, -1, 0.5]).as_matrix(), 1e-3

    def moved(points):
        return scale * points @ rotation.T + (3, -2, 1)

    mesh = Mesh(moved(case.mesh.vertices), case.mesh.triangles[:, ::-1], case.mesh.colours)
    before, after = find_features(case.mesh, case.rough), find_features(mesh, moved(case.rough))
    np.testing.assert_allclose(after.points, moved(before.points), atol=0.05 * scale)
    np.testing.assert_allclose(after.front, before.front @ rotation.T, atol=1e-6)
    np.testing.assert_allclose(after.covariances / scale**2, before.covariances, atol=0.05)


@pytest.mark.parametrize(
    "colouring", ["grey", "black", "viridis", "jet", "coolwarm", "hot", "Reds"]
)
def test_one_colour_or_a_colour_map_is_the_same_as_none(case, colouring):
    x = case.mesh.vertices[:, 0]
    if colouring in colormaps and colouring != "grey":
        colours = colormaps[colouring](0.5 + 0.5 * np.sin(x / 9), bytes=True)[:, :3]
    else:
        colours = np.full((len(x), 3), 180 if colouring == "grey" else 0, np.uint8)
    plain = find_features(replace(case.mesh, colours=None), case.rough)
    found = find_features(replace(case.mesh, colours=colours), case.rough)
    np.testing.assert_allclose(found.points, plain.points, atol=1e-3)


@pytest.mark.parametrize("name", ["endocanthion", "exocanthion", "cheilion"])
def test_a_corner_that_is_moved_is_found_where_it_went(case, name):
    pair, vertices = [INDEX[f"{name}_{side}"] for side in "rl"], case.mesh.vertices.copy()
    for corner, way in zip(case.truth[pair], (-4, 4), strict=True):
        vertices[:, 0] += way * np.exp(-((lengths(case.mesh.vertices - corner) / 12) ** 2))
    before, after = (
        np.diff(find_features(mesh, case.rough).points[pair, 0]).item()
        for mesh in (case.mesh, replace(case.mesh, vertices=vertices))
    )
    assert after - before == pytest.approx(8, rel=0.2)


def test_a_shut_eye_and_parted_lips_are_reported():
    case = painted(1, Expression(closure=(1, 0), parting_mm=7))
    found = find_features(case.mesh, case.rough)
    assert (found.shut_eyes, found.open_mouth) == ((True, False), True)
    assert case.errors(found).mean() < 1


def test_points_in_a_hole_are_not_found_and_the_rest_are(case):
    eye = case.truth[INDEX["palpebrale_superius_l"]]
    mesh, kept = case.mesh.select(lengths(case.mesh.vertices - eye) > 12)
    found = find_features(replace(mesh, colours=case.mesh.colours[kept]), case.rough)
    gaps = lengths(case.truth - eye)
    assert np.isnan(found.points[gaps < 9]).all()
    assert found.confidence[gaps < 9].max() < 0.05
    assert found.confidence[LIDS_AND_LIPS][gaps[LIDS_AND_LIPS] > 30].min() > 0.5
    assert found.shut_eyes == (False, False)


def test_nothing_is_found_with_confidence_on_a_wall_or_a_cloud(case):
    corners = np.array([(-300, -300, 90), (300, -300, 90), (0, 400, 90)])
    for mesh in (Mesh(corners, [(0, 1, 2)]), Mesh(case.mesh.vertices, np.empty((0, 3)))):
        found = find_features(mesh, case.rough)
        assert found.confidence.max() < 0.5
        assert (found.shut_eyes, found.open_mouth) == ((False, False), False)


def test_a_guess_that_is_not_whole_is_refused(case):
    for rough in (case.rough[:5], case.rough * np.nan, case.rough * 0):
        with pytest.raises(ValueError, match="rough must be"):
            find_features(case.mesh, rough)


def test_a_heatmap_gives_its_centre_its_spread_and_the_share_of_its_highest_peak():
    rows, columns = np.mgrid[:40, :40]

    def gaussian(x, y, wide):
        across, down = np.hypot(wide, TARGET_CELLS), TARGET_CELLS
        heat = np.exp(-0.5 * (((columns - x) / across) ** 2 + ((rows - y) / down) ** 2))
        return heat / heat.sum()

    heat = 6 * gaussian(10.3, 20.6, 0.8) + 3 * gaussian(30, 5, 0.8)
    peaks = find_peaks(np.log(heat + 1e-30)[None])
    np.testing.assert_allclose(peaks.places[0], STRIDE * np.array([10.3, 20.6]) + 0.5, atol=0.02)
    np.testing.assert_allclose(peaks.covariances[0], np.diag([(STRIDE * 0.8) ** 2, 0]), atol=0.05)
    assert peaks.probabilities[0] == pytest.approx(0.6, abs=0.01)


def test_a_mirror_swaps_right_and_left():
    assert FEATURE_LABELS[MIRROR_ORDER[INDEX["cheilion_r"]]] == "cheilion_l"
    assert [MIRROR_ORDER[n] for n in MIRROR_ORDER] == list(range(len(FEATURE_LABELS)))
