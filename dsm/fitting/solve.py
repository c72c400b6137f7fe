"""Step 3: the maximum a posteriori pose and shape, by robust point-to-plane Gauss-Newton steps."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack

from dsm.arrays import Floats, Mask, lengths
from dsm.compiled import compiled
from dsm.fitting.matching import match
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.settings import FitSettings, Level, SolverSettings
from dsm.model.pose import POSE_TERMS, pose_jacobian, pose_rows, updated_pose
from dsm.model.prior import Prior
from dsm.shape import Similarity

ROUNDING = 1e-5  # added to the Hessian's diagonal, in proportion: above single precision's error


@dataclass(frozen=True, eq=False)
class LandmarkTerm:
    """Landmarks as extra rows: (m, 3) `targets` on a scan, and their mean `points` and `modes`.

    `whitening` is (m, 3, 3), and takes each one's error in the prior's frame to unit variance.
    """

    targets: Floats
    points: Floats
    modes: Floats
    whitening: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """A `pose` from the prior's frame to the scan's, and the `coefficients` of the leading modes.

    `factor` is the upper Cholesky factor of their precision, pose first. `gp_scale` is the size
    that the Gaussian process needed, relative to the prior's.
    """

    pose: Similarity
    coefficients: Floats
    factor: Floats
    gp_scale: float
    converged: bool


def solve(
    prior: Prior,
    scan: PreparedScan,
    start: Similarity | Solution,
    settings: FitSettings,
    landmarks: LandmarkTerm | None = None,
    covered: Mask | None = None,
) -> Solution:
    """Fit a prior to a scan from a rough pose, coarse to fine: less noise, more points and modes.

    From an earlier solution, it takes only the refitting levels. Control points that are
    `covered`, as by hair, are not matched.
    """
    solver = settings.solver
    covered = np.zeros_like(prior.controls.margin) if covered is None else covered
    if isinstance(start, Solution):
        pose, b, gp_scale, levels = (
            start.pose,
            start.coefficients,
            start.gp_scale,
            solver.refit_levels,
        )
    else:
        pose, b, gp_scale, levels = start, np.zeros(0), 1.0, solver.levels
    matches = None
    for level in levels:
        count = max(int(level.share * len(prior.controls.points)), solver.least_points)
        controls, is_gp = prior.controls[:count], prior.is_gp[: level.modes]
        b = np.pad(b, (0, len(is_gp) - len(b)))
        precision = np.r_[solver.pose_damping, np.where(is_gp, gp_scale**-2, 1.0)]
        # A shape far from what was learned also differs in details that no mode can follow.
        noise = level.noise * controls.noise * gp_scale**solver.noise_power
        robust_scale = solver.robust_scale * level.noise * np.sqrt(controls.noise)
        used = (level.margin | ~controls.margin) & ~covered[:count]
        for step in range(level.steps):
            points = controls.points + prior.displacements(b, count)
            matches = match(scan, points, controls.normals, pose, settings.matching, matches)
            scaling = np.sqrt(matches.weights(robust_scale) * used) / noise
            rows = _jacobian(points, matches.normals * scaling[:, None], prior.modes, len(b))
            residuals = matches.heights * scaling
            if landmarks is not None:
                rows, residuals = _with_landmarks(
                    rows, residuals, landmarks, pose, b, level, solver
                )
            if step == 0:  # normals and weights change too little within a level to factor again
                factor = precision_factor(_thinned(rows, len(points), solver), precision)
            change = _gauss_newton_step(rows, residuals, factor, precision, b)
            pose, b = updated_pose(pose, change[:POSE_TERMS]), b + change[POSE_TERMS:]
        if level is not levels[-1]:
            gp_scale = _estimate_gp_scale(factor, b, is_gp, gp_scale, solver)
    last = prior.displacements(change[POSE_TERMS:], solver.least_points)
    last = last + pose_jacobian(points[: solver.least_points]) @ change[:POSE_TERMS]
    converged = bool(np.sqrt(3 * np.mean(last**2)) < solver.converged_mm)
    return Solution(pose, b, factor, gp_scale, converged)


def precision_factor(rows: Floats, prior_precision: Floats) -> Floats:
    """The upper Cholesky factor of rowsᵀ rows, plus a diagonal."""
    hessian = blas.ssyrk(1.0, rows.T).astype(float)
    np.fill_diagonal(hessian, hessian.diagonal() * (1 + ROUNDING) + prior_precision)
    return np.asarray(cholesky(hessian, overwrite_a=True, check_finite=False))


def _gauss_newton_step(
    rows: Floats, residuals: Floats, factor: Floats, precision: Floats, b: Floats
) -> Floats:
    """The change of pose and b. The Hessian is rough, so an exact line search sets its length."""
    descent = residuals.astype(np.float32) @ rows - precision * np.r_[np.zeros(POSE_TERMS), b]
    change: Floats = cho_solve((factor, False), descent, check_finite=False)
    along = rows @ change.astype(np.float32)
    change *= descent @ change / max(along @ along + precision @ change**2, 1e-12)
    return change


def _thinned(rows: Floats, count: int, settings: SolverSettings) -> Floats:
    """Fewer rows with about the same Hessian: the leading control points stand for them all."""
    most = settings.hessian_points
    if count <= most:
        return rows
    return np.concatenate([rows[:most] * (count / most) ** 0.5, rows[count:]])


def _jacobian(points: Floats, directions: Floats, modes: Floats, count: int) -> Floats:
    rows = np.empty((len(points), POSE_TERMS + count), np.float32)
    rows[:, :POSE_TERMS] = pose_rows(points, directions)
    _mode_rows(directions.astype(np.float32), modes, rows)
    return rows


@compiled
def _mode_rows(directions: Floats, modes: Floats, rows: Floats) -> None:
    for n in range(len(rows)):
        x, y, z = directions[n, 0], directions[n, 1], directions[n, 2]
        row, along_x, along_y, along_z = rows[n, POSE_TERMS:], modes[n, 0], modes[n, 1], modes[n, 2]
        for k in range(len(row)):
            row[k] = x * along_x[k] + y * along_y[k] + z * along_z[k]


def _with_landmarks(
    rows: Floats,
    residuals: Floats,
    landmarks: LandmarkTerm,
    pose: Similarity,
    b: Floats,
    level: Level,
    settings: SolverSettings,
) -> tuple[Floats, Floats]:
    """Robust weights leave a far point to the local warp, so that it does not bend the whole."""
    modes = landmarks.modes[..., : len(b)]
    points = landmarks.points + modes @ b
    misses = pose.inverse()(landmarks.targets) - points
    scale = max(settings.robust_scale * level.noise, settings.landmark_scale_mm)
    whitening = landmarks.whitening / (1 + (lengths(misses) / scale) ** 2)[:, None, None]
    extra = whitening @ np.concatenate([pose_jacobian(points), modes], axis=2)
    rows = np.vstack([rows, extra.reshape(points.size, -1)], dtype=np.float32)
    return rows, np.r_[residuals, (whitening @ misses[..., None]).ravel()]


def _estimate_gp_scale(
    factor: Floats, b: Floats, is_gp: Mask, gp_scale: float, settings: SolverSettings
) -> float:
    """The size of the Gaussian process that this scan calls for (MacKay 1992's evidence update)."""
    if is_gp.sum() < settings.least_gp_modes:
        return gp_scale
    inverse = lapack.dtrtri(factor)[0][POSE_TERMS:][is_gp]
    determined = is_gp.sum() - np.vdot(inverse, inverse) / gp_scale**2
    size = np.sqrt(b[is_gp] @ b[is_gp] / max(determined, 1.0))
    return float(np.clip(settings.gp_scale_gain * size, *settings.gp_scale_range))
