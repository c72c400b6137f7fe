"""A surface's plane of mirror symmetry, if it has one."""

import numpy as np

from dsm.arrays import Floats, dots, unit
from dsm.shape import Similarity
from dsm.surface.closest import triangle_tree
from dsm.surface.mesh import Mesh
from dsm.surface.sampling import even_points
from dsm.surface.topology import border

SAMPLES = 400
STEPS = 15
KEPT_SHARE = 0.7  # of the samples; the rest may lack a twin, where the outline is lopsided
TOLERANCE = 0.02  # mean distance from the mirror image, as a share of the radius


def mirror_plane(mesh: Mesh) -> Similarity | None:
    """The reflection that maps the surface onto itself, or None if none does.

    Each principal plane is refined by point-to-plane steps, and the best is kept.
    """
    tree, normals, radius = triangle_tree(mesh), mesh.normals(), mesh.radius()
    points = even_points(tree.mesh, SAMPLES).interpolate(mesh.vertices)
    centre, rim = points.mean(axis=0), border(mesh)
    local = (points - centre) / radius
    best, least = None, TOLERANCE * radius
    for normal in np.linalg.svd(local, full_matrices=False)[2]:
        offset = 0.0
        for _ in range(STEPS):
            mirror = _reflection(normal, centre + radius * offset * normal)
            twins = tree.closest(mirror(points))
            kept = twins.distances <= np.quantile(twins.distances, KEPT_SHARE)
            facing = unit(twins.places.interpolate(normals))
            across, heights = facing @ normal, local @ normal - offset
            rows = 2 * np.c_[-heights[:, None] * facing - across[:, None] * local, across]
            rows[:, :3] -= np.outer(rows[:, :3] @ normal, normal)
            misfit = dots(twins.points - mirror(points), facing) / radius
            change = np.linalg.lstsq(rows[kept], misfit[kept], rcond=1e-3)[0]
            normal, offset = unit(normal + change[:3]), offset + change[3]
        counted = kept | (twins.places.interpolate(rim) == 0)
        if (gap := float(twins.distances[counted].mean())) < least:
            best, least = mirror, gap
    return best


def _reflection(normal: Floats, through: Floats) -> Similarity:
    flip = np.eye(3) - 2 * np.outer(normal, normal)
    return Similarity(flip, 1.0, through - flip @ through)
