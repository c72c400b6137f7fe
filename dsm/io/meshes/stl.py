"""STL, binary and text: a list of triangles, each with its own three corners."""

import re

import numpy as np

from dsm.arrays import Floats
from dsm.io.files import Malformed
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.polygons import check_triangle_count, polygon_mesh
from dsm.io.meshes.source import Source
from dsm.surface.distinct_points import distinct_points
from dsm.surface.mesh import Mesh

_HEADER_BYTES = 84  # 80 of free text, which may begin "solid", then the number of triangles.
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def parse_stl(data: bytes, source: Source) -> Mesh:
    """The mesh in an STL file, with equal corners made one vertex."""
    # A binary count below 2**24 has a zero byte, and so has nearly every facet.
    is_binary = b"\0" in data[_HEADER_BYTES - 4 : _HEADER_BYTES + _FACET.itemsize]
    points = _binary_corners(data) if is_binary else _text_corners(data)
    vertices, corners = distinct_points(points)
    return polygon_mesh(vertices, corners, np.full(len(corners) // 3, 3, np.int8))


def _binary_corners(data: bytes) -> Floats:
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    end = _HEADER_BYTES + count * _FACET.itemsize
    if len(data) < end or len(data[end:].rstrip(b"\0")) >= _FACET.itemsize:
        raise Malformed(
            f"it is {'cut off' if len(data) < end else 'damaged'} or not an STL file: "
            f"its header's {count:,} triangles take {end:,} bytes, and it has {len(data):,}"
        )
    check_triangle_count(count)
    return np.frombuffer(data, _FACET, count, _HEADER_BYTES)["corners"]


def _text_corners(data: bytes) -> Floats:
    if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*solid", data):
        raise Malformed("it is cut off or not an STL file")
    if not re.search(rb"(?i)end ?solid", re.split(rb"(?i)endloop|\n\s*solid", data[-1000:])[-1]):
        raise Malformed("it is cut off: 'endsolid' is missing")
    corners = number_lines(data, b"vertex")
    if len(corners.counts) != 3 * len(number_lines(data, b"endloop").counts):
        raise Malformed("a facet does not have three vertices")
    return corners.points()
