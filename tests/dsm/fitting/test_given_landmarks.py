from dataclasses import replace

import numpy as np
import pytest

import dsm
from dsm.fitting.pose import PoseFinder
from dsm.landmarks import Landmarks
from specimens import head_scan, landmark_error


@pytest.fixture(scope="module")
def scan():
    return head_scan(10, age=40)


def spoiled(scan, how):
    points, truth = scan.landmarks.points.copy(), scan.truth.landmarks
    outward = truth["pronasale"] - truth["nasion"]
    if how == "one astray":
        points[9] = truth["zygion_l"]
    if how == "one afloat":
        points[5] += outward
    points = {
        "swapped": points[[0, 1, 2, 3, 4, 5, 6, 8, 7, 9]],
        "mirrored": points[[3, 2, 1, 0, 4, 5, 6, 8, 7, 9]],
        "reordered": np.roll(points, 3, axis=0),
        "elsewhere": points + 500,
        "other units": points / 1000,
        "one place": points * 0,
    }.get(how, points)
    return replace(scan.landmarks, points=points)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("swapped", "cheilion_r and cheilion_l are swapped"),
        ("mirrored", "mirrored"),
        ("reordered", "another order"),
        ("one astray", "landmark gnathion is far from the fitted place"),
        ("one afloat", "landmark pronasale is far from the surface"),
        ("elsewhere", "far from the surface"),
        ("other units", "far from the surface"),
        ("one place", "far from the surface"),
    ],
)
def test_a_slip_is_named_and_does_not_bend_the_fit(scan, how, words):
    result = dsm.fit(scan.mesh, landmarks=spoiled(scan, how))
    assert (result.status, result.units) == ("check", "mm")
    assert words in result.reason
    assert landmark_error(result.landmarks, scan.truth.landmarks) < 2


@pytest.mark.parametrize("axes", [(1, 1, 1), (-1, -1, 1)])
@pytest.mark.parametrize("inside_out", [False, True])
def test_three_landmarks_do_what_the_search_cannot(scan, monkeypatch, axes, inside_out):
    monkeypatch.delattr(PoseFinder, "poses")
    three = scan.landmarks.select(["exocanthion_r", "exocanthion_l", "subnasale"])
    triangles = scan.mesh.triangles[:, :: -1 if inside_out else 1]
    landmarks = replace(three, points=three.points * axes)
    result = dsm.fit((scan.mesh.vertices, triangles), landmarks=landmarks)
    assert result.status == "ok"
    assert result.landmark_mm < 2
    assert landmark_error(result.landmarks, scan.truth.landmarks) < 2


def test_landmarks_that_match_nothing_are_not_dropped_in_silence(scan):
    result = dsm.fit(scan.mesh, landmarks=Landmarks(("p", "q", "r"), scan.landmarks.points[:3]))
    assert result.status == "check"
    assert "neither by label nor in number" in result.reason
