"""Equal points made one."""

import numpy as np

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled

_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio spreads keys evenly.
_HALF = np.uint64(32)


def distinct_points(points: Floats) -> tuple[Floats, Ints]:
    """The distinct (..., 3) `points` in order of first appearance, and each point's index there."""
    with np.errstate(invalid="ignore"):
        distinct = np.add(points, 0.0, order="C").reshape(-1, 3)  # Makes -0.0 equal to 0.0.
    table = np.full(2 ** (len(distinct) * 3 // 2).bit_length(), -1, np.int32)
    indices = np.empty(len(distinct), np.int32)
    count = _compact(distinct.view(f"u{distinct.itemsize}"), table, indices)
    return distinct[:count].copy(), indices


@compiled
def _compact(rows: Ints, table: Ints, indices: Ints) -> int:
    """Move the distinct rows to the front and count them, with an open-addressed hash table."""
    count, mask = 0, len(table) - 1
    for row in range(len(rows)):
        x, y, z = rows[row, 0], rows[row, 1], rows[row, 2]
        key = np.uint64(0)
        for bits in rows[row]:
            key = (key ^ bits ^ ((key ^ bits) >> _HALF)) * _MIX
        slot = np.int64(key >> _HALF) & mask
        while table[slot] >= 0:
            seen = table[slot]
            if rows[seen, 0] == x and rows[seen, 1] == y and rows[seen, 2] == z:
                break
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = count
            rows[count, 0], rows[count, 1], rows[count, 2] = x, y, z
            count += 1
        indices[row] = table[slot]
    return count
