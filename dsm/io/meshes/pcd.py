"""The Point Cloud Library's PCD: text, binary, or compressed column by column."""

import re
import struct
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.compiled import compiled
from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.polygons import UNFINISHED, check_vertex_count, point_cloud
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

_DATA = re.compile(rb"(?m)^DATA +(ascii|binary_compressed|binary)[ \r]*\n")
_TYPES = {name: f"<{name}" for name in ("f4", "f8", *(k + size for k in "iu" for size in "1248"))}
_MAX_HEADER_BYTES = 65536
_LZF_BEST_RATIO = 88  # Three bytes stand for at most 264.

_Columns = list[NDArray[Any]]


def parse_pcd(data: bytes, source: Source) -> Mesh:
    """The point cloud in a PCD file."""
    end = _DATA.search(data, 0, _MAX_HEADER_BYTES)
    if not end:
        raise Malformed("it has no 'DATA' line, so it is cut off or not a PCD file")
    lines = (line.split() for line in data[: end.start()].decode("latin-1").lower().splitlines())
    header = {words[0]: words[1:] for words in lines if words}
    with faults_as_damage("PCD", struct.error), np.errstate(all="ignore"):
        names = header["fields"]
        count = int((header.get("points") or ["0"])[0])
        count = count or int(header["width"][0]) * int(header["height"][0])
        check_vertex_count(count)
        layout = zip(
            header["type"],
            header["size"],
            header.get("count", "1" * len(names)),
            names,
            strict=True,
        )
        types = [np.dtype((_TYPES[k + size], (int(n),))) for k, size, n, _ in layout]
        columns = dict(zip(names, _READERS[end[1]](data, end.end(), types, count), strict=True))
        cloud = point_cloud(np.stack([columns[axis][:, 0] for axis in "xyz"], 1, dtype=float))
        name = next((name for name in ("rgb", "rgba") if name in names), None)
        if not (source.colour and name and types[names.index(name)].itemsize == 4):
            return cloud
        packed = columns[name].astype(types[names.index(name)].base, order="C")
        return replace(cloud, colours=packed.view(np.uint8)[:, 2::-1].copy())


def _cut_off(count: int) -> Malformed:
    return Malformed(f"it is cut off or damaged: its data are not the {count:,} points it claims")


def _text(data: bytes, start: int, types: list[np.dtype[Any]], count: int) -> _Columns:
    values, ends = number_lines(data, start=start).values, np.cumsum([t.shape[0] for t in types])
    if len(values) != count * ends[-1]:
        raise _cut_off(count)
    if not data[-1:].isspace():
        raise Malformed(UNFINISHED)
    return np.split(values.reshape(count, -1), ends[:-1], axis=1)


def _binary(data: bytes, start: int, types: list[np.dtype[Any]], count: int) -> _Columns:
    record = np.dtype([(str(index), kind) for index, kind in enumerate(types)])
    end = start + count * record.itemsize
    if not start < end <= len(data) or data[end:].strip(b"\0\r\n"):
        raise _cut_off(count)
    records = np.frombuffer(data, record, count, start)
    return [records[str(index)] for index in range(len(types))]


def _compressed(data: bytes, start: int, types: list[np.dtype[Any]], count: int) -> _Columns:
    length, size = struct.unpack_from("<II", data, start)
    packed = np.frombuffer(data, np.uint8)[start + 8 :][:length]
    ends = np.cumsum([count * kind.itemsize for kind in types])
    if size != ends[-1] or size > _LZF_BEST_RATIO * len(packed):
        raise _cut_off(count)
    plain = np.empty(size, np.uint8)
    if not _expand_lzf(packed, plain):
        raise _cut_off(count)
    blocks = zip(np.split(plain, ends[:-1]), types, strict=True)
    return [block.view(kind.base).reshape(count, -1) for block, kind in blocks]


@compiled
def _expand_lzf(packed: NDArray[np.uint8], plain: NDArray[np.uint8]) -> bool:
    """Fill `plain` from runs of literal bytes and copies of earlier ones. False if damaged."""
    at = done = 0
    while at + 1 < len(packed):
        code = int(np.int64(packed[at]))
        at += 1
        if code < 32:
            length = code + 1
            if at + length > len(packed) or done + length > len(plain):
                return False
            for k in range(length):
                plain[np.uint64(done + k)] = packed[np.uint64(at + k)]
            at += length
        else:
            length = (code >> 5) + 2
            if length == 9 and at + 1 < len(packed):
                length += packed[at]
                at += 1
            back = ((code & 31) << 8) + packed[at] + 1
            at += 1
            if back > done or done + length > len(plain):
                return False
            for k in range(length):
                plain[np.uint64(done + k)] = plain[np.uint64(done + k - back)]
        done += length
    return at == len(packed) and done == len(plain)


_READERS = {b"ascii": _text, b"binary": _binary, b"binary_compressed": _compressed}
