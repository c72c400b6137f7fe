"""What `regress` and `compare` share: a formula's columns, and an effect's tables and maps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dsm.analysis.alignment import Aligned
from dsm.analysis.formula import SIZE, formula_columns, parse_formula
from dsm.analysis.hypotheses import WITHIN
from dsm.analysis.regions import regional_means
from dsm.analysis.regression import Effect, uses_size
from dsm.analysis.shape_test import ShapeTest
from dsm.arrays import Floats
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.subjects import Column
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.results import SIGNIFICANT, Results, movement
from dsm_pipelines.errors import CannotStart
from dsm_viewer.figures.faces import Panel, towards

MOST_CODES = 5  # whole numbers in a column that may stand for groups
ANOVA_COLUMNS = {
    "term": "Term", "df": "df", "ss": "SS (mm²)", "ms": "MS", "r_squared": "R²", "f": "F", "z": "Z",
    "p": "p", "residual_df": "Residual df", "residual_ss": "Residual SS", "tested": "Tested",
}  # fmt: skip
REGIONAL_COLUMNS = {
    "region": "Region",
    "normal_mm": "Outwards (mm)",
    "length_mm": "Length (mm)",
    "partial_r2": "Partial R²",
    "significant_percent": "Significant (%)",
}


def for_formula(request: Request, formula: str) -> tuple[Request, list[str]]:
    """The request, with size removed if it is a term, and the columns that the table must have."""
    names = [n for n in formula_columns(formula) if n.casefold() != SIZE] if formula else []
    return replace(request, remove_size=request.remove_size or uses_size(formula)), names


def columns_of(data: Dataset, formula: str, names: Sequence[str]) -> dict[str, Column]:
    """The formula's columns, with notes on likely slips and on numbers that may be codes."""
    if uses_size(formula) and data.subjects.heading(SIZE):
        raise CannotStart("In a formula, size is centroid size. Rename the table's column size.")
    columns = {name: data.column(name) for name in names}
    for name, values in columns.items():
        if values.dtype.kind != "f" and (lone := [v for v, n in Counter(values).items() if n == 1]):
            data.roll.note_names(f"Only one scan has this {name}; check its spelling", lone)
        is_whole = values.dtype.kind == "f" and not (values % 1).any()
        if is_whole and 2 < len(set(values)) <= MOST_CODES and (name,) in parse_formula(formula):
            data.roll.note(
                f"{name} is used as a quantity. If its numbers stand for groups, write "
                f"factor({name})."
            )
    return columns


def write_anova(results: Results, tests: dict[str, ShapeTest], text: str) -> None:
    """Write anova.csv, and show it."""
    rows = [
        (name, t.df, t.ss, t.ss / t.df, t.r_squared, t.f, t.z, t.p, t.residual_df, t.residual_ss,
         t.stratum)
        for name, t in tests.items()
    ]  # fmt: skip
    results.tabulate("anova", ANOVA_COLUMNS, rows, "Procrustes ANOVA", text)


def effect_values(effect: Effect, column: int, aligned: Aligned) -> dict[str, Floats]:
    """The maps of one of a term's columns."""
    maps = effect.maps
    return movement(maps.effects[column], aligned.normals) | {
        "partial_r2": maps.r_squared,
        "p_corrected": maps.p,
        "significant": 1.0 * (maps.p <= SIGNIFICANT),
        "people": 1.0 * maps.people,
    }


def effect_panels(
    points: Floats, values: Floats, p: Floats, arrows: Floats | None = None
) -> list[Panel]:
    """A map, and the same where it is significant, each from the front and obliquely."""
    title = f"Corrected p ≤ {SIGNIFICANT}"
    return [
        Panel(name, points, values, degrees, shown, arrows=arrows)
        for name, shown in (("Everywhere", None), (title, p <= SIGNIFICANT))
        for degrees in (0, towards(points, values))
    ]


def regional_rows(
    data: Dataset, aligned: Aligned, values: dict[str, Floats]
) -> list[tuple[object, ...]]:
    """For each region, the figures of REGIONAL_COLUMNS."""
    blank = np.full(len(aligned.mean), np.nan)
    maps = values.get("normal_mm", blank), values["length_mm"], values["partial_r2"]
    means = [
        regional_means(m, aligned.areas, data.regions) for m in (*maps, 100 * values["significant"])
    ]
    return list(zip(data.regions, *means, strict=True))


def effect_sentence(name: str, effect: Effect, aligned: Aligned) -> str:
    """A term's result in words."""
    test, significant = effect.shape, effect.maps.p <= SIGNIFICANT
    where = "no point is significant"
    if aligned.normals is None and significant.any():
        where = f"{significant.sum()} of {len(significant)} landmarks are significant"
    elif significant.any():
        share = 100 * aligned.areas[significant].sum() / aligned.areas.sum()
        where = f"{share:.{3 if share > 99 else 2}g}% of the surface is significant"
    within = " within people" * (test.stratum == WITHIN)
    return (
        f"{name}: {100 * test.r_squared:.1f}% of the variation{within} (F = {test.f:.2f}, "
        f"p = {test.p:.3g}); {where} after correction."
    )


def permutation_facts(request: Request, data: Dataset) -> dict[str, str]:
    """How the tests were made, for a paper's methods."""
    facts = {
        "Whole shape": "Goodall's F with type II sums of squares, by permuting the reduced "
        "model's residuals",
        "Maps": "Pillai's trace at each point, on a shrunk covariance; p is corrected over all "
        "points, for each term, by the permutations' maxima",
        "Permutations": f"{request.permutations:,}, from seed {request.seed}",
    }
    if data.people < len(data.names):
        facts["Repeated scans"] = (
            "a term that varies mostly between people is tested on their means; any other, by "
            "permuting within people"
        )
    return facts
