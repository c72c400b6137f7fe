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
_COMPRESSORS = ("", *(f"vtk{name}DataCompressor" for name in ("ZLib", "LZMA", "LZ4")))
_CELL_KINDS = ("Verts", "Lines", "Strips", "Polys", "Cells")
_MAX_COMPONENTS = 10_000
_BEST_COMPRESSION = 10_000  # Unpacked bytes for a stored one. LZMA reaches about 7,000.


@dataclass(frozen=True)
class _File:
    root: Element
    stored: dict[Element, bytes]  # Of each array that is not text: its header, then its data.

    def type(self, name: str) -> np.dtype[Any]:
        if not re.fullmatch(r"(U?Int|Float)\d\d?", name):
            raise ValueError(name)
        is_big_endian = self.root.get("byte_order") == "BigEndian"
        return np.dtype(name.lower()).newbyteorder(">" if is_big_endian else "<")

    @property
    def word(self) -> np.dtype[Any]:
        return self.type(self.root.get("header_type", "UInt32"))


def checked_kind(data: bytes) -> str:
    """The kind of dataset in a sound file: "PolyData" or "UnstructuredGrid"."""
    if b"<VTKFile" not in data[:1000]:
        raise Malformed("it is cut off or not a VTK XML file")
    if b"</VTKFile>" not in data[-1000:]:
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
            _unpacked_bytes(file, array)
        for piece in pieces:
            _check_piece(file, piece)
    return kind


def _open(data: bytes) -> _File:
    tail = _APPENDED.search(data)
    root = fromstring(data[: tail.start()] + b"</VTKFile>" if tail else data)
    inline = root.findall(".//*[@format='binary']")
    stored = {array: _decoded((array.text or "").encode()) for array in inline}
    if tail:
        body = data[tail.end() : data.rindex(b"</AppendedData")]
        starts = {a: int(a.attrib["offset"]) for a in root.findall(".//*[@format='appended']")}
        for array, start in starts.items():
            own = body[start : min((at for at in starts.values() if at > start), default=None)]
            stored[array] = own if b"raw" in tail[1] else _decoded(own)
    return _File(root, stored)


def _decoded(text: bytes) -> bytes:
    """A header may be padded apart from its data."""
    parts = re.findall(rb"[^=]+=*", text.strip())
    return b"".join(a2b_base64(part, strict_mode=True) for part in parts)


def _count(piece: Element, kind: str) -> int:
    return abs(int(piece.get(f"NumberOf{kind}", 0)))


def _check_piece(file: _File, piece: Element) -> None:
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


def _length(file: _File, array: Element) -> int:
    if array not in file.stored:
        return len((array.text or "").split())
    return _unpacked_bytes(file, array) // file.type(array.attrib["type"]).itemsize


def _last(file: _File, array: Element) -> float | None:
    """An array's last number, or None if it is compressed, and so has a checksum."""
    if array not in file.stored:
        return float((array.text or "").rsplit(maxsplit=1)[-1])
    if file.root.get("compressor"):
        return None
    kind, count = file.type(array.attrib["type"]), _length(file, array)
    return float(np.frombuffer(file.stored[array], kind, count, file.word.itemsize)[-1])


def _unpacked_bytes(file: _File, array: Element) -> int:
    """By an array's header: its length, or the count, sizes and lengths of compressed blocks."""
    stored = file.stored[array]
    size = length = int(np.frombuffer(stored, file.word, 1)[0])
    words, is_sound = 1, True
    if file.root.get("compressor"):
        words = 3 + size
        blocks, each, last, *lengths = np.frombuffer(stored, file.word, words).tolist()
        length, size = sum(lengths), blocks * each - (each - last if last else 0)
        is_sound = last <= each and size <= min(_BEST_COMPRESSION * length, MAX_FILE_BYTES)
    if not is_sound or words * file.word.itemsize + length > len(stored):
        raise Malformed("it is cut off or damaged: an array is shorter than its header claims")
    return size
