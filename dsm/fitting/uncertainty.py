"""How far each fitted vertex may be from its true place."""

import numpy as np
from scipy.linalg import solve_triangular

from dsm.arrays import Floats
from dsm.fitting.prior import Prior
from dsm.fitting.solve import POSE_TERMS, Solution, pose_modes

DRAWS = 16
UNKNOWN_MM = 0.5


def uncertainty(prior: Prior, solution: Solution) -> Floats:
    """Each vertex's expected root-mean-square error, from seeded draws of the fit's posterior."""
    white = np.random.default_rng(0).standard_normal((len(solution.factor), DRAWS))
    draws = solve_triangular(solution.factor, white, check_finite=False)
    moves = prior.displacements(draws[POSE_TERMS:])
    moves += (pose_modes(prior.nodes.points).reshape(-1, POSE_TERMS) @ draws[:POSE_TERMS]).reshape(
        moves.shape
    )
    variances = np.einsum("ndk,ndk->n", moves, moves) / DRAWS
    return np.asarray(np.sqrt(np.maximum(prior.spread @ variances, 0) + UNKNOWN_MM**2))
