"""Landmarks from a table with a row for each point."""

import math
import re

import numpy as np

from dsm.io.cells import Row, is_missing, is_number, split_rows, to_number
from dsm.io.files import Malformed
from dsm.io.landmarks.columns import Columns, find_columns
from dsm.io.landmarks.specimen import Specimen
from dsm.io.table import plain_text
from dsm.landmarks import Landmarks

_UNIT = re.compile(r"(?i)[(\[]?([mcµu]?m|px|pixels?)[)\]]?")
_TOTAL = re.compile(r"(?i)(totals?|sum):?")


def parse_csv(data: bytes) -> list[Specimen]:
    """The landmarks in delimited text."""
    columns, body = find_columns(split_rows(data))
    rows = _point_rows(body, columns)
    points = [_point(row, columns) for row in rows]
    _check_decimal_marks(rows, columns)
    if _TOTAL.fullmatch(rows[-1].cell(0)) and _is_sum(points[-1], points[:-1]):
        del rows[-1], points[-1]
    return [Specimen(Landmarks(_labels(rows, columns), np.array(points)))]


def _point_rows(body: list[Row], columns: Columns) -> list[Row]:
    """The rows that stand for a point, placed or not."""
    rows = [row for row in body if not _is_filler(row, columns)]
    if not rows:
        raise Malformed("it has a header and no landmarks")
    for row in body:
        if len(row.cells) == 1 and row.cells[0] and not _is_bare_label(row, rows[-1], columns):
            raise Malformed(
                f"line {row.line} holds only {row.cells[0][:60]!r}; "
                "delete it, or give it coordinates or NA, separated as on the other lines"
            )
        # Without labels only its position names a point, so a gap must be certain.
        is_gap = len(row.cells) > 1 and not any(row.cells) and row.line < rows[-1].line
        if is_gap and columns.label is None:
            raise Malformed(
                f"line {row.line} may be an empty row or a point that was not placed; "
                "delete it, or write NA for each coordinate"
            )
    return rows


def _is_filler(row: Row, columns: Columns) -> bool:
    """An empty row, one of units such as "(mm),(mm)", or one with neither label nor position."""
    cells = [row.cell(column) for column in columns.axes]
    is_nameless = columns.label is not None and not row.cell(columns.label)
    is_blank = not any(row.cells) or (is_nameless and all(map(is_missing, cells)))
    return is_blank or all(map(_UNIT.fullmatch, cells))


def _is_sum(last: list[float], above: list[list[float]]) -> bool:
    return len(above) > 1 and np.allclose(last, np.nansum(above, axis=0), rtol=1e-3)


def _is_bare_label(row: Row, last: Row, columns: Columns) -> bool:
    """A label alone is an unplaced point, but on the last line it may be a note or a cut."""
    has_numbers = re.search(r"\d[\s,;]+-?\d", row.cells[0])
    return columns.label == 0 and row.line < last.line and not has_numbers


def _point(row: Row, columns: Columns) -> list[float]:
    if any(map(is_number, row.cells[columns.width :])):
        raise Malformed(
            f"line {row.line} has more cells than the header; "
            "put quotes round any cell that holds the separator"
        )
    cells = [row.cell(column) for column in columns.axes]
    if all(map(is_missing, cells)):
        return [math.nan] * len(cells)
    for axis, cell in zip("xyz", cells, strict=False):
        if is_missing(cell):
            raise Malformed(f"line {row.line} has no {axis}; give all coordinates or none")
        if not is_number(cell) or math.isinf(to_number(cell)):
            raise Malformed(f"line {row.line} has {cell[:60]!r} for {axis}, which is not a number")
    return [to_number(cell) for cell in cells]


def _check_decimal_marks(rows: list[Row], columns: Columns) -> None:
    """Where both marks occur, one of them may group thousands."""
    cells = [(row.line, row.cell(column)) for row in rows for column in columns.axes]
    point, comma = (
        next(
            (f"line {n} has {cell!r}" for n, cell in cells if mark in cell and is_number(cell)), ""
        )
        for mark in ".,"
    )
    if point and comma:
        raise Malformed(f"{point} and {comma}; use one decimal mark, and none for thousands")


def _labels(rows: list[Row], columns: Columns) -> tuple[str, ...]:
    lines: dict[str, int] = {}
    for number, row in enumerate(rows, 1):
        given = "" if columns.label is None else plain_text(row.cell(columns.label))
        label = given or str(number)
        if label in lines:
            raise Malformed(f"line {row.line} repeats the label {label!r} of line {lines[label]}")
        lines[label] = row.line
    return tuple(lines)
