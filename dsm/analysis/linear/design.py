"""The columns of the design matrix: centred numbers, and treatment contrasts for groups."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from dsm.analysis.errors import AnalysisError
from dsm.analysis.linear.formula import (
    MOST_COLUMNS,
    SIZE,
    Factors,
    parse_formula,
    split_factor,
    term_name,
)
from dsm.arrays import Floats

BASELINES = ("control", "controls", "ctrl", "normal", "healthy", "unaffected", "before", "pre")


@dataclass(frozen=True, eq=False)
class Term:
    """A term's (s, q) `columns`, with `labels` that say what a coefficient of one means.

    It `is_numeric` if all its factors are quantities, and `has_quantity` if any is.
    """

    factors: Factors
    columns: Floats
    labels: tuple[str, ...]
    is_numeric: bool
    has_quantity: bool = False

    @property
    def name(self) -> str:
        """The term as a formula has it."""
        return term_name(self.factors)

    def contains(self, other: "Term") -> bool:
        """Whether this is the other term, or an interaction or power of it."""
        return Counter(self.factors) >= Counter(other.factors)


def formula_terms(formula: str, columns: Mapping[str, ArrayLike]) -> list[Term]:
    """The terms, from columns of numbers or of text with no missing value."""
    terms = []
    for factors in parse_formula(formula):
        coded = [_coded(factor, columns) for factor in factors]
        if len(set(factors)) < len(factors) and not any(numeric for _, numeric in coded):
            raise AnalysisError(f"{factors[0]} is not a number, so it has no power.")
        choices = list(product(*(each.items() for each, _ in coded)))
        terms.append(
            Term(
                factors,
                np.column_stack([np.prod([x for _, x in each], axis=0) for each in choices]),
                tuple(" × ".join(label for label, _ in each) for each in choices),
                all(numeric for _, numeric in coded),
                any(numeric for _, numeric in coded),
            )
        )
    if sum(len(term.labels) for term in terms) > MOST_COLUMNS:
        raise AnalysisError(f"The formula needs more than the limit of {MOST_COLUMNS} columns.")
    return terms


def levels_of(values: ArrayLike) -> list[str]:
    """The distinct values as text: the one that the others are compared with, then the rest."""
    names = as_text(np.unique(np.asarray(values)))
    return sorted(names, key=lambda name: name.casefold() not in BASELINES)


def as_text(values: ArrayLike) -> list[str]:
    """Values as the names of groups: 2.0 is "2"."""
    array = np.asarray(values)
    return [f"{value:.15g}" if array.dtype.kind == "f" else str(value) for value in array]


def _coded(factor: str, columns: Mapping[str, ArrayLike]) -> tuple[dict[str, Floats], bool]:
    """A factor's centred numbers, or an indicator for each level but the first, by label."""
    name, transform, degree = split_factor(factor)
    if name not in columns:
        raise AnalysisError(f"There is no column {name}. There are: {', '.join(columns)}.")
    values = np.asarray(columns[name])
    is_number = values.dtype.kind in "fiu"
    if is_number and not np.isfinite(values).all():
        raise AnalysisError(f"{name} has missing values. Leave those scans out.")
    levels = levels_of(values)
    if len(levels) < 2:
        raise AnalysisError(
            f"{name} is {levels[0]} for every scan, so its effect cannot be estimated."
        )
    if transform == "log" and not (is_number and (values > 0).all()):
        raise AnalysisError(f"{factor} needs numbers above zero.")
    if transform == "poly":
        if not is_number or len(levels) <= degree:
            raise AnalysisError(f"{factor} needs {degree + 1} different numbers or more.")
        return _polynomials(name, values, degree), True
    if is_number and transform != "factor":
        numbers = np.log(values) if transform else values.astype(float)
        label = "per 10% of size" if factor.casefold() == SIZE else f"per unit of {factor}"
        return {label: numbers - numbers.mean()}, True
    if len(levels) > min(MOST_COLUMNS, len(values) - 1):
        raise AnalysisError(
            f"{name} has {len(levels):,} different values in {len(values):,} scans, too many for "
            "groups. If it says who each scan is of, give it as the subject."
        )
    text = np.array(as_text(values))
    return {f"{level} − {levels[0]}": 1.0 * (text == level) for level in levels[1:]}, False


def _polynomials(name: str, values: Floats, degree: int) -> dict[str, Floats]:
    """The orthogonal polynomials of R's `poly`, scaled to a standard deviation of one."""
    from formulaic.transforms import poly

    basis = np.asarray(poly(values, degree)) * np.sqrt(len(values) - 1)
    return {f"per SD of degree {k} in {name}": column for k, column in enumerate(basis.T, 1)}
