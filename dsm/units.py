"""The units that scans come in."""

import math
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Final, Literal, cast

UnitName = Literal["mm", "cm", "m", "in", "um"]
# A number is the millimetres in one unit. An unknown unit is that of unscaled photogrammetry.
Units = UnitName | Literal["unknown"] | float

UNKNOWN: Final = "unknown"
MILLIMETRES: dict[UnitName, float] = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "um": 0.001}
USUAL_UNITS: tuple[UnitName, ...] = ("mm", "cm", "m")


def parse_units(value: object) -> Units:
    """Units from their name, or from a number of millimetres or its text. Raises ValueError."""
    if isinstance(value, str) and value in (*MILLIMETRES, UNKNOWN):
        return cast(Units, value)
    with suppress(ValueError):
        if isinstance(value, str | Real) and 0 < float(value) < math.inf:
            return float(value)
    raise ValueError(
        f"units must be one of {', '.join(MILLIMETRES)}, {UNKNOWN}, "
        f"or the number of millimetres in one unit, not {value!r}"
    )


def millimetres(units: Units) -> float | None:
    """The length of one unit, or None if it is unknown."""
    if isinstance(units, str):
        return None if units == UNKNOWN else MILLIMETRES[units]
    return units


def named(units: Units) -> str:
    """Units as a message has them after "in"."""
    if isinstance(units, str):
        return {"in": "inches", "um": "micrometres"}.get(units, units)
    return f"units of {units:g} mm"


def likeliest_units(
    length: float, expected_mm: float, among: Iterable[UnitName] = USUAL_UNITS
) -> list[UnitName]:
    """Units, ordered by how near they bring `length` to what is expected."""
    ratio = max(length / expected_mm, 1e-300)
    return sorted(among, key=lambda units: abs(math.log(ratio * MILLIMETRES[units])))
