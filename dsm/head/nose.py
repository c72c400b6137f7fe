"""The nose of the neutral head: bridge, tip, wings, columella and nostrils, in millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.shaping import curve, ellipsoid, intersect, ramp, unite

# By height: how far forward the ridge is, and how broadly it is rounded.
RIDGE_MM: dict[float, float] = {
    30: 88, 18: 94, 8: 95, 0: 97.6, -10: 103.2, -20: 109.2, -29: 114, -35: 114.5, -48: 108,
}  # fmt: skip
ROUNDING_MM: dict[float, float] = {20: 14, 6: 8, -8: 6.5, -20: 7, -31: 9, -45: 8}
SIDE_SLOPE = 2.3
REACH_MM = np.array([[-1.0, -58.0, 66.0], [38.0, 32.0, 140.0]])


def with_nose(points: Floats, face: Floats) -> Floats:
    """The solid `face`, given at `points` of the left half, with the nose joined to it."""
    near = ((points > REACH_MM[0]) & (points < REACH_MM[1])).all(axis=1)
    solid = face.copy()
    solid[near] = _join(points[near], face[near])
    return solid


def _join(points: Floats, face: Floats) -> Floats:
    y = points[:, 1]
    tip = ellipsoid(points, (0, -32.3, 107.8), (9.2, 8, 9))
    columella = ellipsoid(points, (0, -39.8, 104), (3.4, 3.8, 11), (-20, 0, 0))
    wing = ellipsoid(points, (10.7, -36.3, 96.8), (5.8, 6.8, 10), (-10, -22, 12))
    nostril = ellipsoid(points, (7.3, -42.3, 101.5), (2.8, 4.8, 5.6), (-14, -30, 0))

    middle = unite(unite(_bridge(points), tip, 3), columella, 4)
    solid = unite(face, middle, 4 + 5 * ramp(y, -36, -18))
    solid = unite(solid, wing, 2 + 3 * ramp(face, 2, 12))
    return intersect(solid, -nostril, 2.5)


def _bridge(points: Floats) -> Floats:
    """A rounded wedge under the ridge, cut off along the base of the nose."""
    x, y, z = points.T
    rounding = curve(y, ROUNDING_MM)
    flank = np.hypot(x, rounding)
    height = z - curve(y, RIDGE_MM) + SIDE_SLOPE * (flank - rounding)
    wedge = height / np.sqrt(1.2 + (SIDE_SLOPE * x / flank) ** 2)
    base = -41.5 + 0.3 * (z - 100) + 0.015 * x * x - y
    return intersect(wedge, base, 7)
