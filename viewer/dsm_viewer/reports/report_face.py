"""The face in a report that can be rotated and reshaped, at a size that can be mailed."""

from dataclasses import replace

import numpy as np

from dsm.arrays import Floats, group_means
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh
from dsm_viewer.app.scene import Modes
from dsm_viewer.app.scenes import mesh_scene, with_room

MOST_VERTICES = 8000  # With four modes, 0.5 MB of the page.
CELL_FACTOR = 1.1


def face_content(
    mean: Mesh, landmarks: Landmarks, modes: Floats, shares: Floats
) -> dict[str, object]:
    """The scene of a mean and its (k, v, 3) modes, for web/report-face.js."""
    if len(mean.vertices) > MOST_VERTICES:
        mean, modes = _coarser(mean, modes)
    scene = mesh_scene(mean, landmarks=landmarks)
    moves = Modes(modes, shares[: len(modes)]) if len(modes) else None
    return replace(scene, modes=moves, view=with_room(scene.view)).content()


def _coarser(mean: Mesh, modes: Floats) -> tuple[Mesh, Floats]:
    """Vertex clustering: each cell of a grid gives one vertex (Rossignac and Borrel 1993)."""
    side = np.sqrt(mean.areas().sum() / MOST_VERTICES)
    while True:
        cells = np.unique(np.floor(mean.vertices / side), axis=0, return_inverse=True)[1].ravel()
        if cells.max() < MOST_VERTICES:
            break
        side *= CELL_FACTOR
    triangles = cells[mean.triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    coarse = Mesh(group_means(cells, mean.vertices), triangles)
    return coarse, np.array([group_means(cells, mode) for mode in modes])
