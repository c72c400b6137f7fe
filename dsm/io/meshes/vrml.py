"""VRML 2: the face sets and point sets of a scene, where its Transforms put them."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Colours, Floats, Ints, Mask, unit
from dsm.io.files import MAX_FILE_BYTES, Malformed, faults_as_damage
from dsm.io.meshes.colours import as_colours, corner_colours
from dsm.io.meshes.pictures import Picture
from dsm.io.meshes.polygons import ended_lists, fan_triangles, vertex_numbers
from dsm.io.meshes.scene import Part, assemble, check_part_count
from dsm.io.meshes.source import Source
from dsm.io.meshes.texturing import TextureMap, picture_map
from dsm.io.meshes.vrml_nodes import Node, parse_nodes
from dsm.surface.mesh import Mesh
from dsm.surface.texture import Wrap

_NO_TURN = (0, 0, 1, 0)
_GZIP = b"\x1f\x8b"
_BLOCK_BYTES = 2**24


def parse_vrml(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a VRML file, which may be gzipped."""
    if data.startswith(_GZIP):
        data = _unpacked(data)
    version = re.match(rb"(?i)(\xef\xbb\xbf)?\s*#VRML V(\d)", data)
    if not version:
        raise Malformed("it does not begin with '#VRML V2.0', so it is not a VRML file")
    if version[2] != b"2":
        raise Malformed(f"it is VRML {version[2].decode()}: export it as VRML 2, or as PLY")
    with faults_as_damage("VRML"), np.errstate(all="ignore"):
        shapes = list(_shapes(parse_nodes(data.removeprefix(version[1] or b""))))
        parts = (_part(shape, matrix, source) for shape, matrix in shapes)
        return assemble((part for part in parts if part), source)


def _unpacked(data: bytes) -> bytes:
    text = io.BytesIO()
    with (
        faults_as_damage("VRML", OSError, EOFError, zlib.error),
        gzip.open(io.BytesIO(data)) as file,
    ):
        while text.write(file.read(_BLOCK_BYTES)):
            if text.tell() > MAX_FILE_BYTES:
                raise Malformed(f"it unpacks to over the limit of {MAX_FILE_BYTES / 1e9:.0f} GB")
    return text.getvalue()


def _shapes(roots: list[Node]) -> Iterator[tuple[Node, Floats]]:
    waiting, count = [(node, np.eye(4)) for node in reversed(roots)], len(roots)
    while waiting:
        node, matrix = waiting.pop()
        children = node.fields.get("children", [])
        if node.kind == "Shape":
            yield node, matrix
        elif node.kind == "Transform":
            matrix = matrix @ _matrix(node)
        elif node.kind == "LOD":
            children = node.fields.get("level", [])[:1]
        elif node.kind == "Switch":
            chosen = int(node.fields.get("whichChoice", [-1])[0])
            children = node.fields.get("choice", [])[chosen : chosen + 1] if chosen >= 0 else []
        elif node.kind == "Inline":
            raise Malformed("part of it is in another file ('Inline'): export it as one file")
        check_part_count(count := count + len(children))
        waiting += [(child, matrix) for child in reversed(children)]


def _matrix(transform: Node) -> Floats:
    """Scale along turned axes, and turn, both about the centre; then translate."""
    from scipy.spatial.transform import Rotation

    def turn(name: str) -> Floats:
        *axis, angle = transform.fields.get(name, _NO_TURN)
        return np.asarray(Rotation.from_rotvec(unit(np.array(axis, float)) * angle).as_matrix())

    fields, axes, matrix = transform.fields, turn("scaleOrientation"), np.eye(4)
    matrix[:3, :3] = turn("rotation") @ (axes * fields.get("scale", 1)) @ axes.T
    centre = fields.get("center", np.zeros(3))
    matrix[:3, 3] = fields.get("translation", 0) + centre - matrix[:3, :3] @ centre
    return matrix


