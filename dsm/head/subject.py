"""Who a sculpted head is of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsm.arrays import Floats
from dsm.head.traits import TRAITS

Sex = Literal["female", "male"]
SEXES: tuple[Sex, Sex] = ("female", "male")
YOUNGEST_YEARS = 1.0
OLDEST_YEARS = 80.0
DRAWN_LIMIT_SD = 3.0


@dataclass(frozen=True, eq=False)
class Subject:
    """Who a head is of. `age` is 1 to 80 years, and `sex` "female" or "male". `traits` holds
    standard deviations, one for each name in `TRAITS`: all zeros is the average person of that age
    and sex.
    """

    age: float
    sex: Sex
    traits: Floats

    def __post_init__(self) -> None:
        object.__setattr__(self, "traits", np.array(self.traits, dtype=np.float64))
        if not YOUNGEST_YEARS <= self.age <= OLDEST_YEARS:
            raise ValueError(f"age must be {YOUNGEST_YEARS:g} to {OLDEST_YEARS:g}, not {self.age}")
        if self.sex not in SEXES:
            raise ValueError(f"sex must be 'female' or 'male', not {self.sex!r}")
        if self.traits.shape != (len(TRAITS),) or not np.isfinite(self.traits).all():
            raise ValueError(f"traits must be {len(TRAITS)} finite numbers, one for each of TRAITS")


def draw_subject(
    rng: np.random.Generator, age: float | None = None, sex: Sex | None = None
) -> Subject:
    """A random subject, of the `age` and `sex` if given. Ages are uniform, and traits independent
    and normal within ±3.
    """
    drawn_age = rng.uniform(YOUNGEST_YEARS, OLDEST_YEARS)
    drawn_sex = SEXES[rng.integers(2)]
    traits = np.clip(rng.standard_normal(len(TRAITS)), -DRAWN_LIMIT_SD, DRAWN_LIMIT_SD)
    return Subject(drawn_age if age is None else age, drawn_sex if sex is None else sex, traits)
