"""A surface's plane of mirror symmetry, if it has one."""

import numpy as np

from dsm.arrays import unit
from dsm.shape import Similarity, procrustes
from dsm.surface.closest import triangle_tree
from dsm.surface.mesh import Mesh
from dsm.surface.sampling import even_points

SAMPLES = 400
STEPS = 30
KEPT_SHARE = 0.7  # of the samples; the rest may lack a twin, where the outline is lopsided
TOLERANCE = 0.02  # mean distance from the mirror image, as a share of the radius


def mirror_plane(mesh: Mesh) -> Similarity | None:
    """The reflection that maps the surface onto itself, or None if none does."""
    tree = triangle_tree(mesh)
    points = even_points(tree.mesh, SAMPLES).interpolate(mesh.vertices)
    centre = points.mean(axis=0)
    best, least = None, TOLERANCE * mesh.radius()
    for normal in np.linalg.svd(points - centre, full_matrices=False)[2]:
        through = centre
        for _ in range(STEPS):
            flip = np.eye(3) - 2 * np.outer(normal, normal)
            mirror = Similarity(flip, 1.0, through - flip @ through)
            twins = tree.closest(mirror(points))
            kept = twins.distances <= np.quantile(twins.distances, KEPT_SHARE)
            pairs = np.r_[points[kept], twins.points[kept]]
            both_ways = procrustes(pairs, np.roll(pairs, kept.sum(), axis=0), reflect=True)
            normal = unit(np.linalg.eigh(both_ways.rotation)[1][:, 0])
            through = pairs.mean(axis=0)
        if (gap := float(twins.distances[kept].mean())) < least:
            best, least = mirror, gap
    return best
