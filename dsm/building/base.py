"""Choosing and remeshing a base mesh, trimmed to the surface that the scans share."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dsm.arrays import Floats, Mask, dots, lengths, unit
from dsm.errors import BuildError
from dsm.fitting.prepare import PreparedScan
from dsm.parallel import Threads
from dsm.shape import centroid_size, procrustes, thin_plate_spline
from dsm.surface.mesh import Mesh
from dsm.surface.remesh import coarsen, fill_holes, remesh, smoothed
from dsm.surface.sampling import even_points
from dsm.surface.topology import ON_BORDER, adjacency, largest_piece

BASE_VERTICES = 7000
MOST_VERTICES = 100_000  # before remeshing
CANDIDATES = 3
SAMPLES = 6000
# Lengths are shares of the landmarks' root-mean-square radius, which is 50 mm on a face.
REACH = 1.5  # from the nearest landmark
TOLERANCE = 0.15
LONGEST_RIM = 2.5  # of a hole that is closed
LEAST_COSINE = 0.85
LEAST_SHARE = 0.6  # of the scans
BLUR_SAMPLES = 30
SMOOTHING_PASSES = 6  # over the scan's noise and the cut's ragged edge; the build restores detail
SMALL_GAP = 0.05  # share of the area


def choose_base(
    scans: Sequence[PreparedScan],
    landmarks: Floats,
    mean: Floats,
    skin_of: Callable[[int], Mesh],
    threads: Threads,
) -> tuple[int, Mesh]:
    """Which scan is the base, and its even mesh, given (s, m, 3) `landmarks` and their `mean`.

    Of the scans whose landmarks are nearest the mean, it is the one that shares the most surface.
    `skin_of` gives the part of a scan, by its index, from which a base may be cut.
    """
    misfits = [np.linalg.norm(procrustes(own, mean, scale=True)(own) - mean) for own in landmarks]
    candidates = [int(i) for i in np.argsort(misfits, kind="stable")[:CANDIDATES]]
    votes = threads.map(lambda i: _votes(scans[i], landmarks[i], scans, landmarks), candidates)
    shared = [
        (share > LEAST_SHARE).sum() * scans[i].areas.sum() / _radius(landmarks[i]) ** 2
        for i, (_, share) in zip(candidates, votes, strict=True)
    ]
    chosen, (points, share) = candidates[np.argmax(shared)], votes[np.argmax(shared)]

    mesh = skin_of(chosen)
    mesh = mesh.select(np.ones(len(mesh.vertices), dtype=bool))[0]
    near = KDTree(points).query(mesh.vertices, BLUR_SAMPLES)[1]
    keep = share[near].mean(axis=1) > LEAST_SHARE
    mesh = mesh.select(_without_gaps(mesh, keep))[0]
    if len(mesh.triangles) < 4:
        raise BuildError("The scans share no surface around their landmarks.")
    if len(mesh.vertices) > MOST_VERTICES:
        mesh = coarsen(mesh, np.sqrt(2 * mesh.areas().sum() / MOST_VERTICES))
    mesh = mesh.select(largest_piece(mesh))[0]
    rim = min(LONGEST_RIM * _radius(landmarks[chosen]), 1.5 * np.sqrt(mesh.areas().sum()))
    mesh = smoothed(fill_holes(mesh, rim), SMOOTHING_PASSES, rim_only=True)
    mesh = remesh(smoothed(mesh, SMOOTHING_PASSES // 3), BASE_VERTICES)
    return chosen, mesh.select(largest_piece(mesh))[0]


def _radius(landmarks: Floats) -> float:
    return float(centroid_size(landmarks) / np.sqrt(len(landmarks)))


def _votes(
    scan: PreparedScan, own: Floats, others: Sequence[PreparedScan], landmarks: Floats
) -> tuple[Floats, Floats]:
    """Points spread over a scan, and for each the share of the scans that have its like."""
    places = even_points(scan.tree.mesh, SAMPLES, scan.areas)
    points = places.interpolate(scan.tree.mesh.vertices)
    near = lengths(points[:, None] - own).min(axis=1) < REACH * _radius(own)
    normals, votes = unit(places.interpolate(scan.normals))[near], np.zeros(SAMPLES)
    for other, theirs in zip(others, landmarks, strict=True):
        pose = procrustes(own, theirs, scale=True)
        # Far corners that move with the pose keep the spline tame beyond the landmarks.
        frame = own.mean(axis=0) + 6 * _radius(own) * np.r_[np.eye(3), -np.eye(3)]
        warp = thin_plate_spline(np.r_[own, frame], np.r_[theirs, pose(frame)], smoothing=0.01)
        closest = other.tree.closest(warp(points[near]))
        facing = unit(closest.places.interpolate(other.normals)) @ pose.rotation
        alike = np.abs(dots(facing, normals)) > LEAST_COSINE
        inside = closest.places.interpolate(other.border) < ON_BORDER
        votes[near] += alike & inside & (closest.distances < TOLERANCE * _radius(theirs))
    return points, votes / len(others)


def _without_gaps(mesh: Mesh, keep: Mask) -> Mask:
    """`keep`, and the small islands inside it, such as nostrils, on which the scans disagree."""
    dropped, areas = np.flatnonzero(~keep), mesh.vertex_areas()
    island = connected_components(adjacency(mesh)[dropped][:, dropped], directed=False)[1]
    result = keep.copy()
    result[dropped] = np.bincount(island, areas[dropped])[island] < SMALL_GAP * areas[keep].sum()
    return result
