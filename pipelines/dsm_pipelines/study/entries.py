"""The scans of one run: those given now, and those that the study has from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dsm.io.names import unique_names
from dsm.landmarks import Landmarks
from dsm_pipelines.study import Record, Study
from dsm_pipelines.study.hashes import content_of, contents_of, digest
from dsm_pipelines.study.pairing import Pairing
from dsm_pipelines.study.paths import as_stored, real_path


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
        landmarks = self.landmarks and (self.landmarks.labels, self.landmarks.points.tolist())
        return digest(context, landmarks, self.problem)


def collect_entries(
    study: Study, given: Sequence[Path], found: Sequence[Path], jobs: int = 1
) -> tuple[list[Entry], list[Record]]:
    """The scans to work on, by name, and the records of scans that are out of reach but stay.

    A scan from an earlier run stays in the study under its name, even if it has moved, unless it
    has gone from a folder given now. Then its results go.
    """
    contents = contents_of(found, jobs)
    arrivals = {(path.name, content): path for path, content in contents.items()}
    folders = [real_path(path) for path in given if path.is_dir()]
    earlier, kept = study.records(), []
    sources = dict(zip(earlier, as_stored(map(study.source, earlier.values())), strict=True))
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
    for name in sorted(earlier.keys() - staying):
        study.forget(name)
    paths = sorted(contents)
    names = dict(zip(paths, unique_names(paths, reserved=staying), strict=True)) | names
    entries = [Entry(names[path], path, contents[path]) for path in paths]
    return sorted(entries, key=lambda entry: entry.name), kept


def with_landmarks(entries: Sequence[Entry], pairing: Pairing) -> list[Entry]:
    """The entries, each with its landmarks or their problem."""
    found, problems = pairing.landmarks, pairing.problems
    return [
        replace(e, landmarks=found.get(e.path), problem=problems.get(e.path, "")) for e in entries
    ]
