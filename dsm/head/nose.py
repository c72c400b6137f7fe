"""The nose of the neutral head: bridge, tip, wings, columella and nostrils, in millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.shaping import curve, ellipsoid, intersect, ramp, unite

# By height: how far forward the ridge is, and how broadly it is rounded.
RIDGE_MM: dict[float, float] = {
    30: 78, 18: 88, 8: 93.5, 0: 97, -10: 103.3, -20: 109.6, -30: 115.6, -36: 117, -48: 112,
}  # fmt: skip
ROUNDING_MM: dict[float, float] = {20: 20, 6: 14, -8: 13.5, -20: 14, -31: 17, -45: 13}
# By height: how steeply the sides fall away.
SIDE_SLOPE: dict[float, float] = {-8: 3.1, -20: 3.5, -31: 4.1}
REACH_MM = np.array([[-1.0, -58.0, 66.0], [38.0, 32.0, 140.0]])


def with_nose(points: Floats, face: Floats) -> Floats:
    """The solid `face`, given at `points` of the left half, with the nose joined to it."""
    near = ((points > REACH_MM[0]) & (points < REACH_MM[1])).all(axis=1)
    solid = face.copy()
    solid[near] = _join(points[near], face[near])
    return solid


def _join(points: Floats, face: Floats) -> Floats:
    x, y, z = points.T
    tip = ellipsoid(points, (0, -33, 107.6), (9.4, 6.8, 8.2))
    columella = ellipsoid(points, (0, -39.5, 103.8), (4.2, 3.9, 11), (-20, 0, 0))
    wing = ellipsoid(points, (10.2, -36.1, 96.2), (6.1, 7, 10.8), (-6, -23, 14))
    sill = ellipsoid(points, (7.5, -41.8, 95), (7, 2.6, 3.6), (0, 18, 8))
    nostril = ellipsoid(points, (6.9, -42.0, 102.6), (2.7, 4.6, 5.2), (-16, -32, 0))

    middle = unite(unite(_bridge(points), tip, 5), columella, 4)
    middle = unite(middle, unite(wing, sill, 3), 2.2 + 4 * ramp(z, 93, 106))
    # The nose flows into the cheeks and the lip, but meets the face in a crease round the wings.
    fillet = 3 + 7 * ramp(y, -29, -11) * ramp(y, 22, 0) + 4 * ramp(x, 9, 2)
    return intersect(unite(face, middle, fillet), -nostril, 3.5)


def _bridge(points: Floats) -> Floats:
    """A rounded wedge under the ridge, cut off along the base of the nose."""
    x, y, z = points.T
    rounding = curve(y, ROUNDING_MM)
    slope = curve(y, SIDE_SLOPE)
    flank = np.hypot(x, rounding)
    height = z - curve(y, RIDGE_MM) + slope * (flank - rounding)
    wedge = height / np.sqrt(1.2 + (slope * x / flank) ** 2)
    base = -42 + 0.25 * (z - 100) + 0.014 * np.maximum(z - 106, 0) ** 2 + 0.018 * x * x - y
    return intersect(wedge, base, 9)
