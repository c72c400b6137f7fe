"""The plane that best fits each point's neighbours."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled

SWEEPS = 4  # of Jacobi rotations, which leave a 3 by 3 matrix diagonal to within rounding
ROUNDING = 1e-12
LEAST_VARIANCE = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class Planes:
    """Each is (n, 3). `spreads` are the standard deviations along the principal axes, rising."""

    centres: Floats
    normals: Floats
    spreads: Floats


def local_planes(points: Floats, near: Ints) -> Planes:
    """The plane of each row of `near`, which is (n, k) indices of the points."""
    centres, normals, variances = _fit(points, near)
    return Planes(centres, normals, np.sqrt(np.maximum(variances, LEAST_VARIANCE)))


@compiled
def _fit(points: Floats, near: Ints) -> tuple[Floats, Floats, Floats]:
    centres, normals = np.zeros((len(near), 3)), np.empty((len(near), 3))
    variances, scatter, axes = np.empty((len(near), 3)), np.empty((3, 3)), np.empty((3, 3))
    for i in range(len(near)):
        for a in range(3):
            total = 0.0
            for k in range(near.shape[1]):
                total += points[near[i, k], a]
            centres[i, a] = total / near.shape[1]
            for b in range(a + 1):
                total = 0.0
                for k in range(near.shape[1]):
                    j = near[i, k]
                    total += (points[j, a] - centres[i, a]) * (points[j, b] - centres[i, b])
                scatter[a, b] = scatter[b, a] = total / near.shape[1]
                axes[a, b] = axes[b, a] = a == b
        _diagonalise(scatter, axes)
        x, y, z = scatter[0, 0], scatter[1, 1], scatter[2, 2]
        variances[i, 0], variances[i, 2] = min(x, y, z), max(x, y, z)
        variances[i, 1] = max(min(x, y), min(max(x, y), z))
        for a in range(3):
            normals[i, a] = axes[a, 0 if x <= min(y, z) else 1 if y <= z else 2]
    return centres, normals, variances


@compiled
def _diagonalise(matrix: Floats, axes: Floats) -> None:
    """Jacobi's method, in place. On such small matrices it is several times faster than LAPACK."""
    for _ in range(SWEEPS):
        for p, q, r in (0, 1, 2), (0, 2, 1), (1, 2, 0):
            off, half = matrix[p, q], (matrix[q, q] - matrix[p, p]) / 2
            if not abs(off) > ROUNDING * abs(half):
                continue
            ratio = half / off
            tangent = np.copysign(1.0, ratio) / (abs(ratio) + np.sqrt(ratio * ratio + 1))
            cosine = 1 / np.sqrt(tangent * tangent + 1)
            sine, u, v = tangent * cosine, matrix[r, p], matrix[r, q]
            matrix[p, p] -= tangent * off
            matrix[q, q] += tangent * off
            matrix[p, q] = matrix[q, p] = 0
            matrix[r, p] = matrix[p, r] = cosine * u - sine * v
            matrix[r, q] = matrix[q, r] = sine * u + cosine * v
            for a in range(3):
                u, v = axes[a, p], axes[a, q]
                axes[a, p], axes[a, q] = cosine * u - sine * v, sine * u + cosine * v
