import numpy as np

from dsm.image import learn_shape_model
from dsm_viewer.figures.image_modes import CELL_PIXELS, HEADING_PIXELS, shape_modes
from dsm_viewer.figures.overlay import WARNING, overlay


def test_a_dot_is_drawn_on_its_pixels_centre():
    picture = np.asarray(overlay(np.zeros((32, 64), np.uint8), np.array([[20.0, 10]])))
    assert np.allclose(np.argwhere(picture[..., 0] > 128).mean(axis=0), [104.5, 204.5], atol=0.6)


def test_a_dim_sixteen_bit_picture_is_visible_above_its_warning():
    picture = overlay(np.arange(1600, dtype=np.uint16).reshape(40, 40), warning="Check")
    assert picture.getpixel((635, 635))[0] > 240
    assert picture.getpixel((0, picture.height - 1)) == WARNING


def test_a_model_with_few_modes_gets_a_row_for_each():
    model = learn_shape_model(np.random.default_rng(0).normal(size=(3, 6, 2)))
    assert shape_modes(model, 9).height == HEADING_PIXELS[1] + 2 * CELL_PIXELS
