"""How far each fitted vertex may be from its true place."""

import numpy as np
from scipy.linalg import solve_triangular

from dsm.arrays import Floats
from dsm.fitting.prior import Prior
from dsm.fitting.solve import (
    POSE_DAMPING,
    POSE_TERMS,
    Solution,
    pose_modes,
    pose_rows,
    precision_factor,
)

DRAWS = 16
NODES = 1000
GENERIC_MM = 1.8  # root-mean-square size of the deformation that no model has learned
GENERIC_NOISE_MM = 0.4


def uncertainty(prior: Prior, solution: Solution, slide: Floats) -> Floats:
    """Each vertex's root-mean-square error, from the fit's posterior and the nodes' `slide`."""
    variances = _variances(solution.factor, prior.nodes.points, prior.modes)
    variances += solution.freedom * slide
    return np.asarray(np.sqrt(np.maximum(prior.spread @ variances, 0)))


def sliding(prior: Prior) -> Floats:
    """Each node's variance along the skin, which a surface cannot show and a model cannot learn.

    It is small at features and large on a cheek, and the same for every scan.
    """
    nodes, modes = prior.nodes, prior.modes.compress(prior.smooth, axis=2)
    modes *= GENERIC_MM / np.sqrt(np.vdot(modes, modes) / len(modes))
    some = nodes[:NODES]
    along = (some.normals[:, None].astype(np.float32) @ modes[:NODES])[:, 0]
    rows = np.c_[pose_rows(some.points, some.normals), along]
    rows /= GENERIC_NOISE_MM * some.noise[:, None]
    factor = precision_factor(rows, np.r_[POSE_DAMPING, np.ones(modes.shape[2])])
    return _variances(factor, nodes.points, modes)


def _variances(factor: Floats, points: Floats, modes: Floats) -> Floats:
    """The points' variances, from seeded draws with the precision whose upper factor is given."""
    white = np.random.default_rng(0).standard_normal((len(factor), DRAWS))
    draws = solve_triangular(factor, white, check_finite=False).astype(np.float32)
    moves = modes.reshape(points.size, -1)[:, : len(factor) - POSE_TERMS] @ draws[POSE_TERMS:]
    moves += pose_modes(points).reshape(-1, POSE_TERMS) @ draws[:POSE_TERMS]
    return np.asarray((moves**2).reshape(len(points), -1).sum(axis=1) / DRAWS)
