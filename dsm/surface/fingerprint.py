"""Recognising one scan in another file: in any format, vertex order, pose or metric unit."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dsm.arrays import Ints, lengths
from dsm.surface.mesh import Mesh

Fingerprint = Sequence[float]

QUANTILES = 33
TOLERANCE = 2e-4  # of the radius: about 0.015 mm on a face, which a file's rounding stays within
DECIMALS = 6


def fingerprint(mesh: Mesh) -> Fingerprint:
    """The quantiles of the distance from the centroid, the handedness, and the size's digits.

    Triangles' corners are counted, so vertices that a format splits or merges make no difference.
    It is empty for a mesh with no extent.
    """
    corners = mesh.triangles.ravel() if len(mesh.triangles) else np.arange(len(mesh.vertices))
    weights = np.bincount(corners, minlength=len(mesh.vertices))
    used = (weights > 0) & np.isfinite(mesh.vertices).all(axis=1)
    points, weights = mesh.vertices[used].astype(float), weights[used]
    if not (len(points) and np.ptp(points, axis=0).any()):
        return []
    shares = weights / weights.sum()
    points -= shares @ points
    size = np.sqrt(shares @ lengths(points) ** 2)
    radii = lengths(points) / size
    quantiles = np.quantile(np.repeat(radii, weights), np.linspace(0, 1, QUANTILES))
    axes = np.linalg.eigh((points.T * shares) @ points)[1]
    skew = (shares * radii**2) @ points @ axes / size  # along each principal axis
    handedness = np.sign(skew.prod() * np.linalg.det(axes)) * np.abs(skew).min()
    turn = 2 * np.pi / np.log(10)  # a full one for each power of ten
    digits = np.array([np.cos(turn * np.log(size)), np.sin(turn * np.log(size))]) / turn
    values = np.r_[quantiles, handedness, digits]
    return [round(float(value), DECIMALS) for value in values]


def is_same_scan(first: Fingerprint, second: Fingerprint) -> bool:
    """Whether two fingerprints are of one scan. An empty one matches none."""
    return bool(first and second) and all(
        abs(a - b) <= TOLERANCE for a, b in zip(first, second, strict=True)
    )


def originals(fingerprints: Sequence[Fingerprint]) -> Ints:
    """For each scan, the index of the first that is the same scan, which may be its own."""
    known = np.flatnonzero([bool(each) for each in fingerprints])
    if not len(known):
        return np.arange(len(fingerprints))
    rows = np.array([fingerprints[index] for index in known.tolist()])
    distinct, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    near = KDTree(distinct).query_pairs(TOLERANCE, p=np.inf, output_type="ndarray")
    pairs = np.r_[np.c_[known, known[firsts[kinds.ravel()]]], known[firsts[near]]]
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(fingerprints),) * 2)
    groups = connected_components(links, directed=False)[1]
    return np.asarray(np.unique(groups, return_index=True)[1][groups])
