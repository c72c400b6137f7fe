"""`dsm analyse measure`."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from dsm.analysis import AnalysisError, NotCovered, agreement
from dsm.analysis.agreement import FEWEST_PAIRS
from dsm.analysis.curves import EVERYONE
from dsm.analysis.measures import Measure
from dsm.analysis.norms_file import SharedNorms
from dsm.analysis.sample import first_scans, scan_weights
from dsm.arrays import Floats, lengths
from dsm_pipelines.analyse.loading.controls import Matched, Matching, match_controls
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.manual import manual_values
from dsm_pipelines.analyse.measure_norms import (
    MeasureNorms,
    Scored,
    common_size,
    fit_measure_norms,
    measured,
)
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, writing
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study.names import key
from dsm_viewer.figures.charts import bland_altman_chart, strip_chart

ANY_AGE = 30.0  # given to everyone when ages are unknown
MOST_CHARTED = 40  # measures
MOST_PANELS = 16
SUMMARY_COLUMNS = {
    "measure": "Measure", "unit": "Unit", "people": "People", "mean": "Mean", "sd": "SD",
    "landmarks": "Landmarks",
}  # fmt: skip
AGREEMENT_COLUMNS = {
    "measure": "Measure", "unit": "Unit", "pairs": "People", "icc": "ICC", "icc_low": "From",
    "icc_high": "To", "bias": "Bias", "bias_low": "", "bias_high": "", "lower": "Lower limit",
    "upper": "Upper limit", "tem": "TEM",
}  # fmt: skip


def run_measure(
    request: Request, matching: Matching | None = None, manual: Path | None = None
) -> Summary:
    """Standard measures with z-scores, and their agreement with `manual` landmarks and repeats."""
    matching = matching or Matching()
    with writing(request, matching.controls, matching.table, manual) as results:
        matched = match_controls(request, matching)
        data, size = matched.data, common_size(matched.controls, request.remove_size)
        every, values = measured(data, size)
        chosen = _within(data, every, request.region)
        measures, values = [every[i] for i in chosen], values[:, chosen]
        scores, how = _z_scores(matched, matching, measures, values, size)

        rows = (
            (name, each.name, each.unit, value, *score)
            for name, own, scored in zip(data.names, values.tolist(), scores.tolist(), strict=True)
            for each, value, score in zip(measures, own, scored, strict=True)
        )
        table = results.table("measures", ("scan", *Scored._fields), rows)
        _write_summary(results, data, measures, values, table)
        z = scores[matched.subjects, :MOST_CHARTED, 2]
        if np.isfinite(z).any():
            chart = strip_chart(
                dict(zip((m.name for m in measures), z.T, strict=False)), "z-score", (-2, 0, 2)
            )
            results.figure(
                "z_scores",
                chart,
                "Z-scores",
                f"Against {how}. Each dot is a scan, and each bar their mean.",
            )
        findings = [f"{len(measures)} measures of {len(data.names):,} scans are in {table}."]
        findings += [f"Z-scores are against {how}."] * bool(np.isfinite(z).any())
        if blank := int(np.isnan(values).sum()):
            data.roll.note(
                f"{blank:,} values are blank, because a landmark is missing or was filled in."
            )
        if manual:
            theirs = manual_values(data, Path(manual), measures, values, size)
            rows_used = np.flatnonzero(np.isfinite(theirs).any(axis=1))
            once = rows_used[first_scans(data.sample.people[rows_used])]
            findings += _write_agreement(
                results, data, "manual", measures, values[once], theirs[once]
            )
        if data.people < len(data.names):
            data.roll.note("Agreement between repeats assumes that the face had not changed.")
            first = first_scans(data.sample.people)
            later = np.setdiff1d(np.arange(len(data.names)), first)
            second = later[first_scans(data.sample.people[later])]
            pair = values[first[data.sample.people[second]]], values[second]
            findings += _write_agreement(results, data, "repeats", measures, *pair)
        method = {"Measures": "straight lines and angles between landmarks", "Z-scores": how}
        return results.finish("Measurements", data, findings, method)


def _within(data: Dataset, measures: Sequence[Measure], region: str | None) -> list[int]:
    """The measures of named regions, or those whose landmarks all lie in a mask."""
    chosen = list(range(len(measures)))
    if region and Path(region).is_file():
        mask, marks = data.mask(region), data.mean_landmarks
        inside = {
            label for label in marks.labels if mask[lengths(data.reference - marks[label]).argmin()]
        }
        chosen = [index for index in chosen if set(measures[index].landmarks) <= inside]
    elif region and not data.mask(region).all():
        names = [word.strip() for word in key(region).split(",")]
        chosen = [index for index in chosen if measures[index].region in names]
    if not chosen:
        raise CannotStart(
            f"These landmarks allow no measure{f' in {region}' if region else ''}. "
            "The standard measures need labels such as nasion and exocanthion_r."
        )
    return chosen


def _z_scores(
    matched: Matched,
    matching: Matching,
    measures: Sequence[Measure],
    values: Floats,
    size: float | None,
) -> tuple[Floats, str]:
    """The (s, m, 3) expected value, spread and z, and in words what they are against."""
    data, controls = matched.data, matched.controls
    scores = np.full((*values.shape, 3), np.nan)
    by_age = (
        isinstance(controls, SharedNorms)
        or matching.age != "age"
        or bool(data.subjects.heading("age"))
    )

    def particulars(of: Dataset) -> tuple[Floats, tuple[str, ...]]:
        return matching.ages(of) if by_age else np.full(len(of.names), ANY_AGE), matching.sexes(of)

    if isinstance(controls, SharedNorms):
        norms, numbers = MeasureNorms(controls.measures, controls.measure_curves), {}
    else:
        numbers = controls.numbers
        try:
            norms = fit_measure_norms(controls, *particulars(controls), size)
        except AnalysisError as error:
            if matching.controls:
                raise
            data.roll.note(f"There are no z-scores. {error}")
            return scores, ""
    unscored = []
    for name, age, sex, own, scored in zip(
        data.names, *particulars(data), values, scores, strict=True
    ):
        try:
            rows = norms.scored(measures, own, age, sex, numbers.get(matched.own[name], -1))
            scored[:] = [(row.expected, row.sd, row.z) for row in rows]
        except NotCovered:
            unscored.append(name)
    data.roll.note_names("No z-scores, as the controls do not cover their age or sex", unscored)
    traits = " and ".join(["age"] * by_age + ["sex"] * (EVERYONE not in norms.curves.by_sex))
    how = f"matched for {traits}" if traits else "not matched for age or sex"
    return scores, f"{matched.described}, {how}"


def _write_summary(
    results: Results, data: Dataset, measures: Sequence[Measure], values: Floats, table: str
) -> None:
    rows = []
    for each, own in zip(measures, values.T, strict=True):
        people, own = data.sample.people[np.isfinite(own)], own[np.isfinite(own)]
        count, weights = len(set(people)), scan_weights(people)
        mean = weights @ own / (count or np.nan)
        sd = np.sqrt(weights @ (own - mean) ** 2 / (count - 1)) if count > 1 else np.nan
        rows.append((each.name, each.unit, count, mean, sd, ", ".join(each.landmarks)))
    text = (
        "Each person counts once. An angle is at its second landmark, and a ratio is the first "
        "distance over the second."
    )
    results.tabulate("summary", SUMMARY_COLUMNS, rows, "Summary", text, table)


def _write_agreement(
    results: Results,
    data: Dataset,
    kind: str,
    measures: Sequence[Measure],
    first: Floats,
    second: Floats,
) -> list[str]:
    repeats = kind == "repeats"
    found = {
        each: (a, b, agreed)
        for each, a, b in zip(measures, first.T, second.T, strict=True)
        if (agreed := agreement(a, b, repeats))
    }
    what = "between repeats" if repeats else "with the manual landmarks"
    if not found:
        data.roll.note(f"Agreement {what} needs {FEWEST_PAIRS} people or more.")
        return []
    rows = [(each.name, each.unit, *astuple(agreed)) for each, (_, _, agreed) in found.items()]
    text = (
        ("ICC(1,1) of each person's first two scans" if repeats else "ICC(2,1), absolute agreement")
        + ", with its 95% interval. The limits hold 95% of the differences. "
        "TEM is the technical error of measurement."
    )
    results.tabulate(f"agreement_{kind}", AGREEMENT_COLUMNS, rows, f"Agreement {what}", text)
    label = "First − second" if repeats else "Automatic − manual"
    panels = list(found.items())[:MOST_PANELS]
    results.figure(
        f"bland_altman_{kind}",
        bland_altman_chart({f"{m.name} ({m.unit})": own for m, own in panels}, label),
        f"Bland–Altman plots: {label.lower()}",
        "The line is the bias, and the dashes are the limits of agreement."
        + f" These are the first {MOST_PANELS} measures." * (len(found) > MOST_PANELS),
    )
    iccs = [agreed.icc for _, _, agreed in found.values()]
    return [
        f"Agreement {what}: median ICC {np.median(iccs):.2f} over {len(iccs)} measures, the "
        f"lowest {min(iccs):.2f}."
    ]
