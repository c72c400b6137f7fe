"""The tables, figures and findings of `dsm analyse regress`."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsm.analysis import Aligned, Effect, RegionalEffect
from dsm.analysis.alignment import signed_lengths
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.writing import effects
from dsm_pipelines.analyse.writing.results import Results, Summary, movement, movement_scale
from dsm_viewer.figures.faces import Row, Scale, face_figure

SLIDER_STEPS = 9
PICTURED_COLUMNS = 6


def write_regression(
    results: Results,
    data: Dataset,
    aligned: Aligned,
    formula: str,
    found: Sequence[Effect],
    regional: Mapping[tuple[str, str], RegionalEffect],
) -> Summary:
    """Write the ANOVA, each term's maps, and the `regional` means by term and label."""
    tests = {effect.term.name: effect.shape for effect in found}
    text = "Each term is tested after all the others, so their order does not matter."
    effects.write_anova(results, tests, text)
    for effect in found:
        _write_effect(results, data, aligned, effect)
    rows = [
        (*key, *row) for key, own in regional.items() for row in effects.regional_rows(data, own)
    ]
    headings = {"term": "Term", "effect": "Effect"} | effects.REGIONAL_COLUMNS
    results.tabulate("regions", headings, rows, "By region", "Means over each region's area.")
    results.coverage(data, aligned.mean, np.min([e.maps.people for e in found], axis=0))
    findings = [effects.effect_sentence(e.term.name, e, aligned) for e in found]
    method = {"Formula": formula, **effects.permutation_facts(results.request, data)}
    return results.finish(f"Shape against {' + '.join(tests)}", data, findings, method)


def _write_effect(results: Results, data: Dataset, aligned: Aligned, effect: Effect) -> None:
    """Write a term's maps, sliders and figure."""
    term, maps, mean = effect.term, effect.maps, aligned.mean
    pictured, files = [], []
    for column, label in enumerate(term.labels):
        stem = results.stem(f"{term.name} {label}" if len(term.labels) > 1 else term.name)
        values = effects.effect_values(effect, column, aligned)
        files += results.maps(f"effect_{stem}", data, mean, values)
        signed = signed_lengths(maps.effects[column], aligned.normals)
        panels = effects.effect_panels(mean, signed, maps.p, maps.effects[column])
        pictured.append(Row(panels, movement_scale(data, signed), f"Effect: {label}"))

        step, own = np.nan_to_num(maps.effects[column]), term.columns[:, column]
        if term.is_numeric:
            amounts = np.linspace(own.min(), own.max(), SLIDER_STEPS) - own.mean()
            labels = [f"{term.name} {amount:+.3g} from its mean" for amount in amounts]
        else:
            amounts = np.linspace(-2, 2, SLIDER_STEPS)
            labels = [f"{amount:+g} × ({label})" for amount in amounts]
        results.slider(
            f"effect_{stem}",
            data,
            (
                (amount, text, mean + amount * step, movement(amount * step, aligned.normals))
                for amount, text in zip(amounts.tolist(), labels, strict=True)
            ),
        )
    shares = Row(
        effects.effect_panels(mean, maps.r_squared, maps.p),
        Scale.fitting("Partial R²", maps.r_squared),
        "Share of the variation that the other terms leave",
    )
    results.figure(
        f"effect_{results.stem(term.name)}",
        face_figure([*pictured[:PICTURED_COLUMNS], shares], aligned.triangles),
        term.name,
        "How each point moves with this term when the others are held fixed. A point can be "
        "significant and pale, if it moves along the skin."
        if data.is_surface
        else "How far each landmark moves with this term when the others are held fixed. "
        "Arrows are magnified.",
        files,
    )
