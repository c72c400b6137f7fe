"""Which rows and columns of a table hold the landmarks."""

import re
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from dsm.io.files import Malformed
from dsm.io.landmarks.specimen import Foreign
from dsm.io.tables.cells import SAMPLE_LINES, Row, is_missing, is_number
from dsm.landmarks import is_side, with_side

# Patterns for a heading's words in lower case, best first: "x" beats "normal x".
_AXIS_HEADINGS = (
    r"(?:pos|position|coord|coordinate)? ?([xyz]) ?(?:pos|coord|[mcµu]?m|px)?",
    r"(?:.* )?([xyz])\d*(?: .*)?",
)
_LABEL_HEADINGS = (
    r"(landmark |point )?labels?",
    r"(landmark|point) ?name",
    r"landmarks?|lm",
    r"names?",
    r"points?|markers?",
    r"(landmark |point )?(id|number|no|index)",
)
_SPECIMEN_HEADINGS = (
    r"(scan|mesh|file|image|photo) ?(name|id|file)?",
    r"(specimen|subject|individual|patient|participant|sample|case) ?(name|id|no|number|code)?",
)
_SIDE_HEADING = re.compile(r"(landmark |point |body )?(side|lateral|laterality)|l ?r|left right")
# The axes of the tables that 3D Slicer exports.
_SYSTEMS = ("LPS", "RAS")
# A number run into other text, as in "nose: 1.5" or "1.5;".
_BURIED_NUMBER = re.compile(r"\d\.\d|[:;=(\[]\s*-?\d|\d[;)\]]")
_MOST_NAME_COLUMNS = 6
_ADD_HEADER = "add a header such as label,x,y,z"


@dataclass(frozen=True)
class Columns:
    """Where each row has its coordinates and its label, and how many columns the table has.

    A table of several specimens has a column for their names. Slicer's tables have an anatomical
    `system`, and a column that is 1 where a point is `defined`.
    """

    axes: list[int]
    label: int | None
    width: int
    specimen: int | None = None
    system: str = ""
    defined: int | None = None


def find_columns(rows: list[Row]) -> tuple[Columns, list[Row]]:
    """The columns, by the header or else by their content, and the rows below any title."""
    for index, row in enumerate(rows):
        if index > SAMPLE_LINES and not row.is_comment:
            break
        headings = list(map(words_of, row.cells))
        if (system := "".join(headings[1:4]).upper()) in _SYSTEMS:
            defined = headings.index("defined") if "defined" in headings else None
            return Columns([1, 2, 3], 0, len(headings), None, system, defined), rows[index + 1 :]
        for pattern in _AXIS_HEADINGS:
            names = [match[1] if (match := re.fullmatch(pattern, h)) else "" for h in headings]
            if "x" in names and "y" in names and not row.has_point:
                if any(names.count(axis) > 1 for axis in "xyz"):
                    raise Malformed(f"line {row.line} names a coordinate twice")
                body = [each for each in rows[index + 1 :] if not each.is_comment]
                return _by_header(headings, names, body)
    return _by_content([row for row in rows if not row.is_comment])


