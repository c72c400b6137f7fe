"""NTSYS matrices: a row for each specimen, or for each point of one specimen."""

import re

import numpy as np

from dsm.io.files import Malformed
from dsm.io.landmarks.lines import Line, check_count, check_last_number, coordinate, split_lines
from dsm.io.landmarks.specimen import Foreign, Specimen, labelled
from dsm.io.tables.cells import is_number, to_number

# Rectangular, rows, columns, and whether a code marks missing values. L after a count says that
# labels come before the matrix; B and E that one begins or ends each row.
_HEADER = re.compile(
    r"(?i)1\s+(?P<rows>\d{1,18})(?P<row_labels>[LBE]?)\s+(?P<columns>\d{1,18})(?P<column_labels>L?)"
    r"\s+(?P<has_code>[01])(\s+(?P<code>[-+.\d]\S*))?(\s+DIM\s*=\s*(?P<dimension>[23]))?"
)


def parse_nts(content: str) -> list[Specimen]:
    """The specimens, named by the rows' labels."""
    lines = split_lines(content, ('"', "'"))
    header = _HEADER.fullmatch(lines[0].text) if lines else None
    if not header:
        raise Malformed("it does not start with a header such as '1 20L 30 0 DIM=3'")
    rows, columns = int(header["rows"]), int(header["columns"])
    dimension = int(header["dimension"] or columns)
    if columns < 2:
        raise Foreign("it holds one number for each specimen, not landmarks")
    if dimension > 3 or columns % dimension:
        raise Malformed(f"its header needs a DIM=2 or DIM=3 that divides its {columns} columns")
    name, body = "", lines[1:]
    if columns == dimension and header["row_labels"].upper() == "L" and _has_one_name(body, header):
        name, body = body[0].text, body[1:]
    names, words = _names_and_values(body, header, "" if name else header["row_labels"].upper())
    check_last_number(content, words)
    values = np.array([coordinate(text, number) for number, text in words]).reshape(-1, dimension)
    if header["has_code"] == "1" and is_number(header["code"] or ""):
        values[(values == to_number(header["code"])).any(axis=1)] = np.nan
    if columns == dimension or not rows:
        return [Specimen(labelled(values, names), name)]
    shapes = np.split(values, rows)
    return [Specimen(labelled(shape), names[n] if names else "") for n, shape in enumerate(shapes)]


def _has_one_name(lines: list[Line], header: re.Match[str]) -> bool:
    """Whether the L stands for one specimen's name above its points, as geomorph takes it."""
    sizes = [len(line.text.split()) for line in lines]
    rows, columns = int(header["rows"]), int(header["columns"])
    is_matrix = len(sizes) == rows + 1 and set(sizes[1:]) == {columns}
    return is_matrix and sizes[0] != rows


def _names_and_values(
    lines: list[Line], header: re.Match[str], place: str
) -> tuple[list[str], list[Line]]:
    """The rows' labels, and each value with the number of its line."""
    rows, columns = int(header["rows"]), int(header["columns"])
    skipped = columns if header["column_labels"] else 0
    words = [Line(number, word) for number, text in lines for word in text.split()]
    if place in ("B", "E"):
        words = words[skipped:]
        check_count(len(words), rows * (columns + 1), "labels and numbers")
        labels = slice(0 if place == "B" else columns, None, columns + 1)
        names = [word.text for word in words[labels]]
        del words[labels]
        return names, words
    names = [word.text for word in words[: rows if place else 0]]
    start = len(names)
    # Landmark Editor gives each name a line, and lets it have spaces.
    in_lines = sum(len(line.text.split()) for line in lines[: len(names)])
    if len(words) - in_lines - skipped == rows * columns:
        names, start = [line.text for line in lines[: len(names)]], in_lines
    words = words[start + skipped :]
    check_count(len(words), rows * columns, "numbers")
    return names, words
