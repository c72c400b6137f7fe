"""The left ear of the neutral head, lofted in rings from its root on the skin. Millimetres.

It is drawn as seen from the side, in (z, y): the face is towards +z.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from skimage.measure import points_in_poly

from dsm.arrays import Floats, Ints, Mask, lengths
from dsm.head.shaping import bell, curve, distance_to_line, loop, ramp

RING_POINTS = 96
# Twelve stations from the tragus up and round: the root (z, y), the outline (z, y), and how far
# the outline stands off the head.
STATIONS_MM = (
    ((9.0, -16), (4.5, -16), 0.7),
    ((7.0, -6), (3.5, -6), 0.9),
    ((2.5, 2.5), (1.5, 5), 3),
    ((-4, 7), (-5, 13.8), 7),
    ((-10, 7), (-15.5, 16), 10.5),
    ((-17, 3), (-25.5, 10.5), 13),
    ((-21, -5), (-30, -1), 14.5),
    ((-21, -15), (-28.5, -14), 14.5),
    ((-17, -26), (-22, -27), 13),
    ((-9, -33), (-14, -38.5), 11),
    ((0, -35), (-2, -40.5), 6.5),
    ((7, -27), (3.5, -28.5), 1.5),
)
RELIEF_BLUR_POINTS = 0.6
CONCHA_MM = (-9.0, -13.0)
# Closed curves that run out and back again, along the middle of each hollow and ridge.
BOWL_MM = ((-2, -23), (-7, -17), (-11, -13), (-11, -7), (-7, -4.5), (-9, -9), (-5, -15))
ANTIHELIX_MM = ((-8, -26), (-18, -18), (-21.5, -5), (-15, 9), (-21, -5), (-17.5, -18))
LOWER_CRUS_MM = ((-20, -8), (-14, 0), (-4, 2), (-14, 0.2))
HELIX_ROOT_MM = ((1, 0), (-3, -7), (-11, -10.5), (-3, -7.2))
TRAGUS_MM = (1.0, -16.0)
# Rings up the back of the ear: the share of the way to the outline, and of the way off the head.
BACK_RINGS = ((0.1, 0.22), (0.4, 0.42), (0.8, 0.6), (1.0, 0.76), (1.04, 0.9))
# Rings across its front: the share of the way from the concha to the outline.
FRONT_RINGS = np.append(np.arange(0.97, 0.58, -0.036), np.arange(0.56, 0.05, -0.06))


def ear_root() -> Floats:
    """(n, 2) the line along which the ear grows from the head."""
    return loop([root for root, _, _ in STATIONS_MM], RING_POINTS)


def inside_root(points: Floats) -> Mask:
    """Which (n, 3) points lie within the ear's root, as seen from the side."""
    return np.asarray(points_in_poly(points[:, [2, 1]], ear_root()))


def loft_ear(root: Floats) -> tuple[Floats, Ints]:
    """The vertices and triangles of the ear on the (n, 3) `root`, which come first."""
    edge = loop([(*outline, lift) for _, outline, lift in STATIONS_MM], RING_POINTS)
    outline, lift = edge[:, :2], edge[:, 2]
    rim = np.column_stack([root[:, 0] + lift, outline[:, ::-1]])
    free = ramp(lift, 1.5, 8)

    rings = [root]
    for step, (spread, rise) in enumerate(BACK_RINGS, start=1):
        even = step / (len(BACK_RINGS) + 1)
        flush = np.array([even**1.5, even, even])
        share = flush + free[:, None] * (np.array([rise, spread, spread]) - flush)
        rings.append(root + (rim - root) * share)
    rings.append(rim)

    terms = np.column_stack([np.ones(len(rim)), outline])
    plane = np.linalg.lstsq(terms, rim[:, 0], rcond=None)[0]
    warp = rim[:, 0] - terms @ plane
    for share in FRONT_RINGS:
        flat = CONCHA_MM + share * (outline - CONCHA_MM)
        x = plane[0] + flat @ plane[1:] + warp * share**2
        x += gaussian_filter1d(_relief(flat, outline), RELIEF_BLUR_POINTS / share, mode="wrap")
        rings.append(np.column_stack([x, flat[:, ::-1]]))
    vertices = np.vstack([*rings, rings[-1].mean(axis=0)])
    return vertices, _ring_triangles(len(rings))


def _relief(flat: Floats, outline: Floats) -> Floats:
    """Height over the plane of the rim: helix, scapha, antihelix, concha, tragus and lobe."""

    def gap(corners: Sequence[Sequence[float]]) -> Floats:
        return distance_to_line(flat, loop(corners, 40))

    inside = distance_to_line(flat, np.vstack([outline, outline[:1]]))
    clear_of_tragus = ramp(lengths(flat - (4, -19)), 11, 19)
    cartilage = ramp(flat[:, 1], -32, -18) * clear_of_tragus
    height = curve(inside, {0: 0, 1: 0.8, 2.2: 1.1, 3.6: 0.8, 8: 0.8}) * clear_of_tragus
    height -= 3.8 * cartilage * ramp(inside, 2.8, 5.5)
    upper, lower = bell(gap(ANTIHELIX_MM), 3.2), 0.75 * bell(gap(LOWER_CRUS_MM), 2.2)
    height += 3.4 * (upper + lower - upper * lower) * cartilage * ramp(inside, 3.5, 7.5)
    bowl = ramp(gap(BOWL_MM), 7, 2) * ramp(inside, 1.5, 5.5)
    tragus = ramp(lengths((flat - TRAGUS_MM) / (4.6, 6.5)), 1.1, 0.3) * ramp(inside, 0, 4)
    bowl *= (1 - 0.5 * bell(gap(HELIX_ROOT_MM), 2.4)) * (1 - tragus)
    return np.asarray(height + (-10 - height) * bowl + 1.2 * tragus)


def _ring_triangles(rings: int) -> Ints:
    here = np.arange(rings * RING_POINTS).reshape(rings, RING_POINTS)
    ahead = np.roll(here, -1, axis=1)
    centre = np.full(RING_POINTS, here.size)
    strips = [
        (here[:-1], here[1:], ahead[:-1]),
        (ahead[:-1], here[1:], ahead[1:]),
        (here[-1], centre, ahead[-1]),
    ]
    return np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in strips])