def words_of(heading: str) -> str:
    """A heading in lower case, with spaces for its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", heading.lower()))


def specimen_column(headings: list[str], candidates: list[int], body: list[Row]) -> int | None:
    """The column whose heading says that it names scans, or else subjects."""
    named = [c for p in _SPECIMEN_HEADINGS for c in candidates if re.fullmatch(p, headings[c])]
    return _first_varied(body, named)


def _by_header(headings: list[str], names: list[str], body: list[Row]) -> tuple[Columns, list[Row]]:
    points = [row for row in body if row.has_point]
    if points and all(_has_row_name(row, names) for row in points):
        headings, names = ["", *headings], ["", *names]
    axes = [names.index(axis) for axis in "xyz" if axis in names]
    others = [c for c in range(len(names)) if c not in axes and any(r.cell(c) for r in body)]
    side = next((c for c in others if _SIDE_HEADING.fullmatch(headings[c])), None)
    specimen = specimen_column(headings, others, body)
    if specimen is not None and len(set(filled_down(points, specimen))) == len(points) > 1:
        specimen = None  # It names the points.
    else:
        others = [c for c in others if specimen_column(headings, [c], []) is None]
    named = [c for pattern in _LABEL_HEADINGS for c in others if re.fullmatch(pattern, headings[c])]
    # Failing that, labels are text before the coordinates, or row names under an empty heading.
    unnamed = [c for c in others if c < min(axes) and c != side and not _all_numbers(points, c)]
    if 0 in others and not headings[0] and not _counts_from(0, body, 0):
        unnamed.append(0)
    worded = [c for c in named if not _all_numbers(points, c)]
    numbered = [c for c in named if c not in worded]
    label = _first_varied(body, worded or unnamed + numbered)
    if len(axes) == 2 and (stray := [c for c in others if re.search(r"\bz\b", headings[c])]):
        raise Malformed(f"the heading {headings[stray[0]]!r} is not clear; call the column z")
    if side is not None and label is not None:
        body = _with_sides(body, label, side)
    if specimen is None:
        before = [c for c in others if c != side and (c < min(axes) or c in named)]
        specimen, label = _specimen_and_label(body, before, label)
    return Columns(axes, label, len(names), specimen), body


def _with_sides(rows: list[Row], label: int, side: int) -> list[Row]:
    """The rows with each one's side in its label. An empty label repeats the one above."""
    result = []
    for row, name in zip(rows, filled_down(rows, label), strict=True):
        cells = list(row.cells)
        if name and label < len(cells) and is_side(row.cell(side)):
            cells[label] = with_side(name, row.cell(side))
        result.append(replace(row, cells=cells))
    return result


def _specimen_and_label(
    body: list[Row], candidates: list[int], label: int | None
) -> tuple[int | None, int | None]:
    """Where labels repeat, two columns that give each of several specimens the same labels."""
    rows = [row for row in body if any(row.cells)]
    if label is None or len({row.cell(label) for row in rows}) == len(rows):
        return None, label
    for first, second in combinations(candidates[:_MOST_NAME_COLUMNS], 2):
        names, labels = filled_down(rows, first), [row.cell(second) for row in rows]
        counts = len(set(names)), len(set(labels))
        # A few points may have no row.
        is_full = 2 * len(rows) > counts[0] * counts[1] and min(counts) > 1
        if is_full and len(set(zip(names, labels, strict=True))) == len(rows):
            return (
                (second, first)
                if first == label and _runs(labels) < _runs(names)
                else (first, second)
            )
    return None, label


def filled_down(rows: list[Row], column: int) -> list[str]:
    """A column in which an empty cell, as below a merged one, repeats the one above."""
    cells = [row.cell(column) for row in rows]
    for index in range(1, len(cells)):
        cells[index] = cells[index] or cells[index - 1]
    return cells


def _runs(cells: list[str]) -> int:
    return sum(a != b for a, b in pairwise(cells))


def _has_row_name(row: Row, names: list[str]) -> bool:
    """R's write.table starts each row with a name that has no heading."""
    return (
        len(row.cells) == len(names) + 1
        and is_number(row.cells[-1])
        and (not is_number(row.cells[0]) or row.cells[0] == str(row.line - 1))
        and (bool(names[0]) or row.cells[0].isdecimal())
    )


