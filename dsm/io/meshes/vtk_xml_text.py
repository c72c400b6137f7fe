"""A text VTK XML file made binary, since VTK parses text slowly and rounds it to its type."""

from typing import Any
from xml.etree.ElementTree import SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from dsm.io.files import Malformed
from dsm.io.meshes.number_lines import number_lines
from dsm.io.meshes.vtk_xml_checks import XmlFile

_INEXACT = 2**63  # The largest 64-bit integers round up to this and beyond, as doubles.
_END = b"</AppendedData></VTKFile>"


def as_binary(file: XmlFile) -> bytes:
    """The same dataset with its numbers appended raw, for a file whose arrays are all text."""
    file.root.attrib.pop("compressor", None)
    file.root.attrib.update(byte_order="LittleEndian", header_type="UInt64")
    blocks: list[Any] = []
    offset = 0
    for array, text in file.stored.items():
        array[:], array.text = [], None
        if array.get("type") in ("String", "Bit"):
            array.text = bytes(text).decode("latin-1")
            continue
        if array.get("type") == "Float32":
            array.set("type", "Float64")
        values = _values(bytes(text), file.type(array.attrib["type"]), array.get("Name", ""))
        array.attrib.update(format="appended", offset=str(offset))
        blocks += [values.nbytes.to_bytes(8, "little"), values.data]
        offset += 8 + values.nbytes
    SubElement(file.root, "AppendedData", encoding="raw").text = "_"
    return b"".join([tostring(file.root).removesuffix(_END), *blocks, _END])


def _values(text: bytes, kind: np.dtype[Any], name: str) -> NDArray[Any]:
    fault = Malformed(f"it is damaged: its array {name[:40]!r} holds what is not {kind.name}")
    try:
        numbers = number_lines(text).values
    except Malformed:
        raise fault from None
    with np.errstate(invalid="ignore"):
        values = numbers.astype(kind, copy=False)
    if kind.kind != "f" and not (np.abs(numbers[values != numbers]) >= _INEXACT).all():
        raise fault
    return values
