"""Step 2: the first pose, found with no landmarks, from any rotation and position.

Each pairing of a salient point of the model with one of the scan, at several in-plane rotations and
scales, is a hypothesis. All are scored on a few points, and ever fewer are refined on ever more, as
in preemptive RANSAC (Nistér 2005).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from dsm.arrays import Floats, dots, frames, lengths, unit
from dsm.fitting.prepare import PreparedScan, prepare
from dsm.fitting.rigid import point_grid
from dsm.fitting.settings import PoseSettings, Search
from dsm.model.prior import Prior
from dsm.shape import Similarity
from dsm.surface.sampling import even_points, farthest_points

COMPARED_PROBES = 32  # by which two poses are told apart


@dataclass(frozen=True, eq=False)
class Pose:
    """A `transform` from the prior's frame to the scan's, and how well it scored, from 0 to 1."""

    transform: Similarity
    inside_out: bool
    score: float


@dataclass(frozen=True, eq=False)
class SalientPoints:
    """The most salient first. `sides` is 1 if convex and -1 if concave; `axes` point to the tip."""

    points: Floats
    axes: Floats
    sides: Floats


@dataclass(frozen=True, eq=False)
class PoseFinder:
    """A model's `salient` points, and the (n, 6) `probes` that score a pose. Use `pose_finder`."""

    salient: SalientPoints
    probes: Floats
    settings: PoseSettings

    def poses(self, scan: PreparedScan, size: float, search: Search) -> Iterator[Pose]:
        """Distinct poses, the likeliest first. `size` is the scale expected of them."""
        settings = self.settings
        samples = _sample(scan, size, settings)
        grid, salient = point_grid(samples), _salient_points(samples, settings)
        poses, sides = _hypotheses(self.salient, salient, search, settings.rotations)
        scores: Floats = np.zeros(len(poses))
        for stage in search.rounds:
            best = np.argsort(-scores, kind="stable")[: stage.hypotheses]
            poses, sides = poses[best], sides[best]
            scores = grid.align(poses, sides, self.probes, stage, settings)
        tried: list[Floats] = []
        for h in np.argsort(-scores, kind="stable"):
            linear, translation = poses[h, :, :3], poses[h, :, 3]
            placed = self.probes[:COMPARED_PROBES, :3] @ linear.T + translation
            if all(lengths(placed - other).mean() > settings.distinct_mm for other in tried):
                tried.append(placed)
                scale = float(np.linalg.norm(linear[0]))
                transform = Similarity(linear / scale, scale * size, translation * size)
                yield Pose(transform, bool(sides[h] < 0), float(scores[h]))


def pose_finder(prior: Prior, settings: PoseSettings) -> PoseFinder:
    """Find a prior's salient points, and the probes on which poses are scored."""
    samples = _sample(prepare(prior.surface), 1.0, settings)
    features = np.c_[samples[:, :3], settings.probe_mm_per_radian * samples[:, 3:]]
    probes = samples[farthest_points(features, settings.probes)]
    return PoseFinder(_salient_points(samples, settings), probes, settings)


def _sample(scan: PreparedScan, size: float, settings: PoseSettings) -> Floats:
    """Evenly spread (n, 6) oriented points, in the prior's units."""
    count = int(scan.areas.sum() / (size * settings.spacing_mm) ** 2) + 1
    places = even_points(scan.tree.mesh, min(count, settings.most_samples), scan.areas)
    points = places.interpolate(scan.tree.mesh.vertices) / size
    return np.hstack([points, unit(places.interpolate(scan.normals))])


def _salient_points(samples: Floats, settings: PoseSettings) -> SalientPoints:
    """The local maxima of a point's distance from its neighbourhood's mean, along the normal."""
    points, count = samples[:, :3], len(samples)
    one, other = KDTree(points).query_pairs(settings.salience_radius_mm, output_type="ndarray").T
    near = sparse.coo_array((np.ones(len(one)), (one, other)), (count, count))
    padded = np.c_[samples, np.ones(count)]
    sums = near @ padded + near.T @ padded + padded
    normals = sums[:, 3:6] / sums[:, 6:]  # short where they disagree, as on hair and spikes
    height = dots(points - sums[:, :3] / sums[:, 6:], normals)
    salience = np.abs(height)
    close = lengths(points[one] - points[other]) < settings.suppression_radius_mm
    is_peak = np.ones(count, dtype=bool)
    is_peak[np.where(salience[one] < salience[other], one, other)[close]] = False
    order = np.flatnonzero(is_peak)[np.argsort(-salience[is_peak], kind="stable")]
    sides = np.where(height[order] < 0, -1.0, 1.0)
    return SalientPoints(points[order], unit(normals[order]) * sides[:, None], sides)


def _hypotheses(
    source: SalientPoints, target: SalientPoints, search: Search, count: int
) -> tuple[Floats, Floats]:
    """The (h, 3, 4) poses that lay each source point on each target, at `count` in-plane rotations.

    Also returns the side that each implies: -1 if the scan is inside out.
    """
    s, t = slice(search.model_points), slice(search.scan_points)
    in_plane, angles = np.zeros((count, 3, 3)), np.arange(count) * 2 * np.pi / count
    in_plane[:, 0, 0] = in_plane[:, 1, 1] = np.cos(angles)
    in_plane[:, 1, 0], in_plane[:, 0, 1], in_plane[:, 2, 2] = np.sin(angles), -np.sin(angles), 1
    onto_target = (frames(target.axes[t])[:, None] @ in_plane)[:, :, None]
    rotations = onto_target @ frames(source.axes[s]).mT
    linear = np.multiply.outer(search.scales, rotations)  # scale, target, rotation, source
    translations = target.points[t, None, None, :, None] - linear @ source.points[s, :, None]
    sides = np.broadcast_to(target.sides[t, None, None] * source.sides[s], linear.shape[:4])
    return np.concatenate([linear, translations], axis=-1).reshape(-1, 3, 4), sides.ravel()
