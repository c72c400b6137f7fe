"""Procrustes and PCA against the results of R's shapes and geomorph, and Stegmann's hands."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dsm.shape import centroid_size, generalised_procrustes, pca, tangent_projection


def specimens(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, 2:].reshape(int(table[:, 0].max()), int(table[:, 1].max()), -1)


@pytest.mark.parametrize("name", ["gorf", "gorm", "macf", "macm"])
def test_the_tables_of_shapes_are_reproduced(shared, name):
    folder = shared / "data/reference/shapes"
    expected = json.loads((folder / "procGPA_results.json").read_text())[name]
    shapes = specimens(folder / f"{name}.csv")
    assert_allclose([centroid_size(s) for s in shapes], expected["centroid_size"], rtol=1e-8)

    scaled = generalised_procrustes(shapes, scale=True)
    cosines = [np.vdot(s, scaled.mean) / centroid_size(s) for s in scaled.shapes]
    rho = np.arccos(np.array(cosines) / centroid_size(scaled.mean))
    assert_allclose(rho, expected["rho_to_mean"], atol=1e-6)
    assert_allclose(100 * pca(scaled.shapes).shares[:5], expected["percent_residual"], atol=1e-4)
    tangent = pca(tangent_projection(scaled, orthogonal=True))
    assert_allclose(100 * tangent.shares[:5], expected["percent_partial_tangent"], atol=1e-4)

    sized = pca(generalised_procrustes(shapes).shapes)
    assert_allclose(100 * sized.shares[:5], expected["percent_noscale"], atol=1e-4)
    assert_allclose(sized.deviations[:5], expected["pcasd_noscale"], rtol=1e-6)


def test_the_eigenvalues_of_geomorph_are_reproduced(shared):
    folder = shared / "data/reference/geomorph"
    lines = (folder / "plethspecies_PCA_printed.txt").read_text().splitlines()
    expected = [float(v) for line in lines if "Eigenvalues" in line for v in line.split()[2:]]
    alignment = generalised_procrustes(specimens(folder / "plethspecies.csv"), scale=True)
    model = pca(tangent_projection(alignment, orthogonal=True) / centroid_size(alignment.mean))
    assert_allclose(model.variances, expected, rtol=1e-4)


def test_the_variance_of_the_hands_is_reproduced(shared):
    hands = np.loadtxt(shared / "data/images/imm-hands/shapes.txt").reshape(2, 56, 40).T
    model = pca(tangent_projection(generalised_procrustes(hands, scale=True)))
    assert_allclose(100 * model.shares[:5], [66.28, 17.56, 7.85, 2.33, 1.92], atol=0.005)
