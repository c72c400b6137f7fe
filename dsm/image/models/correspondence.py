"""Points that correspond across outlines, by minimum description length.

After Davies, Twining, Cootes, Waterton and Taylor (2002), with the cost of Thodberg (2003): the
points slide along their outlines until the shape model is as short to describe as it can be.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from dsm.arrays import Floats, dots
from dsm.errors import BuildError
from dsm.image.outline import along, as_outline, resample_outline, signed_area, walker
from dsm.shape import generalised_procrustes

NOISE = 0.003  # of a shape's centroid size: modes smaller than this cost almost nothing
WAVES = (4, 12, 32)  # that stretch each outline's parameter, from coarse to fine
STRETCH_COST = 0.1
MOST_ITERATIONS = 300  # for each number of waves
TOLERANCE = 1e-5
TANGENT_STEP = 1e-3  # of an outline's length
SHIFT_UNIT = 0.1  # likewise
STARTS = 100  # tried round a closed outline


@dataclass(frozen=True, eq=False)
class Correspondence:
    """(s, n, 2) `shapes`, each on its own outline, and their model's description `length`."""

    shapes: Floats
    length: float
    iterations: int
    converged: bool


def by_arc_length(outlines: Sequence[ArrayLike], count: int, *, closed: bool = True) -> Floats:
    """(s, count, 2) points at equal steps along s outlines, each (n, 2). Open outlines must start
    at the same end. Closed ones are run clockwise, each from the place that best matches the first.
    """
    return np.array(
        [resample_outline(o, count, closed=closed) for o in _lined_up(outlines, closed)]
    )


def by_description_length(
    outlines: Sequence[ArrayLike], count: int, *, closed: bool = True
) -> Correspondence:
    """Slide `count` points along each (n, 2) outline, from equal steps and keeping their order,
    until their shape model is shortest to describe (Davies et al. 2002; Thodberg 2003).
    """
    if len(outlines) < 3:
        raise BuildError("Correspondence needs three or more outlines.")
    curves = _lined_up(outlines, closed)
    even = np.array([resample_outline(curve, count, closed=closed) for curve in curves])
    mean = generalised_procrustes(even, scale=True).mean
    reference = (mean @ [1, 1j]) / np.linalg.norm(mean)
    gaps = count if closed else count - 1
    best, iterations, points = np.zeros((len(curves), 1)), 0, walker(curves, closed=closed)
    for waves in WAVES:
        order = np.arange(1, min(waves, gaps // 2) + 1)
        basis = np.cos(np.pi * np.outer(order, np.arange(gaps) + 0.5) / gaps)
        best = np.pad(best, [(0, 0), (0, len(basis) + 1 - best.shape[1])])
        problem = _Problem(points, reference, basis, closed)
        options = {"maxiter": MOST_ITERATIONS, "ftol": TOLERANCE}
        result = minimize(problem.cost, best.ravel(), jac=True, method="L-BFGS-B", options=options)
        best, iterations = result.x.reshape(best.shape), iterations + result.nit
    shapes = points(problem.shares(best)[0])
    return Correspondence(shapes, _length(shapes, reference)[0], iterations, result.status != 1)


@dataclass(frozen=True, eq=False)
class _Problem:
    """Each outline's unknowns are a shift of its start, and the waves in the log of its gaps.

    Their mean over the outlines is taken off, or all points would crowd where nothing varies.
    """

    points: Callable[[Floats], Floats]
    reference: np.typing.NDArray[np.complex128]
    basis: Floats
    closed: bool

    def shares(self, unknowns: Floats) -> tuple[Floats, Floats]:
        centred = unknowns - unknowns.mean(axis=0)
        gaps = np.exp((centred[:, 1:] @ self.basis).clip(-10, 10))
        gaps /= gaps.sum(axis=1, keepdims=True)
        shares = np.pad(gaps.cumsum(axis=1), [(0, 0), (1, 0)])
        return (shares[:, :-1] + centred[:, :1] * SHIFT_UNIT if self.closed else shares), gaps

    def cost(self, flat: Floats) -> tuple[float, Floats]:
        unknowns = flat.reshape(-1, 1 + len(self.basis))
        shares, gaps = self.shares(unknowns)
        length, by_point = _length(self.points(shares), self.reference)
        tangents = self.points(shares + TANGENT_STEP) - self.points(shares - TANGENT_STEP)
        by_share = dots(by_point, tangents) / (2 * TANGENT_STEP)
        later = by_share[:, ::-1].cumsum(axis=1)[:, ::-1]
        by_gap = np.pad(later[:, 1:], [(0, 0), (0, int(self.closed))])
        by_log = gaps * (by_gap - dots(by_gap, gaps)[:, None])
        gradient = np.hstack([later[:, :1] * self.closed * SHIFT_UNIT, by_log @ self.basis.T])
        gradient += 2 * STRETCH_COST * unknowns - gradient.mean(axis=0)
        return length + STRETCH_COST * float(flat @ flat), gradient.ravel()


def _length(shapes: Floats, reference: np.typing.NDArray[np.complex128]) -> tuple[float, Floats]:
    """Σ log(1 + λ / noise²) over the modes in the reference's tangent plane, and its gradient."""
    z = (shapes - shapes.mean(axis=1, keepdims=True)) @ np.array([1, 1j])
    pose = (z @ reference.conj())[:, None]
    aligned = z / pose
    residuals = (aligned - aligned.mean(axis=0)).view(float) / (NOISE * np.sqrt(len(z) - 1))
    left, singular, right = np.linalg.svd(residuals, full_matrices=False)
    by_spread = left * (2 * singular / (1 + singular**2)) @ right / (NOISE * np.sqrt(len(z) - 1))
    g = by_spread.view(complex)
    g = (g - (aligned.conj() * g).sum(axis=1, keepdims=True) * reference) / pose.conj()
    g -= g.mean(axis=1, keepdims=True)
    return float(np.log1p(singular**2).sum()), g.view(float).reshape(shapes.shape)


def _lined_up(outlines: Sequence[ArrayLike], closed: bool) -> list[Floats]:
    curves = [as_outline(outline) for outline in outlines]
    if not closed:
        return curves
    curves = [curve if signed_area(curve) > 0 else curve[::-1] for curve in curves]
    first = resample_outline(curves[0], STARTS)
    first -= first.mean(axis=0)

    def started(curve: Floats) -> Floats:
        # The Procrustes distance is least where the complex correlation is greatest.
        twice = np.tile(resample_outline(curve, STARTS) @ [1, 1j], 2)[:-1]
        best = np.abs(np.correlate(twice, first @ [1, 1j])).argmax()
        dense = STARTS * (1 + 4 * len(curve) // STARTS)
        return along(curve, best / STARTS + np.arange(dense) / dense, closed=True)

    return [started(curve) for curve in curves]
