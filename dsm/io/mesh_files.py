"""Meshes by file name."""

from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from dsm.io.files import read_file, write_atomically
from dsm.io.obj import parse_obj
from dsm.io.ply import parse_ply
from dsm.io.ply_writer import encode_ply
from dsm.io.stl import parse_stl
from dsm.surface.mesh import Mesh

_PARSERS = {".ply": parse_ply, ".obj": parse_obj, ".stl": parse_stl}
MESH_SUFFIXES = tuple(_PARSERS)


def read_mesh(path: str | Path) -> Mesh:
    """Read a scan's geometry, or raise ReadError.

    Vertices keep the file's count and order, unused and non-finite ones too. STL, which has no
    order, is welded in order of first appearance. Polygons become fans of triangles.
    """
    return read_file(path, _PARSERS)


def write_mesh(
    path: str | Path, mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None
) -> None:
    """Write a binary PLY file.

    Each of `vertex_values` is (v,), and becomes a vertex property of that name: `uchar` for
    booleans and unsigned bytes, otherwise `float`.
    """
    if Path(path).suffix.lower() != ".ply":
        raise ValueError(f"meshes are written as PLY, so {path} must end in .ply")
    write_atomically(path, encode_ply(mesh, vertex_values or {}))
