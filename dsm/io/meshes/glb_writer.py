"""Writing binary glTF."""

import json
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.io.meshes.gltf import COMPONENTS, POINTS, TRIANGLES, WIDTHS
from dsm.io.meshes.vertex_values import VertexValues, stored_vertices
from dsm.surface.mesh import Mesh

_VERTEX_DATA, _INDEX_DATA = 34962, 34963
_SKIN = {"pbrMetallicRoughness": {"metallicFactor": 0}, "doubleSided": True}


def encode_glb(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of a GLB file. A value called `seen` becomes the attribute `_SEEN`.

    glTF has single precision only, so a mesh far from the origin is stored about its centre.
    """
    is_finite = np.isfinite(mesh.vertices).all(axis=1)
    is_far = stored_vertices(mesh).itemsize == 8
    centre = np.median(mesh.vertices[is_finite], axis=0) if is_far else np.zeros(3)
    positions = (mesh.vertices - centre).astype("<f4")
    arrays: dict[str, NDArray[Any]] = {"POSITION": positions}
    if mesh.colours is not None:
        arrays["COLOR_0"] = np.insert(mesh.colours.astype("u1"), 3, 255, axis=1)
    arrays |= {f"_{n.upper()}": each.astype("<f4")[:, None] for n, each in vertex_values.items()}
    attributes = {name: index for index, name in enumerate(arrays)}
    primitive = {"attributes": attributes, "material": 0, "mode": POINTS}
    if len(mesh.triangles):
        primitive |= {"mode": TRIANGLES, "indices": len(arrays)}
        arrays["indices"] = mesh.triangles.astype("<u4").reshape(-1, 1)

    accessors, views, at = [], list[dict[str, int]](), 0
    for name, array in arrays.items():
        target = _INDEX_DATA if name == "indices" else _VERTEX_DATA
        accessors.append(_accessor(array, len(views)))
        views.append({"buffer": 0, "byteOffset": at, "byteLength": array.nbytes, "target": target})
        at += array.nbytes
    bounded = positions[is_finite] if is_finite.any() else np.zeros((1, 3))
    accessors[0] |= {"min": bounded.min(axis=0).tolist(), "max": bounded.max(axis=0).tolist()}
    content = {
        "asset": {"version": "2.0", "generator": "dsm"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0} | ({"translation": centre.tolist()} if is_far else {})],
        "meshes": [{"primitives": [primitive]}],
        "materials": [_SKIN],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": at}],
    }
    text = json.dumps(content, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + at, len(text), b"JSON")
    body = [array.tobytes() for array in arrays.values()]
    return b"".join([header, text, struct.pack("<I4s", at, b"BIN"), *body])


def _accessor(array: NDArray[Any], view: int) -> dict[str, Any]:
    return {
        "bufferView": view,
        "componentType": next(code for code, kind in COMPONENTS.items() if array.dtype == kind),
        "type": next(name for name, width in WIDTHS.items() if array.shape[1] == width),
        "count": len(array),
        "normalized": array.dtype == np.uint8,
    }
