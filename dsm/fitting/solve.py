"""The robust joint fit: Gauss-Newton steps on pose and coefficients together, point to plane."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack
from scipy.spatial.transform import Rotation

from dsm.arrays import Floats, Mask
from dsm.compiled import compiled
from dsm.fitting.matching import match
from dsm.fitting.scan import PreparedScan
from dsm.model.prior import Prior
from dsm.shape import Similarity

POSE_TERMS = 7  # turn, shift and growth
POSE_DAMPING = np.array([100, 100, 100, 0.01, 0.01, 0.01, 100])  # 1 / a step's variance
CLICK_MM = 1.0  # a person's error on each axis
REACH = 5.0  # of the robust weights, in units of the noise
LEAST_NODES = 200
HESSIAN_NODES = 2200
ROUNDING = 1e-5  # added to the Hessian's diagonal, in proportion: above single precision's error
MOST_GROWTH = 0.3  # in one step
NOISE_POWER = 0.4  # the noise grows as this power of the freedom
FREEDOM_GAIN = 1.1
LEAST_SMOOTH = 10  # modes, from which to estimate the freedom
FREEDOM_RANGE = (1.0, 8.0)


@dataclass(frozen=True)
class Level:
    """`steps` steps on a `share` of the nodes and the leading `modes`, at a `noise` in mm."""

    noise: float
    share: float
    modes: int
    steps: int
    margin: bool = True


LEVELS = (
    Level(6.0, 0.1, 10, 2),
    Level(3.0, 0.15, 20, 2),
    Level(1.5, 0.15, 60, 2, margin=False),
    Level(0.8, 0.3, 200, 2),
    Level(0.4, 0.5, 300, 1),
    Level(0.3, 1.0, 600, 3),
)
# For a prior that has learned nothing yet, and a fit that will be improved on.
FIRST_LEVELS = (
    Level(6.0, 0.1, 10, 2),
    Level(3.0, 0.2, 40, 3, margin=False),
    Level(1.5, 0.3, 120, 3, margin=False),
    Level(0.7, 0.6, 300, 3),
)


@dataclass(frozen=True, eq=False)
class Clicks:
    """Landmarks as extra rows: (m, 3) `targets` on a scan, and their mean `points` and `modes`."""

    targets: Floats
    points: Floats
    modes: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """A `pose` from the prior's frame to the scan's, and the `coefficients` of the leading modes.

    `factor` is the upper Cholesky factor of their precision, pose first. `freedom` is the size
    that the smooth modes needed, relative to the prior's. `last_step` is in the prior's mm.
    """

    pose: Similarity
    coefficients: Floats
    factor: Floats
    freedom: float
    last_step: float


def solve(
    prior: Prior,
    scan: PreparedScan,
    pose: Similarity,
    clicks: Clicks | None = None,
    levels: tuple[Level, ...] = LEVELS,
    covered: Mask | None = None,
) -> Solution:
    """Fit a prior to a scan from a rough pose, as the noise is annealed and modes are added.

    Nodes that are `covered`, as by hair, are not matched.
    """
    covered = np.zeros_like(prior.nodes.margin) if covered is None else covered
    b, freedom, matches = np.zeros(0), 1.0, None
    for level in levels:
        nodes = prior.nodes[: max(int(level.share * len(prior.nodes.points)), LEAST_NODES)]
        smooth = prior.smooth[: level.modes]
        b = np.pad(b, (0, len(smooth) - len(b)))
        precision = np.r_[POSE_DAMPING, np.where(smooth, freedom**-2, 1.0)]
        # A shape far from what was learned also differs in details that no mode can follow.
        noise = level.noise * nodes.noise * freedom**NOISE_POWER
        reach = REACH * level.noise * np.sqrt(nodes.noise)
        used = (level.margin | ~nodes.margin) & ~covered[: len(noise)]
        for step in range(level.steps):
            points = nodes.points + prior.displacements(b, len(noise))
            matches = match(scan, points, nodes.normals, pose, matches)
            weights = matches.weights(reach) * used
            scaling = np.sqrt(weights) / noise
            rows = _rows(points, matches.normals * scaling[:, None], prior.modes, len(b))
            misfit = matches.heights * scaling
            if clicks is not None:
                rows, misfit = _with_clicks(rows, misfit, clicks, pose, b)
            if step == 0:  # normals and weights change too little within a level to factor again
                factor = precision_factor(_thinned(rows, len(noise)), precision)
            descent = misfit.astype(np.float32) @ rows - precision * np.r_[np.zeros(POSE_TERMS), b]
            change = cho_solve((factor, False), descent, check_finite=False)
            along = rows @ change.astype(np.float32)  # the factor is rough, so find the best length
            change *= descent @ change / max(along @ along + precision @ change**2, 1e-12)
            pose, b = moved(pose, change[:POSE_TERMS]), b + change[POSE_TERMS:]
        if level is not levels[-1]:
            freedom = _freedom(factor, b, smooth, freedom)
    last = prior.displacements(change[POSE_TERMS:], LEAST_NODES)
    last = last + pose_modes(points[:LEAST_NODES]) @ change[:POSE_TERMS]
    return Solution(pose, b, factor, freedom, float(np.sqrt(3 * np.mean(last**2))))


def precision_factor(rows: Floats, prior_precision: Floats) -> Floats:
    """The upper Cholesky factor of rowsᵀ rows, plus a diagonal."""
    hessian = blas.ssyrk(1.0, rows.T).astype(float)
    np.fill_diagonal(hessian, hessian.diagonal() * (1 + ROUNDING) + prior_precision)
    return np.asarray(cholesky(hessian, overwrite_a=True, check_finite=False))


def pose_rows(points: Floats, directions: Floats) -> Floats:
    """How far (..., 3) points move along their directions, for each of the pose's terms."""
    along = np.einsum("...d,...d->...", points, directions)[..., None]
    return np.concatenate([np.cross(points, directions), directions, along], axis=-1)


