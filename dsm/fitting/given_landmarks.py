"""Vetting a person's landmarks, so that a slip is named before it can bend a fit."""

import numpy as np
from scipy.spatial.distance import cdist

from dsm.arrays import Floats, Mask, lengths
from dsm.fitting.scan import PreparedScan
from dsm.landmarks import Landmarks
from dsm.shape import Similarity, procrustes
from dsm.surface.topology import ON_BORDER

OFF_SURFACE_MM = 6.0
MISPLACED_MM = 15.0  # from its place on the mean, after alignment
MISSED_MM = 7.0  # from its place on the fit
LEAST_WIDTH_MM = 2.0  # of the points, across the line through them
RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
MOST_NAMED = 4


def in_scan_axes(landmarks: Landmarks, scan: PreparedScan) -> Landmarks:
    """The landmarks, turned between RAS and LPS if that is what puts them on the scan."""
    points = landmarks.points[landmarks.placed]
    if len(points) < 3:
        return landmarks
    kept, turned = (np.median(scan.tree.closest(points * f).distances) for f in (1, RAS_TO_LPS))
    spread = lengths(points - points.mean(axis=0)).mean()
    if turned < min(0.2 * kept, 0.02 * spread):
        return Landmarks(landmarks.labels, landmarks.points * RAS_TO_LPS)
    return landmarks


def trusted(
    clicks: Floats, mean: Floats, scan: PreparedScan | None = None
) -> tuple[Mask, Similarity | None]:
    """Which (m, 3) clicks agree with the `mean` landmarks and the scan, and the pose they give.

    The mean is in the prior's frame. If too few agree, or they are a mirror image, none is trusted.
    """
    placed = np.asarray(np.isfinite(clicks).all(axis=1))
    good, gaps = placed.copy(), np.zeros(len(clicks))
    if scan is not None and placed.any():
        gaps[placed], at_rim = _gaps(clicks[placed], scan)
        if at_rim.mean() <= 0.5:  # a point in a hole may be right, but not most of them
            gaps[np.flatnonzero(placed)[at_rim]] = 0
    while good.sum() >= max(3, 0.6 * placed.sum()) and np.ptp(clicks[good], axis=0).any():
        if np.linalg.svd(mean[good] - mean[good].mean(axis=0))[1][1] < LEAST_WIDTH_MM:
            break
        pose, either = (
            procrustes(mean, clicks, good, scale=True, reflect=r) for r in (False, True)
        )
        if pose.scale <= 0:
            break
        misses, mirrored = (lengths(p.inverse()(clicks) - mean)[good] for p in (pose, either))
        if mirrored.max() < MISPLACED_MM and misses.mean() > 2 * mirrored.mean() + 2:
            break
        badness = np.maximum(misses / MISPLACED_MM, gaps[good] / pose.scale / OFF_SURFACE_MM)
        if badness.max() < 1:
            return good, pose
        good[np.flatnonzero(good)[badness.argmax()]] = False
    return np.zeros_like(good), None


def complaint(given: Landmarks, fitted: Floats, scan: PreparedScan, scale: float) -> str:
    """What is wrong with the landmarks that are far from their (m, 3) `fitted` places, if any."""
    wrong = np.flatnonzero(lengths(given.points - fitted) > MISSED_MM * scale)
    if not len(wrong):
        return ""
    names = [given.labels[i] for i in wrong]
    listed = ", ".join(names[:MOST_NAMED])
    listed += f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    to_places = cdist(given.points[wrong], fitted[wrong])
    if len(wrong) > 1 and (to_places.min(axis=1) < MISSED_MM * scale).all():
        image = procrustes(fitted, given.points, given.placed, reflect=True)
        exact = lengths(image(fitted) - given.points)[given.placed].max() < MISPLACED_MM * scale
        if len(wrong) == 2:
            return f"landmarks {names[0]} and {names[1]} are swapped"
        if exact and np.linalg.det(image.rotation) < 0:
            return f"the landmarks are mirrored, left for right ({listed})"
        return f"the landmarks are in another order ({listed})"
    far = np.median(_gaps(given.points[wrong], scan)[0]) > OFF_SURFACE_MM * scale
    subject = f"landmarks {listed} are" if len(wrong) > 1 else f"landmark {listed} is"
    return f"{subject} far from " + ("the surface" if far else "the fitted place")


def _gaps(points: Floats, scan: PreparedScan) -> tuple[Floats, Mask]:
    """Each point's distance from the scan, and whether the nearest place is on its border."""
    closest = scan.tree.closest(points)
    return closest.distances, closest.places.interpolate(scan.border) > ON_BORDER
