"""Pairing each scan with its landmarks."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsm.errors import ReadError
from dsm.io import (
    LANDMARK_SUFFIXES,
    MESH_SUFFIXES,
    NotLandmarks,
    landmark_stem,
    read_landmarks,
    read_specimens,
)
from dsm.io.landmarks.reading import landmark_suffix
from dsm.landmarks import Landmarks
from dsm_pipelines.inputs import is_visible

MOST_LISTED = 10


@dataclass(frozen=True)
class Pairing:
    """By scan: its `landmarks`, or the `problem` with its landmark file. And `notes`."""

    landmarks: dict[Path, Landmarks] = field(default_factory=dict)
    problems: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def landmark_files(folder: Path) -> dict[str, list[Path]]:
    """A folder's possible landmark files by their stem's `key`, the preferred format first."""
    files: dict[str, list[Path]] = {}
    ranked = [
        (LANDMARK_SUFFIXES.index(suffix), path.name, path)
        for path in folder.iterdir()
        if is_visible(path.name) and (suffix := landmark_suffix(path)) in LANDMARK_SUFFIXES
    ]
    for _, _, path in sorted(ranked):
        if path.is_file():
            files.setdefault(key(landmark_stem(path)), []).append(path)
    return files


def key(name: str) -> str:
    """What a name is matched by: any letter case, and accents as any system stores them."""
    return unicodedata.normalize("NFC", name).casefold()


def landmarks_beside(scan: Path, files: dict[str, list[Path]] | None = None) -> Landmarks | None:
    """The landmarks in the file of the same stem, if there is one. Raises ReadError."""
    files = landmark_files(scan.parent) if files is None else files
    candidates = files.get(key(scan.stem), []) + files.get(key(scan.name), [])
    for path in sorted(candidates, key=lambda path: landmark_stem(path) != scan.stem):
        try:
            return read_landmarks(path)
        except NotLandmarks:
            continue
    return None


def pair_landmarks(
    scans: Sequence[Path], names: Sequence[str], table: Path | None, expected: bool
) -> Pairing:
    """Landmarks from the file beside each scan, or else from a file of many specimens.

    That file is `table`, or one that lies in a scan's folder. Scans without landmarks are noted
    if any other has them, or if they are `expected`.
    """
    result = Pairing()
    folders = {folder: landmark_files(folder) for folder in sorted({s.parent for s in scans})}
    for scan in scans:
        try:
            if own := landmarks_beside(scan, folders[scan.parent]):
                result.landmarks[scan] = own
        except ReadError as error:
            result.problems[scan] = str(error).replace(str(scan.parent / "_")[:-1], "")

    unpaired: list[str] = []
    if table and len(scans) == 1 and len(specimens := read_specimens(table)) == 1:
        result.landmarks[scans[0]] = specimens.popitem()[1]  # whatever its name
        result.problems.clear()
    elif table:
        unpaired += _from_table(
            table, read_specimens(table), list(zip(scans, names, strict=True)), result
        )
    by_folder: dict[Path, list[tuple[Path, str]]] = {}
    for scan, name in zip(scans, names, strict=True):
        by_folder.setdefault(scan.parent, []).append((scan, name))
    for folder, files in folders.items():
        meshes = [path for path in folder.iterdir() if path.suffix.lower() in MESH_SUFFIXES]
        owned = {key(name) for path in meshes for name in (path.stem, path.name)}
        for path in (path for stem in files if stem not in owned for path in files[stem]):
            if table and path.samefile(table):
                continue
            try:
                unpaired += _from_table(path, read_specimens(path), by_folder[folder], result)
            except NotLandmarks:
                continue
            except ReadError as error:
                result.notes.append(f"Not used as landmarks. {error}")

    known = result.landmarks.keys() | result.problems.keys()
    bare = [name for scan, name in zip(scans, names, strict=True) if scan not in known]
    if bare and (known or expected):
        result.notes.append(f"Scans without landmarks: {listed(bare)}.")
    if unpaired:
        result.notes.append(f"Landmarks without a scan: {listed(unpaired)}.")
    return result


def listed(names: Collection[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(list(names)[:MOST_LISTED]) + more


def _from_table(
    path: Path, specimens: dict[str, Landmarks], scans: list[tuple[Path, str]], result: Pairing
) -> list[str]:
    """Give scans that have no landmarks yet their specimen's. Returns the specimens left over."""
    owners: dict[str, set[Path]] = {}
    for scan, name in scans:
        for alias in (name, scan.stem, scan.name):
            owners.setdefault(key(alias), set()).add(scan)
    left = []
    for name, landmarks in specimens.items():
        if landmarks.points.shape[1] != 3 or owners.keys() & map(key, landmarks.labels):
            continue  # a photograph's points, or a table of subjects
        owner = owners.get(key(name)) or owners.get(key(Path(name).stem), set())
        if len(owner) != 1:
            file = f"{path.parent.name}/{path.name}"
            left.append(file if len(specimens) == 1 else f"{name} in {file}")
        elif not owner & result.problems.keys():
            result.landmarks.setdefault(min(owner), landmarks)
    return left
