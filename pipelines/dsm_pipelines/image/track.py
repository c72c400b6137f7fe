"""`dsm image track`: following one object through a folder of frames."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dsm.arrays import Floats
from dsm.image import (
    ContourState,
    DynamicContour,
    ImageFit,
    ImageModel,
    dynamic_contour,
    fit,
    image_size,
    read_image,
)
from dsm.image.models.fitting import follow
from dsm.io import read_landmarks
from dsm.io.names import unique_names
from dsm.landmarks import Landmarks
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.execution.jobs import work_through
from dsm_pipelines.image.batch import Finding, ImageJob, ImageRun, Method
from dsm_pipelines.image.fit import finding_of, model_for
from dsm_pipelines.image.folder import ImageStudy
from dsm_pipelines.image.landmarks import in_order, points_of
from dsm_pipelines.image.segment import Box, box_outline
from dsm_pipelines.study.entries import Entry
from dsm_pipelines.study.hashes import content_of
from dsm_pipelines.study.lock import lock_study
from dsm_pipelines.study.summary import Outcome

GOOD_LIKENESS = 0.7  # of a contour


def track_frames(run: ImageRun, source: Path | None = None, box: Box | None = None) -> Outcome:
    """Follow a model's object, or else a contour that starts on `box` or the run's start file."""
    if not (source or box or run.starts) or (box and (source or run.starts)):
        raise CannotStart(
            "Say what to follow: a model with -m, or an outline with --box or --start."
        )
    paths = sorted(run.find(), key=_in_time)
    frames = [Entry(name, path, "") for name, path in zip(unique_names(paths), paths, strict=True)]
    start = None
    if run.starts:
        given = read_landmarks(run.starts, image_size(paths[0]))
        start = points_of(replace(frames[0], landmarks=given))
    method: Method
    if source:
        model = model_for(run.output, source)
        method = _ModelTracker(model, in_order(start, model.labels) if start else None)
    else:
        contour = dynamic_contour(start.points if start else box_outline(box or (0, 0, 0, 0)))
        if contour.start(read_image(paths[0])).lost:
            raise CannotStart(f"The start does not lie on anything in the first frame, {paths[0]}.")
        method = _ContourTracker(contour)
    options = {
        "command": "image track",
        "model": source and content_of(source),
        "start": run.starts and content_of(run.starts),
        "box": box and list(box),
    }
    study = ImageStudy(run.output)
    with lock_study(study, options, run.guarded(paths), run.overwrite), threadpool_limits(1):
        earlier = {study.source(record): name for name, record in study.records().items()}
        if others := earlier.keys() - paths:
            raise CannotStart(
                f"{run.output} holds the track of other frames, such as {min(others)}. "
                "Give another folder to -o, or replace it with --overwrite."
            )
        for name in earlier.values():  # each frame depends on all before it
            study.forget(name)
        job = ImageJob(study, "", method)
        records = work_through(
            job,
            frames,
            lambda due: ((frame, job(frame)) for frame in due),
            "Tracking",
            run.progress,
        )
        study.write_tables(records, ["likeness"])
    return Outcome(records, [])


def _in_time(path: Path) -> list[int | str]:
    """The order in which frame9 comes before frame10."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


@dataclass
class _ModelTracker:
    model: ImageModel
    start: Floats | None
    last: ImageFit | None = None

    def __call__(self, entry: Entry, frame: NDArray[Any]) -> Finding:
        start, self.start = self.start, None
        model = self.model
        self.last = follow(model, frame, self.last) if start is None else fit(model, frame, start)
        return finding_of(model, self.last)


@dataclass
class _ContourTracker:
    contour: DynamicContour
    last: ContourState | None = None

    def __call__(self, entry: Entry, frame: NDArray[Any]) -> Finding:
        contour = self.contour
        state = self.last = contour.advance(self.last, frame) if self.last else contour.start(frame)
        status, reason = "ok", ""
        if state.lost:
            status, reason = "failed", "The contour has lost its object."
        elif state.likeness < GOOD_LIKENESS or not state.converged:
            status, reason = "check", "Part of the contour may have slipped or be hidden."
        landmarks = Landmarks(tuple(map(str, range(1, len(state.points) + 1))), state.points)
        return Finding(status, reason, {"likeness": state.likeness}, landmarks, [state.points])
