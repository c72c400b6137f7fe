import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from dsm.arrays import lengths, unit
from dsm.head import CLICKED_LABELS, draw_subject, face_region, scan_head, sculpt
from dsm.head.remesh import twins
from dsm.surface.topology import edges


@pytest.fixture(scope="module")
def head():
    return sculpt(draw_subject(np.random.default_rng(0), age=30))


def scan(head, seed=0, **options):
    return scan_head(head, np.random.default_rng(seed), **options)


def facets(mesh):
    centres = mesh.vertices[mesh.triangles].mean(axis=1)
    return centres, unit(mesh.area_vectors())


def height_over_truth(result):
    centres, normals = facets(result.truth.mesh)
    nearest = KDTree(centres).query(result.mesh.vertices)[1]
    return ((result.mesh.vertices - centres[nearest]) * normals[nearest]).sum(axis=1)


def test_a_noiseless_scan_lies_on_the_true_head_and_faces_the_same_way(head):
    result = scan(head, noise_mm=0, any_pose=True)
    assert np.percentile(np.abs(height_over_truth(result)), 99) < 0.1
    (centres, normals), (true_centres, true_normals) = map(facets, (result.mesh, result.truth.mesh))
    nearest = KDTree(true_centres).query(centres)[1]
    assert ((normals * true_normals[nearest]).sum(axis=1) > 0).mean() > 0.995


def test_the_noise_is_as_large_as_asked(head):
    assert height_over_truth(scan(head, noise_mm=0.3)).std() == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize("age", [1, 12, 80])
def test_a_scan_is_one_sheet_that_covers_the_face_with_even_triangles(age):
    result = scan(sculpt(draw_subject(np.random.default_rng(age), age)), age)
    mesh, face = result.mesh, result.truth.mesh.vertices[face_region()]
    pairs = (3 * len(mesh.triangles) + (twins(mesh.triangles) < 0).sum()) // 2
    assert len(mesh.vertices) - pairs + len(mesh.triangles) == 1
    assert KDTree(mesh.vertices).query(face)[0].max() < 3.5

    on_face = KDTree(face).query(mesh.vertices)[0] < 1.5
    a, b = edges(mesh.triangles[on_face[mesh.triangles].all(axis=1)]).T
    spans = lengths(mesh.vertices[a] - mesh.vertices[b]).reshape(-1, 3)
    assert np.median(spans) == pytest.approx(2.0, rel=0.2)
    assert np.percentile(spans.max(axis=1) / spans.min(axis=1), 99) < 3


def test_a_seed_repeats_its_scan_and_another_meshes_afresh(head):
    np.testing.assert_array_equal(scan(head).mesh.vertices, scan(head).mesh.vertices)
    first, second = (scan(head, seed, noise_mm=0) for seed in (1, 2))
    from_nose = [
        np.sort(lengths(result.mesh.vertices - result.truth.landmarks.points[5]))[:20]
        for result in (first, second)
    ]
    assert np.abs(from_nose[0] - from_nose[1]).min() > 1e-6
    assert lengths(np.diff(first.mesh.vertices, axis=0)).mean() > 50


def test_the_truth_is_the_head_moved_rigidly(head):
    truth = scan(head, any_pose=True).truth
    np.testing.assert_allclose(pdist(truth.landmarks.points), pdist(head.landmarks.points))
    assert KDTree(truth.mesh.vertices).query(truth.landmarks.points)[0].max() < 1e-9


def test_scans_are_upright_unless_any_pose_is_asked_for(head):
    def uprightness(seed, any_pose):
        points = scan(head, seed, spacing_mm=8, any_pose=any_pose).truth.landmarks.points
        return unit(points[4] - points[9])[1]

    assert min(uprightness(seed, False) for seed in range(12)) > 0.9
    assert min(uprightness(seed, True) for seed in range(12)) < 0


def test_the_ten_landmarks_have_a_persons_clicking_error(head):
    results = [scan(head, seed, spacing_mm=8) for seed in range(15)]
    errors = [result.landmarks.points - result.truth.landmarks.points[:10] for result in results]
    assert results[0].landmarks.labels == CLICKED_LABELS
    assert np.std(errors) == pytest.approx(0.8, rel=0.15)


def test_a_dozen_coarse_scans_fit_in_four_megabytes_of_binary_ply():
    rng = np.random.default_rng(4)
    meshes = [scan_head(sculpt(draw_subject(rng)), rng, 2.5).mesh for _ in range(12)]
    assert sum(12 * len(mesh.vertices) + 13 * len(mesh.triangles) for mesh in meshes) < 4e6


@pytest.mark.parametrize("options", [{"spacing_mm": 0}, {"spacing_mm": 50}, {"noise_mm": -1}])
def test_impossible_settings_are_refused(head, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        scan(head, **options)
