"""How a base mesh's vertices join up, worked out once for all the scans."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dsm.arrays import Floats, Ints, Mask, unit
from dsm.surface.mesh import Mesh
from dsm.surface.topology import adjacency, border, representatives, weld


@dataclass(frozen=True, eq=False)
class Connectivity:
    """A welded `mean` with its triangles' `normals`. Make one with `connectivity`.

    For each vertex: its twin on that mesh, whether it is on the `rim`, its triangles (`fans`), and
    the row that averages its `neighbours`.
    """

    mean: Mesh
    normals: Floats
    twins: Ints
    rim: Mask
    fans: sparse.csr_array
    neighbours: sparse.csr_array

    def reaching_in(self, patches: Mask, seeds: Mask) -> Mask:
        """The patches that have a seed on the rim. Whatever skin surrounds is taken to be skin."""
        result, entries = np.zeros_like(patches), patches & seeds & self.rim
        if entries.any():
            inside = np.flatnonzero(patches)
            patch = connected_components(self.neighbours[inside][:, inside], directed=False)[1]
            result[inside] = np.isin(patch, patch[entries[inside]])
        return result

    def blurred(self, values: Floats, passes: int) -> Floats:
        """(v, ...) values after so many passes of Laplacian smoothing."""
        for _ in range(passes):
            values = self.neighbours @ values
        return values


def connectivity(surface: Mesh) -> Connectivity:
    """The connectivity of a base mesh, across its seams."""
    welded = weld(surface)
    joined = adjacency(welded)
    neighbours = sparse.diags_array(1 / np.maximum(joined.sum(axis=1), 1)) @ joined
    corners = welded.triangles.ravel()
    fans = sparse.csr_array(
        (np.ones(len(corners)), (corners, np.arange(len(corners)) // 3)),
        (len(welded.vertices), len(welded.triangles)),
    )
    normals, twins = unit(welded.area_vectors()), representatives(surface)
    return Connectivity(welded, normals, twins, border(welded), fans, neighbours.tocsr())
