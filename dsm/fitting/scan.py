"""A scan made ready for matching."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dsm.arrays import Colours, Floats, Mask, lengths
from dsm.errors import FitError
from dsm.surface.closest import TriangleTree, triangle_tree
from dsm.surface.cloud import triangulate
from dsm.surface.clustering import cluster_vertices, two_sided_share
from dsm.surface.mesh import Mesh
from dsm.surface.topology import border, mend

LARGEST = 30.0  # times the area of a large triangle: one to a stray vertex counts for no more
AREA_SAMPLES = 2000  # triangles
MOST_TRIANGLES = 400_000  # of a scan that is not merged
MERGED_CUBES = 100_000  # whose faces have the scan's area
PLATE_CUBES = 3  # the scale at which thin plates are sought
MOST_JOINED = 0.015  # share of the area that may lie in them
PINCHES = 20  # vertices at which merging pinches the rim, so that it seems wound wrongly


@dataclass(frozen=True, eq=False)
class PreparedScan:
    """A welded, consistently wound scan, with its search tree. Make one with `prepare`.

    The vertices of a very fine `source` are merged in cubes of side `cube`, which is else zero.
    """

    tree: TriangleTree
    normals: Floats
    border: Mask
    areas: Floats
    colours: Colours | None
    source: Mesh | None = None
    cube: float = 0.0

    def around(self, centre: Floats, reach: float, cube: float) -> "PreparedScan":
        """The part of a merged scan within `reach` of a point, merged in other cubes."""
        assert self.source is not None
        return _merged(self.source, cube, lengths(self.source.vertices - centre) < reach)

    def turned_inside_out(self) -> "PreparedScan":
        """The scan with its normals reversed."""
        return replace(self, normals=-self.normals)


def prepare(scan: Mesh) -> PreparedScan:
    """Close a scan's seams, mend its winding, and leave out triangles that are not finite."""
    if not len(scan.triangles):
        scan = triangulate(scan)
        if not len(scan.triangles):
            raise FitError("the scan's points do not form a surface")
    if len(scan.triangles) > MOST_TRIANGLES:
        area = _capped(_sample(scan).areas()).sum() * len(scan.triangles) / AREA_SAMPLES
        if area > 0:
            return _merged(scan, float(np.sqrt(area / MERGED_CUBES)))
    return _whole(scan)


def _merged(source: Mesh, cube: float, keep: Mask | None = None) -> PreparedScan:
    """Merging would join the two sides of a thin plate, so such a scan stays whole."""
    with suppress(FitError):
        scan = _whole(cluster_vertices(source, cube, keep), PINCHES)
        if two_sided_share(scan.tree.mesh, scan.areas, PLATE_CUBES * cube) < MOST_JOINED:
            return replace(scan, source=source, cube=cube)
    return _whole(source)


def _whole(scan: Mesh, ignored: int = 0) -> PreparedScan:
    mended, rim = mend(scan, ignored)
    try:
        tree = triangle_tree(mended)
    except ValueError as error:
        raise FitError("the scan has no triangle with finite corners") from error
    if len(tree.mesh.triangles) < len(mended.triangles):
        rim = border(tree.mesh)
    vectors = tree.mesh.area_vectors()
    if not 0 < np.vdot(vectors, vectors) < np.inf:
        raise FitError("the scan has no area that can be measured")
    normals = tree.mesh.normals(vectors).astype(np.float32)
    return PreparedScan(tree, normals, rim, _capped(lengths(vectors)), scan.colours)


def _sample(mesh: Mesh) -> Mesh:
    """The finite ones among some triangles drawn at random, the same each time."""
    rng = np.random.default_rng(0)
    drawn = mesh.triangles[rng.integers(len(mesh.triangles), size=AREA_SAMPLES)]
    return Mesh(mesh.vertices, drawn[np.isfinite(mesh.vertices[drawn]).all(axis=(1, 2))])


def _capped(areas: Floats) -> Floats:
    real = areas[areas > 0]
    real = real[:: 1 + len(real) // AREA_SAMPLES]
    return np.minimum(areas, LARGEST * np.quantile(real, 0.98)) if len(real) else areas
