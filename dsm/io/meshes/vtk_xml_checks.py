"""Whether a VTK XML file is whole, before VTK sees it.

VTK reads some cut files in silence. It also trusts each size that a file claims, and hangs or
aborts the process on an absurd one.
"""

import re
from binascii import a2b_base64
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import fromstring

from dsm.io.files import MAX_FILE_BYTES, Malformed, faults_as_damage
from dsm.io.meshes.polygons import check_triangle_count, check_vertex_count

_APPENDED = re.compile(rb"<AppendedData([^>]{0,200})>\s*_")
_VISIBLE = re.compile(rb"\S")
_BASE64 = re.compile(rb"[^=]+=*")
_COMPRESSORS = ("", *(f"vtk{name}DataCompressor" for name in ("ZLib", "LZMA", "LZ4")))
_CELL_KINDS = ("Verts", "Lines", "Strips", "Polys", "Cells")
_TAIL_BYTES = 1000  # In which the closing tags are sought.
_MAX_COMPONENTS = 10_000
_BEST_COMPRESSION = 10_000  # Unpacked bytes for a stored one. LZMA reaches about 7,000.


@dataclass(frozen=True)
class XmlFile:
    """A file's elements, without their text, and its arrays."""

    root: Element
    stored: dict[Element, memoryview]  # Each array as the file has it.
    is_raw: bool  # Whether appended arrays are bytes, and not base64.

    def type(self, name: str) -> np.dtype[Any]:
        if not re.fullmatch(r"(U?Int|Float)\d\d?", name):
            raise ValueError(name)
        is_big_endian = self.root.get("byte_order") == "BigEndian"
        return np.dtype(name.lower()).newbyteorder(">" if is_big_endian else "<")

    @property
    def word(self) -> np.dtype[Any]:
        return self.type(self.root.get("header_type", "UInt32"))


def checked_file(data: bytes) -> XmlFile:
    """A sound file, whose root has the type "PolyData" or "UnstructuredGrid"."""
    if b"<VTKFile" not in data[:1000]:
        raise Malformed("it is cut off or not a VTK XML file")
    if b"</VTKFile>" not in data[-_TAIL_BYTES:]:
        raise Malformed("it is cut off: '</VTKFile>' is missing")
    with faults_as_damage("VTK XML", SyntaxError):
        file = _open(data)
        kind = file.root.attrib["type"]
        if kind not in ("PolyData", "UnstructuredGrid"):
            raise Malformed(f"it holds a VTK {kind[:40]!r}, not a surface")
        if file.root.get("compressor", "") not in _COMPRESSORS:
            raise Malformed("its compression is unknown: save it with zlib or no compression")
        pieces = file.root.findall(f"{kind}/Piece")
        check_vertex_count(sum(_count(piece, "Points") for piece in pieces))
        check_triangle_count(sum(_count(piece, k) for piece in pieces for k in _CELL_KINDS))
        for array in file.stored:
            if array.get("format") != "ascii":
                _unpacked_bytes(file, array)
        for piece in pieces:
            _check_piece(file, piece)
    return file


def _open(data: bytes) -> XmlFile:
    is_appended = b"</AppendedData" in data[-_TAIL_BYTES:]
    tail = _APPENDED.search(data) if is_appended else None
    root, texts = _outline(data[: tail.start()] + b"</VTKFile>" if tail else data)
    stored, starts = {}, {}
    for array in root.iterfind(".//*[@format]"):
        if array.get("format") == "appended":
            starts[array] = int(array.attrib["offset"])
        else:
            stored[array] = texts[int((array.text or "").strip() or 0)]
    body = memoryview(data)[tail.end() : data.rindex(b"</AppendedData")] if tail else texts[0]
    for array, start in starts.items():
        stored[array] = body[start : min((s for s in starts.values() if s > start), default=None)]
    return XmlFile(root, stored, bool(tail and b"raw" in tail[1]))


