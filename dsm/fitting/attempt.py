"""One run of the default method, from one first pose: solve, snap to the scan, and examine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsm.arrays import Floats, Mask
from dsm.fitting.evidence import Examiner, examiner
from dsm.fitting.scan import PreparedScan
from dsm.fitting.snap import Snapped, Snapper, snapper
from dsm.fitting.solve import LEAST_NODES, Clicks, Level, Solution, solve
from dsm.fitting.verdict import Evidence, Status, verdict
from dsm.model.template import Template
from dsm.shape import Similarity
from dsm.units import MILLIMETRES, Units

COVERED = 0.3  # covered vertices that a node moves, beyond which it counts as covered too


@dataclass(frozen=True, eq=False)
class Attempt:
    """`clicks` is (m, 3): the landmarks that it was held to, and otherwise NaN."""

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


def best(attempts: list[Attempt]) -> Attempt:
    """The best that did not fail, or else the first."""
    sound = [attempt for attempt in attempts if attempt.status != "failed"]
    return max(sound, key=lambda attempt: attempt.evidence.merit, default=attempts[0])


@dataclass(frozen=True, eq=False)
class Solver:
    """Makes attempts with one template, and keeps what need not be worked out again for each."""

    template: Template
    levels: tuple[Level, ...]

    def attempt(
        self, scan: PreparedScan, units: Units, pose: Similarity, clicks: Floats | None = None
    ) -> Attempt:
        """Fit from a rough pose, held to those of the (m, 3) `clicks` that are not NaN."""
        held = np.full_like(self.landmarks, np.nan) if clicks is None else clicks
        prior, used = self.template.prior, np.isfinite(held[:, 0])
        rows = Clicks(held[used], self.landmarks[used], self._modes[used]) if used.any() else None

        def fit(covered: Mask) -> tuple[Attempt, Mask]:
            hidden = None
            if covered.any():
                hidden = prior.nodes.margin | (covered @ prior.spread > COVERED)
            solution = solve(prior, scan, pose, rows, self.levels, hidden)
            smooth = prior.instance(solution.coefficients)
            snapped = self._snapper.snap(smooth, scan, solution.pose, covered)
            scale = solution.pose.scale * MILLIMETRES[units] / prior.size
            evidence, hair = self.examiner.examine(smooth, snapped, solution.freedom, scale)
            return Attempt(scan, units, held, solution, snapped, evidence), hair

        attempt, hair = fit(np.zeros(len(prior.surface.vertices), dtype=bool))
        # A smooth fit climbs onto hair, so it is made again without the places that hair covers.
        return fit(hair)[0] if hair.any() and attempt.status != "failed" else attempt

    def sketch(self, scan: PreparedScan, pose: Similarity) -> Floats:
        """Where some nodes lie after the coarse levels, which shows where a fit is heading."""
        prior = self.template.prior
        rough = solve(prior, scan, pose, levels=self.levels[: len(self.levels) // 2])
        nodes = prior.nodes[:LEAST_NODES]
        points = nodes.points + prior.displacements(rough.coefficients, LEAST_NODES)
        return rough.pose(points[~nodes.margin])

    @cached_property
    def landmarks(self) -> Floats:
        """The mean's (m, 3) landmarks, in the prior's frame."""
        return self.template.surface_landmarks.interpolate(self.template.prior.surface.vertices)

    @cached_property
    def examiner(self) -> Examiner:
        """The measures of the mean that a fit is compared with."""
        return examiner(self._snapper)

    @cached_property
    def _modes(self) -> Floats:
        """The landmarks' (m, 3, k) modes."""
        prior, marks = self.template.prior, self.template.surface_landmarks.places
        corners = prior.spread[marks.corners.ravel()] @ prior.modes.reshape(len(prior.modes), -1)
        shaped = corners.reshape(*marks.corners.shape, *prior.modes.shape[1:])
        return np.asarray(np.einsum("mc,mcdk->mdk", marks.weights, shaped))

    @cached_property
    def _snapper(self) -> Snapper:
        return snapper(self.template.prior.surface)
