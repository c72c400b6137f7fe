"""Writing Wavefront OBJ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.io.meshes.vertex_values import VertexValues, stored_vertices
from dsm.surface.mesh import Mesh

_BLOCK_LINES = 10_000  # Whose numbers are Python objects at one time.


def encode_obj(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of an OBJ file, with any colours on the `v` lines. It cannot hold the values."""
    if not len(mesh.triangles):
        raise ValueError("a point cloud cannot be written as OBJ: use PLY")
    rows = stored_vertices(mesh)
    line = "v" + 3 * (" %.9g" if rows.itemsize == 4 else " %r")
    if mesh.colours is not None:
        rows, line = np.hstack([rows, mesh.colours / 255]), line + 3 * " %.6f"
    body = [*_lines(line + "\n", rows), *_lines("f %d %d %d\n", mesh.triangles + 1)]
    header = f"# dsm\n# Vertices: {len(rows)}\n# Faces: {len(mesh.triangles)}\n"
    return b"".join([header.encode(), *body, b"# End of File\n"])


def _lines(pattern: str, rows: NDArray[Any]) -> Iterator[bytes]:
    for block in np.array_split(rows, 1 + len(rows) // _BLOCK_LINES):
        yield (pattern * len(block) % tuple(block.ravel().tolist())).encode()
