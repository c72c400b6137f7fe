import numpy as np
import pytest
from numpy.testing import assert_allclose

import dsm
from dsm.building import classic
from dsm.errors import BuildError
from dsm.fitting.classic import fit_classic, icp
from dsm.shape import Similarity, limit_each, limit_length, procrustes
from dsm.surface.closest import closest_points, triangle_tree
from dsm.surface.remesh import remesh
from specimens import bone, head_scan, landmark_error, random_similarity, sheet


@pytest.fixture(scope="module")
def bones():
    meshes, marks = zip(*map(bone, range(12)), strict=True)
    return classic.build_classic(meshes, marks, remesh(meshes[0], 1500), marks[0])


def test_resampling_an_affine_copy_gives_the_true_correspondence():
    mesh, marks = bone(0)
    linear = np.eye(3) + np.random.default_rng(0).normal(0, 0.2, (3, 3))
    copy = mesh.with_vertices(mesh.vertices @ linear)
    warped = classic.warp_onto_mean(copy, marks.points @ linear, marks.points)
    points, distances = classic.resample(mesh, warped, copy)
    assert_allclose(points, copy.vertices, atol=1e-6)
    assert distances.max() < 1e-6


def test_a_vertex_goes_if_any_scan_is_far_from_it():
    base, distances = sheet(4), np.zeros((3, 16))
    distances[1, 0] = distances[2, 15] = 1
    trimmed, kept = classic.trim(base, distances)
    assert kept.tolist() == list(range(1, 15))
    assert_allclose(trimmed.vertices, base.vertices[kept])
    with pytest.raises(BuildError, match="share no surface"):
        classic.trim(base, distances + 1)


def test_a_missing_landmark_is_named():
    marks = bone(0)[1]
    with pytest.raises(BuildError, match="2 lacks the landmark b"):
        classic.landmark_configurations([marks, marks.select("acdef")], marks.labels)


def test_icp_undoes_a_small_motion():
    mesh = bone(0)[0]
    moved = mesh.vertices + np.array([0.05, -0.1, 0.05])
    assert np.abs(icp(moved, triangle_tree(mesh)) - mesh.vertices).max() < 0.01


@pytest.mark.parametrize("limit", [limit_each, limit_length])
def test_the_nine_steps_recover_an_instance_and_stop_at_the_limit(bones, limit):
    model, mean, _ = bones
    pose, b = random_similarity(np.random.default_rng(0), scale=False), np.zeros(len(model.modes))
    b[:3] = 1.5, -1, 0.5
    target = mean.with_vertices(pose(model.instance(b)))
    result = fit_classic(model, triangle_tree(target), pose, limit)
    assert result.converged
    assert np.linalg.norm(result.vertices - target.vertices, axis=1).mean() < 0.03

    beyond = triangle_tree(mean.with_vertices(model.instance([0, 8])))
    found = fit_classic(model, beyond, Similarity(np.eye(3), 1, np.zeros(3)), limit).coefficients
    assert_allclose(limit(found), found)
    assert not np.allclose(limit(1.01 * found), 1.01 * found)


def test_heads_are_built_and_fitted_with_no_base_mesh():
    scans = [head_scan(seed, 20 + seed, any_pose=False) for seed in range(20, 28)]
    built = dsm.build([dsm.Scan(s.mesh, s.landmarks) for s in scans], method="classic", jobs=1)
    assert not built.failures
    assert 5000 < len(built.model.mean.vertices) <= 7000
    for index, scan in enumerate(scans):
        on_skin = closest_points(scan.mesh, scan.landmarks.points).points
        assert np.linalg.norm(built.fits[index].landmarks.points - on_skin, axis=1).mean() < 0.5
    aligned = [
        procrustes(f.mesh.vertices, built.model.shape.mean)(f.mesh.vertices)
        for f in built.fits.values()
    ]
    assert_allclose(np.mean(aligned, axis=0), built.model.shape.mean, atol=1e-3)

    unseen = head_scan(30, 30)
    result = dsm.fit(unseen.mesh, built.model, method="classic")
    assert result.status != "failed"
    assert landmark_error(result.landmarks, unseen.truth.landmarks) < 4
