"""The sculptor's last corrections to the neutral head, which every subject's head has.

They move the skin and leave the neutral head's coordinates alone, so the curves of its lids and
lips, and every region, still name the same vertices.
"""

from functools import cache

import numpy as np

from dsm.arrays import Floats
from dsm.head.eyes import PUPIL_MM
from dsm.head.regions import regions
from dsm.head.shaping import ramp
from dsm.head.traits import Field

CORRECTIONS: dict[str, Field] = {
    # Eyes. Between the nose and the inner corner, skin lies flat on the canthal tendon.
    "higher_eyes": lambda r: r.move(r.eye, up=2.7 + 0.02 * (r.x - PUPIL_MM[0])),
    "narrower_fissures": lambda r: r.move(r.lids, up=-0.15 * r.y),
    "shorter_fissures": lambda r: r.move(r.eye, out=-0.07 * (r.x - PUPIL_MM[0] + 10)),
    "canthal_shelves": lambda r: r.move(r.near((11.5, 1, 86), (4.5, 9, 12)), out=-0.8, on=-2.5),
    "deeper_inner_sockets": lambda r: r.move(r.near((17, 8, 87), (8, 6, 14)), on=-1.2),
    "shallower_corners": lambda r: r.move(r.eye * (1 - r.lids), on=0.6),
    "fuller_outer_rims": lambda r: r.move(r.near((52, 0, 68), (13, 26, 22)), out=0.6, on=1.7),
    "fuller_under_the_eyes": lambda r: r.move(r.near((24, -17, 83), (17, 14, 22)), on=1.2),
    "lower_brows": lambda r: r.move(r.near((27, 27, 93), (26, 16, 30)), up=-1.5, on=-1.2),
    # Nose.
    "lower_nose_root": lambda r: r.move(r.near((0, 8, 96), (10, 14, 20)), up=-0.6),
    "higher_nose_tip": lambda r: r.move(r.nose_relief * ramp(r.z, 96, 116), up=0.11),
    "higher_nose_wings": lambda r: r.move(r.near((15, -36, 95), (9, 12, 16)), up=2.0, on=0.6),
    # Mouth. Its corner is tucked under the mound where the cheek's muscles meet.
    "higher_mouth": lambda r: r.move(r.near((0, -70, 98), (34, 20, 40)), up=1.3),
    "narrower_mouth": lambda r: r.move(r.mouth, out=-0.5 * np.tanh(r.x / 18)),
    "wider_philtrum": lambda r: r.move(r.near((0, -55, 103), (10, 8, 20)), out=0.17 * r.x),
    "modioli": lambda r: r.move(r.near((33, -61, 85), (9, 9, 20)), on=1.5),
    "tucked_corners": lambda r: r.move(r.near((21, -68, 90), (6.5, 6.5, 20)), on=-1.6),
    # Ears.
    "lower_and_nearer_ears": lambda r: r.move(r.ear, up=-5, on=4.5),
    "smaller_ears": lambda r: r.move(r.ear, up=-0.04 * (r.y + 14), on=-0.08 * r.z),
    "prouder_ears": lambda r: r.move(r.ear_relief, out=0.3),
}


@cache
def correction() -> Floats:
    """(v, 3) all of them together, in millimetres."""
    return np.asarray(sum(field(regions()) for field in CORRECTIONS.values()))
