"""What the landmark editor needs of the things that it works on, be they scans or images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from dsm.landmarks import Landmarks


@dataclass(frozen=True, eq=False)
class Proposal:
    """An automatic fit: its `points`, which a failed one lacks, and the view from the front."""

    status: str
    reason: str = ""
    points: Landmarks | None = None
    view: dict[str, object] | None = None


class Subjects(Protocol):
    """Scans or images. Points have `dimension` coordinates."""

    dimension: int

    @property
    def labels(self) -> tuple[str, ...]:
        """The points that a fit gives, if any."""

    def content(self, path: Path) -> dict[str, object]:
        """What the page draws."""

    def saved_points(self, path: Path, name: str) -> tuple[Landmarks | None, str]:
        """The points that a build or a fit would use, or else what is wrong with their file."""

    def propose(self, path: Path, given: Landmarks | None) -> Proposal | None:
        """A fit that starts from the `given` points, or None if there is no model."""

    def learn(self, path: Path, placed: Landmarks) -> Landmarks | None:
        """Take note of points that the model lacks. Returns all such places on the guide."""

    def guide(self) -> dict[str, object]:
        """The guide face and its points."""


def labelled(landmarks: Landmarks | None) -> list[dict[str, Any]]:
    """The placed points, as the page takes them."""
    if landmarks is None:
        return []
    rows = zip(landmarks.labels, landmarks.points.tolist(), landmarks.placed, strict=True)
    return [{"label": label, "point": point} for label, point, placed in rows if placed]
