"""The fit's last stage: end on the scan's surface, smoothly, wherever there is data."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dsm.arrays import Floats, Ints, Mask, dots, lengths
from dsm.fitting.scan import Matches, PreparedScan
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm.surface.topology import adjacency, representatives, weld

STIFFNESS = (1.0, 0.25, 0.1, 0.1, 0.1, 0.1)  # of the neighbours' pull, in each round
SWEEPS = 8
REACH_MM = 3.0
SETTLED_MM = 0.25  # a vertex that has moved less than this keeps its match
SEEN_MM = 1.0
BESIDE_MM = 0.8  # a match farther to the side than this is the rim of something else


@dataclass(frozen=True, eq=False)
class Snapped:
    """The (v, 3) `vertices` on the scan, in the prior's frame; which were `seen`, and where.

    `gaps` are their distances from the scan, and `before` the matches of the smooth fit.
    """

    vertices: Floats
    seen: Mask
    places: SurfacePoints
    gaps: Floats
    before: Matches


@dataclass(frozen=True, eq=False)
class Snapper:
    """A base mesh's welded `triangles`, each vertex's twin on them, and its neighbours' mean."""

    triangles: Ints
    twins: Ints
    neighbours: sparse.csr_array

    def snap(self, vertices: Floats, scan: PreparedScan, pose: Similarity) -> Snapped:
        """Move a smooth fit along its normals, a little farther up any bump in each round."""
        normals = Mesh(vertices, self.triangles).normals()
        before = scan.match(vertices, normals, pose)
        offsets, facing, valid = before.offsets.copy(), before.normals.copy(), before.valid.copy()
        triangles, weights = before.triangles.copy(), before.places.weights.copy()
        lift, matched_at = np.zeros(len(vertices)), np.zeros(len(vertices))
        for stiffness in STIFFNESS:
            height = dots(offsets, facing)
            valid &= lengths(offsets - height[:, None] * facing) < BESIDE_MM + 0.3 * np.abs(height)
            wanted = matched_at + height / np.maximum(dots(facing, normals), 0.5)
            pull = valid / (1 + (height / REACH_MM) ** 2) ** 2
            for _ in range(SWEEPS):
                around = stiffness * (self.neighbours @ lift)
                lift = (pull * wanted + around) / (pull + stiffness * 1.01)
            stale = np.flatnonzero(np.abs(lift - matched_at) > SETTLED_MM)
            points = vertices[stale] + lift[stale, None] * normals[stale]
            again = scan.match(points, normals[stale], pose, triangles[stale])
            offsets[stale], facing[stale], valid[stale] = again.offsets, again.normals, again.valid
            triangles[stale], weights[stale] = again.triangles, again.places.weights
            matched_at[stale] = lift[stale]
        gaps = lengths(offsets - (lift - matched_at)[:, None] * normals)
        places = SurfacePoints(scan.tree.mesh.triangles[triangles], weights)[self.twins]
        moved = (vertices + lift[:, None] * normals)[self.twins]
        seen = valid & (gaps < SEEN_MM)
        return Snapped(moved, seen[self.twins], places, gaps[self.twins], before)


def snapper(surface: Mesh) -> Snapper:
    """Prepare a base mesh for snapping."""
    welded = weld(surface)
    joined = adjacency(welded)
    neighbours = sparse.diags_array(1 / np.maximum(joined.sum(axis=1), 1)) @ joined
    return Snapper(welded.triangles, representatives(surface), neighbours.tocsr())
