"""Fitting a model to scans, by either method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from dsm.arrays import Floats, lengths
from dsm.fitting.classic import Limit, fit_classic
from dsm.fitting.registrar import Registrar
from dsm.fitting.registration import Fit, Registration
from dsm.fitting.scan import PreparedScan, prepare
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.model.template import Template
from dsm.scan import Scan
from dsm.shape import limit_length, procrustes
from dsm.units import MILLIMETRES

Method = Literal["default", "classic"]

ASTRAY = 0.065  # mean distance from the default fit, as a share of the radius: 4.5 mm on a face


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits one model to many scans. `limit` is the classic method's limit on b."""

    model: DenseSurfaceModel
    method: Method = "default"
    limit: Limit = limit_length

    def __post_init__(self) -> None:
        if not isinstance(self.model, DenseSurfaceModel):
            raise TypeError(f"a Fitter needs a model from dsm.load_model, not {self.model!r}")
        check_method(self.method)

    def fit(self, scan: object) -> Fit:
        """Fit a `Scan` or a bare surface. Check the `status` before using the result."""
        scan = Scan.of(scan)
        return self.register(prepare(scan.mesh()), scan)

    def register(self, surface: PreparedScan, scan: Scan) -> Fit:
        """Fit a scan whose surface has been prepared."""
        attempt = self._registrar.best_attempt(surface, scan.landmarks, scan.units)
        result, surface = self._registrar.conclude(attempt, scan.landmarks), attempt.scan
        if self.method == "classic" and result.status != "failed":
            shape = self.model.shape
            pose = procrustes(shape.mean, result.mesh.vertices, scale=True)
            found = fit_classic(shape, surface.tree, pose, self.limit)
            mapped = surface.tree.closest(found.vertices).points
            vertices = np.where(result.seen[:, None], mapped, found.vertices)
            result = replace(result, converged=found.converged)
            result = with_vertices(result, vertices, self.model.template, surface)
        return described(result, self.model)

    @cached_property
    def _registrar(self) -> Registrar:
        return Registrar(self.model.template)


def check_method(method: str) -> None:
    """Raise ValueError unless there is such a method."""
    if method not in get_args(Method):
        raise ValueError(f"the method must be one of {get_args(Method)}, not {method!r}")


def described(result: Registration, model: DenseSurfaceModel) -> Fit:
    """A registration with its coefficients and reconstruction."""
    b, instance = model.describe(result.vertices_mm)
    return Fit(
        **{name: getattr(result, name) for name in Registration.__annotations__},
        coefficients=b,
        mahalanobis=float(np.linalg.norm(b)),
        reconstruction=result.mesh.with_vertices(instance / MILLIMETRES[result.units]),
    )


def with_vertices(
    result: Registration, vertices: Floats, template: Template, surface: PreparedScan
) -> Registration:
    """The classic method's vertices in place of the default method's, which vouches for them."""
    to_mm = MILLIMETRES[result.units]
    apart = lengths(vertices - result.mesh.vertices)
    if result.status == "ok" and apart[result.seen].mean() > ASTRAY * result.mesh.radius():
        gap = apart[result.seen].mean() * to_mm
        reason = f"the classic method ended {gap:.1f} mm from where the default one did"
        result = replace(result, status="check", reason=reason)
    return replace(
        result,
        mesh=replace(result.mesh, vertices=vertices),
        landmarks=template.landmarks(vertices),
        distances_mm=surface.tree.closest(vertices).distances * to_mm,
        uncertainty_mm=np.hypot(result.uncertainty_mm, apart * to_mm),
    )
