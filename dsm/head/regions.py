"""Soft regions of the neutral head, from which every change of shape is put together."""

from functools import cache, cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from dsm.arrays import Floats, lengths
from dsm.head.eyes import LOWER_LID_MM, UPPER_LID_MM
from dsm.head.mouth import LIP_LINE_MM
from dsm.head.neutral import neutral_head
from dsm.head.shaping import Triple, bell, blob, curve, distance_to_line, ramp

Amount = float | Floats


class Regions:
    """Coordinates and soft regions of the head's vertices. `x` is the distance from the midline."""

    def __init__(self, vertices: Floats) -> None:
        self.vertices = vertices
        self.across: Floats = vertices[:, 0]
        self.y: Floats = vertices[:, 1]
        self.z: Floats = vertices[:, 2]
        self.x: Floats = np.abs(self.across)
        self.side = np.sign(self.across)
        self.folded = np.column_stack([self.x, self.y, self.z])

    def near(self, centre: Triple, radii: Triple) -> Floats:
        """A soft patch on each side of the head."""
        x, y, z = centre
        both = blob(self.folded, centre, radii) + blob(self.folded, (-x, y, z), radii)
        return np.asarray(both / (1 + np.exp(-((2 * x / radii[0]) ** 2))))

    def within(self, centre: Triple, radii: Triple, fade: float = 2) -> Floats:
        """1 inside an ellipsoid on each side, fading to 0 at `fade` times its size."""
        return ramp(lengths((self.folded - centre) / radii), fade, 1)

    def along(self, line: list[tuple[float, float]], width: float) -> Floats:
        """A soft stripe along a line that is drawn on the face from the front."""
        course = CubicSpline(np.linspace(0, 1, len(line)), line)(np.linspace(0, 1, 9))
        return bell(distance_to_line(self.folded[:, :2], course), width) * self.front

    def move(self, weight: Floats, out: Amount = 0, up: Amount = 0, on: Amount = 0) -> Floats:
        """A symmetric shift in millimetres: `out` from the midline, `up`, and `on` forward."""
        return np.column_stack([weight * out * self.side, weight * up, weight * on])

    def skew(self, weight: Floats, left: Amount = 0, up: Amount = 0, on: Amount = 0) -> Floats:
        """An asymmetric displacement: to the `left`, and the left side `up` and `on` forward."""
        sign = np.tanh(self.across / 25)
        return np.column_stack([weight * left, weight * up * sign, weight * on * sign])

    @cached_property
    def all(self) -> Floats:
        return np.ones_like(self.x)

    @cached_property
    def off_midline(self) -> Floats:
        return np.asarray(np.tanh(self.x / 14))

    @cached_property
    def front(self) -> Floats:
        return ramp(self.z, 10, 70)

    @cached_property
    def jaw(self) -> Floats:
        """The face, fading out over the throat and towards the nape."""
        return ramp(self.z + 0.6 * np.minimum(self.y + 95, 0), -15, 70)

    @cached_property
    def neck(self) -> Floats:
        return ramp(self.y + 0.62 * self.z, -45, -95)

    @cached_property
    def eye(self) -> Floats:
        return self.within((31, 0, 78), (17, 10, 20), 2.3) * ramp(self.x, 0, 16)

    @cached_property
    def lids(self) -> Floats:
        return self.near((31, 0, 80), (14, 11, 25)) * ramp(self.x, 8, 22)

    @cached_property
    def above_eye(self) -> Floats:
        """Height over the upper lid's margin."""
        return self.y - curve(self.x, UPPER_LID_MM)

    @cached_property
    def below_eye(self) -> Floats:
        return curve(self.x, LOWER_LID_MM) - self.y

    @cached_property
    def nose(self) -> Floats:
        return self.within((0, -28, 104), (19, 19, 26), 1.9)

    @cached_property
    def nose_relief(self) -> Floats:
        """How far the nose stands out of the face."""
        face = curve(self.y, {-50: 100, -42: 94, -30: 89, -10: 86, 5: 87, 20: 99})
        relief = 2 * np.logaddexp(0, (self.z - face) / 2)
        span = ramp(self.x, 30, 12) * ramp(self.y, -54, -42) * ramp(self.y, 24, 6)
        return np.asarray(relief * span)

    @cached_property
    def mouth(self) -> Floats:
        return self.within((0, -66, 95), (28, 11, 28), 2.3)

    @cached_property
    def above_lips(self) -> Floats:
        """Height over the line between the lips."""
        return self.y - curve(self.x, LIP_LINE_MM)

    @cached_property
    def lip_span(self) -> Floats:
        return ramp(self.x, 34, 6) * self.front

    @cached_property
    def ear(self) -> Floats:
        return self.within((76, -13, -12), (22, 33, 21), 1.8)

    @cached_property
    def ear_relief(self) -> Floats:
        """How far the ear stands off the head."""
        skull = curve(self.y, {-45: 65, -22: 70, 0: 72.5, 20: 74})
        return np.asarray(
            np.maximum(self.x - skull, 0) * ramp(1.0 * neutral_head().ear_rings, 0, 2)
        )


@cache
def regions() -> Regions:
    """The regions of the neutral head."""
    return Regions(neutral_head().mesh.vertices)
