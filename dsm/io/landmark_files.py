"""Landmarks by file name."""

from pathlib import Path

import numpy as np

from dsm.io.files import read_file
from dsm.io.landmark_table import parse_landmark_csv
from dsm.io.table import write_table
from dsm.landmarks import Landmarks

_PARSERS = {".csv": parse_landmark_csv}
LANDMARK_SUFFIXES = tuple(_PARSERS)


def read_landmarks(path: str | Path) -> Landmarks:
    """Read 2D or 3D landmarks, or raise ReadError.

    A point without coordinates is a row of NaN. Points without labels are "1", "2" and so on.
    """
    return read_file(path, _PARSERS)


def write_landmarks(path: str | Path, landmarks: Landmarks) -> None:
    """Write `label,x,y,z` or `label,x,y`, with every digit. A missing point has empty cells."""
    labels, dimension = landmarks.labels, landmarks.points.shape[1]
    if dimension not in (2, 3):
        raise ValueError(f"landmarks must have 2 or 3 coordinates, not {dimension}")
    if len(set(labels)) < len(labels) or any(not x or x != x.strip() for x in labels):
        raise ValueError("labels must be distinct, and neither empty nor padded with spaces")
    points = np.where(landmarks.placed[:, None], landmarks.points, np.nan).tolist()
    rows = ([label, *point] for label, point in zip(labels, points, strict=True))
    write_table(path, ["label", *"xyz"[:dimension]], rows)
