"""VTK's XML PolyData, with its arrays as text, base64 or raw bytes, compressed or not."""

import lzma
import re
import zlib
from binascii import a2b_base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import fromstring
from numpy.typing import NDArray

from dsm.arrays import Colours
from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.polygons import (
    Cells,
    cell_triangles,
    check_triangle_count,
    check_vertex_count,
    offset_sizes,
    vertex_numbers,
)
from dsm.io.meshes.scene import Part, assemble
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

_APPENDED = re.compile(rb"<AppendedData([^>]{0,200})>\s*_")
_DAMAGE = SyntaxError, zlib.error, lzma.LZMAError
_DECOMPRESSORS: dict[str, Any] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lzma.LZMADecompressor,
}


@dataclass(frozen=True)
class _File:
    root: Element
    appended: memoryview
    is_raw: bool

    def type(self, name: str) -> np.dtype[Any]:
        if not re.fullmatch(r"(U?Int|Float)\d\d?", name):
            raise ValueError(name)
        return np.dtype(name.lower()).newbyteorder(
            ">" if self.root.get("byte_order") == "BigEndian" else "<"
        )


def parse_vtp(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a VTP file."""
    if b"<VTKFile" not in data[:1000]:
        raise Malformed("it is cut off or not a VTP file")
    if b"</VTKFile>" not in data[-1000:]:
        raise Malformed("it is cut off: '</VTKFile>' is missing")
    with faults_as_damage("VTP", *_DAMAGE), np.errstate(all="ignore"):
        return assemble(_parts(_open(data), source))


def vtp_space(data: bytes) -> bytes:
    """The field SPACE that Slicer puts in a VTP file: three letters and a zero."""
    with faults_as_damage("VTP", *_DAMAGE):
        file = _open(data)
        array = file.root.findall("PolyData/FieldData/*[@Name='SPACE']")[0]
        array.set("type", "UInt8")
        return _values(file, array, 4).astype(np.uint8).tobytes()


def _open(data: bytes) -> _File:
    tail = _APPENDED.match(data, data.find(b"<AppendedData") % len(data))
    root = fromstring(data[: tail.start()] + b"</VTKFile>" if tail else data)
    if root.get("type") != "PolyData":
        raise Malformed(f"it holds a VTK {str(root.get('type'))[:40]!r}, not PolyData")
    appended = memoryview(data)[tail.end() if tail else 0 :]
    return _File(root, appended, bool(tail and b"raw" in tail[1]))


def _parts(file: _File, source: Source) -> Iterator[Part]:
    pieces = file.root.findall("PolyData/Piece")
    check_vertex_count(sum(abs(int(piece.attrib["NumberOfPoints"])) for piece in pieces))
    for piece in pieces:
        if count := int(piece.attrib["NumberOfPoints"]):
            vertices = _values(file, piece.findall("Points/DataArray")[0], 3 * count).reshape(-1, 3)
            triangles = cell_triangles(
                *(_cells(file, piece, k, count) for k in ("Polys", "Strips"))
            )
            colours = _colours(file, piece, count) if source.colour else None
            yield Part(piece, vertices, triangles, colours)


def _cells(file: _File, piece: Element, kind: str, points: int) -> Cells:
    count = int(piece.get(f"NumberOf{kind}", 0))
    check_triangle_count(count)
    if not count:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    arrays = {each.get("Name"): each for each in piece.findall(f"{kind}/DataArray")}
    ends = _values(file, arrays["offsets"], count)
    check_triangle_count(int(ends[-1]) // 3)
    corners = _values(file, arrays["connectivity"], int(ends[-1]))
    return vertex_numbers(corners, points), offset_sizes(ends, len(corners))


def _colours(file: _File, piece: Element, count: int) -> Colours | None:
    for array in piece.findall("PointData/DataArray"):
        width = array.get("NumberOfComponents", "")
        if array.get("type") == "UInt8" and width in ("3", "4"):
            values = _values(file, array, count * int(width))
            return values.reshape(count, -1)[:, :3].clip(0, 255).astype(np.uint8)
    return None


def _values(file: _File, array: Element, count: int) -> NDArray[Any]:
    """An array's numbers, of which there must be `count`."""
    kind, text = file.type(array.attrib["type"]), (array.text or "").strip().encode()
    if array.get("format") == "ascii":
        values = number_lines(text).values
    elif array.get("format") == "appended":
        stream = file.appended[int(array.attrib["offset"]) :]
        values = np.frombuffer(_unpack(file, stream, file.is_raw, count * kind.itemsize), kind)
    else:
        stream = memoryview(b"".join(text.split()) if b"\n" in text else text)
        values = np.frombuffer(_unpack(file, stream, False, count * kind.itemsize), kind)
    if len(values) != count:
        raise Malformed(f"it is damaged: an array has {len(values):,} numbers, not {count:,}")
    return values


def _unpack(file: _File, stream: memoryview, is_raw: bool, size: int) -> bytes | memoryview:
    """The `size` bytes that follow a header of their length, or of their blocks' lengths."""
    word = file.type(file.root.get("header_type", "UInt32"))
    compressor = file.root.get("compressor")
    first = int(np.frombuffer(_bytes(stream, is_raw, 0, word.itemsize), word)[0])
    if not compressor:
        if first != size:
            raise Malformed(f"it is damaged: an array has {first:,} bytes, not {size:,}")
        return _bytes(stream, is_raw, word.itemsize, size)
    if compressor not in _DECOMPRESSORS:
        raise Malformed(f"it needs {compressor[:40]!r}: save it with zlib or no compression")
    start = (3 + first) * word.itemsize
    lengths = np.frombuffer(_bytes(stream, is_raw, 0, start), word)[3:].tolist()
    packed, blocks, at = _bytes(stream, is_raw, start, sum(lengths)), [], 0
    for length in lengths:
        blocks.append(_DECOMPRESSORS[compressor]().decompress(packed[at : at + length], size + 1))
        at, size = at + length, size - len(blocks[-1])
        if size < 0:
            raise Malformed("it is damaged: an array is longer than it should be")
    return b"".join(blocks)


def _bytes(stream: memoryview, is_raw: bool, start: int, size: int) -> memoryview:
    """`size` bytes after a header of `start`, which base64 may have padded by itself."""
    if not is_raw:
        header = -(-start // 3) * 4
        if start and bytes(stream[header - 1 : header]) == b"=":
            stream, start = stream[header:], 0
        stream = memoryview(a2b_base64(stream[: -(-(start + size) // 3) * 4]))
    if start + size > len(stream):
        raise Malformed("it is cut off or damaged: an array is shorter than its header claims")
    return stream[start : start + size]
