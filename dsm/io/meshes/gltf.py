"""glTF 2, as one binary file or as JSON: the meshes of the default scene, where it puts them."""

import base64
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Colours, Floats, Ints
from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.colours import linear_to_srgb
from dsm.io.meshes.pictures import Picture
from dsm.io.meshes.polygons import (
    check_triangle_count,
    check_vertex_count,
    fan_triangles,
    strip_triangles,
    vertex_numbers,
)
from dsm.io.meshes.scene import Part, assemble, check_part_count
from dsm.io.meshes.source import Source
from dsm.io.meshes.texturing import vertex_map
from dsm.surface.mesh import Mesh
from dsm.surface.texture import Wrap

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_ABOUT_LOOKS = ("material", "texture", "light")  # Extensions so named leave the geometry alone.
_WRAPS = {33071: Wrap.CLAMP, 33648: Wrap.MIRROR}
_WHITE = (1, 1, 1)

_Json = dict[str, Any]


@dataclass(frozen=True)
class _File:
    """The JSON, and what has been loaded for it."""

    json: _Json
    chunk: memoryview | None
    source: Source
    buffers: dict[int, memoryview] = field(default_factory=dict)
    images: dict[int, Path | bytes | None] = field(default_factory=dict)

    def item(self, kind: str, index: int) -> _Json:
        if index < 0:
            raise IndexError(index)
        return dict(self.json[kind][index])


