"""The margin: what the scans share beyond the base mesh, such as ears and neck.

A cheek has no feature to stop it sliding, but the ear behind it has.
"""

import numpy as np

from dsm.arrays import Floats, unit
from dsm.fitting.prepare import PreparedScan
from dsm.model.control_points import ControlPoints
from dsm.shape import Similarity, thin_plate_spline
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh
from dsm.surface.sampling import even_points, farthest_points
from dsm.surface.topology import ON_BORDER, border, weld

WIDTH_MM = 45.0
GAP_MM = 2.0  # from the base mesh
SPACING_MM = 4.5
MOST_POINTS = 2000
SAMPLES = 30_000
KNOTS = 200
FIRST_NOISE = 3.0  # relative to the base mesh's, until the scans have been compared


def margin_points(
    surface: Mesh, controls: ControlPoints, scan: PreparedScan, pose: Similarity, fitted: Floats
) -> ControlPoints:
    """Control points on one scan around its `fitted` ones, carried into the prior's frame."""
    places = even_points(scan.tree.mesh, SAMPLES, scan.areas)
    to_mean = thin_plate_spline(fitted[:KNOTS], controls.points[:KNOTS], smoothing=0.1)
    points = to_mean(pose.inverse()(places.interpolate(scan.tree.mesh.vertices)))
    normals = unit(places.interpolate(scan.normals)) @ pose.rotation
    surface = weld(surface)
    closest = closest_points(surface, points)
    beyond = closest.places.interpolate(border(surface)) > ON_BORDER
    beyond &= (closest.distances > GAP_MM) & (closest.distances < WIDTH_MM)
    area = beyond.mean() * scan.areas.sum() / pose.scale**2
    count = min(int(area / SPACING_MM**2), MOST_POINTS)
    chosen = np.flatnonzero(beyond)[farthest_points(points[beyond], count)]
    noise, margin = np.full(len(chosen), FIRST_NOISE), np.ones(len(chosen), dtype=bool)
    return ControlPoints(points[chosen], normals[chosen], noise, margin)
