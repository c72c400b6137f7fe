"""Which columns hold the landmarks, in a table with a row for each specimen."""

import re
from dataclasses import dataclass

from dsm.io.files import Malformed
from dsm.io.landmarks.columns import specimen_column, words_of
from dsm.io.tables.cells import SAMPLE_LINES, Row, is_number
from dsm.io.tables.writing import plain_text

_FEWEST_POINTS = 3  # Two may be a position and a normal.
_UNIT = re.compile(r"\s*[(\[]\w+[)\]]$|(?<=[xyzXYZ])_[mc]?m$")
_HEADINGS = (
    re.compile(r"(?P<label>)(?P<axis>[xyzXYZ])"),
    re.compile(r"(?P<label>.*?[^\W_]\)?)([\s._:-]+|(?<=\d)|(?<=[a-z])(?=[XYZ]))(?P<axis>[xyzXYZ])"),
    re.compile(r"(?P<axis>[xyzXYZ])([\s._:-]+|(?=\d))(?P<label>.+)"),
)
_LONGEST_HEADING = 200  # characters
_ID_HEADING = re.compile(r"(.* )?(id|name)")

_Point = tuple[str, dict[str, int]]  # a label, and the column of each axis


@dataclass(frozen=True)
class WideColumns:
    """Each landmark's label and its columns in the order x, y, z, and the column of names."""

    labels: list[str]
    points: list[list[int]]
    specimen: int | None
    width: int


def find_wide_columns(rows: list[Row]) -> tuple[WideColumns, list[Row]] | None:
    """The columns and the rows below the header, if that has x and y for several landmarks."""
    for index, row in enumerate(rows[:SAMPLE_LINES]):
        if len(row.cells) < 2 * _FEWEST_POINTS or row.has_point:
            continue
        found = [(label, axes) for label, axes in _points(row) if {"x", "y"} <= axes.keys()]
        if len(found) >= _FEWEST_POINTS and not _is_long(found):
            body = [each for each in rows[index + 1 :] if any(each.cells) and not each.is_comment]
            return _columns(rows[index - 1] if index else Row(0, []), row, found, body), body
    return None


def _columns(above: Row, header: Row, found: list[_Point], body: list[Row]) -> WideColumns:
    """Labels are in the headings, or else in the row `above` them."""
    if len({len(axes) for _, axes in found}) > 1:
        raise Malformed(f"line {header.line} has a z for some landmarks and not for others")
    points = [[axes[axis] for axis in sorted(axes)] for _, axes in found]
    labels = [label for label, _ in found]
    if not all(labels):
        labels = [next(filter(None, map(above.cell, point)), "") for point in points]
    headings = [words_of(cell or above.cell(c)) for c, cell in enumerate(header.cells)]
    if body and all(_has_row_name(row, headings, points) for row in body):
        headings, points = ["", *headings], [[column + 1 for column in each] for each in points]
    specimen = _specimen(headings, {column for each in points for column in each}, body)
    return WideColumns(labels if all(labels) else [], points, specimen, len(headings))


def _has_row_name(row: Row, headings: list[str], points: list[list[int]]) -> bool:
    """R's write.table starts each row of a matrix with a name that has no heading."""
    count = sum(map(len, points))
    is_matrix = points[0][0] == 0 and not any(headings[count:])
    is_name = row.cells[0].isdecimal() or not is_number(row.cells[0])
    return is_matrix and is_name and (is_number(row.cell(count)) or row.cell(count) == "NA")


def _points(header: Row) -> list[_Point]:
    """Each label with the column of each of its axes. A repeated axis starts a new point."""
    points: list[_Point] = []
    latest: dict[str, dict[str, int]] = {}
    for column, cell in enumerate(header.cells):
        heading = _UNIT.sub("", plain_text(cell)) if len(cell) < _LONGEST_HEADING else ""
        if match := next(filter(None, (each.fullmatch(heading) for each in _HEADINGS)), None):
            label, axis = match["label"], match["axis"].lower()
            if label not in latest or axis in latest[label]:
                latest[label] = {}
                points.append((label, latest[label]))
            latest[label][axis] = column
    return points


def _is_long(points: list[_Point]) -> bool:
    """Whether these are one position with its normal and the like, unlike pandas's x, x.1, x.2."""
    labels = [label.lower() for label, _ in points]
    plain = [label for label in labels if label in ("", "pos", "position")]
    return len(plain) == 1 and not any(map(str.isdecimal, labels))


def _specimen(headings: list[str], axes: set[int], body: list[Row]) -> int | None:
    """The column headed as names, or else the first before the points that tells rows apart."""
    others = [c for c in range(len(headings)) if c not in axes and any(r.cell(c) for r in body)]
    if (named := specimen_column(headings, others, body)) is not None:
        return named
    distinct = [c for c in others if len({row.cell(c) for row in body}) == len(body)]
    ranked = [c for c in others if _ID_HEADING.fullmatch(headings[c])]
    ranked.sort(key=lambda c: c not in distinct)
    ranked += (c for c in distinct if not all(is_number(row.cell(c)) for row in body))
    return next(iter(ranked + [c for c in distinct if c < min(axes)]), None)
