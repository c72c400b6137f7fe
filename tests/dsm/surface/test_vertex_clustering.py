import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from dsm.arrays import lengths
from dsm.surface.closest import closest_points
from dsm.surface.clustering import cluster_vertices
from dsm.surface.mesh import Mesh
from dsm.surface.topology import border
from specimens import random_similarity, sheet, sphere


@given(st.integers(0, 1000), st.floats(0.05, 0.4), st.sampled_from([1e-8, 1.0, 1e8]))
def test_a_ball_of_loose_triangles_merges_into_a_closed_ball(seed, side, scale):
    ball, pose = sphere(3), random_similarity(np.random.default_rng(seed), scale=False)
    corners = scale * pose(ball.vertices)[ball.triangles].reshape(-1, 3)
    merged = cluster_vertices(Mesh(corners, np.arange(len(corners)).reshape(-1, 3)), side * scale)
    outward = merged.vertices / scale - pose.translation
    assert not border(merged).any()
    assert_allclose(lengths(outward), 1, atol=side**2 / 2)
    volume = np.vdot(outward[merged.triangles[:, 0]], merged.area_vectors()) / scale**2 / 3
    assert_allclose(volume, 4 / 3 * np.pi, rtol=0.02 + side**2)


def test_colours_stay_where_they_were():
    flat = sheet(100, width=255.0)
    merged = cluster_vertices(
        Mesh(flat.vertices, flat.triangles, flat.vertices.astype(np.uint8)), 10
    )
    assert_allclose(merged.colours, merged.vertices, atol=1.5)


def test_stray_vertices_stay_as_they_are_and_move_no_other():
    flat, strays = sheet(50), np.array([[np.nan, 0, 0], [np.inf, 0, 0], [1e30, 0, 0], [0, 1e6, 0]])
    merged = cluster_vertices(Mesh(np.r_[flat.vertices, strays], flat.triangles), 0.1)
    assert_array_equal(merged.vertices[:4], strays)
    assert closest_points(flat, merged.vertices[4:]).distances.max() < 1e-12


def test_only_the_vertices_to_keep_remain():
    flat = sheet(101)
    merged = cluster_vertices(flat, 0.02, flat.vertices[:, 0] < 0.5)
    assert merged.vertices[:, 0].max() < 0.5
    assert 0.45 < merged.areas().sum() < 0.5
