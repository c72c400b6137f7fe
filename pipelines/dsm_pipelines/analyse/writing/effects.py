"""What the verbs with resampled tests share: an effect's tables, maps and sentences."""

from dataclasses import astuple

from dsm.analysis import RegionalEffect, significant_percent
from dsm.analysis.alignment import Aligned
from dsm.analysis.linear.regression import Effect
from dsm.analysis.linear.shape_test import ShapeTest
from dsm.analysis.linear.strata import WITHIN
from dsm.analysis.linear.vertex_test import SIGNIFICANCE_LEVEL
from dsm.arrays import Floats
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.writing.results import Results, movement
from dsm_viewer.figures.faces import Panel, towards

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
        "significant": 1.0 * maps.significant,
        "people": 1.0 * maps.people,
    }


def effect_panels(
    points: Floats, values: Floats, p: Floats, arrows: Floats | None = None
) -> list[Panel]:
    """A map, and the same where it is significant, each from the front and obliquely."""
    title = f"Corrected p ≤ {SIGNIFICANCE_LEVEL}"
    return [
        Panel(name, points, values, degrees, shown, arrows=arrows)
        for name, shown in (("Everywhere", None), (title, p <= SIGNIFICANCE_LEVEL))
        for degrees in (0, towards(points, values))
    ]


def regional_rows(data: Dataset, regional: RegionalEffect) -> list[tuple[object, ...]]:
    """For each region, the figures of REGIONAL_COLUMNS."""
    return list(zip(data.regions, *astuple(regional), strict=True))


def effect_sentence(name: str, effect: Effect, aligned: Aligned) -> str:
    """A term's result in words."""
    test, significant = effect.shape, effect.maps.significant
    where = "no point is significant"
    if aligned.normals is None and significant.any():
        where = f"{significant.sum()} of {len(significant)} landmarks are significant"
    elif significant.any():
        share = significant_percent(effect, aligned)
        where = f"{share:.{3 if share > 99 else 2}g}% of the surface is significant"
    within = " within people" if test.stratum == WITHIN else ""
    return (
        f"{name}: {100 * test.r_squared:.1f}% of the variation{within} (F = {test.f:.2f}, "
        f"p = {test.p:.3g}); {where} after correction."
    )


def permutation_facts(request: Request, data: Dataset) -> dict[str, str]:
    """How the tests were made, for a paper's methods."""
    facts = {
        "Whole shape": "Goodall's F with type II sums of squares. p is by a wild bootstrap of the "
        "reduced model's residuals, person by person, which allows unequal variances",
        "Maps": "Pillai's trace at each point, on a shrunk covariance; p is corrected over all "
        "points, for each term, by the step-down maxima of the same bootstrap",
        "Permutations": f"{request.permutations:,}, from seed {request.seed}",
    }
    if data.people < len(data.names):
        facts["Repeated scans"] = (
            "a term is tested on people's means, on contrasts within people or, if it is a "
            "quantity that varies in both, on both, with a random intercept for each person"
        )
    return facts
