from string import ascii_uppercase

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

from dsm.analysis.anthropometry.measures import STANDARD_LABELS
from dsm.landmarks import Landmarks

MODEL = ("nasion", "cheilion_r", "cheilion_l")


def matched(*labels):
    points = np.arange(len(labels))[:, None] * np.ones(3)
    return Landmarks(labels, points).named_as(MODEL).select(MODEL).points[:, 0]


def test_labels_match_in_any_order_case_and_spacing():
    assert_array_equal(matched("Cheilion L", "NASION", "cheilion-r"), [1, 2, 0])


def test_accents_match_however_they_are_coded():
    assert renamed(["le\u0300vre"], ["nez", "l\u00e8vre"]) == ("l\u00e8vre",)


def test_labels_that_share_nothing_match_by_order():
    assert_array_equal(matched("scan7-1", "scan7-2", "scan7-3"), [0, 1, 2])


def test_order_is_not_used_when_some_labels_match_or_the_counts_differ():
    assert_array_equal(matched("tragion", "nasion", "gonion"), [1, np.nan, np.nan])
    assert np.isnan(matched("1", "2")).all()


def test_the_usual_abbreviations_match():
    assert_array_equal(matched("ChL", "N", "ch right"), [1, 2, 0])
    assert_array_equal(matched("left cheilion", "n", "R_ch"), [1, 2, 0])


def renamed(labels, target=STANDARD_LABELS, points=None):
    points = np.zeros((len(labels), 3)) if points is None else points
    return Landmarks(tuple(labels), points).named_as(target).labels


@pytest.mark.parametrize(
    "labels",
    [
        list("ABCDEFGHIJ"),
        list("GN"),
        [*"ABCDEFG", "pronasale"],
        ["SN", "ME", "AB", "CD", "G"],
        [a + b for a in ["", *"ABCDEFGHIJKLM"] for b in ascii_uppercase],
    ],
)
def test_letters_are_not_farkass_abbreviations(labels):
    assert renamed(labels) == tuple(labels)
    assert renamed(labels, (*labels, *STANDARD_LABELS)) == tuple(labels)
    assert renamed(["glabella"], labels) == ("glabella",)
    assert renamed(["g"], labels) == ("G",)


def test_farkass_list_is_known_among_other_points_and_on_either_side():
    curves = [f"curve1-{k}" for k in range(99)]
    assert renamed(["g", "prn", "t_l", "tr", "A", *curves])[:2] == ("glabella", "pronasale")
    assert renamed(["glabella", "cheilion_l"], ["g", "n", "chL"]) == ("g", "chL")
    assert renamed(["g", "n"], ["G", "N", "Prn"]) == ("G", "N")


@given(st.integers(0, 2**32))
def test_meshmonks_five_points_are_known_in_any_pose_and_no_other_order(seed):
    random = np.random.default_rng(seed)
    face = np.array([[-17, 37, 14], [17, 37, 14], [0, 5, 48], [-24, -28, 25], [24, -28, 25]])
    points = Rotation.random(rng=random).apply(face + random.normal(size=(5, 3)))
    points = points * 10 ** random.uniform(-3, 3) + random.normal(size=3)
    five = "endocanthion_r", "endocanthion_l", "pronasale", "cheilion_r", "cheilion_l"
    assert renamed("12345", points=points) == five
    assert renamed("abcde", points=points) == tuple("abcde")
    assert renamed("12345", "vwxyz", points) == tuple("vwxyz")
    outer_corners = face * [[2.7, 1, 1], [2.7, 1, 1], [1, 1, 1], [1, 1, 1], [1, 1, 1]]
    for others in points[[1, 0, 2, 4, 3]], points[[0, 1, 3, 2, 4]], outer_corners, face * np.nan:
        assert renamed("12345", points=others) == tuple("12345")
