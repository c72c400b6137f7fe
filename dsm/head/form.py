"""The large forms of the neutral head: skull, brow, sockets, cheeks, jaw, chin and neck.

The neutral head is a young adult midway between the sexes. Its origin is level with the pupils
and in the plane of the ear canals. Only the left half, x ≥ 0, is described.
"""

from functools import cache

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import map_coordinates, spline_filter

from dsm.arrays import Floats, lengths, unit
from dsm.head.shaping import bell, curve, ramp, unite

CENTRE_MM = np.array([0.0, -5.0, 10.0])
NECK_END_MM = -145.0

# Level sections of the head without its nose, lips and ears. Height: (x, z) from front to back.
# fmt: off
SECTIONS_MM: dict[float, list[tuple[float, float]]] = {
    112: [(0, -6)],
    100: [(0, 46), (40.5, -8), (0, -54)],
    80: [(0, 76.5), (30, 67), (53, 33), (60.5, -10), (46, -55), (0, -77)],
    60: [(0, 90.5), (25, 86), (47, 68), (64, 30), (71, -12), (0, -88)],
    40: [(0, 96), (22, 93), (42, 81.5), (56.5, 62), (68, 29), (74.5, -15), (57, -64), (0, -93)],
    22: [(0, 98.2), (12, 97.2), (26, 94.4), (40, 87.9), (52, 74.2), (61, 55), (69, 28)],
    11: [(0, 95), (11, 91), (20, 87.4), (32, 86.3), (43, 81.5), (52.5, 70)],
    0: [(0, 90), (11, 84), (17, 80.3), (24, 81.7), (31.5, 83), (39, 80), (45, 74), (53.5, 65),
        (63, 51), (69.5, 26), (72, -10), (54, -60), (0, -86)],
    -11: [(0, 91.5), (13, 86), (22, 81.3), (32, 80.9), (43, 76.6), (54.5, 66.7)],
    -23: [(0, 93), (15, 87.3), (27, 84.2), (40, 80.7), (53, 71.3), (64, 52), (69.5, 26), (70, 0),
          (42, -58), (0, -74)],
    -38: [(0, 97), (17, 88.8), (28, 87.3), (40, 82.4), (52.5, 70), (62.5, 49), (67, 24), (66, 2)],
    -48: [(0, 100.7), (10, 98.2), (20, 91.8), (30, 87)],
    -57: [(0, 101.7), (10, 100), (20, 94.5), (30, 86.8), (41, 79), (52.5, 63), (60.5, 40),
          (62, 14), (50, -20), (0, -52)],
    -66: [(0, 100.5), (10, 99), (20, 93.5), (28, 86.5)],
    -75: [(0, 97.5), (10, 96), (20, 90.8), (30, 84), (42, 70.5), (52, 49), (56, 22)],
    -84: [(0, 92.8), (12, 91.2), (24, 85.3), (37, 71), (47, 50), (47, 22)],
    -96: [(0, 95.6), (11, 93.4), (22, 84.5), (32, 68), (36, 46), (0, -5)],
    -105: [(0, 90.3), (11, 87.4), (20, 78), (22, 56)],
    -111: [(0, 77), (0, 55)],
    -110: [(0, 32)],
}
# fmt: on
SECTION_SLACK = 2e-5
GRID_STEP_RAD = np.pi / 120
GRID_MARGIN = 8


def form(points: Floats) -> Floats:
    """The solid head and neck, without features."""
    return unite(_skull(points), _neck(points), 16 + 12 * ramp(points[:, 2], 10, -30))


def _skull(points: Floats) -> Floats:
    offsets = points - CENTRE_MM
    x, y, z = offsets.T
    angles = np.stack([np.arctan2(np.hypot(x, z), y), np.arctan2(np.abs(x), z)])
    radii = map_coordinates(_radii(), angles / GRID_STEP_RAD + GRID_MARGIN, prefilter=False)
    return np.asarray(lengths(offsets) - radii)


@cache
def _radii() -> Floats:
    """The distance from the centre to the skin by polar angle and azimuth, as a cubic spline."""
    left = np.array([(x, y, z) for y, section in SECTIONS_MM.items() for x, z in section])
    offsets = np.vstack([left, left[left[:, 0] > 0] * (-1, 1, 1)]) - CENTRE_MM
    spline = RBFInterpolator(
        unit(offsets), lengths(offsets), kernel="cubic", smoothing=SECTION_SLACK
    )
    steps = np.arange(-GRID_MARGIN, round(np.pi / GRID_STEP_RAD) + GRID_MARGIN + 1)
    polar, azimuth = np.meshgrid(steps * GRID_STEP_RAD, steps * GRID_STEP_RAD, indexing="ij")
    radii = spline(direction(polar.ravel(), azimuth.ravel()))
    return np.asarray(spline_filter(radii.reshape(polar.shape)))


def direction(polar: Floats, azimuth: Floats) -> Floats:
    """Unit vectors, `polar` radians from straight up and `azimuth` round from the front."""
    level = np.sin(polar)
    return np.column_stack([level * np.sin(azimuth), np.cos(polar), level * np.cos(azimuth)])


def _neck(points: Floats) -> Floats:
    x, y, z = points.T
    half_width = curve(y, {-175: 66, -140: 56, -105: 52, -60: 54, -20: 52, 30: 30})
    front = curve(y, {-175: 32, -140: 36, -110: 43, -70: 52, 30: 30})
    back = curve(y, {-175: -90, -135: -72, -90: -62, -50: -63, -10: -66, 30: -50})
    depth = (z - (front + back) / 2) / ((front - back) / 2)
    column = (np.hypot(x / half_width, depth) - 1) * half_width
    # The sternocleidomastoid runs from behind the ear to the top of the breastbone.
    muscle = bell(np.arctan2(np.abs(x), z + 10) - (1.7 + (y + 45) * 0.0115), 0.3)
    return np.asarray(column - 2.2 * muscle * ramp(y, -40, -90) + np.maximum(y, 0))
