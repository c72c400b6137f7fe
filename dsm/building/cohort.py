"""Fit many scans at once, each held to what the others have shown.

Surfaces alone do not say how skin slides. But a population is simplest to describe in its true
correspondence (Davies, Twining, Cootes, Waterton and Taylor 2002), so the scans' coefficients C,
a row for each scan, are moved to lower log det(CᵀC + εI) while staying on their scans. That
is done in turn with the covariance between modes, which moves each scan towards the rest, and
with the covariance between scans, which turns a whole mode of the population at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from dsm.arrays import Floats, unit
from dsm.fitting.matching import Matches, match
from dsm.fitting.scan import PreparedScan
from dsm.fitting.solve import CLICK_MM, POSE_DAMPING, REACH, moved, pose_modes, pose_rows
from dsm.model.prior import Nodes
from dsm.parallel import Threads
from dsm.shape import Similarity

BLOCK_SCANS = 50  # to a matrix product; fixed, so that results do not depend on the threads
ITERATIONS = 8  # of conjugate gradients, in a step


@dataclass(frozen=True, eq=False)
class Cohort:
    """Scans, and their current fits: `poses`, and (s, k) `coefficients` of the (n, 3, k) `modes`.

    `clicks` is (s, m, 3), NaN where missing, and `marks` is the (m, n) matrix that takes the
    nodes' displacements to those of the landmarks, whose mean places are `landmarks`.
    """

    scans: Sequence[PreparedScan]
    clicks: Floats
    nodes: Nodes
    modes: Floats
    marks: Floats
    landmarks: Floats
    poses: Sequence[Similarity]
    coefficients: Floats
    matches: Sequence[Matches | None]

    def displacements(self) -> Floats:
        """Each scan's (s, n, 3) displacements of the nodes."""
        flat = self.coefficients @ self.modes.reshape(-1, self.modes.shape[2]).T
        return flat.reshape(len(flat), -1, 3)

    def match(self, points: Floats, threads: Threads) -> list[Matches]:
        """Match each scan's (s, n, 3) nodes."""
        return threads.map(
            lambda i: match(
                self.scans[i], points[i], self.nodes.normals, self.poses[i], self.matches[i]
            ),
            range(len(points)),
        )


