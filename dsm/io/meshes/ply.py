"""Reading PLY. A text body is first made a row of doubles, and is then read like a binary one."""

import re
from typing import Any

import numpy as np

from dsm.io.files import Malformed
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.ply_colours import COLOUR_PROPERTIES, RGB, coloured
from dsm.io.meshes.ply_records import (
    Element,
    Property,
    Records,
    corner_lists,
    records,
    side_by_side,
)
from dsm.io.meshes.polygons import (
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
from dsm.io.meshes.source import Source
from dsm.io.meshes.vertex_values import VertexValues
from dsm.surface.mesh import Mesh

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float16": "f2", "float32": "f4", "float64": "f8"},
    **{np.dtype(code).name: code for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")},
}
_KNOWN = {*"xyz", *COLOUR_PROPERTIES}  # Read in any letter case.


def parse_ply(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a PLY file."""
    header, is_text, contents = _contents(data)
    mesh = _mesh(contents)
    if is_text:
        check_last_corner(data, mesh)
    if not source.colour:
        return mesh
    with np.errstate(invalid="ignore"):
        return coloured(mesh, header, contents, source)


def parse_ply_values(data: bytes) -> VertexValues:
    """A PLY file's single numbers on vertices, other than position and colour."""
    vertex = _contents(data)[2].get("vertex", {})
    tables = {
        n: side_by_side(vertex, [n]) for n in vertex if n.lower() not in ("x", "y", "z", *RGB)
    }
    return {name: table[:, 0].copy() for name, table in tables.items() if table is not None}


def _contents(data: bytes) -> tuple[bytes, bool, dict[str, Records]]:
    """The header, whether the body is text, and the records of each element that has any."""
    if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*ply\s", data):
        raise Malformed("it does not begin with 'ply', so it is not a PLY file")
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)", data)
    if not end:
        raise Malformed("it is cut off: 'end_header' is missing")
    is_text, elements = _header(data[: end.start()])
    body = memoryview(data)[end.end() :]
    if is_text:
        body = number_lines(data, start=end.end()).values.view(np.uint8).data

    contents, at = {}, 0
    for element in elements:
        contents[element.name], at = records(body, at, element, is_text)
    if bytes(body[at:]).strip(b"" if is_text else b"\0\r\n "):
        raise Malformed("it is damaged: it holds more data than its header describes")
    if is_text and list(contents)[-1:] == ["vertex"] and not data[-1:].isspace():
        raise Malformed(UNFINISHED)
    return data[: end.start()], is_text, contents


def _header(header: bytes) -> tuple[bool, list[Element]]:
    """Whether the body is text, and the elements in it."""
    encoding = ""
    elements: list[Element] = []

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
                    elements.append(Element(name, int(count)))
                case ["property", "list", length, kind, name] if _TYPES[length][0] != "f":
                    elements[-1].properties.append(Property(name, stored(kind), stored(length)))
                case ["property", kind, name]:
                    name = name if name in _KNOWN else line.split()[2]
                    elements[-1].properties.append(Property(name, stored(kind)))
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


def _mesh(contents: dict[str, Records]) -> Mesh:
    vertex = contents.get("vertex", {})
    if not all(axis in vertex for axis in "xyz"):
        raise Malformed("it has no vertices with x, y and z")
    vertices = side_by_side(vertex, "xyz")
    if vertices is None:
        raise Malformed("its x, y and z are lists, not numbers")
    if polygons := corner_lists(contents.get("face", {})):
        return polygon_mesh(vertices, polygons.flat(), polygons.sizes())
    if "face" in contents:
        raise Malformed("its faces have no 'vertex_indices'")
    if strips := corner_lists(contents.get("tristrips", {})):
        corners = np.insert(strips.flat().astype(np.float64), np.cumsum(strips.sizes()), -1)
        is_corner, sizes = ended_lists(corners)
        return triangle_mesh(vertices, strip_triangles(corners[is_corner], sizes))
    return point_cloud(vertices)
