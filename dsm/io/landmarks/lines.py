"""Numbered lines of text, for the formats that count their points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsm.arrays import Floats
from dsm.io.files import Malformed
from dsm.io.tables.cells import is_missing, is_number, text_lines, to_number


class Line(NamedTuple):
    """A line that is not blank, without its padding."""

    number: int
    text: str


def split_lines(content: str, comments: tuple[str, ...] = ()) -> list[Line]:
    """The lines, except blank ones and those that start with one of `comments`."""
    lines = enumerate(map(str.strip, text_lines(content)), 1)
    return [Line(number, text) for number, text in lines if text and not text.startswith(comments)]


def count_in(line: Line, text: str) -> int:
    """The count that `text`, a part of the line, gives."""
    if not (text.strip().isdecimal() and len(text) < 20):
        raise Malformed(f"line {line.number} has {line.text[:60]!r} where a count should be")
    return int(text)


def check_count(found: int, promised: int, things: str) -> None:
    """Refuse a file that has other than the `promised` number of `things`."""
    if found != promised:
        cause = "it is cut off" if found < promised else "its count is wrong"
        raise Malformed(f"{cause}: it promises {promised} {things} and holds {found}")


def coordinate(word: str, line: int) -> float:
    """A number, or NaN for a word such as NA."""
    if is_number(word):
        return to_number(word)
    if is_missing(word):
        return math.nan
    raise Malformed(f"line {line} has {word[:60]!r}, which is not a number")


def points_in(lines: Sequence[Line], dimension: int) -> Floats:
    """A point from each line, (n, dimension)."""
    points = []
    for number, text in lines:
        words = text.split()
        if len(words) != dimension:
            raise Malformed(f"line {number} has {text[:60]!r}, not {dimension} coordinates")
        points.append([coordinate(word, number) for word in words])
    return np.array(points, dtype=float).reshape(-1, dimension)


def check_last_number(content: str, lines: Sequence[Line]) -> None:
    """Refuse a file that stops, with no line break, in a number cut shorter than all the others."""
    if len(lines) < 3 or not content.endswith(lines[-1].text):
        return
    *others, last = (len(word.partition(".")[2]) for line in lines for word in _numbers(line))
    if last < min(others):
        raise Malformed(
            f"it seems cut off within line {lines[-1].number}; if it is whole, add a line break"
        )


def _numbers(line: Line) -> list[str]:
    return [word for word in line.text.split() if not word.isalpha()] or ["0"]
