"""A term's null distribution, when some people vary more than others.

Permuting people assumes that they all vary alike, and patients seldom do. In the wild bootstrap
(Wu 1986; Hemerik, Goeman and Finos 2020) each person's residuals of the reduced model stay in place
and are multiplied by a random sign, so that each keeps their own variance.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dsm.analysis.linear.hypotheses import Hypothesis, residual_squares
from dsm.analysis.sample import blocks, numbered
from dsm.arrays import Floats, Ints, Mask

TIE = 1e-5  # statistics closer than this share are equal but for rounding
SINGULAR = 1e-5  # an eigenvalue or squared length, where orthonormal columns have 1
LEAST_VARIANCE = 0.01  # of the mean, so that no row has all the weight
FEWEST_FLIPPED = 6.5  # effective people: the signs of six or fewer have too few patterns
FEWEST_OWNERS = 3  # with fewer, the test is of these people alone, and each row has its own sign


@dataclass(frozen=True, eq=False)
class WildBootstrap:
    """A `hypothesis` whose (r,) rows are multiplied by `weights`, as in Welch's test.

    `basis` spans its reduced model and then its term, on those rows, whose residuals have these
    `variances`. Rows of the same `units` share a multiplier. If a term rests on a few people, that
    `is_normal` in place of a sign, which is a rotation test (Langsrud 2005) of those people.
    """

    hypothesis: Hypothesis
    weights: Floats
    basis: Floats
    variances: Floats
    units: Ints
    is_normal: bool

    def multipliers(self, draws: int, seed: int, at_once: int) -> Iterator[Floats]:
        """Batches (r, b) of so many draws, after a first of ones: the data as observed."""
        rng = np.random.default_rng(seed)
        for batch in blocks(draws + 1, at_once):
            drawn = rng.standard_normal(
                (batch.stop - batch.start, self.units.max() + 1), np.float32
            )
            if batch.start == 0:
                drawn[0] = 1
            yield (drawn if self.is_normal else np.sign(drawn)).T[self.units]


def wild_bootstrap(values: Floats, hypothesis: Hypothesis) -> WildBootstrap:
    """The null distribution for (s, v, d) values. A row's variance is pooled over the vertices."""
    stratum, first = hypothesis.stratum, hypothesis.reduced
    model = hypothesis.basis[:, : hypothesis.width]

    def variances(basis: Floats, weights: Floats | float) -> Floats:
        nuisance = basis[:, :first]
        left = np.maximum(1 - np.vecdot(nuisance, nuisance), SINGULAR)
        own = residual_squares(values, stratum, nuisance, weights) / left
        return np.maximum(own, LEAST_VARIANCE * own.mean()) if own.any() else np.ones(len(own))

    smoothed = _among_like_rows(variances(model, 1.0), model)
    weights = np.sqrt(smoothed.mean() / smoothed)
    basis = np.linalg.qr(weights[:, None] * model).Q
    units = numbered(stratum.owners)
    if units.max() + 1 < FEWEST_OWNERS:
        units = np.arange(len(units))
    shares = np.bincount(units, np.vecdot(model[:, first:], model[:, first:]))
    is_normal = bool(hypothesis.tested / np.sum(shares**2) < FEWEST_FLIPPED)
    own = variances(basis, weights)
    own = _among_like_rows(own, basis) if is_normal else own
    return WildBootstrap(hypothesis, weights, basis, own, units, is_normal)


def reaches(drawn: Floats, observed: Floats) -> Mask:
    """Which of the drawn statistics are as great as those observed."""
    return np.asarray(drawn >= observed * (1 - TIE))


def _among_like_rows(values: Floats, basis: Floats) -> Floats:
    """Each row's mean of (r,) values, weighted by the squared hat matrix: its group's mean.

    A row that is zero in the model keeps its own value.
    """
    leverage = np.vecdot(basis, basis)
    totals = np.vecdot(basis @ (basis.T * values @ basis), basis)
    return np.asarray(np.divide(totals, leverage, out=values.copy(), where=leverage > SINGULAR**2))
