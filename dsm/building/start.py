"""The template that a build starts from: a base mesh with landmarks, in millimetres."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsm.arrays import Floats, Mask, lengths
from dsm.building.as_face import fit_as_face, outside_of, wound_as
from dsm.building.base import choose_base
from dsm.building.sizing import Measured, measure, typical_radius_mm, with_radius
from dsm.errors import BuildError, DsmError
from dsm.fitting.fit import Registrar
from dsm.fitting.given_landmarks import in_scan_axes, inliers
from dsm.fitting.prepare import PreparedScan, prepare
from dsm.fitting.settings import COARSE, DEFAULT
from dsm.fitting.source import Source
from dsm.landmarks import Landmarks
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.model.prior import FACE_RADIUS_MM, make_prior
from dsm.model.template import Template, pin
from dsm.parallel import Threads
from dsm.scan import Scan
from dsm.shape import centroid_size, generalised_procrustes
from dsm.surface.closest import closest_points
from dsm.surface.cloud import reconstruct
from dsm.surface.mesh import Mesh
from dsm.surface.topology import orient
from dsm.units import UNKNOWN, millimetres

SURVEY_SCANS = 16
SIZED_SCANS = 8  # to which a base mesh is fitted, to find its size
LANDMARK_RADIUS_MM = 50.0  # of a face's landmarks
LEAST_VERTICES, MOST_VERTICES = 100, 250_000
SIZING = replace(COARSE, starts=replace(COARSE.starts, usual_poses=2, most_poses=2))
OFF_SURFACE_MM = DEFAULT.landmarks.off_surface_mm
OFF_BASE_MM = 2 * OFF_SURFACE_MM  # a base mesh may be coarse, or trimmed


@dataclass(frozen=True, eq=False)
class Origin:
    """What a build may start from: a `base` mesh, a `model`, or for want of either a `face`."""

    base: Scan | None
    model: DenseSurfaceModel | None
    face: Template


def first_template(scans: Sequence[Scan], origin: Origin, threads: Threads) -> Template:
    """That of the given base, or else of the given model, a landmarked scan, or the face."""
    base = origin.base
    if base is None and origin.model is not None:
        return origin.model.template
    if base is None:
        return _from_scans(scans, origin.face, threads) or origin.face
    mesh = base.mesh()
    mesh = mesh if len(mesh.triangles) else reconstruct(mesh)
    if len(mesh.vertices) > MOST_VERTICES:
        raise BuildError(
            f"The base mesh has {len(mesh.vertices):,} vertices, and the limit is "
            f"{MOST_VERTICES:,}. Simplify it, or give no base and one is made from the scans."
        )
    if not np.isfinite(mesh.vertices).all():
        raise BuildError("The base mesh has vertices that are not finite.")
    surface, units = prepare(mesh), base.units or UNKNOWN
    if base.landmarks is not None and base.landmarks.placed.any():
        if base.landmarks.points.shape[1] != 3:
            raise BuildError("The base mesh's landmarks have two coordinates, not three.")
        face, as_large = origin.face, replace(base, units=FACE_RADIUS_MM / mesh.radius())
        if fit := fit_as_face(face, surface, as_large):
            mesh = outside_of(mesh, fit, face)
        template = _template(mesh, in_scan_axes(base.landmarks, surface))
        if mm := millimetres(units):
            return with_radius(template, mesh.radius() * mm)
        return _sized_by_scans(template, scans, origin.face, threads)
    guide = first_template(scans, replace(origin, base=None), threads)
    found = Registrar(Source(guide)).register(surface, Scan(mesh, units=units))
    if found.status == "failed":
        raise BuildError(
            f"The base mesh has no landmarks, and none could be found on it: {found.reason}. "
            "Put a landmark file of the same name beside it."
        )
    points = found.landmarks.points.copy()
    points[_off(mesh, points, OFF_SURFACE_MM)] = np.nan
    template = _template(wound_as(mesh, found.mesh), Landmarks(found.landmarks.labels, points))
    return with_radius(template, mesh.radius() * found.mm_per_unit)


def _template(mesh: Mesh, landmarks: Landmarks) -> Template:
    """A template that takes the mesh's units for millimetres."""
    if np.count_nonzero(mesh.vertex_areas()) < LEAST_VERTICES:
        raise BuildError(f"A base mesh needs {LEAST_VERTICES} vertices or more.")
    labels = tuple(np.array(landmarks.labels)[landmarks.placed].tolist())
    far = _off(mesh, landmarks.points[landmarks.placed], OFF_BASE_MM)
    if far.any():
        names = ", ".join(np.array(labels)[far])
        raise BuildError(f"These landmarks of the base mesh are far from its surface: {names}.")
    prior = make_prior(orient(mesh))
    pinned = pin(mesh, landmarks.points[landmarks.placed])
    return Template(prior, labels, pinned, np.arange(len(mesh.vertices)))


