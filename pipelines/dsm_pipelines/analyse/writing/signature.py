"""The tables, figures and findings of `dsm analyse signature`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dsm.analysis import Norms, SignatureGraph
from dsm.analysis.sample import people_seen
from dsm.arrays import Floats
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.writing import patient
from dsm_pipelines.analyse.writing.patient import Signatures
from dsm_pipelines.analyse.writing.results import MOST_MESHES, Results, Summary
from dsm_pipelines.study.names import listed
from dsm_viewer.figures.charts import Colouring, graph_chart
from dsm_viewer.figures.faces import Panel, Row, Scale, around, face_figure
from dsm_viewer.reports.analysis import Link

HEADER = ("scan", "age", "sex", "weight", "rms_z", "beyond_2_sd_percent", "centile")


def write_signatures(
    results: Results, data: Dataset, found: Signatures, colouring: Colouring | None, is_named: bool
) -> Summary:
    """Write every scan's scores, the patients' pages, and what the subjects have in common."""
    scores, reference, scored = found.scores, found.reference, list(found.scores.by_scan)
    pages = {index: patient.write_page(results, data, found, index) for index in found.equivalents}
    for index in scores.ranking[len(pages) : MOST_MESHES]:
        patient.write_signature(results, data, found, index)
    _write_tables(results, data, found, pages)
    if scores.graph:
        _write_mean(results, data, reference.norms, scores.mean_z)
        if colouring:
            colouring = replace(colouring, values=np.asarray(colouring.values)[scored])
        _write_graph(results, scores.graph, [data.names[index] for index in scored], colouring)
    if reference.controls:
        cohort = reference.controls.cohort
        results.coverage(data, reference.norms.mean, people_seen(cohort.seen, cohort.people))
    findings = [
        f"{len(scored):,} {'scan was' if len(scored) == 1 else 'scans were'} scored against "
        f"{found.controls}.",
        f"Printable pages: {listed(list(pages.values()))}.",
    ]
    method = {"Controls": found.controls, "Z-scores": patient.METHOD}
    is_one_person = len(set(data.sample.people[scored])) == 1
    names = [data.names[index] for index in scored] if is_named or is_one_person else []
    return results.finish("Facial signatures", data, findings, method, named=names)


def _write_tables(
    results: Results, data: Dataset, found: Signatures, pages: Mapping[int, str]
) -> None:
    names, ages, sexes = data.names, found.probands.ages, found.probands.sexes
    scores = found.scores.by_scan
    rows = (
        (names[i], ages[i], sexes[i], own.weight, own.rms, own.beyond_percent, own.centile)
        for i, own in scores.items()
    )
    regional = (
        (names[i], *row)
        for i, own in scores.items()
        for row in zip(data.regions, own.regional_mean, own.regional_rms, strict=True)
    )

    def row(index: int) -> tuple[object, ...]:
        scan = Link(names[index], pages[index]) if index in pages else names[index]
        return scan, ages[index], sexes[index], scores[index].rms, scores[index].centile

    results.show(
        "Subjects",
        "The most unusual first. The root-mean-square z-score is about 1 in controls, and the "
        "centile is its place among theirs. For any scan's page, name it with --scan.",
        ("Scan", "Age", "Sex", "RMS z", "Centile"),
        [row(index) for index in found.scores.ranking],
        results.table("signatures", HEADER, rows),
        results.table("regions", ("scan", "region", "mean_z", "rms_z"), regional),
    )


def _write_mean(results: Results, data: Dataset, norms: Norms, mean: Floats) -> None:
    points = norms.mean
    scale = Scale.fitting("Mean z-score", np.r_[mean, 1], signed=data.is_surface)
    results.figure(
        "mean_signature",
        face_figure([Row(around(Panel("", points, mean)), scale)], norms.triangles),
        "The mean signature",
        "What these subjects have in common.",
        results.maps("mean_signature", data, points, {"mean_z": mean}),
    )


def _write_graph(
    results: Results, graph: SignatureGraph, names: Sequence[str], colouring: Colouring | None
) -> None:
    nearest = (names[index] for index in graph.nearest)
    rows = zip(names, nearest, graph.cosines, graph.clusters + 1, strict=True)
    results.figure(
        "graph",
        graph_chart(graph, names, colouring),
        "Similar signatures",
        "Each scan is joined to the other person whose pattern is most like its own.",
        [results.table("graph", ("scan", "nearest", "cosine", "cluster"), rows)],
    )
