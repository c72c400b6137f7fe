"""Legacy VTK, text or binary, up to version 5.1: polygons, or a grid of surface cells."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Ints
from dsm.compiled import compiled
from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.colours import as_colours
from dsm.io.meshes.counted_lists import counted_lists
from dsm.io.meshes.number_lines import next_numbers
from dsm.io.meshes.polygons import (
    UNFINISHED,
    Cells,
    cell_triangles,
    check_last_corner,
    check_vertex_count,
    grid_triangles,
    offset_sizes,
    triangle_mesh,
)
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

_HEADER = re.compile(rb"(?i)\s*# *vtk.*\n.*\n\s*(ascii|binary)\s+dataset +(\w+)")
_LINE = re.compile(rb"\s*([^\n]{0,500})\n?")
_BLANK_LINE = re.compile(rb"\n[ \r]*\n")
_TYPES = {
    **{"char": "i1", "signed_char": "i1", "unsigned_char": "u1", "short": "i2"},
    **{"unsigned_short": "u2", "int": "i4", "unsigned_int": "u4", "vtkidtype": "i4"},
    **{"long": "i8", "unsigned_long": "u8", "float": "f4", "double": "f8"},
    **{f"vtktype{np.dtype(k + n).name}": k + n for k in "iu" for n in "1248"},
}
_WIDTHS = {"vectors": 3, "normals": 3, "tensors": 9, "tensors6": 6}
_WIDTHS |= {"global_ids": 1, "pedigree_ids": 1, "edge_flags": 1}


@dataclass
class _Reader:
    """A place in the file, and what has been read so far."""

    data: bytes
    at: int
    is_text: bool
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    cells: dict[str, Cells] = field(default_factory=dict)
    rows: int = 0  # Of each attribute.
    on_points: bool = False

    def words(self) -> list[str]:
        """The next line that is not about an array's metadata, in lower case."""
        while line := _LINE.match(self.data, self.at):
            self.at, words = line.end(), line[1].decode(errors="replace").lower().split()
            if words != ["metadata"]:
                break
            blank = _BLANK_LINE.search(self.data, self.at - 1)
            self.at = blank.end() if blank else len(self.data)
        return words

    def values(self, count: int, kind: str) -> NDArray[Any]:
        stored = np.dtype(">" + _TYPES[kind])
        if not 0 <= count * (1 if self.is_text else stored.itemsize) <= len(self.data) - self.at:
            raise Malformed(f"it is cut off: it claims {count:,} numbers, more than it holds")
        if self.is_text:
            values, self.at = next_numbers(self.data, self.at, count)
            return values
        self.at += count * stored.itemsize
        return np.frombuffer(self.data, stored, count, self.at - count * stored.itemsize)

    def skip_strings(self, count: int) -> None:
        for _ in range(count):
            if self.is_text:
                self.at = self.data.index(b"\n", self.at) + 1
            else:  # The top two bits say how many bytes the length has.
                width = 8 >> (self.data[self.at] >> 6)
                length = int.from_bytes(self.data[self.at : self.at + width], "big")
                self.at += width + length % 2 ** (8 * width - 2)


