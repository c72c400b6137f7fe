"""Reading landmarks by file name."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dsm.errors import ReadError
from dsm.io.files import Malformed, as_text, read_file
from dsm.io.landmarks.asf import parse_asf
from dsm.io.landmarks.fcsv import parse_fcsv
from dsm.io.landmarks.json_formats import parse_json
from dsm.io.landmarks.nts import parse_nts
from dsm.io.landmarks.pts import parse_pts
from dsm.io.landmarks.specimen import Foreign, ImageSize, Specimen
from dsm.io.landmarks.tables import parse_csv, parse_text, parse_xlsx
from dsm.io.landmarks.tps import parse_tps
from dsm.io.landmarks.xml_formats import parse_xml
from dsm.io.tables.cells import check_size, is_pointer
from dsm.landmarks import Landmarks

MARKUPS_SUFFIX = ".mrk.json"
_MESHLAB_END = "_picked_points.pp"
_GENERAL_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt", ".json", ".xml")


class NotLandmarks(ReadError):
    """The ReadError for a table, JSON or XML file that is plainly something other than landmarks,
    such as a licence or a scanner's settings.
    """


def _parsers(image_size: ImageSize | None) -> dict[str, Callable[[bytes], list[Specimen]]]:
    """By suffix: what dsm writes, then what only landmarks use, then what anything may."""
    return {
        ".csv": _of_text(parse_csv),
        MARKUPS_SUFFIX: _of_text(parse_json),
        ".fcsv": _of_text(parse_fcsv),
        ".pp": _of_text(parse_xml),
        ".tps": _of_text(partial(parse_tps, image_size=image_size)),
        ".pts": _of_text(parse_pts),
        ".ljson": _of_text(parse_json),
        ".asf": _of_text(partial(parse_asf, image_size=image_size)),
        ".nts": _of_text(parse_nts),
        ".dta": _of_text(parse_nts),
        ".tsv": _of_text(parse_csv),
        ".xlsx": parse_xlsx,
        ".txt": _of_text(parse_text, otherwise=Foreign),
        ".json": _of_text(parse_json),
        ".xml": _of_text(parse_xml, otherwise=Foreign),
    }


def _of_text(
    parse: Callable[[str], list[Specimen]], otherwise: type[Malformed] = Malformed
) -> Callable[[bytes], list[Specimen]]:
    """A parser of bytes, which raises `otherwise` if they are not text."""

    def parse_bytes(data: bytes) -> list[Specimen]:
        try:
            text = as_text(data)
        except Malformed as error:
            raise otherwise(str(error)) from None
        return parse(text)

    return parse_bytes


LANDMARK_SUFFIXES = tuple(_parsers(None))


def landmark_suffix(path: str | Path) -> str:
    """The suffix in lower case, with .mrk.json as one."""
    name = Path(path).name.lower()
    return MARKUPS_SUFFIX if name.endswith(MARKUPS_SUFFIX) else Path(name).suffix


def landmark_stem(path: str | Path) -> str:
    """The file's name without its suffix: "face" for face.csv, for face.mrk.json and for MeshLab's
    face_picked_points.pp.
    """
    name = Path(path).name
    end = _MESHLAB_END if name.lower().endswith(_MESHLAB_END) else landmark_suffix(path)
    return name[: len(name) - len(end)]


def read_landmarks(path: str | Path, image_size: ImageSize | None = None) -> Landmarks:
    """Read a file of one specimen's `Landmarks`, as `read_specimens` does, or raise ReadError."""
    specimens = read_specimens(path, image_size)
    if len(specimens) > 1:
        first, second, *_ = specimens
        raise ReadError(
            f"Cannot read {path}: it holds {len(specimens)} specimens, "
            f"such as {first!r} and {second!r}, where one is needed."
        )
    return next(iter(specimens.values()))


def read_specimens(path: str | Path, image_size: ImageSize | None = None) -> dict[str, Landmarks]:
    """Read each specimen's 2D or 3D `Landmarks`, by name and in file order, or raise ReadError. A
    point that was not placed is a row of NaN. `image_size` is (width, height), and turns .asf and
    2D .tps points into that image's pixels.

    Without it .asf is refused, and .tps is multiplied by its SCALE and keeps y running upwards. A
    lone specimen without a name gets the file's stem. Other nameless specimens, and points without
    labels, are "1", "2" and so on.
    """
    specimens = _read(path, image_size)
    names = [
        each.name or (str(number) if len(specimens) > 1 else landmark_stem(path))
        for number, each in enumerate(specimens, 1)
    ]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ReadError(f"Cannot read {path}: {count} specimens have the name {name!r}.")
    return {name: each.landmarks for name, each in zip(names, specimens, strict=True)}


def _read(path: str | Path, image_size: ImageSize | None) -> list[Specimen]:
    parsers, is_foreign = _parsers(image_size), False

    def parse(data: bytes) -> list[Specimen]:
        nonlocal is_foreign
        try:
            if specimens := parsers[landmark_suffix(path)](data):
                return specimens
        except Foreign:
            is_foreign = landmark_suffix(path) in _GENERAL_SUFFIXES and not is_pointer(data)
            raise
        raise Malformed("it holds no landmarks")

    try:
        check_size(path)
        return read_file(path, dict.fromkeys(parsers, parse))
    except ReadError as error:
        if is_foreign:
            raise NotLandmarks(str(error)) from None
        raise
