"""A scan as it is handed to a fit or a build."""

from dataclasses import dataclass, replace

from dsm.interop import as_mesh
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh
from dsm.units import Units, parse_units

NEGATE_X = (-1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Scan:
    """`surface` is a path, which is read only when needed, or anything else that `as_mesh` takes.

    `units` are "mm", "cm", "m", "in", "um", the number of millimetres in one unit, or "unknown".
    Without them, they are worked out from the scan's size.
    """

    surface: object
    landmarks: Landmarks | None = None
    units: Units | None = None

    def __post_init__(self) -> None:
        if self.units is not None:
            object.__setattr__(self, "units", parse_units(self.units))

    @staticmethod
    def of(scan: object) -> "Scan":
        """A `Scan` as it is, or a bare surface as one."""
        return scan if isinstance(scan, Scan) else Scan(scan)

    def mesh(self) -> Mesh:
        """The surface as a mesh."""
        if isinstance(self.surface, MirrorImage):
            return reflected(self.surface.of.mesh())
        return as_mesh(self.surface)

    def mirrored(self) -> "Scan":
        """The scan and its landmarks with x negated, which puts a mirror image right."""
        landmarks = self.landmarks
        if landmarks is not None and landmarks.points.shape[1] == len(NEGATE_X):
            landmarks = replace(landmarks, points=landmarks.points * NEGATE_X)
        return Scan(MirrorImage(self), landmarks, self.units)


@dataclass(frozen=True, eq=False)
class MirrorImage:
    """The surface `of` a scan, reflected when it is needed."""

    of: Scan


def reflected(mesh: Mesh) -> Mesh:
    """The mesh with x negated, and its triangles reversed so that they still face outward."""
    texture = mesh.texture and replace(mesh.texture, coordinates=mesh.texture.coordinates[:, ::-1])
    return Mesh(mesh.vertices * NEGATE_X, mesh.triangles[:, ::-1], mesh.colours, texture)
