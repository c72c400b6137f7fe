"""Reading a table of subjects or results, as people save it."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low

import numpy as np

from dsm.arrays import Floats
from dsm.errors import ReadError
from dsm.io.files import Malformed, as_text, read_file
from dsm.io.tables.cells import (
    SAMPLE_LINES,
    Row,
    check_size,
    has_row_numbers,
    is_missing,
    is_number,
    is_pointer,
    is_units,
    number_in,
    split_by,
    text_lines,
    too_many_cells,
    without_total,
)
from dsm.io.tables.workbook import read_sheets
from dsm.io.tables.writing import plain_text

_SEPARATORS = "\t;|,"
_QUOTED = re.compile(r'"[^"]*"')
_NAME_HEADING = re.compile(
    r"(?i)(scan|file|mesh|image|specimen|subject|patient|participant)[ _]?(name|id)?|name|id"
)
_GROUPING = re.compile(r"(?<=\d)[\s',.](?=\d{3}\b)")
_MAY_BE_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """A table's `header` and `rows` as text, without padding. Every row is as long as the header,
    and `lines` has each row's line in the file.

    `decimal_mark` is "." or ",", or empty where nothing in the table settles it. `units` has
    each column's, if a row below the header gives them.
    """

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    lines: tuple[int, ...]
    decimal_mark: str
    path: Path
    units: tuple[str, ...] = ()

    def where(self, row: int) -> str:
        """A row's place for a message: "line 7 of subjects.csv"."""
        return f"line {self.lines[row]} of {self.path}"

    def column(self, heading: str) -> tuple[str, ...]:
        """The cells under a heading, in any letter case if none matches exactly, or ReadError."""
        found = [c for c, each in enumerate(self.header) if each == heading]
        found = found or [
            c for c, h in enumerate(self.header) if h.casefold() == heading.casefold()
        ]
        if len(found) != 1:
            raise ReadError(
                f"Cannot read {self.path}: it has {len(found) or 'no'} columns headed {heading!r}. "
                f"Its headings are {', '.join(self.header)}."
            )
        return tuple(row[found[0]] for row in self.rows)

    def is_numeric(self, heading: str) -> bool:
        """Whether most of a column's values are numbers. `numbers` names any that is not."""
        cells = [cell for cell in self.column(heading) if not is_missing(cell)]
        return 2 * sum(is_number(_GROUPING.sub("", cell)) for cell in cells) > len(cells)

    def numbers(self, heading: str) -> Floats:
        """A column's numbers, with NaN for an empty cell, NA and the like, or ReadError."""
        cells = zip(self.lines, self.column(heading), strict=True)
        return np.array([self._number(cell, line, heading) for line, cell in cells], dtype=float)

    def _number(self, cell: str, line: int, heading: str) -> float:
        if is_missing(cell):
            return math.nan
        if not math.isfinite(value := number_in(cell)):
            fault = "is not a number"
        elif _MAY_BE_THOUSANDS.fullmatch(cell) and cell[-4] != self.decimal_mark:
            fault = "may have a decimal mark or one for thousands; write thousands without a mark"
        else:
            return value
        raise ReadError(
            f"Cannot read {self.path}: line {line} has {cell[:60]!r} for {heading}, which {fault}."
        )


def read_table(path: str | Path) -> Table:
    """Read a CSV, TSV or TXT file, or a workbook's first table, as a `Table`, or raise ReadError.
    Titles, comments, units, totals, and empty rows and columns are skipped.

    Text that `write_table` kept from being run as a formula is restored.
    """

    def parse_text(data: bytes) -> Table:
        if is_pointer(data) or "\0" in (text := as_text(data)):
            raise Malformed("it is not a table in plain text")
        lines = text_lines(text)
        separator = _separator(lines)
        return _table(split_by(lines, separator), separator, Path(path))

    def parse_xlsx(data: bytes) -> Table:
        sheets = read_sheets(data).values()
        return _table(max(sheets, key=_is_grid, default=[]), "", Path(path))

    check_size(path)
    parsers = dict.fromkeys((".csv", ".tsv", ".txt"), parse_text)
    return read_file(path, {**parsers, ".xlsx": parse_xlsx})


