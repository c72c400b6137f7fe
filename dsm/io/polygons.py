"""From the vertices and polygons that a file lists to a checked triangle mesh."""

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.io.files import Malformed
from dsm.surface.mesh import Mesh

MAX_VERTICES = 20_000_000
UNFINISHED = "it seems cut off inside its last line; if it is whole, end it with a line break"


def check_vertex_count(count: int) -> None:
    """Refuse a scan beyond the size limit."""
    if count > MAX_VERTICES:
        raise Malformed(f"it claims {count:,} vertices, and the limit is {MAX_VERTICES:,}")


def polygon_mesh(vertices: Floats, corners: Ints | Floats, sizes: Ints, first: int = 0) -> Mesh:
    """The mesh of polygons with `sizes` corners each, whose vertex numbers count from `first`.

    A polygon becomes a fan about its first corner, so the triangles do not depend on the
    coordinates, and meshes in correspondence stay so. Points and lines are left out.
    """
    check_vertex_count(len(vertices))
    if sizes.max(initial=0) < 3:
        raise Malformed("it has no triangles" + " (it is a point cloud)" * bool(len(vertices)))
    for extreme in corners.min(), corners.max():
        if not first <= extreme < len(vertices) + first:
            raise Malformed(
                f"a face uses vertex {extreme:.0f}, which is out of range: "
                f"there are {len(vertices):,}, counted from {first}"
            )
    indices = corners.astype(np.int32, copy=False)
    if corners.dtype.kind == "f" and (indices != corners).any():
        raise Malformed("a face has a vertex number that is not a whole number")
    if (sizes != 3).any():
        indices = indices[_fans(sizes.astype(np.int64))]
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        return Mesh(vertices, (indices - first if first else indices).reshape(-1, 3))


def _fans(sizes: Ints) -> Ints:
    """(t, 3) positions in the list of all corners."""
    counts = np.maximum(sizes - 2, 0)
    hubs = np.repeat(np.cumsum(sizes) - sizes, counts)
    steps = np.arange(len(hubs)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.column_stack([hubs, hubs + steps + 1, hubs + steps + 2])


def check_last_corner(text: bytes, mesh: Mesh, first: int = 0) -> None:
    """Refuse a text that stops, with no line break, in what may be half of a vertex number.

    The number is whole if a longer one would be out of range, or if it joins the last triangle
    to exactly one other along an edge.
    """
    *others, last = mesh.triangles[-1].tolist()
    number = last + first
    if text.endswith((b" %d" % number, b"\t%d" % number)) and (
        0 < 10 * number < len(mesh.vertices) + first
    ):
        earlier = mesh.triangles[:-1]
        around = earlier[(earlier == last).any(axis=1)]
        if all(np.count_nonzero(around == other) != 1 for other in others):
            raise Malformed(UNFINISHED)
