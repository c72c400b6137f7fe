"""Snakes (Kass, Witkin and Terzopoulos 1988): curves at which w₁r″ − w₂r⁗ + ∇F = 0."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky_banded

from dsm.arrays import Floats, Ints, lengths
from dsm.compiled import compiled
from dsm.errors import FitError
from dsm.image.contours.features import gradient_vector_flow, slope
from dsm.image.outline import as_outline, neighbours, resample_outline, signed_area
from dsm.image.pixels import as_grey, between
from dsm.image.search import Search

SPACING = 4.0  # pixels between a snake's points at the start, at most
FEWEST_POINTS, MOST_POINTS = 16, 2000
MOMENTUM = 0.97  # kept by a point for as long as the forces push it the same way
TOP_SPEED = 1.0  # pixels an iteration
CHECK_EVERY = 20  # iterations
AT_REST = 0.03  # pixels across the curve on average, between checks
OUTGROWN = 1.3  # times its length, at which a snake is given more points
SUPPLE = 20.0  # pixels: a circle of less radius is made less stiff, or no balloon would open it
COLLAPSED = 2.0  # pixels
FLOW_FLOOR = 0.02  # of the strongest flow: any that is stronger pulls with nearly equal force
FLOW_FORCE = 0.2
PIN = 1e10  # how much harder a fixed end is held than a free point


class _System(NamedTuple):
    """Point i is Σ shares[i] · control[columns[i]], and is pulled with strength[i].

    `factor` is the banded Cholesky factor of the implicit step, with its diagonal inverted.
    """

    columns: Ints
    shares: Floats
    strength: Floats
    factor: Floats


def snake(
    feature: ArrayLike,
    start: ArrayLike,
    *,
    closed: bool = True,
    elasticity: float = 0.03,
    stiffness: float = 3.0,
    balloon: float = 0.0,
    flow: bool = False,
    control_points: int | None = None,
    fixed_ends: bool = True,
    max_iterations: int = 5000,
) -> Search:
    """Let the curve through the (n, 2) `start` points slide to the ridges of an (h, w) feature map
    (Kass, Witkin and Terzopoulos 1988). Raising `elasticity` shortens it, and raising `stiffness`
    straightens it. `balloon`, at about 0.08, pushes a closed curve outward, or inward if negative.
    `flow` replaces the map's slope by its gradient vector flow. With `control_points` the curve is
    a cubic B-spline, not a polygon.

    Elasticity and stiffness are w₁ and w₂ for a map that spans 1, divided by the curve's length
    over 2π, so a circle of any size is pulled in with the force `elasticity`.
    """
    if min(elasticity, stiffness) < 0 or (control_points is not None and control_points < 4):
        raise ValueError("elasticity and stiffness are 0 or more, and control points 4 or more")
    landscape, points = as_grey(feature), as_outline(start, 3 if closed else 2)
    span = np.ptp(landscape) or 1
    field, gain = (_flow(landscape / span), 1.0) if flow else (slope(landscape), 1 / float(span))
    pressure = float(balloon * np.sign(signed_area(points)) * closed)
    iterations, converged = 0, False
    while not converged and iterations < max_iterations:  # again whenever it outgrows its points
        length = _length(points, closed)
        fewest = max(len(points), FEWEST_POINTS, 2 * (control_points or 0))
        count = max(fewest, min(int(length / SPACING), MOST_POINTS))
        spacing, size, strength = length / count, length / (2 * np.pi), np.ones(count)
        strength[[0, -1]] = PIN if fixed_ends and not closed else 1
        w1, w2 = elasticity * size / spacing**2, stiffness * size / spacing**4
        terms = bending_terms(count, w1, w2 * min(size / SUPPLE, 1) ** 2, closed=closed)
        system = _system(*_basis(count, control_points, closed), strength, *terms, closed)
        points = resample_outline(points, count, closed=closed)
        beside = neighbours(count, closed=closed)
        points, spent, converged = _slide(
            points, beside, field, gain, pressure, system, max_iterations - iterations
        )
        iterations += spent
        if np.ptp(points, axis=0).max() < COLLAPSED:
            raise FitError("The snake shrank to a point. Start it nearer to the outline.")
    return Search(points, iterations, converged)


def bending_terms(
    count: int, elasticity: float, stiffness: float, *, closed: bool
) -> tuple[Ints, Floats]:
    """(t, 3) points and weights. The internal energy is half of Σ (weights · r[points])²."""
    before, after = neighbours(count, closed=closed)
    here = np.arange(count)
    points = np.stack([before, here, after], axis=1)
    first = np.outer(after != here, np.sqrt(elasticity) * np.array([0, -1, 1]))
    second = np.outer((after != here) & (before != here), np.sqrt(stiffness) * np.array([1, -2, 1]))
    return np.vstack([points, points]), np.vstack([first, second])


def _flow(landscape: Floats) -> Floats:
    flow = gradient_vector_flow(landscape)
    strength = lengths(flow)[..., None]
    flow *= FLOW_FORCE / (strength + FLOW_FLOOR * strength.max() + 1e-12)
    return flow


def _basis(count: int, controls: int | None, closed: bool) -> tuple[Ints, Floats]:
    """Each point's control points, and its share of each."""
    if controls is None:
        return np.arange(count)[:, None], np.ones((count, 1))
    from scipy.interpolate import BSpline

    spans = controls if closed else controls - 3
    s = np.linspace(0, spans, count, endpoint=not closed)
    basis = BSpline.design_matrix(s, np.arange(-3.0, spans + 4), 3)
    return basis.indices.reshape(count, 4).astype(int) % controls, basis.data.reshape(count, 4)


