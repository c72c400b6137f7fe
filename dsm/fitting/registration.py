"""The result of registering one scan."""

from dataclasses import dataclass

from dsm.arrays import Floats, Mask
from dsm.fitting.verdict import Status
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh
from dsm.units import MILLIMETRES, Units


@dataclass(frozen=True, eq=False)
class Registration:
    """The base mesh laid on a scan. `mesh` and `landmarks` are in the scan's coordinates and units.

    For each vertex: whether it was `seen` or filled in, its distance from the scan, and the
    root-mean-square error expected of its position. `coverage` is the seen share of the area,
    and `likeness` the correlation of the scan's relief with the model's.
    `residual_mm` is the mean distance from the smooth fit to the scan, before the two are joined.
    `landmark_mm` is the mean distance from the given landmarks to the fitted ones, if any.
    """

    mesh: Mesh
    landmarks: Landmarks
    units: Units
    status: Status
    reason: str
    seen: Mask
    distances_mm: Floats
    uncertainty_mm: Floats
    coverage: float
    likeness: float
    residual_mm: float
    landmark_mm: float | None
    converged: bool

    @property
    def vertices_mm(self) -> Floats:
        """The registered vertices, in millimetres."""
        return self.mesh.vertices * MILLIMETRES[self.units]


@dataclass(frozen=True, eq=False)
class Fit(Registration):
    """A registration, and how a model describes it.

    `coefficients` are in standard deviations, and `mahalanobis` is their length. The
    `reconstruction` is the model's own shape for them, laid on the scan.
    """

    coefficients: Floats
    mahalanobis: float
    reconstruction: Mesh
