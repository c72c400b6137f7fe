"""Meshes by file name."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from dsm.errors import TextureWarning
from dsm.io.files import read_file, write_atomically
from dsm.io.meshes.dae import parse_dae
from dsm.io.meshes.glb_writer import encode_glb
from dsm.io.meshes.gltf import parse_gltf
from dsm.io.meshes.obj import parse_obj
from dsm.io.meshes.obj_writer import encode_obj
from dsm.io.meshes.off import parse_off
from dsm.io.meshes.pcd import parse_pcd
from dsm.io.meshes.ply import parse_ply, parse_ply_values
from dsm.io.meshes.ply_writer import encode_ply
from dsm.io.meshes.source import Source
from dsm.io.meshes.stl import parse_stl
from dsm.io.meshes.threemf import parse_3mf
from dsm.io.meshes.vertex_values import VertexValues, checked_values, stored_values
from dsm.io.meshes.vrml import parse_vrml
from dsm.io.meshes.vtk_legacy import parse_vtk
from dsm.io.meshes.vtk_xml import encode_vtp, parse_vtk_xml
from dsm.io.meshes.xyz import parse_xyz
from dsm.surface.mesh import Mesh

_PARSERS = {
    ".ply": parse_ply,
    ".obj": parse_obj,
    ".stl": parse_stl,
    ".glb": parse_gltf,
    ".gltf": parse_gltf,
    ".off": parse_off,
    ".vtk": parse_vtk,
    ".vtp": parse_vtk_xml,
    ".vtu": parse_vtk_xml,
    ".dae": parse_dae,
    ".3mf": parse_3mf,
    ".wrl": parse_vrml,
    ".xyz": parse_xyz,
    ".pcd": parse_pcd,
}
_ENCODERS = {".ply": encode_ply, ".obj": encode_obj, ".vtp": encode_vtp, ".glb": encode_glb}
MESH_SUFFIXES = tuple(_PARSERS)
WRITTEN_MESH_SUFFIXES = tuple(_ENCODERS)


def read_mesh(path: str | Path, colour: bool = True) -> Mesh:
    """Read a scan as a `Mesh`, or raise ReadError. Vertices keep the file's count and order, and a
    point cloud has no triangles. Without `colour`, no material or image is opened. A texture
    that is missing or unreadable is left out, with a TextureWarning.

    Unused and non-finite vertices are kept too. STL, which has no order, is welded in order of
    first appearance. Polygons become fans of triangles.
    """
    source = Source(Path(path), colour)
    mesh = read_source(source)
    for note in source.notes:
        warnings.warn(note, TextureWarning, stacklevel=2)
    return mesh


def read_source(source: Source) -> Mesh:
    """Read a scan, finding its materials and images through `source`."""
    parsers = {end: partial(parse, source=source) for end, parse in _PARSERS.items()}
    return read_file(source.path, parsers)


def read_vertex_values(path: str | Path) -> VertexValues:
    """The (v,) values that `write_mesh` put in a PLY file, by name. Booleans are now 0 or 1."""
    return read_file(path, {".ply": parse_ply_values})


def write_mesh(
    path: str | Path, mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None
) -> None:
    """Write a mesh and its colours as .ply, .obj, .vtp or .glb. `vertex_values` are (v,) arrays by
    name, for which OBJ has no place.

    Booleans and unsigned bytes are stored as bytes, and other values in single precision.
    """
    encode = _ENCODERS.get(Path(path).suffix.lower())
    if not encode:
        raise ValueError(f"{path} must end in {' or '.join(_ENCODERS)}")
    write_atomically(path, encode(mesh, stored_values(checked_values(mesh, vertex_values))))
