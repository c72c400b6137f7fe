"""Pairing pictures with points. Some formats can only be read once the picture's size is known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dsm.errors import FitError, ReadError
from dsm.image import IMAGE_SUFFIXES, image_size
from dsm.io import NotLandmarks, read_landmarks, read_specimens
from dsm.landmarks import Landmarks
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.pairing import Pairing, key, landmark_files, listed
from dsm_pipelines.roster import Entry, with_landmarks


def with_points(entries: Sequence[Entry], source: Path | None) -> tuple[list[Entry], list[str]]:
    """The entries with their points, and notes.

    Points come from `source`, a folder or one file for many pictures, or else from beside each
    picture. A file of the picture's own name is preferred to a file of many.
    """
    if source and not source.exists():
        raise CannotStart(f"There is no file or folder {source}.")
    result = Pairing()
    if source and source.is_file():
        _from_shared_file(source, entries, result)
        if len(entries) == 1 and not result.landmarks:
            _from_own_file([source], entries[0], result)
        return with_landmarks(entries, result), result.notes
    by_folder: dict[Path, list[Entry]] = {}
    for entry in entries:
        by_folder.setdefault(source or entry.path.parent, []).append(entry)
    for folder, group in by_folder.items():
        files = landmark_files(folder)
        owners = _owners(group)
        for entry in group:
            names = [a for a in _aliases(entry) if not source or len(owners[a]) == 1]
            _from_own_file([path for name in names for path in files.get(name, [])], entry, result)
        done = result.landmarks.keys() | result.problems.keys()
        bare = [entry for entry in group if entry.path not in done]
        pictures = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
        owned = owners.keys() | {key(path.stem) for path in pictures}
        for path in [path for stem in files if bare and stem not in owned for path in files[stem]]:
            try:
                _from_shared_file(path, bare, result)
            except NotLandmarks:
                continue
            except ReadError as error:
                result.notes.append(f"Not used as landmarks. {error}")
    return with_landmarks(entries, result), result.notes


def points_of(entry: Entry) -> Landmarks:
    """An entry's 2D points, or FitError."""
    if entry.landmarks is None:
        raise FitError(entry.problem or "No file of points has its name.")
    if entry.landmarks.points.shape[1] != 2:
        raise FitError("Its points have three coordinates. A picture's are x and y.")
    return entry.landmarks


def in_order(given: Landmarks, labels: Sequence[str]) -> np.typing.NDArray[np.float64]:
    """The points with these labels, or NaN. A full list numbered 1, 2, 3 goes by position."""
    is_numbered = given.labels == tuple(map(str, range(1, len(labels) + 1)))
    if is_numbered and set(labels) != set(given.labels):
        return np.array(given.points, dtype=float)
    if strangers := [label for label in given.labels if label not in labels]:
        raise FitError(f"It has points that the model lacks: {listed(strangers)}.")
    known = dict(zip(given.labels, given.points, strict=True))
    return np.array([known.get(label, (np.nan, np.nan)) for label in labels])


def _aliases(entry: Entry) -> list[str]:
    return list(dict.fromkeys(map(key, (entry.name, entry.path.name, entry.path.stem))))


def _owners(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    owners: dict[str, list[Entry]] = {}
    for entry in entries:
        for alias in _aliases(entry):
            owners.setdefault(alias, []).append(entry)
    return owners


def _from_own_file(candidates: Sequence[Path], entry: Entry, result: Pairing) -> None:
    for path in candidates:
        try:
            result.landmarks[entry.path] = read_landmarks(path, image_size(entry.path))
        except NotLandmarks:
            continue
        except ReadError as error:
            result.problems[entry.path] = str(error)
        return


def _from_shared_file(path: Path, entries: Sequence[Entry], result: Pairing) -> None:
    """Points are linear in the picture's size, so two readings serve pictures of every size."""
    at_one, at_two, owners = (
        read_specimens(path, (1, 1)),
        read_specimens(path, (2, 2)),
        _owners(entries),
    )
    for name, marks in at_one.items():
        owner = owners.get(key(name)) or owners.get(key(Path(name).stem), [])
        if len(owner) != 1 or owner[0].path in result.landmarks:
            continue
        try:
            growth = np.resize(np.subtract(image_size(owner[0].path), 1), marks.points.shape[1])
        except ReadError as error:
            result.problems[owner[0].path] = str(error)
            continue
        points = marks.points + (at_two[name].points - marks.points) * growth
        result.landmarks[owner[0].path] = replace(marks, points=points)
