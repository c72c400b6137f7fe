"""Step 6: check a person's landmarks, so that a slip is named and not followed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from dsm.arrays import Floats, Mask, lengths
from dsm.errors import FitError
from dsm.fitting.candidate import Candidate
from dsm.fitting.observations import Observations
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.settings import LandmarkSettings
from dsm.fitting.source import Source
from dsm.landmarks import Landmarks
from dsm.scan import NEGATE_X
from dsm.shape import Similarity, procrustes
from dsm.surface.topology import ON_BORDER

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
MOST_NAMED = 4  # in a message


@dataclass(frozen=True, eq=False)
class CheckedLandmarks:
    """Any `given` landmarks in the model's order, those that are `accepted`, and any `problem`."""

    given: Landmarks | None
    accepted: Observations
    problem: str


def in_scan_axes(landmarks: Landmarks, scan: PreparedScan) -> Landmarks:
    """The landmarks, turned between RAS and LPS if that is what puts them on the scan."""
    points = landmarks.points[landmarks.placed]
    if len(points) < 3:
        return landmarks
    kept, turned = (np.median(scan.tree.closest(points * f).distances) for f in (1, RAS_TO_LPS))
    spread = lengths(points - points.mean(axis=0)).mean()
    if turned < min(0.2 * kept, 0.05 * spread):
        return Landmarks(landmarks.labels, landmarks.points * RAS_TO_LPS)
    return landmarks


def match_labels(
    landmarks: Landmarks | None, labels: Sequence[str], scan: PreparedScan
) -> Landmarks | None:
    """Any given landmarks in the scan's axes, under a model's `labels` and in their order."""
    if landmarks is None or not landmarks.placed.any():
        return None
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


def check_landmarks(source: Source, fit: Candidate, given: Landmarks | None) -> CheckedLandmarks:
    """Compare the `given` landmarks with a fit's.

    Those that pass are put on the scan, unless they are over a hole. Among many slips, none passes.
    """
    scan, scale, settings = fit.start.scan, fit.solution.pose.scale, source.settings.landmarks
    fitted = source.template.landmarks(fit.solution.pose(fit.projection.vertices))
    points = np.full_like(fitted.points, np.nan) if given is None else given.points.copy()
    used, problem = Landmarks(fitted.labels, points).placed, ""
    if given is not None:
        slips = _slips(given, fitted.points, scan, scale, settings)
        problem = describe_slips(given, slips, fitted.points, scan, scale, settings)
        used &= ~slips & ((used & ~slips).sum() >= settings.least_inliers * used.sum())
        closest = scan.tree.closest(points[used])
        in_hole = closest.places.interpolate(scan.border) > ON_BORDER
        points[used] = np.where(in_hole[:, None], points[used], closest.points)
    exact, places = np.zeros((len(points), 3, 3)), source.template.surface_landmarks.places
    observed = Observations(fitted.labels, places, points, exact, used)[used]
    return CheckedLandmarks(given, observed, problem)


def _slips(
    given: Landmarks, fitted: Floats, scan: PreparedScan, scale: float, settings: LandmarkSettings
) -> Mask:
    """Which given points are off the scan, at each other's (m, 3) `fitted` places, or far astray.

    To be some way from its fitted place is no slip: that is what an unusual face looks like.
    """
    slips, placed = np.zeros(len(fitted), dtype=bool), np.flatnonzero(given.placed)
    if not len(placed):
        return slips
    apart = cdist(given.points[placed], fitted[placed]) / scale
    own, (gaps, at_rim) = apart.diagonal(), _gaps(given.points[placed], scan)
    slips[placed] = (own > settings.astray_mm) | (gaps > settings.off_surface_mm * scale) & ~at_rim
    far = np.flatnonzero(own > settings.exchanged_mm)
    other = far[linear_sum_assignment(apart[np.ix_(far, far)] ** 2)[1]]
    slips[placed[far]] |= apart[far, other] < own[far] / 2
    return slips


def describe_slips(
    given: Landmarks,
    slips: Mask,
    fitted: Floats,
    scan: PreparedScan,
    scale: float,
    settings: LandmarkSettings,
) -> str:
    """What is wrong with the given landmarks, if anything."""
    if not given.placed.any():
        return (
            "the landmarks match neither by label nor in number "
            f"(the model has {len(given.labels)}, such as {', '.join(given.labels[:3])})"
        )
    wrong, missed = np.flatnonzero(slips), settings.misplaced_mm / 2 * scale
    if not len(wrong):
        return ""
    names = [given.labels[i] for i in wrong]
    listed = ", ".join(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        listed += f" and {len(names) - MOST_NAMED} more"
    if len(wrong) > 1 and (cdist(given.points[wrong], fitted[wrong]).min(axis=1) < missed).all():
        image = procrustes(fitted * NEGATE_X, given.points, given.placed)(fitted * NEGATE_X)
        if lengths(image - given.points)[given.placed].max() < settings.misplaced_mm * scale:
            return (
                "either the scan is a mirror image, which --mirror puts right, "
                f"or the landmarks are mirrored, left for right ({listed})"
            )
        if len(wrong) == 2:
            return f"landmarks {names[0]} and {names[1]} are swapped"
        return f"the landmarks are in another order ({listed})"
    far = np.median(_gaps(given.points[wrong], scan)[0]) > settings.off_surface_mm * scale
    subject = f"landmarks {listed} are" if len(wrong) > 1 else f"landmark {listed} is"
    return f"{subject} far from " + ("the surface" if far else "the fitted place")


def _gaps(points: Floats, scan: PreparedScan) -> tuple[Floats, Mask]:
    """Each point's distance from the scan, and whether the nearest place is on its border."""
    closest = scan.tree.closest(points)
    return closest.distances, closest.places.interpolate(scan.border) > ON_BORDER
