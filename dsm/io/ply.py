"""Reading PLY. A text body is first made a row of doubles, and is then read like a binary one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dsm.io.colours import MAX_PICTURES, Colours, as_colours, sample_picture, texture_colours
from dsm.io.files import Malformed
from dsm.io.number_lines import number_lines
from dsm.io.polygons import (
    UNFINISHED,
    check_last_corner,
    check_triangle_count,
    check_vertex_count,
    ended_lists,
    point_cloud,
    polygon_mesh,
    strip_triangles,
    triangle_mesh,
)
from dsm.io.source import Source
from dsm.io.vertex_values import VertexValues
from dsm.surface.mesh import Mesh

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"},
    **{np.dtype(code).name: code for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")},
}
_CORNER_LISTS = ("vertex_indices", "vertex_index")
_RGB = ("red", "green", "blue")
_CHANNELS = (_RGB, tuple(f"diffuse_{name}" for name in _RGB), ("r", "g", "b"))
_PLACES = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))
_KNOWN = {*"xyz", *_RGB, *_CHANNELS[1], *_PLACES[0], "texnumber"}  # Read in any letter case.

# The values of one property over consecutive records, as (records, values in each).
_Block = NDArray[Any]
_Blocks = dict[str, list[_Block]]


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


def parse_ply(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a PLY file."""
    header, is_text, blocks = _contents(data)
    mesh = _mesh(blocks)
    if is_text:
        check_last_corner(data, mesh)
    return replace(mesh, colours=_colours(header, blocks, source)) if source.colour else mesh


def parse_ply_values(data: bytes) -> VertexValues:
    """A PLY file's single numbers on vertices, other than position and colour."""
    vertex = _contents(data)[2].get("vertex", {})
    tables = {n: _columns(vertex, [n]) for n in vertex if n.lower() not in ("x", "y", "z", *_RGB)}
    return {name: table[:, 0] for name, table in tables.items() if table is not None}


def _contents(data: bytes) -> tuple[bytes, bool, dict[str, _Blocks]]:
    """The header, whether the body is text, and the blocks of each element that has records."""
    if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*ply\s", data):
        raise Malformed("it does not begin with 'ply', so it is not a PLY file")
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)", data)
    if not end:
        raise Malformed("it is cut off: 'end_header' is missing")
    is_text, elements = _header(data[: end.start()])
    body = memoryview(data)[end.end() :]
    if is_text:
        body = number_lines(data, start=end.end()).values.view(np.uint8).data

    blocks, at = {}, 0
    for element in elements:
        blocks[element.name], at = _records(body, at, element)
    if bytes(body[at:]).strip(b"" if is_text else b"\0\r\n "):
        raise Malformed("it is damaged: it holds more data than its header describes")
    if is_text and list(blocks)[-1:] == ["vertex"] and not data[-1:].isspace():
        raise Malformed(UNFINISHED)
    return data[: end.start()], is_text, blocks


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
                    name = name if name in _KNOWN else line.split()[2]
                    elements[-1].properties.append(_Property(name, stored(kind)))
                case ["format" | "element" | "property", *_]:
                    raise ValueError
        except (LookupError, ValueError):
            raise Malformed(f"line {number} of its header is not valid: {line[:60]!r}") from None
    check_vertex_count(sum(element.count for element in elements if element.name == "vertex"))
    check_triangle_count(sum(element.count for element in elements if element.name == "face"))
    names = [element.name for element in elements]
    names += [f"{element.name} {each.name}" for element in elements for each in element.properties]
    if len(set(names)) < len(names):
        raise Malformed("its header names an element or a property twice")
    return encoding == "ascii", [each for each in elements if each.properties and each.count]


def _records(body: memoryview, at: int, element: _Element) -> tuple[_Blocks, int]:
    """Each property's blocks, as views of `body` from byte `at`, and where the element ends.

    Records whose lists are equally long have one layout, so each run of them is one block. In
    most files an element is a single run. Looking ahead only twice as far as the last run went
    keeps the time linear in the others.
    """
    blocks: _Blocks = {each.name: [] for each in element.properties}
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