def pose_modes(points: Floats) -> Floats:
    """The (..., 3, 7) displacements of points for each of the pose's terms."""
    return pose_rows(*np.broadcast_arrays(points[..., None, :], np.eye(3)))


def moved(pose: Similarity, terms: Floats) -> Similarity:
    """The pose after a small turn, shift and growth in the prior's frame."""
    turn = Rotation.from_rotvec(terms[:3]).as_matrix()
    growth = float(np.exp(np.clip(terms[6], -MOST_GROWTH, MOST_GROWTH)))
    return pose.after(Similarity(turn, growth, terms[3:6]))


def _thinned(rows: Floats, nodes: int) -> Floats:
    """Fewer rows with about the same Hessian: the leading nodes stand for them all."""
    if nodes <= HESSIAN_NODES:
        return rows
    return np.concatenate([rows[:HESSIAN_NODES] * (nodes / HESSIAN_NODES) ** 0.5, rows[nodes:]])


def _rows(points: Floats, directions: Floats, modes: Floats, count: int) -> Floats:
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


def _with_clicks(
    rows: Floats, misfit: Floats, clicks: Clicks, pose: Similarity, b: Floats
) -> tuple[Floats, Floats]:
    modes = clicks.modes[..., : len(b)]
    points = clicks.points + modes @ b
    extra = np.concatenate([pose_modes(points), modes], axis=2).reshape(points.size, -1)
    misses = (pose.inverse()(clicks.targets) - points).ravel()
    return np.vstack([rows, extra / CLICK_MM], dtype=np.float32), np.r_[misfit, misses / CLICK_MM]


def _freedom(factor: Floats, b: Floats, smooth: Mask, freedom: float) -> float:
    """The size of the smooth modes that this scan calls for (MacKay's evidence update)."""
    if smooth.sum() < LEAST_SMOOTH:
        return freedom
    inverse = lapack.dtrtri(factor)[0][POSE_TERMS:][smooth]
    determined = smooth.sum() - np.vdot(inverse, inverse) / freedom**2
    size = np.sqrt(b[smooth] @ b[smooth] / max(determined, 1.0))
    return float(np.clip(FREEDOM_GAIN * size, *FREEDOM_RANGE))
