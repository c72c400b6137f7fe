"""Writing binary PLY."""

import numpy as np

from dsm.io.meshes.vertex_values import VertexValues, stored_vertices
from dsm.surface.mesh import Mesh

_TYPES = {1: "uchar", 4: "float", 8: "double"}  # By their bytes.


def encode_ply(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of a little-endian PLY file, which depend on nothing but the arguments."""
    columns = dict(zip("xyz", stored_vertices(mesh).T, strict=True))
    if mesh.colours is not None:
        columns.update(zip(("red", "green", "blue"), mesh.colours.astype("u1").T, strict=True))
    columns.update(vertex_values)
    vertices = np.empty(len(mesh.vertices), [(name, each.dtype) for name, each in columns.items()])
    for name, values in columns.items():
        vertices[name] = values
    faces = np.empty(len(mesh.triangles), [("size", "u1"), ("corners", "V12")])
    faces["size"] = 3
    faces["corners"] = mesh.triangles.astype("<i4", copy=False).reshape(-1).view("V12")
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property {_TYPES[each.itemsize]} {name}" for name, each in columns.items()),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return b"".join(["\n".join(header).encode(), vertices.data, faces.data])
