"""Moving the zero level of a function φ that is a signed distance near it (Whitaker 1998)."""

import numpy as np
from scipy import ndimage

from dsm.arrays import Floats, Mask
from dsm.compiled import compiled

BAND = 3.0  # pixels: φ is held within this each way
SOFT = 0.05  # added to φ's squared slopes, so that curvature is finite where φ is flat
MOST_TRAVEL = 2.0  # pixels that the front may move in one call of `advance`


def signed_distance(mask: Mask) -> Floats:
    """The distance to a mask's outline, positive inside."""
    inside, outside = ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask)
    return np.asarray(np.where(mask, inside - 0.5, 0.5 - outside), dtype=np.float32)


def as_front(mask: Mask) -> Floats:
    """The φ whose zero level is a mask's outline."""
    phi = np.where(mask, np.float32(BAND), np.float32(-BAND))
    phi[tuple(_near_front(phi).T)] /= 2 * BAND
    still = np.zeros(phi.shape, np.float32)
    advance(phi, still, still, 0.0, 2)
    return phi


@compiled
def advance(phi: Floats, speed: Floats, tension: Floats, dt: float, steps: int) -> None:
    """Move the front outward, in place, at speed − tension·κ − ∇tension·n."""
    height, width = phi.shape
    band = _near_front(phi)
    new = np.empty(len(band), dtype=np.float32)
    for _ in range(steps):
        for index in range(len(band)):
            y, x = band[index, 0], band[index, 1]
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            here, n, s, w, e = phi[y, x], phi[up, x], phi[down, x], phi[y, left], phi[y, right]
            side = 1.0 if here > 0 else -1.0
            a, b = min(side * n, side * s), min(side * w, side * e)
            if min(a, b) > 0:  # not on the front: keep it a distance
                gap = abs(a - b)
                distance = min(a, b) + 1 if gap >= 1 else (a + b + np.sqrt(2 - gap * gap)) / 2
                new[index] = side * min(distance, BAND)
                continue
            dx, dy = (e - w) / 2, (s - n) / 2
            square = dx * dx + dy * dy
            dxy = (phi[down, right] - phi[down, left] - phi[up, right] + phi[up, left]) / 4
            dxx, dyy = e + w - 2 * here, n + s - 2 * here
            bend = dxx * (dy * dy + SOFT) + dyy * (dx * dx + SOFT) - 2 * dx * dy * dxy
            bend /= square + 2 * SOFT
            # The forces are read on the zero level, which lies between this pixel and the next.
            across, along = -here * dx / max(square, 0.5), -here * dy / max(square, 0.5)
            aside, below = right if across > 0 else left, down if along > 0 else up
            u, v = min(abs(across), 1.0), min(abs(along), 1.0)
            rate = tension[y, x] * bend
            rate += (1 - v) * ((1 - u) * speed[y, x] + u * speed[y, aside])
            rate += v * ((1 - u) * speed[below, x] + u * speed[below, aside])
            rate += dx * (tension[y, right] - tension[y, left]) / 2
            rate += dy * (tension[down, x] - tension[up, x]) / 2
            new[index] = min(max(here + dt * rate, -1.0), 1.0)
        for index in range(len(band)):
            phi[band[index, 0], band[index, 1]] = new[index]


@compiled
def _near_front(phi: Floats) -> np.typing.NDArray[np.int32]:
    """The row and column of each pixel that the front may reach, or that it has left."""
    height, width = phi.shape
    near = np.empty((phi.size, 2), dtype=np.int32)
    count = 0
    for y in range(height):
        above, row, below = phi[max(y - 1, 0)], phi[y], phi[min(y + 1, height - 1)]
        for x in range(width):
            around = above[x] + below[x] + row[max(x - 1, 0)] + row[min(x + 1, width - 1)]
            if abs(around + row[x]) < 5 * BAND:
                near[count, 0], near[count, 1] = y, x
                count += 1
    return near[:count]
