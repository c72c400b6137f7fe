"""How a head differs from the neutral one by sex, in childhood and in old age."""

from functools import cache

import numpy as np

from dsm.arrays import Floats, lengths
from dsm.head.eyes import PUPIL_MM
from dsm.head.regions import regions
from dsm.head.shaping import curve, ramp
from dsm.head.traits import TRAITS

# Each is in standard deviations of the traits. A woman is the opposite of a man.
MAN = {
    "size": 1.15, "lower_face_height": 0.7, "midface_height": 0.2, "forehead_slope": 0.45,
    "brow_ridge": 0.9, "brow_height": -0.5, "eye_depth": 0.35, "eye_width": -0.4,
    "eye_slant": -0.3, "upper_lid_height": -0.4, "eye_spacing": -0.15, "nose_width": 0.3,
    "nose_projection": 0.1, "nose_root_height": 0.2, "bridge_hump": 0.5, "bridge_width": 0.4,
    "tip_tilt": -0.3, "cheek_fullness": -0.7, "cheekbone_projection": -0.5, "jaw_width": 0.6,
    "jaw_angle_height": -0.8, "chin_width": 0.9, "chin_projection": 0.4, "mouth_width": 0.3,
    "philtrum_length": 0.2, "upper_lip_height": -0.3, "lower_lip_height": -0.2,
    "neck_girth": 1.3, "forehead_bossing": -0.4,
}  # fmt: skip
INFANT = {
    "forehead_slope": -1.1, "forehead_bossing": 0.8, "brow_ridge": -1.8, "eye_depth": -1.3,
    "nose_root_height": -0.6, "bridge_hump": -0.5, "bridge_width": 1.0, "tip_tilt": 0.9,
    "tip_width": 1.0, "nose_width": -0.3, "cheek_fullness": 2.2, "cheek_hollow": -2.0,
    "plumpness": 1.0, "jaw_projection": -0.9, "chin_projection": -0.3, "mouth_width": -2.2,
    "lip_pout": 0.9, "overbite": 0.6, "jaw_angle_height": 0.6, "neck_girth": -2.6,
    "ear_size": 0.3, "temple_fullness": 1.0, "upper_lip_height": 0.4, "outer_brow": -0.8,
    "inner_corner_depth": -1.0, "chin_width": -0.3, "upper_lid_height": 0.7,
    "cheekbone_width": -1.0, "cheekbone_projection": -0.6, "nasolabial_fold": -0.4,
    "lower_face_height": -0.4,
}  # fmt: skip
ELDER = {
    "plumpness": 0.7, "nose_length": 1.0, "nose_width": 0.8, "tip_tilt": -1.0, "tip_width": 0.7,
    "nose_projection": 0.5, "philtrum_length": 1.5, "upper_lip_height": -1.8,
    "lower_lip_height": -1.8, "lip_pout": -1.6, "mouth_projection": -0.7, "mouth_width": 0.5,
    "mouth_corner_height": -1.2, "nasolabial_fold": 3.0, "eye_bags": 2.4, "lid_hooding": 1.8,
    "upper_lid_height": -1.1, "eye_width": -0.8, "eye_slant": -0.6, "eye_depth": 0.7,
    "brow_height": -0.8, "temple_fullness": -1.2, "cheek_fullness": -0.7, "cheek_hollow": 0.8,
    "ear_size": 2.0, "cupids_bow": -1.0,
}  # fmt: skip

# By age in years: the share of growth still to come after the first birthday, and so on.
SKULL_TO_GROW: dict[float, float] = {1: 1, 2: 0.74, 4: 0.52, 8: 0.32, 12: 0.18, 16: 0.04, 19: 0}
FACE_TO_GROW: dict[float, float] = {1: 1, 2: 0.88, 4: 0.72, 8: 0.47, 12: 0.24, 16: 0.04, 19: 0}
SEX_DIFFERENCE: dict[float, float] = {1: 0.3, 10: 0.4, 13: 0.5, 16: 0.85, 20: 1}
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
    # The nose is the shortest part of an infant's face; the cheeks beside it shorten evenly.
    middle = curve(r.y, {-150: 29, -110: 23.5, -66: 15.5, -44: 12, -8: 1, 12: 0, 120: 0})
    sides = 0.19 * 8 * np.logaddexp(0, -r.y / 8)
    rise = middle + (sides - middle) * ramp(lengths(r.folded[:, ::2] - (0, 100)), 15, 70)
    rise += r.ear * (3.5 - rise)
    shift = r.move(r.all, -0.075 * lower * r.x, rise, -0.09 * ramp(r.y, 70, -40) * r.z)
    shift += r.move(r.nose_relief, on=-0.27)
    shift += r.move(r.eye, out=0.4 + 0.04 * (r.x - PUPIL_MM[0]), up=0.06 * r.y)
    return shift, -0.15 * lower[:, None]


@cache
def _sagging() -> Floats:
    """Jowls, the lines that run down from the mouth's corners, and a slack throat."""
    r = regions()
    return (
        r.move(r.near((41, -84, 62), (17, 18, 24)), 2.2, -3, 1.2)
        + r.move(r.along([(27, -69), (30, -79), (29, -92)], 4.5), on=-1.0)
        + r.move(r.near((0, -112, 48), (22, 20, 22)), up=-4, on=3)
        + r.move(r.near((40, -35, 80), (20, 22, 30)), up=-2)
    )
