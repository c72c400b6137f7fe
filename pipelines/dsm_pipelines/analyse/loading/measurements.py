"""The distances, angles and ratios of a dataset, and the controls' norms of them."""

from collections.abc import Sequence
from pathlib import Path

from dsm.analysis import (
    Measure,
    MeasureNorms,
    SharedNorms,
    fit_measure_norms,
    measure,
    measures_for,
)
from dsm.arrays import Floats, lengths
from dsm.io.names import key
from dsm_pipelines.analyse.loading.dataset import Dataset
from dsm_pipelines.errors import CannotStart


def common_size(controls: Dataset | SharedNorms, remove_size: bool) -> float | None:
    """The centroid size at which faces are measured, if their own is removed."""
    size = controls.size if isinstance(controls, SharedNorms) else float(controls.sizes.mean())
    return size if remove_size else None


def measured(data: Dataset, size: float | None) -> tuple[list[Measure], Floats]:
    """The measures that the landmarks allow, and their (s, m) values on faces of a given `size`."""
    labels = data.mean_landmarks.labels
    measures = measures_for(labels)
    points = data.landmarks * (size / data.sizes[:, None, None] if size else 1)
    return measures, measure(points, labels, measures)


def measured_within(
    data: Dataset, size: float | None, region: str | None
) -> tuple[list[Measure], Floats]:
    """The same, of a region, which must allow some measure."""
    measures, values = measured(data, size)
    chosen = _within(data, measures, region)
    return [measures[index] for index in chosen], values[:, chosen]


def control_norms(
    controls: Dataset, ages: Floats, sexes: Sequence[str], size: float | None
) -> MeasureNorms:
    """The norms of all that can be measured on the controls."""
    return fit_measure_norms(*measured(controls, size), ages, sexes, controls.sample.people)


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