def _separator(lines: list[str]) -> str:
    """The first separator that gives most lines the same number of cells."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        lines[0] = "\n"
        return declared[1]
    text = "".join(islice(filter(str.strip, lines), SAMPLE_LINES))
    sample = [line for line in _QUOTED.sub('""', text).splitlines() if line.strip()]

    def agreement(separator: str) -> tuple[bool, int]:
        counts = Counter(line.count(separator) for line in sample if separator in line)
        # Decimal commas are in the rows and not in the header; a separator is in both.
        return 2 * counts.total() > len(sample), counts.total() + max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    if agreement(best)[1]:
        return best
    return " " if sample and '"" ""' in sample[0] else ","  # R's write.table


def _table(rows: list[Row], separator: str, path: Path) -> Table:
    rows = [row for row in rows if any(row.cells)]
    if any(_filled(row) > 1 for row in rows):
        rows = [row for row in rows if not (row.is_comment and _filled(row) == 1)]
    if not rows:
        raise Malformed("it holds no table")
    start = _header_index(rows[:SAMPLE_LINES])
    header, body = rows[start].cells, without_total(rows[start + 1 :])
    units = body.pop(0) if body and _is_row_of_units(body[0]) else None
    if has_row_numbers(body, len(header)):
        header = ["", *header]
    for row in body:
        if any(row.cells[len(header) :]):
            raise too_many_cells(row)
    used = [c for c, heading in enumerate(header) if heading or any(r.cell(c) for r in body)]
    cells = tuple(tuple(plain_text(row.cell(c)) for c in used) for row in body)
    return Table(
        header=tuple(plain_text(header[c]) for c in used),
        rows=cells,
        lines=tuple(row.line for row in body),
        decimal_mark=_decimal_mark(cells, separator),
        path=path,
        units=tuple(map(units.cell, used)) if units else (),
    )


def _header_index(rows: list[Row]) -> int:
    """The first full row, unless a sparse one above it, such as `scan,,,group`, is the header.

    That takes two of three signs: it has a heading for names, it reaches the full row's last
    column, and the full row looks like those below it.
    """
    full = _first_full_row(rows)
    if any(map(_NAME_HEADING.fullmatch, rows[full].cells)):
        return full
    is_data = _is_like(rows[full], rows[full + 1 :])
    for index in reversed(range(full)):
        is_named = any(map(_NAME_HEADING.fullmatch, rows[index].cells))
        reaches = _filled(rows[index]) > 1 and _reach(rows[index]) >= _reach(rows[full])
        if is_named + reaches + is_data >= 2:
            return index
    return full


def _is_like(row: Row, below: list[Row]) -> bool:
    """Whether a row has a number, or a word that recurs in its column."""
    cells = ((column, cell) for column, cell in enumerate(row.cells) if cell)
    return any(is_number(cell) or any(r.cell(c) == cell for r in below) for c, cell in cells)


def _first_full_row(rows: list[Row]) -> int:
    """The first row that is not a title: one with few cells, or short of the last column."""
    most = max(map(_filled, rows))
    reach = median_low([_reach(row) for row in rows if 2 * _filled(row) > most])
    for index, row in enumerate(rows[:-1]):
        is_corner_empty = not row.cells[0] and bool(rows[index + 1].cells[0])
        is_full = 2 * (_filled(row) + is_corner_empty) > most
        # A header may stop short of a column of notes, but then the row below it has numbers.
        if is_full and (_reach(row) >= reach or any(map(is_number, rows[index + 1].cells))):
            return index
    return 0 if any(map(is_number, rows[-1].cells)) else len(rows) - 1


def _is_row_of_units(row: Row) -> bool:
    """One without a name, with units or a dash for none."""
    cells = [cell for cell in row.cells if cell != "-"]
    return not row.cells[0] and (is_units(cells) or not any(cells))


def _is_grid(rows: list[Row]) -> bool:
    """Whether a sheet has columns, unlike a cover page."""
    return sum(_filled(row) > 1 for row in rows) > 1


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _reach(row: Row) -> int:
    return max(column for column, cell in enumerate(row.cells) if cell)


def _decimal_mark(rows: tuple[tuple[str, ...], ...], separator: str) -> str:
    """The mark of the numbers that can be read only one way, or else the separator's usual one."""
    if not separator:
        return "."
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    certain = [cell for cell in marked if is_number(cell) and not _MAY_BE_THOUSANDS.fullmatch(cell)]
    marks = {"," if "," in cell else "." for cell in certain}
    if not marks:
        return "," if separator == ";" else "."
    return marks.pop() if len(marks) == 1 else ""
