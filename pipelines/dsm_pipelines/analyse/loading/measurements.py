"""The distances, angles and ratios of a dataset, and the controls' norms of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dsm.analysis import (
    Measure,
    MeasureNorms,
    SharedNorms,
    fit_measure_norms,
    measure,
    measures_for,
)
from dsm.analysis.anthropometry.withholding import reason_withheld
from dsm.arrays import Floats, lengths
from dsm.io.names import key
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.analyse.loading.own_landmarks import own_landmarks
from dsm_pipelines.errors import CannotStart


@dataclass(frozen=True, eq=False)
class Measured:
    """The (s, m) `values` of the `measures`, and the reason for each that is `withheld` as NaN."""

    measures: list[Measure]
    values: Floats
    withheld: list[list[str]]


def common_size(controls: Dataset | SharedNorms, remove_size: bool) -> float | None:
    """The centroid size at which faces are measured, if their own is removed."""
    size = controls.size if isinstance(controls, SharedNorms) else float(controls.sizes.mean())
    return size if remove_size else None


def measured(data: Dataset, size: float | None) -> Measured:
    """The measures that each scan's own landmarks allow, on faces of a given `size`."""
    own = own_landmarks(data)
    measures = measures_for(own.labels)
    points = own.points * (size / data.sizes[:, None, None] if size else 1)
    withheld = [[reason_withheld(each, scan) for each in measures] for scan in own.conditions]
    values = measure(points, own.labels, measures)
    values[np.array([list(map(bool, row)) for row in withheld], bool)] = np.nan
    return Measured(measures, values, withheld)


def measured_within(data: Dataset, size: float | None, region: str | None) -> Measured:
    """The same, of a region, which must allow some measure."""
    found = measured(data, size)
    chosen = _within(data, found.measures, region)
    withheld = [[row[index] for index in chosen] for row in found.withheld]
    return Measured([found.measures[index] for index in chosen], found.values[:, chosen], withheld)


def control_norms(
    controls: Dataset, ages: Floats, sexes: Sequence[str], size: float | None
) -> MeasureNorms:
    """The norms of all that can be measured on the controls."""
    found = measured(controls, size)
    return fit_measure_norms(found.measures, found.values, ages, sexes, controls.sample.people)


def _within(data: Dataset, measures: Sequence[Measure], region: str | None) -> list[int]:
    """The measures of named regions, or those whose landmarks all lie in a mask."""
    chosen = list(range(len(measures)))
    if region and Path(region).is_file():
        mask, landmarks = data.mask(region), data.mean_landmarks
        inside = {
            label
            for label in landmarks.labels
            if mask[lengths(data.reference - landmarks[label]).argmin()]
        }
        chosen = [index for index in chosen if set(measures[index].landmarks) <= inside]
    elif region and not data.mask(region).all():
        names = [word.strip() for word in key(region).split(",")]
        chosen = [index for index in chosen if measures[index].region in names]
    if not chosen:
        raise CannotStart(
            f"These landmarks allow no measure{f' in {region}' if region else ''}. "
            "The standard measures need labels such as nasion and exocanthion_r."
        )
    return chosen
