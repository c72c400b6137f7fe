"""The scans in an analysis's inputs, before any mesh is read."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsm.errors import ReadError
from dsm.io import (
    LANDMARK_SUFFIXES,
    MESH_SUFFIXES,
    NotLandmarks,
    read_specimens,
    read_table,
)
from dsm.landmarks import Landmarks
from dsm.units import MILLIMETRES, Units
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.inputs import is_visible, unique_names
from dsm_pipelines.pairing import key, listed
from dsm_pipelines.review import read_review
from dsm_pipelines.study import Study

DOUBTFUL = "Used, though marked to check and not yet reviewed"


@dataclass(frozen=True, eq=False)
class Source:
    """One scan: a mesh at `path`, or the `points` from it. `origin` names its input.

    `to_mm` is None where the units are yet to be found. `landmark_file` is a study's.
    """

    name: str
    origin: str
    path: Path
    to_mm: float | None
    points: Landmarks | None = None
    landmark_file: Path | None = None


@dataclass
class Roll:
    """The scans in use, the reason for each one left out, and notes for the user."""

    sources: list[Source] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)  # marked to check, and not reviewed
    naming: set[str] = field(default_factory=set)  # the notes that hold people's names

    def note_names(self, *notes: str) -> None:
        """Add notes that name scans, which an analysis of named scans keeps to itself."""
        self.notes += notes
        self.naming.update(notes)

    def notes_on(self, used: Collection[str], private: bool) -> list[str]:
        """The notes on an analysis of the `used` scans. If `private`, they name no others."""
        doubtful = [name for name in self.doubtful if name in used]
        notes = [f"{DOUBTFUL}: {listed(doubtful)}."] * bool(doubtful)
        return notes + [
            note
            for note in dict.fromkeys(self.notes)
            if not note.startswith(DOUBTFUL) and not (private and note in self.naming)
        ]

    def leave_out(self, names: Sequence[str], reason: str, noted: bool = True) -> None:
        """Drop scans, and say so."""
        gone = dict.fromkeys(names, reason)
        self.sources = [source for source in self.sources if source.name not in gone]
        self.left_out |= gone
        if names and noted:
            self.note_names(f"Left out ({reason}): {listed(names)}.")


def is_study(path: Path) -> bool:
    """Whether a folder is a study."""
    return (path / "settings.json").exists() and (path / "meshes").is_dir()


def call_roll(inputs: Sequence[Path], units: Units | None, table: Path | None) -> Roll:
    """Every scan of the inputs, less those that failed or were excluded."""
    paths = list(dict.fromkeys(_study_of(Path(path)) for path in inputs))
    if len({path.resolve() for path in paths}) < len(paths):
        raise CannotStart("The same input is given twice.")
    found: list[tuple[Source, str]] = []
    for path, origin in zip(paths, unique_names([p.resolve() for p in paths]), strict=True):
        if not path.exists():
            raise CannotStart(f"There is no file or folder {path}.")
        if is_study(path):
            found += _of_study(Study(path), origin)
        else:
            found += [
                (each, "") for each in _of_files(path, origin, units and MILLIMETRES[units], table)
            ]
    roll, counts = Roll(), Counter(key(source.name) for source, _ in found)
    for source, _ in found:
        is_shared = counts[key(source.name)] > 1
        roll.sources.append(
            replace(source, name=f"{source.origin}/{source.name}") if is_shared else source
        )
    if shared := [
        s.name for s, (own, _) in zip(roll.sources, found, strict=True) if s.name != own.name
    ]:
        roll.note_names(f"Scans that share a name are called {listed(shared)}.")
    states = {source.name: state for source, (_, state) in zip(roll.sources, found, strict=True)}
    for reason in ("failed", "excluded in review"):
        roll.leave_out([name for name, state in states.items() if state == reason], reason)
    roll.doubtful = [name for name, state in states.items() if state == "check"]
    if roll.doubtful:
        roll.note_names(f"{DOUBTFUL}: {listed(roll.doubtful)}.")
    roll.notes += mixed_models(paths)
    return roll


def mixed_models(inputs: Sequence[Path]) -> list[str]:
    """A note, if the inputs were not all registered with one model."""
    note = (
        "The inputs were not registered with one model, so a difference between them may come "
        "from the registration. It is safer to fit them all with one model."
    )
    return [note] * (len({_model_of(_study_of(Path(path))) for path in inputs}) > 1)


def _study_of(path: Path) -> Path:
    """A study's meshes are read as the study, so that its units and exclusions hold."""
    return (
        path.resolve().parent
        if path.resolve().name == "meshes" and is_study(path.resolve().parent)
        else path
    )


def _model_of(path: Path) -> object:
    if not is_study(path):
        return None
    settings = Study(path).settings()
    return settings["options"].get("model") or settings.get("model")


def _of_study(study: Study, origin: str) -> list[tuple[Source, str]]:
    study.settings()
    results, found = read_table(study.folder / "results.csv"), []
    review = {key(name): decision for name, decision in read_review(study).items()}
    scales = {str(units): scale for units, scale in MILLIMETRES.items()}
    for name, status, units in zip(*map(results.column, ("scan", "status", "units")), strict=True):
        state = {"excluded": "excluded in review", "accepted": "", None: status}[
            review.get(key(name))
        ]
        state = "failed" if status == "failed" else state
        if state != "failed" and units not in scales:
            raise ReadError(f"Cannot read {results.path}: {name} has {units!r} for its units.")
        source = Source(
            name, origin, study.mesh(name), scales.get(units), None, study.landmarks(name)
        )
        found.append((source, state))
    return found


def _of_files(path: Path, origin: str, to_mm: float | None, table: Path | None) -> list[Source]:
    if path.is_file() and path.suffix.lower() in (*MESH_SUFFIXES, ".dsm"):
        raise CannotStart(
            f"{path} is one file. Give the study, or the folder of meshes, that holds it."
        )
    files = (
        sorted(p for p in path.iterdir() if is_visible(p.name) and p.is_file())
        if path.is_dir()
        else [path]
    )
    if meshes := [file for file in files if file.suffix.lower() in MESH_SUFFIXES]:
        if inner := [str(folder) for folder in sorted(path.iterdir()) if is_study(folder)]:
            raise CannotStart(f"{path} is not a study, but these in it are: {listed(inner)}.")
        return [
            Source(n, origin, file, to_mm)
            for n, file in zip(unique_names(meshes), meshes, strict=True)
        ]
    sources: dict[str, Source] = {}
    for file in files:
        is_table = table is not None and file.resolve() == Path(table).resolve()
        if file != path and (is_table or not file.name.lower().endswith(LANDMARK_SUFFIXES)):
            continue
        with suppress(*[NotLandmarks] * (file != path)):
            for name, points in read_specimens(file).items():
                if name in sources:
                    raise CannotStart(f"{sources[name].path} and {file} both hold {name}.")
                sources[name] = Source(name, origin, file, to_mm, points)
    if not sources:
        raise CannotStart(f"{path} is not a study, and holds no meshes or landmark files.")
    return list(sources.values())
