"""The 3D Manufacturing Format, by trimesh: the objects of the build, where it puts them."""

import io
import zipfile
import zlib
from typing import Any

from dsm.io.files import MAX_FILE_BYTES, Malformed, faults_as_damage
from dsm.io.meshes.polygons import vertex_numbers
from dsm.io.meshes.scene import Part, assemble, check_part_count
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, StopIteration, SyntaxError,
)  # fmt: skip


def parse_3mf(data: bytes, source: Source) -> Mesh:
    """The mesh in a 3MF file, with its objects in the order of their definitions."""
    from trimesh.exchange import threemf

    load: Any = threemf.load_3MF
    with faults_as_damage("3MF", *_DAMAGE):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise Malformed(f"it unpacks to over the limit of {MAX_FILE_BYTES / 1e9:.0f} GB")
        scene = load(io.BytesIO(data), postprocess=False)
        check_part_count(len(scene["graph"]))
        order = {name: index for index, name in enumerate(scene["geometry"])}
        items = sorted(scene["graph"], key=lambda item: order[item["geometry"]])
        return assemble(_part(item, scene["geometry"][item["geometry"]]) for item in items)


def _part(item: dict[str, Any], shape: dict[str, Any]) -> Part:
    triangles = vertex_numbers(shape["faces"], len(shape["vertices"]))
    return Part(item["frame_to"], shape["vertices"], triangles, matrix=item["matrix"])
