"""Hashes, by which a run knows what has changed since the last."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from pathlib import Path

from dsm.io.meshes.mesh_files import read_source
from dsm.io.meshes.source import Source
from dsm.surface.mesh import Mesh


def digest(*parts: object) -> str:
    """A hash of plain values."""
    return sha256(ascii(parts).encode()).hexdigest()


def content_of(path: Path) -> str:
    """A file's hash, or nothing if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def contents_of(paths: Sequence[Path], threads: int) -> dict[Path, str]:
    """Each file's `content_of`, in order."""
    with ThreadPoolExecutor(threads) as pool:
        return dict(zip(paths, pool.map(content_of, paths), strict=True))


def read_with_companions(path: Path) -> tuple[Mesh, dict[str, str], list[str]]:
    """A scan, the `Record.companions` that reading it called for, and its `Record.notes`."""
    source = _WatchedSource(path, colour=True)
    return read_source(source), source.companions, source.notes


def are_unchanged(companions: Mapping[str, str], scan: Path) -> bool:
    """Whether a scan's companions are as they were, and those that were missing still are."""
    return all(
        content_of(scan.parent / name) == content
        if content
        else not os.path.isfile(scan.parent / name)  # noqa: PTH113 (no name makes it raise)
        for name, content in companions.items()
    )


@dataclass(frozen=True)
class _WatchedSource(Source):
    companions: dict[str, str] = field(default_factory=dict)

    def find(self, name: str, beside: Path | None = None) -> Path | None:
        found, root = super().find(name, beside), self.path.parent.resolve()
        if found:
            if (own := found.relative_to(root).as_posix()) not in self.companions:
                self.companions[own] = content_of(found)
            return found
        start = beside.parent.relative_to(root) if beside else Path()
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", "..")]
        for tail in parts, parts[-1:]:
            if ":" not in "".join(tail):
                self.companions.setdefault(start.joinpath(*tail).as_posix(), "")
        return None
