"""XYZ: a point a line, with x, y and z first."""

import re
from codecs import BOM_UTF8
from dataclasses import replace

from dsm.io.files import Malformed
from dsm.io.meshes.colours import as_colours
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.polygons import point_cloud
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh

# Comments, up to three lines of title or column names, and a count of points.
_HEADER = re.compile(
    rb"(?i)(?:\s++|(?:#|//)[^\r\n]*+)*+(?:(?!nan|inf)[^-+.\d\s][^\r\n]*+\s*+){0,3}"
    rb"(?:(\d{1,30})[ \t]*[\r\n]\s*)?"
)
_SEPARATING_COMMA = re.compile(rb",[ \t]|[,.]\S*,|,\S*\.")


def parse_xyz(data: bytes, source: Source) -> Mesh:
    """The point cloud in an XYZ file. Three more columns of bytes are its colours."""
    if b"\0" in data:
        raise Malformed("it holds binary data, so it is damaged or not an XYZ file")
    text = data.removeprefix(BOM_UTF8).replace(b";", b" ")
    header = _HEADER.match(text)
    assert header  # It matches anything.
    if _SEPARATING_COMMA.search(text[header.end() : header.end() + 200].partition(b"\n")[0]):
        text = text.replace(b",", b" ")
    lines = number_lines(text, start=header.end())
    if header[1] and int(header[1]) != len(lines.counts):
        raise Malformed(
            f"it is cut off or damaged: it claims {int(header[1]):,} points, "
            f"and has {len(lines.counts):,}"
        )
    cloud, width = point_cloud(lines.points()), int(lines.counts[0])
    lines.require(width, "numbers than the first")
    for first in (3, 4, 6) if source.colour else ():  # After nothing, an intensity, or a normal.
        if width - first in (3, 6):
            block = lines.columns(first, 3, "colours")
            if block.min() >= 0 and 1 < block.max() <= 255 and (block == block.round()).all():
                return replace(cloud, colours=as_colours(block))
    return cloud
