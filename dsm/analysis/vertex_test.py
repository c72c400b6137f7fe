"""A linear model at each vertex, on the people in whom that vertex was seen.

The statistic is Pillai's trace over the vertex's coordinates. Among few people that nears its
bound by chance, so the covariance is shrunk towards a sphere by a share that falls as 1 / df and
is the same in every permutation. The greatest value over the surface, in each permutation, gives
family-wise corrected p (Westfall and Young 1993).
"""

import math
from dataclasses import dataclass

import numpy as np

from dsm.analysis.hypotheses import FEWEST_RESIDUAL_DF, Hypothesis
from dsm.analysis.sample import blocks, people_seen
from dsm.analysis.shape_test import p_values
from dsm.arrays import Floats, Ints, Mask
from dsm.compiled import compiled
from dsm.parallel import threads

SINGULAR = 1e-5  # an eigenvalue or pivot of the seen rows' products, which are 1 if all are seen
FLAT = 1e-8  # a direction with less than this share of a vertex's variance has none


@dataclass(frozen=True, eq=False)
class VertexTest:
    """Maps with an entry for each vertex, NaN where too few `people` remain.

    `effects` is (q, v, d): the movement for one unit of each of the term's columns. `covariance`
    is (v, d, d), of the residuals. `r_squared` is partial: the term's share of what the other
    terms leave. `p` is corrected for the whole surface.
    """

    effects: Floats
    covariance: Floats
    r_squared: Floats
    pillai: Floats
    p: Floats
    people: Ints


def vertex_test(
    values: Floats, seen: Mask, hypothesis: Hypothesis, permutations: int, seed: int, jobs: int = 1
) -> VertexTest:
    """Test a hypothesis at each vertex of (s, v, d) values."""
    stratum = hypothesis.stratum

    def test(block: slice) -> tuple[Floats, ...]:
        rows, present = stratum.rows(values[:, block]), stratum.rows_seen(seen[:, block])
        *maps, whitened, freedom = _fit(rows, present, hypothesis)
        observed, greatest = _permute(whitened, present, freedom, hypothesis, permutations, seed)
        counts = people_seen(present, stratum.owners)
        return *maps, np.where(freedom > 0, observed, np.nan), counts.astype(float), greatest

    with threads(jobs) as pool:
        *parts, greatest = zip(*pool.map(test, blocks(values.shape[1])), strict=True)
    effects, covariance, r_squared, pillai, observed, counts = map(np.concatenate, parts)
    p = np.where(np.isnan(observed), np.nan, p_values(observed, np.max(greatest, axis=0)))
    return VertexTest(effects.swapaxes(0, 1), covariance, r_squared, pillai, p, counts.astype(int))


def _fit(rows: Floats, present: Mask, hypothesis: Hypothesis) -> tuple[Floats, ...]:
    """The maps, the reduced model's whitened (r, v, d) residuals, and their degrees of freedom."""
    first, width = hypothesis.reduced, hypothesis.reduced + hypothesis.tested
    basis, mask = hypothesis.basis[:, :width], present.T[:, :, None]
    data = np.where(mask, rows.transpose(1, 0, 2), 0).astype(float)
    pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    grams = (present.T @ pairs).reshape(-1, width, width)
    count = hypothesis.stratum.freedom @ present
    valid = (np.linalg.eigvalsh(grams)[:, 0] > SINGULAR) & (
        count - width > FEWEST_RESIDUAL_DF - 0.5
    )
    grams[~valid] = np.eye(width)
    products = basis.T @ data
    full = np.linalg.solve(grams, products)
    reduced = np.linalg.solve(grams[:, :first, :first], products[:, :first])
    residuals = (data - basis[:, :first] @ reduced) * mask
    before = residuals.mT @ residuals
    term = full.mT @ products - reduced.mT @ products[:, :first]
    spread, axes = np.linalg.eigh(before)
    valid &= spread[:, -1] > FLAT**2 * spread.max()
    real = (spread > FLAT * spread[:, -1:]) & valid[:, None]
    whiten = axes * np.where(real, np.where(real, spread, 1) ** -0.5, 0)[:, None]
    shrunk = spread + (spread.sum(axis=1) / np.maximum(count - first, 1))[:, None]
    gentle = (
        axes * np.where(valid[:, None], np.where(valid[:, None], shrunk, 1) ** -0.5, 0)[:, None]
    )
    blank = np.where(valid, 1, np.nan)
    return (
        hypothesis.to_effects @ full[:, first:] * blank[:, None, None],
        (before - term) / ((count - width) * blank)[:, None, None],
        np.trace(term, axis1=1, axis2=2) / (spread.sum(axis=1) * blank),
        np.trace(whiten.mT @ term @ whiten, axis1=1, axis2=2) * blank,
        np.ascontiguousarray((residuals @ gentle).transpose(1, 0, 2), dtype=np.float32),
        (count - first) * valid,
    )


