"""A store of examples, and batches of windows cut from it at random."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from dsm.arrays import Floats, Ints, Mask
from dsm.features.front_view import (
    ACROSS_CHANNEL,
    CHANNELS,
    COLOUR_CHANNELS,
    COLUMNS,
    ROWS,
    Window,
    channels,
)
from dsm.features.labels import FEATURE_LABELS, MIRROR_ORDER
from dsm.pretrained.detector.examples import examples

# Channels are stored as bytes, with this many levels to the unit.
LEVELS = 40
CAPACITY = 8000
SHIFT_PIXELS = 3
STRETCH, STRETCHED_SHARE = 0.05, 0.4
# The shares of windows with skin's colours, in grey, in false colours, and with none.
COLOURINGS = (0.53, 0.05, 0.03, 0.39)
# So that colour is trusted first, relief is weakened and slid in this share of coloured windows.
MISLEADING_SHARE = 0.35
RELIEF_CHANNELS = slice(3, 7)


@dataclass(frozen=True, eq=False)
class Store:
    """(n, rows, columns, CHANNELS) `views`, their points' `places`, and which are `hidden`."""

    views: NDArray[np.int8]
    places: Floats
    hidden: Mask

    def joined(self, more: "Store") -> "Store":
        """The latest `CAPACITY` of these examples and `more`."""
        kept = slice(len(more.views) - CAPACITY, None)
        return Store(
            np.concatenate([self.views[kept], more.views]),
            np.concatenate([self.places[kept], more.places]),
            np.concatenate([self.hidden[kept], more.hidden]),
        )


def make_store(count: int, rng: np.random.Generator) -> Store:
    """`count` new examples."""
    points = count, len(FEATURE_LABELS)
    views = np.empty((count, ROWS, COLUMNS, CHANNELS), np.int8)
    store = Store(views, np.empty((*points, 2), np.float32), np.empty(points, bool))
    for n, example in zip(range(count), examples(rng), strict=False):
        view = channels(example.depth, example.seen, example.colours)
        views[n] = np.clip(np.rint(view * LEVELS), -127, 127)
        store.places[n], store.hidden[n] = example.places, example.hidden
    return store


def draw_batch(
    store: Store, window: Window, count: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """(count, CHANNELS, size, size) pictures, their points' places, and which are hidden."""
    chosen, flipped = rng.integers(len(store.views), size=count), rng.random(count) < 0.5
    places, hidden = store.places[chosen], store.hidden[chosen]
    places[flipped] = places[flipped][:, MIRROR_ORDER] * (-1, 1) + (COLUMNS - 1, 0)
    hidden[flipped] = hidden[flipped][:, MIRROR_ORDER]

    shifts = rng.integers(-SHIFT_PIXELS, SHIFT_PIXELS + 1, (count, 2))
    corners = shifts + window.corner
    # A pixel's eight bytes are moved as one number.
    pixels = store.views.view(np.int64)
    cut = [
        Window(top, left, window.size).of(pixels[n, :, :: -1 if flip else 1])
        for n, flip, (left, top) in zip(chosen, flipped, corners, strict=True)
    ]
    levels = np.array(cut).view(np.int8)
    colouring = rng.choice(len(COLOURINGS), count, p=COLOURINGS)
    mixing = _mixing(flipped, colouring, rng)
    for n in np.flatnonzero((colouring == 0) & (rng.random(count) < MISLEADING_SHARE)):
        relief = levels[n, :, :, RELIEF_CHANNELS]
        relief[:] = np.roll(relief, (rng.integers(-2, 3), rng.integers(-1, 2)), axis=(0, 1))
        mixing[n, RELIEF_CHANNELS] *= rng.random()
    values = torch.from_numpy(levels).float().view(count, -1, CHANNELS)
    values = values @ torch.from_numpy(mixing / LEVELS)
    pictures = values.view(count, window.size, window.size, CHANNELS).permute(0, 3, 1, 2)
    moved = torch.from_numpy(places - corners[:, None]).float()
    if rng.random() < STRETCHED_SHARE:
        pictures, moved = _stretched(pictures, moved, rng)
    return pictures.contiguous(memory_format=torch.channels_last), moved, torch.from_numpy(hidden)


def _mixing(flipped: Mask, colouring: Ints, rng: np.random.Generator) -> Floats:
    """For each picture, the matrix that changes its contrast and hues, or takes its colour away."""
    count = len(flipped)
    mixing = np.eye(CHANNELS) * np.exp(rng.normal(0, 0.1, (count, 1, 1)))
    mixing[:, -1, -1] = 1
    mixing[flipped, ACROSS_CHANNEL, ACROSS_CHANNEL] *= -1
    hues = np.eye(3) * np.exp(rng.normal(0, 0.25, (count, 1, 3)))
    hues[:, :, 1:] += rng.normal(0, 0.15, (count, 3, 2))
    hues *= np.exp(rng.normal(-0.05, 0.25, (count, 1, 1)))
    hues[colouring == 1, :, 1:] = hues[colouring > 1] = 0
    mixing[:, COLOUR_CHANNELS, COLOUR_CHANNELS] = hues
    false = np.flatnonzero(colouring == 2)
    mixing[false, RELIEF_CHANNELS, COLOUR_CHANNELS] = rng.normal(0, 0.4, (len(false), 4, 3))
    return np.asarray(mixing, np.float32)


def _stretched(pictures: Tensor, places: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Each picture under a small affine map about its centre, and where its points go."""
    maps = torch.from_numpy(np.eye(2) + rng.normal(0, STRETCH, (len(pictures), 2, 2))).float()
    size = pictures.shape[-1]
    steps, centre = torch.linspace(-1, 1, size), (size - 1) / 2
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).view(-1, 2) @ maps
    pictures = functional.grid_sample(
        pictures, grid.view(-1, size, size, 2), padding_mode="border", align_corners=True
    )
    return pictures, (places - centre) @ maps.inverse() + centre
