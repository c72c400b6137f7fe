"""Where the landmarks and the face are on the vertices that all heads share."""

from functools import cache

import numpy as np

from dsm.arrays import Floats, Ints, Mask, lengths
from dsm.head.eyes import INNER_CORNER_MM, OUTER_CORNER_MM
from dsm.head.mouth import CORNER_MM
from dsm.head.neutral import MIRROR, neutral_head
from dsm.head.shaping import Triple

CLICKED_LABELS = (
    "exocanthion_r",
    "endocanthion_r",
    "endocanthion_l",
    "exocanthion_l",
    "nasion",
    "pronasale",
    "subnasale",
    "cheilion_r",
    "cheilion_l",
    "gnathion",
)
# Model-labelled places on the neutral head. Each landmark is the vertex nearest to its place.
MIDLINE_MM: dict[str, Triple] = {
    "glabella": (0, 21, 98.7),
    "nasion": (0, 7, 96),
    "pronasale": (0, -32, 117),
    "subnasale": (0, -44.8, 101),
    "labiale_superius": (0, -58.3, 104),
    "stomion": (0, -65.7, 98.4),
    "labiale_inferius": (0, -75, 99.8),
    "sublabiale": (0, -83.5, 94.5),
    "pogonion": (0, -95, 96),
    "gnathion": (0, -106.5, 88.5),
    "menton": (0, -110, 78),
}
LEFT_MM: dict[str, Triple] = {
    "exocanthion": (*OUTER_CORNER_MM, 73.3),
    "endocanthion": (*INNER_CORNER_MM, 78.7),
    "cheilion": (CORNER_MM, -65.8, 86.3),
    "palpebrale_superius": (31, 5.4, 83.8),
    "palpebrale_inferius": (31.5, -5.6, 82.4),
    "superciliare": (38, 21, 88),
    "frontotemporale": (53, 32, 69),
    "zygion": (67, -13, 36),
    "alare": (16.5, -37, 95),
    "alar_curvature": (17, -38, 90),
    "subalare": (10.5, -43.5, 95.5),
    "crista_philtri": (5, -57.2, 103.7),
}


@cache
def landmark_vertices() -> tuple[tuple[str, ...], Ints]:
    """The labels, `CLICKED_LABELS` first, and the vertex of each."""
    places: dict[str, Floats] = {name: np.array(place) for name, place in MIDLINE_MM.items()}
    for name, place in LEFT_MM.items():
        places |= {f"{name}_r": MIRROR * place, f"{name}_l": np.array(place)}
    labels = (*CLICKED_LABELS, *(label for label in places if label not in CLICKED_LABELS))
    vertices = neutral_head().mesh.vertices
    nearest = []
    for label in labels:
        off_midline = (vertices[:, 0] != 0) & (label in MIDLINE_MM)
        nearest.append(np.where(off_midline, np.inf, lengths(vertices - places[label])).argmin())
    return labels, np.array(nearest)


def face_region() -> Mask:
    """A (v,) mask of a head's vertices that are the face: high forehead to under the chin, and up
    to the ears.
    """
    return neutral_head().face.copy()
