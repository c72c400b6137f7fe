"""The whole-shape test: Goodall's F, by permuting the reduced model's residuals.

Freedman and Lane 1983; Collyer, Sekora and Adams 2015.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis.errors import AnalysisError
from dsm.analysis.hypotheses import Hypothesis, Stratum
from dsm.analysis.sample import blocks
from dsm.arrays import Floats

BLOCK_COORDINATES = 4096
TIE = 1e-5  # statistics closer than this share are equal but for rounding
NOTHING_LEFT = 1e-7  # of the total sum of squares


@dataclass(frozen=True)
class ShapeTest:
    """A row of a Procrustes ANOVA. Sums of squares are in mm², over all vertices.

    `z` is log F, in standard deviations of its permutation distribution.
    """

    stratum: str
    df: int
    ss: float
    residual_df: int
    residual_ss: float
    total_ss: float
    f: float
    z: float
    p: float

    @property
    def r_squared(self) -> float:
        """The term's share of all the variation in its stratum."""
        return self.ss / self.total_ss


def shape_tests(
    values: Floats, hypotheses: Sequence[Hypothesis], permutations: int, seed: int
) -> list[ShapeTest]:
    """Test each hypothesis on (s, v, d) values whose mean is small."""
    strata = dict.fromkeys(hypothesis.stratum for hypothesis in hypotheses)
    forms = {stratum: _quadratic_form(values, stratum) for stratum in strata}
    return [_test(h, *forms[h.stratum], permutations, seed) for h in hypotheses]


def p_values(observed: Floats, null: Floats) -> Floats:
    """The share of `null`, which includes the observed arrangement, that reaches each value."""
    return np.asarray(1 - np.searchsorted(np.sort(null), observed * (1 - TIE)) / len(null)).round(
        12
    )


def _quadratic_form(values: Floats, stratum: Stratum) -> tuple[Callable[[Floats], Floats], float]:
    """The function from (..., r) contrasts to their sums of squares, and the total of squares."""
    data, count = values.reshape(len(values), -1), len(stratum.owners)
    is_tall = count > data.shape[1]
    if is_tall:
        matrix = stratum.rows(data)
        total = float(np.sum(matrix**2, dtype=float))
    else:
        matrix = np.zeros((count, count), data.dtype)
        for block in blocks(data.shape[1], BLOCK_COORDINATES):
            rows = stratum.rows(data[:, block])
            matrix += rows @ rows.T
        total = float(matrix.trace(dtype=float))

    def squares(contrasts: Floats) -> Floats:
        flat = contrasts.reshape(-1, count).astype(matrix.dtype)
        product = flat @ matrix
        sums = np.einsum("cr,cr->c", product, product if is_tall else flat, dtype=float)
        return np.asarray(sums).reshape(contrasts.shape[:-1])

    return squares, total


def _test(
    hypothesis: Hypothesis,
    squares: Callable[[Floats], Floats],
    total: float,
    permutations: int,
    seed: int,
) -> ShapeTest:
    basis, first, df = hypothesis.basis, hypothesis.reduced, hypothesis.tested
    reduced = basis[:, :first]
    left = total - squares(reduced.T).sum()
    explained = np.concatenate([
        squares(batch - (batch @ reduced) @ reduced.T)
        for batch in hypothesis.shuffled(basis, permutations, seed)
    ])  # fmt: skip
    if not left > NOTHING_LEFT * total:
        raise AnalysisError("The shapes do not vary, or the other terms explain them exactly.")
    term = np.maximum(explained[:, first : first + df].sum(axis=1), 1e-15 * total)
    residual = np.maximum(left - explained.sum(axis=1), 1e-15 * total)
    f = term / df / (residual / hypothesis.residual_df)
    logs, stratum = np.log(f), hypothesis.stratum
    if first and not stratum.within:
        total -= float(squares(np.full((1, len(basis)), len(basis) ** -0.5))[0])
    return ShapeTest(
        stratum.name, df, float(term[0]), hypothesis.residual_df, float(residual[0]), total,
        float(f[0]), float((logs[0] - logs.mean()) / (logs.std() or 1)),
        float(p_values(f[:1], f)[0]),
    )  # fmt: skip
