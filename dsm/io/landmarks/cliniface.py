"""The CSV file that Cliniface exports: a line about the scan, counts, landmarks and measures."""

import numpy as np

from dsm.io.files import Malformed
from dsm.io.landmarks.lines import check_count, coordinate
from dsm.io.landmarks.specimen import Specimen, labelled
from dsm.io.tables.cells import Row, is_number
from dsm.landmarks import with_side

_LATERALS = ("L", "R", "M")


def is_cliniface(rows: list[Row]) -> bool:
    """Whether a line of counts is followed by a landmark's number, name and side."""
    filled = [row for row in rows if any(row.cells)]
    counts = list(filter(None, filled[1].cells)) if len(filled) > 2 else []
    return len(counts) > 2 and all(map(str.isdecimal, counts)) and _is_landmark(filled[2])


def cliniface_specimen(rows: list[Row]) -> Specimen:
    """Its landmarks, with labels such as exocanthion_r."""
    _, counts, *rest = (row for row in rows if any(row.cells))
    count = int(next(filter(None, counts.cells))[:18])
    marks = rest[:count]
    check_count(len(marks), count, "landmarks")
    for row in marks:
        if not _is_landmark(row):
            raise Malformed(f"line {row.line} is cut off, or is not one of its {count} landmarks")
    points = [[coordinate(cell, row.line) for cell in row.cells[3:6]] for row in marks]
    labels = [with_side("_".join(row.cell(1).lower().split()), row.cell(2)) for row in marks]
    return Specimen(labelled(np.array(points), labels))


def _is_landmark(row: Row) -> bool:
    has_point = all(is_number(row.cell(column)) for column in (3, 4, 5))
    return row.cell(0).isdecimal() and row.cell(2) in _LATERALS and has_point
