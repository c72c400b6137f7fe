"""Closing the openings of a surface, such as eyes and mouth, so that they can open and shut."""

import numpy as np

from dsm.arrays import Floats, Ints, lengths
from dsm.surface.mesh import Mesh
from dsm.surface.topology import edges


def bridges(mesh: Mesh) -> Ints:
    """The (t, 3) triangles that close every opening but the one with the longest rim.

    They add no vertex, and run across each opening's narrow way, like the rungs of a ladder.
    """
    points = mesh.vertices
    rims = sorted(_rims(mesh), key=lambda rim: lengths(np.diff(points[rim], axis=0)).sum())
    triangles = [triangle for rim in rims[:-1] for triangle in _ladder(rim, points)]
    return np.array(triangles, dtype=np.int32).reshape(-1, 3)


def _rims(mesh: Mesh) -> list[list[int]]:
    """Each opening's vertices, in the order in which triangles that close it would have them."""
    directed = {(start, end) for start, end in edges(mesh.triangles).tolist()}
    following = {end: start for start, end in directed if (end, start) not in directed}
    rims = []
    while following:
        rim = [min(following)]
        while (vertex := following.pop(rim[-1])) != rim[0]:
            rim.append(vertex)
        rims.append(rim)
    return rims


def _ladder(rim: list[int], points: Floats) -> list[tuple[int, int, int]]:
    """From one end of the opening to the other, always by the shorter of the two next rungs."""
    end = int(lengths(points[rim] - points[rim].mean(axis=0)).argmax())
    rim = rim[end:] + rim[:end]
    at, triangles = points[rim], [(rim[-1], rim[0], rim[1])]
    ahead, behind = 1, len(rim) - 1
    while behind - ahead > 1:
        if lengths(at[ahead + 1] - at[behind]) < lengths(at[behind - 1] - at[ahead]):
            triangles.append((rim[behind], rim[ahead], rim[ahead + 1]))
            ahead += 1
        else:
            triangles.append((rim[behind], rim[ahead], rim[behind - 1]))
            behind -= 1
    return triangles
