"""Excel workbooks, split into rows of cells."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from dsm.io.files import Malformed
from dsm.io.tables.cells import MOST_BYTES, Row

MOST_CELLS = 5_000_000  # counting the empty ones before the last of each row and column
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

_Place = tuple[str, str]  # a sheet's name, and a cell's such as B2


def read_sheets(data: bytes) -> dict[str, list[Row]]:
    """Each visible sheet that is not empty. A formula gives its saved value, and a date ISO text.

    openpyxl follows no links, and parses with defusedxml, which refuses entities.
    """
    if data.startswith(_OLE_SIGNATURE):
        raise Malformed("it has a password or is in the old .xls format; save it as plain .xlsx")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise Malformed(f"it unpacks to more than the limit of {MOST_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            return _sheets(data)
    except Malformed:
        raise
    except Exception:  # openpyxl reports damage with whatever error it runs into.
        raise Malformed("it is cut off, damaged or not an Excel workbook") from None


def _sheets(data: bytes) -> dict[str, list[Row]]:
    sheets: dict[str, list[Row]] = {}
    blanks: set[_Place] = set()
    for name, line, cells in _rows(data, with_formulas=False):
        texts = [_text(cell.value) for cell in cells]
        blanks.update((name, cell.coordinate) for cell in cells if _may_be_formula(cell))
        sheets.setdefault(name, []).append(Row(line, texts))
    for name, _, cells in _rows(data, with_formulas=True) if blanks else ():
        for cell in cells:
            if cell.data_type == "f" and (name, cell.coordinate) in blanks:
                raise Malformed(
                    f"the formula in {cell.coordinate} of the sheet {name!r} has no saved value; "
                    "open the workbook in Excel and save it"
                )
    return {name: _padded(rows) for name, rows in sheets.items() if any(any(r.cells) for r in rows)}


def _rows(data: bytes, with_formulas: bool) -> Iterator[tuple[str, int, tuple[Any, ...]]]:
    from openpyxl import load_workbook

    book: Any = load_workbook(
        io.BytesIO(data), read_only=True, data_only=not with_formulas, keep_links=False
    )
    count = 0
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # The size that a sheet claims is often wrong.
        for line, cells in enumerate(sheet.iter_rows(), 1):
            count += len(cells) + 1
            _check_cells(count)
            yield sheet.title, line, cells


def _padded(rows: list[Row]) -> list[Row]:
    """The rows down to the last filled one, all as wide as the sheet, as Excel saves a CSV."""
    filled = [row for row in rows if any(row.cells)]
    width = max(c + 1 for row in filled for c, cell in enumerate(row.cells) if cell)
    rows = rows[: filled[-1].line]
    _check_cells(width * len(rows))
    return [Row(row.line, [row.cell(column) for column in range(width)]) for row in rows]


def _check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise Malformed(f"it has more than the limit of {MOST_CELLS:,} cells")


def _may_be_formula(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value).strip()
