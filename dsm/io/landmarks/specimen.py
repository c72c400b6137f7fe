"""What every landmark format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats
from dsm.io.files import Malformed
from dsm.landmarks import Landmarks

ImageSize = tuple[int, int]  # width and height, in pixels


class Foreign(Malformed):
    """The file is plainly something other than landmarks."""


@dataclass(frozen=True)
class Specimen:
    """The landmarks of one scan or image. `name` is empty where the file gives none."""

    landmarks: Landmarks
    name: str = ""


def labelled(points: Floats | Sequence[Sequence[float]], labels: Sequence[str] = ()) -> Landmarks:
    """Checked landmarks. A point with no label gets its number, as all do if a label repeats."""
    if not len(points):
        raise Malformed("it holds no landmarks")
    if {len(point) for point in points} not in ({2}, {3}):
        raise Malformed("its points do not all have two coordinates, or all three")
    array = np.array(points, dtype=float)
    faulty = ~(np.isfinite(array).all(axis=1) | np.isnan(array).all(axis=1))
    if faulty.any():
        raise Malformed(f"point {faulty.argmax() + 1} has a coordinate that is missing or infinite")
    numbers = tuple(map(str, range(1, len(array) + 1)))
    names = tuple(label.strip() or number for label, number in zip(labels, numbers, strict=False))
    return Landmarks(names if len(set(names)) == len(numbers) else numbers, array)


def without_marked(points: Floats, marks: Sequence[float] = (9999, -9999, -999)) -> Floats:
    """NaN for each point whose coordinates all equal one of the `marks` for a missing point."""
    is_marked = (points == points[:, :1]).all(axis=1) & np.isin(points[:, 0], marks)
    return np.where(is_marked[:, None], np.nan, points)


def in_lps(points: Floats, system: str) -> Floats:
    """Points given in "RAS" or "LPS", in LPS."""
    if system not in ("RAS", "LPS"):
        raise Malformed(f"its coordinate system is {system[:60]}, not LPS or RAS")
    return points * (-1, -1, 1) + 0.0 if system == "RAS" else points
