"""A similarity transform, linearised: three terms each of rotation and translation, then scale."""

import numpy as np
from scipy.spatial.transform import Rotation

from dsm.arrays import Floats
from dsm.shape import Similarity

POSE_TERMS = 7
MOST_LOG_SCALE = 0.3  # in one update


def pose_rows(points: Floats, directions: Floats) -> Floats:
    """How far (..., 3) points move along their directions, for each of the pose's terms."""
    along = np.einsum("...d,...d->...", points, directions)[..., None]
    return np.concatenate([np.cross(points, directions), directions, along], axis=-1)


def pose_jacobian(points: Floats) -> Floats:
    """The (..., 3, 7) displacements of points for each of the pose's terms."""
    return pose_rows(*np.broadcast_arrays(points[..., None, :], np.eye(3)))


def updated_pose(pose: Similarity, terms: Floats) -> Similarity:
    """The pose after a small rotation, translation and scaling in the model's frame."""
    rotation = Rotation.from_rotvec(terms[:3]).as_matrix()
    scale = float(np.exp(np.clip(terms[6], -MOST_LOG_SCALE, MOST_LOG_SCALE)))
    return pose.after(Similarity(rotation, scale, terms[3:6]))
