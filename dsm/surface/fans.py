"""Triangles from points with normals: each point proposes the Delaunay fan in its own plane.

The fans mostly agree. They are joined, best supported first, into a surface in which no two
triangles overlap at a corner (after Boltcheva and Lévy 2017).
"""

import numpy as np

from dsm.arrays import Floats, Ints, unit
from dsm.compiled import compiled

MOST_TRIANGLES = 14  # at one point
LARGEST_GAP = 12  # edges around a gap that is the sampling's and not a real hole
LEAST_COSINE = 0.0  # between the normals of a triangle's corners
TURN = 2 * np.pi
SLACK = 1e-9  # radians


def join_fans(points: Floats, normals: Floats, near: Ints) -> Ints:
    """(t, 3) triangles, anticlockwise about `normals`. `near` is (n, k), nearest first."""
    across = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    frames = np.stack([across, np.cross(normals, across), normals], axis=1)
    fans, sizes = _fans(points, frames, near)
    proposed, votes = _proposals(fans, sizes)
    wedges = np.empty((len(points), MOST_TRIANGLES, 2), np.int64)
    counts = np.zeros(len(points), np.int64)
    _add_all(proposed[np.argsort(-votes, kind="stable")], points, frames, wedges, counts)
    _close_gaps(points, wedges, counts)
    hubs, slots = np.nonzero(np.arange(MOST_TRIANGLES) < counts[:, None])
    triangles = np.column_stack([hubs, wedges[hubs, slots]])
    return np.asarray(triangles[(hubs < triangles[:, 1]) & (hubs < triangles[:, 2])])


@compiled
def _along(points: Floats, frames: Floats, i: int, j: int, axis: int) -> float:
    """A coordinate of point j in the frame of point i."""
    total = 0.0
    for a in range(3):
        total += (points[j, a] - points[i, a]) * frames[i, axis, a]
    return total


@compiled
def _square(points: Floats, i: int, j: int) -> float:
    total = 0.0
    for a in range(3):
        total += (points[j, a] - points[i, a]) ** 2
    return total


@compiled
def _fans(points: Floats, frames: Floats, near: Ints) -> tuple[Ints, Ints]:
    """Each point's pairs of successive Voronoi neighbours within its plane, and how many."""
    fans = np.empty((len(points), MOST_TRIANGLES, 2), np.int64)
    sizes = np.zeros(len(points), np.int64)
    # A corner of the cell is x, y and the neighbour whose bisector leaves it, or -1.
    cell, cut = np.empty((2 * near.shape[1] + 4, 3)), np.empty((2 * near.shape[1] + 4, 3))
    for i in range(len(points)):
        reach, size = np.sqrt(_square(points, i, near[i, -1])), 4
        for c in range(4):
            cell[c, 0] = reach if c in (0, 3) else -reach
            cell[c, 1], cell[c, 2] = reach if c < 2 else -reach, -1
        for j in near[i]:
            cosine = 0.0
            for a in range(3):
                cosine += frames[i, 2, a] * frames[j, 2, a]
            if j == i or cosine < LEAST_COSINE:
                continue
            x, y = _along(points, frames, i, j, 0), _along(points, frames, i, j, 1)
            limit, kept = _square(points, i, j) / 2, 0
            for c in range(size):
                d = c + 1 if c + 1 < size else 0
                here = cell[c, 0] * x + cell[c, 1] * y - limit
                there = cell[d, 0] * x + cell[d, 1] * y - limit
                if here <= 0 and kept < len(cut):
                    cut[kept, 0], cut[kept, 1], cut[kept, 2] = cell[c, 0], cell[c, 1], cell[c, 2]
                    kept += 1
                if (here <= 0) != (there <= 0) and kept < len(cut):
                    share = here / (here - there)
                    for a in range(2):
                        cut[kept, a] = cell[c, a] + share * (cell[d, a] - cell[c, a])
                    cut[kept, 2] = j if here <= 0 else cell[c, 2]
                    kept += 1
            cell, cut, size = cut, cell, kept
        for c in range(size):
            first, second = int(cell[c - 1 if c else size - 1, 2]), int(cell[c, 2])
            is_close = cell[c, 0] ** 2 + cell[c, 1] ** 2 < reach**2
            is_pair = first >= 0 and second >= 0 and first != second
            if is_pair and is_close and sizes[i] < MOST_TRIANGLES:
                fans[i, sizes[i], 0], fans[i, sizes[i], 1] = first, second
                sizes[i] += 1
    return fans, sizes


