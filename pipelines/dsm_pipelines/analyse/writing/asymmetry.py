"""The tables, figures and findings of `dsm analyse asymmetry`."""

import numpy as np

from dsm.analysis import Aligned, Asymmetry, AsymmetryScores, AsymmetrySizes, AsymmetryTests
from dsm.analysis.alignment import signed_lengths
from dsm.analysis.linear.vertex_test import SIGNIFICANCE_LEVEL
from dsm.analysis.sample import people_seen
from dsm.analysis.symmetry.scores import FEWEST_PEOPLE
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.inclusion import Note
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.writing.effects import effect_panels, write_anova
from dsm_pipelines.analyse.writing.results import (
    MOST_MESHES,
    Results,
    Summary,
    movement,
    movement_scale,
    scan_file,
)
from dsm_viewer.figures.charts import strip_chart
from dsm_viewer.figures.faces import OBLIQUE, Panel, Row, Scale, face_figure

PICTURED_SCANS = 4
COLUMNS = {
    "scan": "Scan",
    "region": "Region",
    "total_mm": "Total (mm)",
    "fluctuating_mm": "Fluctuating (mm)",
}
REPEATS_NOTE = Note(
    "Differences between a person's scans are taken as measurement error. If faces "
    "changed between scans, choose one visit with --where."
)
TOO_FEW_NOTE = Note(f"Directional and fluctuating asymmetry need {FEWEST_PEOPLE} people or more.")


def write_asymmetry(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    found: Asymmetry,
    scores: AsymmetryScores,
    population: tuple[AsymmetryTests, AsymmetrySizes] | None,
    pairing: str,
    named: list[int],
) -> Summary:
    """Write the scores and maps of the `named` scans or else of all, and the `population`'s."""
    overall, method = scores.total_mm[:, 0], {"Sides paired": pairing}
    findings = [
        f"{data.names[index]} differs from its mirror image by {overall[index]:.3g} mm."
        for index in named
    ]
    among = f" (the median of {len(overall):,} scans)" if len(overall) > 1 else ""
    findings.append(
        f"A face differs from its mirror image by {np.nanmedian(overall):.3g} mm, root mean "
        f"square{among}."
    )
    _write_scores(results, data, scores, named)
    if named:
        _write_faces(results, data, aligned, found, named, len(named), "Scans")
    else:
        order = np.argsort(-overall, kind="stable")[:MOST_MESHES].tolist()
        _write_faces(
            results, data, aligned, found, order, PICTURED_SCANS, "The most asymmetric scans"
        )
        if population:
            _write_population(results, data, aligned, found, population[0])
            findings += _population_findings(*population)
            method |= _test_facts(results.request, data, found)
            data = data if found.error is None else data.with_notes(REPEATS_NOTE)
        else:
            data = data.with_notes(TOO_FEW_NOTE)
        results.coverage(data, aligned.mean, people_seen(found.seen, found.people))
    names = [data.names[index] for index in named]
    return results.finish("Asymmetry", data, findings, method, data.is_surface, names)


def _write_scores(
    results: Results, data: Dataset, scores: AsymmetryScores, named: list[int]
) -> None:
    regions, total, own = scores.regions, scores.total_mm, scores.fluctuating_mm
    rows = [
        (data.names[index], *row)
        for index in named or range(len(total))
        for row in zip(regions, total[index], own[index], strict=True)
    ]
    if named:
        text = "Root-mean-square distance from the mirror image, and from the usual asymmetry."
        results.tabulate("asymmetry", COLUMNS, rows, "By region", text)
    else:
        label = "Root-mean-square distance from the mirror image (mm)"
        chart = strip_chart(dict(zip(regions, total.T, strict=True)), label)
        text = "Each dot is a scan, and each bar their mean."
        table = results.table("asymmetry", list(COLUMNS), rows)
        results.figure("scores", chart, "By region", text, [table])


