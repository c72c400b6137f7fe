"""The left eye of the neutral head, carved into the face as seen from the front. Millimetres."""

import numpy as np

from dsm.arrays import Floats, lengths, unit
from dsm.head.shaping import bell, curve, distance_to_line, ramp, unite

INNER_CORNER_MM = (16.2, -1.4)
OUTER_CORNER_MM = (44.8, 0.5)
PUPIL_MM = (31.3, 0.3)
# The height of each lid's margin, by x.
UPPER_LID_MM: dict[float, float] = {
    16.2: -1.4, 17.2: -0.2, 20.5: 2.0, 25: 4.2, 30: 5.0, 35: 4.7, 40: 3.2, 44.8: 0.5,
}  # fmt: skip
LOWER_LID_MM: dict[float, float] = {
    16.2: -1.4, 17.2: -2.3, 20.5: -2.9, 26: -4.4, 33: -5.1, 39: -4.0, 43: -1.6, 44.8: 0.5,
}  # fmt: skip
GLOBE_FRONT_MM = 82.6
GLOBE_RADIUS_MM = 14.5
IRIS_RADIUS_MM = 5.9
FOLD_MM = 3.4
RING_OFFSETS_MM = (0.0, 0.5, 1.2, 2.0, 2.8, FOLD_MM, 4.0, 4.8, 5.8)
STEPS_A_LID = 36


def eye_guides() -> Floats:
    """(n, 2) places for vertices: rings that follow the lids, and rows across the eyeball."""
    margin = _margin()
    along = unit(np.roll(margin, -1, axis=0) - np.roll(margin, 1, axis=0))
    outward = along[:, ::-1] * (-1, 1)
    for _ in range(5):
        outward = unit(np.roll(outward, 1, axis=0) + outward + np.roll(outward, -1, axis=0))
    rings = [margin + offset * outward for offset in RING_OFFSETS_MM]
    for x in margin[2 : STEPS_A_LID - 1, :1]:
        low, high = curve(x, LOWER_LID_MM)[0], curve(x, UPPER_LID_MM)[0]
        heights = np.linspace(low, high, round(high - low) + 1)[1:-1]
        rings.append(np.column_stack([np.full_like(heights, x[0]), heights]))
    return np.vstack(rings)


def carve_eye(points: Floats) -> Floats:
    """The smooth face's `points` with the eyeball, the lids and their folds in relief."""
    near = (lengths((points[:, :2] - PUPIL_MM) / (28, 24)) < 1) & (points[:, 2] > 45)
    x, y, face = points[near].T
    margin = _margin()
    outside = distance_to_line(points[near, :2], np.vstack([margin, margin[:1]]))
    outside[(y < curve(x, UPPER_LID_MM)) & (y > curve(x, LOWER_LID_MM))] = 0
    above = y - np.interp(x, *np.transpose([INNER_CORNER_MM, OUTER_CORNER_MM]))
    upper, lower = ramp(above, -1, 4), ramp(above, 0, -4)

    # The lids leave the eyeball gradually, so they curve back less than it does.
    at_margin = np.clip(y, curve(x, LOWER_LID_MM), curve(x, UPPER_LID_MM))
    lid = _globe(x, y + (at_margin - y) * (0.35 + 0.4 * lower))
    thickness = 0.8 + 1.3 * upper + 0.3 * lower
    lid += thickness * curve(outside, {0: 0, 0.5: 0.75, 1.2: 1, 4: 1.1})
    lid += _cornea(x, y) * np.where(outside == 0, 1, 0.6)
    depth = lid + (face - lid) * ramp(outside / (1 + 0.2 * upper - 0.15 * lower), 0.5, 5.0)
    fold = ramp(above, -0.5, 6) * ramp(x, 13, 24)
    depth -= 0.9 * fold * bell(outside - FOLD_MM, np.where(outside < FOLD_MM, 1.4, 0.6))
    depth += 0.7 * fold * ramp(outside, FOLD_MM, FOLD_MM + 1.4) * ramp(outside, 11, FOLD_MM)
    depth -= 0.12 * lower * bell(outside - 5, 2.2)

    carved = points.copy()
    carved[near, 2] = depth
    return carved


def _margin() -> Floats:
    """The opening's outline, from the inner corner along the upper lid and back."""
    t = np.linspace(0, 1, STEPS_A_LID + 1)
    x = INNER_CORNER_MM[0] + (OUTER_CORNER_MM[0] - INNER_CORNER_MM[0]) * (
        0.65 * t + 0.35 * ramp(t, 0, 1)
    )
    upper = np.column_stack([x, curve(x, UPPER_LID_MM)])
    lower = np.column_stack([x, curve(x, LOWER_LID_MM)])
    return np.vstack([upper, lower[-2:0:-1]])


def _globe(x: Floats, y: Floats) -> Floats:
    """The depth of the eyeball, running out into the tear lake at the inner corner."""
    squared = (x - PUPIL_MM[0] + 0.8) ** 2 + 0.9 * (y - PUPIL_MM[1] - 0.7) ** 2
    ball = GLOBE_FRONT_MM - squared / (2 * GLOBE_RADIUS_MM) * (1 + squared / 750)
    floor = curve(x, {8: 88, 13: 81, 16: 78.9, 20: 78.2, 30: 76, 45: 72.2, 55: 62})
    return -unite(-ball, -floor, 1.5)


def _cornea(x: Floats, y: Floats) -> Floats:
    squared = ((x - PUPIL_MM[0]) ** 2 + (y - PUPIL_MM[1]) ** 2) / IRIS_RADIUS_MM**2
    return np.asarray(0.9 * np.maximum(1 - squared, 0))
