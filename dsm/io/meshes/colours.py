"""A colour for each vertex, from a file's numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Colours, Floats, Ints
from dsm.surface.texture import PLAIN


def as_colours(values: NDArray[Any]) -> Colours:
    """(n, 3) bytes from fractions, from numbers up to 255, or from numbers up to 65,535."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    with np.errstate(invalid="ignore"):
        finite = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    top = finite.max(initial=0)
    scale = 255 if top < 2 and values.dtype.kind == "f" else 1 if top < 256 else 1 / 257
    return np.asarray((finite * scale + 0.5).clip(0, 255).astype(np.uint8))


def srgb_to_linear(colours: Colours | Ints) -> Floats:
    """Fractions of full light from bytes (IEC 61966-2-1)."""
    level = colours / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(light: Floats) -> Colours:
    """Bytes from fractions of full light (IEC 61966-2-1)."""
    light = np.nan_to_num(light).clip(0, 1)
    level = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray((255 * level + 0.5).astype(np.uint8))


def corner_colours(count: int, corners: Ints, colours: Colours) -> Colours:
    """Colours for `count` vertices from those of the face `corners` that use them."""
    result = np.full((count, 3), PLAIN, np.uint8)
    result[corners] = colours
    return result
