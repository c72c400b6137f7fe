"""The first pose, found with no landmarks, from any rotation and position.

The model's most salient bumps and hollows are laid on each of the scan's, at a dozen spins and
several sizes. All these guesses are scored on a few points, and the best are refined on more.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from dsm.arrays import Floats, dots, lengths, unit
from dsm.fitting.rigid import point_grid
from dsm.fitting.scan import PreparedScan, prepare
from dsm.model.prior import Prior
from dsm.shape import Similarity
from dsm.surface.sampling import even_points, farthest_points

SPACING_MM = 5.2
SALIENCE_RADIUS_MM = 14.0
PEAK_RADIUS_MM = 9.0
MOST_SAMPLES = 60_000
SPINS = 12
PROBES = 400
PROBE_TURN_MM = 25.0  # for a radian between two normals
DISTINCT_MM = 8.0  # mean distance between two poses worth trying separately


class Round(NamedTuple):
    """The best `guesses` so far, or all, take `steps` on so many `probes`, and are scored again."""

    guesses: int | None
    probes: int
    steps: int
    tolerance_mm: float


@dataclass(frozen=True)
class Search:
    """How many of the model's and the scan's peaks to pair, and how to whittle the guesses down."""

    anchors: int
    peaks: int
    scales: tuple[float, ...]
    rounds: tuple[Round, ...]


QUICK = Search(
    anchors=4,
    peaks=40,
    scales=(0.68, 0.95),
    rounds=(
        Round(None, 32, 0, 8.0),
        Round(900, 32, 3, 5.0),
        Round(80, 100, 5, 3.0),
        Round(10, PROBES, 6, 2.0),
    ),
)
THOROUGH = Search(
    anchors=10,
    peaks=150,
    scales=(0.55, 0.72, 0.95, 1.25),
    rounds=(Round(None, 48, 2, 6.0), Round(3000, 100, 5, 3.0), Round(100, PROBES, 8, 2.0)),
)


@dataclass(frozen=True, eq=False)
class Pose:
    """A `transform` from the prior's frame to the scan's, and how well it scored, from 0 to 1."""

    transform: Similarity
    inside_out: bool
    score: float


@dataclass(frozen=True, eq=False)
class Peaks:
    """Bumps and hollows, the boldest first. `sides` is 1 for a bump, and `axes` point out of it."""

    points: Floats
    axes: Floats
    sides: Floats


@dataclass(frozen=True, eq=False)
class PoseFinder:
    """What the search needs of a model. Make one with `pose_finder`."""

    anchors: Peaks
    probes: Floats

    def poses(self, scan: PreparedScan, size: float, search: Search = QUICK) -> Iterator[Pose]:
        """Distinct poses, the likeliest first. `size` is the scale expected of them."""
        samples = _thin(scan, size)
        grid = point_grid(samples)
        poses, sides = _guesses(self.anchors, _peaks(samples), search)
        scores: Floats = np.zeros(len(poses))
        for kept, probes, steps, tolerance in search.rounds:
            best = np.argsort(-scores, kind="stable")[:kept]
            poses, sides = poses[best], sides[best]
            scores = grid.align(poses, sides, self.probes[:probes], steps, tolerance)
        tried: list[Floats] = []
        for h in np.argsort(-scores, kind="stable"):
            linear, shift = poses[h, :, :3], poses[h, :, 3]
            placed = self.probes[:32, :3] @ linear.T + shift
            if all(lengths(placed - other).mean() > DISTINCT_MM for other in tried):
                tried.append(placed)
                scale = float(np.linalg.norm(linear[0]))
                transform = Similarity(linear / scale, scale * size, shift * size)
                yield Pose(transform, bool(sides[h] < 0), float(scores[h]))


def pose_finder(prior: Prior) -> PoseFinder:
    """Find a prior's peaks, and the probes on which poses are scored."""
    samples = _thin(prepare(prior.surface), 1.0)
    # Spacing the probes by their normals too puts more of them where the shape has features.
    features = np.c_[samples[:, :3], PROBE_TURN_MM * samples[:, 3:]]
    probes = samples[farthest_points(features, PROBES)]
    return PoseFinder(_peaks(samples), probes)


def _thin(scan: PreparedScan, size: float) -> Floats:
    """Evenly spread (n, 6) oriented points, in the prior's units."""
    count = min(int(scan.areas.sum() / (size * SPACING_MM) ** 2) + 1, MOST_SAMPLES)
    places = even_points(scan.tree.mesh, count, scan.areas)
    points = places.interpolate(scan.tree.mesh.vertices) / size
    return np.hstack([points, unit(places.interpolate(scan.normals))])


def _peaks(samples: Floats) -> Peaks:
    """The points that stand farthest out of, or sink deepest into, their neighbourhood."""
    points, count = samples[:, :3], len(samples)
    one, other = KDTree(points).query_pairs(SALIENCE_RADIUS_MM, output_type="ndarray").T
    near = sparse.coo_array((np.ones(len(one)), (one, other)), (count, count))
    padded = np.c_[samples, np.ones(count)]
    sums = near @ padded + near.T @ padded + padded
    normals = sums[:, 3:6] / sums[:, 6:]  # short where they disagree, as on hair and spikes
    height = dots(points - sums[:, :3] / sums[:, 6:], normals)
    salience = np.abs(height)
    close = lengths(points[one] - points[other]) < PEAK_RADIUS_MM
    is_peak = np.ones(count, dtype=bool)
    is_peak[np.where(salience[one] < salience[other], one, other)[close]] = False
    order = np.flatnonzero(is_peak)[np.argsort(-salience[is_peak], kind="stable")]
    sides = np.where(height[order] < 0, -1.0, 1.0)
    return Peaks(points[order], unit(normals[order]) * sides[:, None], sides)


def _guesses(anchors: Peaks, peaks: Peaks, search: Search) -> tuple[Floats, Floats]:
    """The (h, 3, 4) poses that lay each anchor on each peak, and the side that each implies."""
    a, p = slice(search.anchors), slice(search.peaks)
    spins = np.zeros((SPINS, 3, 3))
    angles = np.arange(SPINS) * 2 * np.pi / SPINS
    spins[:, 0, 0] = spins[:, 1, 1] = np.cos(angles)
    spins[:, 1, 0], spins[:, 0, 1], spins[:, 2, 2] = np.sin(angles), -np.sin(angles), 1
    turns = (_frames(peaks.axes[p])[:, None] @ spins)[:, :, None] @ _frames(anchors.axes[a]).mT
    linear = np.multiply.outer(search.scales, turns)  # scale, peak, spin, anchor
    shift = peaks.points[p, None, None, :, None] - linear @ anchors.points[a, :, None]
    sides = np.broadcast_to(peaks.sides[p, None, None] * anchors.sides[a], linear.shape[:4])
    return np.concatenate([linear, shift], axis=-1).reshape(-1, 3, 4), sides.ravel()


def _frames(axes: Floats) -> Floats:
    """A rotation for each axis, which takes z to it."""
    axes = np.where(axes.any(axis=1, keepdims=True), axes, [0.0, 0.0, 1.0])
    first = unit(np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)]))
    return np.stack([first, np.cross(axes, first), axes], axis=2)
