"""The default method's template: learn a prior from scans, by groupwise registration."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from dsm.arrays import Floats
from dsm.building.appearance import with_landmark_filters
from dsm.building.cohort import TrainingScan, gather
from dsm.building.first_fits import FirstFit, with_extra_labels
from dsm.building.groupwise import Cohort, recentre, step
from dsm.fitting.matching import match
from dsm.fitting.settings import DEFAULT
from dsm.model.control_points import ControlPoints, interpolation_matrix, seamless_normals
from dsm.model.gaussian_process import local_modes
from dsm.model.prior import (
    GP_MODES,
    LEARNED_MODES,
    Prior,
    combine,
    gp_scale_for,
)
from dsm.model.template import SurfaceLandmarks, Template, pin
from dsm.parallel import Progress, Threads
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh
from dsm.surface.symmetry import mirror_plane

ROUNDS = 8
NOISE_MM = 0.4
MODE_FLOOR = 0.02  # ε between modes, as a share of the Gaussian process's variance
SCAN_FLOOR = 0.003  # ε between scans
HELD_MODES = 60  # in a step between modes; with them all, each scan would only hold itself
DETAIL_SCANS = 40
TWIN_MM = 8.0  # from a control point's mirror image to the nearest control point


def groupwise_template(
    first: Template, fits: Sequence[FirstFit], threads: Threads, progress: Progress
) -> Template:
    """The template with the prior of these scans, and with all of their landmarks."""
    advance = progress("Learning the correspondence", ROUNDS + 1)
    training = [fit.training for fit in fits if fit.training]
    known, count = first.surface_landmarks, len(first.labels)
    known = known if first.features is None else known.joined(first.features)
    prior, known = learn_prior(first.prior, known, training, threads, advance)
    landmarks, features = np.split(np.arange(len(known.heights)), [count])
    template = with_extra_labels(replace(first, surface_landmarks=known[landmarks]), fits)
    template = replace(template, prior=prior, features=first.features and known[features])
    return with_landmark_filters(template, [fit.scan for fit in fits], threads, progress)


def learn_prior(
    start: Prior,
    landmarks: SurfaceLandmarks,
    training: Sequence[TrainingScan],
    threads: Threads,
    advance: Callable[[], None],
) -> tuple[Prior, SurfaceLandmarks]:
    """The prior of scans that `start` has fitted, and where on it their landmarks lie.

    `advance` is called once, and then after each of the ROUNDS.
    """
    first = np.array([each.displacements for each in training])
    mean_move = first.mean(axis=0)
    surface = start.surface.with_vertices(start.surface.vertices + start.interpolation @ mean_move)
    controls = replace(start.controls, points=start.controls.points + mean_move)
    training = [replace(e, displacements=e.displacements - mean_move) for e in training]
    cohort, before = gather(surface, controls, landmarks, training, threads)
    advance()

    for _ in range(ROUNDS):
        cohort = step(cohort, NOISE_MM, threads, between_scans=_between_scans(cohort))
        cohort = step(cohort, NOISE_MM, threads, between_modes=_between_modes(cohort))
        advance()
    cohort = recentre(cohort, NOISE_MM, threads)

    interpolation = interpolation_matrix(before, surface.vertices, seamless_normals(surface))
    vertices = surface.vertices + interpolation @ (cohort.controls.points - before.points)
    surface = _detail(surface.with_vertices(vertices), interpolation, cohort, threads)
    axes, deviations = _principal_axes(cohort, LEARNED_MODES)
    learned = cohort.modes @ (axes * deviations).astype(np.float32)
    learned = _with_mirror_images(learned, cohort.controls, mirror_plane(surface))
    local = local_modes(cohort.controls.points, cohort.landmarks)
    generic = np.concatenate([cohort.modes[..., :GP_MODES], local], axis=2)
    generic *= gp_scale_for(len(training))
    prior = combine(surface, start.size, cohort.controls, learned, generic)
    return prior, _mean_landmarks(landmarks, surface, cohort)


def _with_mirror_images(
    modes: Floats, controls: ControlPoints, mirror: Similarity | None
) -> Floats:
    """The leading (n, 3, k) modes of a population in which each shape's mirror image counts too."""
    if mirror is None:
        return modes
    points = mirror(controls.points)
    interpolation = interpolation_matrix(controls, points, controls.normals @ mirror.rotation)
    images = mirror.rotation @ (interpolation @ modes.reshape(len(modes), -1)).reshape(modes.shape)
    twinned = KDTree(controls.points).query(points)[0] < TWIN_MM
    both = np.concatenate([modes, np.where(twinned[:, None, None], images, modes)], axis=2)
    flat = both.reshape(-1, both.shape[2])
    axes = np.linalg.eigh(flat.T @ flat)[1][:, ::-1][:, :LEARNED_MODES]
    return np.asarray(both @ axes / np.sqrt(2))


def _mean_landmarks(landmarks: SurfaceLandmarks, surface: Mesh, cohort: Cohort) -> SurfaceLandmarks:
    """The mean of the given landmarks, with the old place counting as one more scan's."""
    given = np.array([p.inverse()(c) for p, c in zip(cohort.poses, cohort.given, strict=True)])
    places = np.r_[
        given - cohort.to_landmarks @ cohort.displacements(),
        [landmarks.interpolate(surface.vertices)],
    ]
    return pin(surface, np.nanmean(places, axis=0))


def _principal_axes(cohort: Cohort, count: int) -> tuple[Floats, Floats]:
    """The (k, count) leading axes of the coefficients, and the deviation along each."""
    _, singular, axes = np.linalg.svd(cohort.coefficients.astype(float), full_matrices=False)
    count = min(count, len(cohort.scans) - 1)
    return axes[:count].T, singular[:count] / np.sqrt(len(cohort.scans) - 1)


def _between_modes(cohort: Cohort) -> Floats:
    axes, deviations = _principal_axes(cohort, min(HELD_MODES, len(cohort.scans) // 3 + 1))
    held = deviations**2 / (deviations**2 + MODE_FLOOR)
    return np.asarray((np.eye(len(axes)) - (axes * held) @ axes.T) / MODE_FLOOR)


def _between_scans(cohort: Cohort) -> Floats:
    c = cohort.coefficients.astype(float)
    return np.asarray(np.linalg.inv(c @ c.T / c.shape[1] + SCAN_FLOOR * np.eye(len(c))))


def _detail(surface: Mesh, interpolation: csr_array, cohort: Cohort, threads: Threads) -> Mesh:
    """Give the vertices between the control points the scans' mean relief too."""
    displacements = cohort.displacements()[:DETAIL_SCANS]
    normals = seamless_normals(surface)

    def pull(i: int) -> Floats:
        points = surface.vertices + interpolation @ displacements[i]
        matches = match(cohort.scans[i], points, normals, cohort.poses[i], DEFAULT.matching)
        weights = matches.weights(2 * DEFAULT.solver.robust_scale * NOISE_MM)
        return np.column_stack([weights * matches.heights, weights])

    heights, weights = np.sum(threads.map(pull, range(len(displacements))), axis=0).T
    return surface.with_vertices(surface.vertices + (heights / (weights + 0.5))[:, None] * normals)
