"""The images that an OBJ file's materials name."""

import re
from collections.abc import Iterator
from pathlib import Path

from dsm.io.meshes.colours import MAX_PICTURES, Picture
from dsm.io.meshes.source import Source

_MAX_BYTES = 2**22
_MAX_LIBRARIES = 20
_OPTIONS = re.compile(r"(-(type|imfchan)\s+\S+\s+|-[a-z]+(\s+(on|off|[-+.\d][-+.\de]*))+\s+)*")


def material_pictures(libraries: list[str], source: Source) -> dict[str, Picture]:
    """For each material that has a diffuse texture, its image file, or None if that is missing."""
    pictures: dict[str, Picture] = {}
    for path in dict.fromkeys(_files(libraries[:_MAX_LIBRARIES], source)):
        try:
            with path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
                lines = stream.read(_MAX_BYTES).splitlines()
        except OSError:
            continue
        material = ""
        for line in lines:
            keyword, rest = [*line.split(None, 1), "", ""][:2]
            if keyword.lower() == "newmtl":
                material = rest.strip()
            elif keyword.lower() == "map_kd" and material not in pictures:
                name = _OPTIONS.sub("", rest[:1000], count=1).strip().strip('"')
                pictures[material] = source.find(name, beside=path)
            if len(pictures) >= MAX_PICTURES:
                return pictures
    return pictures


def _files(libraries: list[str], source: Source) -> Iterator[Path]:
    """A `mtllib` line is one name with spaces, or else several names."""
    for line in libraries:
        whole = source.find(line.strip('"'))
        yield from [whole] if whole else filter(None, map(source.find, line.split()[:20]))
