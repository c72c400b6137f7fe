"""Shut eyes, smiles and parted lips, on any sculpted head."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.head.anatomy import landmark_vertices
from dsm.head.neutral import neutral_head
from dsm.head.outlines import STEPS, outlines_of
from dsm.head.regions import regions
from dsm.head.sculpture import Head
from dsm.head.shaping import bell, curve, ramp
from dsm.landmarks import Landmarks

# How much of a lid's movement the skin shares, by its distance from the margin in mm.
FOLLOWING: dict[float, float] = {0: 1, 1.2: 0.8, 3.4: 0.25, 6: 0.08, 11: 0}
UPPER_LID_SHARE = 0.88
LID_BULGE_MM = 1.3
ON_LIP_LINE_MM = 0.15
DEEPEST_MOUTH_MM = 7.0


@dataclass(frozen=True)
class Expression:
    """`closure` of the right and left eye is 0 at rest, 1 when shut, and negative in a stare.
    `squint`, 0 to 1, gives the lower lids more of that closing. `smile` is 1 for a broad smile,
    and negative for a pout. `parting_mm` is the gap between the lips.
    """

    closure: tuple[float, float] = (0.0, 0.0)
    squint: float = 0.0
    smile: float = 0.0
    parting_mm: float = 0.0


def express(head: Head, expression: Expression) -> Head:
    """The upright `head`, as `sculpt` gives it, with an expression."""
    smiling, parting, hollowing = _mouth_fields()
    vertices = head.mesh.vertices + expression.smile * smiling
    if expression.parting_mm:
        vertices += expression.parting_mm * parting
        vertices[:, 2] -= min(expression.parting_mm, DEEPEST_MOUTH_MM) * hollowing
    lines = outlines_of(vertices)
    upper_share = UPPER_LID_SHARE - 0.4 * expression.squint
    for side, closure in enumerate(expression.closure):
        index, step, upper, lower, bulge = _lid_weights(side)
        gaps = lines["lower_lid"][side] - lines["upper_lid"][side]
        gap = np.column_stack([np.interp(step, np.arange(STEPS), axis) for axis in gaps.T])
        vertices[index] += (
            closure * gap * (upper_share * upper - (1 - upper_share) * lower)[:, None]
        )
        vertices[index, 2] += max(closure, 0) * LID_BULGE_MM * bulge
    labels, index = landmark_vertices()
    return Head(head.mesh.with_vertices(vertices), Landmarks(labels, vertices[index]))


@cache
def _lid_weights(side: int) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """The vertices round an eye, their step along the lids, how far they follow the upper and the
    lower lid, and how far they ride forward over the cornea.
    """
    neutral = neutral_head().mesh.vertices
    lines = outlines_of(neutral)
    top, bottom = np.abs(lines["upper_lid"][side, :, 0]), np.abs(lines["lower_lid"][side, :, 0])
    x, y, z = neutral.T * np.array([[2 * side - 1], [1], [1]])
    index = np.flatnonzero((x > top[0]) & (x < top[-1]) & (np.abs(y) < 20) & (z > 50))
    x, y = x[index], y[index]
    above = y - np.interp(x, top, lines["upper_lid"][side, :, 1])
    below = np.interp(x, bottom, lines["lower_lid"][side, :, 1]) - y
    height = np.clip(below / np.minimum(above + below, -1e-9), 0, 1)
    step = np.interp(x, top, np.arange(STEPS))
    bulge = bell(above - 2.5, 2.2) * ramp(above, -1, 0.5) * np.sin(np.pi * step / (STEPS - 1))
    upper, lower = height * curve(above, FOLLOWING), (1 - height) * curve(below, FOLLOWING)
    return index, step, upper, lower, bulge


@cache
def _mouth_fields() -> tuple[Floats, Floats, Floats]:
    """The displacement of a smile and of a millimetre's parting, and the inside of the mouth."""
    r = regions()
    smile = r.move(r.near((29, -64, 86), (19, 19, 35)) * r.off_midline, 6.5, 6.0, -5.0)
    smile += r.move(r.near((38, -36, 84), (20, 18, 30)), 1.0, 2.0, 3.0)
    smile += r.move(r.near((0, -66, 100), (22, 14, 25)), up=-0.18 * r.above_lips, on=-1.5)

    corner = outlines_of(r.vertices)["upper_vermilion"][1, -1, 0]
    opening = np.clip(1 - (r.x / corner) ** 2.5, 0, 1) ** 0.8
    on_line = np.abs(r.above_lips) < ON_LIP_LINE_MM
    which_lip = np.where(on_line, 0, np.sign(r.above_lips))
    cheek = np.tanh(r.above_lips / 18)
    apart = cheek + (which_lip - cheek) * opening
    # The upper lip rises a little, and the jaw does the rest.
    rise = (0.5 * apart - 0.35) * np.where(apart > 0.7, ramp(r.y, -40, -60), 1)
    inside = on_line * opening * r.front
    return smile, r.move(r.jaw * ramp(r.y, -30, -50), up=rise), inside
