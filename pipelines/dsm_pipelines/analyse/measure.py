"""`dsm analyse measure`."""

from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from dsm.analysis import AnalysisError, NotCovered, agreement, measure
from dsm.analysis.agreement import FEWEST_PAIRS, Agreement
from dsm.analysis.curves import EVERYONE, fit_curves
from dsm.analysis.measures import Measure
from dsm.analysis.norms_file import SharedNorms
from dsm.analysis.sample import first_scans, scan_weights
from dsm.arrays import Floats, lengths
from dsm.io import read_specimens
from dsm.landmarks import Landmarks
from dsm_pipelines.analyse.controls import (
    Matched,
    Matching,
    match_controls,
    measure_cohort,
    measured,
)
from dsm_pipelines.analyse.dataset import Dataset
from dsm_pipelines.analyse.patient import measure_rows
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, writing
from dsm_pipelines.analyse.subjects import match_names
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.pairing import key, landmark_files, listed
from dsm_viewer.analysis.charts import bland_altman_chart, strip_chart

ANY_AGE = 30.0  # given to everyone when ages are unknown
MOST_CHARTED = 40
MOST_PANELS = 16
MOST_SIZE_RATIO = 3.0  # of manual to automatic distances, beyond which their units differ


def run_measure(
    request: Request, matching: Matching | None = None, manual: Path | None = None
) -> Summary:
    """Standard measures with z-scores, and their agreement with `manual` landmarks and repeats."""
    matching = matching or Matching()
    with writing(request, matching.controls, matching.table, manual) as results:
        matched = match_controls(request, matching, [], [])
        data, controls = matched.data, matched.controls
        size = controls.size if isinstance(controls, SharedNorms) else float(controls.sizes.mean())
        every, values = measured(data, size if request.remove_size else None)
        chosen = _within(data, every, request.region)
        measures, values = [every[i] for i in chosen], values[:, chosen]
        scores, how = _z_scores(
            matched, matching, measures, values, size if request.remove_size else None
        )

        rows = [
            (name, each.name, each.unit, value, *score)
            for name, own, scored in zip(data.names, values.tolist(), scores.tolist(), strict=True)
            for each, value, score in zip(measures, own, scored, strict=True)
        ]
        table = results.table(
            "measures", ("scan", "measure", "unit", "value", "expected", "sd", "z"), rows
        )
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
            data.roll.notes.append(
                f"{blank:,} values are blank, because a landmark is missing or was filled in."
            )
        if manual:
            theirs = _manual_values(
                data, Path(manual), measures, values, size if request.remove_size else None
            )
            rows_used = np.flatnonzero(np.isfinite(theirs).any(axis=1))
            once = rows_used[first_scans(data.sample.people[rows_used])]
            findings += _write_agreement(
                results, data, "manual", measures, values[once], theirs[once]
            )
        if data.people < len(data.names):
            data.roll.notes.append(
                "Agreement between repeats assumes that the face had not changed."
            )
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
    scores, cohort = np.full((*values.shape, 3), np.nan), None
    by_age = (
        isinstance(controls, SharedNorms)
        or matching.age != "age"
        or bool(data.subjects.heading("age"))
    )

    def particulars(of: Dataset) -> tuple[Floats, tuple[str, ...]]:
        return matching.ages(of) if by_age else np.full(len(of.names), ANY_AGE), matching.sexes(of)

    if isinstance(controls, SharedNorms):
        known, curves = controls.measures, controls.measure_curves
    else:
        kinds, theirs = measured(controls, size)
        known = tuple(each.name for each in kinds)
        cohort = measure_cohort(theirs, *particulars(controls), controls.sample.people)
        try:
            curves = fit_curves(cohort)
        except AnalysisError as error:
            if matching.controls:
                raise
            data.roll.notes.append(f"There are no z-scores. {error}")
            return scores, ""
    unscored = []
    for index, (age, sex) in enumerate(zip(*particulars(data), strict=True)):
        without = cohort and cohort.scans(np.flatnonzero(cohort.people == matched.own[index]))
        try:
            rows = measure_rows(measures, values[index], known, curves.expected(age, sex, without))
            scores[index] = [row[3:] for row in rows]
        except NotCovered:
            unscored.append(data.names[index])
    if unscored:
        data.roll.notes.append(
            f"No z-scores, as the controls do not cover their age or sex: {listed(unscored)}."
        )
    traits = " and ".join(["age"] * by_age + ["sex"] * (EVERYONE not in curves.by_sex))
    return scores, f"{matched.described}, " + (
        f"matched for {traits}" if traits else "not matched for age or sex"
    )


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
    header = ("measure", "unit", "people", "mean", "sd", "landmarks")
    results.show(
        "Summary",
        "Each person counts once. An angle is at its second landmark, and a ratio is the "
        "first distance over the second.",
        ("Measure", "Unit", "People", "Mean", "SD", "Landmarks"),
        rows,
        table,
        results.table("summary", header, rows),
    )


