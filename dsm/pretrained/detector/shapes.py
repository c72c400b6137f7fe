"""Heads to train on, in which each feature varies far more than is normal, and on its own."""

from functools import cache

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.head import TRAITS, Head, Subject, draw_subject, sculpt
from dsm.head.expression import Expression, express
from dsm.head.neutral import neutral_head
from dsm.head.outlines import outlines_of
from dsm.head.regions import regions
from dsm.head.shaping import bell, curve, ramp

TRAIT_SPREAD = 1.4
# Traits that vary still more, as a standard deviation.
WIDE_TRAITS = {
    "upper_lip_height": 2.0,
    "lower_lip_height": 2.0,
    "eye_slant": 1.8,
    "lid_hooding": 2.0,
    "inner_corner_depth": 2.0,
    "cupids_bow": 1.8,
    "nose_width": 2.0,
    "nasolabial_fold": 2.0,
    "eye_bags": 2.0,
}
# The radius of local warps, and the standard deviation of each, in mm.
WARPS_MM = {18.0: 1.1, 9.0: 0.5, 4.5: 0.22}
CORNER_RADIUS_MM, CORNER_SHIFT_MM = 11.0, 2.3


def draw_person(rng: np.random.Generator) -> tuple[Subject, Head]:
    """A subject of any age, with exaggerated traits, and their head."""
    drawn = draw_subject(rng)
    spread = np.array([WIDE_TRAITS.get(name, TRAIT_SPREAD) for name in TRAITS])
    subject = Subject(drawn.age, drawn.sex, np.clip(drawn.traits * spread, -4.2, 5))
    return subject, sculpt(subject)


def vary(head: Head, rng: np.random.Generator) -> Floats:
    """The vertices of `head`, warped here and there, and with an expression."""
    index, fields, deviations, mirror = _warps()
    shifts = rng.normal(size=(len(deviations), 3)) * deviations[:, None] * rng.uniform(0.4, 1.4)
    alike = rng.uniform(0.3, 1)
    shifts = (shifts + alike * shifts[mirror] * (-1, 1, 1)) / np.hypot(1, alike)
    vertices = head.mesh.vertices.copy()
    vertices[index] += fields @ shifts.astype(np.float32)
    lips = _lip_fields()
    vertices += (rng.normal(size=len(lips)).astype(np.float32) @ lips).reshape(-1, 3)
    warped = Head(head.mesh.with_vertices(vertices), head.landmarks)
    return express(warped, _draw_expression(rng)).mesh.vertices


@cache
def front_triangles() -> Ints:
    """The head's triangles that a front view can show."""
    head = neutral_head().mesh
    _, y, z = head.vertices.T
    return np.asarray(head.triangles[((z > 15) & (y < 65))[head.triangles].all(axis=1)])


def _draw_expression(rng: np.random.Generator) -> Expression:
    closure = rng.choice(
        [rng.normal(0, 0.14), rng.uniform(0.2, 0.75), 1.0], p=[0.78, 0.13, 0.09]
    ) + np.zeros(2)
    if closure[0] < 1:
        closure += rng.normal(0, 0.05, 2)
    return Expression(
        closure=(closure[0], closure[1]),
        squint=rng.uniform(-0.3, 0.3) if closure[0] == 1 else rng.uniform(0, 1),
        smile=rng.uniform(-0.6, 1.2) if rng.random() < 0.25 else rng.normal(0, 0.12),
        parting_mm=min(rng.exponential(5), 20) if rng.random() < 0.25 else 0.0,
    )


@cache
def _warps() -> tuple[Ints, Floats, Floats, Ints]:
    """The vertices that move, (v, k) Gaussian bumps, the size of each, and its mirror image."""
    index = np.unique(front_triangles())
    neutral = neutral_head().mesh.vertices
    lines = outlines_of(neutral)
    features = np.vstack([lines[name][1] for name in lines if not name.startswith("brow")])[:, :2]
    corners = [*lines["upper_lid"][1, [0, -1], :2], lines["upper_vermilion"][1, -1, :2]]
    bumps = [(*corner, CORNER_RADIUS_MM, CORNER_SHIFT_MM * 0.7) for corner in corners]
    for radius, deviation in WARPS_MM.items():
        step = 1.3 * radius
        for x in np.arange(step / 2, 66, step):
            for y in np.arange(-100, 42, step):
                if np.hypot(*(features - (x, y)).T).min() < 1.2 * radius:
                    bumps.append((x, y, radius, deviation))
    x, y, radii, deviations = np.r_[bumps, np.array(bumps) * (-1, 1, 1, 1)].T
    fields = bell(np.hypot(neutral[index, :1] - x, neutral[index, 1:2] - y), radii)
    fields[fields < 1e-6] = 0
    return index, fields.astype(np.float32), deviations, np.roll(np.arange(len(x)), len(bumps))


@cache
def _lip_fields() -> Floats:
    """(k, 3v) changes in how the lips are rounded and how the lids are arched, as deviations."""
    r = regions()
    span = ramp(r.x, 28, 8) * r.front
    profiles: list[dict[float, float]] = [
        {0: 0, 3: 0.55, 8: 0},
        {0: 0, -4: 0.7, -10: 0},
        {2: 0, 7.5: 0.5, 16: 0},
        {-4: 0, -10: 0.7, -18: 0},
        {-4: 0, 0: 0.7, 4: 0},
    ]
    fields = [r.move(span * curve(r.above_lips, profile), on=1) for profile in profiles]
    fields.append(r.move(r.near((0, -66, 98), (30, 30, 30)) * ramp(r.x, 0, 26), up=1.5))
    fields.append(r.move(r.near((20, 0, 79), (4, 6, 20)), up=-0.13 * (r.y + 1)))
    return np.array(fields, np.float32).reshape(len(fields), -1)