def _system(
    columns: Ints, shares: Floats, strength: Floats, points: Ints, weights: Floats, closed: bool
) -> _System:
    size = int(columns.max()) + 1
    if closed:  # numbered from both ends inward, a ring's matrix is banded too
        columns = np.minimum(2 * columns, 2 * (size - columns) - 1)
    pulls = (
        np.arange(len(strength)).repeat(3).reshape(-1, 3),
        np.outer(np.sqrt(strength), [1, 0, 0]),
    )
    points, weights = np.vstack([points, pulls[0]]), np.vstack([weights, pulls[1]])
    where = columns[points].reshape(len(points), -1, 1)
    values = (shares[points] * weights[..., None]).reshape(where.shape)
    below = where - where.transpose(0, 2, 1)
    cells, products = below * size + where.transpose(0, 2, 1), values * values.transpose(0, 2, 1)
    band = np.bincount(cells[below >= 0], products[below >= 0], (below.max() + 1) * size)
    factor = cholesky_banded(band.reshape(-1, size), lower=True).T.copy()
    factor[:, 0] = 1 / factor[:, 0]
    return _System(columns, shares, strength, factor)


@compiled
def _length(points: Floats, closed: bool) -> float:
    total = 0.0
    for i in range(0 if closed else 1, len(points)):
        total += np.hypot(points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1])
    return total


@compiled
def _slide(
    start: Floats,
    beside: Ints,
    field: Floats,
    gain: float,
    pressure: float,
    system: _System,
    most: int,
) -> tuple[Floats, int, bool]:
    """Push each point along its normal, let the system relax, and repeat with momentum."""
    points, checked, pushed, relaxed = start.copy(), start.copy(), start.copy(), start.copy()
    velocity, across = np.zeros_like(start), np.zeros_like(start)
    for iteration in range(1, most + 1):
        for i in range(len(points)):
            if system.strength[i] > 1:
                continue
            nx = points[beside[1, i], 1] - points[beside[0, i], 1]
            ny = points[beside[0, i], 0] - points[beside[1, i], 0]
            scale = 1 / np.sqrt(nx * nx + ny * ny + 1e-12)
            nx, ny = nx * scale, ny * scale
            x, y = np.float32(points[i, 0]), np.float32(points[i, 1])
            force = gain * (between(field, x, y, 0) * nx + between(field, x, y, 1) * ny) + pressure
            across[i, 0], across[i, 1] = nx, ny
            pushed[i, 0] = min(max(points[i, 0] + force * nx, 0), field.shape[1] - 1)
            pushed[i, 1] = min(max(points[i, 1] + force * ny, 0), field.shape[0] - 1)
        _relax(system, pushed, relaxed)
        for i in range(len(points)):
            dx, dy = relaxed[i, 0] - points[i, 0], relaxed[i, 1] - points[i, 1]
            kept = MOMENTUM * (dx * velocity[i, 0] + dy * velocity[i, 1] > 0)
            dx, dy = dx + kept * velocity[i, 0], dy + kept * velocity[i, 1]
            if dx * dx + dy * dy > TOP_SPEED**2:
                scale = TOP_SPEED / np.sqrt(dx * dx + dy * dy)
                dx, dy = dx * scale, dy * scale
            velocity[i, 0], velocity[i, 1] = dx, dy
            points[i, 0] += dx
            points[i, 1] += dy
        if iteration % CHECK_EVERY == 0:
            moved = 0.0
            for i in range(len(points)):
                dx, dy = points[i, 0] - checked[i, 0], points[i, 1] - checked[i, 1]
                moved += abs(dx * across[i, 0] + dy * across[i, 1])
            if moved < AT_REST * len(points):
                return relaxed, iteration, True
            if _length(points, False) > OUTGROWN * _length(start, False):
                return relaxed, iteration, False
            checked = points.copy()
    return relaxed, most, False


@compiled
def _relax(system: _System, pushed: Floats, relaxed: Floats) -> None:
    """Write the curve that balances its internal forces with a pull to the `pushed` points."""
    columns, shares, strength, factor = system
    size, width = factor.shape
    xs, ys = np.zeros(size + width), np.zeros(size + width)
    for i in range(len(pushed)):
        for k in range(columns.shape[1]):
            xs[columns[i, k]] += shares[i, k] * strength[i] * pushed[i, 0]
            ys[columns[i, k]] += shares[i, k] * strength[i] * pushed[i, 1]
    for row in range(size):
        x, y = xs[row] * factor[row, 0], ys[row] * factor[row, 0]
        xs[row], ys[row] = x, y
        for k in range(1, width):
            xs[row + k] -= factor[row, k] * x
            ys[row + k] -= factor[row, k] * y
    for row in range(size - 1, -1, -1):
        x, y = xs[row], ys[row]
        for k in range(width - 1, 0, -1):
            x -= factor[row, k] * xs[row + k]
            y -= factor[row, k] * ys[row + k]
        xs[row], ys[row] = x * factor[row, 0], y * factor[row, 0]
    for i in range(len(pushed)):
        x = y = 0.0
        for k in range(columns.shape[1]):
            x += shares[i, k] * xs[columns[i, k]]
            y += shares[i, k] * ys[columns[i, k]]
        relaxed[i, 0], relaxed[i, 1] = x, y
