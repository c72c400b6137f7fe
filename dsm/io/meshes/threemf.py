"""The 3D Manufacturing Format, by trimesh: the objects of the build, where it puts them."""

import io
import zipfile
import zlib
from typing import Any

from dsm.io.files import MAX_FILE_BYTES, Malformed, faults_as_damage
from dsm.io.meshes.polygons import vertex_numbers
from dsm.io.meshes.scene import Part, assemble, check_part_count
from dsm.io.meshes.source import Source
from dsm.io.meshes.threemf_colours import Look, object_looks
from dsm.surface.mesh import Mesh

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, StopIteration, SyntaxError,
)  # fmt: skip


def parse_3mf(data: bytes, source: Source) -> Mesh:
    """The mesh in a 3MF file, with its objects in the order of their definitions."""
    from trimesh.exchange import threemf

    load: Any = threemf.load_3MF
    with faults_as_damage("3MF", *_DAMAGE), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise Malformed(f"it unpacks to over the limit of {MAX_FILE_BYTES / 1e9:.0f} GB")
        scene = load(io.BytesIO(data), postprocess=False)
        check_part_count(len(scene["graph"]))
        shapes = scene["geometry"]
        looks = _looks(archive, list(shapes), source) if source.colour else {}
        order = {name: index for index, name in enumerate(shapes)}
        items = sorted(scene["graph"], key=lambda item: order[item["geometry"]])
        parts = (_part(i, shapes[i["geometry"]], looks.get(i["geometry"])) for i in items)
        return assemble(parts, source)


def _looks(archive: zipfile.ZipFile, names: list[str], source: Source) -> dict[str, Look]:
    from trimesh.exchange import threemf

    root_part: Any = threemf.root_model_path
    try:
        with faults_as_damage("3MF"):
            root = root_part({name.lower(): archive.open(name) for name in archive.namelist()})
            looks = object_looks(archive, root)
            return dict(zip(names, looks, strict=True)) if looks else {}
    except Malformed:
        source.note_lost_texture("its colour or texture properties are damaged")
        return {}


def _part(item: dict[str, Any], shape: dict[str, Any], look: Look | None) -> Part:
    triangles = vertex_numbers(shape["faces"], len(shape["vertices"]))
    colours, texture = look or (None, None)
    return Part(item["frame_to"], shape["vertices"], triangles, colours, texture, item["matrix"])
