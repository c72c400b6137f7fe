"""What a scanner sees of ICT-FaceKit's head: the face, and the margin around it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from dsm.arrays import Floats, Ints, Mask, dots, unit
from dsm.pretrained.ict.bridges import bridges
from dsm.surface.closest import closest_points, triangle_tree
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm.surface.remesh import remesh, split_long_edges
from dsm.surface.sampling import even_points, farthest_points
from dsm.surface.topology import adjacency, largest_piece

# The kit's parts, as ranges of its vertices. It has +y up and +z out of the face.
FACE = slice(0, 6706)
SKIN = slice(0, 11248)
SOCKETS = slice(11248, 14062)  # behind the lids and lips
EYEBALLS = (slice(21451, 22221), slice(23021, 23791))
NOSTRIL_ENDS = (4701, 5166)

LID_RINGS = 3  # of edges, from the socket to the first skin that shows
LIP_RINGS = 10
NOSTRIL_PLANE = (np.array([0, -3.0, 112.0]), np.array([0, 1, -0.35]))  # a point, and the way in
THROAT_MM = -86.0  # the face's lowest y
FACE_VERTICES = 7000
FINE_MM = 1.5  # the edges along the cut under the chin
TIE_BREAK_MM = 1e-3
EYE_DEPTH_MM = 5.0  # no point of the face lies deeper in an eyeball

MARGIN_MM = (3.0, 45.0)  # from the face
MARGIN_NODES = 600
MARGIN_CANDIDATES = 20_000
HAIRLINE_MM = 35.0  # the y of the pupils, and of the tops of the ears
NAPE_MM = -12.0  # the z behind the ears
COLLAR_MM = -115.0


@dataclass(frozen=True, eq=False)
class Face:
    """An even mesh's `triangles` and its vertices' `places` on the kit's head.

    `eyes` has, for each eye, the mesh's vertices near it and the triangles of the eyeball.
    """

    triangles: Ints
    places: SurfacePoints
    eyes: tuple[tuple[Ints, Ints], ...]

    def on(self, head: Floats) -> Floats:
        """The (v, 3) vertices for any shape of the head, on the eyeballs between the lids."""
        vertices = self.places.interpolate(head)
        for near, triangles in self.eyes:
            eyeball = Mesh(head, triangles)
            found = closest_points(eyeball, vertices[near])
            outwards = unit(found.places.interpolate(eyeball.normals()))
            sunk = dots(vertices[near] - found.points, outwards) < 0
            vertices[near[sunk]] = found.points[sunk]
        return vertices


def visible_face(head: Mesh) -> Face:
    """The face of the kit's neutral head, without the insides of its eyes, nose and mouth."""
    # The head is symmetric, and rounding, which differs between machines, must not settle ties.
    steps = np.arange(head.vertices.size).reshape(-1, 3)
    nudged = head.vertices + TIE_BREAK_MM * (steps**2 % 10_007 / 10_007 - 0.5)
    skin = _part(head.with_vertices(nudged), _among(head, FACE) & ~_hidden(head))
    closed = Mesh(nudged, np.r_[skin.triangles, bridges(skin)])
    fine = split_long_edges(closed, FINE_MM)
    fine = fine.select(fine.vertices[:, 1] > THROAT_MM)[0]
    even = remesh(fine.select(largest_piece(fine))[0], FACE_VERTICES)
    eyes = []
    for part in EYEBALLS:
        eyeball = _part(head, _among(head, part))
        near = closest_points(eyeball, even.vertices).distances < EYE_DEPTH_MM
        eyes.append((np.flatnonzero(near), eyeball.triangles))
    return Face(even.triangles, closest_points(closed, even.vertices).places, tuple(eyes))


def margin_places(head: Mesh, face: Mesh) -> SurfacePoints:
    """Evenly spread places around the face where no hair grows: ears, jaw and upper neck."""
    skin = _part(head, _among(head, SKIN) & ~_hidden(head))
    places = even_points(triangle_tree(skin).mesh, MARGIN_CANDIDATES)
    points = places.interpolate(head.vertices)
    gaps, (_, y, z) = closest_points(face, points).distances, points.T
    around = (gaps > MARGIN_MM[0]) & (gaps < MARGIN_MM[1])
    bare = np.flatnonzero(around & (y < HAIRLINE_MM) & (y > COLLAR_MM) & (z > NAPE_MM))
    return places[bare[farthest_points(points[bare], MARGIN_NODES)]]


def _hidden(head: Mesh) -> Mask:
    """The vertices on the inner sides of the lids and lips, and deep in the nostrils."""
    joined, points = adjacency(head), head.vertices
    sockets = np.flatnonzero(_among(head, SOCKETS))
    rings = dijkstra(joined, indices=sockets, min_only=True, unweighted=True)
    above = (points - NOSTRIL_PLANE[0]) @ NOSTRIL_PLANE[1] > 0
    piece = connected_components(adjacency(_part(head, above)), directed=False)[1]
    above_nose = points[:, 1] > points[NOSTRIL_ENDS[0], 1]
    inner = rings < np.where(above_nose, LID_RINGS, LIP_RINGS)
    return np.asarray(inner | np.isin(piece, piece[list(NOSTRIL_ENDS)]))


def _among(head: Mesh, part: slice) -> Mask:
    chosen = np.zeros(len(head.vertices), dtype=bool)
    chosen[part] = True
    return chosen


def _part(head: Mesh, keep: Mask) -> Mesh:
    """The triangles whose vertices are all kept, on the vertices as they are numbered."""
    return Mesh(head.vertices, head.triangles[keep[head.triangles].all(axis=1)])
