import numpy as np
import pytest
import trimesh

import dsm
from dsm.fitting.prepare import prepare
from dsm.fitting.settings import DEFAULT
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh
from specimens import head_scan, landmark_error, random_similarity, sheet, sphere

MOST_TRIANGLES = DEFAULT.preparation.most_triangles


@pytest.fixture(scope="module")
def coarse():
    return head_scan(0, age=30, any_pose=False).mesh


@pytest.fixture(scope="module")
def plain(coarse):
    return dsm.fit(coarse)


@pytest.fixture(scope="module")
def fine(coarse):
    vertices, triangles = coarse.vertices, coarse.triangles
    while len(triangles) <= 2 * MOST_TRIANGLES:
        vertices, triangles = trimesh.remesh.subdivide(vertices, triangles)
    return Mesh(vertices, triangles)


def gap(result, surface):
    return closest_points(surface, result.mesh.vertices[result.seen]).distances.mean()


@pytest.mark.parametrize("how", ["plain", "noisy", "inside out", "mixed winding", "soup", "junk"])
def test_a_very_fine_scan_is_clustered_and_fits_as_its_surface_does(coarse, fine, plain, how):
    v, t = fine.vertices, fine.triangles
    junk = np.r_[v, [[np.nan] * 3, [np.inf, 0, 0], [1e30, 0, 0]]]
    mesh = {
        "plain": lambda: fine,
        "noisy": lambda: Mesh(v + np.random.default_rng(0).normal(0, 0.08, v.shape), t),
        "inside out": lambda: Mesh(v, t[:, ::-1]),
        "mixed winding": lambda: Mesh(v, np.where(v[t[:, 0], :1] > 20, t[:, ::-1], t)),
        "soup": lambda: Mesh(v[t].reshape(-1, 3), np.arange(t.size).reshape(-1, 3)),
        "junk": lambda: Mesh(junk, np.r_[t, [[0, 1, len(v)], [4, 5, len(v) + 1]]]),
    }[how]()
    surface = prepare(mesh)
    result = dsm.Fitter(dsm.load_model()).register(surface, dsm.Scan(mesh))
    assert len(surface.areas) < len(t) / 2
    assert result.status == "ok"
    assert landmark_error(result.landmarks, plain.landmarks) < 0.3
    assert result.coverage > plain.coverage - 0.01
    assert gap(result, coarse) < gap(plain, coarse) + 0.02


def test_noise_as_large_as_the_triangles_is_evened_out(fine, plain):
    noise = np.random.default_rng(0).normal(0, 0.3, fine.vertices.shape)
    result = dsm.fit(fine.with_vertices(fine.vertices + noise))
    assert result.status == "ok"
    assert landmark_error(result.landmarks, plain.landmarks) < 1


@pytest.mark.parametrize("method", ["default", "classic"])
def test_a_face_keeps_its_detail_when_most_of_the_scan_is_something_else(coarse, fine, method):
    wall = sheet(500, width=900.0)
    vertices = np.r_[fine.vertices, wall.vertices + fine.vertices.min(axis=0) - [400, 400, 100]]
    mesh = Mesh(vertices, np.r_[fine.triangles, wall.triangles + len(fine.vertices)][:, ::-1])
    surface = prepare(mesh)
    fitter = dsm.Fitter(dsm.load_model(), method)
    result, plain = fitter.register(surface, dsm.Scan(mesh, units="mm")), fitter.fit(coarse)
    assert surface.cell > 2.5
    assert landmark_error(result.landmarks, plain.landmarks) < 0.4
    assert gap(result, coarse) < gap(plain, coarse) + 0.02


def test_the_two_sides_of_a_thin_plate_are_not_clustered():
    ball = sphere(6)
    vertices, triangles = ball.vertices, ball.triangles
    while len(triangles) <= MOST_TRIANGLES:
        vertices, triangles = trimesh.remesh.subdivide(vertices, triangles)
    pose = random_similarity(np.random.default_rng(0))
    thin, thick = (prepare(Mesh(pose(vertices * [60, 60, z]), triangles)) for z in (0.1, 30))
    assert len(thin.areas) == len(triangles) > 2 * len(thick.areas)
