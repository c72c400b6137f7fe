"""Norms of distances, angles and ratios by age and sex, and z-scores against them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis.anthropometry.measures import Measure
from dsm.analysis.errors import NotCovered
from dsm.analysis.normative.curves import Cohort, Curves, fit_curves
from dsm.arrays import Floats, Ints

NOT_A_CONTROL = -1  # in place of a person's number among the controls


@dataclass(frozen=True, eq=False)
class MeasureNorms:
    """The `curves` of the measures of these `names`, and their `cohort` unless from a file."""

    names: tuple[str, ...]
    curves: Curves
    cohort: Cohort | None = None


@dataclass(frozen=True, eq=False)
class MeasureScores:
    """The (s, m) `expected` values, `sd` and `z`; NaN for a measure that the norms lack.

    `not_covered` gives the reason for each scan that has none, by its index.
    """

    expected: Floats
    sd: Floats
    z: Floats
    not_covered: Mapping[int, str]


def fit_measure_norms(
    measures: Sequence[Measure], values: Floats, ages: Floats, sexes: Sequence[str], people: Ints
) -> MeasureNorms:
    """Norms from controls' (s, m) values. A scan with NaN for age or "" for sex is left out."""
    everyone = Cohort(
        np.nan_to_num(values)[..., None], np.isfinite(values), ages, tuple(sexes), people
    )
    cohort = everyone.scans(np.flatnonzero(np.isfinite(ages) & (np.array(sexes) != "")))
    curves = fit_curves(cohort) if measures else Curves({})
    return MeasureNorms(tuple(each.name for each in measures), curves, cohort)


def score_measures(
    norms: MeasureNorms,
    measures: Sequence[Measure],
    values: Floats,
    ages: Floats,
    sexes: Sequence[str],
    control_numbers: Sequence[int] | None = None,
) -> MeasureScores:
    """The z-scores of (s, m) values against the norms of each scan's age and sex.

    `control_numbers` has each scan's person's number among the controls, or -1. That person is
    left out of the norms for that scan.
    """
    own = [index for index, each in enumerate(measures) if each.name in norms.names]
    theirs = [norms.names.index(measures[index].name) for index in own]
    scores, not_covered = np.full((3, *values.shape), np.nan), {}
    for scan, (age, sex) in enumerate(zip(ages, sexes, strict=True)):
        person = NOT_A_CONTROL if control_numbers is None else control_numbers[scan]
        try:
            expected = norms.curves.expected(
                age, sex, norms.cohort and norms.cohort.scans_of(person)
            )
        except NotCovered as error:
            not_covered[scan] = str(error)
            continue
        observed = np.full((len(norms.names), 1), np.nan)
        observed[theirs, 0] = values[scan, own]
        figures = np.hstack([expected.mean, expected.sd, expected.z_scores(observed)])
        scores[:, scan, own] = figures[theirs].T
    return MeasureScores(scores[0], scores[1], scores[2], not_covered)
