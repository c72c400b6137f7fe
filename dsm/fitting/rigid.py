"""Point-to-plane ICP (Chen and Medioni 1992) of thousands of poses, on a sample of a scan."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled
from dsm.fitting.settings import PoseSettings, Round

# The layout of the grid in which closest points are looked up.
CELL_MM = 4.0
CELL_REACH = 3  # a cell knows the points this many cells away
GRID_BITS = 7  # the grid wraps around, so a scan of any extent fits in it
INDEX_BITS = 20  # of a cell's entry
RANKS = 1000  # of nearness, in the bits above those


@dataclass(frozen=True, eq=False)
class PointGrid:
    """Oriented (n, 6) points, and in each cell's low bits one more than the nearest's index."""

    points: Floats
    cells: Ints

    def align(
        self, poses: Floats, sides: Floats, probes: Floats, stage: Round, settings: PoseSettings
    ) -> Floats:
        """Improve (h, 3, 4) similarity `poses` of (m, 6) oriented `probes` in place; score each.

        `sides` is -1 for a pose that takes the scan to be inside out, and otherwise 1. A score
        is one if every probe lies on the scan and faces as it does, to well within the tolerance.
        """
        probes = np.ascontiguousarray(probes[: stage.probes])
        steps, tolerance = stage.steps, stage.tolerance_mm
        limits = settings.least_cosine, settings.scale_range, np.array(settings.damping, float)
        return _align(self.points, self.cells, poses, sides, probes, steps, tolerance, *limits)


def point_grid(points: Floats) -> PointGrid:
    """Index (n, 6) oriented points."""
    return PointGrid(points, _fill(points))


@compiled
def _cell(i: int, j: int, k: int) -> np.uint64:
    wrap = (1 << GRID_BITS) - 1
    return np.uint64(((i & wrap) << GRID_BITS | j & wrap) << GRID_BITS | k & wrap)


@compiled
def _slab(coordinate: float) -> int:
    return int(np.floor(coordinate * (1 / CELL_MM)))


@compiled
def _fill(points: Floats) -> Ints:
    """A cell's high bits rank its point by nearness, so the largest entry is the one to keep."""
    cells = np.zeros(1 << 3 * GRID_BITS, np.int32)
    slabs, costs = np.empty(3, np.int64), np.empty((3, 2 * CELL_REACH + 1), np.int32)
    for p in range(len(points)):
        for axis in range(3):
            slabs[axis] = _slab(points[p, axis]) - CELL_REACH
            for i in range(2 * CELL_REACH + 1):
                gap = (slabs[axis] + i + 0.5 - points[p, axis] / CELL_MM) / CELL_REACH
                costs[axis, i] = int(gap**2 * RANKS) << INDEX_BITS
        x, y, z = slabs[0], slabs[1], slabs[2]
        for i in range(2 * CELL_REACH + 1):
            for j in range(2 * CELL_REACH + 1):
                entry = (RANKS << INDEX_BITS) - costs[0, i] - costs[1, j] + p + 1
                if entry > 0:
                    for k in range(2 * CELL_REACH + 1):
                        cell = _cell(x + i, y + j, z + k)
                        cells[cell] = max(cells[cell], entry - costs[2, k])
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
    least_cosine: float,
    scale_range: tuple[float, float],
    damping: Floats,
) -> Floats:
    scores, system, row = np.empty(len(poses)), np.empty((7, 8)), np.empty(8)
    placed, nearest = np.empty((len(probes), 3)), np.empty(len(probes), np.int32)
    met = np.empty(len(probes), np.uint32)
    for h in range(len(poses)):
        m, score = poses[h], 0.0
        for step in range(steps + 1):
            # Looking all the probes up first lets the processor wait for many cells at once.
            count = 0
            for p in range(len(probes)):
                a, b, c = probes[p, 0], probes[p, 1], probes[p, 2]
                x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
                y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
                z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
                placed[p, 0], placed[p, 1], placed[p, 2] = x, y, z
                nearest[p] = cells[_cell(_slab(x), _slab(y), _slab(z))] & (1 << INDEX_BITS) - 1
            for p in range(len(probes)):
                met[count] = p
                count += nearest[p] > 0
            scale = np.sqrt(m[0, 0] ** 2 + m[0, 1] ** 2 + m[0, 2] ** 2)
            score, back = 0.0, sides[h] / scale
            system[:] = 0.0
            for n in range(count):
                at = met[n]
                q = np.uint32(nearest[at] - 1)
                dx, dy = points[q, 0] - placed[at, 0], points[q, 1] - placed[at, 1]
                dz = points[q, 2] - placed[at, 2]
                x, y, z = back * points[q, 3], back * points[q, 4], back * points[q, 5]
                u = m[0, 0] * x + m[1, 0] * y + m[2, 0] * z  # the scan's normal, as probes see it
                v = m[0, 1] * x + m[1, 1] * y + m[2, 1] * z
                w = m[0, 2] * x + m[1, 2] * y + m[2, 2] * z
                height = x * dx + y * dy + z * dz
                cosine = u * probes[at, 3] + v * probes[at, 4] + w * probes[at, 5]
                beside = max(dx * dx + dy * dy + dz * dz - (1.5 * CELL_MM) ** 2, 0.0)
                weight = (cosine >= least_cosine) / (1 + (height**2 + beside) * tolerance**-2)
                score += weight * cosine**4
                if step < steps:
                    a, b, c = probes[at, 0], probes[at, 1], probes[at, 2]
                    row[0], row[1], row[2] = b * w - c * v, c * u - a * w, a * v - b * u
                    row[3], row[4], row[5] = u, v, w
                    row[6], row[7] = a * u + b * v + c * w, height
                    for i in range(7):
                        for j in range(i, 8):
                            system[i, j] += weight * row[i] * row[j]
            if step < steps:
                for i in range(7):
                    system[i, i] += damping[i] * len(probes) / 8
                _update(m, system, scale, scale_range)
        scores[h] = score / len(probes)
    return scores


@compiled
def _update(pose: Floats, system: Floats, scale: float, scale_range: tuple[float, float]) -> None:
    """Solve the (7, 8) normal equations, upper half given, and apply the step to the pose."""
    for i in range(7):
        for below in range(i + 1, 7):
            factor = system[i, below] / system[i, i]
            for j in range(below, 8):
                system[below, j] -= factor * system[i, j]
    for i in range(6, -1, -1):
        for j in range(i + 1, 7):
            system[i, 7] -= system[i, j] * system[j, 7]
        system[i, 7] /= system[i, i]
    x, y, z = system[0, 7] / 2, system[1, 7] / 2, system[2, 7] / 2
    scaling = min(max(scale * (1 + system[6, 7]), scale_range[0]), scale_range[1]) / scale
    twice = 2 / (1 + x * x + y * y + z * z)  # Cayley's rotation, applied to each row
    for i in range(3):
        a, b, c = pose[i, 0], pose[i, 1], pose[i, 2]
        pose[i, 3] += a * system[3, 7] + b * system[4, 7] + c * system[5, 7]
        u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
        pose[i, 0] = scaling * (a + twice * (u + v * z - w * y))
        pose[i, 1] = scaling * (b + twice * (v + w * x - u * z))
        pose[i, 2] = scaling * (c + twice * (w + u * y - v * x))
