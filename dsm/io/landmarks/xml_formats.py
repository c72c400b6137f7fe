"""Landmarks in XML: MeshLab's picked points and MeVisLab's marker lists."""

import math
import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from dsm.io.files import Malformed
from dsm.io.landmarks.lines import check_count
from dsm.io.landmarks.specimen import Foreign, Specimen, labelled
from dsm.io.tables.cells import is_number, to_number


def parse_xml(content: str) -> list[Specimen]:
    """The landmarks of either format. Entities are refused, so nothing expands or is fetched."""
    if re.search(r"<\w[^<>]*>", content) and not re.search(r"PickedPoints|MeVis|XMarker", content):
        raise Foreign("it holds neither MeshLab points nor MeVisLab markers")
    try:
        root = fromstring(content.lstrip())
    except DefusedXmlException:
        raise Malformed("it defines XML entities, which landmark files do not") from None
    except (ParseError, LookupError, ValueError) as error:
        raise Malformed(f"it is cut off, or not XML ({error})") from None
    if root.tag == "PickedPoints":
        return [_meshlab(root.findall("point"))]
    if lists := [each for each in root.iter() if "XMarkerList" in (each.tag, each.get("BaseType"))]:
        return list(map(_mevislab, lists))
    raise Foreign("it holds neither MeshLab points nor MeVisLab markers")


def _meshlab(marks: list[Element]) -> Specimen:
    points = [
        [math.nan] * 3 if mark.get("active") == "0" else _point([mark.get(a, "") for a in "xyz"], n)
        for n, mark in enumerate(marks, 1)
    ]
    return Specimen(labelled(points, [mark.get("name", "") for mark in marks]))


def _mevislab(markers: Element) -> Specimen:
    items = markers.findall("ListItems/Item")
    if re.fullmatch(r"\d{1,18}", size := markers.findtext("ListSize", "").strip()):
        check_count(len(items), int(size), "markers")
    # A position has six numbers: x, y, z, colour, time and a user's own.
    points = [_point(item.findtext("pos", "").split()[:3], n) for n, item in enumerate(items, 1)]
    return Specimen(labelled(points, [item.findtext("_BaseItem/name", "") for item in items]))


def _point(words: list[str], number: int) -> list[float]:
    if len(words) < 3 or not all(map(is_number, words)):
        raise Malformed(f"point {number} does not have three numbers")
    return list(map(to_number, words))
