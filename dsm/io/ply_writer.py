"""Writing binary PLY."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Floats
from dsm.surface.mesh import Mesh

_TYPES = {"uchar": "u1", "float": "<f4", "double": "<f8"}
_ROUNDING_LIMIT = 1e-6  # As a share of the mesh's size: 0.2 micrometres on a face.


def encode_ply(mesh: Mesh, vertex_values: Mapping[str, ArrayLike]) -> bytes:
    """The bytes of a little-endian PLY file, which depend on nothing but the arguments."""
    coordinates = np.ascontiguousarray(mesh.vertices.T)
    precision = "float" if _fits_single_precision(coordinates) else "double"
    columns = {axis: (precision, row) for axis, row in zip("xyz", coordinates, strict=True)}
    for name, given in vertex_values.items():
        values = np.asarray(given)
        if name.lower() in map(str.lower, columns) or not re.fullmatch(r"[!-~]+", name):
            raise ValueError(f"{name!r} cannot name a vertex property: use a new ASCII word")
        if values.shape != (len(mesh.vertices),):
            raise ValueError(f"{name} must have shape ({len(mesh.vertices)},), not {values.shape}")
        columns[name] = "uchar" if values.dtype in (np.uint8, np.bool_) else "float", values

    layout = [(name, _TYPES[kind]) for name, (kind, _) in columns.items()]
    vertices = np.empty(len(mesh.vertices), layout)
    for name, (_, values) in columns.items():
        vertices[name] = values
    faces = np.empty(len(mesh.triangles), [("size", "u1"), ("corners", "V12")])
    faces["size"] = 3
    faces["corners"] = mesh.triangles.astype("<i4", copy=False).reshape(-1).view("V12")
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property {kind} {name}" for name, (kind, _) in columns.items()),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return b"".join(["\n".join(header).encode(), vertices.data, faces.data])


def _fits_single_precision(coordinates: Floats) -> bool:
    """Whether rounding the finite points among (3, v) `coordinates` loses nothing that matters."""
    finite = coordinates.compress(np.isfinite(coordinates).all(axis=0), axis=1)
    if not finite.size:
        return True
    with np.errstate(over="ignore"):
        rounding = np.abs(finite.astype(np.float32) - finite).max()
        return bool(rounding <= _ROUNDING_LIMIT * np.ptp(finite, axis=1).max())
