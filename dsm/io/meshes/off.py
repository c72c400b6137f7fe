"""Geomview's OFF, as text: counts, then a line for each vertex and for each face."""

import re
from dataclasses import replace

import numpy as np

from dsm.io.files import Malformed
from dsm.io.meshes.colours import as_colours
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.polygons import (
    UNFINISHED,
    check_last_corner,
    check_vertex_count,
    point_cloud,
    polygon_mesh,
)
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

_GAP = rb"(?:\s++|#[^\r\n]*+)*+"
_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?%b(?:ST)?(C?)(N?)(C?)OFF%b(\d{1,30})[ \t]+(\d{1,30})[^\r\n]*" % (_GAP, _GAP)
)


def parse_off(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in an OFF file."""
    header = _HEADER.match(data)
    if not header:
        raise Malformed("it does not begin with 'OFF' and counts, so it is not a text OFF file")
    count, faces = int(header[4]), int(header[5])
    check_vertex_count(count)
    lines = number_lines(data, start=header.end())
    if len(lines.counts) != count + faces:
        raise Malformed(
            f"it is {'cut off' if len(lines.counts) < count + faces else 'damaged'}: its header "
            f"claims {count + faces:,} vertices and faces, and it has {len(lines.counts):,}"
        )
    vertices, polygons = lines.split(count)
    if faces:
        sizes = polygons.columns(0, 1, "numbers")[:, 0]
        if not (sizes >= 0).all():
            raise Malformed("it is damaged: a face has a negative number of corners")
        polygons.require(sizes + 1, "corners than it claims")
        mesh = polygon_mesh(vertices.points(), polygons.spans(1, sizes), sizes.astype(np.int32))
        check_last_corner(data, mesh)
    elif data[-1:].isspace():
        mesh = point_cloud(vertices.points())
    else:
        raise Malformed(UNFINISHED)
    first = 6 if header[2] else 3  # Normals come before colours.
    if source.colour and (header[1] or header[3]) and (vertices.counts >= first + 3).all():
        return replace(mesh, colours=as_colours(vertices.columns(first, 3, "colours")))
    return mesh
