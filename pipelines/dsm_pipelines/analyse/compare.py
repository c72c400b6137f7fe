"""`dsm analyse compare`."""

from dataclasses import replace

import numpy as np

from dsm.analysis import compare, superimpose
from dsm.analysis.alignment import Aligned, signed_lengths
from dsm.analysis.formula import as_text, levels_of
from dsm.analysis.regression import Comparison
from dsm.arrays import lengths
from dsm_pipelines.analyse import effects
from dsm_pipelines.analyse.loading.dataset import Dataset, load
from dsm_pipelines.analyse.loading.subjects import levels_named
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import Results, Summary, movement, movement_scale, writing
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study.names import listed
from dsm_viewer.figures.faces import SIDE, Panel, Row, Scale, face_figure

SLIDER_TIMES = np.linspace(-2, 3, 11)  # the difference, from the first group's mean
HEADER = ("first", "second", "people_first", "people_second", "rms_difference_mm", "r_squared", "p")


def run_compare(
    request: Request, group: str, covariates: str = "", groups: str | None = None
) -> Summary:
    """Compare the two groups in a column, or the two that `groups` names, as "control,patient"."""
    request, names = effects.for_formula(request, covariates)
    request = replace(request, where=[*request.where, *[f"{group}={groups}"] * bool(groups)])
    with writing(request) as results:
        data = load(request, [group, *names])
        labels = data.column(group)
        order = as_text(levels_named(groups, labels, group)) if groups else levels_of(labels)
        if len(order) != 2 or order[0] == order[1]:
            advice = " Name two, as --groups A,B." * (len(order) > 2)
            raise CannotStart(
                f"A comparison needs two groups, and {group} has {len(set(order)):,}: "
                f"{listed(order)}.{advice}"
            )
        columns = effects.columns_of(data, covariates, names)
        aligned = superimpose(data.sample, request.remove_size, in_place=True)
        tests = request.permutations, request.seed, request.jobs
        found = compare(aligned, labels, covariates, columns, order, *tests, name=group)
        (first, second), effect = found.groups, found.effect
        distance = float(np.sqrt(np.nanmean(lengths(effect.maps.effects[0]) ** 2)))

        _write_faces(results, data, aligned, found, covariates)
        effects.write_anova(results, {group: effect.shape}, "The test of the whole shape.")
        row = (first, second, *found.people, distance, effect.shape.r_squared, effect.shape.p)
        results.table("comparison", HEADER, [row])
        rows = effects.regional_rows(data, aligned, effects.effect_values(effect, 0, aligned))
        text = f"{second} less {first}: means over each region's area."
        results.tabulate("regions", effects.REGIONAL_COLUMNS, rows, "By region", text)
        results.coverage(data, aligned.mean, effect.maps.people)
        findings = [
            f"The means of {second} ({found.people[1]:,} people) and {first} ({found.people[0]:,}) "
            f"differ by {distance:.3g} mm, root mean square"
            + (f", adjusted for {covariates}." if covariates else ", with no adjustment."),
            effects.effect_sentence(group, effect, aligned),
        ]
        method = {"Covariates": covariates or "none", **effects.permutation_facts(request, data)}
        return results.finish(f"{group}: {second} against {first}", data, findings, method)


def _write_faces(
    results: Results, data: Dataset, aligned: Aligned, found: Comparison, covariates: str
) -> None:
    (first, second), maps = found.groups, found.effect.maps
    means, step = dict(zip(found.groups, found.means, strict=True)), found.means[1] - found.means[0]
    panels = [
        Panel(name, points, degrees=turn, origin=found.means[0])
        for turn in (0, SIDE)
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
    text = f"Red is where {second} stands out from {first}, and blue where it lies behind. "
    results.figure(
        "difference",
        face_figure(rows, aligned.triangles),
        "The difference",
        text * data.is_surface
        + "Arrows are magnified. " * (not data.is_surface)
        + "Effect size is the difference over the residual standard deviation.",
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
