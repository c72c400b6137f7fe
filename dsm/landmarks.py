"""Named points on a scan or an image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Mask, as_points

# Farkas's abbreviations.
_MIDLINE = {
    "g": "glabella", "n": "nasion", "prn": "pronasale", "sn": "subnasale", "sto": "stomion",
    "ls": "labiale_superius", "li": "labiale_inferius", "sl": "sublabiale", "pg": "pogonion",
    "gn": "gnathion", "me": "menton",
}  # fmt: skip
_PAIRED = {
    "ex": "exocanthion", "en": "endocanthion", "ch": "cheilion", "al": "alare", "zy": "zygion",
    "ac": "alar_curvature", "sbal": "subalare", "cph": "crista_philtri", "sci": "superciliare",
    "ps": "palpebrale_superius", "pi": "palpebrale_inferius", "ft": "frontotemporale",
}  # fmt: skip
_SIDES = {"l": "l", "left": "l", "r": "r", "right": "r"}


@dataclass(frozen=True, eq=False)
class Landmarks(Mapping[str, Floats]):
    """`points` is (n, d), a row for each of the `labels`. A point not placed is a row of NaN.

    It is also a mapping from label to point.
    """

    labels: tuple[str, ...]
    points: Floats

    __eq__, __hash__ = object.__eq__, object.__hash__  # a mapping's own cannot compare arrays

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", tuple(self.labels))
        object.__setattr__(self, "points", as_points(self.points, "landmarks"))
        if len(self.labels) != len(self.points):
            raise ValueError(f"{len(self.labels)} labels for {len(self.points)} landmarks")

    def __getitem__(self, label: str) -> Floats:
        """The point with this label."""
        return np.asarray(dict(zip(self.labels, self.points, strict=True))[label])

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def placed(self) -> Mask:
        """Which points have a position."""
        return np.asarray(np.isfinite(self.points).all(axis=1))

    def named_as(self, labels: Sequence[str]) -> "Landmarks":
        """These points, under the spelling of `labels` wherever they are the same points.

        Labels match in any letter case, and with spaces, dots or hyphens for underscores. So do
        the usual abbreviations, such as "ExR" and "prn". If none match, and there are as many
        points as `labels`, they match by order.
        """
        spelling = {_plain(label): label for label in labels}
        names = tuple(spelling.get(_plain(label), label) for label in self.labels)
        if len(set(names)) < len(names):
            return self
        by_order = len(names) == len(labels) and not set(names) & set(labels)
        return Landmarks(tuple(labels) if by_order else names, self.points)

    def select(self, labels: Sequence[str]) -> "Landmarks":
        """The points with these labels, in this order. Those that are absent are not placed."""
        rows = {label: row for row, label in enumerate(self.labels)}
        padded = np.vstack([self.points, np.full(self.points.shape[1], np.nan)])
        return Landmarks(tuple(labels), padded[[rows.get(label, -1) for label in labels]])


def _plain(label: str) -> str:
    words = label.casefold().translate(str.maketrans("_.-", "   ")).split()
    if len(words) == 1 and words[0][:-1] in _PAIRED and words[0][-1] in "lr":
        words = [words[0][:-1], words[0][-1]]
    sides = [_SIDES[word] for word in words if word in _SIDES]
    stem = "_".join(word for word in words if word not in _SIDES)
    return "_".join([(_PAIRED if sides else _MIDLINE).get(stem, stem), *sides])
