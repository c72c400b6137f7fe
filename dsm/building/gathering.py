"""Gathering first fits into a cohort, on the base mesh and on the margin that the scans share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve

from dsm.arrays import Floats
from dsm.building.cohort import Cohort, recentre, step
from dsm.building.margin import margin_nodes
from dsm.fitting.scan import PreparedScan
from dsm.model.gaussian_process import smooth_modes
from dsm.model.prior import Nodes, interleave, seamless_normals, spreading
from dsm.model.template import SurfaceLandmarks
from dsm.parallel import Threads
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh
from dsm.surface.symmetry import mirror_plane

BASIS_MODES = 800
MARGIN_CANDIDATES = 5  # typical scans; the one with the median margin gives it
SETTLING_MM = (2.0, 1.0, 0.5)
MARGIN_LEAST_SEEN = 0.6  # share of the scans
MARGIN_WORST_MM = 0.6  # misfit; hair and collars exceed it
SKIN_MM = 0.25  # the misfit at which a node's noise begins to count
MEDIAN_TO_SD = 1.48


@dataclass(frozen=True, eq=False)
class Example:
    """A scan with its first fit: a `pose`, and the (n, 3) `displacements` of the prior's nodes.

    `clicks` is (m, 3): its landmarks in the model's order, NaN where missing.
    """

    scan: PreparedScan
    pose: Similarity
    displacements: Floats
    clicks: Floats


def gather(
    surface: Mesh,
    nodes: Nodes,
    landmarks: SurfaceLandmarks,
    examples: Sequence[Example],
    threads: Threads,
) -> tuple[Cohort, Nodes]:
    """The cohort, with each node's noise measured, and where its nodes lay around `surface`."""
    moves = np.array([example.displacements[~nodes.margin] for example in examples], np.float32)
    nodes = _with_margin(surface, nodes[~nodes.margin], moves, examples, threads)
    modes = smooth_modes(nodes.points, nodes.normals, mirror_plane(surface), BASIS_MODES)
    basis = modes[~nodes.margin].reshape(-1, modes.shape[2])
    gram = (basis.T @ basis).astype(float) + np.eye(modes.shape[2])
    projected = solve(gram, basis.T @ moves.reshape(len(moves), -1).T, assume_a="pos").T
    points = landmarks.interpolate(surface.vertices)
    normals = landmarks.places.interpolate(seamless_normals(surface))
    cohort = Cohort(
        scans=[example.scan for example in examples],
        clicks=np.array([example.clicks for example in examples]),
        nodes=nodes,
        modes=modes,
        marks=spreading(nodes, points, normals).toarray(),
        landmarks=points,
        poses=[example.pose for example in examples],
        coefficients=projected.astype(np.float32),
        matches=[None] * len(examples),
    )
    for noise in SETTLING_MM:
        cohort = recentre(step(cohort, noise, threads), noise, threads)

    matches = cohort.match(cohort.nodes.points + cohort.displacements(), threads)
    gaps = np.sort([np.where(m.valid, m.distances, np.inf) for m in matches], axis=0)
    found = np.isfinite(gaps).sum(axis=0)
    median = gaps[np.maximum(found - 1, 0) // 2, np.arange(len(found))]
    misfit = np.where(found > 0, MEDIAN_TO_SD * median, MARGIN_WORST_MM)
    shared = (found > MARGIN_LEAST_SEEN * len(gaps)) & (misfit < MARGIN_WORST_MM)
    keep = ~nodes.margin | shared
    noises = np.sqrt(0.8 + (misfit / SKIN_MM) ** 2)  # about one on smooth skin
    cohort = replace(
        cohort,
        nodes=replace(cohort.nodes, noise=noises)[keep],
        modes=modes[keep],
        marks=spreading(nodes[keep], points, normals).toarray(),
        matches=[m[keep] for m in matches],
    )
    return cohort, nodes[keep]


def _with_margin(
    surface: Mesh, nodes: Nodes, moves: Floats, examples: Sequence[Example], threads: Threads
) -> Nodes:
    def around(i: int) -> Nodes:
        fitted = nodes.points + moves[i]
        return margin_nodes(surface, nodes, examples[i].scan, examples[i].pose, fitted)

    typical = np.argsort(np.einsum("snd,snd->s", moves, moves))[:MARGIN_CANDIDATES]
    margins = sorted(threads.map(around, typical), key=lambda margin: len(margin.points))
    return interleave(nodes, margins[len(margins) // 2])[0]
