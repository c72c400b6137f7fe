import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from dsm.surface.mesh import Mesh
from dsm.surface.texture import Texture, Wrap

POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
TRIANGLES = np.array([[0, 1, 2], [0, 2, 3]])
PLACES = np.array(POINTS)[TRIANGLES, :2]
CORNERS = np.array([[0, 0, 0], [200, 0, 0], [200, 100, 0], [0, 100, 0]], np.uint8)


def test_colours_are_bilinear_in_each_triangles_own_image():
    random = np.random.default_rng(0)
    images = [random.integers(0, 256, (*shape, 3), np.uint8) for shape in ((7, 5), (4, 9))]
    mesh = Mesh(POINTS, TRIANGLES, texture=Texture(images, PLACES, [1, 0]))
    weights = random.dirichlet([1, 1, 1], 200)
    for triangle, image in enumerate(images[::-1]):
        u, v = (weights @ PLACES[triangle]).T
        at = (1 - v) * image.shape[0] - 0.5, u * image.shape[1] - 0.5
        expected = [
            map_coordinates(each, at, float, 1, "nearest") for each in image.transpose(2, 0, 1)
        ]
        found = mesh.colours_at(np.full(200, triangle), weights)
        np.testing.assert_allclose(found.T, expected, atol=0.501)


def test_vertex_colours_serve_where_there_is_no_texture():
    where = np.array([0, 1]), np.array([[0.5, 0.5, 0], [0, 0.5, 0.5]])
    half = Texture([np.full((1, 1, 3), 9, np.uint8)], PLACES, [0, -1])
    assert Mesh(POINTS, TRIANGLES).colours_at(*where) is None
    assert Mesh(POINTS, TRIANGLES, CORNERS).colours_at(*where).tolist() == [
        [100, 0, 0],
        [100, 100, 0],
    ]
    assert Mesh(POINTS, TRIANGLES, CORNERS, half).colours_at(*where).tolist() == [
        [9] * 3,
        [100, 100, 0],
    ]
    assert Mesh(POINTS, TRIANGLES, None, half).colours_at(*where).tolist() == [[9] * 3, [200] * 3]


@pytest.mark.parametrize(("wrap", "level"), [(Wrap.REPEAT, 0), (Wrap.CLAMP, 3), (Wrap.MIRROR, 3)])
def test_beyond_its_edge_an_image_follows_its_wrap(wrap, level):
    ramp = np.arange(4, dtype=np.uint8).repeat(3).reshape(1, 4, 3)
    texture = Texture([ramp], [[[1.125, 0], [1.625, 0], [0, 0]]], [0], ((wrap, wrap),))
    further = {Wrap.REPEAT: 2, Wrap.CLAMP: 3, Wrap.MIRROR: 1}[wrap]
    assert texture.colours_at(np.array([0, 0]), np.eye(3)[:2])[:, 0].tolist() == [level, further]


def test_a_texture_must_fit_its_mesh():
    image = np.zeros((1, 1, 3), np.uint8)
    with pytest.raises(ValueError, match="for 1 triangles"):
        Mesh(POINTS, TRIANGLES[:1], texture=Texture([image], PLACES, [0, 0]))
    with pytest.raises(ValueError, match="index the 1 images"):
        Texture([image], PLACES, [0, 1])
