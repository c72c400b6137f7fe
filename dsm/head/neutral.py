"""The neutral head: the one mesh that every subject's head is a deformation of."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import Delaunay, KDTree

from dsm.arrays import Floats, Ints, Mask, lengths, unit
from dsm.head.ears import RING_POINTS, ear_root, inside_root, loft_ear
from dsm.head.eyes import carve_eye, eye_guides
from dsm.head.form import CENTRE_MM, NECK_END_MM, direction, form
from dsm.head.mouth import carve_mouth, mouth_guides
from dsm.head.nose import with_nose
from dsm.head.remesh import flip_edges, relaxed, snap_to_contour, split_sides
from dsm.head.shaping import blob, curve, ramp
from dsm.surface.mesh import Mesh
from dsm.surface.topology import edges

SCALP_SPACING_MM = 5.5
FACE_SPACING_MM = 2.3
FEATURE_SPACING_MM = 0.95
LATTICE_ROWS = 44
REFINING_ROUNDS = 7
SETTLING_ROUNDS = 3
# How far back the face reaches, by height.
FACE_BORDER_MM: dict[float, float] = {
    -125: 72, -108: 54, -90: 40, -65: 28, -30: 22, 0: 24, 25: 33, 45: 48, 60: 68, 72: 100,
}  # fmt: skip
MIRROR = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class NeutralHead:
    """`face` marks the vertices of the face. `ear_rings` counts rings out from an ear's root."""

    mesh: Mesh
    face: Mask
    ear_rings: Ints


