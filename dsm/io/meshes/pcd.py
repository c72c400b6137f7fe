"""The Point Cloud Library's PCD, by pypcd4: text, binary, or compressed column by column."""

import io
import re
import struct
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.polygons import UNFINISHED, check_vertex_count, point_cloud
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

_DATA = re.compile(rb"(?m)^DATA +(ascii|binary_compressed|binary)[ \r]*\n")
_MAX_HEADER_BYTES = 65536
_MAX_POINT_NUMBERS = 10_000  # PCL's longest descriptor has about 2,000.


def parse_pcd(data: bytes, source: Source) -> Mesh:
    """The point cloud in a PCD file."""
    end = _DATA.search(data, 0, _MAX_HEADER_BYTES)
    if not end:
        raise Malformed("it has no 'DATA' line, so it is cut off or not a PCD file")
    with faults_as_damage("PCD", struct.error, RuntimeError), np.errstate(all="ignore"):
        header, body = _header(data[: end.end()]), data[end.end() :]
        columns = _text(header, body) if end[1] == b"ascii" else _binary(header, body)
        cloud = point_cloud(np.stack([columns[axis] for axis in "xyz"], 1, dtype=float))
        name = next((name for name in ("rgb", "rgba") if name in columns), None)
        if not (source.colour and name and header.build_dtype()[name].itemsize == 4):
            return cloud
        packed = columns[name].astype(header.build_dtype()[name], order="C")
        return replace(cloud, colours=packed.view(np.uint8).reshape(-1, 4)[:, 2::-1].copy())


def _header(text: bytes) -> Any:
    """pypcd4's `MetaData`. It knows only version 0.7, so what older ones leave out is filled in."""
    from pypcd4.pypcd4 import MetaData

    lines = (line.split() for line in text.decode("latin-1").lower().splitlines())
    given = {words[0]: words[1:] for words in lines if words}
    points = int((given.get("points") or ["0"])[0])
    points = points or int(given["width"][0]) * int(given["height"][0])
    check_vertex_count(points)
    counts = given.get("count", ["1"] * len(given["fields"]))
    if sum(map(int, counts)) > _MAX_POINT_NUMBERS:
        raise ValueError("its points have too many fields")
    given |= {"count": counts, "type": [kind.upper() for kind in given["type"]]}
    keys = "fields", "size", "type", "count", "data"
    layout = [" ".join([key, *given[key]]) for key in keys]
    return MetaData.parse_header([*layout, f"width {points}", f"points {points}"])


def _cut_off(count: int) -> Malformed:
    return Malformed(f"it is cut off or damaged: its data are not the {count:,} points it claims")


def _text(header: Any, body: bytes) -> dict[str, NDArray[Any]]:
    """pypcd4 would round to single precision, and refuse a tab or a trailing space."""
    values, names = number_lines(body).values, header.build_dtype().names
    if len(values) != header.points * len(names):
        raise _cut_off(header.points)
    if not body[-1:].isspace():
        raise Malformed(UNFINISHED)
    return dict(zip(names, values.reshape(header.points, -1).T, strict=True))


def _binary(header: Any, body: bytes) -> dict[str, NDArray[Any]]:
    from pypcd4.pypcd4 import Encoding, PointCloud

    size = header.points * header.build_dtype().itemsize
    if header.data == Encoding.BINARY:
        is_whole = size <= len(body) and not body[size:].strip(b"\0\r\n")
    else:
        packed, unpacked = struct.unpack_from("<II", body)
        is_whole = unpacked == size and 8 + packed <= len(body)
    if not is_whole:
        raise _cut_off(header.points)
    file: Any = io.BytesIO(header.compose_header().encode() + body)
    records: Any = PointCloud.from_fileobj(file).pc_data
    return {name: records[name] for name in records.dtype.names}
