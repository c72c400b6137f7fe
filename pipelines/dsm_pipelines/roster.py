"""The scans of one run: those given now, and those that the study has from elsewhere."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from hashlib import file_digest, sha256
from pathlib import Path

from dsm.io.mesh_files import read_source
from dsm.io.source import Source
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh
from dsm_pipelines.inputs import unique_names
from dsm_pipelines.pairing import Pairing, key
from dsm_pipelines.review import read_review, write_decision
from dsm_pipelines.study import Record, Study


@dataclass(frozen=True, eq=False)
class Entry:
    """A scan or image to work on. `problem` is why its landmark file cannot be used, if so."""

    name: str
    path: Path
    content: str
    landmarks: Landmarks | None = None
    problem: str = ""

    def key(self, context: str) -> str:
        """A hash of the landmarks and of a run's `context`."""
        marks = self.landmarks and (self.landmarks.labels, self.landmarks.points.tolist())
        return digest(context, marks, self.problem)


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


def read_with_companions(path: Path) -> tuple[Mesh, dict[str, str]]:
    """A scan, and the `Record.companions` that reading it called for."""
    source = _WatchedSource(path, colour=True)
    return read_source(source), source.companions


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


def enlist(
    study: Study, given: Sequence[Path], found: Sequence[Path], jobs: int = 1
) -> tuple[list[Entry], list[Record]]:
    """The scans to work on, by name, and the records of scans that are out of reach but stay.

    A scan from an earlier run stays in the study under its name, even if it has moved, unless it
    has gone from a folder given now. Then its results go, and so does any decision on it.
    """
    contents = _contents(found, jobs)
    arrivals = {(path.name, content): path for path, content in contents.items()}
    folders = [path.resolve() for path in given if path.is_dir()]
    earlier, kept = study.records(), []
    sources = {name: study.source(record) for name, record in earlier.items()}
    names = {path: name for name, path in sources.items() if path in contents}
    for name, path in sources.items():
        if path in contents:
            continue
        moved = arrivals.get((path.name, earlier[name].content))
        if moved and moved not in names:
            names[moved] = name
        elif path.is_file():
            names[path], contents[path] = name, content_of(path)
        elif earlier[name].status != "failed" and not any(map(path.is_relative_to, folders)):
            kept.append(earlier[name])
    staying = {*names.values(), *(record.name for record in kept)}
    if gone := sorted(earlier.keys() - staying):
        decided = set(map(key, read_review(study)))
        for name in gone:
            if key(name) in decided:  # another person's scan may take the name
                write_decision(study, name, None)
            study.forget(name)
    paths = sorted(contents)
    names = dict(zip(paths, unique_names(paths, reserved=staying), strict=True)) | names
    entries = [Entry(names[path], path, contents[path]) for path in paths]
    return sorted(entries, key=lambda entry: entry.name), kept


def _contents(paths: Sequence[Path], jobs: int) -> dict[Path, str]:
    with ThreadPoolExecutor(jobs) as pool:
        shares = [paths[start::jobs] for start in range(jobs)]
        parts = pool.map(lambda share: {path: content_of(path) for path in share}, shares)
        contents = {path: content for part in parts for path, content in part.items()}
    return {path: contents[path] for path in paths}


def with_landmarks(entries: Sequence[Entry], pairing: Pairing) -> list[Entry]:
    """The entries, each with its landmarks or their problem."""
    marks, problems = pairing.landmarks, pairing.problems
    return [
        replace(e, landmarks=marks.get(e.path), problem=problems.get(e.path, "")) for e in entries
    ]
