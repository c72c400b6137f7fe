"""A colour for each vertex, from a file's numbers or from its textures."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Colours, Floats, Ints

Picture = Path | bytes | None  # An image file, its content, or one that was not found.

PLAIN = 200  # The grey of the parts of a coloured scan that have no colour.
MAX_PIXELS = 2**27  # Decoded, after any reduction.
MAX_PICTURES = 1000  # For one scan.
_LEAST_SIDE = 1024  # Pixels, below which an image is not reduced.
_PIXELS_PER_VERTEX = 4
_IMAGE_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "TGA", "PPM", "GIF")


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


def texture_colours(
    count: int, corners: Ints, places: Floats, chosen: Ints, pictures: Sequence[Picture]
) -> Colours | None:
    """Colours for `count` vertices, or None if an image that they need cannot be read.

    Each face corner has a vertex in `corners`, a (u, v) in `places` with v upward, and one of
    the `pictures` in `chosen`, or -1. A vertex on a seam takes its last corner's colour.
    """
    textured = np.flatnonzero((chosen >= 0) & (chosen < len(pictures)))
    corner = np.full(count, -1)
    corner[corners[textured]] = textured
    vertices = np.flatnonzero(corner >= 0)
    if not len(vertices):
        return None
    firsts: dict[Picture, int] = {}  # Materials that share an image decode it once.
    same = np.array([firsts.setdefault(each, index) for index, each in enumerate(pictures)])
    own = same[chosen[corner[vertices]]]
    order = np.argsort(own, kind="stable")
    vertices, (used, starts) = vertices[order], np.unique(own[order], return_index=True)
    colours = np.full((count, 3), PLAIN, np.uint8)
    for index, group in zip(used, np.split(vertices, starts[1:]), strict=True):
        sampled = sample_picture(pictures[index], places[corner[group]])
        if sampled is None:
            return None
        colours[group] = sampled
    return colours


def sample_picture(picture: Picture, places: Floats) -> Colours | None:
    """The pixels at (n, 2) places, v upward, of an image that repeats. None if it is unreadable."""
    pixels = _decode(picture, max(_LEAST_SIDE, int((_PIXELS_PER_VERTEX * len(places)) ** 0.5)))
    if pixels is None:
        return None
    height, width, _ = pixels.shape
    places = np.nan_to_num(places, posinf=0, neginf=0)
    u, v = np.where(np.abs(places - 0.5) < 0.501, places, places - np.floor(places)).T
    rows = ((1 - v) * height).astype(np.int64).clip(0, height - 1)
    return np.asarray(pixels[rows, (u * width).astype(np.int64).clip(0, width - 1)])


def _decode(picture: Picture, side: int) -> Colours | None:
    from PIL import Image

    if picture is None:
        return None
    file = io.BytesIO(picture) if isinstance(picture, bytes) else picture
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, "r", _IMAGE_FORMATS) as im:
            im.draft("RGB", (side, side))
            if im.width * im.height > MAX_PIXELS:
                return None
            return np.asarray(im if im.mode == "RGB" else im.convert("RGB"))
    except Exception:  # Pillow's decoders raise many kinds, and a scan is usable without colour.
        return None