def _off(mesh: Mesh, points: Floats, limit_mm: float) -> Mask:
    """Which points are farther from a mesh than the limit, were it the size of a face."""
    return closest_points(mesh, points).distances > limit_mm / FACE_RADIUS_MM * mesh.radius()


def _sized_by_scans(
    template: Template, scans: Sequence[Scan], face: Template, threads: Threads
) -> Template:
    source = Source(template, SIZING)

    def measured(scan: Scan) -> Measured | None:
        surface = _prepared(scan)
        return measure(source, scan, surface) if surface else None

    survey = threads.map(measured, scans[:: max(-(-len(scans) // SIZED_SCANS), 1)])
    return with_radius(template, typical_radius_mm([e for e in survey if e], face))


def _from_scans(scans: Sequence[Scan], face: Template, threads: Threads) -> Template | None:
    """A template made of a typical landmarked scan, if there is one."""
    labels = usual_labels(scans)
    landmarked = [(s, s.landmarks.named_as(labels).select(labels)) for s in scans if s.landmarks]
    if len(labels) < 3:
        return None
    landmarked = [(scan, own) for scan, own in landmarked if own.points.shape[1] == 3]
    # The landmarks of the best-landmarked scan choose the base. The others are placed later.
    fullest = max(landmarked, key=lambda pair: pair[1].placed.sum())[1].placed
    labels = tuple(np.array(labels)[fullest].tolist())
    landmarked = [
        (scan, own.select(labels)) for scan, own in landmarked if own.placed[fullest].all()
    ]
    landmarked = landmarked[:: -(-len(landmarked) // SURVEY_SCANS)]
    surfaces = threads.map(_prepared, [scan for scan, _ in landmarked])
    survey = [
        (scan, surface, in_scan_axes(own, surface).points)
        for (scan, own), surface in zip(landmarked, surfaces, strict=True)
        if surface and len(labels) >= 3 and np.ptp(own.points, axis=0).any()
    ]
    if not survey:
        return None
    typical = _typical([points for _, _, points in survey])
    survey = [entry for entry in survey if _agreeing(entry[2], typical, entry[1]).all()]
    if not survey:
        raise BuildError(
            "No scan has a full set of landmarks that lie on its surface and not in one line. "
            "Check that the landmarks are in the scans' own units and axes."
        )
    configurations = np.array([points for _, _, points in survey])
    sizes = lengths(configurations.std(axis=1))
    mean = generalised_procrustes(configurations / sizes[:, None, None]).mean

    def skin_of(index: int) -> Mesh:
        """A face's outer skin, facing out. Both sides of anything else may be the subject."""
        scan, surface, _ = survey[index]
        as_large = replace(scan, units=LANDMARK_RADIUS_MM / sizes[index])
        fit = fit_as_face(face, surface, as_large)
        if fit is None:
            return surface.tree.mesh
        return outside_of(fit.start.scan.tree.mesh, fit, face)

    chosen, mesh = choose_base([each[1] for each in survey], configurations, mean, skin_of, threads)
    points = configurations[chosen].copy()
    points[_off(mesh, points, OFF_BASE_MM)] = np.nan
    radii = mesh.radius() * sizes / sizes[chosen]
    measured = [Measured(*each[:2], radius) for each, radius in zip(survey, radii, strict=True)]
    template = _template(mesh, Landmarks(labels, points))
    return with_radius(template, typical_radius_mm(measured, face))


def usual_labels(scans: Sequence[Scan]) -> tuple[str, ...]:
    """The commonest list of labels on the scans."""
    lists = Counter(
        scan.landmarks.labels
        for scan in scans
        if scan.landmarks and scan.landmarks.points.shape[1] == 3 and scan.landmarks.placed.any()
    )
    return max(lists, key=lambda labels: (lists[labels], len(labels)), default=())


def _typical(configurations: list[Floats]) -> Floats:
    """The configuration most like the others, at the size of a face's. A mean could be bent."""
    sized: list[Floats] = [
        c * LANDMARK_RADIUS_MM * np.sqrt(len(c)) / centroid_size(c) for c in configurations
    ]
    return max(sized, key=lambda one: sum(_agreeing(other, one).sum() for other in sized))


def _agreeing(given: Floats, mean: Floats, scan: PreparedScan | None = None) -> Mask:
    return inliers(given, mean, scan, DEFAULT.landmarks)[0]


def _prepared(scan: Scan) -> PreparedScan | None:
    try:
        return prepare(scan.mesh())
    except DsmError:  # it gets its reason when every scan is registered
        return None