@compiled
def _after(wedges: Ints, counts: Ints, hub: int, first: int) -> int:
    """The third corner of the triangle that runs from `hub` to `first`, or -1."""
    for slot in range(counts[hub]):
        if wedges[hub, slot, 0] == first:
            return int(wedges[hub, slot, 1])
    return -1


@compiled
def _proposals(fans: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Each triangle of the fans once, and how many of its corners propose it."""
    triangles, votes = np.empty((sizes.sum(), 3), np.int64), np.empty(sizes.sum(), np.int8)
    count = 0
    for a in range(len(fans)):
        for slot in range(sizes[a]):
            b, c = fans[a, slot, 0], fans[a, slot, 1]
            by_b, by_c = _after(fans, sizes, b, c) == a, _after(fans, sizes, c, a) == b
            if not (by_b and b < a) and not (by_c and c < a):
                triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
                votes[count] = 1 + by_b + by_c
                count += 1
    return triangles[:count], votes[:count]


@compiled
def _add(wedges: Ints, counts: Ints, a: int, b: int, c: int) -> bool:
    """Add a triangle, unless one of its directed edges is taken or it backs on to another."""
    for hub, first in (a, b), (b, c), (c, a):
        if counts[hub] == MOST_TRIANGLES or _after(wedges, counts, hub, first) >= 0:
            return False
    if _after(wedges, counts, a, c) == b:
        return False
    for hub, first, second in (a, b, c), (b, c, a), (c, a, b):
        wedges[hub, counts[hub], 0], wedges[hub, counts[hub], 1] = first, second
        counts[hub] += 1
    return True


@compiled
def _add_all(triangles: Ints, points: Floats, frames: Floats, wedges: Ints, counts: Ints) -> None:
    """Add each triangle that overlaps no earlier one, as seen along its corners' normals."""
    spans, new = np.empty(wedges.shape), np.empty((3, 2))  # A wedge's start and width.
    for t in range(len(triangles)):
        is_free = True
        for corner in range(3):
            hub = triangles[t, corner]
            for side in range(2):
                j = triangles[t, (corner + side + 1) % 3]
                x, y = _along(points, frames, hub, j, 0), _along(points, frames, hub, j, 1)
                new[corner, side] = np.arctan2(y, x)
            width = new[corner, 1] - new[corner, 0]
            new[corner, 1] = width = width + TURN * (width < 0)
            is_free &= width < np.pi
            for slot in range(counts[hub]):
                ahead = new[corner, 0] - spans[hub, slot, 0]
                ahead += TURN * (ahead < 0)
                is_free &= spans[hub, slot, 1] - SLACK < ahead < TURN - width + SLACK
        if is_free and _add(wedges, counts, triangles[t, 0], triangles[t, 1], triangles[t, 2]):
            for corner in range(3):
                hub = triangles[t, corner]
                for side in range(2):
                    spans[hub, counts[hub] - 1, side] = new[corner, side]


@compiled
def _close_gaps(points: Floats, wedges: Ints, counts: Ints) -> None:
    """Fill each short loop of open edges, by the shortest diagonal first."""
    loop = np.empty(LARGEST_GAP, np.int64)
    for start in range(len(points)):
        for slot in range(counts[start]):
            loop[0], at, size = start, wedges[start, slot, 1], 1
            if _after(wedges, counts, start, at) >= 0:
                continue
            while at != start and at >= 0 and size < LARGEST_GAP:
                loop[size] = at
                at = _next_open(points, wedges, counts, loop[size - 1], at, start)
                size += 1
            while at == start and size >= 3:
                ear, shortest = 0, np.inf
                for k in range(size):
                    before, after = loop[(k - 1) % size], loop[(k + 1) % size]
                    is_new = before != after and _after(wedges, counts, after, before) < 0
                    if is_new and _square(points, before, after) < shortest:
                        ear, shortest = k, _square(points, before, after)
                before, after = loop[(ear - 1) % size], loop[(ear + 1) % size]
                if shortest == np.inf or not _add(wedges, counts, before, loop[ear], after):
                    break
                size -= 1
                for k in range(ear, size):
                    loop[k] = loop[k + 1]


@compiled
def _next_open(points: Floats, wedges: Ints, counts: Ints, last: int, hub: int, goal: int) -> int:
    """Where a missing edge from `hub` leads. Of several, the one that ends nearest `goal`."""
    best, nearest = -1, np.inf
    for slot in range(counts[hub]):
        end = wedges[hub, slot, 1]
        is_open = end != last and _after(wedges, counts, hub, end) < 0
        if is_open and _square(points, end, goal) < nearest:
            best, nearest = end, _square(points, end, goal)
    return best
