"""Lists that each begin with their length, as in `3 0 1 2 4 0 2 3 4`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Ints
from dsm.compiled import compiled
from dsm.io.files import Malformed


def counted_lists(values: NDArray[Any], count: int) -> tuple[NDArray[Any], Ints]:
    """The items and the lengths of the `count` lists that make up `values`."""
    if count <= len(values):
        if len(values) == 4 * count and (values[::4] == 3).all():
            return values.reshape(-1, 4)[:, 1:].ravel(), np.full(count, 3)
        heads = np.empty(count, np.int64)
        if _find_heads(values.astype(np.float64), heads):
            return np.delete(values, heads), values[heads].astype(np.int64)
    raise Malformed(f"it is cut off or damaged: its {count:,} faces do not match their lengths")


@compiled
def _find_heads(values: NDArray[np.float64], heads: Ints) -> bool:
    at = 0
    for index in range(len(heads)):
        if at >= len(values) or not 0 <= values[at] < len(values):
            return False
        heads[index] = at
        at += int(values[at]) + 1
    return at == len(values)
