"""A scan as it is handed to a fit or a build."""

from dataclasses import dataclass

from dsm.interop import as_mesh
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh
from dsm.units import Units, parse_units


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
        return as_mesh(self.surface)
