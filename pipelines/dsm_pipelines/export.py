"""`dsm export`: a study's results in the formats that other tools read."""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.lib.format import write_array_header_1_0

from dsm.errors import ReadError
from dsm.io import (
    read_landmarks,
    read_mesh,
    read_vertex_values,
    write_atomically,
    write_landmarks,
    write_mesh,
    write_specimens,
    write_table,
)
from dsm.io.files import Malformed, appearing_whole, remove_unfinished
from dsm.io.meshes.vtk_xml import vtp_space
from dsm.landmarks import Landmarks
from dsm.parallel import Progress, silent
from dsm.surface.mesh import Mesh
from dsm.units import MILLIMETRES
from dsm_pipelines.analyse.loading.generations import generation_of
from dsm_pipelines.analyse.loading.inclusion import Source
from dsm_pipelines.analyse.loading.sources import find_scans
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import SCAN_COMMANDS, Study
from dsm_pipelines.study.decisions import read_decisions
from dsm_pipelines.study.identity import copies, identities
from dsm_pipelines.study.names import listed
from dsm_pipelines.study.outputs import make_room
from dsm_pipelines.study.paths import real_path

SCAN_SUFFIXES = {"obj": ".obj", "vtp": ".vtp", "glb": ".glb", "slicer": ".mrk.json"}
STUDY_FILES = {
    "tps": ("landmarks.tps", "labels.csv"),
    "morphologika": ("morphologika.txt", "labels.csv"),
    "npy": ("shapes.npy", "triangles.npy", "names.csv"),
}
DEFAULT_FORMATS = ("obj", "slicer", "tps", "morphologika", "npy")
HEADER_BYTES = 4096

_RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
# Where Slicer looks for a mesh's coordinate system: what to find, and what to put in its place.
_RAS_MARKS = {
    "obj": (b"# dsm\n", b"# dsm SPACE=RAS\n"),
    "vtp": (
        b"<PolyData>",
        b'<PolyData>\n<FieldData><Array type="String" Name="SPACE" NumberOfTuples="1"'
        b' format="ascii">82 65 83 0</Array></FieldData>',
    ),
}


@dataclass(frozen=True)
class Exported:
    """How many scans were written, to which files and folders, and notes for the user."""

    count: int
    places: list[Path]
    notes: list[str]


