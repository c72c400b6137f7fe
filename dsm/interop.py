"""Meshes to and from trimesh, pyvista and Open3D. None is imported until it is needed."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsm.io import read_mesh
from dsm.io.meshes.colours import as_colours
from dsm.io.meshes.polydata import dataset_colours, dataset_triangles, to_polydata
from dsm.io.meshes.vertex_values import checked_values
from dsm.surface.mesh import Mesh
from dsm.surface.open3d_extra import import_open3d

__all__ = ["as_mesh", "to_open3d", "to_pyvista", "to_trimesh"]

_NO_TRIANGLES = np.empty((0, 3), np.int32)


def as_mesh(anything: object) -> Mesh:
    """A `Mesh` from a path, a pair of (v, 3) vertices and (t, 3) triangles, (n, 3) points, or a
    mesh or cloud of trimesh, pyvista or Open3D. Vertices keep their order and colours. Anything
    else is a TypeError.
    """
    if isinstance(anything, Mesh):
        return anything
    if isinstance(anything, str | os.PathLike):
        return read_mesh(Path(anything))
    if isinstance(anything, tuple | list) and len(anything) == 2 and np.ndim(anything[0]) == 2:
        return Mesh(anything[0], anything[1] if len(anything[1]) else _NO_TRIANGLES)
    if isinstance(anything, np.ndarray | tuple | list):
        return Mesh(np.asarray(anything), _NO_TRIANGLES)
    for kind in type(anything).__mro__:
        if convert := _CONVERTERS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return convert(anything)
    raise TypeError(
        f"a {type(anything).__name__} is not a mesh: give a path, vertices and triangles, "
        "points, or a trimesh, pyvista or Open3D mesh"
    )


def to_trimesh(mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None) -> Any:
    """A `Trimesh` with the (v,) values as `vertex_attributes` or, for a cloud, a `PointCloud` with
    them as `metadata`.
    """
    import trimesh

    values: dict[str, Any] = checked_values(mesh, vertex_values)
    vertices, colours = mesh.vertices.copy(), mesh.colours
    if not len(mesh.triangles):
        cloud: Any = trimesh.PointCloud
        return cloud(vertices, colors=colours, metadata=values)
    return trimesh.Trimesh(
        vertices, mesh.triangles, vertex_colors=colours, vertex_attributes=values, process=False
    )


def to_pyvista(mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None) -> Any:
    """A `PolyData` with the (v,) values, and the colours as `RGB`, in its `point_data`."""
    return to_polydata(mesh, checked_values(mesh, vertex_values))


def to_open3d(mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None) -> Any:
    """An `open3d.geometry` mesh or cloud. With (v,) values it is an `open3d.t` one, as only those
    hold values.
    """
    open3d = import_open3d()
    tensors, is_cloud = open3d.t.geometry, not len(mesh.triangles)
    theirs = tensors.PointCloud() if is_cloud else tensors.TriangleMesh()
    attributes = theirs.point if is_cloud else theirs.vertex
    attributes["positions"] = open3d.core.Tensor(mesh.vertices)
    if not is_cloud:
        theirs.triangle["indices"] = open3d.core.Tensor(mesh.triangles)
    if mesh.colours is not None:
        attributes["colors"] = open3d.core.Tensor(mesh.colours / 255)
    for name, values in checked_values(mesh, vertex_values).items():
        attributes[name] = open3d.core.Tensor(values[:, None])
    return theirs if vertex_values else theirs.to_legacy()


def _mesh(vertices: ArrayLike, triangles: ArrayLike, colours: ArrayLike | None) -> Mesh:
    """A mesh that shares no memory with its source, and has colours if there is one a vertex."""
    points, given = np.array(vertices, float), np.asarray(colours)
    is_coloured = given.shape in ((len(points), 3), (len(points), 4))
    return Mesh(points, np.array(triangles), as_colours(given[:, :3]) if is_coloured else None)


def _from_trimesh(theirs: Any) -> Mesh:
    visual = theirs.visual
    if visual.kind != "texture":
        colours = visual.vertex_colors if visual.kind else None
    elif visual.uv is None:
        colours = visual.vertex_attributes.get("color")
    else:
        colours = visual.to_color().vertex_colors
    return _mesh(theirs.vertices, getattr(theirs, "faces", _NO_TRIANGLES), colours)


def _from_pyvista(theirs: Any) -> Mesh:
    return _mesh(theirs.points, dataset_triangles(theirs), dataset_colours(theirs))


def _from_open3d(theirs: Any) -> Mesh:
    if hasattr(theirs, "to_legacy"):
        theirs = theirs.to_legacy()
    if hasattr(theirs, "points"):
        return _mesh(theirs.points, _NO_TRIANGLES, theirs.colors)
    return _mesh(theirs.vertices, theirs.triangles, theirs.vertex_colors)


_CONVERTERS = {
    ("trimesh", "Trimesh"): _from_trimesh,
    ("trimesh", "PointCloud"): _from_trimesh,
    ("trimesh", "Scene"): lambda scene: _from_trimesh(scene.to_mesh()),
    ("pyvista", "PolyData"): _from_pyvista,
    ("pyvista", "PointSet"): lambda points: _from_pyvista(points.cast_to_polydata()),
    ("open3d", "TriangleMesh"): _from_open3d,
    ("open3d", "PointCloud"): _from_open3d,
}
