"""What real skin and real scanners do to the depth in a front view. Lengths are millimetres."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import Delaunay

from dsm.arrays import Floats
from dsm.features.front_view import BACKDROP_MM, COLUMNS, PIXEL_MM, ROWS, draw, from_pixels
from dsm.head.noise import noise
from dsm.head.outlines import LIP_LINES, Outlines, across_mouth
from dsm.head.paint.canvas import Canvas, edge
from dsm.head.shaping import bell, ramp
from dsm.surface.mesh import SurfacePoints

X, Y = from_pixels(np.dstack(np.meshgrid(range(COLUMNS), range(ROWS)))).astype(np.float32).T.mT
EYE_ROWS, MOUTH_ROWS = slice(0, 96), slice(104, ROWS)
MESH_SPACINGS_MM = np.geomspace(0.9, 4.5, 24)


def blurred(picture: Floats, sigma_mm: float) -> Floats:
    """Gaussian blur over the last two axes."""
    return np.asarray(gaussian_filter(picture, sigma_mm / PIXEL_MM, truncate=2.5, axes=(-2, -1)))


def recarved(depth: Floats, lines: Outlines, rng: np.random.Generator) -> Floats:
    """The sculpture's lids and lips smoothed away, and others carved along `lines`."""
    depth, seed = depth.copy(), rng.integers(1 << 62)
    smoothing = blurred(depth[EYE_ROWS], rng.uniform(2.2, 3.2)) - depth[EYE_ROWS]
    for side, sign in enumerate((-1, 1)):
        part = EYE_ROWS, slice(side * COLUMNS // 2, (side + 1) * COLUMNS // 2)
        c = Canvas(sign * X[part], Y[part], depth, np.random.default_rng(seed))
        upper, lower = (lines[name][side] * (sign, 1, 1) for name in ("upper_lid", "lower_lid"))
        depth[part] += _lids(c, upper, lower, smoothing[part])
    smoothing = blurred(depth[MOUTH_ROWS], rng.uniform(1.2, 2.6)) - depth[MOUTH_ROWS]
    depth[MOUTH_ROWS] += _lips(Canvas(X[MOUTH_ROWS], Y[MOUTH_ROWS], depth, rng), lines, smoothing)
    return depth


def as_scanned(depth: Floats, lines: Outlines, rng: np.random.Generator) -> Floats:
    """Stereo photogrammetry's blur: no lid edges, a dent at the wet eye and a bulge beneath it."""
    draw = rng.uniform
    depth = blurred(depth, draw(0.4, 1.7))
    c, eyes = Canvas(X[EYE_ROWS], Y[EYE_ROWS], depth, rng), depth[EYE_ROWS]
    lost = blurred(eyes, draw(0.8, 3.2)) - eyes
    dent, bulge, brows, lumps = draw(0.2, 3.6), draw(0, 2), draw(0, 1.2), draw(0.1, 0.6)
    roughness = noise(rng, c.x, c.y, draw(1.2, 3))
    for upper, lower, brow in zip(
        *(lines[name] for name in ("upper_lid", "lower_lid", "brow_bottom")), strict=True
    ):
        (x, y, _), floor = (upper[0] + upper[-1]) / 2, lower[len(lower) // 2, 1]
        is_open = np.clip((upper[len(upper) // 2, 1] - floor) / 7, 0, 1)
        around = np.exp(-(np.log(c.spot(x, y, draw(17, 22), draw(10, 14))) ** 2))
        eyes += around * (lost + lumps * roughness)
        x, y = x + rng.normal(0, 1), y + rng.normal(1.0, 0.9)
        eyes -= is_open * dent * c.spot(x, y, draw(8, 13), draw(3.5, 6))
        eyes += is_open * bulge * c.spot(x, floor - rng.normal(2.6, 0.9), draw(10, 15), draw(3, 5))
        eyes += (brows + 0.2 * roughness) * c.spot(x, brow[len(brow) // 2, 1] + 3, 22, 5)
    return depth


def with_noise(depth: Floats, rng: np.random.Generator) -> Floats:
    """Lumps of skin, and the noise of scanners from the best to a phone's."""
    level = np.exp(rng.uniform(np.log(0.015), np.log(0.35)))
    depth = depth + rng.uniform(0, 0.3) * noise(rng, X, Y, rng.uniform(3, 7))
    return np.asarray(depth + level * noise(rng, X, Y, rng.uniform(0.4, 1.4)))


def meshed(picture: Floats, which: int) -> Floats:
    """The picture as a mesh holds it, with vertices `MESH_SPACINGS_MM[which]` apart."""
    places = _mesh(which)
    values = picture.reshape(*picture.shape[:-2], -1)
    held = sum(values.take(places.corners[k], -1) * places.weights[k] for k in range(3))
    return np.reshape(held, picture.shape)


def _lids(c: Canvas, upper: Floats, lower: Floats, smoothing: Floats) -> Floats:
    draw = c.rng.uniform
    above, below, past, t = c.above(upper), -c.above(lower), c.past(upper), c.along(upper)
    outside = np.maximum(above, below)
    outside = np.where(past > 0, np.hypot(outside, past), outside)
    over, span, (inner, outer) = edge(above - below, 2.0), bell(t - 0.5, 0.6), upper[[0, -1]]
    x, y, _ = (inner + outer) / 2
    change = smoothing * ramp(outside, 12, 6) + draw(-1.5, 1.5) * c.spot(x, y, 20, draw(8, 14))
    change += draw(0, 3) * c.spot(x + draw(-1, 2), y, draw(9, 14), draw(6, 10))

    # The eyeball lies behind the lids, whose margins slope down to it.
    sunk = draw(0.4, 2.8) + draw(-0.4, 2) * (2 * np.clip(t, 0, 1) - 1) ** 2
    margin = draw(-0.2, 1.0)
    aside = np.maximum(past, 0) / np.where(t > 0.5, draw(1.5, 3.5), draw(1, 2.5))
    rim = np.maximum(above + draw(0, 0.7) * margin, below)
    rim = np.where(past > 0, np.hypot(rim, aside), rim)
    change -= sunk * edge(margin - rim, draw(0.25, 0.6) + 0.3 * max(margin, 0))
    # The upper lid overhangs the lower, and may do so past the corners.
    beyond = np.maximum(past, 0)
    overhang = above + beyond * np.where(t > 0.5, draw(0.1, 1), draw(0, 1.5))
    reach = bell(beyond, np.where(t > 0.5, draw(2, 9), draw(0.5, 3.5)))
    change += draw(0, 2) * edge(overhang, 0.5) * bell(overhang, draw(2.5, 6)) * reach
    furrow = bell(overhang + 0.9, draw(0.8, 1.6)) * bell(beyond, draw(2.5, 7))
    change -= draw(0, 3.5) * furrow * ramp(t, 0.8, 1)
    fold = outside - draw(1.5, 7) * (1 + draw(-0.6, 0.6) * (t - 0.5))
    change -= draw(0, 1.5) * bell(fold, draw(0.6, 2.5)) * over * bell(t - 0.5, draw(0.5, 0.9))
    change += draw(-0.8, 1.8) * edge(fold, draw(0.4, 1.5)) * bell(fold, 7) * over * span
    change += draw(-0.2, 1.1) * bell(below - draw(0.5, 3), draw(1.5, 3)) * span * edge(below, 0.4)
    change -= draw(0, 0.7) * bell(below - draw(3.5, 9) - draw(0, 3) * t, draw(0.8, 3)) * span
    change += draw(-2, 1) * c.spot(inner[0] - draw(2, 6), inner[1] + draw(-2, 6), draw(3, 6), 7)
    change += draw(-1.2, 1.2) * c.spot(outer[0] + draw(1, 6), outer[1], draw(3, 6), draw(3, 7))
    return np.asarray(change)


def _lips(c: Canvas, lines: Outlines, smoothing: Floats) -> Floats:
    draw = c.rng.uniform
    top, upper, lower, bottom = (across_mouth(lines[name]) for name in LIP_LINES)
    up, down, past = c.above(upper), -c.above(lower), c.past(top)
    outside, middle = np.maximum(up, down), ramp(past, 0, -14)
    change = smoothing * np.minimum(draw(0.3, 1.5), 1) * bell(outside, 16) * ramp(past, 12, 4)
    change *= 1 - draw(0, 1) * bell(outside, 2.5)
    change += draw(0, 0.5) * bell(c.above(top), draw(0.8, 2.5)) * middle
    change += draw(0, 0.3) * bell(c.above(bottom), draw(1, 3)) * middle
    change += draw(-0.5, 1.5) * edge(up, 0.5) * bell(up, 8) * ramp(past, 2, -8)

    groove = draw(0, 2.2) * np.exp(-np.abs(outside) / draw(0.6, 2.5))
    change -= groove * edge(draw(0, 3.5) - past, 1.0)
    slit = max(draw(-3, 5), 0) * bell(outside, 0.5)
    cavity = draw(-3, 14) * (1 - draw(0, 1) * edge(draw(0, 8) + up, 0.5))
    cavity = cavity * edge(-outside - 0.6, 0.4) * ramp(-up - down, 1, 5)
    change -= slit * edge(draw(0, 3) - past, 1.0) + cavity * edge(-past, 1.0)
    pit, aside, width, height = draw(-0.8, 1.4), draw(-0.5, 3.5), draw(2, 4), draw(2, 5)
    for sign, (x, y, _) in ((-1, top[0]), (1, top[-1])):
        change -= pit * c.spot(x + sign * aside, y, width, height)
    return np.asarray(change)


@cache
def _mesh(which: int) -> SurfacePoints:
    """For each pixel, (3, n) the pixels at the corners of its triangle, and their weights."""
    rng, step = np.random.default_rng(which), MESH_SPACINGS_MM[which] / PIXEL_MM
    grid = np.mgrid[-step : COLUMNS + step : step, -step : ROWS + step : step].reshape(2, -1).T
    grid = np.rint(grid + rng.uniform(-0.4, 0.4, grid.shape) * step)
    grid = np.unique(np.clip(grid, 0, (COLUMNS - 1, ROWS - 1)), axis=0)
    triangles = Delaunay(grid).simplices
    drawing = draw(np.c_[from_pixels(grid), np.full(len(grid), 2 * BACKDROP_MM)], triangles)
    corners = (grid @ (1, COLUMNS)).astype(int)[triangles[drawing.triangles.ravel()]]
    weights = drawing.weights.reshape(-1, 3).astype(np.float32)
    missed = np.flatnonzero(drawing.triangles < 0)
    corners[missed], weights[missed] = missed[:, None], 1 / 3
    return SurfacePoints(corners.T.copy(), weights.T.copy())
