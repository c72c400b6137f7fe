"""The records of a PLY element, in which each property is a number or a list of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled
from dsm.io.files import Malformed


@dataclass(frozen=True)
class Property:
    name: str
    type: np.dtype[Any]
    length_type: np.dtype[Any] | None = None  # Only a list has one.


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Column:
    """A property's `values`: a row for each record or, where their `lengths` differ, one row."""

    values: NDArray[Any]
    lengths: Ints | None = None

    def flat(self) -> NDArray[Any]:
        """All the values in turn."""
        return _packed(self.values).ravel()

    def sizes(self) -> Ints:
        """How many values each record has."""
        if self.lengths is None:
            return np.broadcast_to(self.values.shape[1], len(self.values))
        return self.lengths


Records = dict[str, Column]


def records(body: memoryview, at: int, element: Element, is_text: bool) -> tuple[Records, int]:
    """The element that starts at byte `at`, and where it ends. A text body is a row of doubles.

    In most files every record is laid out like the first, and the columns are views of `body`.
    """
    least = sum((each.length_type or each.type).itemsize for each in element.properties)
    if at + element.count * least > len(body):
        raise _cut_off(element)
    starts, lengths, end = _measure(body, at, element, 1, is_text)
    size, columns = end - at, {}
    if at + element.count * size <= len(body):
        for each, start, length in zip(
            element.properties, starts[:, 0], lengths[:, 0], strict=True
        ):
            if kind := each.length_type:
                claims: Ints = np.ndarray(element.count, kind, body, start - kind.itemsize, size)
                if (claims != int(length)).any():
                    break
            shape, strides = (element.count, length), (size, each.type.itemsize)
            columns[each.name] = Column(np.ndarray(shape, each.type, body, start, strides))
        else:
            return columns, at + element.count * size
    starts, lengths, end = _measure(body, at, element, element.count, is_text)
    for each, first, sizes in zip(element.properties, starts, lengths, strict=True):
        step = each.type.itemsize
        places = np.repeat(first - step * (np.cumsum(sizes) - sizes), sizes)
        anywhere: NDArray[Any] = np.ndarray(max(len(body) - step + 1, 0), each.type, body, 0, 1)
        values = anywhere[places + step * np.arange(len(places))]
        columns[each.name] = (
            Column(values[None], sizes) if each.length_type else Column(values[:, None])
        )
    return columns, end


def corner_lists(element: Records) -> Column | None:
    """The vertex numbers of an element of faces or strips."""
    return element.get("vertex_indices") or element.get("vertex_index")


def side_by_side(element: Records, names: Sequence[str]) -> NDArray[Any] | None:
    """A table of the named properties, if each is there and is a single number."""
    found = [element[name] for name in names if name in element]
    columns = [each.values for each in found if each.lengths is None and each.values.shape[1] == 1]
    if len(columns) < len(names):
        return None
    first = columns[0]
    places = [first.ctypes.data + k * first.itemsize for k in range(len(columns))]
    if [(each.dtype, each.ctypes.data) for each in columns] == [(first.dtype, p) for p in places]:
        strides = first.strides[0], first.itemsize
        return _packed(as_strided(first, (len(first), len(columns)), strides))
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        return np.hstack(columns)


def _packed(table: NDArray[Any]) -> NDArray[Any]:
    """The table with no gaps. Copying each row as one item is far faster than number by number."""
    if table.flags.c_contiguous:
        return table
    return table.view(f"V{table[0].nbytes}").copy().view(table.dtype)


def _cut_off(element: Element) -> Malformed:
    return Malformed(
        f"it is cut off or damaged: its header claims {element.count:,} {element.name!r} records, "
        "more than it holds"
    )


def _measure(
    body: memoryview, at: int, element: Element, count: int, is_text: bool
) -> tuple[Ints, Ints, int]:
    """(properties, count) first bytes and numbers of values, and where those records end."""
    heads = [each.length_type for each in element.properties]
    layout = [
        (each.type.itemsize, head.itemsize if head else 0, bool(head and head.str[0] == ">"))
        for each, head in zip(element.properties, heads, strict=True)
    ]
    starts, lengths = np.empty((2, len(layout), count), np.int64)
    raw = np.frombuffer(body.toreadonly(), np.uint8)
    walk = _walk if count == 1 else _compiled_walk  # Loading compiled code outlasts most reads.
    numbers = (raw if is_text else raw[:0]).view(float)
    end = walk(raw, numbers, at, np.array(layout), starts, lengths)
    if end < 0:
        raise _cut_off(element)
    return starts, lengths, end


def _walk(
    raw: NDArray[np.uint8], doubles: Floats, at: int, layout: Ints, starts: Ints, lengths: Ints
) -> int:
    """A row of `layout` is the bytes of a value and of a length, and whether big-endian."""
    for record in range(starts.shape[1]):
        for k in range(len(layout)):
            width, head, length = layout[k, 0], layout[k, 1], 1.0
            if at + head > len(raw):
                return -1
            if head and len(doubles):
                length = doubles[at // 8]
            elif head:
                length = 0.0
                for byte in range(head):
                    length = 256 * length + raw[at + (byte if layout[k, 2] else head - 1 - byte)]
            if not (0 <= length <= (len(raw) - at - head) // width and length == np.floor(length)):
                return -1
            starts[k, record], lengths[k, record] = at + head, int(length)
            at += head + int(length) * width
    return at


_compiled_walk = compiled(_walk)
