"""Shape statistics in any dimension, for scans and images alike."""

from dsm.shape.limits import limit_each, limit_length
from dsm.shape.model import ShapeModel, pca
from dsm.shape.procrustes import (
    Alignment,
    Similarity,
    centroid_size,
    generalised_procrustes,
    procrustes,
    tangent_projection,
)
from dsm.shape.quality import Quality, quality
from dsm.shape.spline import ThinPlateSpline, thin_plate_spline

__all__ = [
    "Alignment",
    "Quality",
    "ShapeModel",
    "Similarity",
    "ThinPlateSpline",
    "centroid_size",
    "generalised_procrustes",
    "limit_each",
    "limit_length",
    "pca",
    "procrustes",
    "quality",
    "tangent_projection",
    "thin_plate_spline",
]
