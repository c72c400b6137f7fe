"""An eye and its brow. Lines run outward, towards +x, and lengths are millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.paint.canvas import Canvas, edge
from dsm.head.paint.palette import BLOOD, SHADOW, Palette
from dsm.head.shaping import bell, ramp

SHUT_MM = 1.5


def paint_eye(c: Canvas, palette: Palette, upper: Floats, lower: Floats, gaze: float) -> None:
    """The socket, the eyeball between the `upper` and `lower` lids, and the lashes."""
    draw = c.rng.uniform
    above, below, past, t = c.above(upper), -c.above(lower), c.past(upper), c.along(upper)
    outside = np.maximum(above, below)
    outside = np.where(past > 0, np.hypot(outside, past), outside)
    height = float((upper[:, 1] - lower[:, 1]).max())
    _socket(c, palette, upper, above, below, outside)

    rim, roots = draw(0, 0.7), draw(0.3, 1.3)
    is_open = float(ramp(np.array(height), 0.5, 2 * SHUT_MM))
    waterline = palette.skin * draw(0.75, 1.1) + draw(0, 0.15) * np.array([1, 0.65, 0.65])
    c.cover(waterline, draw(0.2, 1) * is_open * edge(roots - outside, 0.4) * (below > above))
    opening = np.minimum(-above, -below - rim * ramp(np.abs(t - 0.55), 0.6, 0.2) + 0.15)
    eyeball = _eyeball(c, palette, upper, lower, gaze, -above)
    c.cover(eyeball, is_open * edge(opening, draw(0.2, 0.5)) * edge(-past, 0.4))
    c.tint(SHADOW, draw(0.05, 0.5) * bell(opening, 0.55) * edge(-past, 0.5))
    _lashes(c, palette, upper, above, below - roots * is_open, is_open)


def paint_brow(c: Canvas, palette: Palette, top: Floats, bottom: Floats) -> None:
    """Hairs between two lines, thinning out towards both ends."""
    draw = c.rng.uniform
    t = c.along(top)
    inside = np.minimum(np.minimum(-c.above(top), c.above(bottom)), -c.past(top))
    hairs = c.noise(draw(0.25, 0.5), tall=draw(2, 6), lean=draw(0.5, 2.5))
    ragged = draw(0.2, 1.1) * (1 - 0.7 * palette.make_up)
    shape = edge(
        inside + 0.3 + ragged * (0.6 * hairs + 0.5 * c.noise(2)), 0.3 + draw(0.5, 1.6) * ragged
    )
    thinning = 1 - draw(0, 0.7) * ramp(t, 0.5, 1.05) - draw(0, 0.6) * ramp(t, 0.25, -0.05)
    density = draw(0.05, 1.2) ** 0.6 * thinning * (1 + draw(0.05, 0.35) * hairs)
    c.cover(palette.hair * draw(0.6, 1.1), shape * density)


def _socket(
    c: Canvas, palette: Palette, upper: Floats, above: Floats, below: Floats, outside: Floats
) -> None:
    draw = c.rng.uniform
    t, (inner, outer) = c.along(upper), upper[[0, -1]]
    over = edge(above - below, 2.0)
    hue = SHADOW + c.rng.normal(0, 0.13, 3)
    depth = draw(0, 1) ** 1.5
    shade = 0.6 * depth * bell(np.maximum(outside, 0), draw(3, 11))
    shade += draw(-0.1, 0.5) * c.spot(inner[0] - draw(-2, 3), inner[1] + draw(-2, 7), draw(3, 7), 7)
    shade += draw(-0.1, 0.4) * c.spot(outer[0] + draw(-2, 4), outer[1] - draw(-1, 3), 5, draw(2, 5))
    shade += draw(-0.2, 0.5) * bell(above - draw(3, 9), draw(2, 5)) * bell(t - 0.45, 0.65)
    shade += draw(-0.05, 0.3) * bell(below - draw(4, 8) - 5 * t, draw(1.2, 4)) * bell(t - 0.3, 0.5)
    shade -= draw(-0.05, 0.25) * bell(below - 2.5, 1.8) * bell(t - 0.5, 0.5)
    shade -= draw(-0.1, 0.3) * c.spot(inner[0] - draw(0, 3), inner[1], 2.5, 2.5)
    c.tint(hue, shade * (1 + 0.2 * c.noise(2.5)))
    c.tint(BLOOD, draw(0, 0.2) * bell(outside, draw(1.5, 5)))
    if palette.make_up and c.rng.random() < 0.6:
        powder = (
            bell(np.maximum(outside, 0), draw(3, 9)) * (0.25 + 0.75 * over) * ramp(t, -0.3, 0.5)
        )
        c.cover(draw(0.1, 0.7) * draw(0.75, 1.25, 3), 0.7 * palette.make_up * powder)

    waver = 0.25 * c.noise(5)
    folds = np.zeros_like(t)
    for chance in (0.85, 0.3):
        fold = draw(1.2, 5.5) * (1 + draw(-0.6, 0.6) * (t - 0.5)) + waver
        reach = over * bell(t - draw(0.4, 0.7), draw(0.55, 0.9))
        strength = draw(0.1, 0.8) * (c.rng.random() < chance)
        folds += strength * reach * bell(outside - fold, draw(0.45, 1.1))
    for _ in range(2):
        line = bell(below - draw(2, 7) - draw(-1, 4) * t + waver, draw(0.4, 0.9))
        folds += draw(0, 0.35) * palette.wrinkles * line * bell(t - 0.45, 0.5)
    # The upper lid's shadow runs on past the outer corner, and a fold may cross the inner one.
    beyond = c.x - float(outer[0])
    tail = bell(c.y - float(outer[1]) + draw(-0.1, 0.8) * beyond, draw(0.6, 1.3))
    folds += draw(0, 0.7) * tail * edge(beyond + 1, 1) * bell(beyond, draw(1.5, 6))
    crossing = c.x - float(inner[0]) + draw(0, 2) - draw(0.1, 0.9) * (c.y - float(inner[1]))
    folds += max(draw(-0.5, 0.4), 0) * bell(crossing, 0.8) * bell(c.y - float(inner[1]), 4)
    beyond = float(inner[0]) - c.x
    tail = bell(c.y - float(inner[1]) + draw(-0.2, 0.8) * beyond, draw(0.6, 1.2))
    folds += draw(0, 0.35) * tail * edge(beyond + 1, 1) * bell(beyond, draw(1.5, 5))
    c.tint(SHADOW, folds)


def _eyeball(
    c: Canvas, palette: Palette, upper: Floats, lower: Floats, gaze: float, under_lid: Floats
) -> Floats:
    draw = c.rng.uniform
    t, width = c.along(upper), float(upper[-1, 0] - upper[0, 0])
    white = np.array([0.9, 0.86, 0.84]) * c.rng.normal(1, 0.025, 3)
    white += draw(0, 0.7) ** 1.5 * (palette.skin - white)
    white *= draw(0.55, 1.05) * (1 - 0.25 * palette.darkness)
    ball = Canvas(c.x, c.y, np.outer(white, np.ones_like(t)).astype(np.float32), c.rng)
    ball.tint(BLOOD, draw(0, 0.25) * (2 * t - 1) ** 2 * (1 + 0.4 * c.noise(0.8)) * (np.abs(t) < 2))
    ball.tint(
        SHADOW, draw(0.1, 1) * ramp(t, draw(0.65, 0.9), 1.05) + draw(0, 0.4) * ramp(t, 0.35, 0)
    )
    caruncle = (
        palette.skin * (0.95, 0.74, 0.74) * draw(0.55, 1.05) + draw(0, 0.1) * palette.darkness
    )
    ball.cover(caruncle, draw(0.6, 1) * edge(draw(1, 4) - t * width, draw(0.4, 1.4)))

    radius = draw(5.2, 6.9)
    x = float(upper[0, 0] + draw(0.5, 0.58) * width + gaze)
    y = float(lower[len(lower) // 2, 1] + radius * draw(0.65, 1.15))
    reach = np.hypot(c.x - x, c.y - y)
    iris = edge(radius - reach, draw(0.25, 0.7))
    ball.cover(palette.iris, iris)
    ball.tint(SHADOW, iris * (draw(0, 0.7) * ramp(reach, radius - 2, radius) + 0.12 * c.noise(0.5)))
    ball.cover((0.04, 0.04, 0.04), edge(draw(1.2, 3.2) - reach, 0.35))
    ball.tint((1, 1, 1), draw(0.1, 1.1) * bell(np.maximum(under_lid, 0), draw(0.8, 3.5)))
    for _ in range(c.rng.integers(4)):
        size = draw(0.4, 1.2)
        glint = c.spot(x + draw(-3.5, 3.5), y + draw(-2.5, 3), size * draw(0.8, 1.6), size)
        ball.cover((1, 1, 1), draw(0.4, 1.6) * glint)
    return ball.colours


def _lashes(
    c: Canvas, palette: Palette, upper: Floats, above: Floats, below: Floats, is_open: float
) -> None:
    draw = c.rng.uniform
    t, past = c.along(upper), c.past(upper)
    dark = (
        np.minimum(palette.hair, palette.skin * 0.45) * draw(0.3, 1) * (1 - 0.7 * palette.make_up)
    )
    strength = min(draw(0.3, 1.3) + palette.make_up, 1) * draw(0.9 * is_open, 1)
    span = ramp(t, draw(-0.1, 0.1), draw(0.15, 0.45)) * edge(draw(-0.7, 1.2) - past, 0.7)
    hairs = c.noise(0.25, tall=5, lean=draw(0, 0.9))
    thickness = (draw(0.2, 1.3) + 1.2 * palette.make_up * draw(0, 1)) * (
        0.6 + 0.6 * np.clip(t, 0, 1)
    )
    droop = draw(0.2, 1.4) * (0.6 + 0.9 * np.clip(t, 0, 1))
    line = edge(above + droop + 0.2 * hairs, 0.35) * edge(thickness - above + 0.3 * hairs, 0.5)
    length = draw(0.5, 2.5) + 3 * palette.make_up * draw(0, 1)
    hanging = is_open < 0.5 or c.rng.random() < 0.15
    out = -above if hanging else above
    fringe = edge(out, 0.3) * bell(out, length + 1.5 * (1 - is_open)) * edge(hairs - 0.1, 0.7)
    c.cover(dark, strength * span * np.maximum(line, draw(0.3, 1) * fringe))

    sparse = edge(below, 0.3) * bell(below, draw(0.8, 2.6)) * edge(hairs - draw(-0.8, 0.8), 0.8)
    liner = bell(below, draw(0.5, 1.2)) * (draw(0, 0.3) + palette.make_up * draw(0, 0.9))
    lower_span = ramp(t, 0.05, draw(0.3, 0.9)) * edge(0.5 - past, 0.6)
    c.cover(dark, strength * lower_span * np.maximum(draw(0, 0.8) * sparse, liner))
    if palette.make_up > 0.6 and c.rng.random() < 0.4:
        beyond = c.x - float(upper[-1, 0])
        wing = bell(c.y - float(upper[-1, 1]) - 1 - draw(0.1, 0.7) * beyond, 0.9)
        c.cover(dark, wing * edge(beyond + 1, 0.7) * edge(draw(2, 6) - beyond, 1))
