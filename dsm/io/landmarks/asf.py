"""AAM shape files of the IMM databases."""

from dsm.io.files import Malformed
from dsm.io.landmarks.lines import Line, check_count, count_in, points_in, split_lines
from dsm.io.landmarks.specimen import ImageSize, Specimen, labelled

_FIELDS = 7  # path, type, x, y, point, from, to


def parse_asf(content: str, image_size: ImageSize | None) -> list[Specimen]:
    """The points in pixels. The file has them as fractions of the image's width and height."""
    lines = split_lines(content, ("#",))
    if not lines:
        raise Malformed("it is cut off before its count of points")
    count = count_in(lines[0], lines[0].text)
    rows = [(line.number, line.text.split()) for line in lines[1:]]
    pairs = [Line(n, " ".join(words[2:4])) for n, words in rows if _is_point(words)]
    check_count(len(pairs), count, "points")
    if image_size is None:
        raise Malformed("its points are fractions of an image's size, so it needs its image")
    return [Specimen(labelled(points_in(pairs, 2) * image_size))]


def _is_point(words: list[str]) -> bool:
    return len(words) >= _FIELDS and words[0].isdecimal()
