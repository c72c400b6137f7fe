"""Landmarks from a table with a row for each point, or for each specimen."""

import math
import re
from dataclasses import replace

import numpy as np

from dsm.io.files import Malformed
from dsm.io.landmarks.cliniface import cliniface_specimen, is_cliniface
from dsm.io.landmarks.columns import Columns, filled_down, find_columns
from dsm.io.landmarks.morphologika import is_morphologika, parse_morphologika
from dsm.io.landmarks.point_text import is_header, is_table_of_points
from dsm.io.landmarks.specimen import Foreign, Specimen, in_lps, labelled, without_marked
from dsm.io.landmarks.wide_columns import WideColumns, find_wide_columns
from dsm.io.tables.cells import (
    SAMPLE_LINES,
    Row,
    is_missing,
    is_number,
    is_units,
    number_in,
    split_rows,
    too_many_cells,
    without_total,
)
from dsm.io.tables.workbook import read_sheets
from dsm.io.tables.writing import plain_text
from dsm.landmarks import Landmarks


def parse_csv(content: str) -> list[Specimen]:
    """The specimens in delimited text."""
    return _specimens(split_rows(content))


def parse_text(content: str) -> list[Specimen]:
    """A Morphologika file or a table, unless the text is mostly other things than points."""
    if is_morphologika(content):
        return parse_morphologika(content)
    if not is_table_of_points(content):
        raise Foreign("it is not a table of points")
    return parse_csv(content)


def parse_xlsx(data: bytes) -> list[Specimen]:
    """The specimens of each sheet of landmarks. Where there are several, a sheet's name counts."""
    sheets = read_sheets(data)
    headed = {name: rows for name, rows in sheets.items() if _has_header(rows)}
    found: dict[str, list[Specimen]] = {}
    for name, rows in (headed or sheets).items():
        try:
            found[name] = _specimens(rows)
        except Foreign:
            continue
        except Malformed as error:
            raise Malformed(f"in the sheet {name!r}, {error}") from None
    if not found:
        raise Foreign("no row of any sheet holds two or three coordinates")
    return [
        replace(each, name=each.name or (name if len(found) > 1 else ""))
        for name, specimens in found.items()
        for each in specimens
    ]


def _has_header(rows: list[Row]) -> bool:
    return any(is_header(",".join(row.cells)) for row in rows[:SAMPLE_LINES])


def _specimens(rows: list[Row]) -> list[Specimen]:
    if is_cliniface(rows):
        return [cliniface_specimen(rows)]
    if wide := find_wide_columns(rows):
        return _row_each(*wide)
    columns, body = find_columns(rows)
    rows = without_total(_point_rows(body, columns))
    points = [_point(row, columns) for row in rows]
    _check_decimal_marks(rows, columns.axes)
    array = in_lps(without_marked(np.array(points)), columns.system or "LPS")
    names = [""] * len(rows) if columns.specimen is None else filled_down(rows, columns.specimen)
    members: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        members.setdefault(plain_text(name), []).append(index)
    if "" in members and len(members) > 1:
        raise Malformed(f"line {rows[0].line} does not say which specimen it belongs to")
    return [
        Specimen(Landmarks(_labels([rows[n] for n in indices], columns), array[indices]), name)
        for name, indices in members.items()
    ]


def _row_each(wide: WideColumns, body: list[Row]) -> list[Specimen]:
    """The specimens of a table with a row for each."""
    axes = [column for point in wide.points for column in point]
    rows = without_total([row for row in body if not is_units([row.cell(c) for c in axes])])
    _check_decimal_marks(rows, axes)
    specimens = []
    for row in rows:
        _check_width(row, wide.width)
        name = "" if wide.specimen is None else plain_text(row.cell(wide.specimen))
        if wide.specimen is not None and not name:
            if all(is_missing(row.cell(column)) for column in axes):
                continue
            raise Malformed(f"line {row.line} does not say which specimen it belongs to")
        if len(row.cells) <= max(axes):
            raise Malformed(f"line {row.line} is cut off: it has fewer cells than the header")
        points = [_coordinates(row, point) for point in wide.points]
        specimens.append(Specimen(labelled(without_marked(np.array(points)), wide.labels), name))
    return specimens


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
    if is_number(row.cell(columns.axes[0])):
        return False
    cells = [row.cell(column) for column in columns.axes]
    is_nameless = columns.label is not None and not row.cell(columns.label)
    is_blank = not any(row.cells) or (is_nameless and all(map(is_missing, cells)))
    return is_blank or is_units(cells)


def _is_bare_label(row: Row, last: Row, columns: Columns) -> bool:
    """A label alone is an unplaced point, but on the last line it may be a note or a cut."""
    has_numbers = re.search(r"\d[\s,;]+-?\d", row.cells[0])
    return columns.label == 0 and row.line < last.line and not has_numbers


def _point(row: Row, columns: Columns) -> list[float]:
    _check_width(row, columns.width)
    if columns.defined is not None and row.cell(columns.defined) == "0":
        return [math.nan] * len(columns.axes)
    return _coordinates(row, columns.axes)


def _check_width(row: Row, width: int) -> None:
    if any(map(is_number, row.cells[width:])):
        raise too_many_cells(row)


def _coordinates(row: Row, axes: list[int]) -> list[float]:
    cells = [row.cell(column) for column in axes]
    point = list(map(number_in, cells))
    if all(map(math.isfinite, point)) or all(map(is_missing, cells)):
        return point
    wrong = list(map(math.isfinite, point)).index(False)
    axis, cell = "xyz"[wrong], cells[wrong]
    if is_missing(cell):
        raise Malformed(f"line {row.line} has no {axis}; give all coordinates or none")
    raise Malformed(f"line {row.line} has {cell[:60]!r} for {axis}, which is not a number")


def _check_decimal_marks(rows: list[Row], axes: list[int]) -> None:
    """Where both marks occur, one of them may group thousands."""

    def first_with(mark: str) -> str:
        marked = (row for row in rows if mark in "".join(row.cells))
        cells = ((row.line, row.cell(column)) for row in marked for column in axes)
        return next((f"line {n} has {c!r}" for n, c in cells if mark in c and is_number(c)), "")

    if (comma := first_with(",")) and (point := first_with(".")):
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
