"""The scans in an analysis's inputs, before any mesh is read."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from dsm.api import BUILT_IN, ICT
from dsm.errors import ReadError
from dsm.io import (
    LANDMARK_SUFFIXES,
    MESH_SUFFIXES,
    NotLandmarks,
    Table,
    read_landmarks,
    read_specimens,
    read_table,
)
from dsm.io.names import key, unique_names
from dsm.units import Units, millimetres, parse_units
from dsm.version import FIRST_GENERATION, GENERATION
from dsm_pipelines.analyse.loading.generations import mixed_model_notes, models_of
from dsm_pipelines.analyse.loading.inclusion import DOUBTFUL, Fitted, InclusionLog, Note, Source
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import Study
from dsm_pipelines.study.inputs import is_visible
from dsm_pipelines.study.names import listed
from dsm_pipelines.study.paths import real_path
from dsm_pipelines.study.provenance import OPEN_MOUTH, SHUT_EYES
from dsm_pipelines.study.review import UNMATCHED, read_review

Value = TypeVar("Value")


def is_study(path: Path) -> bool:
    """Whether a folder is a study."""
    return (path / "settings.json").exists() and (path / "meshes").is_dir()


def find_scans(inputs: Sequence[Path], units: Units | None, table: Path | None) -> InclusionLog:
    """Every scan of the inputs, less those that failed or were excluded."""
    parts = dict(map(_study_and_part, inputs))
    paths = list(parts)
    if len(set(map(real_path, paths))) < len(paths):
        raise CannotStart("The same input is given twice.")
    found, notes = list[tuple[Source, str]](), []
    for path, origin in zip(paths, unique_names([p.resolve() for p in paths]), strict=True):
        if not path.exists():
            raise CannotStart(f"There is no file or folder {path}.")
        if is_study(path):
            own, unmatched = _of_study(Study(path), parts[path], origin)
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
    shut = [s.name for s in log.sources if s.fitted and s.fitted.shut_eyes]
    parted = [s.name for s in log.sources if s.fitted and s.fitted.open_mouth]
    return log.with_notes(
        Note("Scans with a shut eye", shut),
        Note("Scans with an open mouth", parted),
        *mixed_model_notes(models_of(log.sources)),
    )


def is_built_in(path: Path) -> bool:
    """Whether an input is a study that was fitted with the built-in model."""
    path, _ = _study_and_part(path)
    return is_study(path) and Study(path).settings().get("model_name") == BUILT_IN


def _study_and_part(path: Path) -> tuple[Path, str]:
    """A folder in a study is read as part of the study, so that its units and exclusions hold."""
    real = Path(path).resolve()
    if real.name in ("meshes", "landmarks", "reconstructions") and is_study(real.parent):
        return real.parent, real.name
    return Path(path), "meshes"


def _model_of(study: Study) -> str:
    """Its hash, or the name of one that each machine makes for itself."""
    settings = study.settings()
    if settings.get("model_name") in (BUILT_IN, ICT):
        return str(settings["model_name"])
    return str(settings["options"].get("model") or settings.get("model"))


def _coded(results: Table, heading: str, codes: Mapping[str, Value], blank: Value) -> list[Value]:
    """The meaning of each cell in a column, which an earlier study lacks."""
    cells = results.column(heading) if heading in results.header else [""] * len(results.rows)
    if wrong := [row for row, cell in enumerate(cells) if cell and key(cell) not in codes]:
        raise ReadError(
            f"{heading} is {cells[wrong[0]]!r} on {results.where(wrong[0])}: write one of "
            f"{', '.join(codes)}."
        )
    return [codes.get(key(cell), blank) for cell in cells]


def _fits(study: Study, results: Table, names: Sequence[str]) -> list[Fitted]:
    generations = {str(number): number for number in range(FIRST_GENERATION, GENERATION + 1)}
    columns = (
        _coded(results, "generation", generations, study.generation()),
        _coded(results, "shut_eyes", SHUT_EYES, ()),
        _coded(results, "open_mouth", OPEN_MOUTH, False),
    )
    model = _model_of(study)
    return [
        Fitted(study, name, generation, model, eyes, mouth)
        for name, generation, eyes, mouth in zip(names, *columns, strict=True)
    ]


def _source(fitted: Fitted, part: str, origin: str, to_mm: float | None, is_used: bool) -> Source:
    study, name = fitted.study, fitted.name
    files = {"meshes": study.mesh, "reconstructions": study.reconstruction}
    path = files.get(part, study.landmarks)(name)
    points = read_landmarks(path) if part == "landmarks" and is_used else None
    return Source(name, origin, path, to_mm, points, fitted)


def _of_study(study: Study, part: str, origin: str) -> tuple[list[tuple[Source, str]], Note]:
    """Each scan with its state, and a note of the decisions that match no scan."""
    study.settings()
    results, found = read_table(study.folder / "results.csv"), []
    review = read_review(study, results.column("scan"))
    unmatched = Note(UNMATCHED, sorted(review.keys() - set(results.column("scan"))))
    fits = _fits(study, results, results.column("scan"))
    for fitted, status, units in zip(fits, *map(results.column, ("status", "units")), strict=True):
        name = fitted.name
        state = "failed" if status == "failed" else review.get(name, status)
        state = "excluded in review" if state == "excluded" else state
        to_mm = None
        with suppress(ValueError):
            to_mm = millimetres(parse_units(units))
        if state != "failed" and to_mm is None:
            raise ReadError(f"Cannot read {results.path}: {name} has {units!r} for its units.")
        source = _source(fitted, part, origin, to_mm, state in ("ok", "check", "accepted"))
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
