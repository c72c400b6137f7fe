"""Histograms of gradient orientation (Lowe 2004; Dalal and Triggs 2005)."""

import numpy as np

from dsm.arrays import Floats
from dsm.compiled import compiled
from dsm.image.frame import Pyramid
from dsm.image.pixels import sample_grids

DIRECTIONS = 8
CELL = 4  # samples along a cell's side
PATCH_CELLS = 4
DESCRIPTOR_LENGTH = PATCH_CELLS**2 * DIRECTIONS
FLAT_SHARE = 0.2  # of the mean contrast: a patch with less than this is mostly noise


def describe(levels: Pyramid, sites: Floats, axes: Floats) -> Floats:
    """(s, 128) descriptors of the patches round `sites`. The columns of `axes` span one sample."""
    image, factor = levels.level_for(float(np.hypot(*axes[:, 0])))
    side = PATCH_CELLS * CELL + 2
    corners = sites - axes.sum(axis=1) * (side - 1) / 2
    patches = sample_grids(image, corners * factor, axes * factor, (side, side))
    cells = histograms(patches.reshape(side, side, -1)).reshape(DESCRIPTOR_LENGTH, -1)
    contrast = cells.sum(axis=0)
    return np.asarray(np.sqrt(cells / (contrast + FLAT_SHARE * contrast.mean() + 1e-9)).T)


@compiled
def histograms(patches: Floats) -> Floats:
    """(rows, columns, 8, s) gradient strength by cell and direction, of (h, w, s) patches.

    The outermost samples only serve the differences. A gradient is shared between its two
    nearest directions and its four nearest cells.
    """
    rows, columns = (patches.shape[0] - 2) // CELL, (patches.shape[1] - 2) // CELL
    count, zero, root = patches.shape[2], np.float32(0), np.float32(np.sqrt(2))
    length = DIRECTIONS * count
    cells = np.zeros((rows + 2, (columns + 2) * length), dtype=np.float32)
    line = np.empty((columns + 2) * length, dtype=np.float32)
    parts = np.empty(length, dtype=np.float32)
    for y in range(rows * CELL):
        line[:] = 0
        for x in range(columns * CELL):
            for s in range(count):
                dx = patches[y + 1, x + 2, s] - patches[y + 1, x, s]
                dy = patches[y + 2, x + 1, s] - patches[y, x + 1, s]
                parts[s] = max(dx - abs(dy), zero)
                parts[count + s] = root * max(min(dx, dy), zero)
                parts[2 * count + s] = max(dy - abs(dx), zero)
                parts[3 * count + s] = root * max(min(-dx, dy), zero)
                parts[4 * count + s] = max(-dx - abs(dy), zero)
                parts[5 * count + s] = root * max(min(-dx, -dy), zero)
                parts[6 * count + s] = max(-dy - abs(dx), zero)
                parts[7 * count + s] = root * max(min(dx, -dy), zero)
            at = (x + CELL // 2) // CELL * length
            _share(parts, x, line[at : at + length], line[at + length : at + 2 * length])
        row = (y + CELL // 2) // CELL
        _share(line, y, cells[row], cells[row + 1])
    return cells.reshape(rows + 2, columns + 2, DIRECTIONS, count)[1:-1, 1:-1]


@compiled
def _share(values: Floats, position: int, before: Floats, after: Floats) -> None:
    share = np.float32(((position + CELL // 2) % CELL + 0.5) / CELL)
    rest = np.float32(1) - share
    for index in range(len(values)):
        before[index] += rest * values[index]
    for index in range(len(values)):
        after[index] += share * values[index]
