"""The left half of the neutral head's mouth, carved as seen from the front. Millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.shaping import bell, curve, ramp

CORNER_MM = 26.0
PHILTRUM_MM = 5.4
# By x: the height of the line between the lips, and of each lip's vermilion.
LIP_LINE_MM = {-3: -65.3, 0: -65.7, 3: -65.3, 7: -64.9, 14: -65.3, 21: -65.9, 26: -65.8, 32: -66.2}
UPPER_HEIGHT_MM = {-2: 7.5, 0: 7.4, 2: 7.5, 5.4: 7.9, 10: 6.9, 16: 4.9, 22: 2.2, 26: 0.3}
LOWER_HEIGHT_MM = {-5: 9.2, 0: 9.0, 5: 9.2, 10: 8.9, 16: 6.6, 22: 2.9, 26: 0.3}
# Relief across each lip, from the lip line at 0 to the vermilion border at 1 and on over the skin.
UPPER_RELIEF_MM = {
    0: -2.6,
    0.1: -1.0,
    0.3: 0.7,
    0.6: 1.9,
    0.9: 2.25,
    1: 2.2,
    1.2: 1.35,
    1.7: 0.3,
    2.4: 0,
}
LOWER_RELIEF_MM = {
    0: -2.6,
    0.1: -0.7,
    0.3: 1.6,
    0.6: 3.0,
    0.85: 3.0,
    1: 2.6,
    1.25: 1.2,
    1.65: 0,
    2.4: 0,
}
ROWS = (0.09, 0.22, 0.38, 0.54, 0.7, 0.86, 1.0, 1.13)
NARROWEST_LIP_MM = 3.2


def mouth_guides() -> Floats:
    """(n, 2) places for vertices, in rows that follow the lip line and the vermilion borders."""
    x = np.arange(0, CORNER_MM + 2.5, 1.0)
    line = curve(x, LIP_LINE_MM)
    rows = [np.column_stack([x, line])]
    for side, heights in ((1, UPPER_HEIGHT_MM), (-1, LOWER_HEIGHT_MM)):
        height = np.maximum(curve(x, heights), NARROWEST_LIP_MM)
        rows += [np.column_stack([x, line + side * row * height]) for row in ROWS]
    return np.vstack(rows)


def carve_mouth(points: Floats) -> Floats:
    """The smooth face's `points` with the lips, the philtrum and the corners in relief."""
    x, y, z = points.T
    above = y - curve(x, LIP_LINE_MM)
    height = np.where(above > 0, curve(x, UPPER_HEIGHT_MM), curve(x, LOWER_HEIGHT_MM))
    across = np.abs(above) / np.hypot(height, 2.0 * ramp(x, 16, CORNER_MM))
    lips = np.where(above > 0, curve(across, UPPER_RELIEF_MM), curve(across, LOWER_RELIEF_MM))
    fullness = curve(x, {-8: 0.97, 0: 1, 8: 0.97, 16: 0.7, 22: 0.36, 26: 0.16, 29: 0})
    relief = lips * fullness

    relief -= 1.3 * bell(x - CORNER_MM + 0.8, 3.6) * bell(above, 2.4)
    relief += 0.6 * bell(x - CORNER_MM - 3, 5) * bell(above - 3.5, 5)
    relief += 0.5 * bell(x, 4) * bell(above - 2.6, 2.2) * ramp(above, 0, 1.5)

    column = PHILTRUM_MM - 1.8 * ramp(y, -57, -45)
    philtrum = 0.45 * (bell(x - column, 2.4) + bell(x + column, 2.4)) - 0.7 * bell(x, 3.2)
    relief += philtrum * ramp(above, 5.5, 10) * ramp(y, -44, -50)
    return np.column_stack([x, y, z + relief * ramp(z, 60, 75)])
