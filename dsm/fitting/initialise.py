"""Every start and restart of a fit, as one ordered sequence."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from dsm.arrays import Floats, lengths
from dsm.errors import FitError
from dsm.fitting.candidate import Candidate, Start, best_of
from dsm.fitting.given_landmarks import inliers
from dsm.fitting.matching import match
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.settings import Search
from dsm.fitting.solve import solve
from dsm.fitting.source import Source
from dsm.landmarks import Landmarks
from dsm.shape import Similarity
from dsm.units import UNKNOWN, Units, likeliest_units, millimetres, named

Result = TypeVar("Result")
Trying = Generator[Start, None, Result]  # yields starts, and then returns what came of them


class Starts:
    """The starts for one scan. Iterate, and `report` each one's fit, which decides what follows.

    When they run out, `best` is the fit to keep.
    """

    best: Candidate

    def __init__(
        self, source: Source, scan: PreparedScan, given: Landmarks | None, units: Units | None
    ) -> None:
        self._source, self._scan, self._given, self._units = source, scan, given, units
        self._settings = source.settings.starts

    def __iter__(self) -> Iterator[Start]:
        tried = yield from self._from_landmarks()
        if _all_failed(tried):
            tried += yield from self._from_likeliest_poses()
        if _all_failed(tried):
            tried += yield from self._from_unlikely_poses()
        self.best = yield from self._in_full_detail(best_of(tried))

    def report(self, candidate: Candidate) -> None:
        """Take the fit from the last start."""
        self._last = candidate

    def _from_landmarks(self) -> Trying[list[Candidate]]:
        """1. From the given landmarks that agree with each other and with the scan."""
        source, settings = self._source, self._source.settings.landmarks
        if self._given is None:
            return []
        good, pose = inliers(self._given.points, source.landmarks, self._scan, settings)
        if pose is None:
            return []
        held = np.where(good[:, None], self._given.points, np.nan)
        start = self._start(_facing_out(source, self._scan, pose), pose, held)
        return [(yield from self._fit(start))]

    def _from_likeliest_poses(self) -> Trying[list[Candidate]]:
        """2. From the best poses of the quick search, then of the thorough one, until one fits."""
        searches, tried, taken = self._source.settings.pose, [], list[_Preview]()
        for search in (searches.quick, searches.thorough):
            for starts in self._poses(search, range(self._settings.usual_poses)):
                if fit := (yield from self._at_several_scales(starts, taken)):
                    tried.append(fit)
                    if fit.status == "ok" or fit.quality.likeness > self._settings.found_likeness:
                        return tried
        return tried

    def _from_unlikely_poses(self) -> Trying[list[Candidate]]:
        """3. From the thorough search's next poses. Of so many, only a sure fit is believed."""
        settings, taken = self._settings, list[_Preview]()
        ranks = range(settings.usual_poses, settings.most_poses)
        for starts in self._poses(self._source.settings.pose.thorough, ranks):
            fit = yield from self._at_several_scales(starts, taken)
            if fit and fit.quality.likeness > settings.found_likeness:
                return [fit]
        return []

    def _in_full_detail(self, fit: Candidate) -> Trying[Candidate]:
        """4. From the best fit, if a large scan was clustered too coarsely for it."""
        source, settings, pose = self._source, self._source.settings.preparation, fit.solution.pose
        cell = settings.coarsest_cell_mm * pose.scale
        if fit.start.scan.cell <= cell or fit.status == "failed":
            return fit
        reach = settings.surroundings * lengths(source.prior.controls.points).max() * pose.scale
        scan = fit.start.scan.around(pose.translation, reach, cell, settings)
        scan = _facing_out(source, scan, pose)
        return (yield from self._fit(self._start(scan, pose, fit.start.landmarks)))

    def _at_several_scales(
        self, starts: list[Start], taken: list["_Preview"]
    ) -> Trying[Candidate | None]:
        """One pose's scales, while its fit is in doubt, but for those that repeat one `taken`."""
        tried, settings = [], self._settings
        for start in starts:
            preview = _Preview(self._source, start)
            if not any(preview.repeats(other) for other in taken):
                taken.append(preview)
                tried.append((yield from self._fit(start)))
                is_sure = tried[-1].quality.misfit < settings.sure_misfit
                if is_sure or tried[0].quality.likeness < settings.hopeless_likeness:
                    break
        return best_of(tried) if tried else None

    def _fit(self, start: Start) -> Trying[Candidate]:
        """One start. A fit climbs onto hair, so it is made again without what hair covers."""
        yield start
        if self._last.hair.any() and self._last.status != "failed":
            yield replace(start, covered=self._last.hair)
        return self._last

    def _poses(self, search: Search, ranks: range) -> Iterator[list[Start]]:
        """In each of the scan's possible units, the poses of these ranks, at each scale."""
        source, scan, finder = self._source, self._scan, self._source.pose_finder
        centre = finder.salient.points[: finder.settings.quick.model_points].mean(axis=0)
        scalings = [Similarity(np.eye(3), s, centre * (1 - s)) for s in self._settings.scales]
        none = np.full_like(source.landmarks, np.nan)
        for size in _expected_sizes(source, scan, self._units):
            poses = finder.poses(scan, size, search)
            for pose in islice(poses, ranks.start, ranks.stop):
                side = scan.turned_inside_out() if pose.inside_out else scan
                yield [self._start(side, pose.transform.after(s), none) for s in scalings]

    def _start(self, scan: PreparedScan, pose: Similarity, held: Floats) -> Start:
        nothing_covered = np.zeros(len(self._source.prior.surface.vertices), dtype=bool)
        return Start(scan, pose, held, nothing_covered)


