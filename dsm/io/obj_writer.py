"""Writing Wavefront OBJ."""

import numpy as np

from dsm.io.vertex_values import VertexValues, stored_vertices
from dsm.surface.mesh import Mesh


def encode_obj(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of an OBJ file, with any colours on the `v` lines. It cannot hold the values."""
    if not len(mesh.triangles):
        raise ValueError("a point cloud cannot be written as OBJ: use PLY")
    rows = stored_vertices(mesh)
    line = "v" + 3 * (" %.9g" if rows.itemsize == 4 else " %r")
    if mesh.colours is not None:
        rows, line = np.hstack([rows, mesh.colours / 255]), line + 3 * " %.6f"
    vertices = (line + "\n") * len(rows) % tuple(rows.ravel().tolist())
    faces = "f %d %d %d\n" * len(mesh.triangles) % tuple((mesh.triangles + 1).ravel().tolist())
    header = f"# dsm\n# Vertices: {len(rows)}\n# Faces: {len(mesh.triangles)}\n"
    return f"{header}{vertices}{faces}# End of File\n".encode()
