"""Fitting a model to scans, by either method."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np

from dsm.arrays import Floats
from dsm.fitting.candidate import Candidate
from dsm.fitting.classic import Limit, closest_point_mapping, fit_classic
from dsm.fitting.fit import Registrar
from dsm.fitting.prepare import PreparedScan, prepare
from dsm.fitting.registration import Fit, describe
from dsm.fitting.source import Source
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.scan import Scan
from dsm.shape import ShapeModel, limit_length, procrustes

Method = Literal["default", "classic"]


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
        return describe(self._registrar.register(surface, scan), self.model)

    @cached_property
    def _registrar(self) -> Registrar:
        classic = partial(_classic_fit, self.model.shape, self.limit)
        return Registrar(Source(self.model.template), classic if self.method == "classic" else None)


def check_method(method: str) -> None:
    """Raise ValueError unless there is such a method."""
    if method not in get_args(Method):
        raise ValueError(f"the method must be one of {get_args(Method)}, not {method!r}")


def _classic_fit(model: ShapeModel, limit: Limit, fit: Candidate) -> tuple[Floats, bool]:
    """The classic fit from the default one's pose: its last mapping, or its guess where unseen."""
    scan, seen = fit.start.scan.tree, fit.projection.seen
    pose = procrustes(model.mean, fit.solution.pose(fit.projection.vertices), scale=True)
    found = fit_classic(model, scan, pose, limit)
    mapped = closest_point_mapping(found.vertices, scan)
    return np.where(seen[:, None], mapped, found.vertices), found.converged
