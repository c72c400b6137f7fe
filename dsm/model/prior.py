"""What the default fit knows before it sees a scan: a mean shape, and how it may deform.

A prior has its own frame, scaled so that its surface is as large as an adult face. So every
length in the default method is written in millimetres on a face, and holds for a tooth as well.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from dsm.arrays import Floats, Ints, Mask, lengths
from dsm.model.gaussian_process import TURN_MM, smooth_modes
from dsm.surface.mesh import Mesh
from dsm.surface.sampling import farthest_points
from dsm.surface.symmetry import mirror_plane
from dsm.surface.topology import representatives, weld

FACE_RADIUS_MM = 70.0
SURFACE_NODES = 2500
LEARNED_MODES = 100
SMOOTH_MODES = 400
UNSHOWN = (0.02, 3.0)  # of the smooth modes' variance: always, and over the number of scans
NEIGHBOURS = 10  # nodes from which a vertex takes its displacement
FACING_MM = 2.0  # how much farther a node seems for each unit of difference in the normal


@dataclass(frozen=True, eq=False)
class Nodes:
    """The (n, 3) oriented points at which a prior meets a scan. Each leading part is evenly spread.

    `noise` is each one's unexplained distance from a scan, relative to smooth skin's. Nodes of
    the `margin` lie beyond the base mesh, on ears or neck, and only guide the fit.
    """

    points: Floats
    normals: Floats
    noise: Floats
    margin: Mask

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Nodes":
        return Nodes(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Prior:
    """The mean `surface`, which times `size` is in the model's units, and (n, 3, k) `modes`.

    The modes move the nodes, by one standard deviation each, and the largest come first. Those
    marked `smooth` are generic, and the others were learned.
    """

    surface: Mesh
    size: float
    nodes: Nodes
    modes: Floats
    smooth: Mask

    @cached_property
    def spread(self) -> sparse.csr_array:
        """The (v, n) matrix that carries the nodes' displacements to the surface's vertices."""
        return spreading(self.nodes, self.surface.vertices, seamless_normals(self.surface))

    def displacements(self, coefficients: Floats, count: int | None = None) -> Floats:
        """How the leading modes, with these coefficients, move the first `count` nodes."""
        rows = self.modes[:count].reshape(-1, self.modes.shape[2])[:, : len(coefficients)]
        return (rows @ coefficients.astype(np.float32)).reshape(-1, 3, *coefficients.shape[1:])

    def instance(self, coefficients: Floats) -> Floats:
        """The surface's vertices, for these coefficients."""
        return np.asarray(self.surface.vertices + self.spread @ self.displacements(coefficients))


def make_prior(
    mean: Mesh,
    learned: Floats | None = None,
    smoothness: float = 1.0,
    margin: Nodes | None = None,
) -> Prior:
    """The prior of a mesh, and of optional `margin` nodes around it, in the mesh's frame.

    `learned` modes are (k, v + m, 3), one standard deviation long: the vertices, then the margin.
    Raising `smoothness`, the size of the smooth modes, lets fits stray farther from the learned.
    """
    size, areas = mean.radius() / FACE_RADIUS_MM, mean.vertex_areas()
    used = np.flatnonzero(areas > 0)
    centre = np.average(mean.vertices[used], axis=0, weights=areas[used])
    surface = mean.with_vertices((mean.vertices - centre) / size)
    normals = seamless_normals(surface)
    oriented = np.c_[surface.vertices, TURN_MM * normals]
    chosen = used[farthest_points(oriented[used], SURFACE_NODES)]
    points, normals = surface.vertices[chosen], normals[chosen]
    nodes = Nodes(points, normals, np.ones(len(chosen)), np.zeros(len(chosen), dtype=bool))
    if margin is not None:
        nodes, order = interleave(nodes, replace(margin, points=(margin.points - centre) / size))
        chosen = np.r_[chosen, len(areas) + np.arange(len(margin.points))][order]
    generic = smooth_modes(nodes.points, nodes.normals, mirror_plane(surface), SMOOTH_MODES)
    known = generic[..., :0] if learned is None else np.moveaxis(learned[:, chosen], 0, 2) / size
    return combine(surface, size, nodes, known, smoothness * generic)


def interleave(first: Nodes, second: Nodes) -> tuple[Nodes, Ints]:
    """Both sets of nodes, and their order, of which each leading part is still evenly spread."""
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    ranks = [np.linspace(0, 1, len(nodes.points), endpoint=False) for nodes in (first, second)]
    order = np.argsort(np.concatenate(ranks), kind="stable")
    return Nodes(*map(np.concatenate, pairs))[order], order


def smoothness_for(scans: int) -> float:
    """The size of smooth modes that stands for what so many training scans have not shown."""
    return min(float(np.sqrt(UNSHOWN[0] + UNSHOWN[1] / scans)), 1.0)


def combine(surface: Mesh, size: float, nodes: Nodes, learned: Floats, smooth: Floats) -> Prior:
    """The prior with both kinds of (n, 3, k) modes."""
    modes = np.concatenate([learned, smooth], axis=2, dtype=np.float32)
    order = np.argsort(-np.einsum("ndk,ndk->k", modes, modes), kind="stable")
    # Half precision is what a model file keeps, so a model fits alike before and after saving.
    modes = modes.take(order, axis=2).astype(np.float16).astype(np.float32)
    return Prior(surface, size, nodes, modes, order >= learned.shape[2])


def seamless_normals(mesh: Mesh) -> Floats:
    """Vertex normals that agree on both sides of a seam."""
    return weld(mesh).normals()[representatives(mesh)]


def spreading(nodes: Nodes, points: Floats, normals: Floats) -> sparse.csr_array:
    """The matrix that interpolates values from the nodes to oriented points.

    It is a moving least-squares plane through the nearest nodes that face the same way.
    """
    count = min(NEIGHBOURS, len(nodes.points))
    tree = KDTree(np.c_[nodes.points, FACING_MM * nodes.normals])
    near = tree.query(np.c_[points, FACING_MM * normals], count)[1]
    offsets = nodes.points[near] - points[:, None]
    reach = lengths(offsets).max(axis=1)[:, None, None]
    terms = np.concatenate([np.ones((*near.shape, 1)), offsets / reach], axis=2)
    weighted = terms / (1e-3 + lengths(offsets / reach)[..., None] ** 2) ** 2
    moments = weighted.mT @ terms + np.diag([0, 0.1, 0.1, 0.1])  # the nodes are nearly coplanar
    weights = (weighted @ np.linalg.inv(moments)[..., :1]).ravel()
    starts = np.arange(0, near.size + 1, count)
    return sparse.csr_array((weights, near.ravel(), starts), (len(points), len(nodes.points)))
