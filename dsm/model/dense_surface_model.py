"""The dense surface model: a template, and the statistics of the shapes registered to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Floats
from dsm.landmarks import Landmarks
from dsm.model.pose import pose_jacobian
from dsm.model.template import Template
from dsm.shape import Quality, ShapeModel, procrustes
from dsm.surface.mesh import Mesh

UNEXPLAINED_MM = 10.0  # a vertex's noise, allowing for neighbours that err together


@dataclass(frozen=True, eq=False)
class DenseSurfaceModel:
    """`shape` is in millimetres. `source` says in words what it was learned from.

    `expressions` is (e, v, 3), one standard deviation each: movements that are not identity.
    """

    template: Template
    shape: ShapeModel
    quality: Quality
    source: str
    expressions: Floats

    @property
    def mean(self) -> Mesh:
        """The mean surface."""
        return self.instance([])

    @property
    def landmarks(self) -> Landmarks:
        """The mean's landmarks."""
        return self.template.landmarks(self.shape.mean)

    def instance(self, b: ArrayLike) -> Mesh:
        """The surface whose first coefficients are `b`, in standard deviations."""
        return Mesh(self.shape.instance(b), self.template.prior.surface.triangles)

    def sample(self, rng: np.random.Generator) -> Mesh:
        """A random surface."""
        return self.mean.with_vertices(self.shape.sample(rng))

    def describe(self, vertices: Floats) -> tuple[Floats, Floats]:
        """The coefficients of a registered (v, 3) shape in mm, and their instance, laid on it."""
        neutral = vertices
        for _ in range(3 if len(self.expressions) else 1):  # an open mouth shifts the alignment
            to_model = procrustes(neutral, self.shape.mean)
            aligned = to_model(vertices)
            if len(self.expressions):
                offsets = (aligned - self.shape.mean).ravel().astype(np.float32)
                aligned -= np.tensordot(self._unmixing @ offsets, self.expressions, 1)
                neutral = to_model.inverse()(aligned)
        b = self.shape.coefficients(aligned)
        return b, to_model.inverse()(self.shape.instance(b))

    @cached_property
    def _unmixing(self) -> Floats:
        """The (e, 3v) matrix that gives a displacement's likeliest expression coefficients."""
        shape = self.shape
        identity = shape.modes * shape.deviations[:, None, None]
        pose = np.moveaxis(pose_jacobian(shape.mean), 2, 0) * 10  # so large as to cost nothing
        rows = np.concatenate([self.expressions, identity, pose])
        rows = rows.reshape(len(rows), -1)
        inverse = np.linalg.inv(rows @ rows.T + UNEXPLAINED_MM**2 * np.eye(len(rows)))
        return np.asarray(inverse[: len(self.expressions)] @ rows, dtype=np.float32)
