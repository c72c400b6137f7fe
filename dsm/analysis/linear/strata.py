"""The rows that a linear model is fitted to, when people have several scans.

As in a split-plot analysis of variance, there are people's means, and contrasts within each
person. Both together, each over its own standard deviation, give the generalised least squares
of a model with a random intercept for each person.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dsm.analysis.sample import scan_weights
from dsm.arrays import Floats, Ints, Mask

WITHIN, BETWEEN, BOTH = "within people", "between people", "within and between people"


@dataclass(frozen=True, eq=False)
class Stratum:
    """Each of r rows is a combination of the scans of one of the (s,) `people`: its `owners`."""

    name: str
    people: Ints
    combinations: sparse.csr_array
    owners: Ints

    def rows(self, values: Floats) -> Floats:
        """The rows of any (s, ...) values."""
        rows = self.combinations.astype(values.dtype) @ values.reshape(len(values), -1)
        return np.asarray(rows).reshape(len(self.owners), *values.shape[1:])

    def rows_seen(self, seen: Mask) -> Mask:
        """A row counts at a vertex if all of its person's scans show that vertex."""
        scans = np.arange(len(self.people))
        owns = sparse.csr_array((np.ones(len(scans), bool), (self.people, scans)))
        return np.asarray(~(owns @ ~seen)[self.owners])


def between_people(people: Ints) -> Stratum:
    """Each person's mean."""
    means = sparse.csr_array((scan_weights(people), (people, np.arange(len(people)))))
    return Stratum(BETWEEN, people, means, np.arange(people.max() + 1))


def within_people(people: Ints) -> Stratum:
    """Helmert's orthonormal contrasts: each scan against the same person's earlier ones."""
    order = np.argsort(people, kind="stable")
    earlier = np.arange(len(people)) - np.searchsorted(people[order], people[order])
    later = np.flatnonzero(earlier)
    counts = earlier[later]
    rows = np.repeat(np.arange(len(later)), counts + 1)
    back = np.arange(len(rows)) - np.searchsorted(rows, rows)  # places before the row's own scan
    values = np.where(back, -1, counts[rows]) / np.sqrt(counts * (counts + 1))[rows]
    shape = len(later), len(people)
    contrasts = sparse.csr_array((values, (rows, order[later[rows] - back])), shape)
    return Stratum(WITHIN, people, contrasts, people[order[later]])


def both_strata(between: Stratum, within: Stratum, ratio: float) -> Stratum:
    """The rows of both, where people's means vary `ratio` times as widely as the contrasts."""
    combinations = sparse.vstack([between.combinations, ratio * within.combinations], format="csr")
    return Stratum(BOTH, between.people, combinations, np.r_[between.owners, within.owners])
