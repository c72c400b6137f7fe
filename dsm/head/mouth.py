"""The left half of the neutral head's mouth, carved as seen from the front. Millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.shaping import bell, curve, ramp

CORNER_MM = 25.6
PHILTRUM_MM = 5.6
# fmt: off
# By x: the height of the line between the lips, and of each lip's vermilion.
LIP_LINE_MM: dict[float, float] = {
    -3: -65.4, 0: -65.7, 3: -65.4, 7: -65.0, 14: -65.4, 21: -66.0, 26: -65.8, 32: -66.0,
}
UPPER_HEIGHT_MM: dict[float, float] = {
    -2: 7.4, 0: 7.3, 2: 7.4, 5.4: 7.8, 10: 7.2, 16: 5.6, 22: 3.2, 26: 1.5,
}
LOWER_HEIGHT_MM: dict[float, float] = {-5: 9.3, 0: 9.4, 5: 9.3, 10: 8.9, 16: 7.3, 22: 4.0, 26: 1.5}
# Relief across each lip, from the lip line at 0 to the vermilion border at 1 and on over the skin.
UPPER_RELIEF_MM: dict[float, float] = {
    0: -2.4, 0.1: -0.9, 0.3: 0.8, 0.6: 1.9, 0.86: 2.2, 1: 2.25, 1.14: 1.6, 1.7: 0.35, 2.4: 0,
}
LOWER_RELIEF_MM: dict[float, float] = {
    0: -2.4, 0.1: -0.7, 0.3: 1.3, 0.6: 2.5, 0.8: 2.6, 1: 2.3, 1.25: 1.25, 1.7: 0.25, 2.4: 0,
}
# fmt: on
SKIN_UNIT_MM = 8.0
ROWS = (0.09, 0.2, 0.34, 0.5, 0.68, 0.85, 1.0, 1.14)
NARROWEST_LIP_MM = 4.5


def mouth_guides() -> Floats:
    """(n, 2) places for vertices, in rows that follow the lip line and the vermilion borders."""
    columns = np.arange(0, CORNER_MM + 3, CORNER_MM / 28)
    rows = [np.column_stack([columns, curve(columns, LIP_LINE_MM)])]
    for side, heights in ((1, UPPER_HEIGHT_MM), (-1, LOWER_HEIGHT_MM)):
        for number, row in enumerate(ROWS, start=1):
            # The columns lean a little, so that all cells are cut along the same diagonal.
            x = columns + 0.1 * number * (columns > 0) * np.exp(-columns / 15)
            y = curve(x, LIP_LINE_MM) + side * row * _lip_height(x, heights)
            rows.append(np.column_stack([x, y]))
    return np.vstack(rows)


def carve_mouth(points: Floats) -> Floats:
    """The smooth face's `points` with the lips, the philtrum and the corners in relief."""
    x, y, z = points.T
    above = y - curve(x, LIP_LINE_MM)
    height = np.where(above > 0, _lip_height(x, UPPER_HEIGHT_MM), _lip_height(x, LOWER_HEIGHT_MM))
    beyond = np.abs(above) - height
    across = 1 + beyond / np.where(beyond > 0, SKIN_UNIT_MM, height)
    lips = np.where(above > 0, curve(across, UPPER_RELIEF_MM), curve(across, LOWER_RELIEF_MM))
    fullness = curve(x, {-8: 0.95, 0: 1, 8: 0.95, 16: 0.58, 22: 0.2, 28: 0})
    parting = 1.6 * (1 - fullness) * np.exp(-np.abs(above) / 1.5) * ramp(x, CORNER_MM + 3, 22)
    relief = lips * fullness - parting

    relief -= 1.2 * bell(x - CORNER_MM + 0.6, 3.4) * bell(above + 0.6, 3.2)
    relief += 0.8 * bell(x - CORNER_MM - 3, 6) * bell(above - 3, 6)
    relief -= 0.6 * bell(x - 19, 7) * bell(above + 11, 6)
    relief += 0.5 * bell(x, 4) * bell(above - 2.6, 2.2) * ramp(above, 0, 1.5)

    column = PHILTRUM_MM - 1.8 * ramp(y, -57, -45)
    philtrum = 0.3 * (bell(x - column, 3) + bell(x + column, 3)) - 0.7 * bell(x, 3.6)
    relief += philtrum * ramp(above, 4, 10) * ramp(y, -44, -50)
    return np.column_stack([x, y, z + relief * ramp(z, 60, 75)])


def _lip_height(x: Floats, heights: dict[float, float]) -> Floats:
    """The vermilion's height, kept wide enough at the corner for the rows of vertices."""
    return np.asarray((curve(x, heights) ** 6 + NARROWEST_LIP_MM**6) ** (1 / 6))
