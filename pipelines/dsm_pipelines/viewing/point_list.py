"""A user's own list of the points to place."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from dsm.errors import ReadError
from dsm.io import read_landmarks, read_table
from dsm.io.files import Malformed, as_text, read_file
from dsm.io.names import key
from dsm.io.tables.cells import check_size, text_lines

MOST_POINTS = 2000
HEADINGS = ("label", "labels", "name", "names", "landmark", "landmarks", "point", "points")
DESCRIPTIONS = ("description", "definition", "meaning")
_LINE = re.compile(r'\s*(?:"([^"]*)"|([^,;:\t]*))[\s,;:]*(.*?)[\s,;]*')


def read_point_list(path: Path) -> dict[str, str]:
    """Each point's description, which may be empty, by its name. Raises ReadError.

    The file is any landmark file, or has a name in each row, and perhaps a description after it.
    """
    with suppress(ReadError):
        return dict.fromkeys(read_landmarks(path, (1, 1)).labels, "")
    rows = _headed_rows(path)
    if rows is None:
        check_size(path)
        rows = read_file(path, dict.fromkeys((".txt", ".csv", ".tsv"), _rows))
    rows = [row for row in rows if row[0] and not row[0].startswith("#")]
    if not 0 < len(rows) <= MOST_POINTS:
        raise ReadError(f"Cannot read {path}: it must name from 1 to {MOST_POINTS:,} points.")
    name, times = Counter(key(name) for name, _ in rows).most_common(1)[0]
    if times > 1:
        raise ReadError(f"Cannot read {path}: it names the point {name!r} {times} times.")
    return dict(rows)


def _headed_rows(path: Path) -> list[tuple[str, str]] | None:
    """The rows of a workbook, or of a table with a heading for the names. Otherwise None."""
    is_workbook = path.suffix.lower() == ".xlsx"
    try:
        table = read_table(path)
    except ReadError:
        if is_workbook:
            raise
        return None
    named = next((c for c, text in enumerate(table.header) if key(text) in HEADINGS), None)
    if named is None and not is_workbook:
        return None
    rows = (table.header, *table.rows) if named is None else table.rows
    others = [c for c in range(len(table.header)) if c != (named or 0)]
    described = [c for c in others if key(table.header[c]) in DESCRIPTIONS] or others
    return [(row[named or 0], row[described[0]] if described else "") for row in rows]


def _rows(data: bytes) -> list[tuple[str, str]]:
    if "\0" in (text := as_text(data)):
        raise Malformed("it is not plain text")
    matches = filter(None, (_LINE.fullmatch(line.strip()) for line in text_lines(text)))
    return [((match[1] or match[2] or "").strip(), match[3].strip('"')) for match in matches]
