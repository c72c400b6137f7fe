"""A sculpted head that varies with age, sex, identity and expression, its paint, and a scanner."""

from dsm.head.anatomy import CLICKED_LABELS, face_region
from dsm.head.expression import Expression, express
from dsm.head.outlines import feature_points
from dsm.head.paint.face import paint_head
from dsm.head.paint.palette import Palette, draw_palette
from dsm.head.scanner import VirtualScan, scan_head
from dsm.head.sculpture import Head, sculpt
from dsm.head.subject import Sex, Subject, draw_subject
from dsm.head.traits import TRAITS

__all__ = [
    "CLICKED_LABELS",
    "TRAITS",
    "Expression",
    "Head",
    "Palette",
    "Sex",
    "Subject",
    "VirtualScan",
    "draw_palette",
    "draw_subject",
    "express",
    "face_region",
    "feature_points",
    "paint_head",
    "scan_head",
    "sculpt",
]
