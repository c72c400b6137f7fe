"""A mode of variation as a film."""

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from dsm.arrays import Floats, Ints
from dsm.surface.mesh import Mesh
from dsm_viewer.figures.faces import FRONT, SIDE, rotated, upright
from dsm_viewer.figures.picture import INK
from dsm_viewer.figures.render import render

PIXELS = (260, 300)  # of each view
FRAME_MILLISECONDS = 90
DOT_RADIUS_PIXELS = 3


def animation(frames: Sequence[Floats], triangles: Ints) -> bytes:
    """A GIF that swings through upright shapes and back, from the front and the side."""
    angles = (FRONT, SIDE) if frames[0].shape[1] == 3 else (FRONT,)
    (width, height), everything, images = PIXELS, np.concatenate(frames), []
    views = [upright(angle).framing(rotated(everything, 0), width / height) for angle in angles]
    extent = max(view.extent for view in views)
    for points in frames:
        image = Image.new("L", (width * len(angles), height), 255)
        for index, view in enumerate(views):
            if len(triangles):
                face = render(Mesh(points, triangles), replace(view, extent=extent), PIXELS)
                image.paste(face.convert("L"), (index * width, 0))
                continue
            flat = ((rotated(points, 0) - view.centre) @ view.rotation.T)[:, :2] * height / extent
            for centre in flat * (1, -1) + ((index + 0.5) * width, height / 2):
                box = *(centre - DOT_RADIUS_PIXELS), *(centre + DOT_RADIUS_PIXELS)
                ImageDraw.Draw(image).ellipse(box, fill=INK)
        images.append(image)
    file, rest = BytesIO(), images[1:] + images[-2:0:-1]
    images[0].save(
        file, "GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0
    )
    return file.getvalue()
