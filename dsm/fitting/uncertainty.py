"""How far each fitted vertex may be from its true place."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from dsm.arrays import Floats
from dsm.fitting.solve import (
    POSE_DAMPING,
    POSE_TERMS,
    Solution,
    pose_modes,
    pose_rows,
    precision_factor,
)
from dsm.model.prior import Prior, seamless_normals, spreading

DRAWS = 16
NODES = 800
GENERIC_MM = 1.8  # root-mean-square size of the deformation that no model has learned
GENERIC_NOISE_MM = 0.4


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Some nodes' (n, 3, k) `modes`, pose first, and how to `spread` their values to the vertices.

    `sliding` is their variance along the skin, which a surface cannot show and a model cannot
    learn: small at features, and large on a cheek. Make one with `uncertainty`.
    """

    modes: Floats
    sliding: Floats
    spread: sparse.csr_array

    def of(self, solution: Solution) -> Floats:
        """Each vertex's root-mean-square error, from the fit's posterior and from sliding."""
        variances = _variances(solution.factor, self.modes) + solution.freedom * self.sliding
        return np.asarray(np.exp(self.spread @ np.log(variances) / 2))


def uncertainty(prior: Prior) -> Uncertainty:
    """Work out what is the same for every scan."""
    nodes, modes = prior.nodes[:NODES], prior.modes[:NODES]
    pose, generic = pose_modes(nodes.points), modes.compress(prior.smooth, axis=2)
    generic *= GENERIC_MM / np.sqrt(np.vdot(generic, generic) / len(generic))
    rows = np.c_[pose_rows(nodes.points, nodes.normals), (nodes.normals[:, None] @ generic)[:, 0]]
    rows /= GENERIC_NOISE_MM * nodes.noise[:, None]
    factor = precision_factor(rows, np.r_[POSE_DAMPING, np.ones(rows.shape[1] - POSE_TERMS)])
    sliding = _variances(factor, np.concatenate([pose, generic], axis=2, dtype=np.float32))
    spread = spreading(nodes, prior.surface.vertices, seamless_normals(prior.surface))
    return Uncertainty(np.concatenate([pose, modes], axis=2, dtype=np.float32), sliding, spread)


def _variances(factor: Floats, modes: Floats) -> Floats:
    """The nodes' variances, from seeded draws with the precision whose upper factor is given."""
    white = np.random.default_rng(0).standard_normal((len(factor), DRAWS))
    draws = solve_triangular(factor, white, check_finite=False).astype(np.float32)
    moves = modes.reshape(-1, modes.shape[2])[:, : len(factor)] @ draws
    return np.asarray((moves**2).reshape(len(modes), -1).sum(axis=1) / DRAWS)
