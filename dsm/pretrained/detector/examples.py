"""Front views of painted heads as scanners would give them, with the true points."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from dsm.arrays import Floats, Mask
from dsm.features.front_view import BACKDROP_MM, COLUMNS, PIXEL_MM, ROWS, draw, to_pixels
from dsm.head import TRAITS, Subject, feature_points, sculpt
from dsm.head.noise import noise
from dsm.head.outlines import Outlines, outlines_of, points_on
from dsm.head.paint.face import paint_face
from dsm.head.paint.palette import SHADOW, draw_palette
from dsm.head.subject import SEXES
from dsm.pretrained.detector.damage import Damage, damage
from dsm.pretrained.detector.redrawing import other_brows, other_lids, other_lips
from dsm.pretrained.detector.relief import (
    MESH_SPACINGS_MM,
    X,
    Y,
    as_scanned,
    blurred,
    meshed,
    recarved,
    with_noise,
)
from dsm.pretrained.detector.shapes import draw_person, front_triangles, vary
from dsm.shape import procrustes

VIEWS_A_PERSON = 3
# The error of the rough pose about x, y and z, as standard deviations.
TURN_DEGREES = (5.0, 3.5, 1.5)
SLIP_MM = 0.5
# The share of faces with other lids and lips than the sculpture's, and of those, that are blurred.
RECARVED_SHARE, BLURRED_SHARE = 0.88, 0.62


@dataclass(frozen=True, eq=False)
class Example:
    """A view's `depth`, where it is `seen`, and its `colours`. `places` are the true points as
    columns and rows. They are `hidden` in a hole or a cleft, or behind a finger or hair.
    """

    depth: Floats
    seen: Mask
    colours: Floats
    places: Floats
    hidden: Mask


@cache
def mean_points() -> Floats:
    """The points of the mean adult, to which every view is posed and sized."""
    adults = (sculpt(Subject(30, sex, np.zeros(len(TRAITS)))) for sex in SEXES)
    return np.asarray(np.mean([feature_points(head).points for head in adults], axis=0))


def examples(rng: np.random.Generator) -> Iterator[Example]:
    """No end of examples."""
    while True:
        subject, head = draw_person(rng)
        for _ in range(VIEWS_A_PERSON):
            vertices = _posed(vary(head, rng), rng)
            yield _example(subject, vertices, rng)


def _posed(vertices: Floats, rng: np.random.Generator) -> Floats:
    pose = procrustes(points_on(outlines_of(vertices)), mean_points(), scale=True)
    error = Rotation.from_rotvec(rng.normal(0, TURN_DEGREES), degrees=True).as_matrix()
    centre = mean_points().mean(axis=0)
    return np.asarray((pose(vertices) - centre) @ error + centre)


def _example(subject: Subject, vertices: Floats, rng: np.random.Generator) -> Example:
    lines = other_brows(outlines_of(vertices), rng)
    skin = draw(vertices, front_triangles()).depth.astype(np.float32)
    seen = skin > BACKDROP_MM
    is_recarved = rng.random() < RECARVED_SHARE
    if is_recarved:
        lines = other_lips(other_lids(lines, rng), rng)
        skin = recarved(skin, lines, rng)

    painted = _slipped(lines, rng)
    palette = draw_palette(rng, subject)
    points = np.column_stack([X.ravel(), Y.ravel(), skin.ravel()])
    colours = paint_face(points, painted, palette, rng).T.reshape(3, ROWS, COLUMNS)

    is_blurred = is_recarved and rng.random() < BLURRED_SHARE
    depth = as_scanned(skin, lines, rng) if is_blurred else skin
    scan = Damage(depth, seen, _lit(colours, skin, rng), np.zeros_like(seen))
    damage(scan, painted, palette, rng)
    depth, colours = with_noise(scan.depth, rng), _photographed(scan.colours, rng)
    if rng.random() < 0.7:
        which = int(len(MESH_SPACINGS_MM) * rng.random() ** 1.5)
        depth = meshed(depth, which)
        colours = meshed(colours, which * 3 // 4) if rng.random() < 0.3 else colours

    places = to_pixels(points_on(painted))
    column, row = np.clip(np.rint(places), 0, (COLUMNS - 1, ROWS - 1)).astype(int).T
    return Example(depth, scan.seen, colours.transpose(1, 2, 0), places, scan.covered[row, column])


def _slipped(lines: Outlines, rng: np.random.Generator) -> Outlines:
    """A texture lies slightly off its surface. The nose's points stay with the relief."""
    slip = np.append(rng.normal(0, SLIP_MM, 2), 0) * rng.choice([0.3, 1, 2.2], p=[0.5, 0.4, 0.1])
    return {name: line if name == "nose" else line + slip for name, line in lines.items()}


def _lit(colours: Floats, depth: Floats, rng: np.random.Generator) -> Floats:
    """The shading, shadowed hollows and shine that a texture keeps from the scanner's lamps."""
    draw = rng.uniform
    down, across = np.gradient(blurred(depth, 0.6), PIXEL_MM)
    facing = 1 / np.sqrt(1 + across**2 + down**2)
    x, y = rng.normal(0, 0.4), rng.normal(0.2, 0.5)
    lamp = np.maximum((1 - x * across + y * down) * facing / float(np.sqrt(1 + x * x + y * y)), 0)
    directness = draw(0, 0.8)
    shade = -np.log(1 - directness + directness * lamp)
    shade += draw(0, 0.22) * np.clip(blurred(depth, draw(1.5, 4)) - depth, -0.5, 4)
    shade += draw(0, 0.15) * noise(rng, X, Y, draw(15, 40))
    shine = 0.3 * draw(0, 1) ** 2 * np.exp((lamp - 1) * draw(15, 60))
    shine *= 1 + 0.4 * noise(rng, X, Y, 0.6)
    absorbed = (1 + draw(0, 1.5) * (SHADOW - 1)).astype(np.float32)
    return np.asarray(colours * np.exp(-absorbed[:, None, None] * shade) + shine)


def _photographed(colours: Floats, rng: np.random.Generator) -> Floats:
    """A camera's blur, exposure, white balance and noise."""
    if rng.random() < 0.6:
        colours = blurred(colours, rng.uniform(0.25, 0.9))
    gain = rng.uniform(0.55, 1.2) * np.exp(rng.normal(0, 0.05, (3, 1, 1)))
    colours = colours * gain.astype(np.float32) + rng.uniform(-0.03, 0.06)
    return np.clip(colours + rng.uniform(0, 0.015) * noise(rng, X, Y, 0.3), 0, 1)
