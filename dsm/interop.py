"""Meshes to and from trimesh, pyvista and Open3D. None is imported until it is needed."""

import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Colours
from dsm.io import read_mesh
from dsm.io.meshes.colours import as_colours
from dsm.io.meshes.pictures import image_pixels
from dsm.io.meshes.polydata import dataset_colours, dataset_triangles, to_polydata
from dsm.io.meshes.texturing import with_texture
from dsm.io.meshes.vertex_values import checked_values
from dsm.surface.mesh import Mesh
from dsm.surface.open3d_extra import import_open3d
from dsm.surface.texture import REPEATING, Texture, Wrap

__all__ = ["as_mesh", "to_open3d", "to_pyvista", "to_trimesh"]

_NO_TRIANGLES = np.empty((0, 3), np.int32)
_CHECKSUM = "texture_checksum"  # Of the triangles that a stored texture is for.


def as_mesh(anything: object) -> Mesh:
    """A `Mesh` from a path, a pair of (v, 3) vertices and (t, 3) triangles, (n, 3) points, or a
    mesh or cloud of trimesh, pyvista or Open3D. Vertices keep their order, and colours and
    textures are kept. Anything else is a TypeError.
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
    them as `metadata`. trimesh's own textures would split the vertices at seams, so the `Texture`
    is `metadata["texture"]`.
    """
    import trimesh

    values: dict[str, Any] = checked_values(mesh, vertex_values)
    vertices, colours = mesh.vertices.copy(), mesh.colours
    if not len(mesh.triangles):
        cloud: Any = trimesh.PointCloud
        return cloud(vertices, colors=colours, metadata=values)
    theirs = trimesh.Trimesh(
        vertices, mesh.triangles, vertex_colors=colours, vertex_attributes=values, process=False
    )
    if mesh.texture:
        theirs.metadata.update({"texture": mesh.texture, _CHECKSUM: _checksum(mesh)})
    return theirs


def to_pyvista(mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None) -> Any:
    """A `PolyData` with the (v,) values, and the colours as `RGB`, in its `point_data`. A texture
    is `texcoord` and `texnumber` in its `cell_data`, and `texture_0` and so on in its `field_data`.
    """
    theirs = to_polydata(mesh, checked_values(mesh, vertex_values))
    if texture := mesh.texture:
        theirs.cell_data.set_array(texture.coordinates.reshape(-1, 6).copy(), "texcoord")
        theirs.cell_data.set_array(texture.image_indices.copy(), "texnumber")
        for index, image in enumerate(texture.images):
            theirs.field_data[f"texture_{index}"] = image.reshape(len(image), -1).copy()
        theirs.field_data["texture_wraps"] = np.array(texture.wraps).reshape(-1, 2)
        theirs.field_data[_CHECKSUM] = [_checksum(mesh)]
    return theirs


def to_open3d(mesh: Mesh, vertex_values: Mapping[str, ArrayLike] | None = None) -> Any:
    """An `open3d.geometry` mesh or cloud. With (v,) values it is an `open3d.t` one, as only those
    hold values, and they hold a texture only if it is one image.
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
    texture = mesh.texture
    if not vertex_values:
        return _with_legacy_texture(theirs.to_legacy(), texture) if texture else theirs.to_legacy()
    if texture and len(texture.images) == 1 and not texture.image_indices.any():
        theirs.triangle["texture_uvs"] = open3d.core.Tensor(texture.coordinates)
        theirs.material.set_default_properties()
        theirs.material.texture_maps["albedo"] = tensors.Image(
            open3d.core.Tensor(texture.images[0])
        )
    return theirs


def _with_legacy_texture(theirs: Any, texture: Texture) -> Any:
    """Open3D's images have the bottom row first. An empty one stands for none."""
    open3d, indices = import_open3d(), texture.image_indices
    images = [open3d.geometry.Image(np.ascontiguousarray(each[::-1])) for each in texture.images]
    theirs.textures = [*images, open3d.geometry.Image()] if (indices < 0).any() else images
    places = texture.coordinates.reshape(-1, 2).astype(float)
    theirs.triangle_uvs = open3d.utility.Vector2dVector(places)
    numbers = np.where(indices < 0, len(images), indices).astype(np.int32)
    theirs.triangle_material_ids = open3d.utility.IntVector(numbers)
    return theirs


def _checksum(mesh: Mesh) -> int:
    return zlib.crc32(mesh.triangles.data)


