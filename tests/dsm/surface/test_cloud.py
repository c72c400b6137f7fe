import numpy as np
import pytest

from dsm.arrays import dots, lengths, unit
from dsm.surface.cloud import reconstruct, triangulate
from dsm.surface.mesh import Mesh
from dsm.surface.planes import local_planes
from dsm.surface.topology import border, edges

HOLE = unit(np.array([0.5, 0, 1]))
HOLE_RADIUS = 0.3


def cloud(points, colours=None):
    return Mesh(points, np.empty((0, 3)), colours)


def dome(count=6000, noise=0.0):
    """Random points on the upper half of a unit sphere, which has a hole."""
    rng = np.random.default_rng(0)
    points = unit(rng.normal(size=(count, 3)))
    points[:, 2] = np.abs(points[:, 2])
    points = points[lengths(points - HOLE) > HOLE_RADIUS]
    return points + rng.normal(0, noise, points.shape)


def assert_is_the_dome(mesh, noise=1e-9):
    used = mesh.vertex_areas() > 0
    points, is_border = mesh.vertices[used], border(mesh)[used]
    assert np.quantile(np.abs(lengths(points) - 1), 0.99) < 3 * noise
    assert np.mean(dots(mesh.normals()[used], points) > 0.8) > 0.98
    assert mesh.areas().sum() == pytest.approx(np.pi * (2 - HOLE_RADIUS**2), rel=0.1)
    assert len(np.unique(edges(mesh.triangles), axis=0)) == mesh.triangles.size  # Wound one way.
    at_rim, at_hole = points[:, 2] < 0.15, lengths(points - HOLE) < HOLE_RADIUS + 0.15
    assert is_border[~at_rim & ~at_hole].mean() < 0.01
    assert is_border[at_rim].sum() > 30 and is_border[at_hole].sum() > 12


@pytest.mark.parametrize(("count", "noise"), [(6000, 1e-9), (6000, 0.005), (30000, 0.015)])
def test_a_cloud_becomes_its_surface_with_borders_only_at_its_rim_and_hole(count, noise):
    assert_is_the_dome(triangulate(cloud(dome(count, noise))), noise)


def test_strays_repeats_and_points_that_are_not_finite_go_unused():
    fog = np.random.default_rng(1).uniform(-3, 3, (400, 3))
    odd = [[np.nan, 0, 0], [np.inf, 1, 1], [1e300, 0, 0], [3e38, 3e38, 3e38], *500 * [[0, 0, 0]]]
    points = np.r_[odd, dome(), fog, dome()]
    given = cloud(points, np.zeros(points.shape, np.uint8))
    mesh = triangulate(given)
    assert mesh.vertices is given.vertices and mesh.colours is given.colours
    assert_is_the_dome(mesh)


@pytest.mark.parametrize("wild", [*(1e300 * np.eye(3)), *(-1e300 * np.eye(3))])
def test_one_corrupt_point_does_not_turn_the_surface_inside_out(wild):
    points = np.r_[dome(2000), [wild]]
    mesh = triangulate(cloud(points))
    assert np.median(dots(mesh.normals()[:-1], points[:-1])) > 0.9


def test_density_may_vary_twentyfold():
    points = dome(60000)
    keep = (points[:, 1] > 0) | (np.arange(len(points)) % 20 == 0)
    assert_is_the_dome(triangulate(cloud(points[keep])))


def test_a_very_dense_cloud_is_thinned(monkeypatch):
    monkeypatch.setattr("dsm.surface.cloud.MOST_POINTS", 5000)
    mesh = triangulate(cloud(dome(50000)))
    assert len(np.unique(mesh.triangles)) <= 5000
    assert_is_the_dome(mesh)


@pytest.mark.parametrize("scale", [2.0**-27, 2.0**27])
def test_scale_and_position_change_nothing(scale):
    moved = triangulate(cloud((dome(2000) + 1000) * scale))
    assert (moved.triangles == triangulate(cloud(dome(2000))).triangles).all()


def test_a_flat_grid_is_covered_exactly_once():
    mesh = triangulate(cloud(np.mgrid[:30, :30, :1].reshape(3, -1).T))
    assert mesh.areas().sum() == pytest.approx(29**2, rel=0.005)
    assert abs(mesh.area_vectors().sum()) == pytest.approx(mesh.areas().sum())
    assert not border(mesh).reshape(30, 30)[2:-2, 2:-2].any()


@pytest.mark.parametrize(
    "points", [np.empty((0, 3)), np.eye(3), np.ones((99, 3)), np.outer(range(999), [1, 2, 3])]
)
def test_points_that_are_no_surface_get_no_triangles(points):
    assert triangulate(cloud(points)).triangles.shape == (0, 3)


def test_open3d_gives_an_open_coloured_surface_on_new_vertices():
    pytest.importorskip("open3d", exc_type=ImportError)
    points = dome(noise=0.003)
    mesh = reconstruct(cloud(points * 100 + 1e6, np.full(points.shape, 77, np.uint8)))
    assert (mesh.colours == 77).all()
    assert_is_the_dome(mesh.with_vertices((mesh.vertices - 1e6) / 100), 0.003)


@pytest.mark.parametrize("thickness", [1, 1e-3, 0])
def test_local_planes_agree_with_lapack(thickness):
    rng = np.random.default_rng(0)
    points = (
        rng.normal(size=(500, 3)) * [2, 1, thickness] @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    )
    near = rng.integers(500, size=(200, 18))
    planes = local_planes(points, near)
    variances, axes = np.linalg.eigh([np.cov(points[row].T, bias=True) for row in near])
    assert np.allclose(planes.spreads**2, variances, atol=1e-9)
    assert np.allclose(np.abs(dots(planes.normals, axes[:, :, 0])), 1)
