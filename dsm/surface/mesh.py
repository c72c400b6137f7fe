"""The triangle mesh."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Ints, as_points


@dataclass(frozen=True, eq=False)
class Mesh:
    """`vertices` is (v, 3). `triangles` is (t, 3), anticlockwise as seen from outside."""

    vertices: Floats
    triangles: Ints

    def __post_init__(self) -> None:
        vertices = as_points(self.vertices, "vertices", 3)
        triangles = np.ascontiguousarray(self.triangles, dtype=np.int32)
        object.__setattr__(self, "vertices", vertices)
        object.__setattr__(self, "triangles", triangles)
