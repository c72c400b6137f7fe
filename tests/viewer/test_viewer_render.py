import numpy as np
import pytest

from dsm.surface.mesh import Mesh
from dsm_viewer.figures.palette import LANDMARK
from dsm_viewer.figures.render import render
from dsm_viewer.figures.view import View
from viewer.viewer_shapes import ball

VIEW = View(np.eye(3), np.zeros(3), 2.5)
SIZE = (120, 100)
SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
HALVES = np.array([[0, 1, 2], [0, 2, 3]])


def pixels(mesh, view=VIEW, **options):
    return np.asarray(render(mesh, view, SIZE, **options), dtype=int)


def test_a_spheres_silhouette_is_a_centred_disc_with_a_soft_edge():
    mesh = ball(4)
    ink = 1 - pixels(mesh, colours=np.zeros_like(mesh.vertices))[..., 0] / 255
    rows, columns = np.indices(ink.shape)
    radii = np.hypot(rows - 49.5, columns - 59.5)
    assert (ink[radii < 39] > 0.9).all()
    assert (ink[radii > 41] == 0).all()
    assert ((ink > 0.2) & (ink < 0.8)).sum() > 80


def test_x_is_to_the_right_and_y_is_up():
    rows, columns = np.nonzero(pixels(Mesh((SQUARE + 1) / 2, HALVES))[..., 0] < 255)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (10, 49, 60, 99)


@pytest.mark.parametrize("order", [1, -1])
def test_nearer_surfaces_hide_farther_ones(order):
    vertices = np.vstack([SQUARE, SQUARE / 2 + [0, 0, 0.1]])
    mesh = Mesh(vertices, np.vstack([HALVES, HALVES + 4])[::order])
    picture = pixels(mesh, colours=np.repeat([[255, 0, 0], [0, 0, 255]], 4, axis=0))
    assert picture[50, 60].argmax() == 2
    assert picture[20, 60].argmax() == 0


def test_shading_is_smooth_across_triangles():
    assert np.abs(pixels(ball(3)) - pixels(ball(5)))[25:75, 35:85].max() <= 4


@pytest.mark.parametrize("share", [0.5, 1.0])
def test_the_winding_does_not_change_the_picture(share):
    mesh = ball()
    flip = np.random.default_rng(0).random((len(mesh.triangles), 1)) < share
    flipped = Mesh(mesh.vertices, np.where(flip, mesh.triangles[:, ::-1], mesh.triangles))
    assert np.abs(pixels(flipped) - pixels(mesh)).max() <= 2


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_units_and_origin_do_not_change_the_picture(scale):
    mesh, shift = ball(), np.full(3, 1e6 * scale)
    moved = Mesh(mesh.vertices * scale + shift, mesh.triangles)
    assert np.abs(pixels(moved, View(np.eye(3), shift, 2.5 * scale)) - pixels(mesh)).max() <= 2


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_vertex_that_is_no_number_leaves_the_rest_alone(value):
    mesh = ball()
    vertices = mesh.vertices.copy()
    vertices[vertices[:, 2].argmin()] = value
    assert (pixels(Mesh(vertices, mesh.triangles)) == pixels(mesh)).all()


def test_only_points_in_sight_get_a_dot():
    assert tuple(pixels(ball(), points=np.array([[0.0, 0, 1]]))[50, 60]) == LANDMARK
    out_of_sight = np.array([[0, 0, -1], [9, 0, 0], [np.nan] * 3])
    assert (pixels(ball(), points=out_of_sight) == pixels(ball())).all()


def test_colours_that_do_not_match_the_vertices_are_refused():
    with pytest.raises(ValueError, match="colours"):
        pixels(Mesh(SQUARE, HALVES), colours=np.zeros((3, 3)))