def _part(shape: Node, matrix: Floats, source: Source) -> Part | None:
    geometry = shape.first("geometry")
    if not geometry or geometry.kind not in ("IndexedFaceSet", "PointSet"):
        return None
    vertices = _table(geometry.first("coord"), "point", 3)
    is_corner, sizes = ended_lists(_numbers(geometry, "coordIndex"))
    corners = vertex_numbers(_numbers(geometry, "coordIndex")[is_corner], len(vertices))
    triangles = _triangles(geometry, corners, sizes)
    colours = texture = None
    if source.colour:
        colours = _colours(geometry, len(vertices), corners, is_corner, sizes)
        texture = _texture(shape, corners, is_corner, sizes, source)
    identity = geometry.first("coord"), matrix.tobytes()
    return Part(identity, vertices, triangles, colours, texture, matrix)


def _triangles(geometry: Node, corners: Ints, sizes: Ints) -> Ints:
    triangles = fan_triangles(corners, sizes)
    return triangles[:, ::-1] if geometry.first("ccw") is False else triangles


def _numbers(node: Node | None, name: str) -> Floats:
    return np.asarray(node.fields.get(name, ()) if node else (), float)


def _table(node: Node | None, name: str, width: int) -> Floats:
    return _numbers(node, name).reshape(-1, width)


def _rows(table: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any] | None:
    """The rows, unless one is out of range: a scan is usable without its colour."""
    is_valid = len(indices) and 0 <= indices.min() <= indices.max() < len(table)
    return table.take(indices.astype(np.int64), axis=0) if is_valid else None


def _at_corners(indices: Floats, corners: Ints, is_corner: Mask) -> NDArray[Any]:
    """Indices that run beside `coordIndex`, or its own where there are none."""
    if not len(indices):
        return corners
    return np.asarray(np.append(indices, -1).take(np.flatnonzero(is_corner), mode="clip"))


def _colours(
    geometry: Node, count: int, corners: Ints, is_corner: Mask, sizes: Ints
) -> Colours | None:
    table = as_colours(_table(geometry.first("color"), "color", 3))
    indices = _numbers(geometry, "colorIndex")
    if geometry.first("colorPerVertex") is False:
        by_face = indices if len(indices) else np.arange(len(sizes))
        found = _rows(table, np.repeat(np.resize(by_face, len(sizes)), sizes))
    elif len(indices):
        found = _rows(table, _at_corners(indices, corners, is_corner))
    else:
        return table[:count] if len(table) >= count else None
    return None if found is None else corner_colours(count, corners, found)


def _texture(
    shape: Node, corners: Ints, is_corner: Mask, sizes: Ints, source: Source
) -> TextureMap | None:
    geometry, appearance = shape.first("geometry"), shape.first("appearance")
    image = appearance.first("texture") if appearance else None
    if not image or not (sizes >= 3).any() or not (names := image.fields.get("url")):
        return None
    indices = _at_corners(_numbers(geometry, "texCoordIndex"), corners, is_corner)
    table = _moved(_table(geometry.first("texCoord"), "point", 2), appearance)
    if (places := _rows(table, _triangles(geometry, indices, sizes))) is None:
        source.note_lost_texture("its texture coordinates are missing or damaged")
        return None
    u, v = (Wrap.CLAMP if image.first(f"repeat{a}") is False else Wrap.REPEAT for a in "ST")
    found = next(filter(None, map(source.find, names)), None)
    return picture_map(Picture(names[0], found, (u, v)), places)


def _moved(places: Floats, appearance: Node) -> Floats:
    """After any TextureTransform: translate, and then rotate and scale about minus the centre."""
    if not (transform := appearance.first("textureTransform")):
        return places
    fields, angle = transform.fields, transform.first("rotation") or 0
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centred = places + fields.get("translation", 0) + fields.get("center", 0)
    return np.asarray(centred @ rotation * fields.get("scale", 1) - fields.get("center", 0))
