"""Shapes in correspondence, and whose they are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Floats, Ints, Mask

BLOCK_VERTICES = 512


@dataclass(frozen=True, eq=False)
class Sample:
    """`points` is (s, v, d), in mm. `seen` is (s, v), and false where a point was filled in.

    `people` numbers each scan's person from zero, with no gaps. Landmarks have no `triangles`.
    """

    points: Floats
    seen: Mask
    people: Ints
    triangles: Ints

    @staticmethod
    def of(
        points: ArrayLike,
        triangles: ArrayLike | None = None,
        seen: ArrayLike | None = None,
        people: ArrayLike | None = None,
    ) -> "Sample":
        """A checked sample. A point of NaN is not seen. `people` holds a name for each scan."""
        array = np.asarray(points)
        array = array if array.dtype == np.float32 else array.astype(float, copy=False)
        if array.ndim != 3 or array.shape[2] not in (2, 3) or not array.size:
            raise ValueError(f"points must have shape (s, v, 2 or 3), not {array.shape}")
        present = np.array([np.isfinite(shape.sum(axis=1)) for shape in array])
        names = np.arange(len(array)) if people is None else np.asarray(people)
        if names.shape != (len(array),):
            raise ValueError(f"people must name each of the {len(array)} scans' person")
        return Sample(
            array,
            present if seen is None else present & np.asarray(seen, dtype=bool),
            numbered(names),
            np.zeros((0, 3), np.int32) if triangles is None else np.asarray(triangles),
        )

    def scans(self, chosen: Ints | Mask) -> "Sample":
        """Some of the scans."""
        people = numbered(self.people[chosen])
        return Sample(self.points[chosen], self.seen[chosen], people, self.triangles)

    def part(self, keep: Mask) -> "Sample":
        """Some of the vertices, in their order, and the triangles among them."""
        points, seen = self.points.compress(keep, axis=1), self.seen.compress(keep, axis=1)
        return Sample(points, seen, self.people, triangles_among(self.triangles, keep))


def triangles_among(triangles: Ints, keep: Mask) -> Ints:
    """The triangles whose corners are all kept, renumbered."""
    return np.asarray((np.cumsum(keep) - 1)[triangles[keep[triangles].all(axis=1)]])


def numbered(names: ArrayLike) -> Ints:
    """0, 1, 2... for each distinct name, in order of first appearance."""
    _, first, inverse = np.unique(np.asarray(names), return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[inverse])


def scan_weights(people: Ints) -> Floats:
    """A weight for each scan, such that each person's add up to one."""
    return 1 / np.bincount(people)[people]


def first_scans(people: Ints) -> Ints:
    """The index of each person's first scan."""
    return np.unique(people, return_index=True)[1]


def blocks(count: int, size: int = BLOCK_VERTICES) -> Iterator[slice]:
    """Slices that cover `count` items, so that no step copies a whole sample."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def seen_mean(values: Floats, seen: Mask, people: Ints) -> Floats:
    """The (v, c) mean over people of finite (s, v, c) values where seen; NaN where none is."""
    weights, result = scan_weights(people), np.empty(values.shape[1:])
    for block in blocks(seen.shape[1]):
        share = weights[:, None] * seen[:, block]
        with np.errstate(invalid="ignore"):
            share /= share.sum(axis=0)
        result[block] = (share.T[:, None] @ values[:, block].transpose(1, 0, 2))[:, 0]
    return result


def people_seen(seen: Mask, people: Ints) -> Ints:
    """For each vertex, how many people have a scan in which it was seen."""
    order = np.argsort(people, kind="stable")
    any_scan = np.logical_or.reduceat(seen[order], first_scans(people[order]), axis=0)
    return np.asarray(any_scan.sum(axis=0))
