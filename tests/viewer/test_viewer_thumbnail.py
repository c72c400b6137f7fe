from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from dsm.surface.mesh import Mesh
from dsm_viewer.figures.palette import DISTANCE_RAMP, FILLED_IN, LANDMARK
from dsm_viewer.figures.thumbnail import MAX_BYTES, PANEL_PIXELS, THUMBNAIL_PIXELS, fit_thumbnail
from viewer.viewer_shapes import FACE, ball, count_near


def panels(file):
    picture, (width, height) = Image.open(BytesIO(file)), PANEL_PIXELS
    return [picture.crop((left, 0, left + width, height)) for left in (0, width)]


def test_a_good_fit_has_dots_on_the_scan_and_no_tint():
    scan, fit = panels(fit_thumbnail(ball(), ball(), FACE))
    assert count_near(scan, LANDMARK) > 20
    assert all(count_near(fit, colour) == 0 for colour in (LANDMARK, FILLED_IN, DISTANCE_RAMP[-1]))


def test_distant_and_filled_in_parts_are_tinted_on_the_registered_surface():
    mesh = ball()
    x = mesh.vertices[:, 0]
    distances = np.where(np.abs(x) > 0.4, 5.0, 0.0)
    scan, fit = panels(fit_thumbnail(mesh, mesh, FACE, distances, seen=x < 0.4))
    for colour in (FILLED_IN, DISTANCE_RAMP[-1]):
        assert count_near(fit, colour) > 3000
        assert count_near(scan, colour) < 100


def test_even_a_picture_of_noise_keeps_to_the_size_budget():
    rng, mesh = np.random.default_rng(0), ball(5)
    count = len(mesh.vertices)
    rough = Mesh(mesh.vertices + rng.normal(0, 0.02, (count, 3)), mesh.triangles)
    file = fit_thumbnail(rough, rough, FACE, 4 * rng.random(count), rng.random(count) < 0.5)
    assert len(file) <= MAX_BYTES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "scan",
    [
        ball(),
        Mesh(np.empty((0, 3)), np.empty((0, 3))),
        Mesh(np.eye(3), np.empty((0, 3))),
        Mesh(np.zeros((3, 3)), [[0, 1, 2]]),
        Mesh(np.full((3, 3), np.nan), [[0, 1, 2]]),
        Mesh(np.vstack([ball().vertices[:-1], [1e300] * 3]), ball().triangles),
    ],
    ids=["ball", "empty", "points", "collapsed", "not finite", "spike"],
)
def test_any_scan_that_failed_gets_a_picture(scan):
    assert Image.open(BytesIO(fit_thumbnail(scan))).size == THUMBNAIL_PIXELS
