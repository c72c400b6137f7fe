"""The tables, figures and findings of `dsm analyse compare`."""

from dataclasses import astuple

import numpy as np

from dsm.analysis import Aligned, Comparison, RegionalEffect
from dsm.analysis.alignment import signed_lengths
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.writing import effects
from dsm_pipelines.analyse.writing.results import Results, Summary, movement, movement_scale
from dsm_viewer.figures.faces import SIDE, Panel, Row, Scale, face_figure

SLIDER_TIMES = np.linspace(-2, 3, 11)  # the difference, from the first group's mean
HEADER = (
    "first", "second", "people_first", "people_second", "rms_difference_mm", "r_squared", "p",
    "spread_first_mm", "spread_second_mm", "spread_p",
)  # fmt: skip


def write_comparison(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    found: Comparison,
    regional: RegionalEffect,
    group: str,
    covariates: str,
) -> Summary:
    """Write the two means, their difference and its tests."""
    (first, second), effect, distance = found.groups, found.effect, found.rms_difference_mm
    _write_faces(results, data, aligned, found, covariates)
    effects.write_anova(results, {group: effect.shape}, "The test of the whole shape.")
    row = (first, second, *found.people, distance, effect.shape.r_squared, effect.shape.p)
    spread = astuple(found.spread) if found.spread else (np.nan,) * 3
    results.table("comparison", HEADER, [(*row, *spread)])
    rows = effects.regional_rows(data, regional)
    text = f"{second} less {first}: means over each region's area."
    results.tabulate("regions", effects.REGIONAL_COLUMNS, rows, "By region", text)
    results.coverage(data, aligned.mean, effect.maps.people)
    findings = [
        f"The means of {second} ({found.people[1]:,} people) and {first} ({found.people[0]:,}) "
        f"differ by {distance:.3g} mm, root mean square"
        + (f", adjusted for {covariates}." if covariates else ", with no adjustment."),
        effects.effect_sentence(group, effect, aligned),
    ]
    method = {
        "Covariates": covariates or "none",
        **effects.permutation_facts(results.request, data),
    }
    if found.spread:
        findings.append(
            f"Spread: {second} varies {found.spread.ratio:.2f} times as widely as {first} "
            f"({found.spread.second_mm:.3g} against {found.spread.first_mm:.3g} mm, "
            f"p = {found.spread.p:.2g})."
        )
        method["Spread"] = "Levene's test of each person's distance from their expected shape"
    return results.finish(f"{group}: {second} against {first}", data, findings, method)


def _write_faces(
    results: Results, data: Dataset, aligned: Aligned, found: Comparison, covariates: str
) -> None:
    (first, second), maps = found.groups, found.effect.maps
    means, step = dict(zip(found.groups, found.means, strict=True)), found.means[1] - found.means[0]
    panels = [
        Panel(name, points, degrees=view, origin=found.means[0])
        for view in (0, SIDE)
        for name, points in means.items()
    ]
    results.figure(
        "means",
        face_figure([Row(panels)], aligned.triangles),
        "The two means",
        f"Both at the same {covariates}." if covariates else "With no adjustment.",
        [
            results.mesh(f"mean_{results.stem(name)}", data, points)
            for name, points in means.items()
        ],
    )
    signed = signed_lengths(maps.effects[0], aligned.normals)
    rows = [
        Row(
            effects.effect_panels(aligned.mean, signed, maps.p, maps.effects[0]),
            movement_scale(data, signed),
            f"Difference: {second} − {first}",
        ),
        Row(
            effects.effect_panels(aligned.mean, found.cohens_d, maps.p),
            Scale.fitting("Cohen's d", found.cohens_d, data.is_surface),
            "Effect size",
        ),
    ]
    values = effects.effect_values(found.effect, 0, aligned) | {"cohens_d": found.cohens_d}
    text = "Arrows are magnified."
    if data.is_surface:
        text = f"Red is where {second} stands out from {first}, and blue where it lies behind."
    results.figure(
        "difference",
        face_figure(rows, aligned.triangles),
        "The difference",
        f"{text} Effect size is the difference over the residual standard deviation.",
        results.maps("difference", data, aligned.mean, values),
    )
    results.slider(
        "difference",
        data,
        (
            (
                times,
                {0.0: first, 1.0: second}.get(times, f"{first} {times:+g} × the difference"),
                found.means[0] + times * step,
                movement(times * step, aligned.normals),
            )
            for times in SLIDER_TIMES.tolist()
        ),
    )