def _permute(
    residuals: Floats,
    present: Mask,
    freedom: Floats,
    hypothesis: Hypothesis,
    permutations: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """Each vertex's observed statistic, and each permutation's greatest.

    A residual takes its holes with it, so every permutation is fitted anew at every vertex.
    """
    count, vertices, dimension = residuals.shape
    width = hypothesis.reduced + hypothesis.tested
    basis = hypothesis.basis[:, :width].astype(np.float32)
    known: dict[bytes, int] = {}
    pattern = np.array([known.setdefault(each.tobytes(), len(known)) for each in present.T])
    patterns = present[:, np.unique(pattern, return_index=True)[1]].astype(np.float32)
    totals = np.einsum("rvd,rvd->v", residuals, residuals, dtype=float)
    observed, greatest = [], []
    for batch in hypothesis.shuffled(basis, permutations, seed):
        size = len(batch)
        products = batch.reshape(-1, count) @ residuals.reshape(count, -1)
        grams = np.zeros((size, width, width, patterns.shape[1]), np.float32)
        for i in range(width):
            pairs = (batch[:, i, None] * batch[:, : i + 1]).reshape(-1, count)
            grams[:, i, : i + 1] = (pairs @ patterns).reshape(size, i + 1, -1)
        products = products.reshape(size, width, vertices, dimension)
        statistics = _shares(products, grams, pattern, totals, hypothesis.reduced) * freedom
        observed.append(statistics[0].copy())
        greatest.append(statistics.max(axis=1))
    return observed[0], np.concatenate(greatest)


@compiled
def _shares(products: Floats, grams: Floats, pattern: Ints, totals: Floats, first: int) -> Floats:
    """The share that the columns from `first` on explain, of what the columns before it leave."""
    count, width, vertices, dimension = products.shape
    result = np.zeros((count, vertices))
    lower, solved = np.zeros((width, width)), np.zeros(width)  # Cholesky, its diagonal inverted
    for b in range(count):
        for v in range(vertices):
            if v == 0 or pattern[v] != pattern[v - 1]:
                for i in range(width):
                    for j in range(i + 1):
                        rest = float(grams[b, i, j, pattern[v]])
                        for k in range(j):
                            rest -= lower[i, k] * lower[j, k]
                        if j < i:
                            lower[i, j] = rest * lower[j, j]
                        else:
                            lower[i, i] = 1 / math.sqrt(rest) if rest > SINGULAR else 0.0
            left, term = totals[v], 0.0
            for d in range(dimension):
                for i in range(width):
                    rest = float(products[b, i, v, d])
                    for k in range(i):
                        rest -= lower[i, k] * solved[k]
                    solved[i] = rest * lower[i, i]
                    if i < first:
                        left -= solved[i] ** 2
                    else:
                        term += solved[i] ** 2
            if left > 0:
                result[b, v] = term / left
    return result
