import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from dsm.pretrained.sculpted import make_face
from dsm.surface.closest import triangle_tree
from dsm.surface.mesh import Mesh
from dsm.surface.remesh import coarsen, fill_holes, remesh, split_long_edges
from dsm.surface.sampling import even_points, farthest_points
from dsm.surface.symmetry import mirror_plane
from dsm.surface.topology import border, edges, largest_piece, orient, weld
from specimens import bone, random_similarity, sheet, sphere


def side_lengths(mesh):
    return np.linalg.norm(np.subtract(*mesh.vertices[edges(mesh.triangles).T]), axis=1)


def test_a_sphere_has_its_area_radius_and_outward_normals():
    ball = sphere(4, 2.0)
    assert ball.vertex_areas().sum() == pytest.approx(16 * np.pi, rel=2e-3)
    assert ball.radius() == pytest.approx(2)
    assert_allclose(ball.normals(), ball.vertices / 2, atol=0.01)


def test_only_a_sheet_has_a_border():
    assert border(sheet(6)).sum() == 20
    assert not border(sphere()).any()


def test_welding_closes_a_soup_of_triangles():
    ball = sphere(2)
    corners = ball.vertices[ball.triangles].reshape(-1, 3)
    welded = weld(Mesh(corners, np.arange(len(corners)).reshape(-1, 3)))
    assert not border(welded).any()
    assert_allclose(welded.area_vectors(), ball.area_vectors())


@given(st.integers(0, 10**6), st.sampled_from([sphere(2), sheet(9)]))
def test_a_minority_of_turned_triangles_is_turned_back(seed, mesh):
    turned = np.random.default_rng(seed).random(len(mesh.triangles)) < 0.25
    mixed = Mesh(mesh.vertices, np.where(turned[:, None], mesh.triangles[:, ::-1], mesh.triangles))
    assert_allclose(orient(mixed).area_vectors(), mesh.area_vectors(), atol=1e-12)


def test_the_largest_piece_is_by_area():
    fine, wide = sheet(9), sheet(2, 5.0)
    both = Mesh(np.r_[fine.vertices, wide.vertices], np.r_[fine.triangles, wide.triangles + 81])
    assert np.flatnonzero(largest_piece(both)).tolist() == [81, 82, 83, 84]


def test_samples_are_spread_evenly():
    mesh = triangle_tree(sheet(40)).mesh
    points = even_points(mesh, 1600).interpolate(mesh.vertices)
    assert_allclose(np.histogram2d(*points.T[:2], 4, [(0, 1)] * 2)[0], 100, atol=8)
    assert pdist(points[farthest_points(points, 16)]).min() > 0.18


def test_a_remeshed_sphere_is_closed_and_even():
    new = remesh(sphere(3), 500)
    assert len(new.vertices) == 500
    assert len(new.triangles) == 2 * 500 - 4
    assert_allclose(np.linalg.norm(new.vertices, axis=1), 1, atol=0.01)
    assert side_lengths(new).std() < 0.25 * side_lengths(new).mean()
    assert (np.einsum("vd,vd->v", new.normals(), new.vertices) > 0.95).all()


def test_splitting_keeps_the_surface_whole():
    fine = split_long_edges(sphere(1, [3, 1, 1]), 0.3)
    assert side_lengths(fine).max() <= 0.3
    assert not border(fine).any()
    assert fine.areas().sum() == pytest.approx(sphere(1, [3, 1, 1]).areas().sum())


def test_coarsening_keeps_the_form():
    coarse = coarsen(sphere(5), 0.15)
    assert len(coarse.vertices) < 1000
    assert coarse.areas().sum() == pytest.approx(4 * np.pi, rel=0.03)


def test_a_hole_is_filled_and_the_rim_is_not():
    whole = sheet(11)
    holed = whole.select(np.arange(121) != 60)[0]
    filled = fill_holes(holed, 2.0)
    assert border(filled).sum() == 40
    assert_allclose(filled.area_vectors().sum(axis=0), [0, 0, 1], atol=1e-12)


def test_a_face_has_a_mirror_plane_in_any_pose_and_a_bone_has_none():
    face, pose = make_face(), random_similarity(np.random.default_rng(0))
    mirror = mirror_plane(face.with_vertices(pose(face.vertices)))
    misses = pose.inverse()(mirror(pose(face.vertices))) - face.vertices * [-1, 1, 1]
    assert np.abs(misses).max() < 0.5
    assert mirror_plane(bone(0)[0]) is None
