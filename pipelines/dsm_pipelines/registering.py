"""Registering a study's scans in workers, which only read.

The run that holds the study's lock writes every file, so no stray worker can disturb a later run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Floats
from dsm.building.stages import Enroller
from dsm.errors import DsmError
from dsm.fitting.fitter import Fitter
from dsm.fitting.registration import Fit, Registration
from dsm.fitting.scan import prepare
from dsm.io import write_atomically, write_landmarks, write_mesh
from dsm.landmarks import Landmarks
from dsm.parallel import Progress
from dsm.scan import Scan
from dsm.surface.mesh import Mesh
from dsm.units import Units
from dsm_pipelines.roster import Entry, are_unchanged, read_with_companions
from dsm_pipelines.runs import Run
from dsm_pipelines.study import OUTPUT_FOLDERS, Record, Study
from dsm_pipelines.workers import Lost

DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Registered:
    """What a worker hands back. The record's `file` is left to the run, which knows the study."""

    record: Record
    picture: bytes | None = None
    surface: tuple[Mesh, Landmarks] | None = None
    values: Mapping[str, ArrayLike] = field(default_factory=dict)
    description: tuple[Floats, Mesh] | None = None

    def save(self, study: Study, entry: Entry) -> Record:
        """Write the scan's files, and then its record."""
        record = replace(self.record, file=study.path_to(entry.path))
        study.begin(entry.name, entry.path)
        if self.picture:
            write_atomically(study.thumbnail(entry.name), self.picture)
        if self.surface:
            write_mesh(study.mesh(entry.name), self.surface[0], self.values)
            write_landmarks(study.landmarks(entry.name), self.surface[1])
        if self.description:
            record = with_description(study, record, *self.description)
        study.save(record)
        return record


@dataclass(frozen=True, eq=False)
class ScanJob:
    """`context` is a hash of all but the scan that a result depends on."""

    study: Study
    method: Fitter | Enroller
    context: str
    units: Units | None
    thumbnails: bool

    def __call__(self, entry: Entry) -> Registered:
        """Register a scan."""
        if entry.content and not entry.path.exists():
            reason = f"its worker cannot find {entry.path}: it has moved, or is not shared"
            return Registered(self.record(entry, "failed", reason))
        mesh = None
        try:
            mesh, companions = read_with_companions(entry.path)
            surface = prepare(mesh)
            mesh = surface.tree.mesh
            result = self.method.register(surface, Scan(mesh, entry.landmarks, self.units))
        except DsmError as error:
            reason = str(error).replace(str(entry.path), entry.path.name)
            return Registered(self.record(entry, "failed", reason), self._picture(mesh, None))
        picture = self._picture(mesh, result)
        figures = {
            "units": result.units,
            "coverage": _rounded(result.coverage),
            "likeness": _rounded(result.likeness),
            "residual_mm": _rounded(result.residual_mm),
            "landmark_mm": _rounded(result.landmark_mm),
        }
        status, reason = result.status, result.reason
        if entry.problem:
            status = "check" if status == "ok" else status
            reason = "; ".join(
                filter(None, [reason, f"its landmarks were not used. {entry.problem}"])
            )
        record = replace(self.record(entry, status, reason), figures=figures, companions=companions)
        if status == "failed":
            return Registered(record, picture)
        values: dict[str, ArrayLike] = {
            "seen": result.seen,
            "uncertainty": result.uncertainty_mm,
            "distance": result.distances_mm,
        }
        fit = (result.coefficients, result.reconstruction) if isinstance(result, Fit) else None
        return Registered(record, picture, (result.mesh, result.landmarks), values, fit)

    def record(self, entry: Entry, status: str, reason: str) -> Record:
        """A record with no figures, and no file."""
        return Record(entry.name, "", entry.content, entry.key(self.context), status, reason)

    def is_done(self, entry: Entry, record: Record) -> bool:
        """Whether a record, and the files beside it, are what this job would write."""
        study, name = self.study, entry.name
        files = [study.mesh(name), study.landmarks(name)]
        files += [study.thumbnail(name)] * self.thumbnails
        files += [study.reconstruction(name)] * isinstance(self.method, Fitter)
        if record.status == "failed":  # a scan that could not be read is tried again
            files = [study.thumbnail(name)] * self.thumbnails
        same = (record.content, record.key) == (entry.content, entry.key(self.context))
        same = same and are_unchanged(record.companions, entry.path)
        return same and bool(record.figures) and all(file.exists() for file in files)

    def _picture(self, scan: Mesh | None, result: Registration | None) -> bytes | None:
        if not self.thumbnails or scan is None or not len(scan.triangles):
            return None
        from dsm_viewer.thumbnail import fit_thumbnail

        if result is None or result.status == "failed":
            return fit_thumbnail(scan)
        return fit_thumbnail(scan, result.mesh, result.landmarks, result.distances_mm, result.seen)


def register_all(
    job: ScanJob, entries: Sequence[Entry], run: Run, progress: Progress
) -> list[Record]:
    """Each entry's record, in order. Only new and changed scans are worked on."""
    study, records, due = job.study, {}, []
    for folder in OUTPUT_FOLDERS:
        (study.folder / folder).mkdir(exist_ok=True)
    for entry in entries:
        record = study.record(entry.name)
        if record and job.is_done(entry, record):
            records[entry.name] = replace(record, file=study.path_to(entry.path))
            if records[entry.name] != record:
                study.save(records[entry.name])
            continue
        if record:
            if record.status != "failed":  # the tables would describe a mesh that has gone
                for table in ("results.csv", "coefficients.csv"):
                    (study.folder / table).unlink(missing_ok=True)
            study.begin(entry.name, entry.path)
        study.remove_files(entry.name)
        due.append(entry)
    if due:
        advance = progress("Registering", len(due))
        for entry, outcome in run.each(job, due, len(entries) > 1, progress):
            if isinstance(outcome, Lost):
                outcome = Registered(job.record(entry, "failed", outcome.reason))
            records[entry.name] = outcome.save(study, entry)
            advance()
    return [records[entry.name] for entry in entries]


def with_description(study: Study, record: Record, b: Floats, reconstruction: Mesh) -> Record:
    """Write a scan's reconstruction, and give its record its coefficients."""
    write_mesh(study.reconstruction(record.name), reconstruction)
    figures = {**record.figures, "mahalanobis": _rounded(float(np.linalg.norm(b)))}
    return replace(record, figures=figures, coefficients=b.round(DECIMALS).tolist())


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)
