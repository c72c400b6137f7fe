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
from dsm.surface.topology import border, orient, weld

LEAST_COSINE = 0.3  # between the normals of a point and its match
ON_BORDER = 0.999  # barycentric weight on the border's vertices


@dataclass(frozen=True, eq=False)
class Matches:
    """For each model point, in the model's frame: the way to the scan, and the normal there.

    A match is `valid` unless it lies on the scan's border or faces the other way.
    """

    offsets: Floats
    normals: Floats
    valid: Mask
    places: SurfacePoints
    triangles: Ints

    @cached_property
    def distances(self) -> Floats:
        """From point to point."""
        return lengths(self.offsets)

    @property
    def heights(self) -> Floats:
        """From point to plane, signed."""
        return dots(self.offsets, self.normals)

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
        self, points: Floats, normals: Floats, pose: Similarity, guess: Ints | None = None
    ) -> Matches:
        """Match a model's (n, 3) points and normals, which `pose` puts on the scan."""
        closest = self.tree.closest(pose(points), guess)
        found = unit(closest.places.interpolate(self.normals)) @ pose.rotation
        inside = closest.places.interpolate(self.border) < ON_BORDER
        valid = inside & (dots(found, normals) > LEAST_COSINE)
        offsets = pose.inverse()(closest.points) - points
        return Matches(offsets, found, valid, closest.places, closest.triangles)


def prepare(scan: Mesh) -> PreparedScan:
    """Close a scan's seams, mend its winding, and leave out triangles that are not finite."""
    if not len(scan.triangles):
        scan = triangulate(scan)
        if not len(scan.triangles):
            raise FitError("the scan's points do not form a surface")
    try:
        tree = triangle_tree(orient(weld(scan)))
    except ValueError as error:
        raise FitError("the scan has no triangle with finite corners") from error
    vectors = tree.mesh.area_vectors()
    if not vectors.any():
        raise FitError("the scan has no area")
    normals, areas = tree.mesh.normals(vectors), lengths(vectors)
    return PreparedScan(tree, normals.astype(np.float32), border(tree.mesh), areas, scan.colours)
