"""Running one method over a folder of pictures, and writing what it finds in each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from dsm_pipelines.image.folder import ImageStudy
from dsm_pipelines.image.marks import with_points
from dsm_pipelines.inputs import find_files
from dsm_pipelines.roster import Entry, digest, enlist
from dsm_pipelines.study import Record
from dsm_pipelines.summary import Outcome
from dsm_pipelines.workers import Lost, run_each
from dsm_viewer.image.overlay import overlay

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
class ImageJob:
    """`context` is a hash of all but the picture and its start that a result depends on."""

    study: ImageStudy
    method: Method
    context: str

    def __call__(self, entry: Entry) -> Record:
        """Work on a picture and write its files. Saving the record is left to the caller."""
        try:
            image = read_image(entry.path)
            found = self.method(entry, image)
        except DsmError as error:
            return self.record(
                entry, "failed", str(error).replace(str(entry.path), entry.path.name)
            )
        study, name = self.study, entry.name
        is_dotted = found.status != "failed" and not found.outlines
        points = found.landmarks.points if found.landmarks and is_dotted else None
        warning = found.reason and f"{found.status.capitalize()}: {found.reason}"
        write_image(_ready(study.overlay(name)), overlay(image, points, found.outlines, warning))
        figures = {what: round(value, DECIMALS) for what, value in found.figures.items()}
        record = replace(self.record(entry, found.status, found.reason), figures=figures)
        if found.status == "failed":
            return record
        if found.landmarks:
            rounded = replace(found.landmarks, points=found.landmarks.points.round(DECIMALS))
            write_landmarks(_ready(study.landmarks(name)), rounded)
        if found.mask is not None:
            write_image(_ready(study.mask(name)), Image.fromarray(found.mask).convert("L"))
            numbered = enumerate((each.round(DECIMALS).tolist() for each in found.outlines), 1)
            rows = ((number, *point) for number, points in numbered for point in points)
            write_table(_ready(study.outlines(name)), ("outline", "x", "y"), rows)
        return replace(record, coefficients=np.round(found.coefficients, DECIMALS).tolist())

    def record(self, entry: Entry, status: str, reason: str) -> Record:
        """A record with no figures."""
        file, key = self.study.path_to(entry.path), entry.key(self.context)
        return Record(entry.name, file, entry.content, key, status, reason)


def run_batch(
    run: ImageRun,
    method: Method,
    options: Mapping[str, object],
    figures: Sequence[str],
    files: Sequence[Callable[[ImageStudy, str], Path]],
) -> Outcome:
    """Apply `method` to each picture that is new or changed, or that lacks one of its `files`."""
    found, study = run.find(), ImageStudy(run.output)
    options = {**options, "starts": run.starts is not None}
    with study.running(options, run.guarded(found), run.overwrite):
        (entries, records), notes = enlist(study, run.images, found), list[str]()
        if run.starts:
            entries, notes = with_points(entries, run.starts)
        job, due = ImageJob(study, method, digest(__version__, options)), []
        for entry in entries:
            old, new = study.record(entry.name), job.record(entry, "", "")
            is_whole = all(
                file(study, entry.name).exists() for file in (ImageStudy.overlay, *files)
            )
            if old and is_whole and (old.content, old.key) == (new.content, new.key):
                records.append(replace(old, file=new.file))
                study.save(records[-1])
            else:
                study.forget(entry.name)
                due.append(entry)
        if due:
            advance = run.progress("Working on pictures", len(due))
            workers = min(run.jobs, 1 + len(due) // PICTURES_FOR_A_WORKER)
            for entry, result in run_each(job, due, workers):
                if isinstance(result, Lost):
                    study.forget(entry.name)
                    result = job.record(entry, "failed", result.reason)
                study.save(result)
                records.append(result)
                advance()
        records.sort(key=lambda record: record.name)
        study.write_tables(records, figures)
    return Outcome(records, notes)


def _ready(path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    return path
