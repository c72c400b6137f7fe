"""The classic fit, step by step (Hutton, Buxton and Hammond 2003).

The paper's x(0) to x(5) are (v, 3) arrays. Those on the scan are in the scan's coordinates.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, lengths
from dsm.shape import ShapeModel, Similarity, centroid_size, limit_length, procrustes
from dsm.surface.closest import TriangleTree

Limit = Callable[[Floats], Floats]

ICP_POINTS = 1000
ICP_STEPS = 10
MOST_ITERATIONS = 100
TOLERANCE = 5e-5  # a vertex's mean step, as a share of the shape's radius


@dataclass(frozen=True, eq=False)
class ClassicFit:
    """The model's best guess, as `vertices` on the scan, and its `coefficients`."""

    vertices: Floats
    coefficients: Floats
    iterations: int
    converged: bool


def fit_classic(
    model: ShapeModel, scan: TriangleTree, pose: Similarity, limit: Limit = limit_length
) -> ClassicFit:
    """Fit a model from a rough `pose`, widening the transform: rigid, similarity, then modes."""
    x0 = start_from_mean(model, pose)
    x1 = icp(icp(x0, scan), scan, scale=True)
    return iterate(model, scan, x1, limit)


def start_from_mean(model: ShapeModel, pose: Similarity) -> Floats:
    """Step 1: x(0) is the mean."""
    return pose(model.mean)


def icp(x0: Floats, scan: TriangleTree, *, scale: bool = False) -> Floats:
    """Step 2: x(1) is x(0), brought onto the scan by iterated closest points."""
    some = start = x0[:: 1 + len(x0) // ICP_POINTS]
    for _ in range(ICP_STEPS):
        transform = procrustes(start, closest_point_mapping(some, scan), scale=scale)
        some = transform(start)
    return transform(x0)


def closest_point_mapping(x1: Floats, scan: TriangleTree) -> Floats:
    """Step 3: x(2) is the scan's closest point to each vertex."""
    return scan.closest(x1).points


def procrustes_onto_mean(x2: Floats, model: ShapeModel) -> Floats:
    """Step 4: x(3) is x(2) in the model's frame."""
    return procrustes(model.mean, x2, scale=True).inverse()(x2)


def shape_coefficients(x3: Floats, model: ShapeModel) -> Floats:
    """Step 5: b = W⁻¹Φᵀ(x(3) − x̄)."""
    return model.coefficients(x3)


def limit_coefficients(b: Floats, limit: Limit = limit_length) -> Floats:
    """Step 6: b′ is b within what the training set showed, by `limit_length` or `limit_each`."""
    return limit(b)


def best_guess(b: Floats, model: ShapeModel) -> Floats:
    """Step 7: x(4) = x̄ + ΦWb′."""
    return model.instance(b)


def align_to_mapped(x4: Floats, x2: Floats) -> Floats:
    """Step 8: x(5) is x(4), laid on x(2)."""
    return procrustes(x4, x2, scale=True)(x4)


def iterate(
    model: ShapeModel, scan: TriangleTree, x1: Floats, limit: Limit = limit_length
) -> ClassicFit:
    """Step 9: repeat steps 3 to 8, with x(5) as the new x(1), until it stops moving."""
    tolerance = TOLERANCE * centroid_size(x1) / np.sqrt(len(x1))
    iterations, converged = 0, False
    while not converged and iterations < MOST_ITERATIONS:
        x2 = closest_point_mapping(x1, scan)
        x3 = procrustes_onto_mean(x2, model)
        b = limit_coefficients(shape_coefficients(x3, model), limit)
        x4 = best_guess(b, model)
        x5 = align_to_mapped(x4, x2)
        iterations, converged = iterations + 1, bool(lengths(x5 - x1).mean() < tolerance)
        x1 = x5
    return ClassicFit(x1, b, iterations, converged)
