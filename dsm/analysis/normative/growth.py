"""Growth: the expected shape, its rate of change and its spread, age by age."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis.alignment import Aligned
from dsm.analysis.components import SOUGHT_MODES, mode_scores, principal_modes
from dsm.analysis.normative.curves import AGE_SHIFT_YEARS, Curve, log_age
from dsm.analysis.normative.norms import Norms
from dsm.arrays import Floats, lengths
from dsm.shape import centroid_size

MOST_STAGES = 20
TRAJECTORY_MODES = 2


@dataclass(frozen=True, eq=False)
class GrowthStage:
    """The expected (v, d) `shape` at an `age`, its (v, c) `sd`, and its (v, d) `rate` in mm/year.

    `spread` (v,) is the standard deviation along the normal or, for landmarks, in all directions.
    """

    age: float
    shape: Floats
    sd: Floats
    rate: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Rows of age, radius and the first two PC scores: for the `scans`, and `expected` by sex.

    Radius is centroid size, and it and the scores are over the root of the number of points, in mm.
    """

    scans: Floats
    expected: Mapping[str, Floats]


def growth_stages(norms: Norms) -> dict[str, list[GrowthStage]]:
    """Each sex's stages at up to 20 round ages that the norms cover, closer together in childhood.

    The rate is a central difference of the expected shape, over one interval between knots.
    """
    by_sex = {
        sex: [_stage(norms, curve, age) for age in _round_ages(curve) if curve.covers(age)]
        for sex, curve in norms.curves.by_sex.items()
    }
    return {sex: stages for sex, stages in by_sex.items() if stages}


def growth_trajectories(
    aligned: Aligned, ages: Floats, stages: Mapping[str, Sequence[GrowthStage]]
) -> Trajectories:
    """Scans of these (s,) `ages`, and the `stages` of their norms, in size and the scans' PCs."""
    model = principal_modes(aligned.offsets, aligned.people, SOUGHT_MODES).leading(TRAJECTORY_MODES)
    root = np.sqrt(len(aligned.mean))

    def rows(offsets: Floats, sizes: Floats, when: Floats) -> Floats:
        return np.column_stack([when, sizes / root, mode_scores(model, offsets) / root])

    expected = {
        sex: rows(
            np.array([stage.shape - aligned.mean for stage in own]),
            np.array([centroid_size(stage.shape) for stage in own]),
            np.array([stage.age for stage in own]),
        )
        for sex, own in stages.items()
    }
    return Trajectories(rows(aligned.offsets, aligned.sizes, ages), expected)


def _round_ages(curve: Curve) -> list[float]:
    ages = np.exp(np.linspace(curve.knots[0], curve.knots[-1], MOST_STAGES)) - AGE_SHIFT_YEARS
    digits = 1 if np.ptp(ages) > 2 else 2
    margin = 0.5 / 10**digits
    inside = np.clip(ages, ages[0] + margin, ages[-1] - margin)
    return [float(age) for age in np.unique(inside.round(digits))]


def _stage(norms: Norms, curve: Curve, age: float) -> GrowthStage:
    step = np.diff(curve.knots)[0] / 2
    ends = np.clip(log_age(age) + np.array([-step, step]), *curve.knots[[0, -1]])
    years = np.exp(ends) - AGE_SHIFT_YEARS
    before, after = (curve.at(each).mean[:, : norms.mean.shape[1]] for each in years)
    expected, rate = curve.at(age), (after - before) / np.ptp(years)
    spread = lengths(expected.sd) if norms.normals is None else expected.sd[:, -1]
    return GrowthStage(age, norms.shape_of(expected), expected.sd, rate, spread)
