"""Feature points, expressions and paint lie where the sculpture says."""

import numpy as np
import pytest

from dsm.arrays import lengths
from dsm.head import (
    Expression,
    draw_palette,
    draw_subject,
    express,
    feature_points,
    scan_head,
    sculpt,
)
from dsm.surface.closest import closest_points


def named(landmarks):
    return dict(zip(landmarks.labels, landmarks.points, strict=True))


@pytest.fixture(params=range(3))
def subject(request):
    return draw_subject(np.random.default_rng(request.param))


def test_feature_points_are_on_the_skin_and_agree_with_the_landmarks(subject):
    head = sculpt(subject)
    points, landmarks = feature_points(head), named(head.landmarks)
    assert closest_points(head.mesh, points.points).distances.max() < 0.4
    shared = {label: point for label, point in named(points).items() if label in landmarks}
    assert len(shared) == 23
    for label, point in shared.items():
        np.testing.assert_allclose(point[:2], landmarks[label][:2], atol=0.05, err_msg=label)
        assert abs(point[2] - landmarks[label][2]) < 1


def test_an_eye_shuts_and_the_lips_part_by_what_is_asked(subject):
    head = sculpt(subject)
    np.testing.assert_array_equal(express(head, Expression()).mesh.vertices, head.mesh.vertices)
    rest = named(feature_points(head))
    at = named(feature_points(express(head, Expression(closure=(1, 0), parting_mm=6))))
    assert lengths(at["palpebrale_superius_r"] - at["palpebrale_inferius_r"]) < 0.7
    np.testing.assert_allclose(at["palpebrale_superius_l"], rest["palpebrale_superius_l"])
    assert (at["stomion_superius"] - at["stomion_inferius"])[1] == pytest.approx(6, abs=0.3)


def test_a_smile_widens_the_mouth_and_lifts_its_corners(subject):
    head = sculpt(subject)
    smiling = express(head, Expression(smile=1))
    out, up, _ = named(smiling.landmarks)["cheilion_l"] - named(head.landmarks)["cheilion_l"]
    assert out > 4
    assert up > 4


def test_paint_changes_only_a_scan_s_colours_and_follows_its_pose(subject):
    head, palette = sculpt(subject), draw_palette(np.random.default_rng(0), subject)
    plain, painted = (
        scan_head(head, np.random.default_rng(1), any_pose=True, palette=paint)
        for paint in (None, palette)
    )
    assert plain.mesh.colours is None
    np.testing.assert_array_equal(painted.mesh.vertices, plain.mesh.vertices)
    np.testing.assert_array_equal(painted.landmarks.points, plain.landmarks.points)

    at, lightness = named(painted.truth.landmarks), painted.mesh.colours.mean(axis=1)
    iris = (at["palpebrale_superius_l"] + at["palpebrale_inferius_l"]) / 2
    on_iris, on_forehead = (
        lengths(painted.mesh.vertices - p) < 3.5 for p in (iris, at["glabella"])
    )
    assert lightness[on_iris].min() < 0.75 * np.median(lightness[on_forehead])
