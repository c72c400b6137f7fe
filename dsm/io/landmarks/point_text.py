"""Telling a table of points from the other text that lies beside scans."""

import re

_SAMPLE_CHARACTERS = 100_000
_FEWEST_POINTS = 3  # in text with other lines and no header
_HEADER_REACH = 10  # lines, within which a point follows its header
# Two values side by side.
_POINT = re.compile(
    r"""(?<![^\s,;|"])[-+]?(\.?\d[\d.eE+-]*+|NA|NaN|nan)[\s,;|"]++[-+]?(\.?\d|NA|NaN|nan)"""
)
# Headings for x and y side by side, such as "X (mm), Y (mm)", "nose_x nose_y" or "noseX noseY".
_HEADER = re.compile(
    r"(\bx|[_\d]x|X)[^\s,;|=:]{0,40}( ?[(\[]\w+[)\]])?"
    r"[\s,;|]++[^\s,;|=:]{0,40}?(\by|[_\d]y|Y)(?![a-z])"
)


def is_header(line: str) -> bool:
    """Whether a line has headings for x and y."""
    return bool(_HEADER.search(line))


def is_table_of_points(text: str) -> bool:
    """Whether points follow a header, or fill most lines below a title. Settings are not points."""
    lines = [line for line in text[:_SAMPLE_CHARACTERS].splitlines() if line.strip()]
    points = [n for n, line in enumerate(lines) if "=" not in line and _POINT.search(line)]
    if not points:
        return False
    if any(
        any(map(is_header, lines[max(n - _HEADER_REACH, 0) : n])) for n in points[:_FEWEST_POINTS]
    ):
        return True
    counted = [n for n, line in enumerate(lines) if not line.startswith("#")]
    below_title = sum(n >= points[0] for n in counted)
    return len(points) >= min(_FEWEST_POINTS, len(counted)) and 2 * len(points) > below_title
