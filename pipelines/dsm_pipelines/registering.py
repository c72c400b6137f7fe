"""Registering a study's scans in workers, each from its file to its files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsm.arrays import Floats
from dsm.building.stages import Enroller
from dsm.errors import DsmError
from dsm.fitting.fitter import Fitter
from dsm.fitting.registration import Fit, Registration
from dsm.fitting.scan import prepare
from dsm.io import read_mesh, write_atomically, write_landmarks, write_mesh
from dsm.parallel import Progress
from dsm.scan import Scan
from dsm.surface.mesh import Mesh
from dsm.units import Units
from dsm_pipelines.roster import Entry
from dsm_pipelines.study import OUTPUT_FOLDERS, Record, Study
from dsm_pipelines.workers import Lost, run_each

DECIMALS = 4


@dataclass(frozen=True, eq=False)
class ScanJob:
    """`context` is a hash of all but the scan that a result depends on."""

    study: Study
    method: Fitter | Enroller
    context: str
    units: Units | None
    thumbnails: bool

    def __call__(self, entry: Entry) -> Record:
        """Register a scan and write its files. Saving the record is left to the caller."""
        mesh = None
        try:
            mesh = read_mesh(entry.path)
            surface = prepare(mesh)
            mesh = surface.tree.mesh
            result = self.method.register(surface, Scan(mesh, entry.landmarks, self.units))
        except DsmError as error:
            self._picture(entry.name, mesh, None)
            reason = str(error).replace(str(entry.path), entry.path.name)
            return self.record(entry, "failed", reason)
        self._picture(entry.name, mesh, result)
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
        record = replace(self.record(entry, status, reason), figures=figures)
        if status == "failed":
            return record
        values = {
            "seen": result.seen,
            "uncertainty": result.uncertainty_mm,
            "distance": result.distances_mm,
        }
        write_mesh(self.study.mesh(entry.name), result.mesh, values)
        write_landmarks(self.study.landmarks(entry.name), result.landmarks)
        if isinstance(result, Fit):
            return with_description(self.study, record, result.coefficients, result.reconstruction)
        return record

    def record(self, entry: Entry, status: str, reason: str) -> Record:
        """A record with no figures."""
        file, key = self.study.path_to(entry.path), entry.key(self.context)
        return Record(entry.name, file, entry.content, key, status, reason)

    def is_done(self, entry: Entry, record: Record) -> bool:
        """Whether a record, and the files beside it, are what this job would write."""
        study, name = self.study, entry.name
        files = [study.mesh(name), study.landmarks(name)]
        files += [study.thumbnail(name)] * self.thumbnails
        files += [study.reconstruction(name)] * isinstance(self.method, Fitter)
        if record.status == "failed":  # a scan that could not be read is tried again
            files = [study.thumbnail(name)] * self.thumbnails
        same = (record.content, record.key) == (entry.content, entry.key(self.context))
        return same and bool(record.figures) and all(file.exists() for file in files)

    def _picture(self, name: str, scan: Mesh | None, result: Registration | None) -> None:
        if not self.thumbnails or scan is None or not len(scan.triangles):
            return
        from dsm_viewer.thumbnail import fit_thumbnail

        if result is None or result.status == "failed":
            picture = fit_thumbnail(scan)
        else:
            picture = fit_thumbnail(
                scan, result.mesh, result.landmarks, result.distances_mm, result.seen
            )
        write_atomically(self.study.thumbnail(name), picture)


def register_all(
    job: ScanJob, entries: Sequence[Entry], jobs: int, progress: Progress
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
        else:
            study.forget(entry.name)
            due.append(entry)
    if due:
        advance = progress("Registering", len(due))
        for entry, outcome in run_each(job, due, jobs):
            if isinstance(outcome, Lost):
                study.forget(entry.name)
                outcome = job.record(entry, "failed", outcome.reason)
            study.save(outcome)
            records[entry.name] = outcome
            advance()
    return [records[entry.name] for entry in entries]


def with_description(study: Study, record: Record, b: Floats, reconstruction: Mesh) -> Record:
    """Write a scan's reconstruction, and give its record its coefficients."""
    write_mesh(study.reconstruction(record.name), reconstruction)
    figures = {**record.figures, "mahalanobis": _rounded(float(np.linalg.norm(b)))}
    return replace(record, figures=figures, coefficients=b.round(DECIMALS).tolist())


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)