def parse_gltf(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a GLB or glTF file."""
    with faults_as_damage("glTF"), np.errstate(all="ignore"):
        text, chunk = _chunks(data) if data.startswith(b"glTF") else (data, None)
        file = _File(json.loads(text), chunk, source)
        if not str(file.json["asset"]["version"]).startswith("2"):
            raise Malformed("it is not glTF 2")
        for name in file.json.get("extensionsRequired", []):
            if name != "KHR_mesh_quantization" and not any(w in name for w in _ABOUT_LOOKS):
                raise Malformed(f"it needs {name[:60]!r}: export it again without compression")
        return assemble(_parts(file), source)


def _chunks(data: bytes) -> tuple[bytes, memoryview]:
    if len(data) < 20 or len(data) < int.from_bytes(data[8:12], "little"):
        raise Malformed("it is cut off: it is shorter than its header claims")
    version, _, length = struct.unpack_from("<III", data, 4)
    if version != 2:
        raise Malformed("it is not glTF 2")
    return data[20 : 20 + length], memoryview(data)[28 + length :]


def _parts(file: _File) -> Iterator[Part]:
    nodes = file.json.get("nodes", [])
    if file.json.get("scenes"):
        roots = file.item("scenes", file.json.get("scene", 0)).get("nodes", [])
    else:
        roots = sorted(set(range(len(nodes))) - {c for n in nodes for c in n.get("children", [])})
    waiting, seen, count = [(index, np.eye(4)) for index in reversed(roots)], set(), 0
    while waiting:
        index, above = waiting.pop()
        if index in seen:
            raise Malformed("it is damaged: its nodes do not form a tree")
        seen.add(index)
        node = file.item("nodes", index)
        matrix = above @ _matrix(node)
        waiting += [(child, matrix) for child in reversed(node.get("children", []))]
        primitives = file.item("meshes", node["mesh"])["primitives"] if "mesh" in node else []
        check_part_count(count := count + 1 + len(primitives))
        for primitive in primitives:
            is_shape = primitive.get("mode", _TRIANGLES) in (POINTS, _TRIANGLES, _STRIP, _FAN)
            if is_shape and "POSITION" in primitive["attributes"]:
                yield _part(file, primitive, index, matrix)


def _matrix(node: _Json) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.diag([*map(float, node.get("scale", (1, 1, 1))), 1.0])
    if "rotation" in node:
        from scipy.spatial.transform import Rotation

        matrix[:3, :3] = Rotation.from_quat(node["rotation"]).as_matrix() @ matrix[:3, :3]
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _part(file: _File, primitive: _Json, node: int, matrix: Floats) -> Part:
    position = primitive["attributes"]["POSITION"]
    check_vertex_count(file.item("accessors", position)["count"])
    vertices = _fractions(file, position)
    if vertices.shape[1] != 3:
        raise ValueError("positions must be VEC3")
    vertices = _morphed(file, primitive, file.item("nodes", node), vertices)
    triangles = _triangles(file, primitive, len(vertices))
    colours = texture = None
    if file.source.colour:
        use, factor = _base_colour(file, primitive)
        colours = _colours(file, primitive, factor, len(vertices))
        places = _places(file, primitive, use, len(vertices)) if use else None
        if use and places is not None:
            texture = vertex_map(_picture(file, use["index"], factor), places, triangles)
    return Part((node, position), vertices, triangles, colours, texture, matrix)


def _morphed(file: _File, primitive: _Json, node: _Json, vertices: Floats) -> Floats:
    """The vertices plus each morph target, by the node's weights or else its mesh's."""
    weights = node.get("weights") or file.item("meshes", node["mesh"]).get("weights", [])
    for weight, target in zip(weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            vertices = vertices + weight * _fractions(file, target["POSITION"])
    return vertices


def _triangles(file: _File, primitive: _Json, count: int) -> Ints:
    mode = primitive.get("mode", _TRIANGLES)
    if mode == POINTS:
        return np.empty((0, 3), np.int32)
    corners: Ints = np.arange(0 if "indices" in primitive else count, dtype=np.int32)
    if "indices" in primitive:
        corners = vertex_numbers(_accessor(file, primitive["indices"]).ravel(), count)
    if mode == _TRIANGLES:
        return corners.reshape(-1, 3)
    return (strip_triangles if mode == _STRIP else fan_triangles)(corners, np.array([len(corners)]))


def _base_colour(file: _File, primitive: _Json) -> tuple[_Json | None, tuple[float, ...]]:
    """The material's use of a texture, if any, and the factor on its linear colour."""
    material = file.item("materials", primitive["material"]) if "material" in primitive else {}
    usual = material.get("pbrMetallicRoughness", {})
    older = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    choices = (usual, "baseColor"), (older, "diffuse"), (material, "emissive")
    holder, kind = next((each for each in choices if f"{each[1]}Texture" in each[0]), choices[0])
    red, green, blue = map(float, holder.get(f"{kind}Factor", _WHITE)[:3])
    return holder.get(f"{kind}Texture"), (red, green, blue)


def _colours(
    file: _File, primitive: _Json, factor: tuple[float, ...], count: int
) -> Colours | None:
    if "COLOR_0" not in primitive["attributes"]:
        return None
    values = _accessor(file, primitive["attributes"]["COLOR_0"])[:, :3]
    if values.shape != (count, 3):
        return None
    full = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    return linear_to_srgb(values * (np.array(factor, np.float32) / full))


def _places(file: _File, primitive: _Json, use: _Json, count: int) -> Floats | None:
    """Each vertex's (u, v), with v upward."""
    change = use.get("extensions", {}).get("KHR_texture_transform", {})
    name = f"TEXCOORD_{change.get('texCoord', use.get('texCoord', 0))}"
    if name not in primitive["attributes"]:
        return None
    places = _fractions(file, primitive["attributes"][name])
    if places.shape != (count, 2):
        return None
    if change:
        cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
        places = places * change.get("scale", 1) @ [[cos, -sin], [sin, cos]]
        places += change.get("offset", 0)
    return np.column_stack([places[:, 0], 1 - places[:, 1]])


def _picture(file: _File, texture_index: int, factor: tuple[float, ...]) -> Picture:
    """A texture's image. One of a kind such as KTX2 is taken too, to be named as unreadable."""
    texture = file.item("textures", texture_index)
    holders = texture, *texture.get("extensions", {}).values()
    index = next((each["source"] for each in holders if "source" in each), None)
    if index is None:
        return Picture(f"texture {texture_index}", None)
    image = file.item("images", index)
    uri = image.get("uri", "data:")
    if index not in file.images:
        is_inside = "bufferView" in image
        file.images[index] = (
            bytes(_view(file, image["bufferView"])) if is_inside else _at(file, uri)
        )
    sampler = file.item("samplers", texture["sampler"]) if "sampler" in texture else {}
    u, v = (_WRAPS.get(sampler.get(axis, 0), Wrap.REPEAT) for axis in ("wrapS", "wrapT"))
    name = str(image.get("name", f"image {index}")) if uri.startswith("data:") else unquote(uri)
    return Picture(name, file.images[index], (u, v), factor)


def _at(file: _File, uri: str) -> Path | bytes | None:
    """The bytes that a URI holds, or the file that it names in the scan's folder."""
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    return file.source.find(unquote(uri)) or file.source.find(uri)


def _buffer(file: _File, index: int) -> memoryview:
    if index not in file.buffers:
        buffer, data = file.item("buffers", index), file.chunk
        name = "its binary part"
        if "uri" in buffer:
            found, name = _at(file, buffer["uri"]), f"its data file {buffer['uri'][:80]!r}"
            if found is None:
                raise Malformed(f"{name} is not in the scan's folder")
            if not isinstance(found, bytes):
                with found.open("rb") as stream:
                    found = stream.read(min(buffer["byteLength"], found.stat().st_size))
            data = memoryview(found)
        if data is None or len(data) < buffer["byteLength"]:
            raise Malformed(f"{name} is cut off")
        file.buffers[index] = data
    return file.buffers[index]


def _view(file: _File, index: int) -> memoryview:
    view = file.item("bufferViews", index)
    return _buffer(file, view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]


def _array(file: _File, where: _Json, component: int, shape: tuple[int, int]) -> NDArray[Any]:
    """A view of the bytes, whose bounds NumPy checks."""
    kind = np.dtype(_COMPONENTS[component])
    stride = file.item("bufferViews", where["bufferView"]).get("byteStride")
    stride, offset = stride or shape[1] * kind.itemsize, where.get("byteOffset", 0)
    if not (0 < stride < 256 and 0 <= offset < 2**40):
        raise ValueError("a stride or offset is out of range")
    view = _view(file, where["bufferView"])
    if shape[0] and offset + (shape[0] - 1) * stride + shape[1] * kind.itemsize > len(view):
        raise Malformed(f"it is cut off or damaged: it claims {shape[0]:,} values that it lacks")
    return np.ndarray(shape, kind, view, offset, (stride, kind.itemsize))


def _accessor(file: _File, index: int) -> NDArray[Any]:
    accessor = file.item("accessors", index)
    check_triangle_count(accessor["count"] // 3)
    component, shape = accessor["componentType"], (accessor["count"], _WIDTHS[accessor["type"]])
    sparse = accessor.get("sparse")
    if "bufferView" in accessor or not sparse:
        values = _array(file, accessor, component, shape)
    else:
        values = np.zeros(shape, _COMPONENTS[component])
    if sparse:
        where, count, values = sparse["indices"], sparse["count"], values.copy()
        rows = _array(file, where, where["componentType"], (count, 1))[:, 0]
        values[rows] = _array(file, sparse["values"], component, (count, shape[1]))
    return values


def _fractions(file: _File, index: int) -> Floats:
    """An accessor's numbers, with normalised integers scaled to one."""
    values = _accessor(file, index)
    if file.item("accessors", index).get("normalized") and values.dtype.kind != "f":
        return np.asarray(np.maximum(values / np.iinfo(values.dtype).max, -1))
    return values if values.dtype.kind == "f" else values.astype(np.float64)
