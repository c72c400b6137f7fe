"""Pictures as arrays, and their values between pixels. A point is (x, y) from a pixel's centre."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from dsm.arrays import Floats
from dsm.compiled import compiled
from dsm.errors import FitError

LUMINANCE = np.array([0.299, 0.587, 0.114], dtype=np.float32)  # ITU-R BT.601
FEWEST_PIXELS = 4  # along each side


def as_image(image: ArrayLike) -> Floats:
    """An (h, w) grey or (h, w, 3) colour picture in single precision.

    8-bit and 16-bit values are scaled to 0..1. Transparent parts are laid over mid-grey.
    """
    given = np.asarray(image)
    if given.ndim not in (2, 3) or given.shape[2:] > (4,) or given.dtype.kind not in "buif":
        raise ValueError(f"an image is (h, w) or (h, w, 1 to 4) numbers, not {given.shape}")
    if min(given.shape[:2]) < FEWEST_PIXELS:
        raise FitError(f"The picture is under {FEWEST_PIXELS} pixels wide or high.")
    if given.dtype.kind == "u" and given.itemsize <= 2:
        pixels = np.divide(given, np.iinfo(given.dtype).max, dtype=np.float32)
    else:
        pixels = given.astype(np.float32, copy=False)
        if not np.isfinite(pixels).all():
            raise FitError("The picture has pixels that are NaN or infinite.")
    if pixels.shape[2:] in ((2,), (4,)):
        opacity = pixels[..., -1:] / max(1, pixels[..., -1].max())
        pixels = pixels[..., :-1] * opacity + (1 - opacity) / 2
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def as_grey(image: ArrayLike) -> Floats:
    """Any picture as (h, w) luminance."""
    pixels = as_image(image)
    return pixels if pixels.ndim == 2 else pixels @ LUMINANCE


def as_colour(image: ArrayLike) -> Floats:
    """Any picture as (h, w, 3) red, green and blue."""
    pixels = as_image(image)
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)


def stretched(values: Floats) -> Floats:
    """Values scaled to run from 0 to 1, or zeros if they are all the same."""
    low, span = values.min(), np.ptp(values)
    return np.asarray((values - low) / (span if span > 0 else 1))


def halved(image: Floats) -> Floats:
    """A smoothed picture of half the size, whose pixel (x, y) lies at (2x, 2y) of this one."""
    weights = np.array([1, 4, 6, 4, 1]) / 16
    narrow = ndimage.correlate1d(image, weights, axis=1, mode="nearest")[:, ::2]
    return np.ascontiguousarray(ndimage.correlate1d(narrow, weights, axis=0, mode="nearest")[::2])


def sample(image: Floats, points: Floats) -> Floats:
    """Bilinear values at (..., 2) points, with the image's channels last. The border extends."""
    flat = np.ascontiguousarray(points, dtype=np.float32).reshape(-1, 2)
    values = _sample(_planes(image), flat)
    return values.reshape(points.shape[:-1] + image.shape[2:])


def resample(image: Floats, origin: Floats, axes: Floats, size: tuple[int, int]) -> Floats:
    """The picture of `size` (w, h) whose pixel p shows `image` at origin + axes @ p.

    Where that shrinks the image, each pixel is the mean over its area.
    """
    taps = max(1, int(np.ceil(np.linalg.norm(axes, axis=0).max() - 0.25)))
    spread = (np.arange(taps) + 0.5) / taps - 0.5
    offsets = grid(spread, spread).reshape(-1, 2) @ axes.T
    values = sample_grids(image, origin + offsets, axes, size, mean=True)
    return values.reshape(size[1], size[0], *image.shape[2:])


def sample_grids(
    image: Floats, origins: Floats, axes: Floats, size: tuple[int, int], *, mean: bool = False
) -> Floats:
    """(h, w, s, channels) values at origins[s] + axes @ (x, y), or with `mean` their mean by s."""
    starts, steps = (np.ascontiguousarray(each, dtype=np.float32) for each in (origins, axes))
    return _sample_grids(_planes(image), starts, steps, size[0], size[1], mean)


def grid(xs: ArrayLike, ys: ArrayLike) -> Floats:
    """The (rows, columns, 2) points at every x and y."""
    return np.stack(np.meshgrid(xs, ys), axis=-1).astype(float)


def _planes(image: Floats) -> Floats:
    return np.require(image, np.float32, ["C", "W"]).reshape(*image.shape[:2], -1)


@compiled
def between(image: Floats, x: np.float32, y: np.float32, channel: int) -> np.float32:
    """One bilinear value of an (h, w, channels) image, for compiled callers."""
    zero, one = np.float32(0), np.uint32(1)
    # Written so that NaN, too, lands inside the picture.
    x = min(x, np.float32(image.shape[1] - 1)) if x > zero else zero
    y = min(y, np.float32(image.shape[0] - 1)) if y > zero else zero
    left, top = np.uint32(x), np.uint32(y)
    right = min(left + one, np.uint32(image.shape[1] - 1))
    low = min(top + one, np.uint32(image.shape[0] - 1))
    across, down = x - np.float32(left), y - np.float32(top)
    above, below = image[top, left, channel], image[low, left, channel]
    above += across * (image[top, right, channel] - above)
    below += across * (image[low, right, channel] - below)
    return np.float32(above + down * (below - above))


@compiled
def _sample(image: Floats, points: Floats) -> Floats:
    values = np.empty((len(points), image.shape[2]), dtype=np.float32)
    for channel in range(image.shape[2]):
        for index in range(len(points)):
            values[index, channel] = between(image, points[index, 0], points[index, 1], channel)
    return values


@compiled
def _sample_grids(
    image: Floats, origins: Floats, axes: Floats, width: int, height: int, mean: bool
) -> Floats:
    values = np.zeros((height, width, 1 if mean else len(origins), image.shape[2]), np.float32)
    share = np.float32(1 / len(origins) if mean else 1)
    for channel in range(image.shape[2]):
        for row in range(height):
            for index in range(len(origins)):
                slot = 0 if mean else index
                x = origins[index, 0] + axes[0, 1] * np.float32(row)
                y = origins[index, 1] + axes[1, 1] * np.float32(row)
                for column in range(width):
                    step = np.float32(column)
                    value = between(image, x + axes[0, 0] * step, y + axes[1, 0] * step, channel)
                    values[row, column, slot, channel] += share * value
    return values
