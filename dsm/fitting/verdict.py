"""Whether to believe a fit, in plain words."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "check", "failed"]


@dataclass(frozen=True)
class Evidence:
    """How a smooth fit met its scan. Lengths are in the prior's mm.

    `coverage` is the share of the surface that was found, and `features` the share of its
    curvature that the scan repeats. `strain` is how far the surface was stretched.
    """

    coverage: float
    features: float
    residual: float
    freedom: float
    strain: float
    scale: float

    @property
    def merit(self) -> float:
        """Which of two fits to one scan is the better."""
        return self.features * self.coverage**0.5 - self.strain


def verdict(e: Evidence) -> tuple[Status, str]:
    """The status of a fit, and the reason unless it is ok."""
    if e.features < 0.5:
        return "failed", "x"
    if e.features < 0.68:
        return "check", "y"
    return "ok", ""
