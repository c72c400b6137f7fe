"""Named points on a scan or an image."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Mask, as_points


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`points` is (n, d), a row for each of the `labels`. A point not placed is a row of NaN."""

    labels: tuple[str, ...]
    points: Floats

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", tuple(self.labels))
        object.__setattr__(self, "points", as_points(self.points, "landmarks"))
        if len(self.labels) != len(self.points):
            raise ValueError(f"{len(self.labels)} labels for {len(self.points)} landmarks")

    @property
    def placed(self) -> Mask:
        """Which points have a position."""
        return np.asarray(np.isfinite(self.points).all(axis=1))
