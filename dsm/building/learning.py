"""The repeated build: learn a prior from scans, refitting them all as it improves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from dsm.arrays import Floats
from dsm.building.cohort import Cohort, recentre, step
from dsm.building.gathering import Example, gather
from dsm.fitting.matching import match
from dsm.fitting.solve import REACH
from dsm.model.gaussian_process import local_modes
from dsm.model.prior import (
    LEARNED_MODES,
    SMOOTH_MODES,
    Nodes,
    Prior,
    combine,
    seamless_normals,
    smoothness_for,
    spreading,
)
from dsm.model.template import SurfaceLandmarks, pin
from dsm.parallel import Threads
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh
from dsm.surface.symmetry import mirror_plane

ROUNDS = 8
NOISE_MM = 0.4
MODE_FLOOR = 0.02  # ε between modes, as a share of the smooth modes' variance
SCAN_FLOOR = 0.003  # ε between scans
HELD_MODES = 60  # in a step between modes; with them all, each scan would only hold itself
DETAIL_SCANS = 40
TWIN_MM = 8.0  # from a node's mirror image to the nearest node


def learn_prior(
    start: Prior,
    landmarks: SurfaceLandmarks,
    examples: Sequence[Example],
    threads: Threads,
    advance: Callable[[], None] = lambda: None,
) -> tuple[Prior, SurfaceLandmarks]:
    """The prior of scans that `start` has fitted, and where on it their clicks put the landmarks.

    `advance` is called once, and then after each of the ROUNDS.
    """
    first = np.array([example.displacements for example in examples])
    shift = first.mean(axis=0)
    surface = start.surface.with_vertices(start.surface.vertices + start.spread @ shift)
    nodes = replace(start.nodes, points=start.nodes.points + shift)
    examples = [replace(e, displacements=e.displacements - shift) for e in examples]
    cohort, before = gather(surface, nodes, landmarks, examples, threads)
    advance()

    for _ in range(ROUNDS):
        cohort = step(cohort, NOISE_MM, threads, between_scans=_between_scans(cohort))
        cohort = step(cohort, NOISE_MM, threads, between_modes=_between_modes(cohort))
        advance()
    cohort = recentre(cohort, NOISE_MM, threads)

    spread = spreading(before, surface.vertices, seamless_normals(surface))
    vertices = surface.vertices + spread @ (cohort.nodes.points - before.points)
    surface = _detail(surface.with_vertices(vertices), spread, cohort, threads)
    axes, deviations = _principal_axes(cohort, LEARNED_MODES)
    learned = cohort.modes @ (axes * deviations).astype(np.float32)
    learned = _with_mirror_images(learned, cohort.nodes, mirror_plane(surface))
    local = local_modes(cohort.nodes.points, cohort.landmarks)
    smooth = np.concatenate([cohort.modes[..., :SMOOTH_MODES], local], axis=2)
    smooth *= smoothness_for(len(examples))
    prior = combine(surface, start.size, cohort.nodes, learned, smooth)
    return prior, _at_clicks(landmarks, surface, cohort)


def _with_mirror_images(modes: Floats, nodes: Nodes, mirror: Similarity | None) -> Floats:
    """The leading (n, 3, k) modes of a population in which each shape's mirror image counts too."""
    if mirror is None:
        return modes
    points = mirror(nodes.points)
    spread = spreading(nodes, points, nodes.normals @ mirror.rotation)
    images = mirror.rotation @ (spread @ modes.reshape(len(modes), -1)).reshape(modes.shape)
    twinned = KDTree(nodes.points).query(points)[0] < TWIN_MM
    both = np.concatenate([modes, np.where(twinned[:, None, None], images, modes)], axis=2)
    flat = both.reshape(-1, both.shape[2])
    axes = np.linalg.eigh(flat.T @ flat)[1][:, ::-1][:, :LEARNED_MODES]
    return np.asarray(both @ axes / np.sqrt(2))


def _at_clicks(landmarks: SurfaceLandmarks, surface: Mesh, cohort: Cohort) -> SurfaceLandmarks:
    """The landmarks at the mean of the scans' clicks, the old place counting as one more click."""
    clicks = np.array([p.inverse()(c) for p, c in zip(cohort.poses, cohort.clicks, strict=True)])
    places = np.r_[
        clicks - cohort.marks @ cohort.displacements(), [landmarks.interpolate(surface.vertices)]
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


def _detail(surface: Mesh, spread: csr_array, cohort: Cohort, threads: Threads) -> Mesh:
    """Give the vertices between the nodes the scans' mean relief too."""
    displacements = cohort.displacements()[:DETAIL_SCANS]
    normals = seamless_normals(surface)

    def pull(i: int) -> Floats:
        points = surface.vertices + spread @ displacements[i]
        matches = match(cohort.scans[i], points, normals, cohort.poses[i])
        weights = matches.weights(2 * REACH * NOISE_MM)
        return np.column_stack([weights * matches.heights, weights])

    heights, weights = np.sum(threads.map(pull, range(len(displacements))), axis=0).T
    return surface.with_vertices(surface.vertices + (heights / (weights + 0.5))[:, None] * normals)
