"""One mesh from the parts of a file that has several, each placed by a matrix."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from dsm.arrays import Colours, Floats, Ints
from dsm.io.files import Malformed
from dsm.io.meshes.pictures import Picture
from dsm.io.meshes.polygons import check_triangle_count, check_vertex_count, point_cloud
from dsm.io.meshes.source import Source
from dsm.io.meshes.texturing import TextureMap, textured
from dsm.surface.mesh import Mesh
from dsm.surface.texture import PLAIN

MAX_NODES = 100_000
_MAX_SHARED_VERTICES = 500_000_000  # Counted once for each part that has them.


@dataclass(frozen=True, eq=False)
class Part:
    """Checked triangles on vertices, which all parts of the same `identity` share."""

    identity: Hashable
    vertices: Floats
    triangles: Ints
    colours: Colours | None = None
    texture: TextureMap | None = None
    matrix: Floats = field(default_factory=lambda: np.eye(4))


def check_part_count(count: int) -> None:
    """Refuse a scene with more nodes than the limit."""
    if count > MAX_NODES:
        raise Malformed(f"it has more than {MAX_NODES:,} parts")


def assemble(found: Iterable[Part], source: Source) -> Mesh:
    """The parts in turn. A mirrored one is wound the other way, to stay right side out."""
    parts: list[Part] = []
    starts: dict[Hashable, int] = {}
    blocks, count, faces, work = [], 0, 0, 0
    for part in found:
        if part.identity not in starts:
            starts[part.identity], count = count, count + len(part.vertices)
            blocks.append(part)
        faces, work = faces + len(part.triangles), work + len(part.vertices)
        if work > _MAX_SHARED_VERTICES:
            raise Malformed("too many of its parts share their vertices: export it as one mesh")
        check_vertex_count(count)
        check_triangle_count(faces)
        if not np.isfinite(part.matrix).all():
            raise Malformed("it is damaged: a transform is not finite")
        parts.append(part)
    if not parts:
        raise Malformed("it has no triangles or points")
    with np.errstate(all="ignore"):
        cloud = point_cloud(_joined([_placed(part) for part in blocks]))
        triangles = _joined([_wound(part, starts[part.identity]) for part in parts])
    colours = _colours(parts, [starts[part.identity] for part in parts], count)
    mesh = replace(cloud, triangles=triangles, colours=colours)
    surfaces = [part for part in parts if len(part.triangles)]
    return textured(mesh, _texture_map(surfaces or blocks), source)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(arrays) if len(arrays) > 1 else np.require(arrays[0], None, "W")


def _placed(part: Part) -> Floats:
    vertices = part.vertices.astype(np.float64, copy=False)
    if (part.matrix == np.eye(4)).all():
        return vertices
    return vertices @ part.matrix[:3, :3].T + part.matrix[:3, 3]


def _wound(part: Part, start: int) -> Ints:
    triangles = part.triangles + start if start else part.triangles
    return triangles[:, ::-1] if _is_mirrored(part) else triangles


def _is_mirrored(part: Part) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.linalg.det(part.matrix[:3, :3]) < 0)


def _texture_map(parts: list[Part]) -> TextureMap | None:
    """The maps of parts that are all surfaces, or all clouds, in turn."""
    if not any(part.texture for part in parts):
        return None
    pictures: list[Picture] = []
    coordinates, chosen = [], []
    for part in parts:
        shape = part.triangles.shape if len(part.triangles) else (len(part.vertices), 1)
        own = part.texture or TextureMap([], np.zeros((*shape, 2)), np.full(shape[0], -1))
        coordinates.append(own.coordinates[:, ::-1] if _is_mirrored(part) else own.coordinates)
        chosen.append(np.where(own.chosen >= 0, own.chosen + len(pictures), -1))
        pictures += own.pictures
    return TextureMap(pictures, _joined(coordinates), _joined(chosen))


def _colours(parts: list[Part], starts: list[int], count: int) -> Colours | None:
    if all(part.colours is None for part in parts):
        return None
    colours, seen = np.full((count, 3), PLAIN, np.uint8), set()
    for part, start in zip(parts, starts, strict=True):
        if part.colours is not None:
            own = part.triangles.ravel() if start in seen else slice(len(part.vertices))
            colours[start:][own] = part.colours[own]
            seen.add(start)
    return colours
