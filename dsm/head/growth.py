"""How a head differs from the neutral one by sex, in childhood and in old age."""

from functools import cache

import numpy as np

from dsm.arrays import Floats
from dsm.head.eyes import PUPIL_MM
from dsm.head.regions import regions
from dsm.head.shaping import curve, ramp
from dsm.head.traits import TRAITS

# Each is in standard deviations of the traits. A woman is the opposite of a man.
MAN = {
    "size": 1.15, "lower_face_height": 0.5, "midface_height": 0.1, "forehead_slope": 0.6,
    "brow_ridge": 1.2, "brow_height": -0.8, "eye_depth": 0.5, "eye_width": -0.4,
    "eye_slant": -0.3, "upper_lid_height": -0.4, "eye_spacing": -0.15, "nose_width": 0.5,
    "nose_projection": 0.3, "nose_root_height": 0.4, "bridge_hump": 0.5, "bridge_width": 0.4,
    "tip_tilt": -0.3, "cheek_fullness": -0.7, "cheekbone_projection": -0.5, "jaw_width": 0.6,
    "jaw_angle_height": -0.8, "chin_width": 0.9, "chin_projection": 0.4, "mouth_width": 0.3,
    "philtrum_length": 0.2, "upper_lip_height": -0.3, "lower_lip_height": -0.2,
    "neck_girth": 1.3, "forehead_bossing": -0.4,
}  # fmt: skip
INFANT = {
    "forehead_slope": -1.3, "forehead_bossing": 1.2, "brow_ridge": -2.0, "eye_depth": -1.2,
    "nose_root_height": -1.2, "bridge_hump": -1.2, "bridge_width": 2.0, "tip_tilt": 1.3,
    "tip_width": 1.5, "nose_width": 0.6, "cheek_fullness": 2.6, "cheek_hollow": -2.6,
    "plumpness": 1.0, "jaw_projection": -1.3, "chin_projection": -0.6, "mouth_width": -1.8,
    "lip_pout": 0.9, "overbite": 0.6, "jaw_angle_height": 1.0, "neck_girth": -2.6,
    "ear_size": 1.0, "temple_fullness": 1.0, "upper_lip_height": 0.4, "outer_brow": -0.8,
    "inner_corner_depth": -1.0,
}  # fmt: skip
ELDER = {
    "plumpness": 0.7, "nose_length": 1.0, "nose_width": 0.8, "tip_tilt": -1.0, "tip_width": 0.7,
    "nose_projection": 0.5, "philtrum_length": 1.5, "upper_lip_height": -2.3,
    "lower_lip_height": -2.2, "lip_pout": -1.6, "mouth_projection": -0.7, "mouth_width": 0.5,
    "mouth_corner_height": -1.8, "nasolabial_fold": 3.2, "eye_bags": 3.0, "lid_hooding": 1.8,
    "upper_lid_height": -1.1, "eye_width": -0.8, "eye_slant": -0.6, "eye_depth": 0.7,
    "brow_height": -0.8, "temple_fullness": -1.2, "cheek_fullness": -0.7, "cheek_hollow": 0.8,
    "ear_size": 2.0, "cupids_bow": -1.0,
}  # fmt: skip

# By age in years: the share of growth still to come after the first birthday, and so on.
SKULL_TO_GROW: dict[float, float] = {1: 1, 2: 0.74, 4: 0.52, 8: 0.32, 12: 0.18, 16: 0.04, 19: 0}
FACE_TO_GROW: dict[float, float] = {1: 1, 2: 0.86, 4: 0.68, 8: 0.42, 12: 0.22, 16: 0.04, 19: 0}
SEX_DIFFERENCE: dict[float, float] = {1: 0.25, 10: 0.3, 13: 0.45, 16: 0.85, 20: 1}
AGEING: dict[float, float] = {22: 0, 35: 0.14, 50: 0.42, 65: 0.74, 80: 1}
INFANT_SKULL_SCALE = 0.83
INFANT_VARIATION = 0.75


def typical_traits(age: float, male: bool, traits: Floats) -> Floats:
    """The weights of the trait fields for someone of this age and sex with the given `traits`."""
    young = _at(age, FACE_TO_GROW)
    weights = traits * (1 - (1 - INFANT_VARIATION) * young)
    for table, share in (
        (MAN, _at(age, SEX_DIFFERENCE) * (1 if male else -1)),
        (INFANT, young),
        (ELDER, _at(age, AGEING)),
    ):
        weights = weights + share * np.array([table.get(name, 0) for name in TRAITS])
    return weights


def at_age(vertices: Floats, age: float) -> Floats:
    """A young adult's `vertices` with a child's proportions, or an older person's sagging."""
    young = _at(age, FACE_TO_GROW)
    scale = 1 - (1 - INFANT_SKULL_SCALE) * _at(age, SKULL_TO_GROW)
    shift, stretch = _infancy()
    own = vertices - regions().vertices
    return scale * (vertices + young * (shift + stretch * own) + _at(age, AGEING) * _sagging())


def _at(age: float, table: dict[float, float]) -> float:
    return float(np.interp(age, list(table), list(table.values())))


@cache
def _infancy() -> tuple[Floats, Floats]:
    """The shift to a small face under a large skull, and by how much it shrinks each feature."""
    r = regions()
    lower = ramp(r.y, 25, -60)
    rise = curve(r.y, {-150: 31, -110: 24, -66: 15.5, -44: 12, -8: 0.3, 8: 0, 120: 0})
    rise += r.ear * (3.5 - rise)
    shift = r.move(r.all, -0.075 * lower * r.x, rise, -0.09 * ramp(r.y, 70, -40) * r.z)
    shift += r.move(r.nose_relief, on=-0.3)
    shift += r.move(r.eye, out=-0.6 - 0.04 * (r.x - PUPIL_MM[0]), up=0.04 * r.y)
    return shift, -0.15 * lower[:, None]


@cache
def _sagging() -> Floats:
    """Jowls, the lines that run down from the mouth's corners, and a slack throat."""
    r = regions()
    return (
        r.move(r.near((41, -84, 62), (14, 16, 20)), 2.4, -3, 1.2)
        + r.move(r.along([(28, -68), (30, -78), (28, -92)], 3.5), on=-1.1)
        + r.move(r.near((0, -112, 48), (22, 20, 22)), up=-4, on=3)
        + r.move(r.near((40, -35, 80), (20, 22, 30)), up=-2)
    )
