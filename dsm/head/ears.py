"""The left ear of the neutral head, lofted in rings from its root on the skin. Millimetres.

It is drawn as seen from the side, in (z, y): the face is towards +z.
"""

import numpy as np

from dsm.arrays import Floats, Ints, lengths
from dsm.head.shaping import bell, curve, distance_to_line, loop, ramp

RING_POINTS = 84
# Twelve stations from the tragus up and round: the root (z, y), the outline (z, y), and how far
# the outline stands off the head.
STATIONS_MM = (
    ((5.0, -15), (3.0, -15), 0.9),
    ((4.0, -5), (2.0, -5), 1.2),
    ((2.0, 3), (0.5, 5), 3.5),
    ((-3, 7), (-5, 13.5), 8),
    ((-10, 7), (-15, 16.5), 12),
    ((-16, 3), (-25, 11.5), 15),
    ((-20, -5), (-30, 0), 17),
    ((-20, -15), (-28.5, -13), 17.5),
    ((-16, -25), (-22, -26), 16),
    ((-10, -33), (-14, -38), 13),
    ((-2, -37), (-4, -43), 8.5),
    ((4, -28), (2, -31), 2),
)
CONCHA_MM = (-8.0, -16.0)
BOWL_MM = ((-3, -21), (-6, -18), (-9, -15), (-10, -9), (-7, -4))
ANTIHELIX_MM = ((-8, -27), (-14, -23.5), (-19, -15), (-20.5, -6), (-19, 2), (-15, 9))
LOWER_CRUS_MM = ((-20, -7), (-16, -1), (-10, 1.5), (-4, 2.5))
HELIX_ROOT_MM = ((0, 0), (-3, -6), (-9, -10))
INNER_RINGS = (0.97, 0.93, 0.89, 0.85, 0.81, 0.76, 0.7, 0.64, 0.57, 0.5, 0.42, 0.33, 0.23, 0.12)


def ear_root() -> Floats:
    """(n, 2) the line along which the ear grows from the head."""
    return loop([root for root, _, _ in STATIONS_MM], RING_POINTS)


def loft_ear(root: Floats) -> tuple[Floats, Ints]:
    """The vertices and triangles of the ear on the (n, 3) `root`, which come first."""
    edge = loop([(*outline, lift) for _, outline, lift in STATIONS_MM], RING_POINTS)
    outline, lift = edge[:, :2], edge[:, 2]
    rim = np.column_stack([root[:, 0] + lift, outline[:, ::-1]])
    free = ramp(lift, 1, 8)

    rings = [root]
    for spread, rise in ((0.12, 0.25), (0.45, 0.48), (0.85, 0.66), (1.02, 0.82), (1.03, 0.93)):
        rise_here = spread * 0.85 + (rise - spread * 0.85) * free
        spread_here = spread * (0.85 + 0.15 * free)
        rings.append(root + (rim - root) * np.column_stack([rise_here, spread_here, spread_here]))
    rings.append(rim)

    terms = np.column_stack([np.ones(len(rim)), outline])
    plane = np.linalg.lstsq(terms, rim[:, 0], rcond=None)[0]
    warp = rim[:, 0] - terms @ plane
    for share in INNER_RINGS:
        flat = CONCHA_MM + share * (outline - CONCHA_MM)
        x = plane[0] + flat @ plane[1:] + warp * share**2 + _relief(flat, outline)
        rings.append(np.column_stack([x, flat[:, ::-1]]))
    vertices = np.vstack([*rings, rings[-1].mean(axis=0)])
    return vertices, _ring_triangles(len(rings))


def _relief(flat: Floats, outline: Floats) -> Floats:
    """Height over the plane of the rim: helix, scapha, antihelix, concha, tragus and lobe."""

    def ridge(line: tuple[tuple[float, float], ...], width: float) -> Floats:
        return bell(distance_to_line(flat, np.array(line)), width)

    inside = distance_to_line(flat, np.vstack([outline, outline[:1]]))
    cartilage = ramp(flat[:, 1], -33, -22) * ramp(lengths(flat - (3, -18)), 10, 20)
    height = curve(inside, {0: 0, 1: 0.8, 2.2: 1, 3.4: 0.6, 8: 0.6})
    height -= 4.2 * cartilage * ramp(inside, 2.8, 5)
    folds = np.maximum(ridge(ANTIHELIX_MM, 3), 0.8 * ridge(LOWER_CRUS_MM, 2.2))
    height += 3.8 * folds * cartilage * ramp(inside, 4, 7)
    bowl = ramp(distance_to_line(flat, np.array(BOWL_MM)), 7.5, 2.5) * ramp(inside, 1.5, 5)
    tragus = bell(lengths((flat - (0.5, -16)) / (3.6, 5)), 1) * ramp(inside, 0, 2)
    bowl *= (1 - 0.65 * ridge(HELIX_ROOT_MM, 2.4)) * (1 - tragus)
    return np.asarray(height + (-10 - height) * bowl + 2.5 * tragus)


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