def parse_vtk(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a legacy VTK file."""
    header = _HEADER.match(data)
    if not header:
        raise Malformed("it is cut off or not a VTK file")
    if header[2].lower() not in (b"polydata", b"unstructured_grid"):
        raise Malformed(f"it is cut off, or holds {header[2][:40].decode()} and not a surface")
    reader = _Reader(data, header.end(), header[1].lower() == b"ascii")
    with faults_as_damage("VTK"), np.errstate(all="ignore"):
        while words := reader.words():
            _section(reader, words)
        mesh = triangle_mesh(reader.arrays["points"], _triangles(reader))
    if reader.is_text and not data[-1:].isspace():
        if reader.rows or not len(mesh.triangles):
            raise Malformed(UNFINISHED)
        check_last_corner(data, mesh)
    colours = reader.arrays.get("colours") if source.colour else None
    if colours is None or len(colours) != len(mesh.vertices):
        return mesh
    return replace(mesh, colours=as_colours(colours[:, :3]))


def _section(reader: _Reader, words: list[str]) -> None:
    """Read what follows a line of keywords. Attributes are all read, to see that they are whole."""
    colour_type = "float" if reader.is_text else "unsigned_char"
    match words:
        case ["points", count, kind]:
            check_vertex_count(int(count))
            reader.arrays["points"] = reader.values(3 * int(count), kind).reshape(-1, 3)
        case ["vertices" | "lines" | "polygons" | "triangle_strips" | "cells" as name, count, size]:
            reader.cells[name] = _cells(reader, int(count), int(size))
        case ["cell_types", count]:
            reader.arrays["types"] = reader.values(int(count), "int")
        case ["point_data" | "cell_data" as name, count]:
            reader.rows, reader.on_points = int(count), name == "point_data"
        case ["scalars", _, kind, *width]:
            if reader.words()[0] != "lookup_table":
                raise ValueError("scalars need a lookup table")
            _attribute(reader, reader.rows, int(width[0]) if width else 1, kind)
        case ["color_scalars", _, width_]:
            _attribute(reader, reader.rows, int(width_), colour_type, is_colour=True)
        case ["lookup_table", _, count]:
            reader.values(4 * int(count), colour_type)
        case ["texture_coordinates", _, width_, kind]:
            reader.values(reader.rows * int(width_), kind)
        case [name, _, kind] if name in _WIDTHS:
            _attribute(reader, reader.rows, _WIDTHS[name], kind)
        case ["field", _, count]:
            for _ in range(int(count)):
                if (array := reader.words()) != ["null_array"]:
                    _attribute(reader, int(array[2]), int(array[1]), array[3])
        case _:
            raise Malformed(f"it is cut off or damaged at {' '.join(words)[:40]!r}")


def _attribute(reader: _Reader, rows: int, width: int, kind: str, is_colour: bool = False) -> None:
    if kind in ("string", "utf8_string"):
        reader.skip_strings(rows * width)
    elif kind == "bit":
        reader.values(rows * width if reader.is_text else -(-rows * width // 8), "char")
    else:
        values = reader.values(rows * width, kind)
        if reader.on_points and width in (3, 4) and (is_colour or _TYPES[kind] == "u1"):
            reader.arrays.setdefault("colours", values.reshape(-1, width))


def _cells(reader: _Reader, count: int, size: int) -> Cells:
    if not reader.data[reader.at : reader.at + 20].lstrip().upper().startswith(b"OFFSETS"):
        return counted_lists(reader.values(size, "int"), count)
    offsets = _narrowed(reader.values(count, reader.words()[1]))
    return _narrowed(reader.values(size, reader.words()[1])), offset_sizes(offsets[1:], size)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """VTK's big-endian 64-bit indices, most of a file, in 32 bits if they fit."""
    narrow = np.empty(len(values), np.int32)
    return narrow if values.dtype == ">i8" and _narrow(values.view("<u8"), narrow) else values


@compiled
def _narrow(swapped: NDArray[np.uint64], narrow: Ints) -> bool:
    excess = np.uint64(0)
    for k in range(len(swapped)):
        excess |= swapped[k] & np.uint64(0x80FFFFFFFF)
        low = np.uint32(swapped[k] >> np.uint64(32))
        narrow[k] = low >> 24 | low >> 8 & 0xFF00 | (low & 0xFF00) << 8 | (low & 0xFF) << 24
    return not excess


def _triangles(reader: _Reader) -> NDArray[Any]:
    cells = reader.cells
    if cells.keys() == {"lines"}:
        raise Malformed("it has lines and no polygons: it is cut off, or not a surface")
    if "cells" in cells:
        return grid_triangles(cells["cells"], reader.arrays["types"])
    none = np.empty(0, np.int32), np.empty(0, np.int32)
    return cell_triangles(cells.get("polygons", none), cells.get("triangle_strips", none))
