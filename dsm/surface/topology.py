"""How a mesh's triangles join up."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dsm.arrays import Ints, Mask, dots
from dsm.compiled import compiled
from dsm.surface.mesh import Mesh, corners_of

ON_BORDER = 0.999  # barycentric weight on the border's vertices
NO_VOLUME = 1e-9  # what rounding leaves of the triangles' signed volumes, as a share


def edges(triangles: Ints) -> Ints:
    """The (3t, 2) directed edges: row 3i + j runs from corner j of triangle i to the next."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def adjacency(mesh: Mesh) -> sparse.csr_array:
    """A (v, v) matrix with a one for each pair of vertices that an edge joins."""
    start, end = edges(mesh.triangles).T
    joined = sparse.coo_array((np.ones(len(start)), (start, end)), (len(mesh.vertices),) * 2)
    return (joined + joined.T).tocsr().sign()


def border(mesh: Mesh) -> Mask:
    """Which vertices lie on an open edge."""
    return np.asarray(_unpaired_edges(mesh.triangles, len(mesh.vertices))[:, 0] != 0)


def largest_piece(mesh: Mesh) -> Mask:
    """The vertices of the connected piece with the most area."""
    piece = connected_components(adjacency(mesh), directed=False)[1]
    return np.asarray(piece == np.bincount(piece, mesh.vertex_areas()).argmax())


def representatives(mesh: Mesh, on_border: Mask | None = None) -> Ints:
    """For each vertex, the first one at the same place across a seam; most stand for themselves."""
    result = np.arange(len(mesh.vertices))
    rim = np.flatnonzero(border(mesh) if on_border is None else on_border)
    rim = rim[np.lexsort(mesh.vertices[rim].T)]
    is_first = np.ones(len(rim), dtype=bool)
    is_first[1:] = (mesh.vertices[rim[1:]] != mesh.vertices[rim[:-1]]).any(axis=1)
    result[rim] = rim[is_first][np.cumsum(is_first) - 1]
    return result


def weld(mesh: Mesh) -> Mesh:
    """Close the seams. Vertices and triangles keep their order, and the doubles go unused."""
    same = representatives(mesh)
    if (same == np.arange(len(same))).all():
        return mesh
    return Mesh(mesh.vertices, same[mesh.triangles])


def mend(mesh: Mesh, ignored: int = 0) -> tuple[Mesh, Mask]:
    """The mesh welded and oriented, and its border. A sound mesh is looked over only once.

    Uneven winding at up to `ignored` vertices is left as it is.
    """
    is_open, is_uneven = _unpaired_edges(mesh.triangles, len(mesh.vertices)).T != 0
    if (representatives(mesh, is_open) != np.arange(len(is_open))).any():
        mesh = weld(mesh)
        is_open, is_uneven = _unpaired_edges(mesh.triangles, len(mesh.vertices)).T != 0
    return orient(mesh) if (is_uneven & ~is_open).sum() > ignored else mesh, is_open.copy()


def is_double_sided(mesh: Mesh) -> bool:
    """Whether a closed mesh has no volume, as when each triangle is there in both windings."""
    vectors, corners = mesh.area_vectors(), mesh.vertices[mesh.triangles[:, 0]]
    cones = dots(vectors, corners - corners[0])
    return bool(abs(cones.sum()) < NO_VOLUME * np.abs(cones).sum())


def single_sided(mesh: Mesh) -> Mesh:
    """The mesh with one of the triangles that have the same corners. Vertices keep their order."""
    _, first, same = np.unique(mesh.vertices, axis=0, return_index=True, return_inverse=True)
    triangles = first[same.ravel()][mesh.triangles]
    once = np.unique(np.sort(triangles, axis=1), axis=0, return_index=True)[1]
    return Mesh(mesh.vertices, triangles[np.sort(once)])


def orient(mesh: Mesh) -> Mesh:
    """Wind each connected piece one way: the way that most of its triangles already are."""
    count = len(mesh.triangles)
    start, end = edges(mesh.triangles).astype(np.int64).T
    names = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(names, kind="stable")
    same = np.r_[False, names[order[1:]] == names[order[:-1]], False]
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])  # edges of exactly two triangles
    one, other = order[pairs], order[pairs + 1]
    turn, piece = agreement(count, one // 3, other // 3, start[one] == start[other])
    turn ^= np.bincount(piece, turn - 0.5)[piece] > 0
    return Mesh(mesh.vertices, np.where(turn[:, None], mesh.triangles[:, ::-1], mesh.triangles))


def agreement(count: int, one: Ints, other: Ints, clash: Mask) -> tuple[Mask, Ints]:
    """Which of so many things to turn over so that linked ones agree, and each one's piece.

    Link i joins `one[i]` to `other[i]`, and they `clash` if they now face opposite ways.
    """
    # Node i is thing i as it is, and node i + count the same turned over.
    ends = np.r_[one, one + count], np.r_[other + count * clash, other + count * ~clash]
    agree = sparse.coo_array((np.ones(len(ends[0])), ends), (2 * count,) * 2)
    side = connected_components(agree, directed=False)[1].reshape(2, count)
    return side[0] > side[1], side.min(axis=0)


@compiled
def _unpaired_edges(triangles: Ints, count: int) -> Ints:
    """Two hashes of each vertex's neighbours, which cancel to zero when its edges pair up.

    The first cancels if each edge is used twice, the second if it is used once in each direction.
    """
    hashes = np.zeros((count, 2), np.int64)
    for t in range(len(triangles)):
        a, b, c = corners_of(triangles, t)
        for vertex, after, before in ((a, b, c), (b, c, a), (c, a, b)):
            hashes[vertex, 0] ^= _hash(after) ^ _hash(before)
            hashes[vertex, 1] += _hash(after) - _hash(before)
    return hashes


@compiled
def _hash(vertex: np.uint32) -> np.int64:
    mixed = (np.int64(vertex) + 1) * 0x2545F4914F6CDD1D
    return mixed ^ mixed >> 29
