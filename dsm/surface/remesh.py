"""New triangles for the same surface."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from dsm.arrays import group_means, lengths, unit
from dsm.surface.closest import closest_points
from dsm.surface.clustering import between_cells, cluster_vertices
from dsm.surface.mesh import Mesh
from dsm.surface.sampling import farthest_points
from dsm.surface.topology import adjacency, border, edges

RELAXATIONS = 8
TURN = 2.5  # the spacings that a radian of it counts as
BLUR_PASSES = 2
LONGEST_EDGE = 0.5  # before clustering, as a share of the new spacing


def remesh(mesh: Mesh, count: int) -> Mesh:
    """A mesh of about `count` vertices on a connected surface: even, and finer where it curves.

    The vertices are the centres of a relaxed geodesic Voronoi diagram, and the triangles its dual.
    """
    spacing = np.sqrt(mesh.areas().sum() / count)
    fine = split_long_edges(mesh, LONGEST_EDGE * spacing)
    joined, normals = adjacency(fine), fine.normals()
    for _ in range(BLUR_PASSES):
        normals = unit(joined @ normals + normals)
    # Counting a turn of the normal as distance puts more vertices on lids, lips and nostrils.
    points = np.c_[fine.vertices, TURN * spacing * normals]
    start, end = joined.nonzero()
    graph = sparse.csr_array((lengths(points[start] - points[end]), (start, end)))
    seeds, areas = farthest_points(points, count), fine.vertex_areas()
    for _ in range(RELAXATIONS):
        source = dijkstra(graph, indices=seeds, min_only=True, return_predecessors=True)[2]
        cell = np.unique(source, return_inverse=True)[1]
        centres = group_means(cell, points, areas)
        order = np.lexsort((lengths(points - centres[cell]), cell))
        seeds = order[np.searchsorted(cell[order], np.arange(len(centres)))]
    vertices = closest_points(mesh, centres[:, :3]).points
    return _without_flaps(Mesh(vertices, between_cells(fine.triangles, cell.astype(np.int32))))


def smoothed(mesh: Mesh, passes: int, rim_only: bool = False) -> Mesh:
    """Move each vertex halfway to its neighbours' mean, `passes` times. Rims keep to rims."""
    rim, vertices = border(mesh), mesh.vertices
    start, end = adjacency(mesh).nonzero()
    kept = rim[start] & rim[end] if rim_only else ~rim[start] | rim[end]
    joined = sparse.csr_array((np.ones(kept.sum()), (start[kept], end[kept])), (len(rim),) * 2)
    counts = joined.sum(axis=1)[:, None]
    for _ in range(passes):
        vertices = vertices + (joined @ vertices - counts * vertices) / np.maximum(2 * counts, 1)
    return mesh.with_vertices(vertices)


def coarsen(mesh: Mesh, spacing: float) -> Mesh:
    """Vertex clustering on a grid of this `spacing`: quick, and uneven."""
    return _without_flaps(cluster_vertices(mesh, spacing))


def split_long_edges(mesh: Mesh, longest: float) -> Mesh:
    """Halve edges until none is longer than `longest`. The surface stays as it is."""
    finished, corners = [], mesh.vertices[mesh.triangles]
    while len(corners):
        sides = lengths(np.roll(corners, -1, axis=1) - corners)
        long = sides.max(axis=1) > longest
        finished.append(corners[~long])
        turned = (sides[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], turned[..., None], axis=1).swapaxes(0, 1)
        middle = (a + b) / 2
        corners = np.r_[np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)]
    vertices, index = np.unique(np.concatenate(finished).reshape(-1, 3), False, True, axis=0)
    return Mesh(vertices, index.reshape(-1, 3))


def fill_holes(mesh: Mesh, longest_rim: float) -> Mesh:
    """Close each hole whose rim is shorter than `longest_rim` with a fan of triangles."""
    start, end = edges(mesh.triangles).astype(np.int64).T
    is_open = ~np.isin(start << 32 | end, end << 32 | start)
    start, end = start[is_open], end[is_open]
    if not len(start):
        return mesh
    rims = sparse.coo_array((np.ones(len(start)), (start, end)), (len(mesh.vertices),) * 2)
    rim = np.unique(connected_components(rims, directed=False)[1][start], return_inverse=True)[1]
    small = np.bincount(rim, lengths(mesh.vertices[start] - mesh.vertices[end])) < longest_rim
    hubs = len(mesh.vertices) + np.cumsum(small) - 1
    fans = np.c_[end, start, hubs[rim]][small[rim]]
    vertices = np.r_[mesh.vertices, group_means(rim, mesh.vertices[start])[small]]
    return Mesh(vertices, np.r_[mesh.triangles, fans])


def _without_flaps(mesh: Mesh) -> Mesh:
    """Two triangles on the same three vertices face opposite ways, and cancel."""
    _, first, repeats = np.unique(np.sort(mesh.triangles, axis=1), True, False, True, axis=0)
    single = Mesh(mesh.vertices, mesh.triangles[first[repeats % 2 == 1]])
    return single.select(np.ones(len(mesh.vertices), dtype=bool))[0]
