"""The fit's last stage: end on the scan's surface, smoothly, wherever there is data."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dsm.arrays import Floats, Ints, Mask, dots, lengths, unit
from dsm.fitting.scan import Matches, PreparedScan
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm.surface.topology import adjacency, border, representatives, weld

STIFFNESS = (1.0, 0.25, 0.1, 0.1)  # of the neighbours' pull, in each round
SWEEPS = 8
FADING = 0.01  # of a lift, with each edge into a hole
UNFOLDINGS = 8
FOLDED = 0.1  # cosine between a triangle's normal and the mean's
STEP_MM = 2.5  # a lift this high, reaching in from the rim, is hair, a collar or a hand
REACH_MM = 3.0
LEAST_COSINE = 0.5  # by which a height is divided
SETTLED_MM = 0.25  # a vertex that has moved less than this keeps its match
SEEN_MM = 1.0
BESIDE_MM = 0.8  # a match farther to the side than this is the rim of something else
SLOPE = 0.3  # how that allowance grows with the distance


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
    """A welded `mean` with its triangles' normals, and for each vertex: its twin on that mesh,
    whether it is on the `rim`, its triangles, and the row that averages its neighbours."""

    mean: Mesh
    facing: Floats
    twins: Ints
    rim: Mask
    fans: sparse.csr_array
    neighbours: sparse.csr_array

    def snap(self, vertices: Floats, scan: PreparedScan, pose: Similarity, covered: Mask) -> Snapped:
        """Move a smooth fit along its normals, a little farther up any bump in each round.

        Vertices known to be `covered`, as by hair, stay where they are.
        """
        normals = self.mean.with_vertices(vertices).normals()
        before = scan.match(vertices, normals, pose)
        targets, facing, valid = (
            vertices + before.offsets,
            before.normals.copy(),
            before.valid.copy(),
        )
        triangles, weights = before.triangles.copy(), before.places.weights.copy()
        matched_at = vertices.copy()

        def rematch(points: Floats) -> None:
            stale = np.flatnonzero(lengths(points - matched_at) > SETTLED_MM)
            again = scan.match(points[stale], normals[stale], pose, triangles[stale])
            matched_at[stale], targets[stale] = points[stale], points[stale] + again.offsets
            facing[stale], valid[stale] = again.normals, again.valid
            triangles[stale], weights[stale] = again.triangles, again.places.weights

        lift: Floats = np.zeros(len(vertices))
        for stiffness in STIFFNESS:
            offsets = targets - matched_at
            height = dots(offsets, facing)
            beside = np.sqrt(np.maximum(dots(offsets, offsets) - height**2, 0))
            valid &= ~covered & (beside < BESIDE_MM + SLOPE * np.abs(height))
            wanted = dots(matched_at - vertices, normals)
            wanted += height / np.maximum(dots(facing, normals), LEAST_COSINE)
            pull = valid / (1 + (height / REACH_MM) ** 2) ** 2
            total = pull + stiffness * (1 + FADING)
            own, shared = pull * wanted / total, stiffness / total
            for _ in range(SWEEPS):
                lift = own + shared * (self.neighbours @ lift)
            rematch(vertices + lift[:, None] * normals)
        foreign = covered | self.reaching_in(lift > SEEN_MM, lift > STEP_MM)
        moved = self._unfolded(vertices + (lift * ~foreign)[:, None] * normals)
        rematch(moved)
        valid &= ~foreign
        gaps = lengths(targets - moved)[self.twins]
        places = SurfacePoints(scan.tree.mesh.triangles[triangles], weights)[self.twins]
        return Snapped(
            moved[self.twins], valid[self.twins] & (gaps < SEEN_MM), places, gaps, before
        )

    def reaching_in(self, patches: Mask, seeds: Mask) -> Mask:
        """The patches that have a seed on the rim. Whatever skin surrounds is taken to be skin."""
        result, entries = np.zeros_like(patches), patches & seeds & self.rim
        if entries.any():
            inside = np.flatnonzero(patches)
            patch = connected_components(self.neighbours[inside][:, inside], directed=False)[1]
            result[inside] = np.isin(patch, patch[entries[inside]])
        return result

    def _unfolded(self, vertices: Floats) -> Floats:
        """Ease the corners of each turned-over triangle into line with their neighbours."""
        shift, suspects = vertices - self.mean.vertices, np.arange(len(self.facing))
        for _ in range(UNFOLDINGS):
            mesh = Mesh(self.mean.vertices + shift, self.mean.triangles[suspects])
            vectors = mesh.area_vectors()
            folded = dots(vectors, self.facing[suspects]) < FOLDED * lengths(vectors)
            corners = np.unique(mesh.triangles[folded])
            if not len(corners):
                break
            suspects = np.unique(self.fans[corners].indices)
            shift[corners] += 0.5 * ((self.neighbours @ shift)[corners] - shift[corners])
        return self.mean.vertices + shift


def snapper(surface: Mesh) -> Snapper:
    """Prepare a base mesh for snapping."""
    welded = weld(surface)
    joined = adjacency(welded)
    neighbours = sparse.diags_array(1 / np.maximum(joined.sum(axis=1), 1)) @ joined
    corners = welded.triangles.ravel()
    fans = sparse.csr_array(
        (np.ones(len(corners)), (corners, np.arange(len(corners)) // 3)),
        (len(welded.vertices), len(welded.triangles)),
    )
    facing, twins = unit(welded.area_vectors()), representatives(surface)
    return Snapper(welded, facing, twins, border(welded), fans, neighbours.tocsr())
