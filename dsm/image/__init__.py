"""Shapes in pictures: curves that find outlines, and models that place landmarks.

Points are (x, y), counted from 0 at the centre of the top left pixel.
"""

from dsm.image.cartoon import Cartoon, draw_face
from dsm.image.contours.dynamics import ContourState, DynamicContour, dynamic_contour
from dsm.image.contours.features import edge_map, gradient_vector_flow, line_map
from dsm.image.contours.level_sets import (
    Segmentation,
    geodesic_level_set,
    prior_level_set,
    region_level_set,
)
from dsm.image.contours.snakes import snake
from dsm.image.contours.templates import TemplateMatch, circle, ellipse, match_template
from dsm.image.frame import learn_shape_model
from dsm.image.image_file import IMAGE_SUFFIXES, image_size, read_image
from dsm.image.models.aam import ActiveAppearance
from dsm.image.models.appearance import AppearanceModel
from dsm.image.models.classifier import (
    Classifier,
    learn_classifier,
    leave_people_out,
    shape_parameters,
)
from dsm.image.models.correspondence import Correspondence, by_arc_length, by_description_length
from dsm.image.models.fitting import ImageFit, fit, likeness, track
from dsm.image.models.model import ImageModel, train
from dsm.image.models.model_file import load_model, save_model
from dsm.image.outline import fill, resample_outline
from dsm.image.search import Search

__all__ = [
    "IMAGE_SUFFIXES",
    "ActiveAppearance",
    "AppearanceModel",
    "Cartoon",
    "Classifier",
    "ContourState",
    "Correspondence",
    "DynamicContour",
    "ImageFit",
    "ImageModel",
    "Search",
    "Segmentation",
    "TemplateMatch",
    "by_arc_length",
    "by_description_length",
    "circle",
    "draw_face",
    "dynamic_contour",
    "edge_map",
    "ellipse",
    "fill",
    "fit",
    "geodesic_level_set",
    "gradient_vector_flow",
    "image_size",
    "learn_classifier",
    "learn_shape_model",
    "leave_people_out",
    "likeness",
    "line_map",
    "load_model",
    "match_template",
    "prior_level_set",
    "read_image",
    "region_level_set",
    "resample_outline",
    "save_model",
    "shape_parameters",
    "snake",
    "track",
    "train",
]
