"""The classic build, step by step (Hutton, Buxton and Hammond 2003).

`build_classic` runs the steps on meshes in memory, and `classic_stages` on a study's files.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from dsm.arrays import Floats, Ints, Mask
from dsm.errors import BuildError
from dsm.landmarks import Landmarks
from dsm.shape import ShapeModel, centroid_size, generalised_procrustes, pca, thin_plate_spline
from dsm.shape.model import DEFAULT_SHARE
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh

SAME = 1e-6  # shapes that differ by less than this share of their size
FARTHEST = 0.175  # step 5's threshold, as a share of the base mesh's radius: 12 mm on a face


def build_classic(
    scans: Sequence[Mesh], landmarks: Sequence[Landmarks], base: Mesh, base_landmarks: Landmarks
) -> tuple[ShapeModel, Mesh, Ints]:
    """All seven steps, in memory: the model, its mean surface, and the base vertices it kept."""
    given = landmark_configurations(landmarks, base_landmarks.labels)
    mean = mean_landmarks(given)
    base, kept = shared_base(base, base_landmarks.points, mean, scans.__getitem__, given)
    shapes = [correspond(base, mean, *pair)[0] for pair in zip(scans, given, strict=True)]
    model = principal_components(align_dense(np.array(shapes)))
    return model, base.with_vertices(model.mean), kept


def shared_base(
    base: Mesh,
    base_landmarks: Floats,
    mean: Floats,
    scan_of: Callable[[int], Mesh],
    landmarks: Floats,
    exempt: Mask | np.bool_ = np.False_,
    each: Callable[[Callable[[int], Floats], range], Iterable[Floats]] = map,
) -> tuple[Mesh, Ints]:
    """Steps 3 to 5: the base mesh, warped onto the mean and trimmed, and the vertices it kept.

    Scans are asked for by index, through `each`, so they need not all be in memory. `landmarks` is
    (s, m, 3), and `exempt` vertices are never trimmed.
    """
    try:
        base = warp_onto_mean(base, base_landmarks, mean)
    except ValueError as error:
        raise BuildError(
            f"The classic method needs four or more landmarks that span a volume, but {error}."
        ) from error

    def distances(index: int) -> Floats:
        own = correspond(base, mean, scan_of(index), landmarks[index])[1]
        return np.where(exempt, 0, own).astype(np.float32)

    return trim(base, each(distances, range(len(landmarks))))


def correspond(base: Mesh, mean: Floats, scan: Mesh, landmarks: Floats) -> tuple[Floats, Floats]:
    """Steps 3 and 4 for one scan: the base's vertices on it, and how far each had to go."""
    return resample(base, warp_onto_mean(scan, landmarks, mean), scan)


def landmark_configurations(landmarks: Sequence[Landmarks], labels: Sequence[str]) -> Floats:
    """Step 1: each scan's landmarks in one order, as an (s, m, 3) array."""
    given = np.array([own.named_as(labels).select(labels).points for own in landmarks])
    for scan, point in np.argwhere(np.isnan(given).any(axis=2))[:1]:
        raise BuildError(f"Scan number {scan + 1} lacks the landmark {labels[point]}.")
    return given


def mean_landmarks(clicks: Floats) -> Floats:
    """Step 2: the (m, 3) mean of (s, m, 3) landmarks, by generalised Procrustes analysis."""
    return generalised_procrustes(clicks, scale=True).mean


def warp_onto_mean(scan: Mesh, landmarks: Floats, mean: Floats) -> Mesh:
    """Step 3: the scan, bent by the thin-plate spline that takes its landmarks to the mean."""
    return scan.with_vertices(thin_plate_spline(landmarks, mean)(scan.vertices))


def resample(base: Mesh, warped: Mesh, scan: Mesh) -> tuple[Floats, Floats]:
    """Step 4: the base mesh's closest points on the warped scan, read back on the scan itself.

    Also returns how far each base vertex was from the warped scan.
    """
    closest = closest_points(warped, base.vertices)
    return closest.places.interpolate(scan.vertices), closest.distances


def trim(base: Mesh, distances: Iterable[Floats], farthest: float = FARTHEST) -> tuple[Mesh, Ints]:
    """Step 5: the base mesh without the vertices that any scan is far from, and those it kept."""
    worst = np.zeros(len(base.vertices))
    for own in distances:
        worst = np.maximum(worst, own)
    trimmed, kept = base.select(worst <= farthest * base.radius())
    if not len(kept):
        raise BuildError("The scans share no surface: one of them lacks each part of the base.")
    return trimmed, kept


def align_dense(shapes: Floats, *, scale: bool = False) -> Floats:
    """Step 6: (s, v, 3) shapes superimposed. They keep their size unless `scale` is set."""
    return generalised_procrustes(shapes, scale=scale, tolerance=1e-7).shapes


def principal_components(aligned: Floats, share: float = DEFAULT_SHARE) -> ShapeModel:
    """Step 7: the modes that explain size, and `share` of the remaining variance."""
    return pca(aligned).truncate(share_with_size(aligned, share))


def share_with_size(aligned: Floats, share: float = DEFAULT_SHARE) -> float:
    """The share of all the variance that is size, plus `share` of the rest.

    Among children and adults, size alone would use up nearly all of a plain share.
    """
    total, sizes = aligned.var(axis=0).sum(), [centroid_size(shape) for shape in aligned]
    if total <= (SAME * sizes[0]) ** 2:
        raise BuildError("The scans are all the same, so there is no variation to model.")
    return min(share + (1 - share) * float(np.var(sizes) / total), 1)
