"""A scan made ready for matching, and the matches of a model's points on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dsm.arrays import Colours, Floats, Ints, Mask, dots, lengths, unit
from dsm.errors import FitError
from dsm.shape import Similarity
from dsm.surface.closest import TriangleTree, triangle_tree
from dsm.surface.cloud import triangulate
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm.surface.topology import border, mend

LEAST_COSINE = 0.3  # between the normals of a point and its match
ON_BORDER = 0.999  # barycentric weight on the border's vertices
SETTLED_MM = 0.25  # a point that has moved less than this keeps its match
LARGEST = 30.0  # times the area of a large triangle: one to a stray vertex counts for no more
SLACK = 0.05  # a match may be this much farther than the closest point

# The columns of a match's table.
_ASKED, _FOUND, _FACING, _WEIGHTS, _RIM = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 12), 12


@dataclass(frozen=True, eq=False)
class Matches:
    """For each model point, in the model's frame: the way to the scan, and the normal there.

    A match is `valid` unless it lies on the scan's border or faces the other way. The `triangles`
    and `table` are what the search found, in the scan's frame.
    """

    offsets: Floats
    normals: Floats
    valid: Mask
    triangles: Ints
    table: Floats

    @cached_property
    def distances(self) -> Floats:
        """From point to point."""
        return lengths(self.offsets)

    @cached_property
    def heights(self) -> Floats:
        """From point to plane, signed."""
        return dots(self.offsets, self.normals)

    def __getitem__(self, chosen: Mask) -> "Matches":
        return Matches(*(getattr(self, name)[chosen] for name in self.__annotations__))

    def weights(self, reach: float | Floats) -> Floats:
        """Robust weights (Geman and McClure): one on the scan, a quarter at distance `reach`."""
        return np.asarray(self.valid / (1 + (self.distances / reach) ** 2) ** 2)


@dataclass(frozen=True, eq=False)
class PreparedScan:
    """A welded, consistently wound scan, with its search tree. Make one with `prepare`."""

    tree: TriangleTree
    normals: Floats
    border: Mask
    areas: Floats
    colours: Colours | None

    def turned_inside_out(self) -> "PreparedScan":
        """The scan with its normals reversed."""
        return replace(self, normals=-self.normals)

    def match(
        self, points: Floats, normals: Floats, pose: Similarity, earlier: Matches | None = None
    ) -> Matches:
        """Match a model's (n, 3) points and normals, which `pose` puts on the scan.

        `earlier` matches, of these points or the leading ones, are kept unless they have moved.
        """
        placed = pose(points)
        table, triangles = np.empty((len(points), _RIM + 1)), np.full(len(points), -1, np.int32)
        stale = np.ones(len(points), dtype=bool)
        if earlier is not None:
            known = len(earlier.table)
            table[:known], triangles[:known] = earlier.table, earlier.triangles
            moved = lengths(placed[:known] - earlier.table[:, _ASKED])
            stale[:known] = moved > SETTLED_MM * pose.scale
        due = np.flatnonzero(stale)
        closest = self.tree.closest(placed[due], triangles[due], SLACK)
        places, triangles[due] = closest.places, closest.triangles
        facing, rim = unit(places.interpolate(self.normals)), places.interpolate(self.border)
        table[due] = np.column_stack([placed[due], closest.points, facing, places.weights, rim])
        found = table[:, _FACING] @ pose.rotation
        valid = (table[:, _RIM] < ON_BORDER) & (dots(found, normals) > LEAST_COSINE)
        offsets = (table[:, _FOUND] - placed) @ (pose.rotation / pose.scale)
        return Matches(offsets, found, valid, triangles, table)

    def places(self, matches: Matches) -> SurfacePoints:
        """Where on the scan the matches lie."""
        return SurfacePoints(
            self.tree.mesh.triangles[matches.triangles], matches.table[:, _WEIGHTS]
        )


def prepare(scan: Mesh) -> PreparedScan:
    """Close a scan's seams, mend its winding, and leave out triangles that are not finite."""
    if not len(scan.triangles):
        scan = triangulate(scan)
        if not len(scan.triangles):
            raise FitError("the scan's points do not form a surface")
    mended, rim = mend(scan)
    try:
        tree = triangle_tree(mended)
    except ValueError as error:
        raise FitError("the scan has no triangle with finite corners") from error
    if len(tree.mesh.triangles) < len(mended.triangles):
        rim = border(tree.mesh)
    vectors = tree.mesh.area_vectors()
    if not 0 < np.vdot(vectors, vectors) < np.inf:
        raise FitError("the scan has no area that can be measured")
    normals, areas = tree.mesh.normals(vectors), lengths(vectors)
    real = areas[areas > 0]
    areas = np.minimum(areas, LARGEST * np.quantile(real[:: 1 + len(real) // 2000], 0.98))
    return PreparedScan(tree, normals.astype(np.float32), rim, areas, scan.colours)
