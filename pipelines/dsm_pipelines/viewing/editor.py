"""`dsm landmark`: the answers to the requests of web/editor.js."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from dsm.errors import DsmError
from dsm.io import MESH_SUFFIXES
from dsm.io.names import key, unique_names
from dsm.landmarks import Landmarks
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import RECORDS
from dsm_pipelines.study.inputs import find_files
from dsm_pipelines.study.pairing import landmark_files
from dsm_pipelines.viewing.landmark_file import KEPT_FOLDER, LandmarkFile, file_beside
from dsm_pipelines.viewing.point_list import read_point_list
from dsm_pipelines.viewing.scan_subjects import ScanSubjects
from dsm_pipelines.viewing.subjects import Proposal, Subjects, labelled
from dsm_viewer.app.landmark_meanings import meaning_of
from dsm_viewer.app.server import App, BadRequest, Request, index_in

FAR_APART = ("exocanthion_r", "exocanthion_l", "subnasale")  # Asked for first, to mend a fit.


def editor_app(
    given: Sequence[Path],
    points: Path | None = None,
    model: str | None = None,
    images: bool = False,
) -> App:
    """The editor for scans or, if there are none or `images` is set, for images."""
    paths: list[Path] = []
    if not images:
        with suppress(CannotStart):
            found = find_files(given, MESH_SUFFIXES, "scans")
            paths = [path for path in found if path.suffix.lower() in MESH_SUFFIXES]
    subjects, paths = (_scans(model), paths) if paths else _images(given, model, images)
    if study := next((folder for folder in given if (folder / RECORDS).is_dir()), None):
        raise CannotStart(f"{study} is a study. Give the folder of the scans themselves.")
    title = given[0].resolve().name if len(given) == 1 else paths[0].parent.name
    editor = Editor(title, paths, subjects, read_point_list(points) if points else {})
    names = ("contents", "item", "points", "refit", "save", "restore", "guide")
    return App("editor", {name: getattr(editor, name) for name in names})


def _scans(model: str | None) -> Subjects:
    if model is None:
        return ScanSubjects(None)
    from dsm.api import load_model

    return ScanSubjects(load_model(model))


def _images(given: Sequence[Path], model: str | None, only: bool) -> tuple[Subjects, list[Path]]:
    from dsm.image import IMAGE_SUFFIXES, load_model
    from dsm_pipelines.viewing.image_subjects import ImageSubjects

    suffixes = IMAGE_SUFFIXES if only else IMAGE_SUFFIXES + MESH_SUFFIXES
    paths = find_files(given, suffixes, "images" if only else "scans or images")
    if paths[0].suffix.lower() not in IMAGE_SUFFIXES:
        raise CannotStart(f"{given[0]} is not {'an image' if only else 'a scan or an image'}.")
    return ImageSubjects(load_model(model) if model else None), paths


@dataclass(frozen=True, eq=False)
class Editor:
    """`wanted` is the user's own list of points, with their descriptions. It may be empty."""

    title: str
    paths: Sequence[Path]
    subjects: Subjects
    wanted: dict[str, str]
    _files: dict[Path, LandmarkFile] = field(default_factory=dict)

    def contents(self, _: Request) -> dict[str, object]:
        """The list of scans, and which have a landmark file."""
        images = self.subjects.dimension == 2
        return {"title": self.title, "names": self._names, "saved": self._saved(), "images": images}

    def item(self, request: Request) -> dict[str, object]:
        """A scan or an image."""
        return self.subjects.content(self.paths[self._index(request)])

    def points(self, request: Request) -> dict[str, object]:
        """A scan's points: those in its file, and the others from the fit. Nothing is written."""
        index = self._index(request)
        path, file = self.paths[index], self._file(index)
        with file.reading() as version:
            saved, problem = self._saved_points(index)
        proposal = self.subjects.propose(path, saved)
        own = {each["label"]: each["point"] for each in labelled(saved)}
        fitted = {
            each["label"]: each["point"] for each in labelled(proposal.points if proposal else None)
        }
        listed = saved.labels if saved else ()
        points = []
        for label in dict.fromkeys([*self._list, *listed]):
            point = (own if label in listed else fitted).get(label)
            states = ("missing", "placed") if label in listed else ("empty", "automatic")
            points.append({"label": label, "state": states[point is not None], "point": point})
        if version and not saved:
            problem = problem or f"{file.path.name} holds no landmarks of this kind."
            problem += f" If you place a point, it is moved to the folder {KEPT_FOLDER}."
        return _fit_content(proposal) | {
            "points": points,
            "meanings": [
                self._list.get(str(p["label"])) or meaning_of(str(p["label"])) for p in points
            ],
            "places": labelled(saved and self.subjects.learn(path, saved)),
            "canFit": len(set(self._list) & set(self.subjects.labels)) >= self.subjects.dimension,
            "first": FAR_APART,
            "notice": problem.replace(str(path.parent) + os.sep, ""),
            "file": file.path.name,
            "version": version,
        }

    def refit(self, request: Request) -> dict[str, object]:
        """A fit from the points placed so far."""
        path = self.paths[self._index(request)]
        return _fit_content(self.subjects.propose(path, self._sent(request)))

    def save(self, request: Request) -> dict[str, object]:
        """Write the points that the page shows."""
        index, landmarks = self._index(request), self._sent(request)
        version = self._file(index).write(landmarks, request.get("version"))
        placed = [p["label"] for p in request["points"] if p.get("state") == "placed"]
        places = self.subjects.learn(self.paths[index], landmarks.select(placed))
        return self._written(index, version) | {"exists": True, "places": labelled(places)}

    def restore(self, request: Request) -> dict[str, object]:
        """Put a file back as it was, once every change is undone."""
        index = self._index(request)
        version = self._file(index).restore(request.get("start"), request.get("version"))
        return self._written(index, version) | {"exists": self._saved()[index]}

    def guide(self, _: Request) -> dict[str, object]:
        """The guide face, or for images with points of their own kind, an example."""
        if self.subjects.dimension == 3 or any(map(meaning_of, self._list)):
            return self.subjects.guide()
        if self._example is None:
            return {}
        index, landmarks = self._example
        points = [each | {"state": "placed"} for each in labelled(landmarks)]
        return {"example": self.subjects.content(self.paths[index]) | {"points": points}}

    @cached_property
    def _names(self) -> list[str]:
        return unique_names(self.paths)

    @cached_property
    def _example(self) -> tuple[int, Landmarks] | None:
        """The first scan with a landmark file, and its points."""
        if True not in (saved := self._saved()):
            return None
        index = saved.index(True)
        with suppress(DsmError):
            found = self.subjects.saved_points(self.paths[index], self._names[index])[0]
            if found and found.points.shape[1] == self.subjects.dimension:
                return index, found
        return None

    @cached_property
    def _list(self) -> dict[str, str]:
        """The points to place: the user's, the ten usual ones, or those that the folder uses."""
        from dsm.head.anatomy import CLICKED_LABELS

        known = self.subjects.labels or CLICKED_LABELS
        if self.wanted:
            spelled = _respelled(tuple(self.wanted), known)
            return dict(zip(spelled, self.wanted.values(), strict=True))
        is_image_model = self.subjects.dimension == 2 and bool(self.subjects.labels)
        usual = (
            CLICKED_LABELS if set(CLICKED_LABELS) <= set(known) and not is_image_model else known
        )
        if self._example and not is_image_model:
            own = self._named(self._example[1], usual).labels
            usual = usual if set(own) & set(known) else own
        return dict.fromkeys(usual or CLICKED_LABELS, "")

    def _named(self, landmarks: Landmarks, labels: Sequence[str]) -> Landmarks:
        """Named as a fit would name them. Points that are only numbered may go by order."""
        for names in (labels, self.subjects.labels):
            if all(label.isdigit() and label not in labels for label in landmarks.labels):
                landmarks = landmarks.named_as(names)
            else:
                landmarks = Landmarks(_respelled(landmarks.labels, names), landmarks.points)
        return landmarks

    def _saved_points(self, index: int) -> tuple[Landmarks | None, str]:
        found, problem = self.subjects.saved_points(self.paths[index], self._names[index])
        if found is None or found.points.shape[1] != self.subjects.dimension:
            return None, problem
        return self._named(found, tuple(self._list)), problem

    def _saved(self) -> list[bool]:
        stems = {folder: landmark_files(folder) for folder in {p.parent for p in self.paths}}
        return [any(key(name) in stems[p.parent] for name in (p.stem, p.name)) for p in self.paths]

    def _file(self, index: int) -> LandmarkFile:
        if self.paths[index] not in self._files:
            path = file_beside(self.paths[index], self.subjects.dimension)
            self._files.setdefault(self.paths[index], LandmarkFile(path))
        return self._files[self.paths[index]]

    def _written(self, index: int, version: str) -> dict[str, object]:
        kept = self._file(index).kept
        return {"version": version, "kept": kept and f"{KEPT_FOLDER}/{kept.name}"}

    def _index(self, request: Request) -> int:
        return index_in(request, len(self.paths))

    def _sent(self, request: Request) -> Landmarks:
        missing = [np.nan] * self.subjects.dimension
        try:
            labels = tuple(each["label"] for each in request["points"])
            points = np.array([each["point"] or missing for each in request["points"]], dtype=float)
            is_named = all(label and label == label.strip() for label in labels)
            if is_named and points.shape == (len(set(labels)), len(missing)):
                return Landmarks(labels, points)
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise BadRequest("These are not points that can be saved.")


def _respelled(labels: tuple[str, ...], known: Sequence[str]) -> tuple[str, ...]:
    """Labels in the spelling of those `known`, never matched by order."""
    unmatched = [""] if len(labels) == len(known) else []
    return Landmarks(labels, np.zeros((len(labels), 1))).named_as([*known, *unmatched]).labels


def _fit_content(proposal: Proposal | None) -> dict[str, object]:
    if proposal is None:
        return {"status": "", "reason": "", "view": None}
    reason = proposal.reason.rstrip(".")
    return vars(proposal) | {"reason": reason, "points": labelled(proposal.points)}
