"""A subject's head."""

from dataclasses import dataclass

import numpy as np

from dsm.head.anatomy import landmark_vertices
from dsm.head.growth import at_age, typical_traits
from dsm.head.neutral import neutral_head
from dsm.head.proportions import correction
from dsm.head.subject import Subject
from dsm.head.traits import trait_fields
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Head:
    """A `mesh` that is open only at the neck, and its 35 `landmarks`. All heads have the same
    triangles, and each vertex is the same point of the skin on all.
    """

    mesh: Mesh
    landmarks: Landmarks


def sculpt(subject: Subject) -> Head:
    """The subject's head in millimetres: +x is their left, +y up, and +z out of the face."""
    neutral = neutral_head().mesh
    weights = typical_traits(subject.age, subject.sex == "male", subject.traits)
    identity = np.tensordot(weights.astype(np.float32), trait_fields(), 1)
    vertices = at_age(neutral.vertices + correction() + identity, subject.age)
    labels, index = landmark_vertices()
    return Head(Mesh(vertices, neutral.triangles), Landmarks(labels, vertices[index]))
