"""Where attempts start: from a person's landmarks, from a search, or from a coarser fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from dsm.arrays import Floats, lengths
from dsm.errors import FitError
from dsm.fitting.attempt import Attempt, Solver, best
from dsm.fitting.given_landmarks import MISSED_MM, trusted
from dsm.fitting.matching import match
from dsm.fitting.pose import QUICK, THOROUGH, PoseFinder, Search
from dsm.fitting.scan import PreparedScan
from dsm.fitting.verdict import SURE_DOUBT
from dsm.shape import Similarity
from dsm.units import MILLIMETRES, Units, likeliest_units

USUAL_AREA = 3.0  # of a scan, as a multiple of the base mesh's
AREA_RANGE = (0.05, 300.0)
USUAL = ((QUICK, range(3)), (THOROUGH, range(3)))  # searches, and the ranks of the poses to try
LAST_RESORT = ((THOROUGH, range(3, 40)),)  # a rigid score can rank a very unusual face low
GROWTHS = (1.08, 1.27, 0.92)  # the search prefers small fits, which lie within the features
SAME_MM = 0.75  # mean distance between two sketches that will end as one fit
SIDE_NODES = 300  # enough to tell whether a scan is inside out
HOPELESS = 0.3  # a likeness that no other size will mend
COARSEST_MM = 1.0  # cubes in which a scan's vertices may be merged
SURROUNDINGS = 1.2  # of a fit, as a multiple of its farthest node's distance


def from_clicks(
    solver: Solver, scan: PreparedScan, clicks: Floats, units: Units | None
) -> Attempt | None:
    """A fit held to the clicks that can be trusted. Those it then misses are dropped too."""
    good, pose = trusted(clicks, solver.landmarks, scan)
    if pose is None:
        return None
    units = units or likeliest_units(pose.scale, solver.template.prior.size)[0]
    scan, clicks = _facing_out(solver, scan, pose), np.where(good[:, None], clicks, np.nan)
    attempt = solver.attempt(scan, units, pose, clicks)
    fitted = solver.template.surface_landmarks.interpolate(attempt.snapped.vertices)
    missed = lengths(attempt.solution.pose.inverse()(clicks) - fitted) > MISSED_MM
    if missed.any():
        return solver.attempt(scan, units, pose, np.where(missed[:, None], np.nan, clicks))
    return attempt


def from_search(
    solver: Solver,
    finder: PoseFinder,
    scan: PreparedScan,
    units: Units | None,
    searches: Sequence[tuple[Search, range]],
) -> Iterator[Attempt]:
    """Fits from the poses that each search finds, in each of the scan's possible units."""
    size, possible = solver.template.prior.size, _possible_units(solver, scan, units)
    centre = finder.anchors.points[: QUICK.anchors].mean(axis=0)
    grown = [Similarity(np.eye(3), growth, centre * (1 - growth)) for growth in GROWTHS]
    taken: list[_Start] = []
    for search, ranks in searches:
        for choice in possible:
            poses = finder.poses(scan, size / MILLIMETRES[choice], search)
            for pose in islice(poses, ranks.start, ranks.stop):
                side = scan.turned_inside_out() if pose.inside_out else scan
                starts = [_Start(solver, side, choice, pose.transform.after(g)) for g in grown]
                if tried := _while_in_doubt(starts, taken):
                    yield best(tried)


def in_full_detail(solver: Solver, attempt: Attempt) -> Attempt:
    """The attempt made again around its fit, if a large scan was merged too coarsely for it."""
    pose = attempt.solution.pose
    if attempt.scan.cube <= COARSEST_MM * pose.scale or attempt.status == "failed":
        return attempt
    reach = SURROUNDINGS * lengths(solver.template.prior.nodes.points).max() * pose.scale
    scan = attempt.scan.around(pose.translation, reach, COARSEST_MM * pose.scale)
    return solver.attempt(_facing_out(solver, scan, pose), attempt.units, pose, attempt.clicks)


@dataclass(frozen=True, eq=False)
class _Start:
    solver: Solver
    scan: PreparedScan
    units: Units
    pose: Similarity

    @cached_property
    def sketch(self) -> Floats:
        return self.solver.sketch(self.scan, self.pose)

    def repeats(self, other: "_Start") -> bool:
        """Whether both are heading for the same fit."""
        gap = lengths(self.sketch - other.sketch).mean()
        return self.units == other.units and bool(gap < SAME_MM * self.pose.scale)


def _while_in_doubt(starts: list[_Start], taken: list[_Start]) -> list[Attempt]:
    """Fits from one pose at several sizes, but for those that would repeat one already `taken`."""
    tried = []
    for start in starts:
        if not any(start.repeats(other) for other in taken):
            taken.append(start)
            tried.append(start.solver.attempt(start.scan, start.units, start.pose))
            if tried[-1].evidence.doubt < SURE_DOUBT or tried[0].evidence.likeness < HOPELESS:
                break
    return tried


def _possible_units(solver: Solver, scan: PreparedScan, units: Units | None) -> list[Units]:
    """Those in which the scan's area is credible, the likeliest first."""
    ratio = float(np.sqrt(scan.areas.sum() / solver.examiner.area)) / solver.template.prior.size
    choices = [units] if units else likeliest_units(ratio, USUAL_AREA**0.5)
    possible = [u for u in choices if AREA_RANGE[0] < (ratio * MILLIMETRES[u]) ** 2 < AREA_RANGE[1]]
    if not possible:
        ratio *= MILLIMETRES[choices[0]]
        times = f"{ratio:,.0f} times" if ratio > 1 else f"1/{1 / ratio:,.0f} of"
        raise FitError(f"in {choices[0]}, the scan is {times} the model's size: check its units")
    return possible


def _facing_out(solver: Solver, scan: PreparedScan, pose: Similarity) -> PreparedScan:
    nodes = solver.template.prior.nodes[:SIDE_NODES]
    nodes = nodes[~nodes.margin]
    matches = match(scan, nodes.points, nodes.normals, pose)
    return scan.turned_inside_out() if np.vdot(matches.normals, nodes.normals) < 0 else scan
