"""Reading PLY. A text body is first made a row of doubles, and is then read like a binary one."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.io.files import Malformed
from dsm.io.polygons import UNFINISHED, check_last_corner, check_vertex_count, polygon_mesh
from dsm.surface.mesh import Mesh

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"},
    **{np.dtype(code).name: code for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")},
}
_CORNER_LISTS = ("vertex_indices", "vertex_index")

# The values of one property over consecutive records, as (records, values in each).
_Block = NDArray[Any]


@dataclass(frozen=True)
class _Property:
    name: str
    type: np.dtype[Any]
    length_type: np.dtype[Any] | None = None  # Only a list has one.


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def parse_ply(data: bytes) -> Mesh:
    """The mesh in a PLY file."""
    if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*ply\s", data):
        raise Malformed("it does not begin with 'ply', so it is not a PLY file")
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)", data)
    if not end:
        raise Malformed("it is cut off: 'end_header' is missing")
    is_text, elements = _header(data[: end.start()])
    body = memoryview(data)[end.end() :]
    if is_text:
        from dsm.io.number_lines import number_lines

        body = number_lines(data, start=end.end()).values.view(np.uint8).data

    blocks, at = {}, 0
    for element in elements:
        blocks[element.name], at = _records(body, at, element)
    if bytes(body[at:]).strip(b"" if is_text else b"\0\r\n "):
        raise Malformed("it is damaged: it holds more data than its header describes")

    mesh = _mesh(blocks.get("vertex", {}), blocks.get("face", {}))
    if is_text:
        if elements[-1].name == "vertex" and not data[-1:].isspace():
            raise Malformed(UNFINISHED)
        check_last_corner(data, mesh)
    return mesh


def _header(header: bytes) -> tuple[bool, list[_Element]]:
    """Whether the body is text, and the elements in it."""
    encoding = ""
    elements: list[_Element] = []

    def stored(name: str) -> np.dtype[Any]:
        declared = np.dtype(_BYTE_ORDERS[encoding] + _TYPES[name])
        return np.dtype(np.float64) if encoding == "ascii" else declared

    for number, raw in enumerate(header.splitlines(), 1):
        line = raw.decode(errors="replace")
        try:
            match line.lower().split():
                case ["format", encoding, _] if encoding in _BYTE_ORDERS:
                    pass
                case ["element", name, count] if int(count) >= 0:
                    elements.append(_Element(name, int(count)))
                case ["property", "list", length, kind, name]:
                    elements[-1].properties.append(_Property(name, stored(kind), stored(length)))
                case ["property", kind, name]:
                    elements[-1].properties.append(_Property(name, stored(kind)))
                case ["format" | "element" | "property", *_]:
                    raise ValueError
        except (LookupError, ValueError):
            raise Malformed(f"line {number} of its header is not valid: {line[:60]!r}") from None
    check_vertex_count(sum(element.count for element in elements if element.name == "vertex"))
    names = [element.name for element in elements]
    names += [f"{element.name} {each.name}" for element in elements for each in element.properties]
    if len(set(names)) < len(names):
        raise Malformed("its header names an element or a property twice")
    return encoding == "ascii", [element for element in elements if element.properties]


def _records(body: memoryview, at: int, element: _Element) -> tuple[dict[str, list[_Block]], int]:
    """Each property's blocks, as views of `body` from byte `at`, and where the element ends.

    Records whose lists are equally long have one layout, so each run of them is one block. In
    most files an element is a single run. Looking ahead only twice as far as the last run went
    keeps the time linear in the others.
    """
    blocks: dict[str, list[_Block]] = {each.name: [] for each in element.properties}
    least = sum((each.length_type or each.type).itemsize for each in element.properties)
    left = reach = element.count
    while left:
        lengths, offsets, size = _layout(body, at, element)
        if at + size + (left - 1) * least > len(body):
            raise Malformed(
                f"it is cut off: its header claims {element.count:,} {element.name!r} records, "
                "more than it holds"
            )
        run = min(left, reach, (len(body) - at) // size)
        for each, length, offset in zip(element.properties, lengths, offsets, strict=True):
            if each.length_type:
                start = at + offset - each.length_type.itemsize
                differs = np.ndarray(run, each.length_type, body, start, size) != length
                run = int(differs.argmax()) or run
        for each, length, offset in zip(element.properties, lengths, offsets, strict=True):
            strides = size, each.type.itemsize
            block: _Block = np.ndarray((run, length), each.type, body, at + offset, strides)
            blocks[each.name].append(block)
        at, left, reach = at + run * size, left - run, 2 * run + 64
    return blocks, at


def _layout(body: memoryview, at: int, element: _Element) -> tuple[list[int], list[int], int]:
    """For the record at `at`: each property's number of values and offset, and the size."""
    lengths, offsets, size = [], [], 0
    for each in element.properties:
        length = 1
        if each.length_type:
            start, size = at + size, size + each.length_type.itemsize
            if at + size <= len(body):
                length = np.frombuffer(body, each.length_type, 1, start).item()
            if length < 0 or length % 1 != 0:
                raise Malformed(f"it is damaged: a {element.name!r} list has length {length}")
        lengths.append(int(length))
        offsets.append(size)
        size += int(length) * each.type.itemsize
    return lengths, offsets, size


def _mesh(vertex: dict[str, list[_Block]], face: dict[str, list[_Block]]) -> Mesh:
    if not all(vertex.get(axis) for axis in "xyz"):
        raise Malformed("it has no vertices with x, y and z")
    if any(block.shape[1] != 1 for axis in "xyz" for block in vertex[axis]):
        raise Malformed("its x, y and z are lists, not numbers")
    vertices = np.empty((sum(map(len, vertex["x"])), 3))
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        for column, axis in enumerate("xyz"):
            np.concatenate(vertex[axis], out=vertices[:, column, None])
    polygons = next((face[name] for name in _CORNER_LISTS if face.get(name)), [np.empty((0, 0))])
    sizes = np.repeat(np.array([p.shape[1] for p in polygons], np.int32), list(map(len, polygons)))
    return polygon_mesh(vertices, np.concatenate(polygons, axis=None), sizes)
