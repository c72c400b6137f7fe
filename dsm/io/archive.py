"""The container of every model file: a zip of arrays and a JSON header. Nothing is pickled."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dsm.io.files import Malformed, read_file, write_atomically
from dsm.shape import ShapeModel

Content = TypeVar("Content")
Arrays = Mapping[str, NDArray[Any]]
Header = Mapping[str, Any]

FORMAT_VERSION = 2
MOST_BYTES = 8 << 30  # unpacked
HEADER = "header.json"
_UNIX = 3  # zip's code for the system that made a member


def write_archive(path: str | Path, kind: str, header: Header, arrays: Arrays) -> None:
    """Write a file that holds a `kind`, such as "dense surface model"."""
    if Path(path).suffix.lower() != ".dsm":
        raise ValueError(f"the name of a model file ends in .dsm, unlike {path}")
    write_atomically(path, archive_bytes(kind, header, arrays))


def archive_bytes(kind: str, header: Header, arrays: Arrays) -> bytes:
    """The content of such a file: the same bytes each time.

    A header whose content an earlier format holds gives that `format`, so the file keeps its hash.
    """
    text = json.dumps({"format": FORMAT_VERSION, "kind": kind, **header}, indent=1)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_member(HEADER), text)
        for name, array in arrays.items():
            with archive.open(_member(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.create_system = _UNIX  # Else Windows writes other bytes.
    return member


def read_archive(
    path: str | Path, makers: Mapping[str, Callable[[Header, Arrays], Content]]
) -> Content:
    """Read a file with the maker for its kind, or raise ReadError.

    A maker that finds the content inconsistent raises ValueError.
    """

    def parse(data: bytes) -> Content:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise Malformed(f"it unpacks to more than the limit of {MOST_BYTES >> 30} GB")
                header = json.loads(archive.read(HEADER))
                if header["format"] > FORMAT_VERSION:
                    raise Malformed("a newer dsm wrote it: upgrade dsm to open it")
                if header["kind"] not in makers:
                    raise Malformed(f"its kind is {header['kind']}, not {' or '.join(makers)}")
                arrays = {
                    name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("it holds numbers that are not finite")
            return makers[header["kind"]](header, arrays)
        except _DAMAGE as error:
            raise Malformed(f"it is damaged, or not a dsm model ({error})") from error

    return read_file(path, {".dsm": parse})


def shape_arrays(model: ShapeModel, prefix: str = "") -> dict[str, NDArray[Any]]:
    """A shape model as an archive's arrays."""
    return {prefix + name: np.asarray(value) for name, value in vars(model).items()}


def shape_from(arrays: Arrays, prefix: str = "") -> ShapeModel:
    """The inverse of `shape_arrays`."""
    mean, modes, deviations, total = (
        arrays[prefix + name] for name in ("mean", "modes", "deviations", "total_variance")
    )
    if modes.shape != (len(deviations), *mean.shape) or not (deviations > 0).all():
        raise ValueError("its modes do not match its mean")
    return ShapeModel(mean, modes, deviations, float(total.item()))


_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, KeyError, IndexError, TypeError, ValueError,
    NotImplementedError, RuntimeError, MemoryError,
)  # fmt: skip
