"""Where a fit starts, and what comes of it."""

from dataclasses import dataclass

from dsm.arrays import Floats, Mask
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.project import Projection
from dsm.fitting.quality import FitQuality, Status
from dsm.fitting.solve import Solution
from dsm.shape import Similarity


@dataclass(frozen=True, eq=False)
class Start:
    """A rough `pose` on a `scan`, which faces outward.

    The fit is held to those of the (m, 3) `landmarks` that are not NaN, and leaves alone the (v,)
    vertices that are `covered`.
    """

    scan: PreparedScan
    pose: Similarity
    landmarks: Floats
    covered: Mask


@dataclass(frozen=True, eq=False)
class Candidate:
    """The fit from one start, and the (v,) vertices that it found to be under `hair`."""

    start: Start
    solution: Solution
    projection: Projection
    quality: FitQuality
    hair: Mask

    @property
    def status(self) -> Status:
        """One of ok, check and failed."""
        return self.quality.status()[0]
