"""3D Slicer's older point lists."""

import math

import numpy as np

from dsm.io.files import Malformed
from dsm.io.landmarks.lines import Line, check_count, coordinate, count_in
from dsm.io.landmarks.specimen import Specimen, in_lps, labelled
from dsm.io.tables.cells import Row, split_by, text_lines

# Slicer goes by these columns, whatever the header says. Slicer 3 had label,x,y,z,sel,vis.
_LABEL, _STATUS = 11, 14
_UNPLACED = ("0", "1", "3")  # The states undefined, preview and missing. 2 is defined.
_SYSTEMS = {"0": "RAS", "1": "LPS", "2": "IJK"}


def parse_fcsv(content: str) -> list[Specimen]:
    """The points in LPS. A file that names no system is from before Slicer used LPS."""
    # Slicer on Linux keeps the CR of a Windows file, and writes it back in mid-line.
    lines = text_lines(content.replace("\r,", ","))
    header = {
        key.strip("# ").lower(): Line(number, value.strip().rstrip(","))
        for number, line in enumerate(lines, 1)
        if line.startswith("#")
        for key, _, value in [line.partition("=")]
    }
    body = ["\n" if line.startswith("#") else line for line in lines]
    rows = [row for row in split_by(body, ",") if any(row.cells)]
    if count := header.get("numpoints"):
        check_count(len(rows), count_in(count, count.text), "points")
    is_modern = "markups fiducial file version" in header
    needed = _LABEL + 1 if is_modern else 4
    for row in rows:
        if len(row.cells) < needed and (len(row.cells) != len(rows[0].cells) or len(row.cells) < 4):
            raise Malformed(f"line {row.line} is cut off, or is not separated by commas")
    system = header.get("coordinatesystem", Line(0, "RAS")).text.upper()
    points = np.array(list(map(_position, rows))).reshape(-1, 3)
    labels = [row.cell(_LABEL if is_modern or len(row.cells) > _LABEL else 0) for row in rows]
    landmarks = labelled(in_lps(points, _SYSTEMS.get(system, system)), labels)
    return [Specimen(landmarks)]


def _position(row: Row) -> list[float]:
    if row.cell(_STATUS) in _UNPLACED:
        return [math.nan] * 3
    return [coordinate(cell, row.line) for cell in row.cells[1:4]]
