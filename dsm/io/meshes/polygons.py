"""From the vertices and polygons that a file lists to a checked triangle mesh."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Floats, Ints, Mask
from dsm.io.files import Malformed
from dsm.surface.mesh import Mesh

Cells = tuple[NDArray[Any], Ints]  # All their corners in turn, and how many each has.

MAX_VERTICES = 20_000_000
MAX_TRIANGLES = 3 * MAX_VERTICES
UNFINISHED = "it seems cut off inside its last line; if it is whole, end it with a line break"
_POLYGON_CELLS, _STRIP_CELL, _LAST_LINE_CELL = (5, 7, 9), 6, 4


def check_vertex_count(count: int) -> None:
    """Refuse a scan beyond the size limit."""
    if count > MAX_VERTICES:
        raise Malformed(f"it claims {count:,} vertices, and the limit is {MAX_VERTICES:,}")


def check_triangle_count(count: int) -> None:
    """Refuse a scan beyond the size limit."""
    if count > MAX_TRIANGLES:
        raise Malformed(f"it claims {count:,} triangles, and the limit is {MAX_TRIANGLES:,}")


def polygon_mesh(vertices: Floats, corners: Ints | Floats, sizes: Ints, first: int = 0) -> Mesh:
    """The mesh of polygons with `sizes` corners each, whose vertex numbers count from `first`.

    Points and lines are left out.
    """
    triangles = fan_triangles(vertex_numbers(corners, len(vertices), first), sizes)
    if not len(triangles):
        raise Malformed("it has no triangles")
    return _mesh(vertices, triangles)


def point_cloud(vertices: Floats) -> Mesh:
    """The mesh of points alone."""
    return _mesh(vertices, np.empty((0, 3), np.int32))


def triangle_mesh(vertices: Floats, triangles: Ints | Floats) -> Mesh:
    """The mesh of (t, 3) unchecked triangles, or a point cloud if there are none."""
    return _mesh(vertices, vertex_numbers(triangles, len(vertices)))


def _mesh(vertices: Floats, triangles: Ints) -> Mesh:
    """Vertices that are a view of the file's bytes are copied, so that those can be freed."""
    check_vertex_count(len(vertices))
    if not len(vertices):
        raise Malformed("it has no points")
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        return Mesh(np.require(vertices, np.float64, ["C", "W"]), triangles)


def vertex_numbers(corners: Ints | Floats, count: int, first: int = 0) -> Ints:
    """Indices from 0 into `count` vertices, for `corners` that count from `first`."""
    corners = cast("Ints | Floats", corners.astype(corners.dtype.newbyteorder("="), copy=False))
    for extreme in (corners.min(), corners.max()) if corners.size else ():
        if not first <= extreme < count + first:
            raise Malformed(
                f"a face uses vertex {extreme:.0f}, which is out of range: "
                f"there are {count:,}, counted from {first}"
            )
    indices = corners.astype(np.int32, copy=not corners.flags.writeable)
    if corners.dtype.kind == "f" and (indices != corners).any():
        raise Malformed("a face has a vertex number that is not a whole number")
    return indices - first if first else indices


def fan_triangles(corners: NDArray[Any], sizes: Ints) -> NDArray[Any]:
    """(t, 3): each polygon as a fan about its first corner.

    So the triangles do not depend on the coordinates, and meshes in correspondence stay so.
    """
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts, steps = _steps(sizes)
    return np.asarray(corners[np.column_stack([starts, starts + steps + 1, starts + steps + 2])])


def strip_triangles(corners: NDArray[Any], sizes: Ints) -> NDArray[Any]:
    """(t, 3): the triangles of strips, without the empty ones that join strips up."""
    starts, steps = _steps(sizes)
    at, odd = starts + steps, steps % 2
    triangles = corners[np.column_stack([at + odd, at + 1 - odd, at + 2])]
    return np.asarray(triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)])


def cell_triangles(polygons: Cells, strips: Cells) -> NDArray[Any]:
    """(t, 3): the triangles of VTK's polygons, and then those of its strips."""
    fans, others = fan_triangles(*polygons), strip_triangles(*strips)
    return np.concatenate([fans, others]) if len(others) else fans


def grid_triangles(cells: Cells, types: NDArray[Any]) -> NDArray[Any]:
    """(t, 3): the triangles of an unstructured grid, whose cells have VTK's `types`."""
    corners, sizes = cells
    is_polygon, is_strip = np.isin(types, _POLYGON_CELLS), types == _STRIP_CELL
    if is_polygon.all():
        return fan_triangles(corners, sizes)
    if not (is_polygon | is_strip | (types <= _LAST_LINE_CELL)).all():
        raise Malformed("it has cells that are not polygons: extract its surface first")
    polygons, strips = ((corners[np.repeat(m, sizes)], sizes[m]) for m in (is_polygon, is_strip))
    return cell_triangles(polygons, strips)


def ended_lists(values: NDArray[Any]) -> tuple[Mask, Ints]:
    """For lists that each end in -1, the last perhaps not: which are items, and the lengths."""
    is_item = values != -1
    ends = np.flatnonzero(np.append(~is_item, is_item[-1:]))
    return is_item, np.diff(ends, prepend=-1) - 1


def offset_sizes(ends: NDArray[Any], total: int) -> Ints:
    """The lengths of lists that stop at `ends` among `total` items."""
    ends = ends if ends.dtype == np.int32 else ends.astype(np.int64)
    sizes = np.empty_like(ends)
    sizes[:1] = ends[:1]
    np.subtract(ends[1:], ends[:-1], out=sizes[1:])
    if min(sizes.min(initial=0), ends.min(initial=0)) < 0 or ends[-1:].sum() != total:
        raise Malformed("it is damaged: its faces do not match their offsets")
    return sizes


def _steps(sizes: Ints) -> tuple[Ints, Ints]:
    """For each triangle: where its polygon's corners start, and its number in that polygon."""
    sizes = sizes.astype(np.int64)
    counts = np.maximum(sizes - 2, 0)
    check_triangle_count(int(counts.sum()))
    starts = np.repeat(np.cumsum(sizes) - sizes, counts)
    return starts, np.arange(len(starts)) - np.repeat(np.cumsum(counts) - counts, counts)


def check_last_corner(text: bytes, mesh: Mesh, first: int = 0) -> None:
    """Refuse a text that stops, with no line break, in what may be half of a vertex number.

    The number is whole if a longer one would be out of range, or if it joins the last triangle
    to exactly one other along an edge.
    """
    if not len(mesh.triangles):
        return
    *others, last = mesh.triangles[-1].tolist()
    number = last + first
    if text.endswith((b" %d" % number, b"\t%d" % number)) and (
        0 < 10 * number < len(mesh.vertices) + first
    ):
        earlier = mesh.triangles[:-1]
        around = earlier[(earlier == last).any(axis=1)]
        if all(np.count_nonzero(around == other) != 1 for other in others):
            raise Malformed(UNFINISHED)
