import numpy as np
from numpy.testing import assert_array_equal

from dsm.landmarks import Landmarks

MODEL = ("nasion", "cheilion_r", "cheilion_l")


def matched(*labels):
    points = np.arange(len(labels))[:, None] * np.ones(3)
    return Landmarks(labels, points).named_as(MODEL).select(MODEL).points[:, 0]


def test_labels_match_in_any_order_case_and_spacing():
    assert_array_equal(matched("Cheilion L", "NASION", "cheilion-r"), [1, 2, 0])


def test_labels_that_share_nothing_match_by_order():
    assert_array_equal(matched("scan7-1", "scan7-2", "scan7-3"), [0, 1, 2])


def test_order_is_not_used_when_some_labels_match_or_the_counts_differ():
    assert_array_equal(matched("tragion", "nasion", "gonion"), [1, np.nan, np.nan])
    assert np.isnan(matched("1", "2")).all()


def test_the_usual_abbreviations_match():
    assert_array_equal(matched("ChL", "N", "ch right"), [1, 2, 0])
    assert_array_equal(matched("left cheilion", "n", "R_ch"), [1, 2, 0])
