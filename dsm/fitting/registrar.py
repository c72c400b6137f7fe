"""The default method: find the pose, fit pose and shape together, snap to the scan, and judge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from dsm.arrays import Colours, Floats, Mask, lengths
from dsm.errors import FitError
from dsm.fitting.clicks import MISSED_MM, complaint, in_scan_axes, trusted
from dsm.fitting.evidence import Examiner, examiner
from dsm.fitting.pose import QUICK, THOROUGH, PoseFinder, pose_finder
from dsm.fitting.registration import Registration
from dsm.fitting.scan import PreparedScan
from dsm.fitting.snap import Snapped, Snapper, snapper
from dsm.fitting.solve import LEVELS, Clicks, Level, Solution, solve
from dsm.fitting.uncertainty import Uncertainty, uncertainty
from dsm.fitting.verdict import SURE_DOUBT, Evidence, Status, verdict
from dsm.landmarks import Landmarks
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh
from dsm.template import Template
from dsm.units import MILLIMETRES, Units, likeliest_units

USUAL_AREA = 3.0  # of a scan, as a multiple of the base mesh's
AREA_RANGE = (0.05, 300.0)
POSES_TRIED = 3  # from each search
GROWTHS = (1.08, 1.27, 0.92)  # the search prefers small fits, which lie within the features
SIDE_NODES = 300  # enough to tell whether a scan is inside out
HOPELESS = 0.3  # a likeness that no other size will mend
FOUND = 0.6  # a likeness that no wrong pose reaches
COVERED = 0.3  # covered vertices that a node moves, beyond which it counts as covered too
CONVERGED_MM = 0.2


@dataclass(frozen=True, eq=False)
class Attempt:
    """One run from one first pose. `clicks` is (m, 3): the landmarks it used, and otherwise NaN."""

    scan: PreparedScan
    units: Units
    clicks: Floats
    solution: Solution
    snapped: Snapped
    evidence: Evidence

    @property
    def status(self) -> Status:
        """The verdict on it."""
        return verdict(self.evidence)[0]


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
        tried = []
        if landmarks and (first := self._from_clicks(scan, self._clicks(landmarks, scan), units)):
            if first.status != "failed":
                return first
            tried.append(first)
        for attempt in self._from_search(scan, units):
            tried.append(attempt)
            if attempt.status == "ok" or attempt.evidence.likeness > FOUND:
                break
        return _best(tried)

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
                    "the landmarks match the model's neither by label nor in number "
                    f"(it has {len(fitted.labels)}, such as {', '.join(fitted.labels[:3])})"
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

    def _attempt(
        self, scan: PreparedScan, units: Units, pose: Similarity, clicks: Floats
    ) -> Attempt:
        prior, used = self.template.prior, np.isfinite(clicks[:, 0])
        rows = (
            Clicks(clicks[used], self._mean[used], self._mark_modes[used]) if used.any() else None
        )

        def fit(covered: Mask) -> tuple[Attempt, Mask]:
            hidden = (
                prior.nodes.margin | (covered @ prior.spread > COVERED) if covered.any() else None
            )
            solution = solve(prior, scan, pose, rows, self.levels, hidden)
            smooth = prior.instance(solution.coefficients)
            snapped = self._snapper.snap(smooth, scan, solution.pose, covered)
            scale = solution.pose.scale * MILLIMETRES[units] / prior.size
            evidence, hair = self._examiner.examine(smooth, snapped, solution.freedom, scale)
            return Attempt(scan, units, clicks, solution, snapped, evidence), hair

        attempt, hair = fit(np.zeros(len(prior.surface.vertices), dtype=bool))
        # A smooth fit climbs onto hair, so it is made again without the places that hair covers.
        return fit(hair)[0] if hair.any() and attempt.status != "failed" else attempt

    def _from_clicks(
        self, scan: PreparedScan, clicks: Floats, units: Units | None
    ) -> Attempt | None:
        """A fit held to the clicks that can be trusted. Those it then misses are dropped too."""
        good, pose = trusted(clicks, self._mean, scan)
        if pose is None:
            return None
        units = units or likeliest_units(pose.scale, self.template.prior.size)[0]
        nodes = self.template.prior.nodes[:SIDE_NODES]
        nodes = nodes[~nodes.margin]
        matches = scan.match(nodes.points, nodes.normals, pose)
        if np.vdot(matches.normals, nodes.normals) < 0:
            scan = scan.turned_inside_out()
        attempt = self._attempt(scan, units, pose, np.where(good[:, None], clicks, np.nan))
        missed = self._missed(attempt, attempt.clicks)
        if missed.any():
            return self._attempt(
                scan, units, pose, np.where(missed[:, None], np.nan, attempt.clicks)
            )
        return attempt

    def _from_search(self, scan: PreparedScan, units: Units | None) -> Iterator[Attempt]:
        """Fits from the likeliest poses of a quick search, and then of a thorough one."""
        size = self.template.prior.size
        ratio = float(np.sqrt(scan.areas.sum() / self._examiner.area)) / size
        choices = [units] if units else likeliest_units(ratio, USUAL_AREA**0.5)
        possible = [
            u for u in choices if AREA_RANGE[0] < (ratio * MILLIMETRES[u]) ** 2 < AREA_RANGE[1]
        ]
        if not possible:
            ratio *= MILLIMETRES[choices[0]]
            times = f"{ratio:,.0f} times" if ratio > 1 else f"1/{1 / ratio:,.0f} of"
            raise FitError(
                f"in {choices[0]}, the scan is {times} the model's size: check its units"
            )
        for search in (QUICK, THOROUGH):
            for choice in possible:
                poses = self._finder.poses(scan, size / MILLIMETRES[choice], search)
                for pose in islice(poses, POSES_TRIED):
                    side = scan.turned_inside_out() if pose.inside_out else scan
                    yield self._from_pose(side, choice, pose.transform)

    def _from_pose(self, scan: PreparedScan, units: Units, pose: Similarity) -> Attempt:
        """A fit from a rigid pose, whose size is a guess: if in doubt, other sizes are tried."""
        tried, unclicked = [], np.full_like(self._mean, np.nan)
        centre = self._finder.anchors.points[: QUICK.anchors].mean(axis=0)
        for growth in GROWTHS:
            grown = pose.after(Similarity(np.eye(3), growth, centre * (1 - growth)))
            tried.append(self._attempt(scan, units, grown, unclicked))
            if tried[-1].evidence.doubt < SURE_DOUBT or tried[0].evidence.likeness < HOPELESS:
                break
        return _best(tried)

    def _clicks(self, landmarks: Landmarks, scan: PreparedScan) -> Floats:
        if landmarks.points.shape[1] != 3:
            raise FitError("its landmarks have two coordinates, not three")
        labels = self.template.labels
        return in_scan_axes(landmarks, scan).named_as(labels).select(labels).points

    def _missed(self, attempt: Attempt, clicks: Floats) -> Mask:
        fitted = self.template.marks.interpolate(attempt.snapped.vertices)
        return lengths(attempt.solution.pose.inverse()(clicks) - fitted) > MISSED_MM

    @cached_property
    def _mean(self) -> Floats:
        return self.template.marks.interpolate(self.template.prior.surface.vertices)

    @cached_property
    def _mark_modes(self) -> Floats:
        prior, marks = self.template.prior, self.template.marks.places
        corners = prior.spread[marks.corners.ravel()] @ prior.modes.reshape(len(prior.modes), -1)
        shaped = corners.reshape(*marks.corners.shape, *prior.modes.shape[1:])
        return np.asarray(np.einsum("mc,mcdk->mdk", marks.weights, shaped))

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return uncertainty(self.template.prior)

    @cached_property
    def _finder(self) -> PoseFinder:
        return pose_finder(self.template.prior)

    @cached_property
    def _snapper(self) -> Snapper:
        return snapper(self.template.prior.surface)

    @cached_property
    def _examiner(self) -> Examiner:
        return examiner(self._snapper)


def _best(attempts: list[Attempt]) -> Attempt:
    """The best that did not fail, or else the first."""
    sound = [attempt for attempt in attempts if attempt.status != "failed"]
    return max(sound, key=lambda attempt: attempt.evidence.merit, default=attempts[0])


def _colours(scan: PreparedScan, snapped: Snapped) -> Colours | None:
    """The scan's colour at each vertex; the average where it was filled in."""
    if scan.colours is None or not snapped.seen.any():
        return None
    colours = snapped.places.interpolate(scan.colours)
    colours[~snapped.seen] = colours[snapped.seen].mean(axis=0)
    return colours.round().astype(np.uint8)
