"""From a formula, such as `age + sex * group`, to the columns of a linear model."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike

from dsm.analysis.errors import AnalysisError
from dsm.arrays import Floats

SIZE = "size"
MOST_COLUMNS = 60
MOST_FACTORS = 4  # in one term
BASELINES = ("control", "controls", "ctrl", "normal", "healthy", "unaffected", "before", "pre")
_CALL = re.compile(r"(log|factor)\((.+)\)", re.IGNORECASE)
_POWER = re.compile(r"I\((.+?)\s*\^\s*([23])\)|(.+?)\s*\^\s*([23])")

Factors = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Term:
    """A term's (s, q) `columns`, with `labels` that say what a coefficient of one means."""

    factors: Factors
    columns: Floats
    labels: tuple[str, ...]
    is_numeric: bool

    @property
    def name(self) -> str:
        """The term as a formula has it."""
        return _name(self.factors)

    def contains(self, other: "Term") -> bool:
        """Whether this is the other term, or an interaction or power of it."""
        return Counter(self.factors) >= Counter(other.factors)


def parse_formula(formula: str) -> list[Factors]:
    """Each term's factors. `a * b` is `a + b + a:b`, and `a^2` is the square of `a`."""
    terms: dict[Factors, Factors] = {}
    for part in formula.rpartition("~")[2].split("+"):
        groups = [_factors(group, formula) for group in part.split("*")]
        if sum(map(len, groups)) > MOST_FACTORS:
            raise AnalysisError(f"{part.strip()} joins more than {MOST_FACTORS} columns.")
        for count in range(1, len(groups) + 1):
            for chosen in combinations(groups, count):
                factors = tuple(factor for group in chosen for factor in group)
                terms.setdefault(_key(factors), factors)
    for factors in terms.values():
        for lower in combinations(factors, len(factors) - 1):
            if lower and _key(lower) not in terms:
                raise AnalysisError(f"A formula with {_name(factors)} needs {_name(lower)} too.")
    spelling = {key[0]: factors[0] for key, factors in terms.items() if len(key) == 1}
    return sorted((tuple(spelling[f.casefold()] for f in each) for each in terms.values()), key=len)


def formula_columns(formula: str) -> list[str]:
    """The names of the columns that a formula uses."""
    factors = (factor for term in parse_formula(formula) for factor in term)
    return list(dict.fromkeys(_split(factor)[1] for factor in factors))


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
    function, name = _split(factor)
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
    if function == "log" and not (is_number and (values > 0).all()):
        raise AnalysisError(f"{factor} needs numbers above zero.")
    if is_number and function != "factor":
        numbers = np.log(values) if function else values.astype(float)
        label = "per 10% of size" if factor.casefold() == SIZE else f"per unit of {factor}"
        return {label: numbers - numbers.mean()}, True
    if len(levels) > min(MOST_COLUMNS, len(values) - 1):
        raise AnalysisError(
            f"{name} has {len(levels):,} different values in {len(values):,} scans, too many for "
            "groups. If it says who each scan is of, give it as the subject."
        )
    text = np.array(as_text(values))
    return {f"{level} − {levels[0]}": 1.0 * (text == level) for level in levels[1:]}, False


def _factors(group: str, formula: str) -> list[str]:
    factors: list[str] = []
    for word in group.split(":"):
        word, times = word.strip(), 1
        if power := _POWER.fullmatch(word):
            word, times = power[1] or power[3], int(power[2] or power[4])
        if not (word := word.replace("`", "").strip()):
            raise AnalysisError(f"{formula!r} is not a formula such as 'age + sex + group'.")
        factors += [word] * times
    return factors


def _split(factor: str) -> tuple[str, str]:
    call = _CALL.fullmatch(factor)
    return (call[1].lower(), call[2].strip()) if call else ("", factor)


def _key(factors: Sequence[str]) -> Factors:
    return tuple(sorted(factor.casefold() for factor in factors))


def _name(factors: Sequence[str]) -> str:
    return ":".join(f + f"^{n}" * (n > 1) for f, n in Counter(factors).items())
