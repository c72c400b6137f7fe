"""The repeated build: learn a prior from scans, refitting them all as it improves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve

from dsm.arrays import Floats
from dsm.building.cohort import Cohort, recentre, step
from dsm.building.margin import margin_nodes
from dsm.fitting.prior import (
    SMOOTH_MODES,
    Nodes,
    Prior,
    combine,
    interleave,
    seamless_normals,
    smoothness_for,
    spreading,
)
from dsm.fitting.scan import PreparedScan
from dsm.fitting.smooth import smooth_modes
from dsm.fitting.solve import REACH
from dsm.parallel import Threads
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm.surface.symmetry import mirror_plane

BASIS_MODES = 800
LEARNED_MODES = 100
ROUNDS = 8
NOISE_MM = 0.4
SETTLING_MM = (2.0, 1.0, 0.5)
SURVEY_SCANS = 40  # enough to find the margin and the mean's fine detail
MARGIN_LEAST_SEEN = 0.6  # share of the scans
MARGIN_WORST_MM = 0.6
SKIN_MM = 0.25  # the misfit at which a node's noise begins to count
MODE_FLOOR = 0.02  # ε, as a share of the smooth modes' variance
SCAN_FLOOR = 0.003
HELD_MODES = 60


@dataclass(frozen=True, eq=False)
class Example:
    """A scan with its first fit: a `pose`, and the (n, 3) `displacements` of the prior's nodes.

    `clicks` is (m, 3): its landmarks in the model's order, NaN where missing.
    """

    scan: PreparedScan
    pose: Similarity
    displacements: Floats
    clicks: Floats


def learn_prior(
    start: Prior,
    landmarks: SurfacePoints,
    examples: Sequence[Example],
    threads: Threads,
    advance: Callable[[], None] = lambda: None,
) -> Prior:
    """The prior of scans that `start` has fitted. `advance` is called after each of the ROUNDS."""
    first = np.array([example.displacements for example in examples])
    shift = first.mean(axis=0)
    surface = start.surface.with_vertices(start.surface.vertices + start.spread @ shift)
    nodes = replace(start.nodes, points=start.nodes.points + shift)
    examples = [replace(e, displacements=e.displacements - shift) for e in examples]
    cohort, before = _with_margin(surface, nodes, landmarks, examples, threads)
    advance()

    for _ in range(ROUNDS):
        cohort = step(cohort, NOISE_MM, threads, between_scans=_between_scans(cohort))[0]
        cohort = step(cohort, NOISE_MM, threads, between_modes=_between_modes(cohort))[0]
        advance()
    cohort = recentre(cohort, NOISE_MM, threads)

    spread = spreading(before, surface.vertices, seamless_normals(surface))
    vertices = surface.vertices + spread @ (cohort.nodes.points - before.points)
    surface = _detail(surface.with_vertices(vertices), spread, cohort, threads)
    axes, deviations = _principal_axes(cohort, LEARNED_MODES)
    learned = cohort.modes @ (axes * deviations).astype(np.float32)
    smooth = smoothness_for(len(examples)) * cohort.modes[..., :SMOOTH_MODES]
    return combine(surface, start.size, cohort.nodes, learned, smooth)


def _with_margin(
    surface: Mesh,
    nodes: Nodes,
    landmarks: SurfacePoints,
    examples: Sequence[Example],
    threads: Threads,
) -> tuple[Cohort, Nodes]:
    """The scans fitted on the base mesh and on the margin that they share; the nodes' old places."""
    inner = ~nodes.margin
    moves = np.array([e.displacements[inner] for e in examples], np.float32)
    nodes = nodes[inner]
    typical = np.argsort(np.einsum("snd,snd->s", moves, moves))[:5]
    margins = threads.map(
        lambda i: margin_nodes(
            surface, nodes, examples[i].scan, examples[i].pose, nodes.points + moves[i]
        ),
        typical,
    )
    nodes = interleave(nodes, sorted(margins, key=lambda m: len(m.points))[len(margins) // 2])[0]
    modes = smooth_modes(nodes.points, nodes.normals, mirror_plane(surface), BASIS_MODES)
    basis = modes[~nodes.margin].reshape(-1, modes.shape[2])
    gram = (basis.T @ basis).astype(float) + np.eye(modes.shape[2])
    projected = solve(gram, basis.T @ moves.reshape(len(moves), -1).T, assume_a="pos").T
    at_landmarks = landmarks.interpolate(surface.vertices)
    landmark_normals = landmarks.interpolate(seamless_normals(surface))
    cohort = Cohort(
        scans=[e.scan for e in examples],
        clicks=np.array([e.clicks for e in examples]),
        nodes=nodes,
        modes=modes,
        marks=spreading(nodes, at_landmarks, landmark_normals).toarray(),
        landmarks=at_landmarks,
        poses=[e.pose for e in examples],
        coefficients=projected.astype(np.float32),
        guesses=[None] * len(examples),
    )
    for noise in SETTLING_MM:
        cohort = recentre(step(cohort, noise, threads)[0], noise, threads)
    matches = cohort.match(cohort.nodes.points + cohort.displacements(), threads)
    valid = np.array([m.valid for m in matches])
    gaps = np.ma.array([m.distances for m in matches], mask=~valid)
    misfit = 1.48 * np.ma.median(gaps, axis=0).filled(MARGIN_WORST_MM)
    keep = ~nodes.margin | (valid.mean(axis=0) > MARGIN_LEAST_SEEN) & (misfit < MARGIN_WORST_MM)
    settled = replace(cohort.nodes, noise=np.sqrt(0.8 + (misfit / SKIN_MM) ** 2))
    marks = spreading(nodes[keep], at_landmarks, landmark_normals).toarray()
    guesses = [m.triangles[keep] for m in matches]
    cohort = replace(cohort, nodes=settled[keep], modes=modes[keep], marks=marks, guesses=guesses)
    return cohort, nodes[keep]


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
    return np.linalg.inv(c @ c.T / c.shape[1] + SCAN_FLOOR * np.eye(len(c)))


def _detail(surface: Mesh, spread: Floats, cohort: Cohort, threads: Threads) -> Mesh:
    """Give the vertices between the nodes the scans' mean relief too."""
    displacements = cohort.displacements()[:SURVEY_SCANS]
    normals = seamless_normals(surface)

    def pull(i: int) -> Floats:
        points = surface.vertices + spread @ displacements[i]
        matches = cohort.scans[i].match(points, normals, cohort.poses[i])
        weights = matches.weights(2 * REACH * NOISE_MM)
        return np.c_[weights * matches.heights, weights]

    heights, weights = np.sum(threads.map(pull, range(len(displacements))), axis=0).T
    return surface.with_vertices(surface.vertices + (heights / (weights + 0.5))[:, None] * normals)
