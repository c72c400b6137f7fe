"""The whole-shape test: Goodall's F, by permuting the reduced model's residuals.

Freedman and Lane 1983; Collyer, Sekora and Adams 2015.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis.errors import AnalysisError
from dsm.analysis.linear.hypotheses import Hypothesis, Stratum, span
from dsm.analysis.sample import vertex_blocks
from dsm.arrays import Floats

TIE = 1e-5  # statistics closer than this share are equal but for rounding
NOTHING_LEFT, ROUNDING = 1e-7, 1e-15  # of the total sum of squares


@dataclass(frozen=True)
class ShapeTest:
    """A row of a Procrustes ANOVA: Goodall's `f`, with its permutation `p`.

    Sums of squares are in mm², over all vertices. `stratum` is between or within people.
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
    """Test each hypothesis of one model on (s, v, d) values whose mean is small."""
    tests: dict[Hypothesis, ShapeTest] = {}
    for stratum in dict.fromkeys(each.stratum for each in hypotheses):
        own = [each for each in hypotheses if each.stratum is stratum]
        tests.update(zip(own, _stratum_tests(values, own, permutations, seed), strict=True))
    return [tests[each] for each in hypotheses]


def f_test(
    stratum: str, df: int, ss: Floats, residual_df: int, residual_ss: Floats, total_ss: float
) -> ShapeTest:
    """The test from each permutation's sums of squares, of which the first are as observed."""
    ss, residual_ss = (np.maximum(each, ROUNDING * total_ss) for each in (ss, residual_ss))
    f = ss / df / (residual_ss / residual_df)
    logs = np.log(f)
    z, p = (logs[0] - logs.mean()) / (logs.std() or 1), p_values(f[:1], f)[0]
    observed = float(ss[0]), residual_df, float(residual_ss[0])
    return ShapeTest(stratum, df, *observed, total_ss, float(f[0]), float(z), float(p))


def p_values(observed: Floats, null: Floats) -> Floats:
    """The share of `null`, which includes the observed arrangement, that reaches each value."""
    reaching = len(null) - np.searchsorted(np.sort(null), observed * (1 - TIE))
    return np.asarray(reaching / len(null))


def _stratum_tests(
    values: Floats, hypotheses: Sequence[Hypothesis], permutations: int, seed: int
) -> list[ShapeTest]:
    """The hypotheses share their full model, so its columns meet the data once a permutation."""
    first = hypotheses[0]
    model = span(np.hstack([each.basis for each in hypotheses]))
    if first.has_intercept:
        model = np.linalg.svd(model - model.mean(axis=0), full_matrices=False).U[:, :-1]
    width = model.shape[1]
    sides, total = _inner_product(values, first.stratum, width * permutations)
    if first.has_intercept:
        total -= float(np.vdot(*sides(first.basis[:, 0])))
    left, right = sides(model)
    fitted = left.astype(float) @ right.T
    rotations = [model.T @ each.basis for each in hypotheses]
    # Each hypothesis's projection away from its reduced model, in the model's coordinates.
    projections = [
        np.eye(width) - rotation[:, : each.reduced] @ rotation[:, : each.reduced].T
        for each, rotation in zip(hypotheses, rotations, strict=True)
    ]
    explained: list[list[Floats]] = [[] for _ in hypotheses]
    for batch in first.permuted(model, permutations, seed):
        inside = np.tensordot(model.T, batch, 1)  # a permuted column's part within the model
        outside, other = sides(batch - np.tensordot(model, inside, 1))
        beyond, across = outside @ other.mT, outside @ right.T
        for sums, rotation, projection in zip(explained, rotations, projections, strict=True):
            own = projection @ inside.swapaxes(0, 1) @ rotation
            squares = rotation * (beyond @ rotation + 2 * across @ own) + own * (fitted @ own)
            sums.append(squares.sum(axis=1))
    tests = []
    for each, projection, sums in zip(hypotheses, projections, explained, strict=True):
        unexplained = total - np.trace(fitted - projection @ fitted)
        if not unexplained > NOTHING_LEFT * total:
            raise AnalysisError("The shapes do not vary, or the other terms explain them exactly.")
        columns = np.concatenate(sums)
        term = columns[:, each.reduced : each.reduced + each.tested].sum(axis=1)
        residual = unexplained - columns.sum(axis=1)
        tests.append(
            f_test(each.stratum.name, each.tested, term, each.residual_df, residual, total)
        )
    return tests


def _inner_product(
    values: Floats, stratum: Stratum, contrasts: int
) -> tuple[Callable[[Floats], tuple[Floats, Floats]], float]:
    """A function of (r, ...) contrasts, and the rows' total sum of squares.

    It gives two (..., n) arrays, whose dot products are those of the contrasts of the rows. It
    goes through their Gram matrix only if that is less work for so many `contrasts`.
    """
    count, coordinates = len(stratum.owners), values[0].size
    by_gram = count * (coordinates + 2 * contrasts) < 2 * contrasts * coordinates
    shape = (count, count) if by_gram else (count, *values.shape[1:])
    matrix, total = np.zeros(shape, values.dtype), 0.0
    for block in vertex_blocks(*values.shape[:2]):
        rows = stratum.rows(values[:, block])
        flat = rows.reshape(count, -1)
        total += float(np.einsum("rc,rc->r", flat, flat).sum(dtype=float))
        if by_gram:
            matrix += flat @ flat.T
        else:
            matrix[:, block] = rows

    def sides(columns: Floats) -> tuple[Floats, Floats]:
        plain = np.moveaxis(columns, 0, -1).astype(matrix.dtype)
        product = np.tensordot(plain, matrix.reshape(count, -1), 1)
        return product, plain if by_gram else product

    return sides, total
