"""Pictures on disk, turned as a viewer shows them."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from dsm.errors import ReadError
from dsm.io.files import Malformed, read_file, write_atomically

Content = TypeVar("Content")

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
MOST_PIXELS = 150_000_000
JPEG_QUALITY = 90
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def read_image(path: str | Path) -> NDArray[Any]:
    """The (h, w) or (h, w, channels) pixels, turned by any EXIF orientation, or ReadError."""

    def pixels(image: Image.Image) -> NDArray[Any]:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("I", "F", "L", "LA", "RGB", "RGBA") or image.mode.startswith("I;16"):
            values = np.asarray(image)
        else:
            values = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise Malformed("it has pixels that are NaN or infinite")
        return values

    return _read(path, pixels)


def image_size(path: str | Path) -> tuple[int, int]:
    """The width and height of what `read_image` gives for this file."""

    def size(image: Image.Image) -> tuple[int, int]:
        is_sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        if is_sideways and image.format == "TIFF":  # Pillow turns these itself
            return ImageOps.exif_transpose(image).size
        return (image.height, image.width) if is_sideways else image.size

    return _read(path, size)


def write_image(path: str | Path, image: Image.Image) -> None:
    """Write a picture in the format of its suffix, whole or not at all."""
    buffer = io.BytesIO()
    kind = Image.registered_extensions()[Path(path).suffix.lower()]
    image.save(buffer, kind, quality=JPEG_QUALITY, subsampling=0)
    write_atomically(path, buffer.getvalue())


def _read(path: str | Path, take: Callable[[Image.Image], Content]) -> Content:
    data = read_file(path, dict.fromkeys(IMAGE_SUFFIXES, bytes))
    too_large = f"it has more than the limit of {MOST_PIXELS // 10**6} million pixels"
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), "r", _FORMATS)
            if image.width * image.height > MOST_PIXELS:
                raise Malformed(too_large)
            # A camera's JPEG may carry previews as further frames.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise Malformed("it holds several frames: save each as a picture of its own")
            return take(image)
    except Malformed as error:
        cause = str(error)
    except Image.DecompressionBombError:
        cause = too_large
    except UnidentifiedImageError:
        cause = "it is not a JPEG, PNG, TIFF, BMP, WebP or PPM picture, or its start is damaged"
    except (OSError, ValueError, SyntaxError, EOFError, TypeError):
        cause = "it is cut off or damaged"
    raise ReadError(f"Cannot read {path}: {cause}.")
