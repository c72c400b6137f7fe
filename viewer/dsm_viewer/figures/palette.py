"""The colours of every picture and legend: red, green and blue from 0 to 255.

Blue, orange and the neutral clay stay distinct under the common kinds of colour blindness.
"""

from collections.abc import Sequence

import numpy as np

from dsm.arrays import Floats

Colour = tuple[int, int, int]

PAPER: Colour = (255, 255, 255)
CLAY: Colour = (236, 228, 219)
LANDMARK: Colour = (16, 42, 77)
FILLED_IN: Colour = (96, 170, 232)
DISTANCE_RAMP: tuple[Colour, ...] = (CLAY, (246, 176, 84), (213, 84, 0))
MOVEMENT_RAMP: tuple[Colour, ...] = (
    (240, 238, 222),
    (150, 208, 186),
    (56, 150, 180),
    (48, 72, 150),
)
SIGNED_RAMP: tuple[Colour, ...] = (
    (33, 86, 166),
    (125, 178, 220),
    (244, 241, 236),
    (244, 160, 100),
    (184, 48, 20),
)


def along_ramp(ramp: Sequence[Colour], shares: Floats) -> Floats:
    """The (n, 3) colours at `shares` of the way along `ramp`, held at its ends beyond 0 and 1."""
    stops = np.linspace(0, 1, len(ramp))
    return np.column_stack([np.interp(shares, stops, channel) for channel in np.transpose(ramp)])
