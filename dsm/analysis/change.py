"""How one person's face changed between two scans."""

from dataclasses import dataclass

import numpy as np

from dsm.analysis.alignment import FEWEST_POINTS, signed_lengths, surface_normals
from dsm.analysis.errors import AnalysisError
from dsm.arrays import Floats, Ints, Mask, dots, lengths
from dsm.shape import Similarity, procrustes
from dsm.surface.mesh import Mesh

FITTED_VERTICES = 1000
TRIMMING_STEPS = 3
ROBUST_STEPS = 8
TUKEY_MEDIANS = 3.0


@dataclass(frozen=True, eq=False)
class Change:
    """`after` lies on the first scan. The maps are NaN where either scan was filled in.

    `signed_mm` is outwards along the normal; for landmarks, the distance moved. `volumes_mm3` is
    each vertex's part of the volume between the surfaces. `stable_mm` is the root-mean-square
    movement where the scans were aligned, and `stable` marks those vertices.
    """

    after: Floats
    movement: Floats
    signed_mm: Floats
    volumes_mm3: Floats
    stable: Mask
    stable_mm: float


def change(
    before: Floats,
    after: Floats,
    triangles: Ints,
    seen: Mask,
    stable: Mask | None = None,
    remove_size: bool = False,
) -> Change:
    """Align two (v, d) shapes on the `stable` vertices, or else on the half that moved least."""
    before, after = before.astype(float), after.astype(float)
    usable = seen if stable is None else seen & stable
    if usable.sum() < FEWEST_POINTS:
        raise AnalysisError("The two scans do not both show the part to align them on.")
    if stable is None:
        some = np.flatnonzero(seen)[:: -(-seen.sum() // FITTED_VERTICES)]
        moved = _robust(after[some], before[some], remove_size)(after)
        distances = lengths(moved - before)
        usable = seen & (distances <= np.median(distances[seen]))
    else:
        moved = procrustes(after, before, usable, scale=remove_size)(after)
    movement, volumes = moved - before, np.zeros(len(before))
    if len(triangles):
        # A triangle's area vector is quadratic along the way, so Simpson's rule is exact.
        whole = triangles[seen[triangles].all(axis=1)]
        start, middle, end = (
            Mesh(before + t * movement, whole).area_vectors() for t in (0, 0.5, 1)
        )
        swept = dots(movement[whole], (start + 4 * middle + end)[:, None] / 18)
        volumes = np.bincount(whole.ravel(), swept.ravel(), len(before)).astype(float)
    normals = surface_normals(before + movement / 2, triangles)
    movement[~seen], volumes[~seen] = np.nan, np.nan
    misfit = float(np.sqrt(np.mean(lengths(movement[usable]) ** 2)))
    return Change(moved, movement, signed_lengths(movement, normals), volumes, usable, misfit)


def _robust(source: Floats, target: Floats, scale: bool) -> Similarity:
    """Least trimmed squares from the whole and from each half of the shape, then Tukey's weights."""
    count = max(len(source) // 2 + 1, FEWEST_POINTS)

    def least(values: Floats) -> Mask:
        return np.asarray(values <= np.partition(values, count - 1)[count - 1])

    def trimmed(keep: Mask) -> Floats:
        for _ in range(TRIMMING_STEPS):
            misses = lengths(procrustes(source, target, keep, scale=scale)(source) - target)
            keep = least(misses)
        return misses

    centred = target - target.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors.T[-2:]
    starts = [np.ones(len(source), bool), *(least(centred @ axis) for axis in (*axes, *-axes))]
    misses = min(map(trimmed, starts), key=lambda each: np.sum(each[least(each)] ** 2))
    for _ in range(ROBUST_STEPS):
        reach = TUKEY_MEDIANS * misses[least(misses)].max() + 1e-12
        move = procrustes(
            source, target, np.maximum(1 - (misses / reach) ** 2, 0) ** 2, scale=scale
        )
        misses = lengths(move(source) - target)
    return move
