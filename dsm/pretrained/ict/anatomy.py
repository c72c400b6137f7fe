"""Where the landmarks are on ICT-FaceKit's head."""

import numpy as np

from dsm.arrays import Floats
from dsm.head.anatomy import landmark_vertices
from dsm.landmarks import Landmarks

# Model-labelled. Each landmark is the mean of these vertices of the kit.
MIDLINE = {
    "glabella": (2031,),
    "nasion": (978,),
    "pronasale": (4857,),
    "subnasale": (1147,),
    "labiale_superius": (0,),
    "stomion": (5526, 5515),
    "labiale_inferius": (5518,),
    "sublabiale": (7,),
    "pogonion": (964,),
    "gnathion": (966,),
    "menton": (2191,),
}
LEFT = {
    "exocanthion": (3721,),
    "endocanthion": (3742,),
    "cheilion": (6213,),
    "palpebrale_superius": (2923,),
    "palpebrale_inferius": (2820,),
    "superciliare": (2725,),
    "frontotemporale": (4312,),
    "zygion": (2495,),
    "alare": (5312,),
    "alar_curvature": (5098,),
    "subalare": (5028,),
    "crista_philtri": (4263,),
}


def kit_landmarks(vertices: Floats) -> Landmarks:
    """The sculpted head's landmarks, in its order, on the kit's symmetric neutral `vertices`."""
    places = {name: vertices[list(at)].mean(axis=0) for name, at in MIDLINE.items()}
    for name, at in LEFT.items():
        left = vertices[list(at)].mean(axis=0)
        places |= {f"{name}_r": left * [-1, 1, 1], f"{name}_l": left}
    labels = landmark_vertices()[0]
    return Landmarks(labels, np.array([places[label] for label in labels]))
