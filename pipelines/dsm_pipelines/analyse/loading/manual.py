"""The measures from landmarks that someone placed by hand."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from dsm.analysis import Measure, measure
from dsm.arrays import Floats
from dsm.io import read_specimens
from dsm.landmarks import Landmarks
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.inclusion import Note
from dsm_pipelines.analyse.loading.subjects import match_names
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study.names import listed
from dsm_pipelines.study.pairing import landmark_files

MOST_SIZE_RATIO = 3.0  # of manual to automatic distances, beyond which their units differ


def manual_values(
    data: Dataset, path: Path, measures: Sequence[Measure], ours: Floats, size: float | None
) -> tuple[Floats, Note]:
    """The (s, m) measures from a file of many specimens, or a folder of files named as the scans.

    They are checked against `ours`. Both are of faces of a given `size`, if that was removed.
    """
    specimens = _specimens(path, data.names)
    if not specimens:
        raise CannotStart(
            f"{path} has no landmarks under the scans' names, such as {data.names[0]}."
        )
    lacking = [name for name in data.names if name not in specimens]
    labels = tuple(dict.fromkeys(chain(data.atlas.labels, *(m.landmarks for m in measures))))
    points = np.full((len(data.names), len(labels), data.reference.shape[1]), np.nan)
    for index, name in enumerate(data.names):
        if name in specimens:
            if specimens[name].points.shape[1] != points.shape[2]:
                raise CannotStart(f"The landmarks of {name} in {path} are not {points.shape[2]}D.")
            scale = data.to_mm[index] * (size / data.sizes[index] if size else 1)
            points[index] = specimens[name].named_as(labels).select(labels).points * scale
    theirs = measure(points, labels, measures)
    if np.isnan(theirs).all():
        raise CannotStart(
            f"The labels in {path} allow none of the measures. They must be such as "
            f"{listed(labels[:3])}."
        )
    ratios = (theirs / ours)[:, [each.unit == "mm" for each in measures]]
    ratios = ratios[np.isfinite(ratios)]
    if ratios.size and not 1 / MOST_SIZE_RATIO < np.median(ratios) < MOST_SIZE_RATIO:
        raise CannotStart(f"The landmarks in {path} are not in the scans' own units.")
    return theirs, Note("Scans without manual landmarks", lacking)


def _specimens(path: Path, names: Sequence[str]) -> dict[str, Landmarks]:
    if path.is_dir():
        files = landmark_files(path)
        found = zip(match_names(list(files), names), files.values(), strict=True)
        return {name: next(iter(read_specimens(own[0]).values())) for name, own in found if name}
    read = read_specimens(path)
    matched = zip(match_names(list(read), names), read.values(), strict=True)
    return {name: own for name, own in matched if name}
