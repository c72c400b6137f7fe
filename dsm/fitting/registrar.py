"""The default method: find the pose, fit pose and shape together, snap to the scan, and judge."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from dsm.arrays import Colours, Floats, lengths
from dsm.errors import FitError
from dsm.fitting.attempt import Attempt, Solver, best
from dsm.fitting.given_landmarks import complaint, in_scan_axes
from dsm.fitting.pose import PoseFinder, pose_finder
from dsm.fitting.registration import Registration
from dsm.fitting.scan import PreparedScan
from dsm.fitting.snap import Snapped
from dsm.fitting.solve import LEVELS, Level
from dsm.fitting.starts import LAST_RESORT, USUAL, from_clicks, from_search, in_full_detail
from dsm.fitting.uncertainty import Uncertainty, uncertainty
from dsm.fitting.verdict import verdict
from dsm.landmarks import Landmarks
from dsm.model.template import Template
from dsm.surface.mesh import Mesh
from dsm.units import MILLIMETRES, Units

FOUND = 0.6  # a likeness that no wrong pose reaches
CONVERGED_MM = 0.2


@dataclass(frozen=True, eq=False)
class Registrar:
    """Registers scans to a template, and keeps what need not be worked out again for each."""

    template: Template
    levels: tuple[Level, ...] = LEVELS

    def register(
        self, scan: PreparedScan, landmarks: Landmarks | None = None, units: Units | None = None
    ) -> Registration:
        """Register a scan. Its units are worked out from its size, unless given."""
        return self.conclude(self.best_attempt(scan, landmarks, units), landmarks)

    def best_attempt(
        self, scan: PreparedScan, landmarks: Landmarks | None, units: Units | None
    ) -> Attempt:
        """Start from the landmarks if they hold, and else try poses until one fits."""
        solver, tried = self._solver, []
        if landmarks and (first := from_clicks(solver, scan, self._clicks(landmarks, scan), units)):
            if first.status != "failed":
                return in_full_detail(solver, first)
            tried.append(first)
        for attempt in from_search(solver, self._finder, scan, units, USUAL):
            tried.append(attempt)
            if attempt.status == "ok" or attempt.evidence.likeness > FOUND:
                break
        if best(tried).status == "failed":
            unlikely = from_search(solver, self._finder, scan, units, LAST_RESORT)
            tried += islice((a for a in unlikely if a.evidence.likeness > FOUND), 1)
        return in_full_detail(solver, best(tried))

    def conclude(self, attempt: Attempt, landmarks: Landmarks | None) -> Registration:
        """An attempt's result in the scan's terms, with anything amiss in the given landmarks."""
        pose, snapped, scan = attempt.solution.pose, attempt.snapped, attempt.scan
        to_mm = pose.scale * MILLIMETRES[attempt.units]
        vertices = pose(snapped.vertices)
        fitted = self.template.landmarks(vertices)
        status, reason = verdict(attempt.evidence)
        landmark_mm = None
        if landmarks is not None and landmarks.placed.any() and status != "failed":
            given = Landmarks(fitted.labels, self._clicks(landmarks, scan))
            if given.placed.any():
                misses = lengths(given.points - fitted.points)[given.placed]
                landmark_mm = float(misses.mean() * MILLIMETRES[attempt.units])
                slip = complaint(given, fitted.points, scan, pose.scale)
            else:
                slip = (
                    "the landmarks match neither by label nor in number "
                    f"(the model has {len(fitted.labels)}, such as {', '.join(fitted.labels[:3])})"
                )
            if slip:
                status, reason = "check", "; ".join(filter(None, [reason, slip + ": not used"]))
        return Registration(
            mesh=Mesh(vertices, self.template.prior.surface.triangles, _colours(scan, snapped)),
            landmarks=fitted,
            units=attempt.units,
            status=status,
            reason=reason,
            seen=snapped.seen,
            distances_mm=snapped.gaps * to_mm,
            uncertainty_mm=self._uncertainty.of(attempt.solution) * to_mm,
            coverage=attempt.evidence.coverage,
            likeness=attempt.evidence.likeness,
            residual_mm=attempt.evidence.residual * to_mm,
            landmark_mm=landmark_mm,
            converged=attempt.solution.last_step < CONVERGED_MM,
        )

    def _clicks(self, landmarks: Landmarks, scan: PreparedScan) -> Floats:
        if landmarks.points.shape[1] != 3:
            raise FitError("its landmarks have two coordinates, not three")
        labels = self.template.labels
        return in_scan_axes(landmarks, scan).named_as(labels).select(labels).points

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.template, self.levels)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return uncertainty(self.template.prior)

    @cached_property
    def _finder(self) -> PoseFinder:
        return pose_finder(self.template.prior)


def _colours(scan: PreparedScan, snapped: Snapped) -> Colours | None:
    """The scan's colour at each vertex; the average where it was filled in."""
    if scan.colours is None or not snapped.seen.any():
        return None
    colours = snapped.places.interpolate(scan.colours)
    colours[~snapped.seen] = colours[snapped.seen].mean(axis=0)
    return colours.round().astype(np.uint8)
