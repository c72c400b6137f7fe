"""Where line segments cross a mesh (Möller and Trumbore 1997)."""

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled
from dsm.surface.closest import MAX_DEPTH, TriangleTree
from dsm.surface.mesh import corners_of


def crossings(tree: TriangleTree, starts: Floats, ends: Floats) -> Ints:
    """How many triangles, of either winding, lie between each of (n, 3) `starts` and its end."""
    starts, steps = (np.ascontiguousarray(each, dtype=float) for each in (starts, ends - starts))
    mesh = tree.mesh
    return _count(mesh.vertices, mesh.triangles, tree.spans, tree.boxes, tree.low, starts, steps)


@compiled
def _count(
    vertices: Floats,
    triangles: Ints,
    spans: Ints,
    boxes: Floats,
    low: Floats,
    starts: Floats,
    steps: Floats,
) -> Ints:
    counts, waiting = np.zeros(len(starts), np.int64), np.empty(MAX_DEPTH + 1, np.int64)
    for i in range(len(starts)):
        waiting[0], depth = 0, 1
        while depth:
            depth -= 1
            node, enters, leaves = waiting[depth], 0.0, 1.0
            for axis in range(3):
                start, step = starts[i, axis] - low[axis], steps[i, axis] or 1e-300
                one, other = (boxes[node, axis] - start), (boxes[node, axis + 3] - start)
                enters = max(enters, min(one / step, other / step))
                leaves = min(leaves, max(one / step, other / step))
            if enters > leaves:
                continue
            first, end = spans[node, 0], spans[node, 1]
            if end == 0:
                waiting[depth], waiting[depth + 1] = first, first + 1
                depth += 2
            for t in range(first, end):
                counts[i] += _crosses(vertices, triangles, t, starts[i], steps[i])
    return counts


@compiled
def _crosses(vertices: Floats, triangles: Ints, t: int, start: Floats, step: Floats) -> bool:
    a, b, c = corners_of(triangles, t)
    ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
    ux, uy, uz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
    vx, vy, vz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
    sx, sy, sz = start[0] - ax, start[1] - ay, start[2] - az
    dx, dy, dz = step[0], step[1], step[2]
    px, py, pz = dy * vz - dz * vy, dz * vx - dx * vz, dx * vy - dy * vx
    qx, qy, qz = sy * uz - sz * uy, sz * ux - sx * uz, sx * uy - sy * ux
    inverse = 1 / (ux * px + uy * py + uz * pz)  # infinite if parallel, which fails every test
    s, r = (sx * px + sy * py + sz * pz) * inverse, (dx * qx + dy * qy + dz * qz) * inverse
    along = (vx * qx + vy * qy + vz * qz) * inverse
    return bool(s >= 0 and r >= 0 and s + r <= 1 and 0 <= along <= 1)
