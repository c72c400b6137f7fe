"""A face's distances, angles and ratios, and what is expected of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsm.analysis import Cohort, Curves, Measure, SharedNorms, measure, measures_for
from dsm.analysis.curves import fit_curves
from dsm.arrays import Floats
from dsm_pipelines.analyse.loading.dataset import Dataset


class Scored(NamedTuple):
    """A row of a table of measures."""

    measure: str
    unit: str
    value: float
    expected: float = np.nan
    sd: float = np.nan
    z: float = np.nan


@dataclass(frozen=True, eq=False)
class MeasureNorms:
    """The `curves` of the measures of these `names`, and their `cohort` unless from a file."""

    names: tuple[str, ...]
    curves: Curves
    cohort: Cohort | None = None

    def scored(
        self, measures: Sequence[Measure], values: Floats, age: float, sex: str, control: int
    ) -> list[Scored]:
        """A scan's (m,) values against the controls but the one so numbered, or NotCovered."""
        expected = self.curves.expected(age, sex, self.cohort and self.cohort.scans_of(control))
        own = dict(zip((each.name for each in measures), values.tolist(), strict=True))
        z = expected.z_scores(np.array([[own.get(name, np.nan)] for name in self.names]))
        figures = np.hstack([expected.mean, expected.sd, z]).tolist()
        rows = dict(zip(self.names, figures, strict=True))
        return [Scored(m.name, m.unit, own[m.name], *rows.get(m.name, ())) for m in measures]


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


def fit_measure_norms(
    controls: Dataset, ages: Floats, sexes: Sequence[str], size: float | None
) -> MeasureNorms:
    """Norms from the controls whose age and sex are known."""
    measures, values = measured(controls, size)
    cohort = Cohort(
        np.nan_to_num(values)[..., None], np.isfinite(values), ages, tuple(sexes),
        controls.sample.people,
    ).scans(np.flatnonzero(np.isfinite(ages) & (np.array(sexes) != "")))  # fmt: skip
    curves = fit_curves(cohort) if measures else Curves({})
    return MeasureNorms(tuple(each.name for each in measures), curves, cohort)
