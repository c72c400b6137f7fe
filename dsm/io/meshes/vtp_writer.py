"""Writing VTK's XML PolyData."""

from base64 import b64encode
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.io.meshes.vertex_values import VertexValues, stored_vertices
from dsm.surface.mesh import Mesh

_KINDS = {"f": "Float", "i": "Int", "u": "UInt"}


def encode_vtp(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of a VTP file, whose point data are the values, and any colours as `RGB`."""
    colours = {} if mesh.colours is None else {"RGB": mesh.colours.astype("u1")}
    kind = "Polys" if len(mesh.triangles) else "Verts"
    cells = mesh.triangles if len(mesh.triangles) else np.arange(len(mesh.vertices))[:, None]
    lines = [
        '<?xml version="1.0"?>',
        '<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">',
        "<PolyData>",
        f'<Piece NumberOfPoints="{len(mesh.vertices)}" NumberOf{kind}="{len(cells)}">',
        '<PointData Scalars="RGB">' if colours else "<PointData>",
        *(_array(name, values) for name, values in (colours | vertex_values).items()),
        "</PointData>",
        f"<Points>{_array('Points', stored_vertices(mesh))}</Points>",
        f"<{kind}>",
        _array("connectivity", cells.astype("<i4").ravel()),
        _array("offsets", (np.arange(1, len(cells) + 1) * cells.shape[1]).astype("<i4")),
        f"</{kind}>",
        "</Piece>\n</PolyData>\n</VTKFile>\n",
    ]
    return "\n".join(lines).encode()


def _array(name: str, values: NDArray[Any]) -> str:
    content = b64encode(values.nbytes.to_bytes(8, "little") + values.tobytes()).decode()
    return (
        f'<DataArray type="{_KINDS[values.dtype.kind]}{8 * values.itemsize}" Name="{escape(name)}"'
        f' NumberOfComponents="{values.shape[1] if values.ndim > 1 else 1}" format="binary">'
        f"{content}</DataArray>"
    )
