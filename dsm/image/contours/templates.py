"""Deformable templates: curves r(s, X) with a few parameters X, which minimise an energy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.optimize import minimize

from dsm.arrays import Floats, lengths
from dsm.image.frame import radius, rotation
from dsm.image.outline import as_outline
from dsm.image.pixels import as_grey, sample

Curve = Callable[[Floats, Floats], Floats]

CURVE_POINTS = 200
BLURS = (0.15, 0.05, 0.0)  # of the feature map, in radii of the start, from coarse to fine
TOLERANCE = 0.01  # pixels
EVALUATIONS = 400  # at most, for each parameter and blur


@dataclass(frozen=True, eq=False)
class TemplateMatch:
    """A template's best `parameters`, their curve's (n, 2) `points`, and its `energy`."""

    parameters: Floats
    points: Floats
    energy: float
    iterations: int
    converged: bool


def circle(s: Floats, parameters: Floats) -> Floats:
    """The (n, 2) points at n values of s, from 0 to 1, round the circle (x, y, radius)."""
    x, y, size = parameters
    return ellipse(s, np.array([x, y, size, size, 0]))


def ellipse(s: Floats, parameters: Floats) -> Floats:
    """The (n, 2) points at n values of s, from 0 to 1, round the ellipse (x, y, half-axis, other
    half-axis, angle in radians).
    """
    ring = np.stack([np.cos(2 * np.pi * s), np.sin(2 * np.pi * s)], axis=-1)
    return np.asarray(parameters[:2] + ring * parameters[2:4] @ rotation(parameters[4]).T)


def match_template(
    feature: ArrayLike,
    curve: Curve,
    start: ArrayLike,
    regulariser: Callable[[Floats], float] | None = None,
) -> TemplateMatch:
    """Fit a deformable template to an (h, w) feature map F: the parameters X near `start` that
    minimise regulariser(X) − (mean of F along the curve). `curve(s, X)`, such as `circle`, gives
    (n, 2) points for n values of s from 0 to 1.
    """
    values, best = as_grey(feature), np.asarray(start, dtype=float)
    s = (np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS
    first = as_outline(curve(s, best))
    nudges = np.diag(1e-4 * np.maximum(np.abs(best), 1))
    rates = [lengths(curve(s, best + nudge) - first).mean() / nudge.sum() for nudge in nudges]
    # A parameter that does nothing yet, such as a circle's angle, moves as a rotation would.
    units = 1 / np.where(np.greater(rates, 1e-6), rates, radius(first))

    def energy(scaled: Floats, landscape: Floats) -> float:
        external = -float(sample(landscape, curve(s, scaled * units)).mean(dtype=float))
        return external + (regulariser(scaled * units) if regulariser else 0)

    iterations = 0
    for blur in np.multiply(BLURS, radius(first)):
        landscape = _blurred(values, blur)
        simplex = best / units + max(blur, 1) * np.eye(len(best) + 1, len(best), k=-1)
        options = {
            "initial_simplex": simplex,
            "xatol": TOLERANCE,
            "maxfev": EVALUATIONS * len(best),
        }
        result = minimize(energy, best / units, (landscape,), "Nelder-Mead", options=options)
        best, iterations = result.x * units, iterations + result.nit
    return TemplateMatch(best, curve(s, best), float(result.fun), iterations, bool(result.success))


def _blurred(values: Floats, sigma: float) -> Floats:
    """Three box filters, which cost the same at any width, with the peak kept at its height."""
    smooth = values
    for _ in range(3):
        smooth = ndimage.uniform_filter(smooth, 2 * int(sigma) + 1)
    return np.asarray(smooth * (np.ptp(values) / (np.ptp(smooth) or 1)))
