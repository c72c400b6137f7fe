"""A linear model at each vertex, on the people in whom that vertex was seen.

The statistic is Pillai's trace over the vertex's coordinates. Among few people that nears its
bound by chance, so the covariance is shrunk towards a sphere by a share that falls as 1 / df and
is the same in every permutation. The greatest value over the surface, in each permutation, gives
family-wise corrected p (Westfall and Young 1993).
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from dsm.analysis.linear.hypotheses import FEWEST_RESIDUAL_DF, Hypothesis
from dsm.analysis.linear.shape_test import p_values
from dsm.analysis.sample import people_seen, vertex_blocks
from dsm.arrays import Floats, Ints, Mask
from dsm.compiled import compiled
from dsm.parallel import threads

SIGNIFICANCE_LEVEL = 0.05
SINGULAR = 1e-5  # an eigenvalue or pivot of the seen rows' products, which are 1 if all are seen
FLAT = 1e-8  # a direction with less than this share of a vertex's variance has none
SPARSE_SHARE = 0.05  # of holes, below which a sparse product is the faster
BLOCK_AS_FOR_SCANS = 1024  # or more, since a block's products do not shrink with the sample


@dataclass(frozen=True, eq=False)
class VertexTest:
    """A term's (v,) maps: partial `r_squared`, `pillai`, corrected `p` and the `people` counted.

    `effects` is (q, v, d): the movement for one unit of each of the term's columns. `covariance`
    is (v, d, d), of the residuals. `r_squared` is the term's share of what the other terms leave.
    All are NaN where too few people remain.
    """

    effects: Floats
    covariance: Floats
    r_squared: Floats
    pillai: Floats
    p: Floats
    people: Ints

    @property
    def significant(self) -> Mask:
        """Where the corrected p is at most 0.05."""
        return self.p <= SIGNIFICANCE_LEVEL


@dataclass(frozen=True, eq=False)
class _Block:
    """Some vertices' whitened (v, d, r) `residuals` of the reduced model, zero in the holes.

    `totals` are their sums of squares. `pattern` is each vertex's row of the (p, r) `holes`.
    """

    residuals: Floats
    totals: Floats
    df: Floats
    pattern: Ints
    holes: Floats


def vertex_test(
    values: Floats, seen: Mask, hypothesis: Hypothesis, permutations: int, seed: int, jobs: int = 1
) -> VertexTest:
    """Test a hypothesis at each vertex of (s, v, d) values."""
    stratum, width = hypothesis.stratum, hypothesis.reduced + hypothesis.tested
    basis, (first, second) = hypothesis.basis[:, :width], np.tril_indices(width)

    def fit(block: slice) -> tuple[tuple[Floats, ...], _Block]:
        present = stratum.rows_seen(seen[:, block])
        return _fit(stratum.rows(values[:, block]), np.ascontiguousarray(present.T), hypothesis)

    with threads(jobs) as pool:
        blocks = vertex_blocks(max(len(seen), BLOCK_AS_FOR_SCANS), seen.shape[1])
        maps, fitted = zip(*pool.map(fit, blocks), strict=True)
        maxima: list[Floats] = []
        for batch in hypothesis.permuted(basis.astype(np.float32), permutations, seed):
            moved = np.ascontiguousarray(batch[..., int(hypothesis.has_intercept) :])
            pairs = batch.take(first, axis=2) * batch.take(second, axis=2)
            job = partial(_statistics, moved, pairs, hypothesis)
            statistics = np.hstack(pool.map(job, fitted))
            if not maxima:
                observed = statistics[0]
            maxima.append(statistics.max(axis=1))
    effects, covariance, r_squared, pillai = map(np.concatenate, zip(*maps, strict=True))
    p = np.where(np.isnan(pillai), np.nan, p_values(observed, np.concatenate(maxima)))
    people = people_seen(stratum.rows_seen(seen), stratum.owners)
    return VertexTest(effects.swapaxes(0, 1), covariance, r_squared, pillai, p, people)


def _fit(rows: Floats, present: Mask, hypothesis: Hypothesis) -> tuple[tuple[Floats, ...], _Block]:
    """The maps of (r, v, d) rows that count where `present` (v, r), and what is to be permuted."""
    first, width = hypothesis.reduced, hypothesis.reduced + hypothesis.tested
    basis, mask = hypothesis.basis[:, :width], present[:, None]
    data = np.zeros((*rows.shape[1:], len(rows)))
    np.copyto(data, rows.transpose(1, 2, 0), where=mask)
    pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    grams, count = (present @ pairs).reshape(-1, width, width), present @ hypothesis.stratum.row_df
    valid = np.linalg.eigvalsh(grams)[:, 0] > SINGULAR
    valid &= count - width > FEWEST_RESIDUAL_DF - 0.5
    grams[~valid] = np.eye(width)
    products = np.tensordot(data, basis, 1).mT
    full = np.linalg.solve(grams, products)
    reduced = np.linalg.solve(grams[:, :first, :first], products[:, :first])
    np.subtract(data, np.tensordot(reduced.mT, basis[:, :first].T, 1), out=data, where=mask)
    before = np.vecdot(data[:, :, None], data[:, None])
    term = full.mT @ products - reduced.mT @ products[:, :first]
    spread, axes = np.linalg.eigh(before)
    valid &= spread[:, -1] > FLAT**2 * spread.max()

    def whitening(variances: Floats, real: Mask) -> Floats:
        return np.asarray(axes * (np.where(real, variances, np.inf) ** -0.5)[:, None])

    whiten = whitening(spread, (spread > FLAT * spread[:, -1:]) & valid[:, None])
    shrunk = spread + (spread.sum(axis=1) / np.maximum(count - first, 1))[:, None]
    shrunk_whiten, blank = whitening(shrunk, valid[:, None]), np.where(valid, 1, np.nan)
    maps = (
        hypothesis.to_effects @ full[:, first:] * blank[:, None, None],
        (before - term) / ((count - width) * blank)[:, None, None],
        np.linalg.trace(term) / (spread.sum(axis=1) * blank),
        np.linalg.trace(whiten.mT @ term @ whiten) * blank,
    )
    residuals = (shrunk_whiten.mT @ data).astype(np.float32)
    totals = np.linalg.trace(shrunk_whiten.mT @ before @ shrunk_whiten)
    return maps, _Block(residuals, totals, (count - first) * valid, *_patterns(present))


def _patterns(present: Mask) -> tuple[Ints, Floats]:
    """Each vertex's pattern of holes, and the distinct patterns."""
    known: dict[bytes, int] = {}
    pattern = np.array([known.setdefault(each.tobytes(), len(known)) for each in present])
    holes = ~present[np.unique(pattern, return_index=True)[1]]
    matrix = sparse.csr_array(holes) if holes.mean() < SPARSE_SHARE else holes
    return pattern, matrix.astype(np.float32)