def _mesh(blocks: dict[str, _Blocks]) -> Mesh:
    vertex = blocks.get("vertex", {})
    if not all(vertex.get(axis) for axis in "xyz"):
        raise Malformed("it has no vertices with x, y and z")
    vertices = _columns(vertex, "xyz", np.float64)
    if vertices is None:
        raise Malformed("its x, y and z are lists, not numbers")
    if polygons := _corner_lists(blocks.get("face", {})):
        sizes = np.array([block.shape[1] for block in polygons], np.int32)
        sizes = np.repeat(sizes, list(map(len, polygons)))
        packed = [_packed(block).ravel() for block in polygons]
        return polygon_mesh(vertices, np.concatenate(packed) if packed[1:] else packed[0], sizes)
    if any(blocks.get("face", {}).values()):
        raise Malformed("its faces have no 'vertex_indices'")
    if strips := _corner_lists(blocks.get("tristrips", {})):
        ended = [np.c_[block, np.full(len(block), -1)] for block in strips]
        corners = np.concatenate(ended, axis=None)
        is_corner, sizes = ended_lists(corners)
        return triangle_mesh(vertices, strip_triangles(corners[is_corner], sizes))
    return point_cloud(vertices)


def _corner_lists(element: _Blocks) -> list[_Block]:
    return next((element[name] for name in _CORNER_LISTS if element.get(name)), [])


def _columns(element: _Blocks, names: Sequence[str], kind: DTypeLike = None) -> _Block | None:
    """The named properties side by side, if each is there and is a single number."""
    if not all(element.get(n) and all(b.shape[1] == 1 for b in element[n]) for n in names):
        return None
    tables = [_side_by_side(run) for run in zip(*(element[name] for name in names), strict=True)]
    with np.errstate(invalid="ignore", over="ignore"):  # Widening a signalling NaN warns.
        return np.concatenate(tables, dtype=kind, casting="unsafe")


def _side_by_side(columns: Sequence[_Block]) -> _Block:
    first = columns[0]
    if all(
        each.dtype == first.dtype and each.ctypes.data == first.ctypes.data + k * first.itemsize
        for k, each in enumerate(columns)
    ):
        return _packed(
            np.lib.stride_tricks.as_strided(
                first, (len(first), len(columns)), (first.strides[0], first.itemsize)
            )
        )
    return np.hstack(columns)


def _packed(block: _Block) -> _Block:
    """A contiguous block. Copying each row as one item is far faster than number by number."""
    if not block.size:
        return block
    return np.ascontiguousarray(block.view(f"V{block[0].nbytes}")).view(block.dtype)


def _colours(header: bytes, blocks: dict[str, _Blocks], source: Source) -> Colours | None:
    """From the textures that MeshLab's comments name, or else from the vertices."""
    vertex, face = blocks["vertex"], blocks.get("face", {})
    names = re.findall(rb"(?im)^comment +TextureFile +([^\r\n]*\S)", header)[:MAX_PICTURES]
    pictures = [source.find(name.decode(errors="surrogateescape")) for name in names]
    count, polygons, sampled = sum(map(len, vertex["x"])), _corner_lists(face), None
    lists = [(len(block), 2 * block.shape[1]) for block in polygons]
    if pictures and lists and lists == [block.shape for block in face.get("texcoord", [])]:
        corners = np.concatenate(polygons, axis=None).astype(np.int64)
        places = np.concatenate(face["texcoord"], axis=None).reshape(-1, 2)
        chosen = np.zeros(len(corners), np.int64)
        if (numbers := _columns(face, ["texnumber"], np.int64)) is not None:
            sizes = np.repeat([p.shape[1] for p in polygons], list(map(len, polygons)))
            chosen = np.repeat(numbers, sizes)
        sampled = texture_colours(count, corners, places, chosen, pictures)
    elif pictures and (on_vertices := _first_columns(vertex, _PLACES)) is not None:
        sampled = sample_picture(pictures[0], on_vertices)
    if sampled is None and (channels := _first_columns(vertex, _CHANNELS)) is not None:
        return as_colours(channels)
    return sampled


def _first_columns(element: _Blocks, choices: Sequence[Sequence[str]]) -> _Block | None:
    tables = (_columns(element, names) for names in choices)
    return next((table for table in tables if table is not None), None)
