"""The identity traits: smooth displacements of the neutral head, for one standard deviation."""

from collections.abc import Callable
from functools import cache

import numpy as np

from dsm.arrays import Floats
from dsm.head.eyes import PUPIL_MM
from dsm.head.regions import Regions, regions
from dsm.head.shaping import bell, curve, ramp

Field = Callable[[Regions], Floats]

UPPER_LIP: dict[float, float] = {0: 0, 4: 0.55, 8: 1, 22: 0}
LOWER_LIP: dict[float, float] = {0: 0, -5: 0.55, -10: 1, -28: 0}
NASOLABIAL_MM = [(19.0, -36.0), (26.5, -45), (32, -55), (34, -65)]
TEAR_TROUGH_MM = [(18.0, -7.0), (25, -12.5), (34, -15), (43, -13)]

FIELDS: dict[str, Field] = {
    # The whole head.
    "size": lambda r: r.move(r.all, 0.024 * r.x, 0.024 * r.y, 0.024 * r.z),
    "head_width": lambda r: r.move(1 - 0.5 * ramp(r.z, 20, 85), out=0.026 * r.x),
    "head_length": lambda r: r.move(ramp(r.z, 40, -80), on=-5),
    "crown_height": lambda r: r.move(ramp(r.y, 15, 115), up=4.5),
    "face_depth": lambda r: r.move(ramp(r.z, -5, 75), on=2.6),
    "face_flatness": lambda r: r.move(ramp(r.z, 0, 55), on=3.2 * ramp(r.x, 0, 62) - 1.4),
    "midface_height": lambda r: r.move(ramp(r.y, 4, -46), up=-2.2),
    "lower_face_height": lambda r: r.move(ramp(r.y, -40, -108) * r.jaw, up=-3, on=-0.8),
    "profile_convexity": lambda r: r.move(r.front, on=2.4 * bell(r.y + 42, 42) - 1.2),
    "plumpness": lambda r: (
        r.move(r.near((52, -58, 55), (28, 32, 42)), 3 * r.off_midline, -0.4, 1.2)
        + r.move(r.near((0, -106, 50), (42, 20, 28)), up=-2.8, on=1.2)
        + r.move(r.neck, out=0.035 * r.x, on=0.03 * (r.z + 10))
    ),
    # Forehead and brow.
    "forehead_slope": lambda r: r.move(ramp(r.y, 12, 90) * ramp(r.z, -40, 60), on=-3.6),
    "forehead_width": lambda r: r.move(r.near((58, 38, 55), (35, 34, 45)), 2.2 * r.off_midline),
    "forehead_bossing": lambda r: r.move(r.near((24, 54, 85), (30, 26, 40)), on=1.2),
    "brow_ridge": lambda r: r.move(r.near((17, 22, 95), (30, 14, 35)), on=1.3),
    "brow_height": lambda r: r.move(r.near((32, 20, 88), (34, 24, 45)) * ramp(r.y, 0, 22), up=1.1),
    "outer_brow": lambda r: r.move(r.near((48, 17, 76), (17, 14, 26)), out=0.6, on=0.9),
    "temple_fullness": lambda r: r.move(r.near((65, 14, 42), (20, 20, 22)), out=1.4),
    # Eyes.
    "eye_spacing": lambda r: r.move(r.near((34, 0, 78), (40, 32, 45)), 1.4 * r.off_midline),
    "eye_height": lambda r: r.move(r.eye, up=1.0),
    "eye_depth": lambda r: r.move(r.eye, on=-1.5),
    "eye_width": lambda r: r.move(r.eye, out=0.036 * (r.x - PUPIL_MM[0] + 2)),
    "eye_slant": lambda r: r.move(r.eye, up=0.045 * (r.x - PUPIL_MM[0])),
    "upper_lid_height": lambda r: r.move(r.lids * ramp(r.y, -2, 5), up=0.95, on=-0.2),
    "lower_lid_height": lambda r: r.move(r.lids * ramp(r.y, 1, -5), up=0.65, on=0.15),
    "lid_hooding": lambda r: r.move(
        r.near((34, 9, 84), (16, 8, 25)) * ramp(r.above_eye, 1, 6), up=-0.6, on=0.9
    ),
    "inner_corner_depth": lambda r: r.move(r.near((16, 0, 81), (8, 11, 20)), on=-0.9),
    "eye_bags": lambda r: r.move(
        r.near((32, -10, 81), (12, 4.5, 25)) * ramp(r.below_eye, 0, 4)
        - 0.7 * r.along(TEAR_TROUGH_MM, 3),
        on=0.5,
    ),
    # Nose.
    "nose_projection": lambda r: r.move(r.nose_relief * ramp(r.y, 15, -25), on=0.075),
    "nose_length": lambda r: r.move(r.nose * ramp(r.y, 0, -34), up=-1.4),
    "nose_width": lambda r: r.move(r.nose * ramp(r.y, -8, -32), out=1.35 * np.tanh(r.x / 14)),
    "nose_root_height": lambda r: r.move(r.near((0, 4, 96), (13, 18, 22)), on=1.4),
    "nose_root_level": lambda r: r.move(r.near((0, 8, 96), (14, 14, 20)), up=1.5),
    "bridge_width": lambda r: r.move(r.near((0, -10, 98), (15, 19, 22)), out=0.1 * r.x),
    "bridge_hump": lambda r: r.move(r.near((0, -12, 104), (10, 11, 14)), on=1.2),
    "tip_tilt": lambda r: r.move(r.nose_relief * ramp(r.y, -5, -30), up=0.075),
    "tip_width": lambda r: r.move(r.near((0, -33, 113), (14, 12, 12)), out=0.1 * r.x),
    "wing_height": lambda r: r.move(r.near((15, -38, 96), (9, 12, 16)), up=1.0),
    "columella_drop": lambda r: r.move(r.near((0, -43, 104), (7, 8, 14)), up=-0.8, on=0.4),
    # Cheeks.
    "cheekbone_width": lambda r: r.move(r.near((64, -18, 42), (28, 30, 40)), 1.6 * r.off_midline),
    "cheekbone_projection": lambda r: r.move(r.near((45, -21, 77), (22, 19, 30)), 0.5, 0, 1.3),
    "cheek_fullness": lambda r: r.move(r.near((36, -41, 83), (19, 21, 30)), 0.5, 0, 1.2),
    "cheek_hollow": lambda r: r.move(r.near((55, -52, 56), (22, 21, 28)), -1.2, 0, -0.6),
    "nasolabial_fold": lambda r: r.move(
        r.along([(x + 6.5, y + 3) for x, y in NASOLABIAL_MM], 6)
        - 0.9 * r.along(NASOLABIAL_MM, 3.4),
        on=0.55,
    ),
    # Mouth.
    "mouth_width": lambda r: r.move(
        r.mouth, out=1.7 * np.tanh(r.x / 18), on=-0.8 * ramp(r.x, 0, 32)
    ),
    "mouth_projection": lambda r: r.move(r.near((0, -63, 98), (34, 22, 40)), on=2.0),
    "philtrum_length": lambda r: r.move(
        r.near((0, -68, 95), (45, 35, 45)) * ramp(r.y, -42, -60), up=-1.4
    ),
    "upper_lip_height": lambda r: r.move(r.lip_span * curve(r.above_lips, UPPER_LIP), 0, 1.1, 0.4),
    "lower_lip_height": lambda r: r.move(r.lip_span * curve(r.above_lips, LOWER_LIP), 0, -1.3, 0.4),
    "lip_pout": lambda r: r.move(r.lip_span * bell(r.above_lips + 1, 10), on=1.0),
    "overbite": lambda r: r.move(r.mouth * r.lip_span, on=0.8 * np.tanh(r.above_lips / 4)),
    "mouth_corner_height": lambda r: r.move(r.near((27, -66, 87), (14, 15, 25)), up=0.8),
    "cupids_bow": lambda r: r.move(
        r.near((0, -57, 103), (12, 6, 20)), 0.08 * r.x, 0.3 - 0.7 * bell(r.x, 3.5)
    ),
    # Jaw and chin.
    "jaw_projection": lambda r: r.move(ramp(r.y, -48, -98) * r.jaw, on=3.0),
    "jaw_width": lambda r: r.move(r.near((54, -74, 28), (34, 30, 45)), 0.045 * r.x),
    "jaw_angle_height": lambda r: r.move(r.near((52, -78, 22), (30, 26, 32)), up=2.6),
    "chin_projection": lambda r: r.move(r.near((0, -99, 92), (22, 14, 26)), on=1.6),
    "chin_width": lambda r: r.move(r.near((0, -100, 82), (36, 20, 36)), out=0.08 * r.x),
    "chin_height": lambda r: r.move(r.near((0, -108, 84), (32, 17, 32)), up=-1.4),
    "labiomental_depth": lambda r: r.move(r.near((0, -83, 94), (19, 6, 20)), on=-0.9),
    "chin_cleft": lambda r: r.move(r.near((0, -99, 94), (4.5, 8, 15)), on=-0.35),
    # Ears and neck.
    "ear_size": lambda r: r.move(r.ear, up=0.045 * (r.y + 14), on=0.045 * r.z),
    "ear_protrusion": lambda r: r.move(r.ear_relief, out=0.18),
    "ear_height": lambda r: r.move(r.ear, up=2.0),
    "neck_girth": lambda r: r.move(r.neck, out=0.045 * r.x, on=0.04 * (r.z + 10)),
    # Asymmetry.
    "face_bend": lambda r: r.skew(r.jaw, left=1.2 * (np.minimum(r.y, 0) / 100) ** 2),
    "face_twist": lambda r: r.skew(ramp(r.z, -30, 50), on=0.7),
    "nose_deviation": lambda r: r.skew(r.nose_relief, left=0.035),
    "eye_level_difference": lambda r: r.skew(r.near((32, 6, 80), (28, 24, 40)), up=0.5),
    "mouth_cant": lambda r: r.skew(r.mouth, up=0.6),
    "cheek_difference": lambda r: r.skew(r.near((55, -48, 52), (28, 32, 40)), left=0.8),
}
TRAITS = tuple(FIELDS)


@cache
def trait_fields() -> Floats:
    """(traits, v, 3) the displacement in millimetres for one standard deviation of each."""
    return np.stack([field(regions()).astype(np.float32) for field in FIELDS.values()])
