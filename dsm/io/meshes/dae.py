"""COLLADA, by pycollada: the meshes of the scene, where it puts them.

trimesh reads it with the same library, but gives each triangle vertices of its own.
"""

import io
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import numpy as np
from defusedxml.ElementTree import fromstring

from dsm.arrays import Colours, Floats
from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.colours import as_colours, corner_colours
from dsm.io.meshes.pictures import Picture
from dsm.io.meshes.polygons import vertex_numbers
from dsm.io.meshes.scene import Part, assemble, check_part_count
from dsm.io.meshes.source import Source
from dsm.io.meshes.texturing import TextureMap, picture_map
from dsm.surface.mesh import Mesh
from dsm.surface.texture import Wrap

_WRAPS = {"WRAP": Wrap.REPEAT, "MIRROR": Wrap.MIRROR}  # The others end at the edge.


def parse_dae(data: bytes, source: Source) -> Mesh:
    """The mesh in a DAE file."""
    import collada

    damage = SyntaxError, RuntimeError, collada.DaeError
    with faults_as_damage("COLLADA", *damage), np.errstate(all="ignore"):
        missing = _checked_arrays(data)
        scene = collada.Collada(io.BytesIO(data)).scene
        return assemble(_parts(scene.nodes if scene else [], missing, source), source)


def _checked_arrays(data: bytes) -> dict[str, list[int]]:
    """Where each source has NaN, which pycollada makes 0. It also ignores the counts.

    Parsing here first refuses XML entities.
    """
    missing = {}
    for holder in fromstring(data).iterfind(".//{*}mesh/{*}source[{*}float_array]"):
        array = holder.findall("{*}float_array")[0]
        text = (array.text or "").lower()
        words = text.split()
        count, found = int(array.attrib["count"]), len(words)
        if found != count:
            raise Malformed(f"it is damaged: an array has {found:,} numbers, not {count:,}")
        if "nan" in text:
            missing[f"#{holder.get('id')}"] = [k for k, word in enumerate(words) if "nan" in word]
    return missing


def _parts(roots: list[Any], missing: dict[str, list[int]], source: Source) -> Iterator[Part]:
    from collada import lineset, scene

    waiting, count = [(node, np.eye(4)) for node in reversed(roots)], 0
    while waiting:
        node, matrix = waiting.pop()
        check_part_count(count := count + 1)
        if isinstance(node, scene.Node):
            waiting += [(child, matrix @ node.matrix) for child in reversed(node.children)]
        elif isinstance(node, scene.ControllerNode):
            raise Malformed("it has a skinned or morphed mesh: export it as a plain one")
        elif isinstance(node, scene.GeometryNode):
            for primitive in node.geometry.primitives:
                if len(primitive) and not isinstance(primitive, lineset.LineSet):
                    primitive.vertex.flat[missing.get(_positions(primitive), [])] = np.nan
                    yield _part(node, count, primitive, matrix, source)


def _part(node: Any, number: int, primitive: Any, matrix: Floats, source: Source) -> Part:
    faces = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
    triangles = vertex_numbers(faces.vertex_index, len(faces.vertex))
    colours = texture = None
    if source.colour:
        colours, texture = _colours(faces), _texture(node, faces, source)
    return Part((number, _positions(faces)), faces.vertex, triangles, colours, texture, matrix)


def _positions(primitive: Any) -> str:
    """The name of the source of its vertices."""
    return str(primitive.sources["VERTEX"][0][2])


def _colours(faces: Any) -> Colours | None:
    if not faces.sources.get("COLOR"):
        return None
    column, *_, values = faces.sources["COLOR"][0]
    at_corners = as_colours(values.data[:, :3])[faces.index[:, :, column].ravel()]
    return corner_colours(len(faces.vertex), faces.vertex_index.ravel(), at_corners)


def _texture(node: Any, faces: Any, source: Source) -> TextureMap | None:
    binding = next((each for each in node.materials if each.symbol == faces.material), None)
    if not binding or not faces.texcoordset:
        return None
    effect = binding.target.effect
    use = next(
        (each for each in (effect.diffuse, effect.emission) if hasattr(each, "sampler")), None
    )
    if use is None:
        return None
    wanted = [number for name, _, number in binding.inputs if name == use.texcoord]
    sets = [number for _, _, _, number, _ in faces.sources["TEXCOORD"]]
    column = sets.index(wanted[0]) if wanted and wanted[0] in sets else 0
    name = use.sampler.surface.image.path.removeprefix("file://")
    modes = (use.sampler.xmlnode.findtext(f".//{{*}}wrap_{axis}", "WRAP") for axis in "st")
    u, v = (_WRAPS.get(mode.strip(), Wrap.CLAMP) for mode in modes)
    picture = Picture(unquote(name), source.find(unquote(name)) or source.find(name), (u, v))
    return picture_map(picture, faces.texcoordset[column][faces.texcoord_indexset[column]])
