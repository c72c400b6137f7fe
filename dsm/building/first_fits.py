"""Each scan's first fit, with a template that has learned nothing from it yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from dsm.arrays import Floats
from dsm.building.gathering import Example
from dsm.building.margin import WIDTH_MM
from dsm.building.start import usual_labels
from dsm.fitting.attempt import Attempt
from dsm.fitting.given_landmarks import OFF_SURFACE_MM, in_scan_axes
from dsm.fitting.registrar import Registrar
from dsm.fitting.scan import prepare
from dsm.fitting.solve import FIRST_LEVELS
from dsm.landmarks import Landmarks
from dsm.model.template import Template, pin
from dsm.parallel import Progress, Threads
from dsm.scan import Scan
from dsm.surface.closest import closest_points
from dsm.surface.remesh import coarsen
from dsm.units import MILLIMETRES

MOST_VERTICES = 36_000  # of a scan that is held in memory to learn from
CROP_NODES = 400
CROP_MM = WIDTH_MM + 10


@dataclass(frozen=True, eq=False)
class FirstFit:
    """`landmarks` is (m, 3), on the scan. `extra` holds its other landmarks, on the template."""

    scan: Scan
    landmarks: Floats
    to_mm: float
    extra: Landmarks
    example: Example | None


def first_fits(
    template: Template, scans: Sequence[Scan], hold: bool, threads: Threads, progress: Progress
) -> list[FirstFit]:
    """The fits that did not fail. With `hold`, each keeps the part of its scan around the fit."""
    registrar, advance = Registrar(template, FIRST_LEVELS), progress("First fits", len(scans))
    usual = usual_labels(scans)
    named = Landmarks(usual, np.zeros((len(usual), 3))).named_as(template.labels).labels
    extra = [label for label in named if label not in template.labels]

    def fit(scan: Scan) -> FirstFit | None:
        try:
            attempt = registrar.best_attempt(prepare(scan.mesh()), scan.landmarks, scan.units)
        except Exception:  # it gets its reason when every scan is registered
            return None
        finally:
            advance()
        if attempt.status == "failed":
            return None
        return FirstFit(
            scan,
            landmarks_of(attempt, template),
            MILLIMETRES[attempt.units],
            _on_template(scan.landmarks, named, extra, attempt, template),
            _example(attempt, template) if hold else None,
        )

    return [result for result in threads.map(fit, scans) if result]


def landmarks_of(attempt: Attempt, template: Template) -> Floats:
    """The (m, 3) clicks that a fit trusted, and the fit's own landmarks for the rest."""
    fitted = attempt.solution.pose(template.surface_landmarks.interpolate(attempt.snapped.vertices))
    return np.where(np.isnan(attempt.clicks), fitted, attempt.clicks)


def with_extra_labels(template: Template, fits: Sequence[FirstFit]) -> Template:
    """The template, with the landmarks that only the scans had at their median places."""
    points = np.array([fit.extra.points for fit in fits])
    known = np.isfinite(points[..., 0]).any(axis=0)
    labels = tuple(label for label, k in zip(fits[0].extra.labels, known, strict=True) if k)
    if not labels:
        return template
    marks = pin(template.prior.surface, np.nanmedian(points[:, known], axis=0))
    return replace(
        template,
        labels=template.labels + labels,
        surface_landmarks=template.surface_landmarks.joined(marks),
    )


def _on_template(
    given: Landmarks | None,
    usual: Sequence[str],
    labels: Sequence[str],
    attempt: Attempt,
    template: Template,
) -> Landmarks:
    points, surface = np.full((len(labels), 3), np.nan), template.prior.surface
    if given and labels:
        own = in_scan_axes(given, attempt.scan).named_as(usual).select(labels)
        local = attempt.solution.pose.inverse()(own.points[own.placed])
        closest = closest_points(surface.with_vertices(attempt.snapped.vertices), local)
        near = closest.distances[:, None] < OFF_SURFACE_MM
        points[own.placed] = np.where(near, closest.places.interpolate(surface.vertices), np.nan)
    return Landmarks(tuple(labels), points)


def _example(attempt: Attempt, template: Template) -> Example:
    prior, pose, scan = template.prior, attempt.solution.pose, attempt.scan
    displacements = prior.displacements(attempt.solution.coefficients)
    fitted = pose(prior.nodes.points + displacements)[~prior.nodes.margin][:CROP_NODES]
    mesh = scan.tree.mesh
    near = np.asarray(np.isfinite(mesh.vertices).all(axis=1))
    reach = CROP_MM * pose.scale
    near[near] = KDTree(fitted).query(mesh.vertices[near], distance_upper_bound=reach)[0] < reach
    mesh, kept = mesh.select(near)
    if np.vdot(mesh.normals(), scan.normals[kept]) < 0:
        mesh = replace(mesh, triangles=mesh.triangles[:, ::-1])
    if len(mesh.vertices) > 1.5 * MOST_VERTICES:
        mesh = coarsen(mesh, np.sqrt(1.5 * mesh.areas().sum() / MOST_VERTICES))
    held = prepare(mesh)
    return Example(
        replace(held, areas=held.areas.astype(np.float32)), pose, displacements, attempt.clicks
    )
