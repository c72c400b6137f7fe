"""Running one method over a folder of pictures, and writing what it finds in each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dsm.arrays import Floats, Mask
from dsm.errors import DsmError
from dsm.image import IMAGE_SUFFIXES, read_image
from dsm.image.image_file import write_image
from dsm.io import write_landmarks, write_table
from dsm.landmarks import Landmarks
from dsm.parallel import Progress, silent
from dsm.version import __version__
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.execution.jobs import Job, Result, Writers, work_through
from dsm_pipelines.execution.workers import Lost, run_each
from dsm_pipelines.image.folder import ImageStudy
from dsm_pipelines.image.landmarks import with_points
from dsm_pipelines.study.entries import Entry, collect_entries
from dsm_pipelines.study.hashes import digest
from dsm_pipelines.study.inputs import find_files, passed_over
from dsm_pipelines.study.lock import lock_study
from dsm_pipelines.study.summary import Outcome
from dsm_viewer.figures.overlay import overlay

DECIMALS = 3
PICTURES_FOR_A_WORKER = 8  # starting one costs as much as this many


@dataclass(frozen=True, eq=False)
class Finding:
    """What a method found in one picture. Of a failure, only the overlay is written."""

    status: str
    reason: str
    figures: Mapping[str, float]
    landmarks: Landmarks | None = None
    outlines: Sequence[Floats] = ()
    mask: Mask | None = None
    coefficients: Sequence[float] = ()


Method = Callable[[Entry, NDArray[Any]], Finding]


@dataclass(frozen=True)
class ImageRun:
    """`images` are files or folders. `starts` is a folder of point files, or one file."""

    images: Sequence[Path]
    output: Path
    starts: Path | None = None
    jobs: int = 1
    overwrite: bool = False
    progress: Progress = field(default=silent)

    def find(self) -> list[Path]:
        """The pictures' files."""
        return find_files(self.images, IMAGE_SUFFIXES, "pictures")

    def guarded(self, found: Sequence[Path]) -> list[Path]:
        """The inputs, which no result may replace."""
        if self.starts is None:
            return list(found)
        if not self.starts.exists():
            raise CannotStart(f"There is no file or folder {self.starts}.")
        return [*found, self.starts / "*" if self.starts.is_dir() else self.starts]


@dataclass(frozen=True, eq=False)
class ImageJob(Job[ImageStudy]):
    """`masks` says whether the `method` finds a mask and outlines, or else landmarks."""

    method: Method
    masks: bool = False

    def __call__(self, entry: Entry) -> Result:
        """Work on a picture."""
        try:
            image = read_image(entry.path)
            found = self.method(entry, image)
        except DsmError as error:
            return Result(self.failure(entry, error))
        study, name = self.study, entry.name
        is_dotted = found.status != "failed" and not found.outlines
        points = found.landmarks.points if found.landmarks and is_dotted else None
        warning = found.reason and f"{found.status.capitalize()}: {found.reason}"
        drawn = overlay(image, points, found.outlines, warning)
        files: Writers = {study.overlay(name): partial(write_image, image=drawn)}
        figures = {what: round(value, DECIMALS) for what, value in found.figures.items()}
        record = replace(self.record(entry, found.status, found.reason), figures=figures)
        if found.status == "failed":
            return Result(record, files)
        if found.landmarks:
            rounded = replace(found.landmarks, points=found.landmarks.points.round(DECIMALS))
            files[study.landmarks(name)] = partial(write_landmarks, landmarks=rounded)
        if found.mask is not None:
            files[study.mask(name)] = partial(_write_mask, mask=found.mask)
            files[study.outlines(name)] = partial(_write_outlines, outlines=found.outlines)
        b = np.round(found.coefficients, DECIMALS).tolist()
        return Result(replace(record, coefficients=b), files)

    def files(self, name: str, failed: bool) -> list[Path]:
        """A failed picture lacks some, and so is tried again."""
        study = self.study
        own = [study.mask(name), study.outlines(name)] if self.masks else [study.landmarks(name)]
        return [study.overlay(name), *own]


def run_batch(
    run: ImageRun,
    method: Method,
    options: Mapping[str, object],
    figures: Sequence[str],
    masks: bool = False,
) -> Outcome:
    """Apply `method` to each picture that is new, changed or failed. `masks` is the job's."""
    found, study = run.find(), ImageStudy(run.output)
    options = {**options, "starts": run.starts is not None}
    job = ImageJob(study, digest(__version__, options), method, masks)
    with lock_study(study, options, run.guarded(found), run.overwrite):
        entries, kept = collect_entries(study, run.images, found, run.jobs)
        entries, notes = with_points(entries, run.starts) if run.starts else (entries, [])

        def each(due: Sequence[Entry]) -> Iterator[tuple[Entry, Result | Lost]]:
            workers = min(run.jobs, 1 + len(due) // PICTURES_FOR_A_WORKER)
            return run_each(job, due, workers, isolated=len(entries) > 1)

        records = work_through(job, entries, each, "Working on pictures", run.progress)
        records = sorted(records + kept, key=lambda record: record.name)
        study.write_tables(records, figures)
    return Outcome(records, notes + passed_over(run.images, IMAGE_SUFFIXES))


def _write_mask(path: Path, mask: Mask) -> None:
    write_image(path, Image.fromarray(mask).convert("L"))


def _write_outlines(path: Path, outlines: Sequence[Floats]) -> None:
    numbered = enumerate((each.round(DECIMALS).tolist() for each in outlines), 1)
    rows = ((number, *point) for number, points in numbered for point in points)
    write_table(path, ("outline", "x", "y"), rows)
