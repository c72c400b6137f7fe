"""A whole face's colours."""

import numpy as np

from dsm.arrays import Colours, Floats
from dsm.head.neutral import FEATURE_SPACING_MM
from dsm.head.outlines import LIP_LINES, Outlines, across_mouth, outlines_of
from dsm.head.paint.canvas import Canvas, edge
from dsm.head.paint.eye import paint_brow, paint_eye
from dsm.head.paint.lips import paint_beard, paint_lips
from dsm.head.paint.palette import BLOOD, SHADOW, Palette
from dsm.head.sculpture import Head
from dsm.head.shaping import bell, ramp
from dsm.surface.mesh import Mesh

# Features are painted on no skin further than this behind the outer corners of the eyes.
PAINTED_DEPTH_MM = 40.0
# Where a vertex's colour is sampled, in units of the spacing of the vertices.
SAMPLE_OFFSETS = np.array([(1, 3, 0), (3, -1, 0), (-1, -3, 0), (-3, 1, 0)]) / 10


def paint_head(head: Head, palette: Palette, rng: np.random.Generator) -> Mesh:
    """The mesh of an upright head, as `sculpt` or `express` gives it, with vertex colours."""
    vertices = head.mesh.vertices
    colours = colours_on(head, vertices, FEATURE_SPACING_MM, palette, rng)
    return Mesh(vertices, head.mesh.triangles, colours)


def colours_on(
    head: Head, points: Floats, spacing_mm: float, palette: Palette, rng: np.random.Generator
) -> Colours:
    """The colours, 0 to 255, of the patches of an upright head's skin around (n, 3) `points`."""
    lines = outlines_of(head.mesh.vertices)
    samples = (points + spacing_mm * SAMPLE_OFFSETS[:, None]).reshape(-1, 3)
    colours = paint_face(samples, lines, palette, rng).reshape(-1, *points.shape).mean(axis=0)
    # Paint from the front would carry a beard on down the neck.
    _, y, z = (points - lines["lower_vermilion"][0, 0]).T
    colours += (palette.skin - colours) * (ramp(y, -20, -35) * ramp(z, -25, -45))[:, None]
    return np.ascontiguousarray(np.rint(255 * colours.clip(0, 1)), np.uint8)


def paint_face(
    points: Floats, lines: Outlines, palette: Palette, rng: np.random.Generator
) -> Floats:
    """The (n, 3) colours, 0 to 1, of (n, 3) `points` on an upright head with these `lines`."""
    x, y, z = np.ascontiguousarray(points.T, np.float32)
    face = Canvas(x, y, np.outer(palette.skin, np.ones_like(x)).astype(np.float32), rng)
    _skin(face, palette)
    in_front = z > lines["upper_lid"][:, -1, 2].mean() - PAINTED_DEPTH_MM
    midline = lines["upper_lid"][:, 0, 0].mean()

    # Both eyes get the same strokes.
    seed, gaze = rng.integers(1 << 62), rng.normal(0, 1.5)
    for side, sign in enumerate((-1, 1)):
        upper, lower, top, bottom = (
            lines[name][side] * (sign, 1, 1)
            for name in ("upper_lid", "lower_lid", "brow_top", "brow_bottom")
        )
        near = in_front & (sign * (x - midline) > 0) & (sign * x < top[-1, 0] + 14)
        near &= (y > lower[:, 1].min() - 20) & (y < top[:, 1].max() + 6)
        eye = face.part(near, sign, np.random.default_rng(seed))
        paint_eye(eye, palette, upper, lower, sign * gaze)
        paint_brow(eye, palette, top, bottom)
        eye.cover(face.colours[:, near], ramp(eye.y - lower[:, 1].min(), -12, -20))
        face.colours[:, near] = eye.colours

    top, upper, lower, bottom = (across_mouth(lines[name]) for name in LIP_LINES)
    nose = lines["nose"]
    near = in_front & (y < nose[0, 0, 1] + 10)
    lower_face = face.part(near, 1, rng)
    _nose(lower_face, palette, nose, top[[0, -1]])
    if palette.beard:
        paint_beard(lower_face, palette, top, bottom, nose[0, 1, 1])
    face.colours[:, near] = lower_face.colours

    near = in_front & (x > top[0, 0] - 10) & (x < top[-1, 0] + 10)
    near &= (y < top[:, 1].max() + 6) & (y > bottom[:, 1].min() - 12)
    mouth = face.part(near, 1, rng)
    paint_lips(mouth, palette, top, upper, lower, bottom)
    face.colours[:, near] = mouth.colours
    return np.clip(face.colours.T, 0, 1)


def _skin(c: Canvas, palette: Palette) -> None:
    draw = c.rng.uniform
    c.tint(BLOOD, draw(0.01, 0.05) * c.noise(draw(4, 12)) + draw(0, 0.025) * c.noise(1.5))
    mottle = draw(0.01, 0.05) * c.noise(draw(3, 10)) + draw(0, 0.04) * c.noise(draw(0.3, 0.8))
    freckles = draw(0.1, 0.8) * edge(c.noise(draw(0.6, 1.6)) - draw(2, 4), 0.3)
    c.tint(SHADOW, mottle + freckles * (1 - 0.5 * palette.make_up))


def _nose(c: Canvas, palette: Palette, nose: Floats, mouth_corners: Floats) -> None:
    """The nostrils, and the folds from the nose's wings to beside the mouth."""
    draw = c.rng.uniform
    darkness, width, height = draw(0, 1.6), draw(2.5, 4.5), draw(1.2, 2.6)
    fold, softness, beside = draw(0, 0.4) * palette.wrinkles, draw(0.8, 3), draw(3, 9)
    for sign, (_, base, wing, sill), corner in zip((-1, 1), nose, mouth_corners, strict=True):
        x, y, _ = 0.25 * base + 0.75 * sill
        c.tint(SHADOW + 0.2 * BLOOD, darkness * edge(c.spot(x, y + 2.2, width, height) - 0.4, 0.2))
        down = (float(wing[1]) - c.y) / max(float(wing[1] - corner[1]), 10)
        course = wing[0] + (corner[0] + sign * beside - wing[0]) * down * (1.6 - 0.6 * down)
        c.tint(SHADOW, fold * bell(c.x - course, softness) * bell(down - 0.5, 0.55))
