"""A study's scans as scenes, worst first, and the decisions on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dsm.errors import DsmError, ReadError
from dsm.io import MESH_SUFFIXES, read_landmarks, read_mesh, read_table, read_vertex_values
from dsm.scan import reflected
from dsm.surface.mesh import Mesh
from dsm.units import UNKNOWN
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import RECORDS, SCAN_COMMANDS, Record, Study
from dsm_pipelines.study.decisions import read_decisions
from dsm_pipelines.study.hashes import content_of
from dsm_pipelines.study.review import read_review, write_decision
from dsm_pipelines.study.typed import has_typed_words, move_typed, scan_names
from dsm_viewer.app.scene import Scene
from dsm_viewer.app.scenes import mesh_scene, on_scan, with_triangles
from dsm_viewer.app.server import App, BadRequest, Request, index_in
from dsm_viewer.figures.colour_maps import fit_maps
from dsm_viewer.reports.fit_quality import HEADINGS, RANKED_BY, STATUSES, figure_text, rank

SCATTER_MODES = 20


def study_app(study: Study) -> App:
    """The screen for a study. Only the scan in the picture is read, so any size opens at once."""
    if study.command() not in SCAN_COMMANDS:
        raise CannotStart(
            f"{study.folder} holds no 3D fits. Its pictures can be opened as they are."
        )
    view = StudyView(study)
    read_review(study)  # A decision that is unclear is named before any new one is made.
    if has_typed_words(study):
        move_typed(study, study.records())
    routes = {
        "contents": view.contents,
        "scene": view.scene,
        "scores": view.scores,
        "decide": view.decide,
        "face": lambda _: {},  # The fit has already looked for it.
    }
    return App("study", routes, lambda: view.rows)


def scan_scene(study: Study, name: str) -> Scene:
    """One scan of a study with its fit, or whichever of the two there is."""
    record = _record(study, name)
    scan, note = _scan(study, record)
    if record.status == "failed":
        if scan is None:
            raise ReadError(note)
        return mesh_scene(scan, title=name)
    path = study.mesh(record.name)
    values, landmarks = read_vertex_values(path), read_landmarks(study.landmarks(record.name))
    mm = None if record.figures["units"] == UNKNOWN else record.to_mm
    scene = mesh_scene(read_mesh(path), landmarks=landmarks, title=name, mm=mm)
    if {"distance", "uncertainty", "seen"} <= values.keys():
        maps = fit_maps(values["distance"], values["uncertainty"], values["seen"])
        scene = replace(scene, maps=maps)
    return on_scan(scene, scan) if scan else replace(scene, note=f"Only the fit is shown. {note}")


@dataclass(frozen=True)
class StudyView:
    """The answers to the requests of web/study.js. A scan is known by its index in `rows`."""

    study: Study

    @cached_property
    def rows(self) -> list[tuple[str, str, str]]:
        """Each scan's name, status and reason, worst first. An unfinished run has no table yet."""
        path = self.study.folder / "results.csv"
        if not path.exists():
            records = self.study.records().values()
            ranked = [(rank(r.status, r.figures), r.name, r.status, r.reason) for r in records]
            return [row[1:] for row in sorted(ranked)]
        table = read_table(path)
        statuses = table.column("status")
        if unknown := set(statuses) - set(STATUSES):
            raise ReadError(f"Cannot read {path}: {min(unknown)!r} is not ok, check or failed.")
        columns = {name: table.numbers(name).tolist() for name in RANKED_BY if name in table.header}
        ranks = (
            rank(status, {name: column[row] for name, column in columns.items()})
            for row, status in enumerate(statuses)
        )
        rows = zip(
            ranks,
            scan_names(table, self.study.names()),
            statuses,
            table.column("reason"),
            strict=True,
        )
        return [row[1:] for row in sorted(rows)]

    def contents(self, _: Request) -> dict[str, object]:
        """The list of scans."""
        if not self.rows:
            raise ReadError(f"{self.study.folder} has no scans yet.")
        names, statuses, reasons = zip(*self.rows, strict=True)
        review = read_decisions(self.study, names)
        return {
            "title": self.study.folder.resolve().name,
            "names": names,
            "statuses": statuses,
            "reasons": reasons,
            "decisions": [review.get(name, "").replace("deleted", "excluded") for name in names],
        }

    def scene(self, request: Request) -> dict[str, object]:
        """A scan's scene, and the heading, text and meaning of each of its figures."""
        name = self._name(request)
        figures = _record(self.study, name).figures
        shown = [
            (heading, text, meaning)
            for figure, (heading, meaning) in HEADINGS.items()
            if (text := figure_text(figures.get(figure)))
        ]
        return scan_scene(self.study, name).content() | {"figures": shown}

    def scores(self, _: Request) -> dict[str, object]:
        """The first coefficients of each scan, or NaN."""
        table = read_table(self.study.folder / "coefficients.csv")
        headings = [heading for heading in table.header if heading != "scan"][:SCATTER_MODES]
        places = {name: row for row, name in enumerate(scan_names(table, self.study.names()))}
        rows = [places.get(name, -1) for name, _, _ in self.rows]
        columns = [np.append(table.numbers(heading), np.nan)[rows] for heading in headings]
        return {"modes": len(headings), "scores": np.array(columns, dtype=np.float32).T}

    def decide(self, request: Request) -> None:
        """Save a decision, or withdraw it."""
        if request.get("decision") not in ("accepted", "excluded", None):
            raise BadRequest("A scan is either accepted or excluded.")
        write_decision(self.study, self._name(request), request.get("decision"))

    def _name(self, request: Request) -> str:
        return self.rows[index_in(request, len(self.rows))][0]


def _record(study: Study, name: str) -> Record:
    """A name comes from a table, and must not be a path."""
    is_a_name = study.working_file(f"{name}.json").parent == study.folder / RECORDS
    if is_a_name and (record := study.record(name)):
        return record
    raise ReadError(f"The study has no record of {name}. Run the build or the fit again.")


def _scan(study: Study, record: Record) -> tuple[Mesh | None, str]:
    """The very file that was fitted, or else why it cannot be shown."""
    path = study.source(record)
    if not path.is_file() or path.suffix.lower() not in MESH_SUFFIXES:
        return None, f"The scan is no longer at {path}."
    if content_of(path) != record.content:
        return None, f"{path.name} has changed since it was fitted. Run the fit again."
    try:
        mesh = with_triangles(read_mesh(path))
        return reflected(mesh) if study.settings()["options"].get("mirror") else mesh, ""
    except DsmError as error:
        return None, str(error)
