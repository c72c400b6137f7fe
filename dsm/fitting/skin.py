"""The outer skin of a scan that has two, as a shell for printing or a CT isosurface has.

Winding cannot tell them apart, since an inner skin is just a face that is inside out. What can is
that the outer one hides it, as seen from outside the posed model.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from dsm.arrays import Floats, Mask, dots, unit
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.settings import FitSettings
from dsm.model.control_points import ControlPoints
from dsm.model.prior import Prior
from dsm.shape import Similarity
from dsm.surface.closest import TriangleTree, triangle_tree
from dsm.surface.rays import crossings


@dataclass(frozen=True, eq=False)
class SkinFinder:
    """A model's `controls`, and as `probes` some where it has one skin. Use `skin_finder`."""

    controls: ControlPoints
    probes: ControlPoints
    settings: FitSettings

    def is_double(self, scan: PreparedScan, pose: Similarity) -> bool:
        """Whether most normals of the roughly posed model that enter the scan also leave it.

        One skin is crossed an odd number of times, however noise has crumpled it.
        """
        points, reach = self.probes.points, self.settings.skin.thickest_mm * self.probes.normals
        counts = crossings(scan.tree, pose(points - reach), pose(points + reach))
        even, odd = np.bincount(counts[counts > 0] % 2, minlength=2)
        return bool(even > max(odd, self.settings.skin.least_probes))

    def outer_skin(self, scan: PreparedScan, pose: Similarity) -> PreparedScan:
        """The scan without what it hides of itself, around the roughly posed model."""
        settings, vertices = self.settings.skin, scan.tree.mesh.vertices
        reach, used = settings.thickest_mm * pose.scale, np.flatnonzero(scan.normals.any(axis=1))
        tree = KDTree(pose(self.controls.points))
        gaps, nearest = tree.query(vertices[used], distance_upper_bound=reach)
        hidden, nearest = used[gaps < reach], nearest[gaps < reach]
        outward, own = self.controls.normals[nearest] @ pose.rotation.T, scan.normals[hidden]
        # The pose is rough, so the skin of a crease may be open only nearer its own normal.
        between = unit(outward + own * np.sign(dots(own, outward))[:, None])
        is_hidden = np.ones(len(hidden), dtype=bool)
        for directions in (outward, between):
            is_hidden &= _is_covered(scan.tree, vertices[hidden], reach * directions, settings.gap)
        keep = np.ones(len(vertices), dtype=bool)
        keep[hidden[is_hidden]] = False
        return scan.part(keep, self.settings.preparation)


def skin_finder(prior: Prior, settings: FitSettings) -> SkinFinder:
    """A model of a plate has two skins of its own, and so has few probes or none."""
    tree, skin = triangle_tree(prior.surface), settings.skin
    some = prior.controls[~prior.controls.margin][: skin.probes]
    on_surface = tree.closest(some.points).points
    front, back = (
        _is_covered(tree, on_surface, side * skin.thickest_mm * some.normals, skin.gap)
        for side in (1, -1)
    )
    return SkinFinder(prior.controls, some[~front & ~back], settings)


def _is_covered(tree: TriangleTree, points: Floats, steps: Floats, gap: float) -> Mask:
    """Whether a mesh lies in the way of each of these steps from points on it."""
    return crossings(tree, points + gap * steps, points + steps) > 0
