"""Which scans are of one person: they are far more alike than those of two people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis.sample import blocks, evenly
from dsm.arrays import Floats, Ints
from dsm.shape import procrustes

COMPARED_VERTICES = 200
MOST_PROBES = 1000  # scans whose neighbours are looked at
MOST_REPEATS = 8  # other scans of a person, for them to be found with no labels
LABELLED_RATIO = 0.9  # of the distance to one's own scans, over that to the nearest other
UNLABELLED_RATIO = 0.7  # of the distance to the farthest of them, over that to the next scan
FALSE_DISCOVERY_RATE = 1e-3


@dataclass(frozen=True, eq=False)
class Likeness:
    """The (p, s) `distances` in shape from each of the `probes` to every scan but itself."""

    probes: Ints
    distances: Floats

    def confirms(self, labels: Ints) -> int:
        """How many probes are nearer to most scans of their (s,) label than to any other scan.

        It is zero unless that holds for half of those whose label is repeated, and there are as
        many labels as any has scans: a few large groups are not people, however distinct.
        """
        counts = np.bincount(labels)
        repeated = np.flatnonzero(counts[labels[self.probes]] > 1)
        own = labels[self.probes[repeated]]
        nearest = labels[self.distances.argmin(axis=1)[repeated]]
        if len(counts) < max(counts.max(), 3) or 2 * np.sum(nearest == own) < len(own):
            return 0
        found = 0
        for row, label in zip(self.distances[repeated], own, strict=True):
            same = np.sort(row[labels == label])[:-1]
            found += int(same[len(same) // 2] < LABELLED_RATIO * row[labels != label].min())
        chance = (1 / (len(labels) - 1)) ** (found / 2)
        return found if 2 * found >= len(own) and chance < FALSE_DISCOVERY_RATE else 0

    def repeats(self) -> Ints:
        """The (n, 2) pairs of scans that lie far nearer to each other than to any other.

        Among unrelated shapes, k times the log ratio of the distances to neighbours k + 1 and k is
        exponential, at a rate that is the shapes' dimension (Levina and Bickel 2004). Repeats make
        a wider gap than that allows, at a false discovery rate (Benjamini and Hochberg 1995).
        """
        most = min(MOST_REPEATS, self.distances.shape[1] // 2 - 1)
        if most < 3:
            return np.zeros((0, 2), int)
        order = np.argsort(self.distances, axis=1)[:, : most + 1]
        near = np.take_along_axis(self.distances, order, axis=1).astype(float)
        gaps = np.diff(np.log(np.maximum(near, 1e-3 * near[:, -1:].mean() + 1e-30)), axis=1)
        scaled = gaps * np.arange(1, most + 1)
        usual = np.median(scaled[gaps < gaps.max(axis=1, keepdims=True)] if gaps.any() else 1)
        widest = np.where(gaps > -np.log(UNLABELLED_RATIO), scaled, 0)
        excess = np.log(2) * widest.max(axis=1) / max(usual, 1e-9)
        df = 2 * len(near)
        p = most * (1 + excess / df) ** -df  # Lomax's tail, as the rate is estimated
        ranked = np.sort(p)
        passed = ranked[ranked <= FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1) / len(p)]
        own = (p <= passed.max(initial=-1))[:, None]
        rows, ranks = np.nonzero(own & (np.arange(most) <= widest.argmax(axis=1)[:, None]))
        return np.column_stack([self.probes[rows], order[rows, ranks]])


def likeness_of(points: Floats, reference: Floats) -> Likeness:
    """The likeness of (s, v, d) shapes to each other, whatever their pose and size."""
    shapes = _outlines(points, reference)
    probes = np.arange(len(shapes))[evenly(len(shapes), MOST_PROBES)]
    distances = _distances(shapes[probes], shapes)
    distances[np.arange(len(probes)), probes] = np.inf
    return Likeness(probes, distances)


def nearest_scans(points: Floats, chosen: Sequence[int], among: Floats, reference: Floats) -> Ints:
    """For each of the `chosen` (s, v, d) shapes, the index of the most like it `among` others."""
    if not chosen:
        return np.zeros(0, int)
    shapes, others = _outlines([points[i] for i in chosen], reference), _outlines(among, reference)
    parts = blocks(len(shapes), MOST_PROBES)
    return np.concatenate([_distances(shapes[some], others).argmin(axis=1) for some in parts])


def _outlines(points: Iterable[Floats], reference: Floats) -> Floats:
    """A row for each shape: a few of its points, laid on the reference's, less those."""
    some = evenly(len(reference), COMPARED_VERTICES)
    target, rows = reference[some], []
    for whole in points:
        shape = whole[some]
        placed = np.isfinite(shape.sum(axis=1))
        rows.append(procrustes(shape, target, placed, scale=True)(shape) - target)
    return np.nan_to_num(np.array(rows, np.float32)).reshape(len(rows), target.size)


def _distances(first: Floats, second: Floats) -> Floats:
    squares = np.vecdot(first, first)[:, None] + np.vecdot(second, second) - 2 * first @ second.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
