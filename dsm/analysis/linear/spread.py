"""Whether one group varies more than another: Levene's test, in many dimensions (Anderson 2006)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from dsm.analysis.alignment import Aligned
from dsm.analysis.linear.hypotheses import span
from dsm.analysis.linear.wild_bootstrap import SINGULAR
from dsm.analysis.sample import first_scans, vertex_blocks
from dsm.arrays import Floats, Mask, dots


@dataclass(frozen=True)
class Spread:
    """Each group's root-mean-square distance from its own expected shape, and p for their ratio."""

    first_mm: float
    second_mm: float
    p: float

    @property
    def ratio(self) -> float:
        """How many times as widely the second group varies as the first."""
        return self.second_mm / self.first_mm


def compare_spread(aligned: Aligned, in_second: Mask, model: Floats) -> Spread | None:
    """Compare the residuals of the (s, c) `model`, where seen; None if a group leaves none.

    Each person's first scan stands for them, since a mean of several would vary less.
    """
    scans = first_scans(aligned.people)
    basis = span(np.column_stack([np.ones(len(scans)), model[scans]]))
    squares, df = np.zeros(len(scans)), 1 - np.vecdot(basis, basis)
    for block in vertex_blocks(*aligned.seen.shape):
        rows, own = aligned.offsets[scans, block], basis.astype(aligned.offsets.dtype)
        rows -= np.tensordot(own, np.tensordot(own.T, rows, 1), 1)
        squares += (dots(rows, rows) * aligned.seen[scans, block]).sum(axis=1)
    free = (df > SINGULAR) & (squares > 0)
    variances = squares[free] / (aligned.seen.sum(axis=1)[scans] * df)[free]
    groups = in_second[scans][free].astype(int)
    group_df = np.bincount(groups, df[free], 2)
    if group_df.min() < 1 or len(groups) < 3:
        return None
    first_mm, second_mm = np.sqrt(np.bincount(groups, df[free] * variances) / group_df)
    roots = np.cbrt(variances)  # nearly normal (Wilson and Hilferty 1931)
    means = np.bincount(groups, roots) / np.bincount(groups)
    pooled = np.sum((roots - means[groups]) ** 2) / (len(roots) - 2)
    t = (means[1] - means[0]) / (np.sqrt(pooled * np.sum(1 / group_df)) or np.inf)
    return Spread(float(first_mm), float(second_mm), float(2 * stdtr(len(roots) - 2, -abs(t))))
