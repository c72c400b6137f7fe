"""Step 4: project the fitted vertices onto the scan, smoothly, wherever there is data."""

from dataclasses import dataclass

import numpy as np

from dsm.arrays import Floats, Mask, dots, lengths
from dsm.fitting.connectivity import Connectivity
from dsm.fitting.matching import Matches, match
from dsm.fitting.prepare import PreparedScan
from dsm.fitting.settings import FitSettings, ProjectionSettings
from dsm.shape import Similarity
from dsm.surface.mesh import Mesh, SurfacePoints


@dataclass(frozen=True, eq=False)
class Projection:
    """The (v, 3) `vertices` on the scan, in the prior's frame; which were `seen`, and where.

    `gaps` are their distances from the scan, and `before` the matches of the unprojected shape.
    """

    vertices: Floats
    seen: Mask
    places: SurfacePoints
    gaps: Floats
    before: Matches


def project(
    base: Connectivity,
    shape: Floats,
    scan: PreparedScan,
    pose: Similarity,
    covered: Mask,
    settings: FitSettings,
) -> Projection:
    """Offset a fitted (v, 3) shape along its normals, with less Laplacian smoothing in each round.

    Vertices known to be `covered`, as by hair, stay where they are.
    """
    own, matching = settings.projection, settings.matching
    normals = base.mean.with_vertices(shape).normals()
    before = matches = match(scan, shape, normals, pose, matching)
    offset: Floats = np.zeros(len(shape))
    for number, stiffness in enumerate(own.stiffness):
        if number:
            raised = shape + offset[:, None] * normals
            matches = match(scan, raised, normals, pose, matching, matches)
        height = matches.heights
        wanted = offset + height / np.maximum(dots(matches.normals, normals), own.least_cosine)
        pull = (_beneath(matches, own) & ~covered) / (1 + (height / own.robust_scale_mm) ** 2) ** 2
        total = pull + stiffness * (1 + own.fading)
        alone, shared = pull * wanted / total, stiffness / total
        for _ in range(own.sweeps):
            offset = alone + shared * (base.neighbours @ offset)
    foreign = covered | base.reaching_in(offset > own.seen_mm, offset > own.step_mm)
    moved = _unfolded(base, shape + (offset * ~foreign)[:, None] * normals, own)
    matches = match(scan, moved, normals, pose, matching, matches)
    beneath, twins = _beneath(matches, own), base.twins
    gaps = np.where(beneath, np.abs(matches.heights), matches.distances)
    seen = beneath & ~foreign & (gaps < own.seen_mm)
    return Projection(moved[twins], seen[twins], matches.places(scan)[twins], gaps[twins], before)


def _unfolded(base: Connectivity, vertices: Floats, settings: ProjectionSettings) -> Floats:
    """Ease the corners of each flipped triangle into line with their neighbours."""
    moves, suspects = vertices - base.mean.vertices, np.arange(len(base.normals))
    for _ in range(settings.unfoldings):
        mesh = Mesh(base.mean.vertices + moves, base.mean.triangles[suspects])
        vectors = mesh.area_vectors()
        folded = dots(vectors, base.normals[suspects]) < settings.folded_cosine * lengths(vectors)
        corners = np.unique(mesh.triangles[folded])
        if not len(corners):
            break
        suspects = np.unique(base.fans[corners].indices)
        moves[corners] += 0.5 * ((base.neighbours @ moves)[corners] - moves[corners])
    return base.mean.vertices + moves


def _beneath(matches: Matches, settings: ProjectionSettings) -> Mask:
    """Which valid matches lie straight above or below their vertex."""
    beside = np.sqrt(np.maximum(matches.distances**2 - matches.heights**2, 0))
    allowed = settings.beside_mm + settings.beside_slope * np.abs(matches.heights)
    return np.asarray(matches.valid & (beside < allowed))
