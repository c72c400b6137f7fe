"""The fit's last stage: end on the scan's surface, smoothly, wherever there is data."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dsm.arrays import Floats, Ints, Mask, dots, lengths, unit
from dsm.fitting.matching import Matches, match
from dsm.fitting.scan import PreparedScan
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

    def snap(
        self, vertices: Floats, scan: PreparedScan, pose: Similarity, covered: Mask
    ) -> Snapped:
        """Move a smooth fit along its normals, a little farther up any bump in each round.

        Vertices known to be `covered`, as by hair, stay where they are.
        """
        normals = self.mean.with_vertices(vertices).normals()
        before = matches = match(scan, vertices, normals, pose)
        lift: Floats = np.zeros(len(vertices))
        for turn, stiffness in enumerate(STIFFNESS):
            if turn:
                matches = match(scan, vertices + lift[:, None] * normals, normals, pose, matches)
            height = matches.heights
            wanted = lift + height / np.maximum(dots(matches.normals, normals), LEAST_COSINE)
            pull = (_beneath(matches) & ~covered) / (1 + (height / REACH_MM) ** 2) ** 2
            total = pull + stiffness * (1 + FADING)
            own, shared = pull * wanted / total, stiffness / total
            for _ in range(SWEEPS):
                lift = own + shared * (self.neighbours @ lift)
        foreign = covered | self.reaching_in(lift > SEEN_MM, lift > STEP_MM)
        moved = self._unfolded(vertices + (lift * ~foreign)[:, None] * normals)
        matches = match(scan, moved, normals, pose, matches)
        gaps = np.where(_beneath(matches), np.abs(matches.heights), matches.distances)
        seen, twins = _beneath(matches) & ~foreign & (gaps < SEEN_MM), self.twins
        return Snapped(moved[twins], seen[twins], matches.places(scan)[twins], gaps[twins], before)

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


def _beneath(matches: Matches) -> Mask:
    """Which valid matches lie straight above or below their vertex."""
    beside = np.sqrt(np.maximum(matches.distances**2 - matches.heights**2, 0))
    return np.asarray(matches.valid & (beside < BESIDE_MM + SLOPE * np.abs(matches.heights)))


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
