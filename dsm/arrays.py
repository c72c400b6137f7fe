"""Array types, and the check that arrays pass once on entry."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def as_points(points: ArrayLike, name: str = "points", dimension: int | None = None) -> Floats:
    """Return `points` as a contiguous (n, d) array of doubles, or raise ValueError."""
    array = np.ascontiguousarray(points, dtype=np.float64)
    if array.ndim != 2 or dimension not in (None, array.shape[1]):
        raise ValueError(f"{name} must have shape (n, {dimension or 'd'}), not {array.shape}")
    return array


def lengths(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    result: Floats = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
    return result


def unit(vectors: Floats) -> Floats:
    """Each vector along the last axis scaled to length one. Zero vectors stay zero."""
    length = lengths(vectors)[..., None]
    return vectors / np.where(length > 0, length, 1)