def _statistics(columns: Floats, pairs: Floats, hypothesis: Hypothesis, block: _Block) -> Floats:
    """The (b, v) statistics of permuted (r, b, c) columns, given their products in `pairs`.

    A residual takes its holes with it, so every permutation is fitted anew at every vertex.
    """
    products = np.tensordot(block.residuals, columns, 1)
    lost = (block.holes @ pairs.reshape(len(pairs), -1)).reshape(-1, *pairs.shape[1:])
    first, width = hypothesis.reduced, hypothesis.reduced + hypothesis.tested
    return _shares(products, lost, block.pattern, block.totals, first, width) * block.df


@compiled
def _shares(
    products: Floats, lost: Floats, pattern: Ints, totals: Floats, first: int, width: int
) -> Floats:
    """The share that the columns from `first` on explain, of what the columns before it leave.

    `lost` is what the holes take from the lower triangle of the columns' Gram matrix, which is
    otherwise the identity. `products` omits the intercept's, since that is zero.
    """
    vertices, dimension, count, given = products.shape
    result, omitted = np.zeros((count, vertices)), width - given
    lower, solved = np.zeros((width, width)), np.zeros(width)  # Cholesky, its diagonal inverted
    for b in range(count):
        for v in range(vertices):
            if v == 0 or pattern[v] != pattern[v - 1]:
                for i in range(width):
                    for j in range(i + 1):
                        rest = (i == j) - np.float64(lost[pattern[v], b, i * (i + 1) // 2 + j])
                        for k in range(j):
                            rest -= lower[i, k] * lower[j, k]
                        if j < i:
                            lower[i, j] = rest * lower[j, j]
                        else:
                            lower[i, i] = 1 / math.sqrt(rest) if rest > SINGULAR else 0.0
            left, term = totals[v], 0.0
            for d in range(dimension):
                for i in range(omitted, width):
                    rest = np.float64(products[v, d, b, i - omitted])
                    for k in range(omitted, i):
                        rest -= lower[i, k] * solved[k]
                    solved[i] = rest * lower[i, i]
                    if i < first:
                        left -= solved[i] ** 2
                    else:
                        term += solved[i] ** 2
            if left > 0:
                result[b, v] = term / left
    return result