def _mesh(vertices: ArrayLike, triangles: ArrayLike, colours: ArrayLike | None) -> Mesh:
    """A mesh that shares no memory with its source, and has colours if there is one a vertex."""
    points, given = np.array(vertices, float), np.asarray(colours)
    is_coloured = given.shape in ((len(points), 3), (len(points), 4))
    return Mesh(points, np.array(triangles), as_colours(given[:, :3]) if is_coloured else None)


def _textured(
    mesh: Mesh, images: Sequence[Colours | None], coordinates: ArrayLike, materials: ArrayLike
) -> Mesh:
    """The mesh with each triangle in the image of its material, if that has one."""
    kept = [image for image in images if image is not None]
    numbers = np.cumsum([image is not None for image in images]) - 1
    numbers[[image is None for image in images]] = -1
    chosen = np.append(numbers, -1).take(np.asarray(materials, int), mode="clip")
    if not kept or not len(mesh.triangles):
        return mesh
    places = np.array(coordinates, np.float32).reshape(-1, 3, 2)
    return with_texture(mesh, kept, places, chosen, (REPEATING,) * len(kept))


def _pixels(image: ArrayLike) -> Colours:
    """(h, w, 3) bytes from an image of one, three or four channels."""
    pixels = np.atleast_3d(np.array(image))
    return as_colours(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., [0, 0, 0]])


def _from_trimesh(theirs: Any) -> Mesh:
    visual, triangles = theirs.visual, getattr(theirs, "faces", _NO_TRIANGLES)
    if visual.kind != "texture":
        mesh = _mesh(theirs.vertices, triangles, visual.vertex_colors if visual.kind else None)
        is_ours = len(triangles) and theirs.metadata.get(_CHECKSUM) == _checksum(mesh)
        return replace(mesh, texture=theirs.metadata["texture"]) if is_ours else mesh
    mesh = _mesh(theirs.vertices, triangles, visual.vertex_attributes.get("color"))
    if visual.uv is None:
        return mesh
    materials = getattr(visual.material, "materials", [visual.material])
    found = (getattr(m, "image", None) or getattr(m, "baseColorTexture", None) for m in materials)
    images = [image_pixels(image) if image else None for image in found]
    chosen = np.zeros(len(triangles)) if visual.face_materials is None else visual.face_materials
    return _textured(mesh, images, visual.uv[triangles], chosen)


def _from_pyvista(theirs: Any) -> Mesh:
    mesh = _mesh(theirs.points, dataset_triangles(theirs), dataset_colours(theirs))
    fields, cells = theirs.field_data, theirs.cell_data
    if (
        _CHECKSUM not in fields
        or "texcoord" not in cells
        or fields[_CHECKSUM][0] != _checksum(mesh)
    ):
        return mesh
    wraps = tuple((Wrap(u), Wrap(v)) for u, v in fields["texture_wraps"].reshape(-1, 2))
    rows = (np.array(fields[f"texture_{index}"]) for index in range(len(wraps)))
    images = [each.reshape(len(each), -1, 3) for each in rows]
    coordinates = np.array(cells["texcoord"]).reshape(-1, 3, 2)
    return replace(mesh, texture=Texture(images, coordinates, np.array(cells["texnumber"]), wraps))


def _from_open3d(given: Any) -> Mesh:
    theirs = given.to_legacy() if hasattr(given, "to_legacy") else given
    if hasattr(theirs, "points"):
        return _mesh(theirs.points, _NO_TRIANGLES, theirs.colors)
    mesh = _mesh(theirs.vertices, theirs.triangles, theirs.vertex_colors)
    if not theirs.has_triangle_uvs():
        return mesh
    images: list[Colours | None]
    chosen = np.zeros(len(mesh.triangles), int)
    if theirs is given:
        images = [
            None if each.is_empty() else _pixels(each)[::-1].copy() for each in theirs.textures
        ]
        chosen = theirs.triangle_material_ids if theirs.has_triangle_material_ids() else chosen
    else:
        maps = given.material.texture_maps
        images = [_pixels(maps["albedo"].as_tensor().numpy())] if "albedo" in maps else []
    textured = _textured(mesh, images, theirs.triangle_uvs, chosen) if images else mesh
    return textured if mesh.colours is None else replace(mesh, texture=textured.texture)


_CONVERTERS = {
    ("trimesh", "Trimesh"): _from_trimesh,
    ("trimesh", "PointCloud"): _from_trimesh,
    ("trimesh", "Scene"): lambda scene: _from_trimesh(scene.to_mesh()),
    ("pyvista", "PolyData"): _from_pyvista,
    ("pyvista", "PointSet"): lambda points: _from_pyvista(points.cast_to_polydata()),
    ("open3d", "TriangleMesh"): _from_open3d,
    ("open3d", "PointCloud"): _from_open3d,
}
