"""All that registering a scan needs: a base mesh with its landmarks, and a prior."""

from dataclasses import dataclass

from dsm.arrays import Floats, Ints
from dsm.fitting.prior import Prior
from dsm.landmarks import Landmarks
from dsm.surface.mesh import SurfacePoints


@dataclass(frozen=True, eq=False)
class Template:
    """`marks` are the places of the `labels` on the prior's surface.

    `base_vertices` gives each vertex's index in the base mesh, which the classic build trims.
    """

    prior: Prior
    labels: tuple[str, ...]
    marks: SurfacePoints
    base_vertices: Ints

    def landmarks(self, vertices: Floats) -> Landmarks:
        """The landmarks of any (v, 3) shape in this template's correspondence."""
        return Landmarks(self.labels, self.marks.interpolate(vertices))
