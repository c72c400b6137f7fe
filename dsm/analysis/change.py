"""How one person's face changed between two scans."""

from dataclasses import dataclass

import numpy as np

from dsm.analysis.alignment import FEWEST_POINTS, signed_lengths, surface_normals
from dsm.analysis.errors import AnalysisError
from dsm.analysis.sample import evenly
from dsm.arrays import Floats, Ints, Mask, dots, lengths
from dsm.shape import Similarity, procrustes
from dsm.surface.mesh import Mesh

FITTED_VERTICES = 1000
TRIMMING_STEPS = 3
ROBUST_STEPS = 8
TUKEY_MEDIANS = 3.0
POINT_TO_PLANE_STEPS = 5
POINT_TO_PLANE_MEDIANS = 5.0
SLIDING_WEIGHT = 0.1  # of a tangential residual, against one along the normal


@dataclass(frozen=True, eq=False)
class Change:
    """The second scan laid on the first as (v, d) `after`, and each vertex's (v, d) `movement`.

    `signed_mm` (v,) is outwards along the normal; for landmarks, the distance moved. `volumes_mm3`
    (v,) are the parts of the volume between the surfaces. These are NaN where either scan was
    filled in. `stable` (v,) marks where the scans were aligned, and `stable_mm` is the
    root-mean-square movement there.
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
    """What moved between two (v, d) shapes of a person, where both were `seen` (v,).

    They are aligned on the `stable` (v,) vertices, or else on the half that moved least.
    """
    before, after = before.astype(float), after.astype(float)
    usable = seen if stable is None else seen & stable
    if usable.sum() < FEWEST_POINTS:
        raise AnalysisError("The two scans do not both show the part to align them on.")
    some = np.flatnonzero(usable)[evenly(int(usable.sum()), FITTED_VERTICES)]
    source, target = after[some], before[some]
    if stable is None:
        move = _robust(source, target, remove_size)
    else:
        move = procrustes(source, target, scale=remove_size)
    if (skin_normals := surface_normals(before, triangles)) is not None:
        move = _point_to_plane(
            move, source, target, skin_normals[some], remove_size, robust=stable is None
        )
    moved = move(after)
    if stable is None:
        distances = lengths(moved - before)
        usable = seen & (distances <= np.median(distances[seen]))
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
    """Least trimmed squares (Rousseeuw 1984) from several starts, then Tukey's biweight."""
    count = max(len(source) // 2 + 1, FEWEST_POINTS)

    def least(values: Floats) -> Mask:
        return np.asarray(values <= np.partition(values, count - 1)[count - 1])

    def trimmed(keep: Mask) -> Floats:
        for _ in range(TRIMMING_STEPS):
            residuals = lengths(procrustes(source, target, keep, scale=scale)(source) - target)
            keep = least(residuals)
        return residuals

    centred = target - target.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors.T[-2:]
    starts = [np.ones(len(source), bool), *(least(centred @ axis) for axis in (*axes, *-axes))]
    residuals = min(map(trimmed, starts), key=lambda each: np.sum(each[least(each)] ** 2))
    for _ in range(ROBUST_STEPS):
        weights = _tukey(residuals, TUKEY_MEDIANS * residuals[least(residuals)].max())
        move = procrustes(source, target, weights, scale=scale)
        residuals = lengths(move(source) - target)
    return move


def _point_to_plane(
    move: Similarity, source: Floats, target: Floats, normals: Floats, scale: bool, robust: bool
) -> Similarity:
    """Refine a fit by point-to-plane distances (Chen and Medioni 1992).

    Registration slides along the skin far more than it errs across it, and a tenth of a
    millimetre across a whole face is millilitres.
    """
    sliding = SLIDING_WEIGHT**2
    metric = sliding * np.eye(3) + (1 - sliding) * normals[:, :, None] * normals[:, None]
    for _ in range(POINT_TO_PLANE_STEPS):
        placed = move(source)
        arms, gaps = placed - placed.mean(axis=0), target - placed
        rotations = [np.cross(axis, arms) for axis in np.eye(3)]
        translations = [np.broadcast_to(axis, arms.shape) for axis in np.eye(3)]
        motions = np.stack([*rotations, *translations, *([arms] if scale else [])], axis=2)
        weighted = metric @ motions
        if robust:
            residuals = np.sqrt(np.einsum("vi,vij,vj->v", gaps, metric, gaps))
            weighted *= _tukey(residuals, POINT_TO_PLANE_MEDIANS * np.median(residuals))[
                :, None, None
            ]
        rows = weighted.reshape(arms.size, -1).T
        step = np.linalg.lstsq(rows @ motions.reshape(arms.size, -1), rows @ gaps.ravel())[0]
        move = procrustes(source, placed + motions @ step, scale=scale)
    return move


def _tukey(residuals: Floats, cutoff: float) -> Floats:
    return np.asarray(np.maximum(1 - (residuals / (cutoff + 1e-12)) ** 2, 0) ** 2)
