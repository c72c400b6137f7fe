"""Statistics of shapes in correspondence, in memory and in millimetres.

Shapes of arrays use s for scans, v for vertices and d for the dimension, 2 or 3.
"""

from dsm.analysis.agreement import Agreement, agreement
from dsm.analysis.alignment import Aligned, align_to, superimpose
from dsm.analysis.asymmetry import Asymmetry, AsymmetryTests, asymmetry, asymmetry_tests
from dsm.analysis.change import Change, change
from dsm.analysis.classification import Classification, classify
from dsm.analysis.components import Components, principal_components
from dsm.analysis.curves import Cohort, Curves, Expected
from dsm.analysis.errors import AnalysisError, NotCovered
from dsm.analysis.formula import Term
from dsm.analysis.measures import Measure, measure, measures_for
from dsm.analysis.mirror import Mirror, label_twins, landmark_mirror, surface_mirror
from dsm.analysis.norms import Controls, Norms, Signature, fit_norms, nearest_normal, signature
from dsm.analysis.norms_file import SharedNorms, read_norms
from dsm.analysis.regions import face_regions
from dsm.analysis.regression import Comparison, Effect, compare, procrustes_anova, regress
from dsm.analysis.roc import Roc
from dsm.analysis.sample import Sample
from dsm.analysis.shape_test import ShapeTest
from dsm.analysis.similarity import SignatureGraph, signature_graph
from dsm.analysis.vertex_test import VertexTest

__all__ = [
    "Agreement",
    "Aligned",
    "AnalysisError",
    "Asymmetry",
    "AsymmetryTests",
    "Change",
    "Classification",
    "Cohort",
    "Comparison",
    "Components",
    "Controls",
    "Curves",
    "Effect",
    "Expected",
    "Measure",
    "Mirror",
    "Norms",
    "NotCovered",
    "Roc",
    "Sample",
    "ShapeTest",
    "SharedNorms",
    "Signature",
    "SignatureGraph",
    "Term",
    "VertexTest",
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
    "signature_graph",
    "superimpose",
    "surface_mirror",
]
