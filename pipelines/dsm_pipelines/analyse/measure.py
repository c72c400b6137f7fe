"""`dsm analyse measure`."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from dsm.analysis import (
    AnalysisError,
    Measure,
    MeasureNorms,
    MeasureScores,
    SharedNorms,
    describe,
    method_agreement,
    repeatability,
    score_measures,
)
from dsm.analysis.normative.curves import EVERYONE
from dsm.arrays import Floats
from dsm_pipelines.analyse.loading.comparable import outdated_measures
from dsm_pipelines.analyse.loading.controls import Matched, Matching, match_controls
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.inclusion import Note
from dsm_pipelines.analyse.loading.manual import manual_values
from dsm_pipelines.analyse.loading.measurements import common_size, control_norms, measured_within
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.writing.measure import MANUAL, REPEATS, Measurements, write_measurements
from dsm_pipelines.analyse.writing.results import Summary, writing
from dsm_pipelines.errors import CannotStart

ANY_AGE_YEARS = 30.0  # given to everyone when ages are unknown


def run_measure(
    request: Request, matching: Matching | None = None, manual: Path | None = None
) -> Summary:
    """Standard measures with z-scores, and their agreement with `manual` landmarks and repeats."""
    matching = matching or Matching()
    with writing(request, matching.controls, matching.table, manual) as results:
        matched = match_controls(request, matching, sized=False)
        data, size = matched.data, common_size(matched.controls, request.remove_size)
        if why := outdated_measures(data, matched.controls):
            raise CannotStart(why)
        taken = measured_within(data, size, request.region)
        measures, values = taken.measures, taken.values

        scores, against, notes = _z_scores(matched, matching, measures, values, size)
        descriptions = [describe(column, data.sample.people) for column in values.T]
        partly = list(compress(data.names, map(any, taken.withheld)))
        notes.append(Note("Some measures are withheld, for the reasons in measures.csv", partly))
        agreements = {}
        if manual:
            theirs, lacking = manual_values(data, Path(manual), measures, values, size)
            agreements[MANUAL] = method_agreement(values, theirs, data.sample.people)
            notes.append(lacking)
        if data.people < len(data.names):
            agreements[REPEATS] = repeatability(values, data.sample.people)

        found = Measurements(taken, descriptions, scores, against, agreements)
        return write_measurements(results, data.with_notes(*notes), matched.subjects, found)


def _z_scores(
    matched: Matched,
    matching: Matching,
    measures: Sequence[Measure],
    values: Floats,
    size: float | None,
) -> tuple[MeasureScores, str, list[Note]]:
    """The scores, in words what they are against, and notes on those that are missing."""
    data, controls, notes = matched.data, matched.controls, matching.notes(matched.data)
    by_age = (
        isinstance(controls, SharedNorms)
        or matching.age != "age"
        or bool(data.subjects.headings("age"))
    )

    def ages(of: Dataset) -> Floats:
        return matching.ages(of) if by_age else np.full(len(of.names), ANY_AGE_YEARS)

    if isinstance(controls, SharedNorms):
        norms = MeasureNorms(controls.measures, controls.measure_curves)
    else:
        try:
            norms = control_norms(controls, ages(controls), matching.sexes(controls), size)
        except AnalysisError as error:
            if matching.controls:
                raise
            blank = np.full(values.shape, np.nan)
            notes.append(Note(f"There are no z-scores. {error}"))
            return MeasureScores(blank, blank, blank, {}), "", notes
    sexes, numbers = matching.sexes(data), matched.control_numbers()
    scores = score_measures(norms, measures, values, ages(data), sexes, numbers)
    unscored = [data.names[index] for index in scores.not_covered]
    notes.append(Note("No z-scores, as the controls do not cover their age or sex", unscored))
    traits = " and ".join(compress(("age", "sex"), (by_age, EVERYONE not in norms.curves.by_sex)))
    how = f"matched for {traits}" if traits else "not matched for age or sex"
    return scores, f"{matched.described}, {how}", notes
