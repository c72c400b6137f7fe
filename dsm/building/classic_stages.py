"""The classic steps as the stages of a build, in which the default fit checks the landmarks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dsm.arrays import Floats
from dsm.building.classic import correspond, mean_landmarks, shared_base
from dsm.building.first_fits import FirstFit, landmarks_of, with_extra_labels
from dsm.errors import FitError
from dsm.fitting.candidate import Candidate
from dsm.fitting.fit import Registrar
from dsm.fitting.prepare import prepare
from dsm.fitting.settings import COARSE
from dsm.fitting.source import Source
from dsm.model.prior import LEARNED_MODES, gp_scale_for, make_prior
from dsm.model.template import SurfaceLandmarks, Template
from dsm.parallel import Progress, Threads
from dsm.shape import ShapeModel, procrustes
from dsm.surface.mesh import Mesh


def trimmed_template(
    first: Template, fits: Sequence[FirstFit], threads: Threads, progress: Progress
) -> Template:
    """Steps 2 to 5: the template on the part of the base mesh that all the scans have."""
    template = with_extra_labels(first, fits)
    base, places = template.prior.surface, template.surface_landmarks.places
    # The spline lays each scan's surface through the landmarks, so they must lie on the base too.
    on_base = SurfaceLandmarks(places, np.zeros(len(template.labels)))
    own = on_base.interpolate(base.vertices)[: len(first.labels)]
    mean = mean_landmarks(np.array([fit.landmarks * fit.to_mm for fit in fits]))
    advance = progress("Trimming the base mesh", len(fits))

    def scan_of(index: int) -> Mesh:
        advance()
        return prepare(fits[index].scan.mesh()).tree.mesh

    given = np.array([fit.landmarks for fit in fits])
    exempt = np.isin(np.arange(len(base.vertices)), places.corners)  # so every landmark stays
    mean = procrustes(mean, own)(mean)
    base, kept = shared_base(base, own, mean, scan_of, given, exempt, threads.map)
    places = replace(places, corners=np.searchsorted(kept, places.corners))
    on_base = replace(on_base, places=places)
    return Template(make_prior(base), template.labels, on_base, template.base_vertices[kept])


def resampler(template: Template) -> Registrar:
    """Steps 3 and 4: what lays the trimmed base mesh on each scan."""
    return Registrar(Source(template, COARSE), partial(_resampled, template))


def with_learned_prior(template: Template, shape: ShapeModel, count: int) -> Template:
    """The template with the modes of `count` scans, so that either method can fit the model."""
    some, surface = shape.leading(LEARNED_MODES), template.prior.surface.with_vertices(shape.mean)
    learned = some.modes * some.deviations[:, None, None]
    return replace(template, prior=make_prior(surface, learned, gp_scale_for(count)))


def _resampled(template: Template, fit: Candidate) -> tuple[Floats, bool]:
    base = template.prior.surface
    mean, own = template.landmarks(base.vertices).points, landmarks_of(fit, template)
    try:
        return correspond(base, mean, fit.start.scan.tree.mesh, own)[0], fit.solution.converged
    except ValueError as error:
        raise FitError(f"its landmarks give no thin-plate spline: {error}") from error
