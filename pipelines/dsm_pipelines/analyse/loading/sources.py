"""The scans in an analysis's inputs, before any mesh is read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsm.errors import ReadError
from dsm.io import LANDMARK_SUFFIXES, MESH_SUFFIXES, NotLandmarks, read_specimens, read_table
from dsm.io.names import key, unique_names
from dsm.units import Units, millimetres, parse_units
from dsm_pipelines.analyse.loading.inclusion import DOUBTFUL, InclusionLog, Note, Source
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import Study
from dsm_pipelines.study.inputs import is_visible
from dsm_pipelines.study.names import listed
from dsm_pipelines.study.paths import real_path
from dsm_pipelines.study.review import UNMATCHED, read_review


def is_study(path: Path) -> bool:
    """Whether a folder is a study."""
    return (path / "settings.json").exists() and (path / "meshes").is_dir()


def find_scans(inputs: Sequence[Path], units: Units | None, table: Path | None) -> InclusionLog:
    """Every scan of the inputs, less those that failed or were excluded."""
    paths = list(dict.fromkeys(_study_of(Path(path)) for path in inputs))
    if len(set(map(real_path, paths))) < len(paths):
        raise CannotStart("The same input is given twice.")
    found, notes = list[tuple[Source, str]](), []
    for path, origin in zip(paths, unique_names([p.resolve() for p in paths]), strict=True):
        if not path.exists():
            raise CannotStart(f"There is no file or folder {path}.")
        if is_study(path):
            own, unmatched = _of_study(Study(path), origin)
            found += own
            notes.append(unmatched)
        else:
            to_mm = millimetres(units) if units else None
            found += [(source, "") for source in _of_files(path, origin, to_mm, table)]
    counts = Counter(key(source.name) for source, _ in found)
    sources, states, renamed = [], defaultdict(list), []
    for source, state in found:
        if counts[key(source.name)] > 1:
            source = replace(source, name=f"{source.origin}/{source.name}")
            renamed.append(source.name)
        sources.append(source)
        states[state].append(source.name)
    notes += [Note(DOUBTFUL, states["check"]), Note("Scans that share a name are called", renamed)]
    log = InclusionLog(tuple(sources)).with_notes(*notes)
    for reason in ("failed", "excluded in review"):
        log = log.without(states[reason], reason)
    return log.with_notes(*mixed_model_notes(paths))


def mixed_model_notes(inputs: Sequence[Path]) -> list[Note]:
    """A note, if the inputs were not all registered with one model."""
    if len({_model_of(_study_of(Path(path))) for path in inputs}) < 2:
        return []
    return [
        Note(
            "The inputs were not registered with one model, so a difference between them may come "
            "from the registration. It is safer to fit them all with one model."
        )
    ]


def is_built_in(path: Path) -> bool:
    """Whether an input is a study that was fitted with the built-in model."""
    path = _study_of(Path(path))
    return is_study(path) and Study(path).settings().get("model_name") == "built-in"


def _study_of(path: Path) -> Path:
    """A study's meshes are read as the study, so that its units and exclusions hold."""
    real = path.resolve()
    return real.parent if real.name == "meshes" and is_study(real.parent) else path


def _model_of(path: Path) -> object:
    if not is_study(path):
        return None
    settings = Study(path).settings()
    return settings["options"].get("model") or settings.get("model")


def _of_study(study: Study, origin: str) -> tuple[list[tuple[Source, str]], Note]:
    """Each scan with its state, and a note of the decisions that match no scan."""
    study.settings()
    results, found = read_table(study.folder / "results.csv"), []
    review = read_review(study, results.column("scan"))
    unmatched = Note(UNMATCHED, sorted(review.keys() - set(results.column("scan"))))
    for name, status, units in zip(*map(results.column, ("scan", "status", "units")), strict=True):
        state = "failed" if status == "failed" else review.get(name, status)
        state = "excluded in review" if state == "excluded" else state
        to_mm = None
        with suppress(ValueError):
            to_mm = millimetres(parse_units(units))
        if state != "failed" and to_mm is None:
            raise ReadError(f"Cannot read {results.path}: {name} has {units!r} for its units.")
        source = Source(name, origin, study.mesh(name), to_mm, None, study.landmarks(name))
        found.append((source, state))
    return found, unmatched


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
        is_table = table is not None and Path(table).exists() and file.samefile(table)
        if file != path and (is_table or not file.name.lower().endswith(LANDMARK_SUFFIXES)):
            continue
        try:
            specimens = read_specimens(file)
        except NotLandmarks:
            if file == path:
                raise
            continue  # a folder may hold other tables
        for name, points in specimens.items():
            if name in sources:
                raise CannotStart(f"{sources[name].path} and {file} both hold {name}.")
            sources[name] = Source(name, origin, file, to_mm, points)
    if not sources:
        raise CannotStart(f"{path} is not a study, and holds no meshes or landmark files.")
    return list(sources.values())
