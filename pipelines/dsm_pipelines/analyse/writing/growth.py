"""The tables, figures and findings of `dsm analyse growth`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis import GrowthStage, Norms, SharedNorms, Trajectories
from dsm.analysis.alignment import signed_lengths
from dsm.analysis.normative.curves import EVERYONE, FEWEST_PEOPLE
from dsm.analysis.normative.norms_file import write_norms
from dsm.arrays import Floats
from dsm_pipelines.analyse.loading.controls import describe_cover
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.inclusion import Note
from dsm_pipelines.analyse.writing.results import Results, Summary, movement, movement_scale
from dsm_viewer.figures.charts import Colouring, Scatter, scatter_chart
from dsm_viewer.figures.faces import SIDE, Panel, Row, Scale, face_figure

NORMS_FILE = "norms.dsm"
PICTURED_AGES = 5


@dataclass(frozen=True, eq=False)
class AgedScan:
    """A scan's `shape` at its `age`, and the same `aged` to another."""

    name: str
    age: float
    shape: Floats
    to_age: float
    aged: Floats


def write_growth(
    results: Results,
    data: Dataset,
    sexes: Sequence[str],
    norms: Norms,
    shared: SharedNorms | None,
    stages: Mapping[str, list[GrowthStage]],
    trajectories: Trajectories,
    aged: AgedScan | None,
) -> Summary:
    """Write the expected faces, the trajectories and the norms file."""
    named = [aged.name] if aged else []
    findings = [f"Norms from {describe_cover(norms.curves)}."]
    if aged:
        _write_aged(results, data, norms, aged)
        findings.append(f"{aged.name} was aged from {aged.age:g} to {aged.to_age:g} years.")
    for sex, own in stages.items():
        _write_stages(results, data, norms, sex, own)
    _write_trajectories(results, data, norms, trajectories, sexes, named)
    results.coverage(data, norms.mean)
    if shared:
        write_norms(results.path(NORMS_FILE), shared)
        findings.append(
            f"{NORMS_FILE} is for dsm analyse signature. It holds no one's face, only pooled norms "
            f"from {describe_cover(shared.norms.curves)}."
        )
    else:
        findings.append(
            f"There is no {NORMS_FILE}, since it could give a face away: a sex needs "
            f"{FEWEST_PEOPLE} people or more, each with two others of like age."
        )
    if lacking := sorted(set(sexes) - set(norms.curves.by_sex)):
        reason = f"a sex needs {FEWEST_PEOPLE} people or more, some of like age"
        data = data.with_notes(Note(f"There are no norms for {', '.join(lacking)}: {reason}."))
    method = {
        "Method": "local linear regression for each sex, with a Gaussian kernel in "
        "log(age + 2) whose bandwidth is chosen by leave-one-person-out cross-validation"
    }
    return results.finish("Growth", data, findings, method, identifiable=bool(named), named=named)


def _write_stages(
    results: Results, data: Dataset, norms: Norms, sex: str, stages: list[GrowthStage]
) -> None:
    def values(stage: GrowthStage) -> dict[str, Floats]:
        spread = {f"sd_{axis}_mm": sd for axis, sd in zip("xyz", stage.sd.T, strict=False)}
        rates = movement(stage.rate, norms.normals, "yearly_")
        return {"sd_mm": stage.spread, **rates, **spread}

    stem, picks = results.stem(sex), np.linspace(0, len(stages) - 1, PICTURED_AGES).round()
    shown = [stages[index] for index in np.unique(picks).astype(int)]
    results.slider(
        f"age_{stem}", data, ((s.age, f"{s.age:g} years", s.shape, values(s)) for s in stages)
    )
    files = [results.mesh(f"expected_{stem}_{s.age:g}", data, s.shape, values(s)) for s in shown]
    rates = [signed_lengths(stage.rate, norms.normals) for stage in shown]
    spreads = [stage.spread for stage in shown]

    def panels(maps: list[Floats] | list[None]) -> list[Panel]:
        return [Panel(f"{s.age:g} years", s.shape, own) for s, own in zip(shown, maps, strict=True)]

    rows = [
        Row(panels([None] * len(shown)), heading="Expected shape"),
        Row(panels(rates), movement_scale(data, rates, "/year"), "Rate of change"),
        Row(
            panels(spreads),
            Scale.fitting("Standard deviation (mm)", spreads),
            "Spread between people",
        ),
    ]
    results.figure(
        f"growth_{stem}",
        face_figure(rows, norms.triangles),
        "Growth" if sex == EVERYONE else f"Growth: {sex}",
        "The expected shape at each age, how fast it is changing, and how much people of that "
        "age differ.",
        files,
    )


def _write_trajectories(
    results: Results,
    data: Dataset,
    norms: Norms,
    trajectories: Trajectories,
    sexes: Sequence[str],
    named: Sequence[str],
) -> None:
    points, lines = trajectories.scans, trajectories.expected
    modes = range(points.shape[1] - 2)  # after age and radius
    labels = ["Radius (mm)", *(f"Mode {k + 1} (mm)" for k in modes)]
    plots = [
        Scatter(
            "Age (years)",
            label,
            points[:, [0, k]],
            {s: line[:, [0, k]] for s, line in lines.items()},
        )
        for k, label in enumerate(labels, 1)
        if k > 1 or not norms.size_removed
    ]
    header = ("age", "radius_mm", *(f"mode{k + 1}_mm" for k in modes))
    scores = zip(data.names, sexes, *points.T, strict=True)
    files = [
        results.table(
            "trajectories", ("sex", *header), ((s, *row) for s in lines for row in lines[s])
        ),
        results.table(
            "scores",
            ("scan", "sex", *header),
            (row for row in scores if not named or row[0] in named),
        ),
    ]
    results.figure(
        "trajectories",
        scatter_chart(plots, None if EVERYONE in lines else Colouring("Sex", sexes)),
        "Trajectories",
        "Dots are scans, and lines the expected shape. Radius is the points' root-mean-square "
        "distance from their centre, and the modes are principal components, on the same scale.",
        files,
    )


def _write_aged(results: Results, data: Dataset, norms: Norms, scan: AgedScan) -> None:
    name, shape, aged = scan.name, scan.shape, scan.aged
    faces = {f"At {scan.age:g}": shape, f"Aged to {scan.to_age:g}": aged}
    panels = [
        Panel(t, p, degrees=view, origin=shape) for view in (0, SIDE) for t, p in faces.items()
    ]
    stem = f"aged_{results.stem(name)}"
    results.figure(
        stem,
        face_figure([Row(panels)], norms.triangles),
        f"{name}, aged",
        "The scan, moved as the expected face moves. Its own departures from that face stay as "
        "they are.",
        [results.mesh(stem, data, aged, movement(aged - shape, norms.normals))],
    )
