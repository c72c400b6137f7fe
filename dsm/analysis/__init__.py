"""Statistics of shapes in correspondence, in memory and in millimetres."""

from dsm.analysis.agreement import agreement
from dsm.analysis.alignment import Aligned, align_to, superimpose
from dsm.analysis.asymmetry import asymmetry, asymmetry_tests
from dsm.analysis.change import change
from dsm.analysis.classification import classify
from dsm.analysis.components import principal_components
from dsm.analysis.errors import AnalysisError, NotCovered
from dsm.analysis.measures import measure, measures_for
from dsm.analysis.mirror import label_twins, landmark_mirror, surface_mirror
from dsm.analysis.norms import fit_norms, nearest_normal, signature
from dsm.analysis.norms_file import read_norms
from dsm.analysis.regions import face_regions
from dsm.analysis.regression import compare, procrustes_anova, regress
from dsm.analysis.sample import Sample

__all__ = [
    "Aligned",
    "AnalysisError",
    "NotCovered",
    "Sample",
    "agreement",
    "align_to",
    "asymmetry",
    "asymmetry_tests",
    "change",
    "classify",
    "compare",
    "face_regions",
    "fit_norms",
    "label_twins",
    "landmark_mirror",
    "measure",
    "measures_for",
    "nearest_normal",
    "principal_components",
    "procrustes_anova",
    "read_norms",
    "regress",
    "signature",
    "superimpose",
    "surface_mirror",
]
