"""The subjects of `signature`, laid on the norms that they are to be scored against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis import (
    Aligned,
    Controls,
    Norms,
    SharedNorms,
    Signature,
    align_to,
    fit_norms,
    signature,
    superimpose,
)
from dsm.analysis.regions import WHOLE
from dsm.arrays import Floats, Mask
from dsm_pipelines.analyse.loading.controls import Matching, describe_cover, match_controls
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.measure_norms import MeasureNorms, common_size, fit_measure_norms
from dsm_pipelines.analyse.request import Request


@dataclass(frozen=True, eq=False)
class Yardstick:
    """`data` holds the subjects. There are no `controls` if the norms came from a file.

    `own` is each scan's person's number among the controls, or -1. `shown` marks the vertices to
    report. `size` is that at which faces are measured, if removed. `cover` describes the controls.
    """

    data: Dataset
    aligned: Aligned
    ages: Floats
    sexes: tuple[str, ...]
    own: list[int]
    shown: Mask
    norms: Norms
    controls: Controls | None
    measures: MeasureNorms
    size: float | None
    cover: str

    def signature(self, index: int) -> Signature:
        """A scan against the controls, less its person's own scans."""
        without = self.controls.cohort.scans_of(self.own[index]) if self.controls else None
        offsets, seen = self.aligned.offsets[index], self.aligned.seen[index] & self.shown
        return signature(self.norms, offsets, seen, self.ages[index], self.sexes[index], without)


def load_yardstick(request: Request, matching: Matching, scans: Sequence[str]) -> Yardstick:
    """For the named `scans`, or else for every subject.

    Each dataset takes the name of the one that it is cut from, which frees that one's memory.
    """
    needed, if_present = [matching.age], [matching.sex]
    data, subjects, given, described, own = match_controls(
        request, matching, needed, if_present, scans
    )
    data = data.scans(np.unique([data.index_of(name) for name in scans]) if scans else subjects)
    serving = given.names if isinstance(given, Dataset) and given.roll is data.roll else ()
    data.roll.keep_only({*data.names, *serving}, "not asked for")
    keep, region, controls = data.mask(request.region or WHOLE), request.region or WHOLE, None
    if isinstance(given, SharedNorms):
        data = data.part(np.isin(data.vertices, given.vertices), "the norms' region")
        norms, measures = given.norms, MeasureNorms(given.measures, given.measure_curves)
        if not keep[data.vertices].all():
            norms = replace(norms, centiles=norms.centiles[:0])  # they are of another area
        size, numbers = common_size(given, request.remove_size), {}
    else:
        # A lone patient has no say even in the mean face or the kernel's width.
        if scans and len(alone := {own[name] for name in data.names}) == 1 and given.people > 1:
            given = given.scans(np.flatnonzero([each not in alone for each in given.persons]))
        is_same, data = given is data, data.part(keep, region)
        given = data if is_same else given.part(keep, region)
        ages, sexes = matching.ages(given), matching.sexes(given)
        size, numbers = common_size(given, request.remove_size), given.numbers
        aligned = superimpose(given.sample, request.remove_size, in_place=True)
        controls = fit_norms(aligned, ages, sexes)
        norms, measures = controls.norms, fit_measure_norms(given, ages, sexes, size)
    if given is not data:
        aligned = align_to(data.sample, norms.mean, request.remove_size, in_place=True)
    return Yardstick(
        data, aligned, matching.ages(data), matching.sexes(data),
        [numbers.get(own[name], -1) for name in data.names], keep[data.vertices], norms, controls,
        measures, size, f"{described} ({describe_cover(norms.curves)})",
    )  # fmt: skip
