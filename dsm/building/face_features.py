"""Placing the detector's points on a template, if it is a face."""

from dataclasses import replace

from dsm.errors import FitError
from dsm.fitting.fit import fit_template
from dsm.fitting.prepare import prepare
from dsm.fitting.settings import DEFAULT
from dsm.fitting.source import Source
from dsm.model.template import Template, pin
from dsm.scan import Scan
from dsm.surface.closest import closest_points

LEAST_LIKENESS = 0.55
OFF_TEMPLATE_MM = 6.0
# Most templates that are tried are no faces, and a face among them is an easy one.
HASTY = replace(DEFAULT, starts=replace(DEFAULT.starts, usual_poses=2, most_poses=2, every_area=()))


def with_face_features(template: Template, face: Template) -> Template:
    """The template with the features of the `face` that is fitted to it, if it shows them all.

    Its own landmarks guide that fit, so a feature lies on the landmark of the same name.
    """
    if template.features is not None or face.features is None:
        return template
    surface = template.prior.surface
    scan = Scan(surface, template.landmarks(surface.vertices), "mm")
    try:
        fit = fit_template(Source(face, HASTY), prepare(surface), scan).followed.fit
    except FitError:
        return template
    points = fit.solution.pose(face.features.places.interpolate(fit.projection.vertices))
    is_face = fit.status != "failed" and fit.quality.likeness > LEAST_LIKENESS
    if not is_face or closest_points(surface, points).distances.max() > OFF_TEMPLATE_MM:
        return template
    return replace(template, features=pin(surface, points))
