"""Whole files in and out, whatever their format."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from dsm.errors import ReadError

Content = TypeVar("Content")

# What a file that could not be read really is, by its first bytes.
_SIGNATURES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data: run 'git lfs pull'",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"PK\x03\x04": "a zip archive or an Excel workbook",
    rb"\x1f\x8b": "a gzip archive",
    rb"%PDF": "a PDF document",
    rb"glTF": "a GLB file",
    rb"ply\s": "a PLY file",
    rb"solid .*\s+facet": "an STL file",
    rb"#VRML": "a VRML file",
    rb"(?i)\s*<(!doctype html|html)": "a web page",
    rb"\x00\x05\x16\x07": "a macOS resource file",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text: save it as UTF-8",
}


class Malformed(Exception):
    """What is wrong with a file's content, as a clause. `read_file` adds the file's name."""


def read_file(path: str | Path, parsers: Mapping[str, Callable[[bytes], Content]]) -> Content:
    """Parse a file with the parser for its suffix, or raise ReadError with the cause."""
    path, data = Path(path), b""
    try:
        if path.is_dir():
            raise Malformed("it is a folder")
        if path.suffix.lower() not in parsers:
            raise Malformed(f"its name does not end in {' or '.join(parsers)}")
        data = path.read_bytes()
        if not data or data.isspace():
            raise Malformed("it is empty")
        return parsers[path.suffix.lower()](data)
    except FileNotFoundError:
        cause = "there is no such file"
    except OSError as error:
        cause = str(error.strerror).lower()
    except Malformed as error:
        kind = next((kind for start, kind in _SIGNATURES.items() if re.match(start, data)), "")
        is_misnamed = kind and path.suffix[1:].upper() not in kind.split()
        cause = f"it is {kind}" if is_misnamed else str(error)
    raise ReadError(f"Cannot read {path}: {cause}.")


def write_atomically(path: str | Path, data: bytes) -> None:
    """Write a file that appears whole or not at all. Its folder must exist."""
    temporary = Path(path).with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
