"""Checking a person's landmarks, so that a slip is named before it can bend a fit."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from dsm.arrays import Floats, Mask, lengths
from dsm.errors import FitError
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.settings import LandmarkSettings
from dsm.landmarks import Landmarks
from dsm.shape import Similarity, procrustes
from dsm.surface.topology import ON_BORDER

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
MOST_NAMED = 4  # in a message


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


def match_labels(landmarks: Landmarks, labels: Sequence[str], scan: PreparedScan) -> Landmarks:
    """The given landmarks in the scan's axes, under a model's `labels` and in their order."""
    if landmarks.points.shape[1] != 3:
        raise FitError("its landmarks have two coordinates, not three")
    return in_scan_axes(landmarks, scan).named_as(labels).select(labels)


def inliers(
    given: Floats, mean: Floats, scan: PreparedScan | None, settings: LandmarkSettings
) -> tuple[Mask, Similarity | None]:
    """Which (m, 3) points agree with the `mean` landmarks and the scan, and the pose they give.

    The mean is in the prior's frame. If too few agree, or they are a mirror image, none does.
    """
    placed = np.asarray(np.isfinite(given).all(axis=1))
    good, gaps = placed.copy(), np.zeros(len(given))
    if scan is not None and placed.any():
        gaps[placed], at_rim = _gaps(given[placed], scan)
        if at_rim.mean() <= 0.5:  # a point in a hole may be right, but not most of them
            gaps[np.flatnonzero(placed)[at_rim]] = 0
    least = max(3, settings.least_inliers * placed.sum())
    while good.sum() >= least and np.ptp(given[good], axis=0).any():
        if np.linalg.svd(mean[good] - mean[good].mean(axis=0))[1][1] < settings.least_width_mm:
            break
        pose, either = (procrustes(mean, given, good, scale=True, reflect=r) for r in (False, True))
        if pose.scale <= 0:
            break
        misses, mirrored = (lengths(p.inverse()(given) - mean)[good] for p in (pose, either))
        if mirrored.max() < settings.misplaced_mm and misses.mean() > 2 * mirrored.mean() + 2:
            break
        off_surface = gaps[good] / pose.scale / settings.off_surface_mm
        badness = np.maximum(misses / settings.misplaced_mm, off_surface)
        if badness.max() < 1:
            return good, pose
        good[np.flatnonzero(good)[badness.argmax()]] = False
    return np.zeros_like(good), None


def describe_slips(
    given: Landmarks, fitted: Floats, scan: PreparedScan, scale: float, settings: LandmarkSettings
) -> str:
    """What is wrong with the landmarks that are far from their (m, 3) `fitted` places, if any."""
    if not given.placed.any():
        return (
            "the landmarks match neither by label nor in number "
            f"(the model has {len(given.labels)}, such as {', '.join(given.labels[:3])})"
        )
    missed = settings.missed_mm * scale
    wrong = np.flatnonzero(lengths(given.points - fitted) > missed)
    if not len(wrong):
        return ""
    names = [given.labels[i] for i in wrong]
    listed = ", ".join(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        listed += f" and {len(names) - MOST_NAMED} more"
    if len(wrong) > 1 and (cdist(given.points[wrong], fitted[wrong]).min(axis=1) < missed).all():
        if len(wrong) == 2:
            return f"landmarks {names[0]} and {names[1]} are swapped"
        image = procrustes(fitted, given.points, given.placed, reflect=True)
        worst = lengths(image(fitted) - given.points)[given.placed].max()
        if worst < settings.misplaced_mm * scale and np.linalg.det(image.rotation) < 0:
            return f"the landmarks are mirrored, left for right ({listed})"
        return f"the landmarks are in another order ({listed})"
    far = np.median(_gaps(given.points[wrong], scan)[0]) > settings.off_surface_mm * scale
    subject = f"landmarks {listed} are" if len(wrong) > 1 else f"landmark {listed} is"
    return f"{subject} far from " + ("the surface" if far else "the fitted place")


def _gaps(points: Floats, scan: PreparedScan) -> tuple[Floats, Mask]:
    """Each point's distance from the scan, and whether the nearest place is on its border."""
    closest = scan.tree.closest(points)
    return closest.distances, closest.places.interpolate(scan.border) > ON_BORDER
