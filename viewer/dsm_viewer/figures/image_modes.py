"""Pictures of what an image model's modes do: a row for each, from −3 to +3 standard deviations."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dsm.arrays import Floats
from dsm.image.models.appearance import AppearanceModel
from dsm.image.outline import guess_neighbours
from dsm.shape import ShapeModel
from dsm_viewer.figures.palette import DISTANCE_RAMP, FILLED_IN, LANDMARK, PAPER

DEVIATIONS = (-3.0, -1.5, 0.0, 1.5, 3.0)
CELL_PIXELS = 240
HEADING_PIXELS = (110, 36)  # left of the rows, and above the columns
FONT_PIXELS = 16
FINENESS = 3
DOT_PIXELS = 2.2
TRAIL = DISTANCE_RAMP[1]


def shape_modes(model: ShapeModel, count: int) -> Image.Image:
    """The first `count` modes as joined dots, each with a trail from its place in the mean."""
    model = model.leading(count)
    extremes = model.instance(
        np.kron([[DEVIATIONS[0]], [DEVIATIONS[-1]]], np.eye(len(model.modes)))
    )
    low, high = extremes.min(axis=(0, 1)), extremes.max(axis=(0, 1))
    following = guess_neighbours(model.mean)[1]
    side, r = FINENESS * CELL_PIXELS, FINENESS * DOT_PIXELS

    def cell(b: Floats) -> Image.Image:
        both = np.stack([model.mean, model.instance(b)], axis=1)
        placed = (both - (low + high) / 2) * 0.9 * side / (high - low).max() + side / 2
        picture = Image.new("RGB", (side, side), PAPER)
        pen = ImageDraw.Draw(picture)
        for link in np.hstack([placed[:, 1], placed[following, 1]]):
            pen.line(link.tolist(), FILLED_IN, FINENESS)
        for trail in placed:
            pen.line(trail.ravel().tolist(), TRAIL, 2 * FINENESS)
        for x, y in placed[:, 1]:
            pen.ellipse((x - r, y - r, x + r, y + r), LANDMARK)
        return picture.reduce(FINENESS)

    return _sheet(model, cell)


def appearance_modes(model: AppearanceModel, count: int) -> Image.Image:
    """The first `count` modes of shape and texture together, as synthetic pictures."""

    def cell(c: Floats) -> Image.Image:
        picture = model.synthesise(c, CELL_PIXELS)[0]
        opacity = picture[..., -1:]
        colours = picture[..., :-1] * opacity * 255 + (1 - opacity) * np.array(PAPER)
        return Image.fromarray(colours.round().astype(np.uint8))

    return _sheet(model.combined.leading(count), cell)


def _sheet(model: ShapeModel, cell: Callable[[Floats], Image.Image]) -> Image.Image:
    (left, top), rows = HEADING_PIXELS, len(model.modes)
    sheet = Image.new(
        "RGB", (left + len(DEVIATIONS) * CELL_PIXELS, top + rows * CELL_PIXELS), PAPER
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(FONT_PIXELS)
    for column, deviation in enumerate(DEVIATIONS):
        x = left + column * CELL_PIXELS
        heading = f"{deviation:+g} SD" if deviation else "Mean"
        pen.text((x + CELL_PIXELS / 2, top / 2), heading, LANDMARK, font, "mm")
        for row, direction in enumerate(np.eye(rows)):
            sheet.paste(cell(deviation * direction), (x, top + row * CELL_PIXELS))
    for row, share in enumerate(model.shares):
        place = (left / 2, top + (row + 0.5) * CELL_PIXELS)
        pen.text(place, f"Mode {row + 1}\n{share:.1%}", LANDMARK, font, "mm", align="center")
    return sheet