@cache
def neutral_head() -> NeutralHead:
    """The mirror-symmetric head of a young adult midway between the sexes. It is read-only."""
    skin, triangles = _refine(*_rough_half())
    within_face = skin[:, 2] - curve(skin[:, 1], FACE_BORDER_MM)
    skin, face = snap_to_contour(skin, triangles, within_face, skin[:, 0] == 0)
    half, triangles = _with_ear(carve_mouth(carve_eye(skin)), triangles)
    face = np.append(face, np.zeros(len(half) - len(skin), dtype=bool))
    rings = np.maximum((np.arange(len(half)) - len(skin)) // RING_POINTS + 1, 0)

    aside = half[:, 0] != 0
    mesh = _mirrored(half, triangles)
    mesh.vertices.flags.writeable = mesh.triangles.flags.writeable = False
    return NeutralHead(mesh, np.append(face, face[aside]), np.append(rings, rings[aside]))


def _solid(points: Floats) -> Floats:
    points = np.column_stack([np.abs(points[:, 0]), points[:, 1:]])
    return with_nose(points, form(points))


def _cast(origins: Floats, rays: Floats) -> Floats:
    """Where each ray from inside the head leaves it, by bisection."""
    reach = np.zeros((len(origins), 1))
    for step in 128 / 2.0 ** np.arange(15):
        reach[_solid(origins + (reach + step) * rays) < 0] += step
    return origins + reach * rays


def _rough_half() -> tuple[Floats, Ints, Mask]:
    """A coarse left half, and which vertices are pinned. It starts with the ear's open root."""
    root = ear_root()
    root = _cast(np.column_stack([np.zeros(len(root)), root[:, ::-1]]), np.array([1.0, 0, 0]))
    flat = np.vstack([eye_guides(), mouth_guides()])
    guides = _cast(np.column_stack([flat, np.full(len(flat), 40)]), np.array([0, 0, 1.0]))
    around = np.linspace(0, np.pi, 35)
    collar = _cast(
        np.tile([0, NECK_END_MM, -15], (len(around), 1)),
        direction(np.full_like(around, np.pi / 2), around),
    )
    fixed = np.vstack([root, collar, guides])

    lattice = _lattice(collar)
    clear = KDTree(fixed).query(lattice)[0] > 2.0
    clear &= lattice[:, 1] > NECK_END_MM + 3
    clear &= ~inside_root(lattice)
    vertices = np.vstack([fixed, lattice[clear]])
    vertices[np.abs(vertices[:, 0]) < 1e-6, 0] = 0

    rays = unit(vertices - CENTRE_MM)
    triangles = Delaunay(rays[:, [2, 0]] / (1 + rays[:, 1:2])).simplices
    in_ear = (triangles < len(root)).all(axis=1)
    in_collar = (vertices[triangles, 1] < NECK_END_MM + 1e-6).all(axis=1)
    return vertices, triangles[~in_ear & ~in_collar], np.arange(len(vertices)) < len(fixed)


def _lattice(collar: Floats) -> Floats:
    """Points on the skin in rows from the crown down to the `collar`."""
    x, y, z = (collar - CENTRE_MM).T
    lowest = np.arctan2(np.abs(x), z), np.arctan2(np.hypot(x, z), y)
    rays = []
    for share in np.arange(LATTICE_ROWS) / LATTICE_ROWS:
        azimuth = np.linspace(0, np.pi, 1 + round(LATTICE_ROWS * np.sin(share * 2.4)))
        rays.append(direction(share * np.interp(azimuth, *lowest), azimuth))
    return _cast(np.tile(CENTRE_MM, (sum(map(len, rays)), 1)), np.vstack(rays))


def _refine(vertices: Floats, triangles: Ints, pinned: Mask) -> tuple[Floats, Ints]:
    """Split, flip and relax until the triangles are even and of the wanted size."""
    features = KDTree(vertices[pinned & (vertices[:, 1] > NECK_END_MM + 1)][::3])
    for round_ in range(REFINING_ROUNDS + SETTLING_ROUNDS):
        spacing = _spacing(vertices, features)
        if round_ < REFINING_ROUNDS:
            a, b = edges(triangles).T
            guided = pinned[a] & pinned[b]
            long = lengths(vertices[a] - vertices[b]) > (0.72 + 0.3 * guided) * (
                spacing[a] + spacing[b]
            )
            long &= np.maximum(vertices[a, 1], vertices[b, 1]) > NECK_END_MM + 1e-6
            triangles, ends = split_sides(triangles, long, len(vertices))
            vertices = np.vstack([vertices, vertices[ends].mean(axis=1)])
            spacing = np.append(spacing, spacing[ends].mean(axis=1))
            pinned = np.append(pinned, np.zeros(len(ends), dtype=bool))
        on_midline = vertices[:, 0] == 0
        for _ in range(2):
            triangles = flip_edges(vertices, triangles, pinned)
            vertices[~pinned] = relaxed(vertices, triangles, spacing)[~pinned]
            vertices[on_midline, 0] = 0
        vertices[~pinned] = _project(vertices[~pinned])
        vertices[on_midline, 0] = 0
    return vertices, triangles


def _spacing(points: Floats, features: KDTree) -> Floats:
    face = ramp(lengths((points - (0, -22, 85)) / (100, 105, 90)), 1.25, 0.9)
    spacing = SCALP_SPACING_MM + (FACE_SPACING_MM - SCALP_SPACING_MM) * face
    nose = np.maximum(
        ramp(blob(points, (6, -38, 100), (17, 13, 24)), 0.1, 0.5),
        0.65 * blob(points, (0, -10, 100), (18, 30, 30)),
    )
    spacing += (FEATURE_SPACING_MM - spacing) * nose
    gaps = features.query(points, distance_upper_bound=20)[0]
    return np.asarray(np.minimum(spacing, FEATURE_SPACING_MM + 0.2 * gaps))


def _project(points: Floats) -> Floats:
    """Move points that are near the skin onto it, along its normal."""
    step_mm = 0.01
    level = _solid(points)
    slope = np.column_stack([_solid(points + step_mm * axis) - level for axis in np.eye(3)])
    slope[points[:, 0] == 0, 0] = 0
    rate = np.maximum(lengths(slope) / step_mm, 0.6)
    points = points - np.clip(level / rate, -2, 2)[:, None] * unit(slope)
    return np.asarray(points - np.clip(_solid(points) / rate, -1, 1)[:, None] * unit(slope))


def _with_ear(vertices: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    ear, ear_triangles = loft_ear(vertices[:RING_POINTS])
    if Mesh(ear, ear_triangles).area_vectors()[:, 0].sum() < 0:
        ear_triangles = ear_triangles[:, ::-1]
    index = np.append(np.arange(RING_POINTS), len(vertices) + np.arange(len(ear) - RING_POINTS))
    return np.vstack([vertices, ear[RING_POINTS:]]), np.vstack([triangles, index[ear_triangles]])


def _mirrored(vertices: Floats, triangles: Ints) -> Mesh:
    aside = vertices[:, 0] != 0
    image = np.where(aside, len(vertices) + np.cumsum(aside) - 1, np.arange(len(vertices)))
    return Mesh(
        np.vstack([vertices, vertices[aside] * MIRROR]),
        np.vstack([triangles, image[triangles[:, ::-1]]]),
    )
