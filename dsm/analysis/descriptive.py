"""Means, standard deviations and confidence intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from dsm.analysis.sample import scan_weights
from dsm.arrays import Floats, Ints


@dataclass(frozen=True)
class Description:
    """The `mean` and `sd` of so many `people`; NaN if they are too few."""

    people: int
    mean: float
    sd: float


def describe(values: Floats, people: Ints) -> Description:
    """The mean and SD of the finite (s,) values, in which each of the (s,) `people` counts once."""
    people, values = people[np.isfinite(values)], values[np.isfinite(values)]
    count, weights = len(set(people)), scan_weights(people)
    mean = weights @ values / (count or np.nan)
    sd = np.sqrt(weights @ (values - mean) ** 2 / (count - 1)) if count > 1 else np.nan
    return Description(count, float(mean), float(sd))


def mean_interval(values: Floats) -> tuple[float, float, float]:
    """The mean of the finite (n,) values, and the ends of its 95% interval; NaN if too few."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return (float(values[0]) if len(values) else np.nan), np.nan, np.nan
    mean = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5)
    return mean, mean - margin, mean + margin
