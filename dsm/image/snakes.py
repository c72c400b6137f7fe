"""Snakes (Kass, Witkin and Terzopoulos 1988): curves at which w₁r″ − w₂r⁗ + ∇F = 0."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import splu

from dsm.arrays import Floats, dots, lengths
from dsm.errors import FitError
from dsm.image.features import gradient_vector_flow, slope
from dsm.image.outline import as_outline, neighbours, normals, resample_outline, signed_area
from dsm.image.pixels import as_grey, sample, stretched
from dsm.image.search import Search

SPACING = 2.0  # pixels between a snake's points at the start
MOST_POINTS = 2000
MOMENTUM = 0.97  # kept by a point for as long as the forces push it the same way
TOP_SPEED = 1.0  # pixels an iteration
CHECK_EVERY = 20  # iterations
AT_REST = 0.03  # pixels across the curve on average, between checks
COLLAPSED = 2.0  # pixels
FLOW_FLOOR = 0.02  # of the strongest flow: any that is stronger pulls with nearly equal force
FLOW_FORCE = 0.2


def snake(
    feature: ArrayLike,
    start: ArrayLike,
    *,
    closed: bool = True,
    elasticity: float = 0.1,
    stiffness: float = 1.0,
    balloon: float = 0.0,
    flow: bool = False,
    control_points: int | None = None,
    fixed_ends: bool = True,
    max_iterations: int = 2500,
) -> Search:
    """Let the curve through the (n, 2) `start` points slide to the ridges of a feature map.

    Raising `elasticity` shortens the curve and raising `stiffness` straightens it. `balloon`,
    about 0.02, pushes a closed curve outward, or inward if negative. `flow` replaces ∇F by its
    gradient vector flow. With `control_points` the curve is a cubic B-spline, not a polygon.
    The result has a point every two pixels of the start, and no fewer than it.
    """
    if min(elasticity, stiffness) < 0:
        raise ValueError("elasticity and stiffness must be zero or more")
    landscape, given = stretched(as_grey(feature)), as_outline(start, 3 if closed else 2)
    length = lengths(np.diff(given, axis=0, append=given[:1] if closed else given[-1:])).sum()
    count = max(len(given), 8, 2 * (control_points or 0), min(int(length / SPACING), MOST_POINTS))
    points, beside = resample_outline(given, count, closed=closed), neighbours(count, closed=closed)
    field = _flow(landscape) if flow else slope(landscape)
    pressure = balloon * np.sign(signed_area(points)) if closed else 0.0
    internal = internal_matrix(count, elasticity, stiffness, closed=closed)
    pinned = [0, count - 1] if fixed_ends and not closed else []
    relax = _relaxation(internal, pinned, control_points, closed)
    corner, ends = np.array(landscape.shape[::-1]) - 1.0, points[pinned]

    velocity, checked = np.zeros_like(points), points
    for iteration in range(1, max_iterations + 1):
        across = normals(points, beside)
        pushed = points + across * (dots(sample(field, points), across) + pressure)[:, None]
        pushed[pinned] = ends
        relaxed = relax(pushed.clip(0, corner))
        step = relaxed - points
        velocity = step + velocity * (MOMENTUM * (dots(step, velocity) > 0))[:, None]
        velocity /= np.maximum(lengths(velocity) / TOP_SPEED, 1)[:, None]
        points = points + velocity
        if iteration % CHECK_EVERY == 0:
            if np.ptp(points, axis=0).max() < COLLAPSED:
                raise FitError("The snake shrank to a point. Start it nearer to the outline.")
            if np.abs(dots(points - checked, across)).mean() < AT_REST:
                return Search(relaxed, iteration, True)
            checked = points
    return Search(points, max_iterations, False)


def internal_matrix(
    count: int, elasticity: float, stiffness: float, *, closed: bool
) -> sparse.csr_array:
    """The matrix K for which −K r is the internal force w₁r″ − w₂r⁗ on `count` points."""
    here = sparse.eye_array(count, format="csr")
    before, after = (here[side] for side in neighbours(count, closed=closed))
    first, second = (
        after - here,
        (after - 2 * here + before)[slice(None) if closed else slice(1, -1)],
    )
    return elasticity * first.T @ first + stiffness * second.T @ second


def _flow(landscape: Floats) -> Floats:
    flow = gradient_vector_flow(landscape)
    strength = lengths(flow)[..., None]
    return np.asarray(FLOW_FORCE * flow / (strength + FLOW_FLOOR * strength.max() + 1e-12))


def _relaxation(
    internal: sparse.csr_array, pinned: list[int], control_points: int | None, closed: bool
) -> Callable[[Floats], Floats]:
    """The implicit step: the curve that balances its internal force with a pull to given points."""
    count = internal.shape[0]
    pull = np.ones((count, 1))
    pull[pinned] = 1e9
    system = internal + sparse.diags_array(pull[:, 0])
    if control_points is None:
        solve = splu(system.tocsc()).solve
        return lambda points: np.asarray(solve(pull * points))
    basis = _spline_basis(count, control_points, closed)
    gather, solve = basis.T.tocsr(), splu((basis.T @ system @ basis).tocsc()).solve
    return lambda points: np.asarray(basis @ solve(gather @ (pull * points)))


def _spline_basis(count: int, controls: int, closed: bool) -> sparse.csr_array:
    from scipy.interpolate import BSpline

    if controls < 4:
        raise ValueError("a cubic B-spline needs four or more control points")
    spans = controls if closed else controls - 3
    s = np.linspace(0, spans, count, endpoint=not closed)
    basis = BSpline.design_matrix(s, np.arange(-3.0, spans + 4), 3)
    return basis @ sparse.eye_array(controls, format="csr")[np.arange(spans + 3) % controls]
