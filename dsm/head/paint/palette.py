"""One person's colours, as red, green and blue from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats
from dsm.head.subject import Subject

SKIN_TONES = np.array(
    [
        (0.93, 0.78, 0.72),
        (0.86, 0.67, 0.57),
        (0.76, 0.57, 0.44),
        (0.62, 0.42, 0.31),
        (0.44, 0.28, 0.21),
        (0.25, 0.16, 0.13),
    ]
)
IRISES = np.array(
    [
        (0.10, 0.07, 0.06),
        (0.17, 0.10, 0.07),
        (0.30, 0.19, 0.11),
        (0.36, 0.34, 0.22),
        (0.34, 0.43, 0.52),
        (0.46, 0.50, 0.51),
    ]
)
HAIRS = np.array(
    [
        (0.06, 0.05, 0.05),
        (0.13, 0.10, 0.08),
        (0.24, 0.17, 0.12),
        (0.36, 0.27, 0.19),
        (0.50, 0.29, 0.16),
        (0.62, 0.50, 0.35),
    ]
)
GREY_HAIR = np.array([0.66, 0.64, 0.61])
# What a shadow in skin absorbs, and what blood does.
SHADOW = np.array([0.85, 1.05, 1.1])
BLOOD = np.array([0.15, 1.0, 0.8])
ADULT_YEARS = 16


@dataclass(frozen=True, eq=False)
class Palette:
    """`darkness` of the skin, `make_up`, `beard` and `wrinkles` run from 0 to 1."""

    skin: Floats
    darkness: float
    iris: Floats
    hair: Floats
    make_up: float
    beard: float
    wrinkles: float


def draw_palette(rng: np.random.Generator, subject: Subject) -> Palette:
    """Any skin tone, with the eyes and hair that go with it, and a beard or make-up by chance."""
    age, male = subject.age, subject.sex == "male"
    darkness = rng.random() ** 1.3
    tones = np.linspace(0, 1, len(SKIN_TONES))
    skin = np.array([np.interp(darkness, tones, channel) for channel in SKIN_TONES.T])
    choices = len(HAIRS) if darkness < 0.45 else 3
    iris, hair = (shades[rng.integers(choices)] for shades in (IRISES, HAIRS))
    greying = np.clip((age - 50) / 30, 0, 1) * rng.random()
    adult = age > ADULT_YEARS
    return Palette(
        skin=skin * rng.normal(1, 0.02, 3),
        darkness=darkness,
        iris=iris * rng.uniform(0.7, 1.2),
        hair=hair + greying * (GREY_HAIR - hair),
        make_up=rng.random() if adult and not male and rng.random() < 0.55 else 0.0,
        beard=rng.random() if adult and male and rng.random() < 0.85 else 0.0,
        wrinkles=rng.random() * min(0.3 + age / 70, 1),
    )
