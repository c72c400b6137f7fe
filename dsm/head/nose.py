"""The nose of the neutral head: bridge, tip, wings, columella and nostrils, in millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.shaping import curve, ellipsoid, intersect, ramp, unite

# By height: how far forward the ridge is, and how broadly it is rounded.
RIDGE_MM: dict[float, float] = {
    30: 87, 18: 92.5, 8: 94.7, 0: 97.4, -10: 103.2, -20: 109.4, -30: 115.3, -36: 116.5, -48: 112,
}  # fmt: skip
ROUNDING_MM: dict[float, float] = {20: 22, 6: 15.5, -8: 14.5, -20: 14, -31: 15.5, -45: 12}
SIDE_SLOPE = 3.5
REACH_MM = np.array([[-1.0, -58.0, 66.0], [38.0, 32.0, 140.0]])


def with_nose(points: Floats, face: Floats) -> Floats:
    """The solid `face`, given at `points` of the left half, with the nose joined to it."""
    near = ((points > REACH_MM[0]) & (points < REACH_MM[1])).all(axis=1)
    solid = face.copy()
    solid[near] = _join(points[near], face[near])
    return solid


def _join(points: Floats, face: Floats) -> Floats:
    y = points[:, 1]
    tip = ellipsoid(points, (0, -32.8, 108.2), (9.6, 6.8, 8.2))
    columella = ellipsoid(points, (0, -39.2, 103.5), (4.2, 3.9, 11), (-20, 0, 0))
    wing = ellipsoid(points, (10.5, -35.8, 96.8), (6, 6.8, 10.8), (-8, -24, 14))
    sill = ellipsoid(points, (8, -41.6, 94.3), (7, 2.6, 3.6), (0, 18, 8))
    nostril = ellipsoid(points, (7.2, -42, 102), (2.9, 4.8, 5.6), (-16, -32, 0))

    middle = unite(unite(_bridge(points), tip, 4), columella, 4)
    middle = unite(middle, unite(wing, sill, 3), 2 + 4 * ramp(points[:, 2], 94, 108))
    solid = unite(face, middle, 2.5 + 8 * ramp(y, -31, -15) + 4 * ramp(points[:, 0], 9, 2))
    return intersect(solid, -nostril, 3.5)


def _bridge(points: Floats) -> Floats:
    """A rounded wedge under the ridge, cut off along the base of the nose."""
    x, y, z = points.T
    rounding = curve(y, ROUNDING_MM)
    flank = np.hypot(x, rounding)
    height = z - curve(y, RIDGE_MM) + SIDE_SLOPE * (flank - rounding)
    wedge = height / np.sqrt(1.2 + (SIDE_SLOPE * x / flank) ** 2)
    base = -42 + 0.25 * (z - 100) + 0.014 * np.maximum(z - 106, 0) ** 2 + 0.022 * x * x - y
    return intersect(wedge, base, 9)
