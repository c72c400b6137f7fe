"""The file that the editor writes beside a scan. Whatever it replaces is kept."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count
from pathlib import Path
from threading import Lock

from dsm.io import (
    LANDMARK_SUFFIXES,
    MESH_SUFFIXES,
    landmark_stem,
    write_atomically,
    write_landmarks,
)
from dsm.io.names import key
from dsm.landmarks import Landmarks
from dsm_viewer.app.server import BadRequest

KEPT_FOLDER = "replaced-landmarks"
NO_FILE = ""  # The version of a file that is not there.


@dataclass
class LandmarkFile:
    """A CSV file, which is preferred to other formats beside it. Those are never touched.

    A version is a hash of the content. A page says which version it `knew`, so that a change made
    meanwhile by another page, program or person is kept too. `kept` is the latest copy.
    """

    path: Path
    kept: Path | None = None
    _opened: dict[str, bytes | None] = field(default_factory=dict)
    _written: str | None = None
    _lock: Lock = field(default_factory=Lock)

    @contextmanager
    def reading(self) -> Iterator[str]:
        """The present version, which `restore` can then bring back. Meanwhile no save begins,
        since Windows cannot replace a file that is being read.
        """
        with self._lock:
            content = self._content()
            self._opened[_version(content)] = content
            yield _version(content)

    def write(self, landmarks: Landmarks, knew: object) -> str:
        """Replace the file in one step. Returns its new version."""
        with self._lock:
            self._keep(knew)
            write_landmarks(self.path, landmarks)
            self._written = _version(self._content())
            return self._written

    def restore(self, version: object, knew: object) -> str:
        """Put the file back as it was when it was opened, or remove it if there was none."""
        if not isinstance(version, str) or version not in self._opened:
            raise BadRequest(f"{self.path.name} was never opened in that state.")
        with self._lock:
            self._keep(knew)
            if (content := self._opened[version]) is None:
                self.path.unlink(missing_ok=True)
            else:
                write_atomically(self.path, content)
            self._written = None
            return version

    def _content(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None

    def _keep(self, knew: object) -> None:
        """Copy the file, unless it is the very page's own last save. An error stops the save."""
        content = self._content()
        if content is None or _version(content) == knew == self._written:
            return
        folder = self.path.with_name(KEPT_FOLDER)
        folder.mkdir(exist_ok=True)
        for number in count(1):
            copy = folder / f"{self.path.stem}.{number}{self.path.suffix}"
            try:
                with copy.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            except FileExistsError:
                if not copy.is_file() or copy.read_bytes() != content:
                    continue
            self.kept = copy
            return


def file_beside(path: Path, dimension: int) -> Path:
    """The CSV file that a build or a fit would prefer for this scan or image, and for no other."""
    alike = (p for p in path.parent.iterdir() if key(p.name).startswith(key(path.stem) + "."))
    siblings = sorted(alike)
    suffixes = MESH_SUFFIXES
    if dimension == 2:
        from dsm.image import IMAGE_SUFFIXES

        suffixes += IMAGE_SUFFIXES
    owners = Counter(
        each.stem
        for each in siblings
        if each.suffix.lower() in suffixes and key(each.stem) == key(path.stem)
    )
    has_file = any(
        landmark_stem(each) == path.stem and each.name.lower().endswith(LANDMARK_SUFFIXES)
        for each in siblings
    )
    # Where a.jpg and a.png would share a.csv, each gets its own. But a scan prefers a shared file.
    is_shared = owners[path.stem] > 1 and (dimension == 2 or not has_file)
    stem = path.name if is_shared else path.stem
    tables = [each for each in siblings if key(each.name) == key(f"{stem}.csv")]
    exact = [each for each in tables if each.stem == stem]
    unowned = [each for each in tables if each.stem not in owners]
    return next(iter(exact + unowned), path.with_name(f"{stem}.csv"))


def _version(content: bytes | None) -> str:
    return NO_FILE if content is None else sha256(content).hexdigest()
