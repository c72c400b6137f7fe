"""A model of a population whose correspondence is already known."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, unit
from dsm.building.classic import principal_components
from dsm.landmarks import Landmarks
from dsm.model.control_points import ControlPoints
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.model.prior import LEARNED_MODES, make_prior
from dsm.model.template import Template, pin
from dsm.shape import generalised_procrustes, pca, procrustes, quality
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh, SurfacePoints


@dataclass(frozen=True, eq=False)
class Population:
    """Whole heads in mm: a `neutral` mesh with its `landmarks`, and (s, h, 3) sample `heads`.

    `expressions` is (e, h, 3): displacements of one standard deviation that are not identity.
    `further` ones, and an (h, 3) `offset` of the mean, are for the prior alone.
    """

    neutral: Mesh
    landmarks: Landmarks
    heads: Floats
    expressions: Floats
    source: str
    further: Floats | None = None
    offset: Floats | None = None


def population_model(
    population: Population,
    face: Mesh,
    margin: SurfacePoints,
    gp_scale: float,
    margin_noise: float,
    places: SurfacePoints | None = None,
) -> DenseSurfaceModel:
    """The model on `face`, a mesh whose vertices lie on the neutral head, at `places` if given.

    `margin` are places around it, evenly spread in every leading part, that guide a fit.
    """
    head = population.neutral
    places = places or closest_points(head, face.vertices).places
    both = places.joined(margin)
    count = len(face.vertices)
    on_face = np.arange(len(both.corners)) < count

    def sampled(shapes: Floats) -> Floats:
        return np.array([both.interpolate(shape) for shape in shapes]).reshape(-1, len(on_face), 3)

    shapes, expressions = sampled(population.heads), sampled(population.expressions)
    neutral = both.interpolate(head.vertices)
    faces = generalised_procrustes(shapes[:, :count], tolerance=1e-7)
    aligned = faces.shapes @ procrustes(faces.mean, neutral[:count]).rotation.T
    shape = principal_components(aligned)

    # A fit finds the size itself, so its prior holds shape alone, at the neutral head's size.
    sized = pca([procrustes(s, neutral, on_face, scale=True)(s) for s in shapes])
    sized = sized.leading(LEARNED_MODES)
    learned = np.r_[sized.modes * sized.deviations[:, None, None], expressions]
    if population.further is not None:
        learned = np.r_[learned, sampled(population.further)]
    mean = sized.mean + (0 if population.offset is None else both.interpolate(population.offset))
    outer = len(margin.corners)
    normals = unit(margin.interpolate(head.normals()))
    controls = ControlPoints(
        mean[count:], normals, np.full(outer, margin_noise), np.ones(outer, bool)
    )
    prior = make_prior(face.with_vertices(mean[:count]), learned, gp_scale, controls)

    pinned = pin(face, population.landmarks.points)
    template = Template(prior, population.landmarks.labels, pinned, np.arange(count))
    expressions = expressions[:, :count].astype(np.float32)
    return DenseSurfaceModel(template, shape, quality(aligned), population.source, expressions)
