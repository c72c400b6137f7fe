"""Writing binary glTF, by trimesh."""

from typing import Any

import numpy as np

from dsm.io.meshes.colours import srgb_to_linear
from dsm.io.meshes.gltf import POINTS
from dsm.io.meshes.vertex_values import VertexValues, stored_vertices
from dsm.surface.mesh import Mesh

_SKIN = {"pbrMetallicRoughness": {"metallicFactor": 0}, "doubleSided": True}
_COLOURS = "_colours"  # No value's name, as those are in capitals.


def encode_glb(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of a GLB file. A value called `seen` becomes the attribute `_SEEN`.

    glTF has single precision only, so a mesh far from the origin is stored about its centre.
    """
    import trimesh

    is_finite, is_cloud = np.isfinite(mesh.vertices).all(axis=1), not len(mesh.triangles)
    placement = np.eye(4)
    if stored_vertices(mesh).itemsize == 8:
        placement[:3, 3] = np.median(mesh.vertices[is_finite], axis=0)
    positions = (mesh.vertices - placement[:3, 3]).astype(np.float32)
    bounded = positions[is_finite] if is_finite.any() else np.zeros((1, 3))

    def finish(tree: dict[str, Any]) -> None:
        """Matt skin in place of glTF's default metal, and finite bounds, as JSON has no NaN."""
        (primitive,) = tree["meshes"][0]["primitives"]
        tree["materials"], primitive["material"] = [_SKIN], 0
        for accessor in tree["accessors"]:
            accessor.pop("min", None)
            accessor.pop("max", None)
        bounds = {"min": bounded.min(axis=0).tolist(), "max": bounded.max(axis=0).tolist()}
        tree["accessors"][primitive["attributes"]["POSITION"]] |= bounds
        if mesh.colours is not None:
            primitive["attributes"]["COLOR_0"] = primitive["attributes"].pop(_COLOURS)
        if is_cloud:
            primitive["mode"] = POINTS
            del primitive["indices"]

    values: dict[str, Any] = {
        f"_{name.upper()}": each.astype(np.float32) for name, each in vertex_values.items()
    }
    if mesh.colours is not None:  # glTF's are linear, and trimesh's own bytes too coarse for that.
        values[_COLOURS] = srgb_to_linear(mesh.colours).astype(np.float32)
    faces = [[0, 0, 0]] if is_cloud else mesh.triangles  # trimesh's own clouds hold no values.
    surface = trimesh.Trimesh(positions, faces, vertex_attributes=values, process=False)
    scene: Any = trimesh.Scene()
    scene.add_geometry(surface, "surface", "surface", transform=placement)
    return bytes(scene.export(file_type="glb", include_normals=False, tree_postprocessor=finish))
