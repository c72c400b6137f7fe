"""A flat map of the skin that a face scanner sees. It keeps angles, so triangles keep their shape."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from dsm.arrays import Floats, Ints, lengths
from dsm.head.neutral import neutral_head
from dsm.head.remesh import area_normals, sides, twins
from dsm.head.shaping import curve

# How far back the scanner sees, by height on the neutral head.
SEEN_BORDER_MM: dict[float, float] = {
    -140: 60, -130: 22, -105: 2, -70: -8, -45: -18, -20: -27, 5: -25, 22: -8, 50: 18, 72: 48, 86: 80,
}  # fmt: skip
CHART_MARGIN_MM = 9.0
EAR_MM = 76.0
LONGEST_WALK = 40


@dataclass(frozen=True, eq=False)
class Chart:
    """The head's `triangles` that are mapped, and the (v, 2) `flat` place of every vertex.

    `margin` is how far inside the scanner's view each vertex is, in millimetres.
    """

    triangles: Ints
    flat: Floats
    margin: Floats
    neighbours: Ints
    to_weights: Floats
    centres: KDTree

    def locate(self, places: Floats) -> tuple[Ints, Floats]:
        """The (n, 3) vertices around each place, and its weights. Off the map, one is negative."""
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
    head = neutral_head()
    x, y, z = head.vertices.T
    margin = z - curve(y, SEEN_BORDER_MM) + 0.5 * np.minimum(y + 132, 0) * 8
    on_ear = (np.abs(x) > curve(y, {-45: 64, -22: 70.5, 0: 73, 20: EAR_MM})) & (y < 22) & (y > -48)
    margin[on_ear] = np.maximum(margin[on_ear], 5)
    triangles = _largest_piece(head.triangles[(margin[head.triangles] > -CHART_MARGIN_MM).all(1)])
    flat = _flatten(head.vertices, triangles)
    corners = np.concatenate([flat[triangles], np.ones((len(triangles), 3, 1))], axis=2)
    return Chart(
        triangles,
        flat,
        margin,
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


def _flatten(vertices: Floats, triangles: Ints) -> Floats:
    """The least-squares conformal map, held at the top and bottom of the midline."""
    starts, ends = sides(triangles).T
    apexes = vertices[triangles[:, [2, 0, 1]].ravel()]
    dots = np.einsum("sd,sd->s", vertices[starts] - apexes, vertices[ends] - apexes)
    cotangents = dots / lengths(area_normals(vertices, triangles)).repeat(3)
    shape = (len(vertices),) * 2
    links = sparse.coo_array((cotangents - 1j, (starts, ends)), shape).tocsr()
    links = links + links.conj().T
    energy = (sparse.diags_array(links.real.sum(axis=1)) - links).tocsr()

    used = np.unique(triangles)
    midline = used[vertices[used, 0] == 0]
    held = midline[[vertices[midline, 1].argmin(), vertices[midline, 1].argmax()]]
    free = np.setdiff1d(used, held)
    flat = np.zeros(len(vertices), dtype=complex)
    flat[held] = 1j * vertices[held, 1]
    solver = splu(
        energy[free][:, free].tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    flat[free] = solver.solve(-(energy @ flat)[free])
    return np.column_stack([flat.real, flat.imag])
