"""The colours and textures of 3MF's Materials and Properties Extension, which trimesh skips."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np

from dsm.arrays import Colours, Floats, Ints
from dsm.io.meshes.colours import corner_colours
from dsm.io.meshes.pictures import Picture
from dsm.io.meshes.texturing import TextureMap
from dsm.surface.texture import Wrap

_WRAPS = {
    "wrap": Wrap.REPEAT,
    "mirror": Wrap.MIRROR,
}  # The others, clamp and none, end at the edge.
_PART = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"

Look = tuple[Colours | None, TextureMap | None]


@dataclass(frozen=True, eq=False)
class _Group:
    """Properties by index: (n, 2) places in a `picture`, or else (n, 3) colours."""

    values: Floats | Colours
    picture: Picture | None = None


def object_looks(archive: zipfile.ZipFile, root_part: str) -> list[Look]:
    """The look of each object that has a mesh, in trimesh's order. Empty if none has any."""
    from lxml import etree

    members = {name.lower(): name for name in archive.namelist()}
    models = {key: archive.read(members[key]) for key in members if key.endswith(".model")}
    if not any(b"texture2dgroup" in text or b"colorgroup" in text for text in models.values()):
        return []
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    parts, looks = [root_part], []
    for part in parts:  # It grows, as components name others.
        model = etree.fromstring(archive.read(members[part]), parser)
        groups = dict(_groups(model, archive, members))
        for each in model.iter("{*}object"):
            if each.find("{*}mesh") is not None:
                looks.append(_look(each, groups))
            named = (c.get(_PART, part).strip("/").lower() for c in each.iter("{*}component"))
            parts += [name for name in dict.fromkeys(named) if name in members.keys() - parts]
    return looks


def _groups(
    model: Any, archive: zipfile.ZipFile, members: dict[str, str]
) -> Iterator[tuple[int, _Group]]:
    pictures, groups = {}, {}
    for image in model.iter("{*}texture2d"):
        name = image.attrib["path"].lstrip("/")
        member = members.get(name.lower()) or members.get(unquote(name).lower())
        u, v = (_WRAPS.get(image.get(f"tilestyle{axis}", "wrap"), Wrap.CLAMP) for axis in "uv")
        pictures[image.get("id")] = Picture(name, archive.read(member) if member else None, (u, v))
    for group in model.iter("{*}texture2dgroup"):
        places = [(each.get("u"), each.get("v")) for each in group.iter("{*}tex2coord")]
        groups[group.get("id")] = _Group(np.array(places, float), pictures[group.get("texid")])
    for group in model.iter("{*}colorgroup"):
        colours = [list(bytes.fromhex(c.get("color")[1:7])) for c in group.iter("{*}color")]
        groups[group.get("id")] = _Group(np.array(colours, np.uint8))
    for layers in model.iter("{*}multiproperties"):
        known = [
            (k, groups[id_]) for k, id_ in enumerate(layers.get("pids").split()) if id_ in groups
        ]
        if known:  # The top layer shows. An index that is left out is 0.
            layer, top = known[-1]
            lists = (each.get("pindices").split() for each in layers.iter("{*}multi"))
            rows = [int(each[layer]) if layer < len(each) else 0 for each in lists]
            groups[layers.get("id")] = _Group(top.values[rows], top.picture)
    return ((int(id_), group) for id_, group in groups.items())


def _look(shape: Any, groups: dict[int, _Group]) -> Look:
    table = np.array([_row(each, shape) for each in shape.iter("{*}triangle")], int).reshape(-1, 7)
    corners, owners, indices = table[:, :3], table[:, 3], table[:, 4:]
    coordinates, chosen = np.zeros((len(table), 3, 2), np.float32), np.full(len(table), -1)
    pictures: list[Picture] = []
    painted: list[tuple[Ints, Any]] = []
    for id_ in sorted(groups.keys() & set(np.unique(owners).tolist())):
        group, own = groups[id_], owners == id_
        if group.picture:
            coordinates[own], chosen[own] = group.values[indices[own]], len(pictures)
            pictures.append(group.picture)
        else:
            painted.append((corners[own].ravel(), group.values[indices[own].ravel()]))
    colours = None
    if painted:
        count = sum(1 for _ in shape.iter("{*}vertex"))
        vertices, values = map(np.concatenate, zip(*painted, strict=True))
        colours = corner_colours(count, vertices, values)
    return colours, TextureMap(pictures, coordinates, chosen) if pictures else None


def _row(triangle: Any, shape: Any) -> tuple[int, ...]:
    """Its vertices, its group, and its corners' indices there. The object's are the default."""
    get = triangle.get
    first = get("p1") or shape.get("pindex", 0)
    group = get("pid") or shape.get("pid", -1)
    row = get("v1"), get("v2"), get("v3"), group, first, get("p2", first), get("p3", first)
    return tuple(map(int, row))
