"""A sculpted head that varies with age, sex and identity, and a virtual scanner for it."""

from dsm.head.anatomy import CLICKED_LABELS, face_region
from dsm.head.expression import Expression, express
from dsm.head.outlines import feature_points
from dsm.head.scanner import VirtualScan, scan_head
from dsm.head.sculpture import Head, sculpt
from dsm.head.subject import Sex, Subject, draw_subject
from dsm.head.traits import TRAITS

__all__ = [
    "CLICKED_LABELS",
    "TRAITS",
    "Expression",
    "Head",
    "Sex",
    "Subject",
    "VirtualScan",
    "draw_subject",
    "express",
    "face_region",
    "feature_points",
    "scan_head",
    "sculpt",
]
