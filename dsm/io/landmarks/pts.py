"""The two formats called .pts: iBUG's and Landmark Editor's."""

import re

from dsm.io.files import Malformed
from dsm.io.landmarks.lines import (
    Line,
    check_count,
    check_last_number,
    count_in,
    points_in,
    split_lines,
)
from dsm.io.landmarks.specimen import Specimen, labelled, without_marked


def parse_pts(content: str) -> list[Specimen]:
    """The points of either format, told apart by the header."""
    lines = split_lines(content, ("#", "//"))
    for index, line in enumerate(lines):
        if match := re.fullmatch(r"(?i)n_points\s*:(.*)", line.text):
            return [_ibug(lines[index + 1 :], count_in(line, match[1]))]
    if len(lines) < 2 or not re.match(r"(?i)version\s+\d", lines[0].text):
        raise Malformed("it has neither iBUG's 'n_points:' nor Landmark Editor's header")
    check_count(len(lines) - 2, count_in(lines[1], lines[1].text), "points")
    words = [line.text.rsplit(None, 3) for line in lines[2:]]
    rows = [Line(n, " ".join(w[-3:])) for (n, _), w in zip(lines[2:], words, strict=True)]
    points = without_marked(points_in(rows, 3))
    check_last_number(content, rows)
    return [Specimen(labelled(points, ["".join(each[:-3]) for each in words]))]


def _ibug(lines: list[Line], count: int) -> Specimen:
    texts = [line.text for line in lines]
    if "{" not in texts or "}" not in texts:
        raise Malformed("it is cut off, or its points are not between { and }")
    rows = lines[texts.index("{") + 1 : texts.index("}")]
    check_count(len(rows), count, "points")
    if rows and len(rows[0].text.split()) == 3:
        return Specimen(labelled(points_in(rows, 3)))
    return Specimen(labelled(without_marked(points_in(rows, 2), [-1]) - 1))
