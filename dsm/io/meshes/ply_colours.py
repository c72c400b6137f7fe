"""A PLY file's colours, and its texture as MeshLab or Artec writes it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Floats, Ints
from dsm.io.meshes.colours import as_colours
from dsm.io.meshes.pictures import MAX_PICTURES, Picture
from dsm.io.meshes.ply_records import Column, Records, corner_lists, side_by_side
from dsm.io.meshes.polygons import fan_triangles
from dsm.io.meshes.source import Source
from dsm.io.meshes.texturing import TextureMap, textured, vertex_map
from dsm.surface.mesh import Mesh

RGB = ("red", "green", "blue")
_CHANNELS = (RGB, tuple(f"diffuse_{name}" for name in RGB), ("r", "g", "b"))
_PLACES = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))
COLOUR_PROPERTIES = {*RGB, *_CHANNELS[1], *_PLACES[0], "texnumber"}
_ARTEC_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")


def coloured(mesh: Mesh, header: bytes, contents: dict[str, Records], source: Source) -> Mesh:
    """The mesh with the file's vertex colours and texture."""
    if (channels := _first_of(contents["vertex"], _CHANNELS)) is not None:
        mesh = replace(mesh, colours=as_colours(channels))
    found = re.findall(rb"(?im)^comment +TextureFile +([^\r\n]*\S)", header)[:MAX_PICTURES]
    names = [name.decode(errors="surrogateescape") for name in found]
    pictures = [Picture(name, source.find(name)) for name in names]
    if "multi_texture_face" in contents:
        return textured(mesh, _artec_map(contents, pictures, source), source)
    return textured(mesh, _meshlab_map(mesh, contents, pictures) if pictures else None, source)


def _meshlab_map(
    mesh: Mesh, contents: dict[str, Records], pictures: list[Picture]
) -> TextureMap | None:
    face = contents.get("face", {})
    polygons, places = corner_lists(face), face.get("texcoord")
    if not (polygons and places):
        on_vertices = _first_of(contents["vertex"], _PLACES)
        return None if on_vertices is None else vertex_map(pictures[0], on_vertices, mesh.triangles)
    sizes, numbers = polygons.sizes(), side_by_side(face, ["texnumber"])
    chosen = np.zeros(len(sizes), int) if numbers is None else numbers[:, 0].astype(int)
    has_places = places.sizes() == 2 * sizes
    if has_places.all():
        return _polygon_map(pictures, places.flat().reshape(-1, 2), sizes, chosen)
    at_corners = np.zeros((sizes.sum(), 2))
    given = places.flat()[np.repeat(has_places, places.sizes())]
    at_corners[np.repeat(has_places, sizes)] = given.reshape(-1, 2)
    return _polygon_map(pictures, at_corners, sizes, np.where(has_places, chosen, -1))


def _artec_map(
    contents: dict[str, Records], pictures: list[Picture], source: Source
) -> TextureMap | None:
    """A record gives face `tn` its corners in image `tx`, which is the file NAME_0, NAME_1..."""
    polygons, records = corner_lists(contents.get("face", {})), contents["multi_texture_face"]
    places = side_by_side(contents.get("multi_texture_vertex", {}), "uv")
    faces, images = side_by_side(records, ["tn"]), side_by_side(records, ["tx"])
    rows = records.get("texture_vertex_indices")
    if not (polygons and rows) or places is None or faces is None or images is None:
        source.note_lost_texture("its texture coordinates are damaged")
        return None
    sizes, faces, images = polygons.sizes(), faces[:, 0].astype(int), images[:, 0].astype(int)
    if not _is_consistent(sizes, faces, rows, len(places)):
        source.note_lost_texture("its texture coordinates are damaged")
        return None
    counts, corners = rows.sizes().astype(int), np.zeros(sizes.sum(), int)
    shifts = (np.cumsum(sizes) - sizes)[faces] - (np.cumsum(counts) - counts)
    corners[np.repeat(shifts, counts) + np.arange(counts.sum())] = rows.flat()
    chosen = np.full(len(sizes), -1)
    chosen[faces] = images
    count = min(int(images.max()) + 1, MAX_PICTURES)
    pictures = pictures or [_artec_picture(number, source) for number in range(count)]
    return _polygon_map(pictures, places.take(corners, axis=0), sizes, chosen)


def _is_consistent(sizes: Ints, faces: Ints, rows: Column, place_count: int) -> bool:
    return bool(
        0 <= faces.min() <= faces.max() < len(sizes)
        and (rows.sizes() == sizes[faces]).all()
        and ((rows.flat() >= 0) & (rows.flat() < place_count)).all()
    )


def _artec_picture(number: int, source: Source) -> Picture:
    stem = f"{source.path.stem}_{number}"
    found = next(filter(None, (source.find(stem + end) for end in _ARTEC_IMAGES)), None)
    return Picture(found.name if found else f"{stem}.png or {stem}.jpg", found)


def _polygon_map(pictures: list[Picture], places: Floats, sizes: Ints, chosen: Ints) -> TextureMap:
    """From the `places` of all the polygons' corners in turn, and each polygon's picture."""
    corners = fan_triangles(np.arange(len(places), dtype=np.int32), sizes)
    own = np.repeat(chosen, np.maximum(sizes.astype(int) - 2, 0))
    return TextureMap(pictures, places.take(corners, axis=0), own)


def _first_of(element: Records, choices: Sequence[Sequence[str]]) -> NDArray[Any] | None:
    tables = (side_by_side(element, names) for names in choices)
    return next((table for table in tables if table is not None), None)
