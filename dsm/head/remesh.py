"""Steps that even out a triangulation: split long edges, flip thin pairs, relax vertices.

Unlike `dsm.surface.remesh`, they keep each vertex and its number, and leave no cracks.
"""

import numpy as np

from dsm.arrays import Floats, Ints, Mask, dots, unit
from dsm.surface.mesh import Mesh
from dsm.surface.topology import edges

KEY_BASE = 1 << 31
LEAST_GAIN = 1e-3  # of a flip, in the summed cosines of the angles that face the edge


def twins(triangles: Ints) -> Ints:
    """For each side, the side of the neighbouring triangle that runs along it, or -1."""
    keys = _keys(*edges(triangles).T)
    order = np.argsort(keys)
    same = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    result = np.full(len(keys), -1)
    result[order[same]], result[order[same + 1]] = order[same + 1], order[same]
    return result


def split_sides(triangles: Ints, marked: Mask, count: int) -> tuple[Ints, Ints]:
    """Halve the `marked` sides of a mesh of `count` vertices. Mark an edge on both its sides.

    Returns the triangles, and the (n, 2) ends of the edge of each new vertex, `count` onwards.
    """
    keys, index = np.unique(_keys(*edges(triangles)[marked].T), return_inverse=True)
    middles = np.full(triangles.shape, -1)
    middles[marked.reshape(-1, 3)] = count + index
    done = []
    while len(triangles):
        whole = (middles[:, 0] < 0) & (middles[:, 1] < 0) & (middles[:, 2] < 0)
        done.append(triangles[whole])
        triangles, middles = triangles[~whole], middles[~whole]
        turn = (middles.argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles, turn, axis=1).T
        ab, bc, ca = np.take_along_axis(middles, turn, axis=1).T
        none = np.full(len(a), -1)
        triangles = np.hstack([[a, ab, c], [ab, b, c]]).T
        middles = np.hstack([[none, none, ca], [none, bc, none]]).T
    return np.vstack(done), np.column_stack(np.divmod(keys, KEY_BASE))


def flip_edges(vertices: Floats, triangles: Ints, pinned: Mask) -> Ints:
    """One round of flips towards a Delaunay mesh. Edges between `pinned` vertices stay."""
    twin = twins(triangles)
    starts, ends = edges(triangles).T
    apexes = triangles[:, [2, 0, 1]].ravel()
    ways = [unit(vertices[triangles[:, k - 2]] - vertices[triangles[:, k]]) for k in range(3)]
    cosines = -np.column_stack([dots(ways[k - 1], ways[k - 2]) for k in range(3)]).ravel()
    gain = -(cosines + cosines[twin])
    wanted = (twin > np.arange(len(twin))) & (gain > LEAST_GAIN) & ~(pinned[starts] & pinned[ends])
    side = np.flatnonzero(wanted)
    taken, new = np.sort(_keys(starts, ends)), _keys(apexes[side], apexes[twin[side]])
    side = side[taken.take(np.searchsorted(taken, new), mode="clip") != new]

    best = np.zeros(len(triangles))
    gain = gain[side] + 1e-12 * side
    for owner in (side // 3, twin[side] // 3):
        np.maximum.at(best, owner, gain)
    side = side[(best[side // 3] == gain) & (best[twin[side] // 3] == gain)]
    flipped = triangles.copy()
    flipped[side // 3] = np.column_stack([starts[side], apexes[twin[side]], apexes[side]])
    flipped[twin[side] // 3] = np.column_stack([ends[side], apexes[side], apexes[twin[side]]])
    return flipped


def relaxed(vertices: Floats, triangles: Ints, spacing: Floats) -> Floats:
    """Each vertex at the centre of its triangles, drawn to where the wanted `spacing` is small."""
    weights = Mesh(vertices, triangles).areas() / spacing[triangles].mean(axis=1) ** 3
    centres = sum(vertices.take(corner, axis=0) for corner in triangles.T) / 3
    terms = np.column_stack([centres * weights[:, None], weights]).repeat(3, axis=0)
    sums = np.column_stack(
        [np.bincount(triangles.ravel(), term, len(vertices)) for term in terms.T]
    )
    return np.asarray(sums[:, :3] / sums[:, 3:])


def snap_to_contour(
    vertices: Floats, triangles: Ints, level: Floats, held: Mask
) -> tuple[Floats, Mask]:
    """Slide vertices along edges to where `level` is zero, so that edges trace that contour.

    A `held` vertex slides only towards another. Returns the vertices, and which are on the contour
    or on its positive side.
    """
    cut = edges(triangles)
    cut = cut[level[cut[:, 0]] * level[cut[:, 1]] < 0]
    a, b = np.vstack([cut, cut[:, ::-1]]).T
    share = level[a] / (level[a] - level[b])
    snapped, moved = vertices.copy(), np.zeros(len(vertices), dtype=bool)
    for edge in np.lexsort([share, ~(held[a] & held[b])]):
        start, end = a[edge], b[edge]
        if not (moved[start] or moved[end]) and (held[end] or not held[start]):
            snapped[start] += share[edge] * (vertices[end] - vertices[start])
            moved[start] = True
    return snapped, moved | (level >= 0)


def _keys(starts: Ints, ends: Ints) -> Ints:
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    return np.asarray(low.astype(np.int64) * KEY_BASE + high)
