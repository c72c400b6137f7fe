"""Points to be coloured, and the strokes that colour them. Lengths are millimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Floats, Mask
from dsm.head.noise import noise


@dataclass(frozen=True, eq=False)
class Canvas:
    """Points at `x` and `y` in the front view, and their (3, n) `colours` from 0 to 1."""

    x: Floats
    y: Floats
    colours: Floats
    rng: np.random.Generator

    def part(self, chosen: Mask, sign: int, rng: np.random.Generator) -> "Canvas":
        """A copy of the `chosen` points, mirrored if `sign` is -1."""
        return Canvas(sign * self.x[chosen], self.y[chosen], self.colours.compress(chosen, 1), rng)

    def cover(self, colour: ArrayLike, opacity: Floats) -> None:
        """Lay opaque paint: one colour, or (3, n)."""
        paint = np.asarray(colour, np.float32).reshape(3, -1)
        self.colours[:] += (paint - self.colours) * np.clip(opacity, 0, 1).astype(np.float32)

    def tint(self, absorbed: ArrayLike, amount: Floats) -> None:
        """Lay a glaze that absorbs so much red, green and blue. A negative amount lightens."""
        density = np.asarray(absorbed, np.float32).reshape(-1, 1)
        self.colours[:] *= np.exp(-density * amount.astype(np.float32))

    def noise(self, size_mm: float, tall: float = 1.0, lean: float | Floats = 0.0) -> Floats:
        """Blotches, or streaks that are `tall` times as long as wide and `lean` from upright."""
        return noise(self.rng, self.x - lean * self.y, self.y / tall, size_mm)

    def spot(self, x: float, y: float, width: float, height: float) -> Floats:
        """1 at the place, and 1/e at `width` to either side and `height` above and below."""
        across, up = (self.x - float(x)) / float(width), (self.y - float(y)) / float(height)
        return np.asarray(np.exp(-np.minimum(across * across + up * up, 30)))

    def above(self, line: Floats) -> Floats:
        """Each point's height over a line that runs towards +x, and is level past its ends."""
        level = np.interp(self.x, np.maximum.accumulate(line[:, 0]), line[:, 1])
        return np.asarray(self.y - level.astype(np.float32))

    def along(self, line: Floats) -> Floats:
        """0 at the line's first x and 1 at its last."""
        return (self.x - float(line[0, 0])) / float(line[-1, 0] - line[0, 0])

    def past(self, line: Floats) -> Floats:
        """How far each point is beyond the nearer end of a line; negative between its ends."""
        return np.asarray(np.maximum(float(line[0, 0]) - self.x, self.x - float(line[-1, 0])))


def edge(inside: Floats, softness: float | Floats) -> Floats:
    """1 where `inside` is well above zero, and 0 where well below."""
    return np.asarray(0.5 + 0.5 * np.tanh(inside / softness))
