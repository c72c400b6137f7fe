"""Shapes whose pictures are known."""

import numpy as np
import trimesh

from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh

FACE = Landmarks(
    ("exocanthion_r", "exocanthion_l", "nasion", "gnathion"),
    np.array([[-0.6, 0.0, 0.8], [0.6, 0.0, 0.8], [0.0, 0.6, 0.8], [0.0, -0.6, 0.8]]),
)


def ball(subdivisions=3):
    sphere = trimesh.creation.icosphere(subdivisions)
    return Mesh(sphere.vertices, sphere.faces)


def count_near(picture, colour):
    """How many pixels have the hue of `colour`, however they are shaded."""
    pixels = np.asarray(picture.convert("RGB"), dtype=float).reshape(-1, 3) + 1
    shares = pixels / pixels.sum(axis=1, keepdims=True)
    return int((np.abs(shares - np.divide(colour, sum(colour))).max(axis=1) < 0.05).sum())
