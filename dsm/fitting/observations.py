"""Points of a template whose places on a scan are known, from a person or from a detector."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Ints, Mask
from dsm.landmarks import Landmarks
from dsm.shape import Similarity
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

    def covariances_in(self, pose: Similarity) -> Floats:
        """The covariances in the frame that `pose` takes to the scan's."""
        return pose.rotation.T @ self.covariances @ pose.rotation / pose.scale**2

    def points_of(self, labels: Sequence[str]) -> Floats:
        """The points with these labels, in this order, and NaN for those not observed."""
        return Landmarks(self.labels, self.points).select(labels).points

    def without(self, labels: Collection[str]) -> "Observations":
        """Those with other labels."""
        return self[np.array([label not in labels for label in self.labels], dtype=bool)]

    def joined(self, more: "Observations") -> "Observations":
        """These, and then `more`."""
        return Observations(
            self.labels + more.labels,
            self.places.joined(more.places),
            np.concatenate([self.points, more.points]),
            np.concatenate([self.covariances, more.covariances]),
            np.concatenate([self.given, more.given]),
        )


NOTHING = Observations(
    (),
    SurfacePoints(np.zeros((0, 3), np.int32), np.zeros((0, 3))),
    np.zeros((0, 3)),
    np.zeros((0, 3, 3)),
    np.zeros(0, dtype=bool),
)
