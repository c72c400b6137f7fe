"""The tables, figures and findings of `dsm analyse measure`."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from dsm.analysis import Description, Measure, MeasureScores, PairedMeasurements
from dsm.analysis.anthropometry.agreement import FEWEST_PAIRS
from dsm.arrays import Ints
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.inclusion import Note
from dsm_pipelines.analyse.loading.measurements import Measured
from dsm_pipelines.analyse.writing.results import Results, Summary
from dsm_viewer.figures.charts import bland_altman_chart, strip_chart

MANUAL, REPEATS = "manual", "repeats"
SCORE_COLUMNS = ("measure", "unit", "value", "expected", "sd", "z", "withheld")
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


@dataclass(frozen=True, eq=False)
class Measurements:
    """What was `taken`, with `scores` that are `against` some controls.

    `agreements` are by kind, MANUAL or REPEATS, and then by the measure's index.
    """

    taken: Measured
    descriptions: Sequence[Description]
    scores: MeasureScores
    against: str
    agreements: Mapping[str, Mapping[int, PairedMeasurements]]


def write_measurements(
    results: Results, data: Dataset, subjects: Ints, found: Measurements
) -> Summary:
    """Write every value, a chart of the `subjects`' z-scores, and the agreements."""
    measures = found.taken.measures
    rows = (
        (name, *row)
        for index, name in enumerate(data.names)
        for row in score_rows(found.taken, found.scores, index)
    )
    table = results.table("measures", ("scan", *SCORE_COLUMNS), rows)
    _write_summary(results, found, table)
    scans = f"{len(data.names):,} scans" if len(data.names) > 1 else "one scan"
    findings = [f"{len(measures)} measures of {scans} are in {table}."]
    z = found.scores.z[subjects, :MOST_CHARTED]
    if np.isfinite(z).any():
        by_name = dict(zip((each.name for each in measures), z.T, strict=False))
        text = f"Against {found.against}. Each dot is a scan, and each bar their mean."
        results.figure("z_scores", strip_chart(by_name, "z-score", (-2, 0, 2)), "Z-scores", text)
        findings.append(f"Z-scores are against {found.against}.")
    for kind, by_column in found.agreements.items():
        what = "between repeats" if kind == REPEATS else "with the manual landmarks"
        if kind == REPEATS:
            data = data.with_notes(Note(f"Agreement {what} assumes that the face had not changed."))
        if by_column:
            by_measure = {measures[column]: own for column, own in by_column.items()}
            findings.append(_write_agreement(results, kind, what, by_measure))
        else:
            data = data.with_notes(Note(f"Agreement {what} needs {FEWEST_PAIRS} people or more."))
    method = {"Measures": "straight lines and angles between landmarks", "Z-scores": found.against}
    return results.finish("Measurements", data, findings, method)


def score_rows(taken: Measured, scores: MeasureScores, scan: int) -> list[tuple[object, ...]]:
    """One scan's rows of SCORE_COLUMNS."""
    columns = (each[scan].tolist() for each in (taken.values, scores.expected, scores.sd, scores.z))
    rows = zip(taken.measures, *columns, taken.withheld[scan], strict=True)
    return [(m.name, m.unit, *row) for m, *row in rows]


def _write_summary(results: Results, found: Measurements, table: str) -> None:
    rows = [
        (each.name, each.unit, *astuple(own), ", ".join(each.landmarks))
        for each, own in zip(found.taken.measures, found.descriptions, strict=True)
    ]
    text = (
        "Each person counts once. An angle is at its second landmark, and a ratio is the first "
        "distance over the second."
    )
    results.tabulate("summary", SUMMARY_COLUMNS, rows, "Summary", text, table)


def _write_agreement(
    results: Results, kind: str, what: str, found: Mapping[Measure, PairedMeasurements]
) -> str:
    repeats = kind == REPEATS
    rows = [(each.name, each.unit, *astuple(own.agreement)) for each, own in found.items()]
    text = (
        ("ICC(1,1) of each person's first two scans" if repeats else "ICC(2,1), absolute agreement")
        + ", with its 95% interval. The limits hold 95% of the differences. "
        "TEM is the technical error of measurement."
    )
    results.tabulate(f"agreement_{kind}", AGREEMENT_COLUMNS, rows, f"Agreement {what}", text)
    label = "First − second" if repeats else "Automatic − manual"
    panels = {
        f"{each.name} ({each.unit})": (own.first, own.second, own.agreement)
        for each, own in list(found.items())[:MOST_PANELS]
    }
    text = "The line is the bias, and the dashes are the limits of agreement."
    if len(found) > MOST_PANELS:
        text += f" These are the first {MOST_PANELS} measures."
    heading = f"Bland–Altman plots: {label.lower()}"
    results.figure(f"bland_altman_{kind}", bland_altman_chart(panels, label), heading, text)
    iccs = [own.agreement.icc for own in found.values()]
    return (
        f"Agreement {what}: median ICC {np.median(iccs):.2f} over {len(iccs)} measures, the "
        f"lowest {min(iccs):.2f}."
    )
