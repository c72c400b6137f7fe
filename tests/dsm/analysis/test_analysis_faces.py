"""Regions, asymmetry, change and measures, on the sculpted face."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from dsm.analysis import (
    AnalysisError,
    Sample,
    asymmetry,
    asymmetry_sizes,
    asymmetry_tests,
    change,
    face_regions,
    label_twins,
    landmark_mirror,
    measure,
    measures_for,
    superimpose,
    surface_mirror,
)
from dsm.arrays import dots, lengths
from dsm.io import read_mesh
from dsm.landmarks import Landmarks
from dsm.pretrained.sculpted import FACE_FILE, neutral_head

FACE, MARKS = read_mesh(FACE_FILE), neutral_head().landmarks
TURN = Rotation.from_rotvec([0.4, -1.1, 2.0]).as_matrix()
EVERYWHERE = np.ones(len(FACE.vertices), bool)
CHEEK = int(lengths(FACE.vertices - [42, -35, 85]).argmin())


def bump(centre, height, sd=8):
    share = np.exp(-(lengths(FACE.vertices - FACE.vertices[centre]) ** 2) / (2 * sd**2))
    return height * share[:, None] * FACE.normals()


def test_each_region_holds_its_landmark_in_any_pose_and_size():
    regions = face_regions(
        FACE.vertices @ TURN / 2, Landmarks(MARKS.labels, MARKS.points @ TURN / 2)
    )
    inside = {"pronasale": "nose", "palpebrale_superius_l": "eyes", "stomion": "mouth"}
    for label, name in (inside | {"pogonion": "chin", "glabella": "forehead"}).items():
        assert regions[name][lengths(FACE.vertices - MARKS[label]).argmin()]
    assert regions["cheeks"][CHEEK] and np.sum(list(regions.values()), axis=0).max() == 1


@pytest.mark.parametrize("landmarks", [MARKS, None])
def test_a_symmetric_face_on_a_lopsided_mesh_has_no_asymmetry_but_the_bump_put_there(landmarks):
    keep = FACE.vertices[:, 0] > -62
    face, kept = FACE.select(keep)
    sample = Sample.of(
        [face.vertices, (face.vertices + bump(CHEEK, 2)[kept]) @ TURN], face.triangles
    )
    mirror = surface_mirror(face, landmarks)
    found = asymmetry(superimpose(sample), mirror)
    assert not mirror.paired[face.vertices[:, 0] > 64].any()
    assert np.sqrt(np.mean(lengths(found.differences[0, found.seen[0]]) ** 2)) < 0.05
    signed = dots(found.differences[1], face.normals())
    assert lengths(face.vertices[signed.argmax()] - FACE.vertices[CHEEK]) < 3
    assert (signed.max(), signed.min()) == pytest.approx((2, -2), abs=0.15)


def test_a_lean_of_the_nose_that_everyone_shares_is_not_paired_away():
    def leaning(points):
        return points + np.exp(-(lengths(points - MARKS["pronasale"]) ** 2) / 800)[:, None] * [
            3,
            0,
            0,
        ]

    face = FACE.with_vertices(leaning(FACE.vertices))
    mirror = surface_mirror(face, Landmarks(MARKS.labels, leaning(MARKS.points)))
    found = asymmetry(superimpose(Sample.of([face.vertices], face.triangles)), mirror)
    tip = lengths(FACE.vertices - MARKS["pronasale"]).argmin()
    assert found.directional[tip, 0] == pytest.approx(6, rel=0.2)


def test_asymmetry_is_found_and_sized_alike_on_a_face_and_on_one_a_tenth_of_its_size():
    rng, found = np.random.default_rng(0), []
    own = [bump(CHEEK, 0.5) + bump(rng.integers(6997), 0.2, 30) for _ in range(10)]
    for scale in (1, 0.1):
        aligned = superimpose(Sample.of(scale * (FACE.vertices + own), FACE.triangles))
        marks = Landmarks(MARKS.labels, scale * MARKS.points)
        result = asymmetry(
            aligned, surface_mirror(FACE.with_vertices(scale * FACE.vertices), marks)
        )
        found.append(asymmetry_tests(result, aligned.normals, 199).p <= 0.05)
    away = lengths(np.abs(FACE.vertices) - np.abs(FACE.vertices[CHEEK]))
    assert found[1][CHEEK] and np.mean(found[0] != found[1]) < 0.001
    assert found[1][away > 30].mean() < 0.01  # the mesh's own lopsidedness
    sizes = asymmetry_sizes(result, aligned)
    for whole, along in [
        (sizes, lengths(result.directional)),
        (sizes.along_normal, dots(result.directional, aligned.normals)),
    ]:
        known = np.isfinite(along)
        expected = np.average(along[known] ** 2, weights=aligned.areas[known]) ** 0.5
        assert whole.directional_mm == pytest.approx(expected)
    assert sizes.along_normal.fluctuating_mm < sizes.fluctuating_mm


def test_regions_without_a_faces_landmarks_are_refused_with_the_labels_needed():
    with pytest.raises(AnalysisError, match="nasion"):
        face_regions(FACE.vertices, MARKS.select(["pronasale"]))


def test_permuting_within_blocks_changes_no_sum_and_finds_nothing_in_noise(monkeypatch):
    rng, people = np.random.default_rng(0), np.repeat(np.arange(40), 2)
    sample = Sample.of(MARKS.points + rng.normal(0, 0.25, (80, 35, 3)), people=people)
    found = asymmetry(superimpose(sample), landmark_mirror(label_twins(MARKS.labels)))
    whole = asymmetry_tests(found, None, 199).fluctuating
    monkeypatch.setattr(sys.modules["dsm.analysis.symmetry.asymmetry"], "BLOCK_PEOPLE", 10)
    blocked = asymmetry_tests(found, None, 199).fluctuating
    assert (blocked.df, blocked.ss, blocked.f) == pytest.approx((whole.df, whole.ss, whole.f))
    assert blocked.p > 0.05


def test_directional_and_fluctuating_asymmetry_are_told_from_each_other_and_from_error():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    points = MARKS.points + rng.normal(0, 0.5, (60, 35, 3))[people]
    points += rng.normal(0, 0.25, points.shape)
    alare = MARKS.labels.index("alare_l")
    points[:, alare, 2] += 1.5
    found = asymmetry(
        superimpose(Sample.of(points, people=people)), landmark_mirror(label_twins(MARKS.labels))
    )
    tests, paired = asymmetry_tests(found, None, 199), [label[-2] == "_" for label in MARKS.labels]
    assert found.directional[alare, 2] == pytest.approx(1.5, abs=0.25)
    assert found.fluctuating[paired].mean() == pytest.approx(0.5 * 6**0.5, rel=0.1)
    assert found.error[paired].mean() == pytest.approx(0.25 * 6**0.5, rel=0.1)
    assert {MARKS.labels[i] for i in np.flatnonzero(tests.p <= 0.05)} == {"alare_l", "alare_r"}
    assert tests.directional.p == tests.fluctuating.p == 0.005


@pytest.mark.parametrize("stable", [None, FACE.vertices[:, 1] > 0])
def test_a_swelling_is_recovered_with_its_volume_though_a_third_of_the_face_moved(stable):
    jaw = np.clip((-70 - FACE.vertices[:, 1]) / 10, 0, 1)[:, None] * [0, 0, 6]
    after = (FACE.vertices + bump(CHEEK, 3, 6) + jaw) @ TURN + 50
    found = change(FACE.vertices, after, FACE.triangles, EVERYWHERE, stable)
    near = lengths(FACE.vertices - FACE.vertices[CHEEK]) < 25
    assert found.signed_mm[CHEEK] == pytest.approx(3, abs=0.03)
    assert found.volumes_mm3[near].sum() == pytest.approx(3 * 2 * np.pi * 36, rel=0.05)


def test_sliding_along_the_skin_adds_no_volume():
    normals = FACE.normals()
    slide = np.array([0, 0, 0.6]) - 0.6 * normals[:, 2:] * normals
    found = change(FACE.vertices, FACE.vertices + slide, FACE.triangles, EVERYWHERE)
    assert abs(found.volumes_mm3.sum()) < 500


def test_the_volume_between_two_closed_surfaces_is_exact():
    points = np.r_[np.zeros((1, 3)), 30 * np.eye(3)]
    triangles = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    found = change(points, points * [2, 1, 1.5], triangles, np.ones(4, bool), np.ones(4, bool))
    assert found.volumes_mm3.sum() == pytest.approx(2 * 30**3 / 6)


def test_distances_angles_and_ratios_are_what_a_ruler_gives():
    labels = ("nasion", "pronasale", "subnasale", "alare_r", "alare_l")
    points = np.array([[[0, 50, 0], [0, 18, 24], [0, 0, 0], [-20, 0, 0], [20, 0, 0]]]) @ TURN
    measures = measures_for(labels)
    values = dict(
        zip((m.name for m in measures), measure(points, labels, measures)[0], strict=True)
    )
    names = ("nose height", "nasal tip protrusion", "nasal tip angle", "nasal index")
    assert_allclose([values[name] for name in names], [50, 30, 90, 0.8])


def test_a_hollow_profile_has_a_convexity_above_180_degrees():
    labels, depth = ("glabella", "subnasale", "pogonion", "pronasale"), 60 * np.tan(np.radians(4))
    points = np.array([[[0, 60, 0], [0, 0, z], [0, -60, 0], [0, 12, 15]] for z in (depth, -depth)])
    convexity = [each for each in measures_for(labels) if each.name == "facial convexity"]
    assert_allclose(measure(points @ TURN, labels, convexity)[:, 0], [172, 188])
