from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dsm
from dsm.arrays import dots, lengths, unit
from dsm.fitting.pose import PoseFinder
from dsm.landmarks import Landmarks
from dsm.shape import procrustes
from dsm.surface.closest import closest_points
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


def moved_along_the_skin(scan, moves):
    """The true landmarks, with some moved by (right, up) mm in the face's own frame."""
    truth = scan.truth.landmarks
    right = unit(truth["exocanthion_l"] - truth["exocanthion_r"])
    up = unit(truth["glabella"] - truth["pogonion"])
    points = [truth[label] + np.dot(moves.get(label, (0, 0)), [right, up]) for label in truth]
    return Landmarks(truth.labels, closest_points(scan.mesh, points).points)


@pytest.mark.parametrize(
    "moves",
    [
        {"endocanthion_r": (-5, 0), "endocanthion_l": (5, 0)},
        {"cheilion_l": (7, -8)},
        {"gnathion": (0, 3), "nasion": (3, -10)},
    ],
)
def test_given_points_far_from_the_model_s_guess_are_the_result(scan, moves):
    given, model = moved_along_the_skin(scan, moves), dsm.load_model()
    result = dsm.fit(scan.mesh, landmarks=given)
    assert result.status == "ok"
    assert set(result.landmark_sources) == {"given"}
    assert_allclose(result.landmarks.points, given.points, atol=1e-6)
    on_mesh = model.template.surface_landmarks.places.interpolate(result.mesh.vertices)
    assert lengths(on_mesh - given.points).max() < 0.1
    mean = procrustes(model.mean.vertices, result.mesh.vertices)(model.mean.vertices)
    facing = dots(result.mesh.area_vectors(), model.mean.with_vertices(mean).area_vectors())
    assert (facing < 0).mean() < 0.001
    assert closest_points(scan.mesh, result.mesh.vertices[result.seen]).distances.mean() < 0.15


def test_one_given_point_is_followed_too(scan):
    given = moved_along_the_skin(scan, {"cheilion_l": (4, 0)}).select(["cheilion_l"])
    result = dsm.fit(scan.mesh, landmarks=given)
    assert_allclose(result.landmarks["cheilion_l"], given["cheilion_l"], atol=1e-6)
    assert result.landmark_sources.count("given") == 1


def test_near_neighbours_that_are_swapped_are_named(scan):
    truth = scan.truth.landmarks
    pair = {"crista_philtri_r": "crista_philtri_l", "crista_philtri_l": "crista_philtri_r"}
    swapped = Landmarks([pair.get(label, label) for label in truth], truth.points)
    assert "crista_philtri_l are swapped" in dsm.fit(scan.mesh, landmarks=swapped).reason


def test_a_landmark_over_a_hole_is_filled_in_unless_it_is_given(scan):
    truth = scan.truth.landmarks
    holed = scan.mesh.select(lengths(scan.mesh.vertices - truth["cheilion_l"]) > 9)[0]
    row = truth.labels.index("cheilion_l")
    assert dsm.fit(holed).landmark_sources[row] == "filled in"
    result = dsm.fit(holed, landmarks=truth)
    assert result.landmark_sources[row] == "given"
    assert_allclose(result.landmarks["cheilion_l"], truth["cheilion_l"])
