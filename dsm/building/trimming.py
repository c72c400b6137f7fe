"""The classic method's template, made without holding the scans in memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dsm.arrays import Floats
from dsm.building import classic
from dsm.building.first_fits import FirstFit
from dsm.errors import BuildError
from dsm.fitting.scan import prepare
from dsm.model.prior import make_prior
from dsm.model.template import Template
from dsm.parallel import Progress, Threads
from dsm.shape import procrustes


def trimmed_template(
    template: Template,
    labels: tuple[str, ...],
    fits: Sequence[FirstFit],
    threads: Threads,
    progress: Progress,
) -> Template:
    """Steps 2 to 5 of the classic build, one scan at a time: its base mesh, warped and trimmed."""
    mean = classic.mean_landmarks(np.array([fit.landmarks * fit.to_mm for fit in fits]))
    base = template.prior.surface
    # The spline lays each scan's surface through the landmarks, so they must lie on the base too.
    on_surface = replace(template.surface_landmarks, heights=np.zeros(len(template.labels)))
    template = replace(template, surface_landmarks=on_surface)
    own = template.landmarks(base.vertices).select(labels).points
    mean = procrustes(mean, own)(mean)
    try:
        base = classic.warp_onto_mean(base, own, mean)
    except ValueError as error:
        raise BuildError(
            f"The classic method needs four or more landmarks that span a volume, but {error}."
        ) from error
    advance = progress("Trimming the base mesh", len(fits))

    def distances(fit: FirstFit) -> Floats:
        mesh = prepare(fit.scan.mesh()).tree.mesh
        warped = classic.warp_onto_mean(mesh, fit.landmarks, mean)
        advance()
        return classic.resample(base, warped, mesh)[1].astype(np.float32)

    # The triangles that carry the landmarks stay, so that every fit has them all.
    corners = template.surface_landmarks.places.corners
    exempt = np.isin(np.arange(len(base.vertices)), corners)
    trimmed, kept = classic.trim(base, (d * ~exempt for d in threads.map(distances, fits)))
    places = replace(template.surface_landmarks.places, corners=np.searchsorted(kept, corners))
    marks = replace(template.surface_landmarks, places=places)
    return Template(make_prior(trimmed), template.labels, marks, template.base_vertices[kept])