def _by_content(rows: list[Row]) -> tuple[Columns, list[Row]]:
    points = [row for row in rows if row.has_point]
    if not points:
        raise Foreign("no line holds two or three coordinates")
    first = points[0]
    if _is_pandas_header(first, points[1:]):
        names = [dict(zip("012", "xyz", strict=True)).get(cell, "") for cell in first.cells]
        body = rows[rows.index(first) + 1 :]
        return _by_header(first.cells, names, body)
    width = max(len(row.cells) for row in points)
    axes = [c for c in range(width) if any(is_number(row.cell(c)) for row in points)]
    texts = [c for c in range(width) if c not in axes and any(row.cell(c) for row in points)]
    labels = [c for c in texts if c < axes[-1]] or texts
    if len(axes) == 4 and _names_rows(points, axes[0]):
        labels.append(axes.pop(0))
    elif len(axes) == 4 and labels and all(row.cell(axes[0]).isdecimal() for row in points):
        numbered = [*labels, axes[0]]
        if _specimen_and_label(points, numbered, labels[0])[1] == axes[0]:
            labels.append(axes.pop(0))
    if len(axes) > 3:
        widest = max(points, key=lambda row: sum(map(is_number, row.cells)))
        raise Malformed(
            f"line {widest.line} has numbers in {len(axes)} columns, and it is not clear which "
            f"are the coordinates; {_ADD_HEADER}"
        )
    for column in texts if len(axes) == 2 else ():
        if all(_BURIED_NUMBER.search(row.cell(column)) for row in points):
            raise Malformed(
                f"line {first.line} has {first.cell(column)[:60]!r}, which may hold a coordinate; "
                f"use one separator throughout, or {_ADD_HEADER}"
            )
    side = next((c for c in labels if c - 1 in labels and _holds_sides(points, c)), None)
    if side is not None:
        labels.remove(side)
        start, rows = rows.index(first), _with_sides(rows, side - 1, side)
        first, points = rows[start], [row for row in rows if row.has_point]
    specimen, label = _specimen_and_label(points, labels, _first_varied(points, labels))
    columns = Columns(axes, label, width, specimen)
    body = _below_title(rows, rows.index(first), columns)
    if len(axes) == 3 and len(points) > 2 and any(_counts_from(n, body, axes[0]) for n in (0, 1)):
        raise Malformed(
            f"from line {first.line}, column {axes[0] + 1} may be x or may number 2D points; "
            "add the header x,y,z or label,x,y"
        )
    return columns, body


def _holds_sides(rows: list[Row], column: int) -> bool:
    cells = {row.cell(column) for row in rows if not is_missing(row.cell(column))}
    return len(cells) > 1 and all(map(is_side, cells))


def _below_title(rows: list[Row], first: int, columns: Columns) -> list[Row]:
    """The rows from the `first` placed point on, and any unplaced ones just above it."""
    while first > 0:
        row = rows[first - 1]
        values = [row.cell(column) for column in columns.axes]
        if len(row.cells) <= columns.axes[-1] or not (
            any(map(is_number, values)) or all(map(is_missing, values))
        ):
            break
        if not any(values):
            if columns.label is None or not row.cell(columns.label):
                break
            raise Malformed(
                f"line {row.line} may be a title or a point that was not placed; {_ADD_HEADER}"
            )
        first -= 1
    return rows[first:]


def _is_pandas_header(row: Row, below: list[Row]) -> bool:
    """pandas heads the columns of a bare array 0,1,2."""
    has_fractions = any("." in cell for each in below for cell in each.cells)
    return has_fractions and ",".join(row.cells).removeprefix(",") in ("0,1", "0,1,2")


def _all_numbers(rows: list[Row], column: int) -> bool:
    return all(is_number(row.cell(column)) for row in rows)


def _counts_from(start: int, rows: list[Row], column: int) -> bool:
    cells = [row.cell(column) for row in rows if any(row.cells)]
    return cells == [str(start + step) for step in range(len(cells))]


def _names_rows(rows: list[Row], column: int) -> bool:
    """Whether a column with numbers in it holds rising whole numbers, or words as well."""
    cells = [row.cell(column) for row in rows]
    if all(cell.isdecimal() for cell in cells):
        return all(float(a) <= float(b) for a, b in pairwise(cells))
    return all(cell.isdecimal() or not is_number(cell) for cell in cells)


def _first_varied(rows: list[Row], candidates: list[int]) -> int | None:
    """The first column that is not the same in every row, as a subject's name would be."""
    varied = (c for c in candidates if len({row.cell(c) for row in rows} - {""}) > 1)
    return next(varied, candidates[0] if candidates else None)
