"""Whether to believe a fit, in plain words.

Distance to the scan says little, since a fit can lie on an egg. What a wrong fit cannot do is
repeat the model's relief (lids, nostrils, lips) without being bent far from any learned shape.
"""

import math
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "check", "failed"]

FAILED_LIKENESS = 0.4
FAILED_COVERAGE = 0.25
SCALE_RANGE = (0.3, 2.5)
USUAL_SCALES = (0.5, 1.6)  # beyond these, wrong units are as likely as an unusual subject
CHECK_COVERAGE = 0.55
CHECK_DOUBT = 1.9
SURE_DOUBT = 1.7  # below this, other starts are not worth trying

# Doubt is zero for a typical good fit. Each of these two steps adds one.
GOOD_LIKENESS, LIKENESS_STEP = 0.85, 0.15
FREEDOM_STEP = 3.0  # a factor
USUAL_STRAIN, MOST_FOR_STRAIN = 0.085, 0.35  # some kinds of shape vary much, so it adds little


@dataclass(frozen=True)
class Evidence:
    """How a smooth fit met its scan.

    `coverage` is the share of the area that was seen, and `likeness` the correlation of the
    scan's relief with the model's. `residual` is in the prior's mm. `freedom` is how much smooth
    deformation it took, relative to what the model expects, and `scale` its size, likewise.
    `strain` is the spread of the logarithm of how much each edge was stretched.
    """

    coverage: float
    likeness: float
    residual: float
    freedom: float
    scale: float
    strain: float

    @property
    def doubt(self) -> float:
        """How unlike a good fit this is."""
        unlike = (GOOD_LIKENESS - self.likeness) / LIKENESS_STEP
        stretched = min(max(self.strain - USUAL_STRAIN, 0) / USUAL_STRAIN, MOST_FOR_STRAIN)
        return unlike + math.log(self.freedom, FREEDOM_STEP) + stretched

    @property
    def merit(self) -> float:
        """Which of two fits to one scan is the better."""
        return 2 * self.coverage - self.doubt


def verdict(evidence: Evidence) -> tuple[Status, str]:
    """The status of a fit, and the reason unless it is ok."""
    likeness, coverage = f"likeness {evidence.likeness:.2f}", f"{evidence.coverage:.0%}"
    if not evidence.likeness >= FAILED_LIKENESS:
        return "failed", f"nothing in the scan has the model's features ({likeness})"
    if not SCALE_RANGE[0] < evidence.scale < SCALE_RANGE[1]:
        return "failed", f"the fit is {evidence.scale:.2g} times the model's size: check the units"
    if evidence.coverage < FAILED_COVERAGE:
        return "failed", f"the scan shows only {coverage} of the model's surface"
    if not USUAL_SCALES[0] < evidence.scale < USUAL_SCALES[1]:
        size = f"{evidence.scale:.2g} times the model's size"
        return "check", f"the fit is {size}: check the units, which must be mm, cm or m"
    if evidence.doubt > CHECK_DOUBT:
        bent = f"{evidence.freedom:.1f} times the usual bending"
        return "check", f"the fit may have slipped, or the shape is unusual ({likeness}, {bent})"
    if evidence.coverage < CHECK_COVERAGE:
        return "check", f"the scan shows only {coverage} of the surface, and the rest is filled in"
    return "ok", ""
