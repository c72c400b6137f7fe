"""Lips, teeth and beard. Lines run across the mouth towards +x, and lengths are millimetres."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.paint.canvas import Canvas, edge
from dsm.head.paint.palette import BLOOD, SHADOW, Palette
from dsm.head.shaping import bell, ramp

TOOTH_MM = 8.0
LIPSTICKS = np.array([(0.7, 0.12, 0.17), (0.75, 0.36, 0.44), (0.45, 0.16, 0.2), (0.72, 0.45, 0.4)])


def paint_lips(
    c: Canvas, palette: Palette, top: Floats, upper: Floats, lower: Floats, bottom: Floats
) -> None:
    """The vermilion from `top` to `bottom`, parted between the `upper` and `lower` edges."""
    draw = c.rng.uniform
    over, under, past = c.above(top), -c.above(bottom), c.past(top)
    up, down = c.above(upper), -c.above(lower)
    aside = np.abs(2 * c.along(top) - 1)
    within, middle = edge(-past, 0.6), ramp(aside, 1.05, 0.3)
    is_upper = edge(up - down, 0.6)

    c.tint((1, 1, 1), -draw(-0.03, 0.2) * bell(over - 0.9, draw(0.7, 1.5)) * middle)
    c.tint((1, 1, 1), -draw(0, 0.15) * bell(under - 1, 2) * bell(aside - 0.7, 0.3))
    c.tint(SHADOW, draw(0, 0.5) * bell(under - draw(1.5, 5), draw(1.5, 4)) * bell(aside, 0.55))

    crisp = 1 - 0.6 * palette.make_up
    ragged = draw(0, 0.3) * c.noise(1.2)
    top_edge = edge(ragged - over, crisp * draw(0.3, 1.1))
    bottom_edge = edge(ragged - under, crisp * draw(0.4, 1.8) * (1 + np.minimum(aside, 1)))
    vermilion = top_edge * bottom_edge * within
    fading = 1 - crisp * draw(0, 0.9) * ramp(aside, 0.45, 1) * (1 - draw(0.3, 1) * is_upper)
    redness = draw(0.06, 0.42) * (1 - 0.6 * palette.darkness)
    pigment = draw(-0.04, 0.16) + draw(0, 0.4) * palette.darkness
    c.tint(redness * (BLOOD + np.array([0, 0, draw(-0.35, 0.25)])) + pigment, vermilion * fading)
    # The moist inner part is pink whatever the skin's tone.
    moist = bell(np.maximum(up, down), draw(2, 7)) * middle * (1 - draw(0.3, 1) * is_upper)
    c.cover(np.array([0.78, 0.45, 0.47]) * draw(0.7, 1.05), draw(0, 0.75) * moist * vermilion)
    if palette.make_up and c.rng.random() < 0.6:
        c.cover(LIPSTICKS[c.rng.integers(len(LIPSTICKS))], palette.make_up * vermilion)
    creases = c.noise(draw(0.3, 0.6), tall=6)
    shade = draw(0, 0.35) * is_upper + draw(0.01, 0.08) * creases + 0.04 * c.noise(2)
    shade -= draw(-0.3, 0.25) * (1 - is_upper)
    c.tint(SHADOW, vermilion * (shade + draw(0, 0.4) * bell(up, draw(1, 3)) * is_upper))
    shine = bell(down / np.maximum(down - under, 1) - draw(0.25, 0.6), draw(0.12, 0.3))
    shine *= bell(aside, draw(0.25, 0.6)) * (1 + 0.6 * creases) * vermilion
    c.cover((0.95, 0.88, 0.88), 0.55 * draw(0, 1) ** 2 * shine)

    gap = np.maximum(-up - down, 0)
    parted = edge(np.minimum(-up, -down), 0.3) * ramp(gap, 0.2, 1.2) * within
    c.cover(_inside(c, -up, -down, aside), parted)
    lift = draw(0.1, 0.9)
    line = bell(np.maximum(up - lift, down + lift) + 0.12 * c.noise(1.5), draw(0.35, 0.9))
    line *= edge(draw(-0.3, 1.4) - past, 0.7) * (1 + draw(0, 0.3) * c.noise(3))
    line *= 1 - draw(0, 0.6) * middle
    c.tint(SHADOW + 0.3 * BLOOD, draw(0.05, 1.3) * line * (1 - 0.7 * ramp(gap, 1, 3)))
    pit, inset, furrow, slant = draw(0, 0.9), draw(-0.2, 1.2), draw(0, 0.3), draw(0, 2.5)
    for sign, (x, y, _) in ((-1, top[0]), (1, top[-1])):
        corner = pit * c.spot(x - sign * inset, y, draw(1.2, 2.4), draw(0.8, 1.6))
        corner += furrow * c.spot(x + sign * 1.5, y - slant, draw(2, 4.5), draw(2, 5))
        c.tint(SHADOW, corner)


def paint_beard(c: Canvas, palette: Palette, top: Floats, bottom: Floats, nose_y: float) -> None:
    """Stubble or a beard, round the vermilion and below the nose."""
    draw = c.rng.uniform
    over, under, past = c.above(top), -c.above(bottom), c.past(top)
    hairs = c.noise(draw(0.25, 0.5), tall=1 + 4 * palette.beard * draw(0, 1))
    ragged = 0.7 * hairs * palette.beard + 0.5 * c.noise(2)
    aside = np.abs(c.x - float(top[len(top) // 2, 0]))
    roof = float(nose_y) - draw(0, 4) - draw(0.005, 0.02) * np.minimum(aside, 32) ** 2
    moustache = edge(over - draw(-0.5, 2.5) + ragged, 0.8) * edge(roof - c.y + ragged, 2.0)
    moustache *= edge(draw(2, 8) - past, 2.5) * (1 - draw(0, 0.7) * bell(aside, 3))
    bare = draw(3, 14) * (1 - draw(0.3, 1) * bell(aside, draw(4, 9)))
    chin = edge(under - 1.5 - bare + ragged, 2.0) * edge(6 - past, 4)
    cheeks = edge(past - draw(2, 8), 3) * edge(roof + 0.5 * (past - 12) - c.y, 5)
    grown = np.maximum(moustache, np.maximum(chin, draw(0, 1) * cheeks) * draw(0.4, 1))
    density = (0.1 + 0.85 * palette.beard**2) * (1 + draw(0.2, 0.7) * hairs)
    c.cover(palette.hair, grown * density)


def _inside(c: Canvas, below_upper: Floats, above_lower: Floats, aside: Floats) -> Floats:
    """(3, n) the dark of the mouth, with teeth and tongue."""
    draw = c.rng.uniform
    dark = np.array([0.2, 0.08, 0.08]) * draw(0.2, 1.4)
    mouth = Canvas(c.x, c.y, np.outer(dark, np.ones_like(c.x)).astype(np.float32), c.rng)
    mouth.cover((0.62, 0.3, 0.32), draw(-0.5, 0.9) * edge(draw(2, 8) - above_lower, 2))
    teeth = edge(draw(-2, 9) - below_upper, 0.4) + edge(draw(-4, 4) - above_lower, 0.4)
    between = bell(np.sin(np.pi * (c.x + draw(-1, 1)) / TOOTH_MM), 0.18)
    enamel = np.array([0.9, 0.85, 0.74]) * draw(0.5, 1.05)
    mouth.cover(
        enamel, np.minimum(teeth, 1) * (1 - 0.5 * between) * ramp(aside, draw(0.8, 1.1), 0.4)
    )
    return mouth.colours
