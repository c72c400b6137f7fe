"""A virtual face scanner: a fresh, noisy, posed mesh of a sculpted head."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from dsm.arrays import Floats, Ints, lengths
from dsm.head.anatomy import CLICKED_LABELS
from dsm.head.chart import CHART_MARGIN_MM, Chart, scanner_chart
from dsm.head.paint.face import colours_on
from dsm.head.paint.palette import Palette
from dsm.head.remesh import flip_edges, snap_to_contour, split_sides, twins
from dsm.head.sculpture import Head
from dsm.landmarks import Landmarks
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh
from dsm.surface.topology import edges

FINEST_MM = 0.25
COARSEST_MM = 10.0
CLICKING_ERROR_MM = 0.8
TILT_DEGREES = 6.0
SHIFT_MM = 15.0
# In units of the spacing. This lattice has about one point for each square of that side.
LATTICE_STEP = 1.1
JITTER = 0.2
LONGEST_EDGE = 2.0
REFINING_ROUNDS = 4
FLIPPING_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class VirtualScan:
    """A scan's `mesh`, its ten `landmarks` as if clicked, and the `truth`: the head in the scan's
    coordinates.
    """

    mesh: Mesh
    landmarks: Landmarks
    truth: Head


def scan_head(
    head: Head,
    rng: np.random.Generator,
    spacing_mm: float = 2.0,
    noise_mm: float = 0.1,
    any_pose: bool = False,
    palette: Palette | None = None,
) -> VirtualScan:
    """Scan `head` from ear to ear, with points about `spacing_mm` (0.25 to 10) apart in mid-face.
    `noise_mm` is the standard deviation of each coordinate of each vertex. The head is roughly
    upright, or with `any_pose` turned any way at all. With a `palette` the same scan is painted,
    with a colour at each vertex.
    """
    if not FINEST_MM <= spacing_mm <= COARSEST_MM:
        raise ValueError(f"spacing_mm must be {FINEST_MM:g} to {COARSEST_MM:g}, not {spacing_mm}")
    if not 0 <= noise_mm < np.inf:
        raise ValueError(f"noise_mm must be zero or more, not {noise_mm}")
    pose = _draw_pose(rng, any_pose)
    landmarks = Landmarks(head.landmarks.labels, pose(head.landmarks.points))
    truth = Head(head.mesh.with_vertices(pose(head.mesh.vertices)), landmarks)
    vertices, triangles = _resample(truth.mesh.vertices, rng, spacing_mm)

    order = rng.permutation(len(vertices))
    renumbered = np.argsort(order)
    mesh = Mesh(vertices[order] + rng.normal(0, noise_mm, (len(order), 3)), renumbered[triangles])

    clicked = truth.landmarks.points[: len(CLICKED_LABELS)]
    clicked = clicked + rng.normal(0, CLICKING_ERROR_MM, clicked.shape)
    if palette is not None:
        colours = colours_on(head, pose.inverse()(vertices[order]), spacing_mm, palette, rng)
        mesh = Mesh(mesh.vertices, mesh.triangles, colours)
    return VirtualScan(mesh, Landmarks(CLICKED_LABELS, clicked), truth)


def _draw_pose(rng: np.random.Generator, any_pose: bool) -> Similarity:
    if any_pose:
        rotation = Rotation.from_quat(rng.standard_normal(4))
    else:
        rotation = Rotation.from_rotvec(rng.normal(0, TILT_DEGREES, 3), degrees=True)
    return Similarity(rotation.as_matrix(), 1.0, rng.normal(0, SHIFT_MM, 3))


def _resample(skin: Floats, rng: np.random.Generator, spacing_mm: float) -> tuple[Floats, Ints]:
    """Lay a random lattice on the flat map, lift it to the skin, and split what is stretched."""
    chart = scanner_chart()
    places, triangles = _lattice(chart, rng, LATTICE_STEP * spacing_mm / _map_scale(chart, skin))
    places, triangles = _trim(chart, places, triangles)
    # Each row is a point of the skin, and then the longest edge allowed there.
    values = np.column_stack([skin, LONGEST_EDGE * spacing_mm * chart.coarseness])
    lifted = chart.interpolate(values, places)

    for _ in range(REFINING_ROUNDS):
        pairs = ((lifted[triangles[:, k]], lifted[triangles[:, k - 2]]) for k in range(3))
        by_side = [lengths((a - b)[:, :3]) > (a[:, 3] + b[:, 3]) / 2 for a, b in pairs]
        long = np.column_stack(by_side).ravel()
        triangles, ends = split_sides(triangles, long, len(places))
        middles = places[ends].mean(axis=1)
        places = np.vstack([places, middles])
        lifted = np.vstack([lifted, chart.interpolate(values, middles)])

    vertices = np.ascontiguousarray(lifted[:, :3])
    for _ in range(FLIPPING_ROUNDS):
        triangles = flip_edges(vertices, triangles, np.zeros(len(vertices), dtype=bool))
    return vertices, triangles


def _trim(chart: Chart, places: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """Cut a mesh on the map to what the scanner sees, along a smooth line."""
    margin = chart.margin_at(places)
    places, seen = snap_to_contour(places, triangles, margin, np.zeros(len(places), dtype=bool))
    moved_in = seen & (margin < 0)
    seen[moved_in] = chart.margin_at(places[moved_in]) > -CHART_MARGIN_MM
    triangles = triangles[seen[triangles].all(axis=1)]
    # A triangle with all its corners on the border is a sliver or a spike.
    border = np.zeros(len(places), dtype=bool)
    border[edges(triangles)[twins(triangles) < 0]] = True
    triangles = triangles[~border[triangles].all(axis=1)]
    return _compact(places, triangles)


def _compact(places: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """The same mesh without the points that no triangle uses."""
    used = np.bincount(triangles.ravel(), minlength=len(places)) > 0
    return places[used], (np.cumsum(used) - 1)[triangles]


def _map_scale(chart: Chart, skin: Floats) -> float:
    """Millimetres of mid-face skin for each unit of the map."""
    sample = chart.triangles[::16]
    on_skin = 2 * Mesh(skin, sample).areas() / chart.coarseness[sample[:, 0]] ** 2
    on_map = 1 / np.abs(np.linalg.det(chart.to_weights[::16]))
    return float(np.sqrt(on_skin.sum() / on_map.sum()))


def _lattice(chart: Chart, rng: np.random.Generator, step: float) -> tuple[Floats, Ints]:
    """A jittered triangular lattice at a random angle, over the whole map."""
    angle = rng.uniform(0, 2 * np.pi) + np.array([0, np.pi / 3])
    axes = step * np.column_stack([np.cos(angle), np.sin(angle)])
    mapped = chart.centres.data
    extent = mapped @ np.linalg.inv(axes)
    rows, columns = (np.arange(line.min() - 1, line.max() + 1) for line in extent.T)
    grid = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)
    places = (grid + rng.random(2)) @ axes + step * rng.uniform(-JITTER, JITTER, grid.shape)

    index = np.arange(len(grid)).reshape(len(rows), len(columns))
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[:-1, 1:], index[1:, 1:]
    triangles = np.stack([a, b, c, b, d, c], axis=-1).reshape(-1, 3)
    near = (places > chart.centres.mins - step) & (places < chart.centres.maxes + step)
    return _compact(places, triangles[near.all(axis=1)[triangles].all(axis=1)])
