import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh
from dsm_viewer.figures.view import MARGIN_SHARE, SIDE_DEGREES, front_view
from viewer.viewer_shapes import FACE, ball

POSES = Rotation.random(4, np.random.default_rng(0)).as_matrix()


@pytest.mark.parametrize("pose", POSES)
def test_face_landmarks_in_any_letter_case_recover_the_pose(pose):
    mesh = Mesh(ball().vertices @ pose + 500, ball().triangles)
    view = front_view(mesh, Landmarks([n.upper() for n in FACE.labels], FACE.points @ pose + 500))
    np.testing.assert_allclose(view.rotation, pose, atol=1e-9)
    np.testing.assert_allclose(view.centre, 500)


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("winding", [1, -1])
def test_an_unlabelled_dome_is_seen_from_outside_with_its_long_axis_upright(pose, winding):
    mesh = ball()
    cap = mesh.triangles[mesh.vertices[mesh.triangles, 2].min(axis=1) > 0]
    dome = Mesh(mesh.vertices * [1, 1.5, 1] @ pose, cap[:, ::winding])
    rotation = front_view(dome, Landmarks("abcd", FACE.points)).rotation
    assert rotation[2] @ pose[2] > 0.99
    assert abs(rotation[1] @ pose[1]) > 0.99
    assert np.linalg.det(rotation) == pytest.approx(1)


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_unplaced_or_coincident_landmarks_fall_back_on_the_surface(value):
    view = front_view(ball(), Landmarks(FACE.labels, np.full((4, 3), value)))
    np.testing.assert_array_equal(view.rotation, front_view(ball()).rotation)


def test_the_side_view_has_the_front_on_the_right():
    view = front_view(ball(), FACE).rotated(SIDE_DEGREES)
    np.testing.assert_allclose(view.rotation @ [0, 0, 1], [1, 0, 0], atol=1e-12)


def test_framing_fills_the_picture_and_ignores_strays():
    points = np.vstack([ball().vertices, [1e6, 0, 0], [np.nan] * 3])
    view = front_view(ball(), FACE).framing(points, aspect=0.5)
    assert view.extent == pytest.approx(4 * (1 + MARGIN_SHARE))
