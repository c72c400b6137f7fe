"""The picture by which a person judges a fit or an outline."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from dsm.arrays import Floats
from dsm.image.pixels import as_image, stretched
from dsm_viewer.figures.palette import DISTANCE_RAMP, LANDMARK, PAPER, Colour

SIDE_PIXELS = (640, 1024)  # least and most, of the longer side
CONTEXT = 3.0  # a picture is cut to this many times the size of the points
LEAST_REACH_PIXELS = 16  # each way, of such a cut
HIGHLIGHT: Colour = (255, 221, 64)
WARNING = DISTANCE_RAMP[-1]
DOT_PIXELS = 3.0
LINE_PIXELS = 2
CAPTION_PIXELS = 28
FINENESS = 2  # drawn at this many times the size, and reduced


def overlay(
    image: ArrayLike,
    points: Floats | None = None,
    outlines: Sequence[Floats] = (),
    warning: str = "",
) -> Image.Image:
    """A picture with (n, 2) `points` as dots, closed `outlines` as lines, and a `warning` below."""
    given = np.asarray(image)
    low, high = np.zeros(2, dtype=int), np.array(given.shape[1::-1])
    if points is not None and not warning:
        middle, reach = points.mean(axis=0), CONTEXT * np.ptp(points, axis=0).max() / 2
        if (middle > 0).all() and (middle < high).all() and reach > LEAST_REACH_PIXELS:
            low, high = np.clip([middle - reach, middle + reach], 0, high).astype(int)
    shown = given[low[1] : high[1], low[0] : high[0]]
    if given.dtype != np.uint8 or given.shape[2:] not in ((), (3,)):
        part = as_image(shown)
        shown = ((part if given.dtype == np.uint8 else stretched(part)) * 255 + 0.5).astype("u1")
    longer = (high - low).max()
    size = np.maximum(((high - low) * np.clip(longer, *SIDE_PIXELS) / longer).astype(int), 1)
    picture = Image.fromarray(shown).resize(size.tolist())
    layer = Image.new("RGBA", (FINENESS * size).tolist())
    pen = ImageDraw.Draw(layer)

    def placed(where: Floats) -> Floats:
        return np.asarray((where - low + 0.5) * FINENESS * size / (high - low) - 0.5)

    for colour, extra in ((LANDMARK, 1), (HIGHLIGHT, 0)):
        for outline in outlines:
            path = placed(np.vstack([outline, outline[:1]])).round().ravel().tolist()
            pen.line(path, colour, FINENESS * (LINE_PIXELS + extra))
        for x, y in () if points is None else placed(points).round():
            r = FINENESS * (DOT_PIXELS - 1 + extra)
            pen.ellipse((x - r, y - r, x + r, y + r), colour)
    picture = Image.alpha_composite(picture.convert("RGBA"), layer.reduce(FINENESS)).convert("RGB")
    return _captioned(picture, warning) if warning else picture


def _captioned(picture: Image.Image, text: str) -> Image.Image:
    font = ImageFont.load_default(CAPTION_PIXELS // 2)
    width = max(picture.width, int(font.getlength(text)) + CAPTION_PIXELS)
    sheet = Image.new("RGB", (width, picture.height + CAPTION_PIXELS), WARNING)
    sheet.paste(picture, ((width - picture.width) // 2, 0))
    place = (width / 2, picture.height + CAPTION_PIXELS / 2)
    ImageDraw.Draw(sheet).text(place, text, PAPER, font, "mm")
    return sheet
