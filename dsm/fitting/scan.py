"""A scan made ready for matching, and the matches of a model's points on it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dsm.arrays import Colours, Floats, Ints, Mask, lengths
from dsm.compiled import compiled
from dsm.errors import FitError
from dsm.shape import Similarity
from dsm.surface.closest import TriangleTree, triangle_tree
from dsm.surface.cloud import triangulate
from dsm.surface.cubes import merge_cubes
from dsm.surface.mesh import Mesh, SurfacePoints, corners_of
from dsm.surface.topology import border, mend

LEAST_COSINE = 0.3  # between the normals of a point and its match
ON_BORDER = 0.999  # barycentric weight on the border's vertices
SETTLED_MM = 0.25  # a point that has moved less than this keeps its match
LARGEST = 30.0  # times the area of a large triangle: one to a stray vertex counts for no more
AREA_SAMPLES = 2000  # triangles
MOST_TRIANGLES = 400_000  # of a scan that is not merged
MERGED_CUBES = 100_000  # whose faces have the scan's area
CANCELLED = 0.5  # the length of a blend of normals from two sides
MOST_JOINED = 0.015  # share of the area with such normals
PINCHES = 20  # vertices at which merging pinches the rim, so that it seems wound wrongly
SLACK = 0.05  # a match may be this much farther than the closest point

# Where each part begins in a match's table.
_ASKED, _FOUND, _FACING, _WEIGHTS, _RIM = 0, 3, 6, 9, 12


@dataclass(frozen=True, eq=False)
class Matches:
    """For each model point, in the model's frame: the way to the scan, and the normal there.

    `distances` are from point to point, and signed `heights` from point to plane. A match is
    `valid` unless it lies on the scan's border or faces the other way. The `triangles` and `table`
    are what the search found, in the scan's frame.
    """

    offsets: Floats
    normals: Floats
    distances: Floats
    heights: Floats
    valid: Mask
    triangles: Ints
    table: Floats

    def __getitem__(self, chosen: Mask) -> "Matches":
        return Matches(*(getattr(self, name)[chosen] for name in self.__annotations__))

    def weights(self, reach: float | Floats) -> Floats:
        """Robust weights (Geman and McClure): one on the scan, a quarter at distance `reach`."""
        return np.asarray(self.valid / (1 + (self.distances / reach) ** 2) ** 2)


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

    def match(
        self, points: Floats, normals: Floats, pose: Similarity, earlier: Matches | None = None
    ) -> Matches:
        """Match a model's (n, 3) points and normals, which `pose` puts on the scan.

        `earlier` matches, of these points or the leading ones, are kept unless they have moved.
        """
        placed = pose(points)
        table, triangles = np.empty((len(points), _RIM + 1)), np.full(len(points), -1, np.int32)
        known = 0 if earlier is None else len(earlier.table)
        if earlier is not None:
            table[:known], triangles[:known] = earlier.table, earlier.triangles
        due = _moved(placed, table[:known], SETTLED_MM * pose.scale)
        closest = self.tree.closest(placed.take(due, axis=0), triangles[due], SLACK)
        places, triangles[due] = closest.places, closest.triangles
        found = (closest.points, places.corners, places.weights)
        _enter(table, due, placed, *found, self.normals, self.border)
        seen_from = (np.ascontiguousarray(normals), np.ascontiguousarray(pose.rotation), pose.scale)
        return Matches(*_compare(table, placed, *seen_from), triangles, table)

    def places(self, matches: Matches) -> SurfacePoints:
        """Where on the scan the matches lie."""
        return SurfacePoints(
            self.tree.mesh.triangles[matches.triangles], matches.table[:, _WEIGHTS:_RIM]
        )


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
        scan = _whole(merge_cubes(source, cube, keep), PINCHES)
        some = _sample(source)
        closest = scan.tree.closest(some.vertices[some.triangles[:, 0]], slack=SLACK)
        joined = lengths(closest.places.interpolate(scan.normals)) < CANCELLED
        areas = _capped(some.areas()) * (closest.distances < cube)
        if areas @ joined < MOST_JOINED * areas.sum():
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
    drawn = mesh.triangles[
        np.random.default_rng(0).integers(len(mesh.triangles), size=AREA_SAMPLES)
    ]
    return Mesh(mesh.vertices, drawn[np.isfinite(mesh.vertices[drawn]).all(axis=(1, 2))])


def _capped(areas: Floats) -> Floats:
    real = areas[areas > 0]
    real = real[:: 1 + len(real) // AREA_SAMPLES]
    return np.minimum(areas, LARGEST * np.quantile(real, 0.98)) if len(real) else areas


@compiled
def _moved(placed: Floats, table: Floats, limit: float) -> Ints:
    """The points that are not in the table, or farther than the limit from where it has them."""
    due, count = np.empty(len(placed), np.int64), 0
    for i in range(len(placed)):
        square = np.inf
        if i < len(table):
            square = 0.0
            for axis in range(3):
                square += (placed[i, axis] - table[i, _ASKED + axis]) ** 2
        due[count] = i
        count += square > limit**2
    return due[:count]


@compiled
def _enter(
    table: Floats,
    rows: Ints,
    placed: Floats,
    found: Floats,
    corners: Ints,
    weights: Floats,
    normals: Floats,
    border: Mask,
) -> None:
    """Write what the search found into these rows of the table."""
    for n, i in enumerate(rows):
        a, b, c = corners_of(corners, n)
        u, v, w = weights[n, 0], weights[n, 1], weights[n, 2]
        table[i, _RIM] = u * border[a] + v * border[b] + w * border[c]
        for axis in range(3):
            table[i, _ASKED + axis], table[i, _FOUND + axis] = placed[i, axis], found[n, axis]
            table[i, _WEIGHTS + axis] = weights[n, axis]
            blend = u * normals[a, axis] + v * normals[b, axis] + w * normals[c, axis]
            table[i, _FACING + axis] = blend


@compiled
def _compare(
    table: Floats, placed: Floats, normals: Floats, rotation: Floats, scale: float
) -> tuple[Floats, Floats, Floats, Floats, Mask]:
    """The leading fields of `Matches`."""
    offsets, facing = np.empty_like(placed), np.empty_like(placed)
    distances, heights = np.empty(len(placed)), np.empty(len(placed))
    valid = np.empty(len(placed), np.bool_)
    for i in range(len(placed)):
        x, y = table[i, _FOUND] - placed[i, 0], table[i, _FOUND + 1] - placed[i, 1]
        z = table[i, _FOUND + 2] - placed[i, 2]
        u, v, w = table[i, _FACING], table[i, _FACING + 1], table[i, _FACING + 2]
        to_unit = 1 / max(np.sqrt(u * u + v * v + w * w), 1e-30)
        cosine = 0.0
        for axis in range(3):
            p, q, r = rotation[0, axis], rotation[1, axis], rotation[2, axis]
            offsets[i, axis] = (p * x + q * y + r * z) * (1 / scale)
            facing[i, axis] = (p * u + q * v + r * w) * to_unit
            cosine += facing[i, axis] * normals[i, axis]
        distances[i] = np.sqrt(x * x + y * y + z * z) * (1 / scale)
        heights[i] = (x * u + y * v + z * w) * to_unit * (1 / scale)
        valid[i] = (table[i, _RIM] < ON_BORDER) & (cosine > LEAST_COSINE)
    return offsets, facing, distances, heights, valid
