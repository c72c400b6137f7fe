"""Measuring how a fit met its scan."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dsm.arrays import Floats, Ints, Mask, dots, lengths
from dsm.fitting.matching import Matches
from dsm.fitting.snap import Snapped, Snapper
from dsm.fitting.verdict import Evidence

BLUR_MM = 6.0
MOST_PASSES = 60
# Hair is rougher than the model and off the smooth fit, in patches that reach in from the rim.
HAIR_RELIEF = (0.08, 0.15)  # beyond the model's: all over a patch, and somewhere on its rim
HAIR_MM = 0.5
HAIR_SHARE = (0.005, 0.3)  # of the area: less is not worth a second fit, and more is not hair


@dataclass(frozen=True, eq=False)
class Examiner:
    """The mean's `area`, each vertex's share of it, its relief and its edges. Use `examiner`."""

    snapper: Snapper
    area: float
    shares: Floats
    passes: int
    relief: Floats
    edges: Ints
    sides: Floats

    def examine(
        self, smooth: Floats, snapped: Snapped, freedom: float, scale: float
    ) -> tuple[Evidence, Mask]:
        """The evidence on a `smooth` (v, 3) fit and its snapping, and the vertices under hair."""
        before, seen = snapped.before, self.shares * snapped.seen
        relief = _relief(before.normals, self.snapper.neighbours, self.passes)
        weights = seen * before.valid
        power = (weights @ dots(relief, relief)) * (weights @ dots(self.relief, self.relief))
        stretched = lengths(smooth.take(self.edges[0], 0) - smooth.take(self.edges[1], 0))
        evidence = Evidence(
            coverage=float(seen.sum()),
            likeness=float(weights @ dots(relief, self.relief) / np.sqrt(power + 1e-30)),
            residual=float(seen @ before.distances / (seen.sum() + 1e-30)),
            freedom=freedom,
            scale=scale,
            strain=float(np.log(stretched / self.sides + 1e-9).std()),
        )
        return evidence, self._hair(before, relief)

    def _hair(self, matches: Matches, relief: Floats) -> Mask:
        signs = np.c_[lengths(relief) - lengths(self.relief), np.minimum(matches.distances, 2)]
        neighbours = self.snapper.neighbours
        rough, off = _blurred(signs * matches.valid[:, None], neighbours, self.passes).T
        patches = (rough > HAIR_RELIEF[0]) & (off > HAIR_MM)
        hair = self.snapper.reaching_in(patches, rough > HAIR_RELIEF[1])
        return hair & bool(HAIR_SHARE[0] < self.shares @ hair < HAIR_SHARE[1])


def examiner(snapper: Snapper) -> Examiner:
    """Measure a prior's surface."""
    mean, areas = snapper.mean, snapper.mean.vertex_areas()
    edges = np.array(sparse.triu(snapper.neighbours).nonzero())
    sides = lengths(mean.vertices[edges[0]] - mean.vertices[edges[1]])
    edges, sides = edges[:, sides > 0], sides[sides > 0]
    passes = int(np.clip((BLUR_MM / sides.mean()) ** 2, 1, MOST_PASSES))
    relief = _relief(mean.normals(), snapper.neighbours, passes)
    return Examiner(snapper, float(areas.sum()), areas / areas.sum(), passes, relief, edges, sides)


def _relief(normals: Floats, neighbours: sparse.csr_array, passes: int) -> Floats:
    """The normals' middle frequencies: what is left of them without noise or overall form."""
    fine = _blurred(normals, neighbours, 1 + passes // 4)
    return fine - _blurred(fine, neighbours, 3 * passes)


def _blurred(values: Floats, neighbours: sparse.csr_array, passes: int) -> Floats:
    for _ in range(passes):
        values = neighbours @ values
    return values
