"""Smooth random patterns over the front view, for skin, hair and a scanner's errors."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from dsm.arrays import Floats
from dsm.compiled import compiled

TILE = 512
GRAIN = 3.0


def noise(rng: np.random.Generator, x: Floats, y: Floats, size_mm: float) -> Floats:
    """A new pattern at `x` and `y`, of unit variance, with blotches about `size_mm` in radius."""
    across, down = rng.uniform(100 * TILE, 101 * TILE, 2)
    values = np.empty(x.size, np.float32)
    x32, y32 = (np.asarray(axis, np.float32).ravel() for axis in (x, y))
    _sample(_tile(), x32, y32, GRAIN / size_mm, across, down, values)
    return values.reshape(x.shape)


@cache
def _tile() -> Floats:
    tile = gaussian_filter(np.random.default_rng(0).normal(size=(TILE, TILE)), GRAIN, mode="wrap")
    return np.pad(tile / tile.std(), (0, 1), mode="wrap").astype(np.float32)


@compiled
def _sample(
    tile: Floats, x: Floats, y: Floats, scale: float, across: float, down: float, values: Floats
) -> None:
    for n in range(len(values)):
        u, v = x[n] * scale + across, y[n] * scale + down
        a, b = u - int(u), v - int(v)
        i, j = np.uint32(int(v) & (TILE - 1)), np.uint32(int(u) & (TILE - 1))
        near = tile[i, j] + a * (tile[i, j + 1] - tile[i, j])
        far = tile[i + 1, j] + a * (tile[i + 1, j + 1] - tile[i + 1, j])
        values[n] = near + b * (far - near)