def _manual_values(
    data: Dataset, path: Path, measures: Sequence[Measure], ours: Floats, size: float | None
) -> Floats:
    """The measures from a file of many specimens, or a folder of files named as the scans."""
    specimens: dict[str, Landmarks] = {}
    if path.is_dir():
        files = landmark_files(path)
        for stem, name in zip(files, match_names(list(files), data.names), strict=True):
            specimens |= {name: next(iter(read_specimens(files[stem][0]).values()))} if name else {}
    else:
        read = read_specimens(path)
        specimens = {
            n: own
            for n, own in zip(match_names(list(read), data.names), read.values(), strict=True)
            if n
        }
    if not specimens:
        raise CannotStart(
            f"{path} has no landmarks under the scans' names, such as {data.names[0]}."
        )
    if lacking := [name for name in data.names if name not in specimens]:
        data.roll.notes.append(f"Scans without manual landmarks: {listed(lacking)}.")
    labels, points = data.mean_landmarks.labels, np.full_like(data.landmarks, np.nan)
    for index, name in enumerate(data.names):
        if name in specimens:
            if specimens[name].points.shape[1] != points.shape[2]:
                raise CannotStart(f"The landmarks of {name} in {path} are not {points.shape[2]}D.")
            scale = data.to_mm[index] * (size / data.sizes[index] if size else 1)
            points[index] = specimens[name].named_as(labels).select(labels).points * scale
    theirs = measure(points, labels, measures)
    if np.isnan(theirs).all():
        raise CannotStart(
            f"The labels in {path} allow none of the measures. They must be such as "
            f"{listed(labels[:3])}."
        )
    ratios = (theirs / ours)[:, [each.unit == "mm" for each in measures]]
    if (
        np.isfinite(ratios).any()
        and not 1 / MOST_SIZE_RATIO < np.nanmedian(ratios) < MOST_SIZE_RATIO
    ):
        raise CannotStart(f"The landmarks in {path} are not in the scans' own units.")
    return theirs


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
        data.roll.notes.append(f"Agreement {what} needs {FEWEST_PAIRS} people or more.")
        return []
    rows = [(each.name, each.unit, *astuple(agreed)) for each, (_, _, agreed) in found.items()]
    header = ("measure", "unit", *(each.name for each in fields(Agreement)))
    results.show(
        f"Agreement {what}",
        ("ICC(1,1) of each person's first two scans" if repeats else "ICC(2,1), absolute agreement")
        + ", with its 95% interval. The limits hold 95% of the differences. "
        "TEM is the technical error of measurement.",
        (
            "Measure",
            "Unit",
            "People",
            "ICC",
            "From",
            "To",
            "Bias",
            "Lower limit",
            "Upper limit",
            "TEM",
        ),
        [(*row[:7], *row[9:]) for row in rows],
        results.table(f"agreement_{kind}", header, rows),
    )
    label, panels = (
        "First − second" if repeats else "Automatic − manual",
        list(found.items())[:MOST_PANELS],
    )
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
