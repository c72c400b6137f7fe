"""A fitted scan's units, and whether its size in them can be believed."""

from dataclasses import dataclass

from dsm.fitting.settings import QualitySettings
from dsm.units import MILLIMETRES, USUAL_UNITS, Units, likeliest_units, millimetres, named


@dataclass(frozen=True)
class Size:
    """In `units` of `mm_per_unit`, a fit is `ratio` times the model's size.

    An unknown unit is given the length that makes the ratio one. `doubt` is empty, or says why
    the units may be wrong.
    """

    units: Units
    mm_per_unit: float
    ratio: float
    doubt: str = ""


def size_of(scale: float, given: Units | None, limits: QualitySettings) -> Size:
    """The size of a fit that has `scale` units of its scan to each millimetre of the model.

    Units that are not `given` are beyond doubt only if they are usual, and no others would do.
    """
    least, most = limits.check_scales
    credible = [name for name, mm in MILLIMETRES.items() if least < scale * mm < most]
    units = given or (credible or likeliest_units(scale, 1.0))[0]
    mm_per_unit = millimetres(units) or 1 / scale
    ratio = scale * mm_per_unit
    found = f"in {named(units)}, the fit is {_times(ratio)} the model's size"
    if not least < ratio < most:
        doubt = f"{found}: check the units"
    elif not given and len(credible) > 1:
        other = f"in {named(credible[1])}, {_times(scale * MILLIMETRES[credible[1]])}"
        doubt = f"{found}, and {other}: check the units"
    elif not given and units not in USUAL_UNITS:
        doubt = f"it seems to be in {named(units)}: check the units"
    else:
        doubt = ""
    return Size(units, mm_per_unit, ratio, doubt)


def _times(ratio: float) -> str:
    return f"{ratio:,.0f} times" if ratio >= 10 else f"{ratio:.2g} times"
