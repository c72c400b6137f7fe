"""A user's own list of the points to place."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from dsm.errors import ReadError
from dsm.io import read_landmarks, read_table
from dsm.io.cells import check_size, text_lines
from dsm.io.files import Malformed, read_file
from dsm_pipelines.pairing import key

MOST_POINTS = 2000
HEADINGS = ("label", "labels", "name", "names", "landmark", "landmarks", "point", "points")
_LINE = re.compile(r'\s*(?:"([^"]*)"|([^,;:\t]*))[\s,;:]*(.*?)[\s,;]*')


def read_point_list(path: Path) -> dict[str, str]:
    """Each point's description, which may be empty, by its name. Raises ReadError.

    The file is any landmark file, or has a name in each row, and perhaps a description after it.
    """
    with suppress(ReadError):
        return dict.fromkeys(read_landmarks(path, (1, 1)).labels, "")
    check_size(path)
    if path.suffix.lower() == ".xlsx":
        table = read_table(path)
        rows = [(row[0], " ".join(row[1:]).strip()) for row in (table.header, *table.rows)]
    else:
        rows = read_file(path, dict.fromkeys((".txt", ".csv", ".tsv"), _rows))
    rows = [row for row in rows if row[0] and not row[0].startswith("#")]
    rows = rows[1:] if rows and key(rows[0][0]) in HEADINGS else rows
    if not 0 < len(rows) <= MOST_POINTS:
        raise ReadError(f"Cannot read {path}: it must name from 1 to {MOST_POINTS:,} points.")
    name, times = Counter(key(name) for name, _ in rows).most_common(1)[0]
    if times > 1:
        raise ReadError(f"Cannot read {path}: it names the point {name!r} {times} times.")
    return dict(rows)


def _rows(data: bytes) -> list[tuple[str, str]]:
    if b"\0" in data:
        raise Malformed("it is not UTF-8 text")
    matches = filter(None, (_LINE.fullmatch(line.strip()) for line in text_lines(data)))
    return [((match[1] or match[2] or "").strip(), match[3].strip('"')) for match in matches]
