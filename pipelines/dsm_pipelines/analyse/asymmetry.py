"""`dsm analyse asymmetry`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dsm.analysis import asymmetry, asymmetry_tests, superimpose
from dsm.analysis.alignment import Aligned, signed_lengths
from dsm.analysis.asymmetry import RESOLUTION_MM, Asymmetry
from dsm.analysis.hypotheses import FEWEST_RESIDUAL_DF
from dsm.analysis.regions import regional_rms
from dsm.analysis.sample import BLOCK_SCANS, blocks, people_seen
from dsm.arrays import Floats, Mask, lengths
from dsm_pipelines.analyse.effects import effect_panels, write_anova
from dsm_pipelines.analyse.loading.dataset import Dataset, load, regions_within
from dsm_pipelines.analyse.loading.sides import pair_sides
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import (
    MOST_MESHES,
    SIGNIFICANT,
    Results,
    Summary,
    movement,
    movement_scale,
    writing,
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


def run_asymmetry(
    request: Request,
    pairs: str | None = None,
    reference: Path | None = None,
    scans: tuple[str, ...] = (),
) -> Summary:
    """`pairs` of landmarks are as "1-2,3-4". `reference` is a symmetric mesh in correspondence.

    If `scans` are named, the results are theirs alone.
    """
    with writing(request, reference) as results:
        data = load(request, whole=True)
        region = data.mask(request.region) if request.region else None
        named = sorted({data.index_of(name) for name in scans})
        aligned = superimpose(data.sample, request.remove_size, in_place=True)
        mirror, pairing = pair_sides(request, data, aligned, pairs, reference)
        found, method = asymmetry(aligned, mirror, region), {"Sides paired": pairing}

        overall = _write_scores(results, data, aligned, found, region, named)
        findings = [
            f"{data.names[index]} differs from its mirror image by {overall[index]:.3g} mm."
            for index in named
        ]
        findings.append(
            f"A face differs from its mirror image by {np.nanmedian(overall):.3g} mm, root mean "
            "square" + f" (the median of {len(overall):,} scans)" * (len(overall) > 1) + "."
        )
        if named:
            _write_faces(results, data, aligned, found, named, len(named), "Scans")
        else:
            order = np.argsort(-overall, kind="stable")[:MOST_MESHES].tolist()
            heading = "The most asymmetric scans"
            _write_faces(results, data, aligned, found, order, PICTURED_SCANS, heading)
            findings += _write_population(results, data, aligned, found, method)
            results.coverage(data, aligned.mean, people_seen(found.seen, found.people))
        names = [data.names[index] for index in named]
        return results.finish("Asymmetry", data, findings, method, data.is_surface, names)


def _write_scores(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    found: Asymmetry,
    region: Mask | None,
    named: list[int],
) -> Floats:
    """Write the regional scores of the `named` scans, or of all. Returns each one's overall."""
    keep, regions = np.ones(len(aligned.mean), bool), data.regions
    if region is not None:
        keep, regions = region, regions_within(regions, region, results.request.region or "")

    def scores(less: Floats | float) -> Iterator[Floats]:
        for some in blocks(len(data.names), BLOCK_SCANS):
            sizes = np.where(found.seen[some], lengths(found.differences[some] - less), np.nan)
            yield from regional_rms(sizes.compress(keep, axis=1), aligned.areas[keep], regions)

    shared = found.directional if data.people > FEWEST_RESIDUAL_DF else np.nan
    total, own = np.array(list(scores(0.0))), list(scores(shared))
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
    return total[:, 0]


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
        name = "faces/" * (place >= pictured) + f"asymmetry_{results.stem(data.names[index])}"
        file = results.mesh(name, data, shape, movement(own, aligned.normals))
        if place < pictured:
            files.append(file)
            panels.append(Panel(data.names[index], shape, signed_lengths(own, aligned.normals)))
    scale = movement_scale(data, [panel.values for panel in panels if panel.values is not None])
    rows = [
        Row(panels[start : start + PICTURED_SCANS], scale)
        for start in range(0, len(panels), PICTURED_SCANS)
    ]
    results.figure(
        "faces",
        face_figure(rows, aligned.triangles),
        heading,
        "Each against its own mirror image."
        + " Red stands out more than the same place on the other side." * data.is_surface,
        files,
    )


def _write_population(
    results: Results, data: Dataset, aligned: Aligned, found: Asymmetry, method: dict[str, str]
) -> list[str]:
    """Test and map what people share, and add the tests to `method`. Returns the findings."""
    if data.people <= FEWEST_RESIDUAL_DF:
        fewest = FEWEST_RESIDUAL_DF + 1
        data.roll.note(f"Directional and fluctuating asymmetry need {fewest} people or more.")
        return []
    request, mean = results.request, aligned.mean
    method["Tests"] = (
        "directional, by changing the sign of each person's asymmetry"
        + ", along the normal" * data.is_surface
        + "; fluctuating, by dealing repeated scans out anew" * (found.error is not None)
    )
    method["Permutations"] = f"{request.permutations:,}, from seed {request.seed}"
    tests = asymmetry_tests(
        found, aligned.normals, request.permutations, request.seed, request.jobs
    )
    signed = signed_lengths(found.directional, aligned.normals)
    spreads = {"Fluctuating": found.fluctuating}
    values = movement(found.directional, aligned.normals, "directional_")
    values |= {
        "p_corrected": tests.p,
        "significant": 1.0 * (tests.p <= SIGNIFICANT),
        "fluctuating_mm": found.fluctuating,
    }
    if found.error is not None:
        data.roll.note(
            "Differences between a person's scans are taken as measurement error. If faces "
            "changed between scans, choose one visit with --where."
        )
        spreads["Measurement error"] = values["error_mm"] = found.error
    panels = [
        Panel(title, mean, each, turn) for title, each in spreads.items() for turn in (0, OBLIQUE)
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

    def rms(each: Floats) -> float:
        return float(regional_rms(each, aligned.areas, data.regions)[0])

    first = f"Directional asymmetry: {rms(signed):.2g} mm (p = {tests.directional.p:.3g})"
    if data.is_surface and rms(signed) < RESOLUTION_MM:
        first += f", which is within the {RESOLUTION_MM} mm that pairing the sides can itself cause"
    second = f"Fluctuating asymmetry: {rms(found.fluctuating):.2g} mm"
    if found.error is None:
        second += ", with measurement error included, since no one was scanned twice"
    else:
        second += f" beyond a measurement error of {rms(found.error):.2g} mm"
        second += f" (p = {tests.fluctuating.p:.3g})" if tests.fluctuating else ""
    return [first + ".", second + "."]
