"""The images that an OBJ file's materials name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dsm.io.meshes.pictures import MAX_PICTURES, Picture
from dsm.io.meshes.source import Source
from dsm.surface.texture import Wrap

_MAX_BYTES = 2**22
_MAX_LIBRARIES = 20
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_OPTION = re.compile(
    rf"(?i)-(type|imfchan|colorspace)\s+\S+\s+|-([a-z]+)((?:\s+(?:on|off|{_NUMBER})){{1,3}})\s+"
)


@dataclass(frozen=True)
class DiffuseMap:
    """A material's picture, in which a corner lies at its (u, v) times `scale`, plus `offset`."""

    picture: Picture
    scale: tuple[float, float]
    offset: tuple[float, float]


def diffuse_maps(libraries: list[str], source: Source) -> tuple[dict[str, DiffuseMap], list[str]]:
    """The `map_Kd` of each material that has one, and the libraries that cannot be read."""
    maps: dict[str, DiffuseMap] = {}
    lost = []
    for name, path in dict(_files(libraries[:_MAX_LIBRARIES], source)).items():
        lines = _lines(path) if path else None
        if not path or lines is None:
            lost.append(name)
            continue
        material = ""
        for line in lines:
            keyword, rest = [*line.split(None, 1), "", ""][:2]
            if keyword.lower() == "newmtl":
                material = rest.strip()
            elif keyword.lower() == "map_kd" and material not in maps and len(maps) < MAX_PICTURES:
                maps[material] = _diffuse_map(rest[:1000].strip(), path, source)
    return maps, lost


def _lines(path: Path) -> list[str] | None:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            return stream.read(_MAX_BYTES).splitlines()
    except OSError:
        return None


def _diffuse_map(text: str, library: Path, source: Source) -> DiffuseMap:
    options: dict[str, list[str]] = {}
    while option := _OPTION.match(text):
        options[(option[2] or "").lower()] = (option[3] or "").lower().split()
        text = text[option.end() :]

    def pair(name: str, default: float) -> tuple[float, float]:
        given = [float(word) for word in options.get(name, []) if word not in ("on", "off")]
        u, v, *_ = *given, default, default
        return u, v

    name, wrap = text.strip('"'), Wrap.CLAMP if options.get("clamp") == ["on"] else Wrap.REPEAT
    picture = Picture(name, source.find(name, beside=library), (wrap, wrap))
    return DiffuseMap(picture, pair("s", 1.0), pair("o", 0.0))


def _files(libraries: list[str], source: Source) -> Iterator[tuple[str, Path | None]]:
    """A `mtllib` line is one name with spaces, or else several names."""
    for line in libraries:
        whole = source.find(line.strip('"'))
        several = {} if whole else {name: source.find(name) for name in line.split()[:20]}
        yield from several.items() if any(several.values()) else [(line.strip('"'), whole)]
