"""What hides a feature from a scanner: holes, fingers, hair, dressings and clefts. Millimetres."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter

from dsm.arrays import Floats, Mask
from dsm.features.front_view import PIXEL_MM
from dsm.head.noise import noise
from dsm.head.outlines import Outlines, across_mouth, points_on
from dsm.head.paint.canvas import Canvas, edge
from dsm.head.paint.palette import Palette
from dsm.head.shaping import bell
from dsm.pretrained.detector.relief import X, Y

# A point in a hole narrower than this is still plain from the skin around it.
BRIDGED_PIXELS = 5


@dataclass(frozen=True, eq=False)
class Damage:
    """A view being damaged. `covered` marks where a feature can no longer be seen."""

    depth: Floats
    seen: Mask
    colours: Floats
    covered: Mask

    def paint(self, colour: Floats, opacity: Floats | Mask) -> None:
        self.colours[:] += (colour.astype(np.float32)[:, None, None] - self.colours) * opacity


def damage(view: Damage, lines: Outlines, palette: Palette, rng: np.random.Generator) -> None:
    """Add each kind of damage by chance."""
    points = points_on(lines)
    if rng.random() < 0.04:
        _cleft(view, lines, rng)
    if rng.random() < 0.1:
        _fingers(view, points[rng.integers(len(points))], palette, rng)
    if rng.random() < 0.08:
        _hair(view, palette, rng)
    if rng.random() < 0.07:
        _dressing(view, points[rng.integers(len(points))], palette, rng)
    holes = _holes(view.depth, lines, points, rng)
    view.seen[holes] = False
    if holes.any():
        view.covered[minimum_filter(holes, BRIDGED_PIXELS)] = True


def _holes(depth: Floats, lines: Outlines, points: Floats, rng: np.random.Generator) -> Mask:
    draw, c = rng.uniform, Canvas(X, Y, depth, rng)
    ragged = noise(rng, X, Y, draw(0.6, 2.5))
    holes = np.zeros(depth.shape, bool)
    if rng.random() < 0.25:
        for x, y, _ in points[rng.integers(len(points), size=rng.integers(1, 4))]:
            spot = c.spot(x + rng.normal(0, 6), y + rng.normal(0, 6), draw(1.5, 11), draw(1.5, 7))
            holes |= spot * (1 + 0.2 * ragged) > 0.4
    if rng.random() < 0.25:  # Skin that faces away from a single camera.
        down, across = np.gradient(depth, PIXEL_MM)
        holes |= rng.normal(0, 0.7) * across + rng.normal(0, 0.6) * down + 0.12 * ragged > 1
    if rng.random() < 0.3:
        for _, base, _, sill in lines["nose"]:
            x, y, _ = 0.25 * base + 0.75 * sill
            holes |= c.spot(x, y + 2.5, draw(2.5, 5.5), draw(1.2, 3)) > 0.4
    if rng.random() < 0.06:  # Wet eyes.
        for x, y, _ in (lines["upper_lid"] + lines["lower_lid"]).mean(axis=1) / 2:
            holes |= c.spot(x, y, draw(4, 12), draw(2, 4)) * (1 + 0.2 * ragged) > 0.4
    if rng.random() < 0.3:
        upper, lower = (across_mouth(lines[name]) for name in ("upper_edge", "lower_edge"))
        holes |= (np.maximum(c.above(upper), -c.above(lower)) < 0.5 * ragged - 0.6) & (
            c.past(upper) < -1
        )
    if rng.random() < 0.15:
        holes |= rng.choice([-1, 1]) * (X + draw(-0.4, 0.4) * (Y + 30)) + ragged > draw(10, 60)
    return holes


def _fingers(view: Damage, near: Floats, palette: Palette, rng: np.random.Generator) -> None:
    angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(4, 10)
    x, y = X - float(near[0] + rng.normal(0, 8)), Y - float(near[1] + rng.normal(0, 8))
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    base = near[2] + rng.uniform(3, 16) + rng.normal(0, 0.15) * along
    colour = palette.skin if rng.random() < 0.7 else rng.random(3)
    for finger in range(rng.integers(1, 4)):
        reach = np.hypot(np.maximum(along - rng.uniform(0, 12), 0), across - 2 * radius * finger)
        height = np.sqrt(np.maximum(radius**2 - reach**2, 0))
        front = (reach < radius) & (base + height > view.depth)
        view.depth[front] = (base + height)[front]
        view.paint(colour * rng.uniform(0.8, 1.1), front)
        view.colours[:, front] *= 0.6 + 0.4 * height[front] / radius
        view.covered[front] = view.seen[front] = True


def _dressing(view: Damage, near: Floats, palette: Palette, rng: np.random.Generator) -> None:
    """A patch, a mask or a palm: a smooth sheet over one feature, or over the whole view."""
    draw, c = rng.uniform, Canvas(X, Y, view.depth, rng)
    radius = np.exp(draw(np.log(14), np.log(160)))
    inside = c.spot(near[0], near[1], radius * draw(0.8, 1.4), radius) > 0.4
    x, y = X - float(near[0]), Y - float(near[1])
    sheet = rng.normal(0, 0.15) * x + rng.normal(0, 0.15) * y - draw(0, 0.006) * x * x
    sheet += 2 * rng.random() ** 3 * noise(rng, X, Y, draw(3, 12))
    sheet += (view.depth - sheet)[inside].max(initial=0) + draw(-4, 5)
    front = inside & (sheet > view.depth)
    view.depth[front] = sheet[front]
    view.paint(palette.skin if rng.random() < 0.5 else draw(0.2, 0.9) * draw(0.85, 1.1, 3), front)
    view.covered[front] = view.seen[front] = True


def _hair(view: Damage, palette: Palette, rng: np.random.Generator) -> None:
    lean = rng.normal(0, 0.5)
    strands = noise(rng, X - lean * Y, Y / 12, rng.uniform(0.5, 2))
    fringe = Y - rng.uniform(5, 35) + rng.normal(0, 0.35) * X + rng.uniform(1, 6) * strands
    hair = edge(fringe, 1.5)
    view.paint(palette.hair, hair * np.clip(0.9 + 0.1 * strands, 0, 1))
    view.depth[:] += edge(fringe, 3.0) * (rng.uniform(1, 7) + 0.6 * strands)
    view.covered[hair > 0.7] = True


def _cleft(view: Damage, lines: Outlines, rng: np.random.Generator) -> None:
    side = rng.integers(2)
    sill, lip = lines["nose"][side, 3], lines["upper_edge"][side, 3]
    down = np.clip((sill[1] + 2 - Y) / max(sill[1] + 2 - lip[1], 5), -1, 2)
    width = rng.uniform(1.5, 5) * (0.7 + 0.8 * np.clip(down, 0, 1) ** 2)
    aside = np.abs(X - (0.8 * sill[0] + (lip[0] - 0.8 * sill[0]) * down))
    span = edge(down, 0.1) * edge(1 - down, 0.05)
    view.depth[:] -= rng.uniform(3, 10) * bell(aside, width) * span
    view.paint(np.array([0.6, 0.3, 0.3]) * rng.uniform(0.6, 1), edge(width + 2 - aside, 0.8) * span)
    view.paint(np.array([0.15, 0.06, 0.06]), edge(0.7 * width - aside, 0.8) * span)
    view.covered[(aside < width + 3) & (np.abs(down - 0.5) < 0.6)] = True
