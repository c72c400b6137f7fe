"""Measuring how a fit met its scan."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dsm.arrays import Floats, dots, lengths
from dsm.fitting.snap import Snapped, Snapper
from dsm.fitting.verdict import Evidence

NEAR_MM = 3.0
BLUR_MM = 6.0
MOST_PASSES = 60


@dataclass(frozen=True, eq=False)
class Examiner:
    """What is known of the mean surface. Make one with `examiner`."""

    area: float
    shares: Floats
    neighbours: sparse.csr_array
    passes: int
    relief: Floats

    def examine(self, snapped: Snapped, freedom: float, scale: float) -> Evidence:
        """The evidence on a smooth fit, from what snapping found."""
        seen = self.shares * snapped.seen
        before = snapped.before
        near = self.shares * before.valid * (before.distances < NEAR_MM)
        relief = _relief(before.normals, self.neighbours, self.passes)
        both = near @ dots(relief, self.relief)
        power = (near @ dots(relief, relief)) * (near @ dots(self.relief, self.relief))
        return Evidence(
            coverage=float(seen.sum()),
            likeness=float(both / np.sqrt(power + 1e-30)),
            residual=float(seen @ before.distances / (seen.sum() + 1e-30)),
            freedom=freedom,
            scale=scale,
        )


def examiner(snapper: Snapper) -> Examiner:
    """Measure a prior's surface."""
    welded = snapper.mean
    areas = welded.vertex_areas()
    edges = np.array(sparse.triu(snapper.neighbours).nonzero())
    sides = lengths(welded.vertices[edges[0]] - welded.vertices[edges[1]])
    passes = int(np.clip((BLUR_MM / sides.mean()) ** 2, 1, MOST_PASSES))
    relief = _relief(welded.normals(), snapper.neighbours, passes)
    area = float(areas.sum())
    return Examiner(area, areas / area, snapper.neighbours, passes, relief)


def _relief(normals: Floats, neighbours: sparse.csr_array, passes: int) -> Floats:
    """The normals' middle frequencies: what is left of them without noise or overall form."""
    fine = normals
    for _ in range(1 + passes // 4):
        fine = neighbours @ fine
    coarse = fine
    for _ in range(3 * passes):
        coarse = neighbours @ coarse
    return np.asarray(fine - coarse)
