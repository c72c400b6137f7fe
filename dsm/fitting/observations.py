"""Points of a template whose places on a scan are known, from a person or from a detector."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Ints, Mask
from dsm.surface.mesh import SurfacePoints


@dataclass(frozen=True, eq=False)
class Observations:
    """`places` on the template, seen at (n, 3) `points` in the scan's coordinates.

    `covariances` is (n, 3, 3), in the scan's units, and zero for the points that are `given`.
    """

    labels: tuple[str, ...]
    places: SurfacePoints
    points: Floats
    covariances: Floats
    given: Mask

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Ints | Mask) -> "Observations":
        labels = tuple(self.labels[i] for i in np.arange(len(self))[chosen])
        arrays = self.points[chosen], self.covariances[chosen], self.given[chosen]
        return Observations(labels, self.places[chosen], *arrays)

    def joined(self, more: "Observations") -> "Observations":
        """These, and then `more`."""
        return Observations(
            self.labels + more.labels,
            self.places.joined(more.places),
            np.concatenate([self.points, more.points]),
            np.concatenate([self.covariances, more.covariances]),
            np.concatenate([self.given, more.given]),
        )