@dataclass(frozen=True, eq=False)
class _Preview:
    """Where a start is heading, at a fraction of its fit's cost."""

    source: Source
    start: Start

    @cached_property
    def points(self) -> Floats:
        """Where some control points lie after the coarser half of the levels."""
        prior, settings = self.source.prior, self.source.settings
        levels, count = settings.solver.levels, settings.solver.least_points
        solver = replace(settings.solver, levels=levels[: len(levels) // 2])
        coarse = solve(prior, self.start.scan, self.start.pose, replace(settings, solver=solver))
        controls = prior.controls[:count]
        points = controls.points + prior.displacements(coarse.coefficients, count)
        return coarse.pose(points[~controls.margin])

    def repeats(self, other: "_Preview") -> bool:
        """Whether both are heading for the same fit."""
        gap = lengths(self.points - other.points).mean()
        return bool(gap < self.source.settings.starts.same_mm * self.start.pose.scale)


def _all_failed(candidates: list[Candidate]) -> bool:
    return all(candidate.status == "failed" for candidate in candidates)


def _every_size(source: Source, scan: PreparedScan) -> list[float]:
    """A ladder of the sizes that a subject could have in a scan of this area."""
    whole = float(np.sqrt(scan.areas.sum() / source.measures.area))
    return [whole / area**0.5 for area in source.settings.starts.every_area]


def _expected_sizes(source: Source, scan: PreparedScan, units: Units | None) -> list[float]:
    """The prior's scale in each of the units that the scan's area allows, the likeliest first."""
    if units == UNKNOWN:
        return _every_size(source, scan)
    settings, size = source.settings.starts, source.prior.size
    ratio = float(np.sqrt(scan.areas.sum() / source.measures.area)) / size
    choices = [units] if units else likeliest_units(ratio, settings.usual_area**0.5)
    unit_lengths = [mm for each in choices if (mm := millimetres(each))]
    least, most = settings.area_range
    sizes = [size / mm for mm in unit_lengths if least < (ratio * mm) ** 2 < most]
    if units and not sizes:
        ratio *= unit_lengths[0]
        times = f"{ratio:,.0f} times" if ratio > 1 else f"1/{1 / ratio:,.0f} of"
        raise FitError(f"in {named(units)}, the scan is {times} the model's size: check its units")
    return sizes or _every_size(source, scan)


def _facing_out(source: Source, scan: PreparedScan, pose: Similarity) -> PreparedScan:
    """The scan, with its normals on the side of the posed model's."""
    controls = source.prior.controls[: source.settings.starts.orientation_points]
    controls = controls[~controls.margin]
    matches = match(scan, controls.points, controls.normals, pose, source.settings.matching)
    return scan.turned_inside_out() if np.vdot(matches.normals, controls.normals) < 0 else scan
