"""Shaded pictures of meshes, drawn with no GL library."""

from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from dsm.arrays import Floats, lengths, unit
from dsm.surface.mesh import Mesh
from dsm.surface.raster import add_normals, nearest_triangles, shade
from dsm_viewer.figures.palette import CLAY, LANDMARK, PAPER
from dsm_viewer.figures.view import View

SAMPLES_PER_PIXEL_SIDE = 2
DOT_RADIUS_PIXELS = 2.0
DOT_RADIUS_SHARE = 0.0045  # Of the picture's height, added to the above.
DOT_DEPTH_SHARE = 0.03  # A point this far behind the surface is hidden by it.
LIGHTING_TABLE_SIDE = 256
MAX_OFFSET_PIXELS = 1e9  # Vertices beyond this are left out, so that no product overflows.

# Directions are in pixel axes, with y downwards: a key light from the upper left, and a weak fill.
_KEY_LIGHT = unit(np.array([-0.36, -0.52, 0.77]))
_FILL_LIGHT = unit(np.array([0.85, 0.10, 0.50]))


def render(
    mesh: Mesh,
    view: View,
    size: tuple[int, int],
    colours: Floats | None = None,
    points: Floats | None = None,
) -> Image.Image:
    """A picture of `mesh` on white, `size` being its width and height in pixels.

    `colours` is (v, 3), from 0 to 255. `points` is (n, 3), each drawn as a dot unless the surface
    hides it. The winding does not matter, and triangles with a non-finite corner are left out.
    """
    width, height = (SAMPLES_PER_PIXEL_SIDE * side for side in size)
    count, triangles = len(mesh.vertices), mesh.triangles
    if colours is None:
        colours = np.tile(np.array(CLAY, dtype=np.float64), (count, 1))
    elif colours.shape != (count, 3):
        raise ValueError(f"colours must have shape ({count}, 3), not {colours.shape}")

    vertices = _in_pixels(mesh.vertices, view, width, height)
    normals = np.zeros_like(vertices)
    add_normals(vertices, triangles, normals)
    normals /= (lengths(normals) + np.finfo(float).tiny)[:, None]
    depth = np.full((height, width), -np.inf)
    pixels = np.full((height, width, 3), 255, dtype=np.uint8)
    colours = np.ascontiguousarray(colours, dtype=np.float64)
    seen, weights = np.full(depth.shape, -1, np.int32), np.empty((*depth.shape, 3))
    nearest_triangles(vertices, triangles, depth, seen, weights)
    shade(vertices, triangles, normals, colours, _lighting(), seen, weights, pixels)

    picture = Image.fromarray(pixels)
    if points is not None:
        _draw_dots(picture, _in_pixels(points, view, width, height), depth)
    return picture.reduce(SAMPLES_PER_PIXEL_SIDE)


def as_webp(picture: Image.Image, quality: int) -> bytes:
    """`picture` as a lossy WebP file, with `quality` from 0 to 100."""
    file = BytesIO()
    picture.save(file, "WEBP", quality=quality, method=2)
    return file.getvalue()


def _in_pixels(points: Floats, view: View, width: int, height: int) -> Floats:
    axes = view.rotation.T * [1, -1, 1] * (height / view.extent)
    with np.errstate(invalid="ignore", over="ignore"):
        pixels: Floats = (points - view.centre) @ axes
    pixels += [(width - 1) / 2, (height - 1) / 2, 0]
    pixels[np.abs(pixels) > MAX_OFFSET_PIXELS] = np.nan
    return pixels


@cache
def _lighting() -> Floats:
    """For each direction of the normal, the matt brightness and the sheen under studio lights."""
    steps = np.linspace(-1, 1, LIGHTING_TABLE_SIDE)
    x, y = np.meshgrid(steps, steps)
    normals = unit(np.dstack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))]))
    key = np.maximum((normals @ _KEY_LIGHT + 0.25) / 1.25, 0) ** 1.8
    fill = np.maximum(normals @ _FILL_LIGHT, 0) ** 2
    matt = (0.11 + 0.70 * key + 0.16 * fill + 0.12 * normals[..., 2]) ** 0.6
    halfway = unit(_KEY_LIGHT + np.array([0, 0, 1]))
    return np.dstack([matt, 12 * np.maximum(normals @ halfway, 0) ** 36])


def _draw_dots(picture: Image.Image, points: Floats, depth: Floats) -> None:
    draw = ImageDraw.Draw(picture)
    radius = SAMPLES_PER_PIXEL_SIDE * DOT_RADIUS_PIXELS + DOT_RADIUS_SHARE * picture.height
    for x, y, z in points:
        if not (0 <= x < picture.width and 0 <= y < picture.height):
            continue
        if z >= depth[int(y), int(x)] - DOT_DEPTH_SHARE * picture.height:
            for reach, colour in ((1.4 * radius, PAPER), (radius, LANDMARK)):
                draw.ellipse((x - reach, y - reach, x + reach, y + reach), fill=colour)