def export_study(
    study: Study,
    output: Path,
    formats: Collection[str] = DEFAULT_FORMATS,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write the scans that neither failed nor were excluded, holding one mesh at a time.

    A scan's own files keep its coordinates and units, but glTF is in metres by its specification.
    Files of all the scans are in mm.
    """
    if study.command() not in SCAN_COMMANDS:
        raise CannotStart(f"{study.folder} is not a study of scans, from dsm build or dsm fit.")
    if not ((study.folder / "results.csv").exists() and (study.folder / "meshes").is_dir()):
        raise CannotStart(f"{study.folder} is not finished. Run its build or fit again.")
    log = find_scans([study.folder], None, None)
    if not log.sources:
        raise CannotStart(f"Every scan in {study.folder} is left out. {' '.join(log.sentences())}")
    generation_of(log.sources)
    scans = {name: study.source(record) for name, record in study.records().items()}
    folders = [kind for kind in SCAN_SUFFIXES if kind in formats]
    files = list(dict.fromkeys(output / n for k in formats for n in STUDY_FILES.get(k, ())))
    own = {_own(output, kind, source.name) for kind in folders for source in log.sources}
    gone = [name for name, own in read_decisions(study, scans).items() if own != "accepted"]
    unwanted = dict.fromkeys([*log.left_out, *(name for name in gone if _is_file_name(name))])
    stale = [_own(output, kind, name) for kind in folders for name in unwanted]
    _keep_off(output, [output / kind for kind in folders], study, scans.values())
    make_room([*files, *sorted(own), *stale], overwrite)
    for path in (*files, *stale):  # so that none is left to disagree with the new ones
        path.unlink(missing_ok=True)

    is_ras = {s.name: _is_ras(scans.get(s.name)) for s in log.sources if folders}
    in_ras = {name for name, answer in is_ras.items() if answer}
    if {"obj", "vtp", "glb", "npy"} & set(formats):
        _export_meshes(log.sources, output, formats, in_ras, progress)
    if {"slicer", "tps", "morphologika"} & set(formats):
        _export_landmarks(study, log.sources, output, formats, in_ras, progress)

    notes = log.sentences()
    records = [s.fitted.record for s in log.sources if s.fitted and s.fitted.record]
    if pairs := [f"{copy} = {first}" for copy, first in copies(identities(records)).items()]:
        notes.append(f"Copies of one scan, which should count only once: {listed(pairs)}.")
    if unscaled := [source.name for source in log.sources if not source.is_scaled]:
        notes.append(f"In unknown units, so given the model's size, in mm: {listed(unscaled)}.")
    unknown = [name for name, answer in is_ras.items() if answer is None]
    if unknown and "slicer" in formats:
        notes.append(
            "Taken to be in LPS, Slicer's usual system, since the scans are no longer where they "
            f"were fitted: {listed(unknown)}."
        )
    found = (path for kind in folders for path in (output / kind).glob(f"*{SCAN_SUFFIXES[kind]}"))
    if others := sorted(str(path) for path in found if path not in own):
        notes.append(f"Not from this export, and left as they were: {listed(others)}.")
    return Exported(len(log.sources), [output / kind for kind in folders] + files, notes)


def _is_file_name(name: str) -> bool:
    return not re.search(r"[/\0]", name) and Path(f"{name}_").name == f"{name}_"


def _own(output: Path, kind: str, name: str) -> Path:
    if not _is_file_name(name):
        raise ReadError(f"results.csv has {name!r} for a scan, which cannot name a file.")
    return output / kind / f"{name}{SCAN_SUFFIXES[kind]}"


def _keep_off(output: Path, folders: Sequence[Path], study: Study, scans: Collection[Path]) -> None:
    if output.exists() and not output.is_dir():
        raise CannotStart(f"{output} is a file. Give a folder to -o.")
    theirs = {real_path(folder) for folder in {scan.parent for scan in scans}}
    for folder in (output, *folders):
        if real_path(folder) in theirs:
            raise CannotStart(f"{folder} holds the study's scans. Give another folder to -o.")
    if real_path(output) in [real_path(study.folder / name) for name in study.output_folders]:
        raise CannotStart(f"{output} holds the study's results. Give another folder to -o.")


def _export_meshes(
    sources: Sequence[Source],
    output: Path,
    formats: Collection[str],
    in_ras: Collection[str],
    progress: Progress,
) -> None:
    advance, shapes = progress("Exporting meshes", len(sources)), None
    first = read_mesh(sources[0].path, colour=False)
    kinds = [kind for kind in ("obj", "vtp", "glb") if kind in formats]
    with ExitStack() as stack:
        if "npy" in formats:
            remove_unfinished(output)  # the array of a killed export is large
            array = stack.enter_context(appearing_whole(output / "shapes.npy"))
            shapes = stack.enter_context(array.open("wb"))
            shape = (len(sources), *first.vertices.shape)
            write_array_header_1_0(shapes, {"descr": "<f8", "fortran_order": False, "shape": shape})
        for source in sources:
            mesh = _mesh(source, first)
            _write_meshes(output, kinds, source, mesh, source.name in in_ras)
            if shapes:
                shapes.write((mesh.vertices * _to_mm(source)).astype("<f8").tobytes())
            advance()
    if "npy" in formats:
        with appearing_whole(output / "triangles.npy") as array, array.open("wb") as file:
            np.save(file, first.triangles.astype("<i4"))
        write_table(output / "names.csv", ["scan"], ([source.name] for source in sources))


def _export_landmarks(
    study: Study,
    sources: Sequence[Source],
    output: Path,
    formats: Collection[str],
    in_ras: Collection[str],
    progress: Progress,
) -> None:
    advance, in_mm = progress("Exporting landmarks", len(sources)), {}
    for source in sources:
        landmarks = read_landmarks(study.landmarks(source.name))
        in_mm[source.name] = Landmarks(landmarks.labels, landmarks.points * _to_mm(source))
        if "slicer" in formats:
            points = landmarks.points * _RAS_TO_LPS if source.name in in_ras else landmarks.points
            write_landmarks(
                _own(output, "slicer", source.name), Landmarks(landmarks.labels, points)
            )
        advance()
    for kind in (kind for kind in ("tps", "morphologika") if kind in formats):
        try:
            write_specimens(output / STUDY_FILES[kind][0], in_mm)
        except ValueError as error:
            raise ReadError(f"Cannot export the landmarks of {study.folder}: {error}.") from None
        write_table(output / "labels.csv", ["number", "label"], enumerate(landmarks.labels, 1))


def _to_mm(source: Source) -> float:
    return cast(float, source.to_mm)  # a study knows its units


def _mesh(source: Source, first: Mesh) -> Mesh:
    mesh = read_mesh(source.path)
    is_alike = mesh.vertices.shape == first.vertices.shape
    if not (is_alike and np.array_equal(mesh.triangles, first.triangles)):
        raise ReadError(f"{source.path} has other vertices or triangles than the study's first.")
    return mesh


def _write_meshes(
    output: Path, kinds: Sequence[str], source: Source, mesh: Mesh, is_ras: bool
) -> None:
    values = read_vertex_values(source.path) if {"vtp", "glb"} & set(kinds) else None
    for kind in kinds:
        path = _own(output, kind, source.name)
        if kind == "glb":
            in_metres = mesh.vertices * (_to_mm(source) / MILLIMETRES["m"])
            write_mesh(path, replace(mesh, vertices=in_metres), values)
        else:
            write_mesh(path, mesh, values)
        if is_ras and kind in _RAS_MARKS:
            write_atomically(path, path.read_bytes().replace(*_RAS_MARKS[kind], 1))


def _is_ras(scan: Path | None) -> bool | None:
    """Whether Slicer takes a scan to be in RAS, or None if the scan cannot be asked."""
    if scan is None or not scan.is_file():
        return None
    try:
        with scan.open("rb") as file:
            header = file.read(HEADER_BYTES)
        if scan.suffix.lower() in (".vtp", ".vtu") and b'Name="SPACE"' in header:
            return vtp_space(scan.read_bytes()) == "RAS"
    except (OSError, Malformed):
        return None
    return b"SPACE=RAS" in header