def _write_faces(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    found: Asymmetry,
    scans: list[int],
    pictured: int,
    heading: str,
) -> None:
    """Write these scans' meshes, and picture the first few."""
    panels, files = [], []
    for place, index in enumerate(scans):
        shape = aligned.mean + aligned.offsets[index]
        own = np.where(found.seen[index, :, None], found.differences[index], np.nan)
        name = scan_file(f"asymmetry_{results.stem(data.names[index])}", place < pictured)
        file = results.mesh(name, data, shape, movement(own, aligned.normals))
        if place < pictured:
            files.append(file)
            panels.append(Panel(data.names[index], shape, signed_lengths(own, aligned.normals)))
    scale = movement_scale(data, [panel.values for panel in panels if panel.values is not None])
    rows = [
        Row(panels[start : start + PICTURED_SCANS], scale)
        for start in range(0, len(panels), PICTURED_SCANS)
    ]
    text = "Each against its own mirror image."
    if data.is_surface:
        text += " Red stands out more than the same place on the other side."
    results.figure("faces", face_figure(rows, aligned.triangles), heading, text, files)


def _test_facts(request: Request, data: Dataset, found: Asymmetry) -> dict[str, str]:
    tests = "directional, by a wild bootstrap of each person's asymmetry"
    if found.error is not None:
        tests += "; fluctuating, by a permutation test of repeated scans among people"
    if data.is_surface:
        tests += "; along the normal"
    return {"Tests": tests, "Permutations": f"{request.permutations:,}, from seed {request.seed}"}


def _write_population(
    results: Results, data: Dataset, aligned: Aligned, found: Asymmetry, tests: AsymmetryTests
) -> None:
    mean = aligned.mean
    signed = signed_lengths(found.directional, aligned.normals)
    spreads = {"Fluctuating": found.fluctuating}
    values = movement(found.directional, aligned.normals, "directional_")
    values |= {
        "p_corrected": tests.p,
        "significant": 1.0 * (tests.p <= SIGNIFICANCE_LEVEL),
        "fluctuating_mm": found.fluctuating,
    }
    if found.error is not None:
        spreads["Measurement error"] = values["error_mm"] = found.error
    panels = [
        Panel(title, mean, each, view) for title, each in spreads.items() for view in (0, OBLIQUE)
    ]
    rows = [
        Row(
            effect_panels(mean, signed, tests.p, found.directional),
            movement_scale(data, signed),
            "Directional asymmetry",
        ),
        Row(
            panels,
            Scale.fitting("Root mean square (mm)", list(spreads.values())),
            "Variation about it",
        ),
    ]
    results.figure(
        "asymmetry",
        face_figure(rows, aligned.triangles),
        "The population",
        "Directional asymmetry is what people share, and fluctuating asymmetry how each departs "
        "from it.",
        results.maps("asymmetry", data, mean, values),
    )
    table = {"directional": tests.directional}
    table |= {"fluctuating": tests.fluctuating} if tests.fluctuating else {}
    write_anova(
        results,
        table,
        "Directional asymmetry is tested against fluctuating, and that against measurement error.",
    )


def _population_findings(tests: AsymmetryTests, sizes: AsymmetrySizes) -> list[str]:
    along = sizes.along_normal
    first = f"Directional asymmetry: {sizes.directional_mm:.2g} mm"
    second = f"Fluctuating asymmetry: {sizes.fluctuating_mm:.2g} mm"
    if along:
        first += f" in 3D, and {along.directional_mm:.2g} mm along the normal"
        second += f" in 3D, and {along.fluctuating_mm:.2g} mm along the normal"
    first += f" (p = {tests.directional.p:.3g})"
    if along and along.directional_mm < along.resolution_mm:
        first += f", where pairing the sides of this mesh can cause {along.resolution_mm:.2g} mm"
    if sizes.error_mm is None:
        second += ", with measurement error included, since no one was scanned twice"
    else:
        second += f" (p = {tests.fluctuating.p:.3g})" if tests.fluctuating else ""
        second += f", beyond a measurement error of {sizes.error_mm:.2g} mm"
        second += f" and {along.error_mm:.2g} mm" if along else ""
    return [first + ".", second + "."]
