"""A flat map of the skin that a face scanner sees, with little distortion."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from dsm.arrays import Floats, Ints, dots
from dsm.head.neutral import neutral_head
from dsm.head.remesh import twins
from dsm.head.shaping import curve, ramp
from dsm.surface.mesh import Mesh
from dsm.surface.topology import edges

# How far back the scanner sees, by height on the neutral head.
SEEN_BORDER_MM: dict[float, float] = {
    -143: 70, -128: 26, -105: 12, -70: 4, -40: -2, 8: -2, 25: 14, 50: 34, 68: 56, 84: 95,
}  # fmt: skip
FIRST_SEEN_EAR_RING = 4.2
CHART_MARGIN_MM = 4.0
EDGE_COARSENESS = 1.6
EVENING_ROUNDS = 2
LONGEST_WALK = 40

Complex = NDArray[np.inexact[Any]]


@dataclass(frozen=True, eq=False)
class Chart:
    """The head's `triangles` that are mapped, their `centres` on the map, and their `neighbours`.

    `to_weights` is (t, 3, 3), and takes a place (u, v, 1) to its weights in each triangle.
    `margin` is how far inside the scanner's view each vertex is, in millimetres. `coarseness`
    is how many times wider than mid-face the scanner spaces its points there.
    """

    triangles: Ints
    margin: Floats
    coarseness: Floats
    neighbours: Ints
    to_weights: Floats
    centres: KDTree

    def margin_at(self, places: Floats) -> Floats:
        """The margin at (n, 2) `places`. Off the map it is `-CHART_MARGIN_MM`."""
        corners, weights = self._locate(places)
        on_map = (weights > -1e-6).all(axis=1)
        return np.where(on_map, (self.margin[corners] * weights).sum(axis=1), -CHART_MARGIN_MM)

    def interpolate(self, values: Floats, places: Floats) -> Floats:
        """The vertices' (v, k) `values` at (n, 2) `places`. Just off the map, its edge's."""
        corners, weights = self._locate(places)
        weights = np.maximum(weights, 0)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray(np.einsum("pc,pck->pk", weights, values[corners]))

    def _locate(self, places: Floats) -> tuple[Ints, Floats]:
        """Walk from a nearby triangle to the one under each place: its vertices and weights."""
        found = self.centres.query(places, eps=1.0)[1]
        homogeneous = np.column_stack([places, np.ones(len(places))])
        weights = np.empty((len(places), 3))
        walking = np.arange(len(places))
        for _ in range(LONGEST_WALK):
            here = np.einsum("pij,pj->pi", self.to_weights[found[walking]], homogeneous[walking])
            weights[walking] = here
            worst = here.argmin(axis=1)
            onward = self.neighbours[found[walking], (worst + 1) % 3]
            moves = (here[np.arange(len(here)), worst] < -1e-9) & (onward >= 0)
            walking = walking[moves]
            if not len(walking):
                break
            found[walking] = onward[moves]
        return self.triangles[found], weights


@cache
def scanner_chart() -> Chart:
    """The map of the neutral head from ear to ear."""
    head, rings = neutral_head().mesh, neutral_head().ear_rings
    _, y, z = head.vertices.T
    margin = z - curve(y, SEEN_BORDER_MM)
    on_ear = (rings - FIRST_SEEN_EAR_RING) * 4
    margin = np.where(rings > 0, np.maximum(margin, on_ear), margin)
    triangles = _largest_piece(head.triangles[(margin[head.triangles] > -CHART_MARGIN_MM).any(1)])
    coarseness = 1 + (EDGE_COARSENESS - 1) * ramp(margin, 55, 20) * (rings == 0)
    flat = _flatten(head.vertices, triangles, coarseness)
    corners = np.concatenate([flat[triangles], np.ones((len(triangles), 3, 1))], axis=2)
    return Chart(
        triangles,
        margin,
        coarseness,
        twins(triangles).reshape(-1, 3) // 3,
        np.linalg.inv(corners.transpose(0, 2, 1)),
        KDTree(flat[triangles].mean(axis=1)),
    )


def _largest_piece(triangles: Ints) -> Ints:
    twin = twins(triangles)
    side = np.flatnonzero(twin >= 0)
    graph = sparse.coo_array(
        (np.ones(len(side)), (side // 3, twin[side] // 3)), (len(twin) // 3,) * 2
    )
    piece = connected_components(graph, directed=False)[1]
    return np.asarray(triangles[piece == np.bincount(piece).argmax()])


def _flatten(vertices: Floats, triangles: Ints, coarseness: Floats) -> Floats:
    """The least-squares conformal map, and within its outline a harmonic map of evener area."""
    starts, ends = edges(triangles).T
    apexes = vertices[triangles[:, [2, 0, 1]].ravel()]
    areas = 2 * Mesh(vertices, triangles).areas()
    cotangents = dots(vertices[starts] - apexes, vertices[ends] - apexes) / areas.repeat(3)

    midline = starts[vertices[starts, 0] == 0]
    held = midline[[vertices[midline, 1].argmin(), vertices[midline, 1].argmax()]]
    flat = _settle(1j * vertices[:, 1], held, starts, ends, cotangents - 1j)

    areas /= coarseness[triangles].mean(axis=1) ** 2
    outline = starts[twins(triangles) < 0]
    stiffness = np.maximum(cotangents, 0.02)
    for _ in range(EVENING_ROUNDS):
        a, b, c = flat[triangles].T
        on_map = np.abs(((b - a).conj() * (c - a)).imag)
        swelling = np.bincount(starts, on_map.repeat(3))[triangles].sum(axis=1)
        swelling /= np.bincount(starts, areas.repeat(3))[triangles].sum(axis=1)
        stiffness *= (swelling**0.6).repeat(3)
        flat = _settle(flat, outline, starts, ends, stiffness)
    return np.column_stack([flat.real, flat.imag])


def _settle(flat: Complex, held: Ints, starts: Ints, ends: Ints, springs: Complex) -> Complex:
    """Where the vertices come to rest, with a spring along each side and the `held` ones fixed."""
    links = sparse.coo_array((springs, (starts, ends)), (len(flat),) * 2).tocsr()
    links = links + links.conj().T
    energy = (sparse.diags_array(links.real.sum(axis=1)) - links).tocsr().astype(complex)
    free = np.setdiff1d(starts, held)
    solver = splu(
        energy[free][:, free].tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    settled = flat.copy()
    settled[free] -= solver.solve((energy @ flat)[free])
    return settled
