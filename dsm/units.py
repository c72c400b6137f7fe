"""The units that scans come in."""

import math
from typing import Literal

Units = Literal["mm", "cm", "m"]
MILLIMETRES: dict[Units, float] = {"mm": 1.0, "cm": 10.0, "m": 1000.0}


def likeliest_units(length: float, expected_mm: float) -> list[Units]:
    """All units, ordered by how near they bring `length` to what is expected."""
    ratio = max(length / expected_mm, 1e-300)
    return sorted(MILLIMETRES, key=lambda units: abs(math.log(ratio * MILLIMETRES[units])))
