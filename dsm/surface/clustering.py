"""Simplification by vertex clustering on a uniform grid (Rossignac and Borrel 1993)."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from dsm.arrays import Floats, Ints, Mask, group_means, lengths
from dsm.compiled import compiled
from dsm.surface.mesh import Mesh, corners_of

CELL_BITS = 11  # for each axis
INDEX_BITS = 29
SAMPLES = 1000  # from which the middle of a mesh is found
CANCELLED = 0.1  # net area, as a share of what one side would have


def cluster_vertices(mesh: Mesh, side: float, keep: Mask | None = None) -> Mesh:
    """One vertex, at their mean, for the vertices to `keep` in each grid cell of this `side`.

    Seams close, and no hole opens. Vertices that are not finite, or that lie a thousand cells
    from the middle, stay as they are.
    """
    kept = slice(None) if keep is None else np.flatnonzero(keep)
    points = mesh.vertices[kept]
    own, cells = _grid_cells(points, side), np.full(len(mesh.vertices), -1, np.int32)
    cells[kept] = own
    colours = None
    if mesh.colours is not None:
        colours = group_means(own, mesh.colours[kept]).round().astype(np.uint8)
    return Mesh(group_means(own, points), between_cells(mesh.triangles, cells), colours)


def two_sided_share(mesh: Mesh, areas: Floats, side: float) -> float:
    """The share of the triangles' `areas` in grid cells whose normals cancel, as in a thin plate.

    Noise adds area and folds, but leaves a cell's net area as it was.
    """
    cell = _grid_cells(mesh.vertices.take(mesh.triangles[:, 0], axis=0), side)
    gross = np.bincount(cell, areas)
    net = lengths(group_means(cell, mesh.area_vectors())) * np.bincount(cell)
    return float(gross @ (net < CANCELLED * np.minimum(gross, side**2)) / gross.sum())


def doubly_curved(points: Floats, normals: Floats, areas: Floats, side: float) -> Floats:
    """For each oriented point, the determinant of the normals' scatter in the grid cells around it.

    It is zero on planes, along their edges and on cylinders, and 1/27 on a whole sphere.
    """
    cell = _grid_cells(points, side)
    products = (normals[:, :, None] * normals[:, None]).reshape(-1, 9) * areas[:, None]
    sums = group_means(cell, products) * np.bincount(cell)[:, None]
    one, other = KDTree(group_means(cell, points)).query_pairs(1.5 * side, output_type="ndarray").T
    near = sparse.coo_array((np.ones(len(one)), (one, other)), (len(sums),) * 2)
    scatter = (sums + near @ sums + near.T @ sums).reshape(-1, 3, 3)
    total = np.maximum(np.trace(scatter, axis1=1, axis2=2), 1e-300)
    return np.asarray(np.linalg.det(scatter / total[:, None, None])[cell])


def _grid_cells(points: Floats, side: float) -> Ints:
    """A number for each point, which those in the same grid cell share."""
    some = points[:: 1 + len(points) // SAMPLES]
    some = some[np.isfinite(some).all(axis=1)]
    keys = _keys(points, np.median(some, axis=0) if len(some) else np.zeros(3), side)
    keys.sort()
    return _numbered(keys)


@compiled
def _keys(points: Floats, middle: Floats, side: float) -> Ints:
    """Each point's cell, or else -1, above its index."""
    keys, per_axis = np.empty(len(points), np.int64), 1 << CELL_BITS
    for i in range(len(points)):
        code, is_inside = 0, True
        for axis in range(3):
            place = (points[i, axis] - middle[axis]) * (1 / side) + per_axis / 2
            is_inside &= 0 <= place < per_axis
            code = code << CELL_BITS | (int(place) if is_inside else 0)
        keys[i] = (code if is_inside else -1) << INDEX_BITS | i
    return keys


@compiled
def _numbered(keys: Ints) -> Ints:
    cells, count, last = np.empty(len(keys), np.int32), -1, -1
    for key in keys:
        cell = key >> INDEX_BITS
        count += (cell != last) | (cell < 0)
        cells[key & (1 << INDEX_BITS) - 1], last = count, cell
    return cells


@compiled
def between_cells(triangles: Ints, cells: Ints) -> Ints:
    """The triangles whose corners lie in three different `cells`, on those. Cell -1 is none."""
    result, count = np.empty((len(triangles), 3), np.int32), 0
    for t in range(len(triangles)):
        first, second, third = corners_of(triangles, t)
        a, b, c = cells[first], cells[second], cells[third]
        result[count, 0], result[count, 1], result[count, 2] = a, b, c
        count += (a != b) & (b != c) & (c != a) & (min(a, b, c) >= 0)
    return result[:count].copy()
