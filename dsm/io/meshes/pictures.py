"""The image files of a scan's texture, and their pixels."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dsm.arrays import Colours
from dsm.errors import DsmError
from dsm.io.meshes.colours import linear_to_srgb, srgb_to_linear
from dsm.surface.texture import REPEATING, Wraps

MAX_PICTURES = 1000  # For one scan.
MAX_PIXELS = 2**27  # Of one image, as it is decoded.
MAX_KEPT_PIXELS = 4 * 8192**2  # Of all a scan's images. More are reduced.
_STRIP_PIXELS = 2**20  # Copied at a time, so that a whole image is never held three times.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "TGA", "PPM", "GIF")
_NO_FACTOR = (1.0, 1.0, 1.0)


class UnreadablePicture(DsmError):
    """Which image cannot be used and why, as a clause."""


@dataclass(frozen=True)
class Picture:
    """An image that a scan calls `name`: its file, its bytes, or None if it was not found.

    `factor` multiplies its linear red, green and blue.
    """

    name: str
    content: Path | bytes | None
    wraps: Wraps = REPEATING
    factor: tuple[float, ...] = _NO_FACTOR


@dataclass(eq=False)
class Images(Sequence[Colours]):
    """The pixels of pictures. A large JPEG is decoded in full only when it is first asked for.

    `previews` are the same images, but reduced where that is quicker to decode.
    """

    pictures: list[Picture] = field(repr=False)
    previews: list[Colours] = field(repr=False)
    reduction: int
    decoded: dict[int, Colours] = field(repr=False)

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if chosen not in self.decoded:
            self.decoded[chosen] = _decode(self.pictures[chosen], self.reduction)
        return self.decoded[chosen]


def open_pictures(pictures: Sequence[Picture], preview_side: int) -> Images:
    """The pictures' images, which no longer need their files. Raises UnreadablePicture.

    No preview is reduced to under `preview_side` pixels.
    """
    sizes, kinds = [], []
    for picture in pictures:
        with _opened(picture) as image:
            sizes.append(image.size)
            kinds.append(image.format)
    pixels = [width * height for width, height in sizes]
    excess = max(sum(pixels) / MAX_KEPT_PIXELS, max(pixels) / MAX_PIXELS, 1)
    reduction = 2 ** math.ceil(math.log2(excess) / 2)
    images = Images(list(pictures), [], reduction, {})
    for index, (size, kind) in enumerate(zip(sizes, kinds, strict=True)):
        coarser = 2 ** int(math.log2(np.clip(min(size) / preview_side, 1, 8)))
        if kind in ("JPEG", "MPO") and coarser > reduction:
            images.pictures[index] = replace(pictures[index], content=_bytes(pictures[index]))
            images.previews.append(_decode(images.pictures[index], coarser))
        else:
            images.previews.append(images[index])
    return images


def _bytes(picture: Picture) -> bytes:
    if picture.content is None:
        raise UnreadablePicture(f"its texture {picture.name!r} is not in the scan's folder")
    try:
        return (
            picture.content.read_bytes() if isinstance(picture.content, Path) else picture.content
        )
    except OSError as error:
        cause = str(error.strerror).lower()
        raise UnreadablePicture(f"its texture {picture.name!r} cannot be read: {cause}") from None


@contextmanager
def _opened(picture: Picture) -> Iterator[Any]:
    from PIL import Image

    file, start = io.BytesIO(_bytes(picture)), f"its texture {picture.name!r}"
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, "r", _FORMATS) as image:
            yield image
    except (Image.DecompressionBombError, MemoryError):
        raise UnreadablePicture(f"{start} has too many pixels") from None
    except Exception:  # Pillow's decoders raise many kinds.
        raise UnreadablePicture(f"{start} is damaged, or not a kind that can be read") from None


def _decode(picture: Picture, reduction: int) -> Colours:
    """The pixels, with each side `reduction` times shorter."""
    with _opened(picture) as image:
        width = image.width
        image.draft("RGB", (max(width // reduction, 1), max(image.height // reduction, 1)))
        if image.width * image.height > MAX_PIXELS:
            raise MemoryError
        rest = max(round(reduction * image.width / width), 1)
        return image_pixels(image, rest, picture.factor)


def image_pixels(image: Any, reduction: int = 1, factor: tuple[float, ...] = _NO_FACTOR) -> Colours:
    """The (h, w, 3) bytes of a Pillow image of any mode, with each side `reduction` times shorter,
    and its linear light times `factor`.
    """
    from PIL import Image

    table = linear_to_srgb(np.outer(factor, srgb_to_linear(np.arange(256)))).ravel().tolist()
    shape = math.ceil(image.height / reduction), math.ceil(image.width / reduction), 3
    pixels, rows = np.empty(shape, np.uint8), max(_STRIP_PIXELS // image.width // reduction, 1)
    for top in range(0, len(pixels), rows):
        bottom = min((top + rows) * reduction, image.height)
        strip = image.crop((0, top * reduction, image.width, bottom))
        if strip.mode[0] in "IF":  # Pillow would clip 16 bits to 8, and round fractions.
            levels = np.nan_to_num(strip) * (255 if strip.mode == "F" else 1 / 257)
            strip = Image.fromarray((levels + 0.5).clip(0, 255).astype(np.uint8))
        strip = strip if strip.mode == "RGB" else strip.convert("RGB")
        strip = strip if factor == _NO_FACTOR else strip.point(table)
        pixels[top : top + rows] = strip.reduce(reduction) if reduction > 1 else strip
    return pixels
