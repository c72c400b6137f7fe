from dataclasses import replace
from types import SimpleNamespace

from dsm.fitting.quality import FitQuality
from dsm.fitting.settings import DEFAULT

USUAL_SIZE = SimpleNamespace(ratio=1.0, doubt="")
ROUGH_SINGLE_VIEW = FitQuality(0.6, 0.57, 0.37, 1.2, USUAL_SIZE, 0.07, DEFAULT.quality)


def test_a_rough_single_view_is_believed_unless_the_fit_is_also_deformed():
    assert ROUGH_SINGLE_VIEW.status()[0] == "ok"
    assert replace(ROUGH_SINGLE_VIEW, gp_scale=2.0).status()[0] == "check"


def test_the_same_low_likeness_over_a_whole_face_is_doubted():
    assert replace(ROUGH_SINGLE_VIEW, coverage=1.0).status()[0] == "check"


def test_of_two_equally_like_fits_the_one_that_sees_more_is_better():
    assert replace(ROUGH_SINGLE_VIEW, coverage=0.9).merit > ROUGH_SINGLE_VIEW.merit
