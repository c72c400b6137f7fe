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
    112: [(0, -10)],
    100: [(0, 42), (40, -10), (0, -56)],
    80: [(0, 72), (30, 63), (52, 31), (60, -10), (46, -55), (0, -77)],
    60: [(0, 88), (25, 83.5), (47, 65), (63, 30), (70, -12), (0, -88)],
    40: [(0, 95.5), (22, 92.5), (42, 81), (56, 61), (67, 29), (74, -15), (57, -64), (0, -93)],
    20: [(0, 98.5), (12, 97.3), (26, 94), (40, 87), (52, 73), (60, 55), (68, 28)],
    10: [(0, 94), (12, 89.5), (21, 87), (32, 87), (43, 81.5), (52, 70)],
    0: [(0, 89), (11, 83.5), (17, 80.3), (24, 82), (31.5, 83.5), (39, 80.7), (45, 75), (53, 66),
        (62, 51), (68.5, 26), (72, -10), (54, -60), (0, -86)],
    -11: [(0, 90), (13, 85.5), (22, 82.3), (32, 81.7), (43, 77.5), (54, 67.5)],
    -22: [(0, 93), (15, 88), (27, 85.3), (40, 81.3), (53, 71), (63, 52), (68.5, 26), (70, 0),
          (42, -58), (0, -74)],
    -38: [(0, 97), (17, 90.5), (28, 87.5), (40, 81.5), (52, 68), (61, 48), (65.5, 24), (65, 2)],
    -48: [(0, 100), (10, 97.7), (20, 92), (30, 86.5)],
    -57: [(0, 101.7), (10, 99.7), (20, 93.5), (30, 85.5), (41, 76.5), (51, 61), (58, 40),
          (60, 14), (50, -20), (0, -52)],
    -66: [(0, 101), (10, 99), (20, 93), (28, 86)],
    -75: [(0, 98), (10, 96.2), (20, 90), (30, 82), (41, 68), (50, 48), (54, 22)],
    -84: [(0, 94.5), (12, 92), (24, 84.3), (36, 69), (44, 50), (42, 20)],
    -96: [(0, 96), (11, 93.3), (22, 83.5), (31, 67), (31, 45), (0, 0)],
    -105: [(0, 91), (11, 87.5), (18, 78), (14, 56), (0, 36)],
    -110: [(0, 77)],
}
# fmt: on
SECTION_SLACK = 2e-5
GRID_STEP_RAD = np.pi / 120
GRID_MARGIN = 8


def form(points: Floats) -> Floats:
    """The solid head and neck, without features."""
    return unite(_skull(points), _neck(points), 12 + 14 * ramp(points[:, 2], 10, -30))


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
    half_width = curve(y, {-175: 66, -140: 55, -105: 51, -60: 54, -20: 52, 30: 30})
    front = curve(y, {-175: 32, -140: 36, -110: 43, -70: 52, 30: 30})
    back = curve(y, {-175: -90, -135: -72, -90: -62, -50: -63, -10: -66, 30: -50})
    depth = (z - (front + back) / 2) / ((front - back) / 2)
    column = (np.hypot(x / half_width, depth) - 1) * half_width
    # The sternocleidomastoid runs from behind the ear to the top of the breastbone.
    muscle = bell(np.arctan2(np.abs(x), z + 10) - (1.7 + (y + 45) * 0.0115), 0.3)
    return np.asarray(column - 2.2 * muscle * ramp(y, -40, -90) + np.maximum(y, 0))