def _outline(xml: bytes) -> tuple[Element, list[memoryview]]:
    """The tree with an index in place of each text, and the texts, from 1."""
    tags, texts, at = [], [memoryview(b"")], 0
    while (close := xml.find(b">", at)) >= 0 and (end := xml.find(b"<", close)) >= 0:
        start = xml.rindex(b">", close, end) + 1  # A name in quotes may hold that sign too.
        tags.append(xml[at:start])
        if word := _VISIBLE.search(xml, start, end):
            tags.append(b"%d" % len(texts))
            texts.append(memoryview(xml)[word.start() : end])
        at = end
    return fromstring(b"".join([*tags, xml[at:]])), texts


def _numbers(file: XmlFile, array: Element, kind: np.dtype[Any], count: int, skip: int = 0) -> Any:
    """The first `count` numbers of a binary array, after `skip` bytes."""
    stored = file.stored[array]
    if not (file.is_raw and array.get("format") == "appended"):
        groups = (skip + count * kind.itemsize) // 3 + 2  # A header may be padded apart.
        parts = _BASE64.findall(bytes(stored[: 4 * groups]).rstrip())
        stored = memoryview(b"".join(a2b_base64(part, strict_mode=True) for part in parts))
    return np.frombuffer(stored, kind, count, skip)


def _count(piece: Element, kind: str) -> int:
    return abs(int(piece.get(f"NumberOf{kind}", 0)))


def _check_piece(file: XmlFile, piece: Element) -> None:
    for array in piece.iterfind(".//*[@NumberOfComponents]"):
        if not 0 < int(array.attrib["NumberOfComponents"]) <= _MAX_COMPONENTS:
            raise ValueError("an array's number of components is out of range")
    if count := 3 * _count(piece, "Points"):
        found = _length(file, piece.findall("Points/DataArray")[0])
        if found != count:
            raise Malformed(f"it is damaged: it has {found:,} coordinates, not {count:,}")
    for kind in _CELL_KINDS:
        if count := _count(piece, kind):
            arrays = {each.get("Name"): each for each in piece.findall(f"{kind}/DataArray")}
            ends, corners = arrays["offsets"], _length(file, arrays["connectivity"])
            if _length(file, ends) != count or _last(file, ends) not in (corners, None):
                raise Malformed("it is damaged: its faces do not match their offsets")


def _length(file: XmlFile, array: Element) -> int:
    if array.get("format") == "ascii":
        is_visible = np.frombuffer(file.stored[array], np.uint8) > ord(" ")
        return int(np.count_nonzero(is_visible[1:] > is_visible[:-1]) + is_visible[:1].sum())
    return _unpacked_bytes(file, array) // file.type(array.attrib["type"]).itemsize


def _last(file: XmlFile, array: Element) -> float | None:
    """An array's last number, or None if it is compressed, and so has a checksum."""
    if array.get("format") == "ascii":
        return float(bytes(file.stored[array]).rsplit(maxsplit=1)[-1])
    if file.root.get("compressor"):
        return None
    kind = file.type(array.attrib["type"])
    return float(_numbers(file, array, kind, _length(file, array), file.word.itemsize)[-1])


def _unpacked_bytes(file: XmlFile, array: Element) -> int:
    """By an array's header: its length, or the count, sizes and lengths of compressed blocks."""
    size = length = int(_numbers(file, array, file.word, 1)[0])
    is_sound = True
    if file.root.get("compressor"):
        blocks, each, last, *lengths = _numbers(file, array, file.word, 3 + size).tolist()
        length, size = sum(lengths), blocks * each - (each - last if last else 0)
        is_sound = last <= each and size <= min(_BEST_COMPRESSION * length, MAX_FILE_BYTES)
    if not is_sound or length > len(file.stored[array]):
        raise Malformed("it is cut off or damaged: an array is shorter than its header claims")
    return size
