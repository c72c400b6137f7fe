"""Thousands of rough point-to-plane alignments at once, against a thinned scan."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled

CELL_MM = 4.0
CELL_REACH = 3  # a cell knows the points this many cells away
GRID_BITS = 7  # the grid wraps around, so a scan of any extent fits in it
LEAST_COSINE = 0.4
SCALE_RANGE = (0.4, 1.6)
DAMPING = (30.0, 30.0, 30.0, 0.01, 0.01, 0.01, 150.0)  # a point's worth: turn, shift, scale


@dataclass(frozen=True, eq=False)
class PointGrid:
    """Oriented (n, 6) points, and in each of `cells` one more than the nearest one's index."""

    points: Floats
    cells: Ints

    def align(
        self, poses: Floats, sides: Floats, probes: Floats, steps: int, tolerance: float
    ) -> Floats:
        """Improve (h, 3, 4) similarity `poses` of (m, 6) oriented `probes` in place; score each.

        `sides` is -1 for a pose that takes the scan to be inside out, and otherwise 1. A score
        is one if every probe lies on the scan and faces as it does, to well within `tolerance`.
        """
        probes = np.ascontiguousarray(probes)
        return _align(self.points, self.cells, poses, sides, probes, steps, tolerance)


def point_grid(points: Floats) -> PointGrid:
    """Index (n, 6) oriented points."""
    return PointGrid(points, _fill(points))


@compiled
def _cell(x: float, y: float, z: float) -> int:
    wrap = (1 << GRID_BITS) - 1
    i, j, k = int(np.floor(x / CELL_MM)), int(np.floor(y / CELL_MM)), int(np.floor(z / CELL_MM))
    return ((i & wrap) << GRID_BITS | j & wrap) << GRID_BITS | k & wrap


@compiled
def _fill(points: Floats) -> Ints:
    cells, ranks = np.zeros(1 << 3 * GRID_BITS, np.int32), np.zeros(1 << 3 * GRID_BITS, np.uint8)
    limit = (CELL_REACH * CELL_MM) ** 2
    for p in range(len(points)):
        px, py, pz = points[p, 0], points[p, 1], points[p, 2]
        for i in range(-CELL_REACH, CELL_REACH + 1):
            x = (np.floor(px / CELL_MM) + i + 0.5) * CELL_MM
            for j in range(-CELL_REACH, CELL_REACH + 1):
                y = (np.floor(py / CELL_MM) + j + 0.5) * CELL_MM
                for k in range(-CELL_REACH, CELL_REACH + 1):
                    z = (np.floor(pz / CELL_MM) + k + 0.5) * CELL_MM
                    rank = int(255 - ((x - px) ** 2 + (y - py) ** 2 + (z - pz) ** 2) * 255 / limit)
                    cell = _cell(x, y, z)
                    if rank > 0 and rank > ranks[cell]:
                        cells[cell], ranks[cell] = p + 1, rank
    return cells


@compiled
def _align(
    points: Floats,
    cells: Ints,
    poses: Floats,
    sides: Floats,
    probes: Floats,
    steps: int,
    tolerance: float,
) -> Floats:
    scores, system, row = np.empty(len(poses)), np.empty((7, 8)), np.empty(8)
    for h in range(len(poses)):
        m, score = poses[h], 0.0
        for step in range(steps + 1):
            scale = np.sqrt(m[0, 0] ** 2 + m[0, 1] ** 2 + m[0, 2] ** 2)
            score = 0.0
            system[:] = 0.0
            for p in range(len(probes)):
                a, b, c = probes[p, 0], probes[p, 1], probes[p, 2]
                x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
                y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
                z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
                q = cells[_cell(x, y, z)] - 1
                if q < 0:
                    continue
                dx, dy, dz = points[q, 0] - x, points[q, 1] - y, points[q, 2] - z
                u, v, w = points[q, 3], points[q, 4], points[q, 5]
                height = sides[h] * (u * dx + v * dy + w * dz) / scale
                for axis in range(3):  # the scan's normal in the probes' frame
                    turned = m[0, axis] * u + m[1, axis] * v + m[2, axis] * w
                    row[3 + axis] = sides[h] * turned / scale
                u, v, w = row[3], row[4], row[5]
                cosine = u * probes[p, 3] + v * probes[p, 4] + w * probes[p, 5]
                if cosine < LEAST_COSINE:
                    continue
                beside = max(dx * dx + dy * dy + dz * dz - (1.5 * CELL_MM) ** 2, 0.0)
                weight = 1 / (1 + (height**2 + beside) / tolerance**2)
                score += weight * cosine**4
                if step < steps:
                    row[0], row[1], row[2] = b * w - c * v, c * u - a * w, a * v - b * u
                    row[6], row[7] = a * u + b * v + c * w, height
                    for i in range(7):
                        for j in range(8):
                            system[i, j] += weight * row[i] * row[j]
            if step < steps:
                _move(m, system, scale, len(probes))
        scores[h] = score / len(probes)
    return scores


@compiled
def _move(pose: Floats, system: Floats, scale: float, count: int) -> None:
    """Solve the (7, 8) normal equations for a turn, a shift and a growth, and apply them."""
    for i in range(7):
        system[i, i] += DAMPING[i] * count / 8
    for i in range(7):
        for other in range(7):
            if other != i:
                factor = system[other, i] / system[i, i]
                for j in range(8):
                    system[other, j] -= factor * system[i, j]
    for i in range(7):
        system[i, 7] /= system[i, i]
    x, y, z = system[0, 7] / 2, system[1, 7] / 2, system[2, 7] / 2
    growth = min(max(scale * (1 + system[6, 7]), SCALE_RANGE[0]), SCALE_RANGE[1]) / scale
    twice = 2 / (1 + x * x + y * y + z * z)  # Cayley's rotation, applied to each row
    for i in range(3):
        a, b, c = pose[i, 0], pose[i, 1], pose[i, 2]
        pose[i, 3] += a * system[3, 7] + b * system[4, 7] + c * system[5, 7]
        u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
        pose[i, 0] = growth * (a + twice * (u + v * z - w * y))
        pose[i, 1] = growth * (b + twice * (v + w * x - u * z))
        pose[i, 2] = growth * (c + twice * (w + u * y - v * x))