def step(
    cohort: Cohort,
    noise: float,
    threads: Threads,
    between_modes: Floats | None = None,
    between_scans: Floats | None = None,
) -> Cohort:
    """One Gauss-Newton step for every scan, with a (k, k) or an (s, s) precision as the prior."""
    count = len(cohort.scans)
    displacements = cohort.displacements()
    points = cohort.nodes.points + displacements
    matches = cohort.match(points, threads)
    system = _System.of(cohort, points, displacements, matches, noise * cohort.nodes.noise)

    # With every scan's normals taken as the mean's, the system splits into two eigenproblems.
    stiffness, axes = eigh(system.typical_hessian(), between_modes, check_finite=False)
    tension, mixes = np.linalg.eigh(np.eye(count) if between_scans is None else between_scans)
    axes, mixes = axes.astype(np.float32), mixes.astype(np.float32)
    softness = (1 / np.add.outer(tension, np.maximum(stiffness, 0))).astype(np.float32)

    def pull(c: Floats) -> Floats:
        c = c if between_modes is None else c @ between_modes
        return (c if between_scans is None else between_scans @ c).astype(np.float32)

    def by_block(job: Callable[[slice], Floats]) -> Floats:
        parts = -(-count // (2 * BLOCK_SCANS)) * 2
        blocks = [slice(i * count // parts, (i + 1) * count // parts) for i in range(parts)]
        return np.concatenate(threads.map(job, [b for b in blocks if b.stop > b.start]))

    change = _conjugate_gradients(
        lambda c: by_block(lambda b: system.backward(system.forward(c[b], b), b)) + pull(c),
        lambda g: mixes @ (mixes.T @ g @ axes * softness) @ axes.T,
        by_block(lambda b: system.backward(system.misfit[b], b)) - pull(cohort.coefficients),
        axis=1 if between_scans is None else None,
    )
    turns = by_block(
        lambda b: system.pose_terms(system.misfit[b] - system.forward(change[b], b), b)
    )
    poses = [moved(pose, t.astype(float)) for pose, t in zip(cohort.poses, turns, strict=True)]
    return replace(cohort, poses=poses, coefficients=cohort.coefficients + change, matches=matches)


def recentre(cohort: Cohort, noise: float, threads: Threads) -> Cohort:
    """Move the nodes to the mean of the scans, and give them the scans' mean normals."""
    displacements = cohort.displacements()
    matches = cohort.match(cohort.nodes.points + displacements, threads)
    weights = np.array([m.weights(REACH * noise * cohort.nodes.noise) for m in matches])
    offsets = np.einsum("sn,snd->nd", weights, np.array([m.offsets for m in matches]))
    normals = np.einsum("sn,snd->nd", weights, np.array([m.normals for m in matches]))
    shift = displacements.mean(axis=0) + offsets / (weights.sum(axis=0)[:, None] + 0.5)
    normals = unit(normals + 0.5 * cohort.nodes.normals)
    return replace(
        cohort,
        matches=matches,
        nodes=replace(cohort.nodes, points=cohort.nodes.points + shift, normals=normals),
        landmarks=cohort.landmarks + cohort.marks @ shift,
        coefficients=cohort.coefficients - cohort.coefficients.mean(axis=0),
    )


@dataclass(frozen=True, eq=False)
class _System:
    """The linearised problem. A scan has a row for each node, then three for each landmark.

    Each scan's pose is eliminated: `forward` and `backward` work on what no pose can explain.
    """

    modes: Floats  # (3n, k)
    click_modes: Floats  # (3m, k)
    directions: Floats  # (s, n, 3), weighted
    click_weights: Floats  # (s, 3m)
    pose_rows: Floats  # (s, rows, 7)
    pose_inverse: Floats  # (s, 7, 7)
    misfit: Floats  # (s, rows)

    @staticmethod
    def of(
        cohort: Cohort, points: Floats, displacements: Floats, matches: list[Matches], noise: Floats
    ) -> "_System":
        count, terms = cohort.coefficients.shape
        scaling = np.array([np.sqrt(m.weights(REACH * noise)) / noise for m in matches], np.float32)
        directions = np.array([m.normals for m in matches], np.float32) * scaling[..., None]
        landmarks = cohort.landmarks + cohort.marks @ displacements
        clicks = [pose.inverse()(c) for pose, c in zip(cohort.poses, cohort.clicks, strict=True)]
        misses = (np.array(clicks) - landmarks).reshape(count, -1)
        click_weights = (np.isfinite(misses) / CLICK_MM).astype(np.float32)
        click_rows = pose_modes(landmarks).reshape(count, -1, 7) * click_weights[..., None]
        rows = [pose_rows(points.astype(np.float32), directions), click_rows]
        poses = np.concatenate(rows, axis=1, dtype=np.float32)
        inverse = np.linalg.inv((poses.mT @ poses).astype(float) + np.diag(POSE_DAMPING))
        heights = np.array([m.heights for m in matches]) * scaling
        misfit = np.hstack([heights, np.nan_to_num(misses) * click_weights], dtype=np.float32)
        click_modes = np.tensordot(cohort.marks.astype(np.float32), cohort.modes, 1)
        modes, click_modes = cohort.modes.reshape(-1, terms), click_modes.reshape(-1, terms)
        return _System(modes, click_modes, directions, click_weights, poses, inverse, misfit)

    def forward(self, coefficients: Floats, scans: slice) -> Floats:
        """How the coefficients move each row."""
        directions = self.directions[scans]
        moves = (coefficients @ self.modes.T).reshape(directions.shape) * directions
        clicks = coefficients @ self.click_modes.T * self.click_weights[scans]
        return np.hstack([moves[..., 0] + moves[..., 1] + moves[..., 2], clicks])

    def pose_terms(self, values: Floats, scans: slice) -> Floats:
        """The (s, 7) change of pose that best explains values on the rows."""
        return (values[:, None] @ self.pose_rows[scans] @ self.pose_inverse[scans])[:, 0]

    def backward(self, values: Floats, scans: slice) -> Floats:
        """The transpose of `forward`, on what is left of the values once the pose has moved."""
        terms = self.pose_terms(values, scans).astype(np.float32)
        left = values - (self.pose_rows[scans] @ terms[..., None])[..., 0]
        nodes, clicks = np.split(left, [self.directions.shape[1]], axis=1)
        forces = (self.directions[scans] * nodes[..., None]).reshape(len(left), -1)
        return forces @ self.modes + (clicks * self.click_weights[scans]) @ self.click_modes

    def typical_hessian(self) -> Floats:
        """The (k, k) Hessian of the mean scan."""
        directions = self.directions.mean(axis=0)[:, None]
        nodes = (directions @ self.modes.reshape(len(directions), 3, -1))[:, 0]
        rows = np.r_[nodes, self.click_modes * self.click_weights.mean(axis=0)[:, None]]
        poses = np.linalg.qr(self.pose_rows.mean(axis=0))[0]
        rows -= poses @ (poses.T @ rows)
        return np.asarray(rows.T @ rows, dtype=float)


def _conjugate_gradients(
    apply: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    residual: Floats,
    axis: int | None,
) -> Floats:
    """Solve apply(x) = residual, as one system or, with `axis` 1, as one for each row."""

    def dot(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.maximum((a * b).sum(axis=axis, keepdims=True), np.float32(1e-20)))

    solution, direction = np.zeros_like(residual), precondition(residual)
    size = dot(residual, direction)
    for _ in range(ITERATIONS):
        pushed = apply(direction)
        length = size / dot(direction, pushed)
        solution, residual = solution + length * direction, residual - length * pushed
        eased = precondition(residual)
        size, previous = dot(residual, eased), size
        direction = eased + size / previous * direction
    return solution
