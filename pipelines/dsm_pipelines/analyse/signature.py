"""`dsm analyse signature`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis import NotCovered, signature_graph
from dsm.analysis.regions import regional_means, regional_rms
from dsm.analysis.sample import evenly, people_seen, scan_weights
from dsm.arrays import Floats
from dsm_pipelines.analyse import patient
from dsm_pipelines.analyse.loading.controls import Matching
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import MOST_MESHES, Results, Summary, writing
from dsm_pipelines.analyse.yardstick import Yardstick, load_yardstick
from dsm_pipelines.study.names import listed
from dsm_viewer.figures.charts import Colouring, graph_chart
from dsm_viewer.figures.faces import Panel, Row, Scale, around, face_figure
from dsm_viewer.reports.analysis import Link

MOST_PAGES = 3  # when no scan is named
GRAPH_VALUES = 2000  # of each signature


@dataclass(frozen=True, eq=False)
class Scores:
    """The `rms` z of each scan scored, by its index; their thinned `patterns`; and the mean map."""

    rms: dict[int, float]
    patterns: Floats
    mean: Floats


def run_signature(
    request: Request,
    matching: Matching | None = None,
    scans: Sequence[str] = (),
    colour: str | None = None,
) -> Summary:
    """Score every subject, or only the `scans`, each of which then gets a printable page."""
    matching = matching or Matching()
    with writing(request, matching.controls, matching.table) as results:
        stick = load_yardstick(request, matching, scans)
        data, named = stick.data, [stick.data.index_of(name) for name in scans]
        colours = data.column(colour) if colour else None
        scores = _score(results, stick, refuse=bool(named))
        scored, order = list(scores.rms), sorted(scores.rms, key=lambda i: -scores.rms[i])

        pages = {
            i: patient.write_page(results, stick, i) for i in order[: len(named) or MOST_PAGES]
        }
        for index in order[len(pages) : MOST_MESHES]:
            patient.write_signature(results, "faces/", stick, index, stick.signature(index))
        _list(results, stick, {index: scores.rms[index] for index in order}, pages)
        people = len(set(stick.aligned.people[scored]))
        if people > 2:
            colouring = None if colours is None else Colouring(colour or "", colours[scored])
            _write_group(results, stick, scores, colouring)
        if stick.controls:
            cohort = stick.controls.cohort
            results.coverage(data, stick.norms.mean, people_seen(cohort.seen, cohort.people))
        if not matching.controls:
            data.roll.note(
                "Everyone else in the study serves as a control. If some are patients, give "
                "--controls, as in --controls group=control."
            )
        findings = [
            f"{len(scored):,} {'scan was' if len(scored) == 1 else 'scans were'} scored against "
            f"{stick.cover}.",
            f"Printable pages: {listed(list(pages.values()))}.",
        ]
        method = {"Controls": stick.cover, "Z-scores": patient.METHOD}
        names = [data.names[index] for index in scored] if named or people == 1 else []
        return results.finish("Facial signatures", data, findings, method, named=names)


def _score(results: Results, stick: Yardstick, refuse: bool) -> Scores:
    """Score the subjects, and write the tables. With `refuse`, each of them must be covered."""
    data, areas, weights = stick.data, stick.aligned.areas, scan_weights(stick.aligned.people)
    rms, rows, regional, patterns, refused = {}, [], [], [], {}
    total, count = np.zeros((2, len(areas)))
    for index, name in enumerate(data.names):
        try:
            own = stick.signature(index)
        except NotCovered as error:
            refused[name] = str(error)
            continue
        z, rms[index] = patient.main_map(own, data), own.rms
        figures = patient.beyond_percent(z, areas), patient.centile(own.rms, stick.norms)
        rows.append((name, stick.ages[index], stick.sexes[index], own.weight, own.rms, *figures))
        means = (mean(z, areas, data.regions) for mean in (regional_means, regional_rms))
        regional += [(name, *row) for row in zip(data.regions, *means, strict=True)]
        pattern = z if data.is_surface else own.z.ravel()
        patterns.append(pattern[evenly(len(pattern), GRAPH_VALUES)].astype(np.float32))
        known = np.isfinite(z)
        total += weights[index] * np.where(known, z, 0)
        count += weights[index] * known
    for name, reason in refused.items():
        if refuse or not rms:
            raise NotCovered(f"{name} cannot be scored: {reason}.")
        data.roll.leave_out([name], f"not scored: {reason}", noted=False)
    data.roll.note_names("Not scored, since the controls do not cover them", refused)
    header = ("scan", "age", "sex", "weight", "rms_z", "beyond_2_sd_percent", "centile")
    results.table("signatures", header, rows)
    results.table("regions", ("scan", "region", "mean_z", "rms_z"), regional)
    return Scores(rms, np.array(patterns), total / np.where(count, count, np.nan))


def _list(results: Results, stick: Yardstick, rms: dict[int, float], pages: dict[int, str]) -> None:
    def row(index: int) -> tuple[object, ...]:
        name, centile = stick.data.names[index], patient.centile(rms[index], stick.norms)
        scan = Link(name, pages[index]) if index in pages else name
        return scan, stick.ages[index], stick.sexes[index], rms[index], centile

    results.show(
        "Subjects",
        "The most unusual first. The root-mean-square z-score is about 1 in controls, and the "
        "centile is its place among theirs. For any scan's page, name it with --scan.",
        ("Scan", "Age", "Sex", "RMS z", "Centile"),
        [row(index) for index in rms],
        "signatures.csv",
        "regions.csv",
    )


def _write_group(
    results: Results, stick: Yardstick, scores: Scores, colouring: Colouring | None
) -> None:
    data, points, mean = stick.data, stick.norms.mean, scores.mean
    scale = Scale.fitting("Mean z-score", np.r_[mean, 1], signed=data.is_surface)
    results.figure(
        "mean_signature",
        face_figure([Row(around(Panel("", points, mean)), scale)], stick.norms.triangles),
        "The mean signature",
        "What these subjects have in common.",
        results.maps("mean_signature", data, points, {"mean_z": mean}),
    )
    graph = signature_graph(scores.patterns, stick.aligned.people[list(scores.rms)])
    names = [data.names[index] for index in scores.rms]
    nearest = (names[index] for index in graph.nearest)
    rows = zip(names, nearest, graph.cosines, graph.clusters + 1, strict=True)
    results.figure(
        "graph",
        graph_chart(graph, names, colouring),
        "Similar signatures",
        "Each scan is joined to the other person whose pattern is most like its own.",
        [results.table("graph", ("scan", "nearest", "cosine", "cluster"), rows)],
    )
