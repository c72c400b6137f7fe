from dataclasses import replace

import numpy as np
import pytest

import dsm
from dsm.surface.texture import Texture
from specimens import head_scan, landmark_error, sphere


@pytest.fixture(scope="module")
def head():
    return head_scan(0, age=30, any_pose=False)


@pytest.fixture(scope="module")
def image(head):
    """The head as an exporter with one axis reversed saves it, with its correct landmarks."""
    mesh = dsm.Mesh(head.mesh.vertices * [1, 1, -1], head.mesh.triangles[:, ::-1])
    return mesh, dsm.Landmarks(head.landmarks.labels, head.landmarks.points * [1, 1, -1])


@pytest.mark.parametrize("labels", [None, ("exocanthion_r", "exocanthion_l", "subnasale")])
def test_both_causes_of_mirrored_landmarks_are_named(image, labels):
    mesh, marks = image
    result = dsm.fit(mesh, landmarks=marks.select(labels or marks.labels))
    assert result.status == "check"
    assert "scan is a mirror image, which --mirror" in result.reason
    assert "landmarks are mirrored" in result.reason


def test_mirror_gives_the_anatomy_in_coordinates_with_x_negated(head, image):
    result = dsm.fit(image[0], landmarks=image[1], mirror=True)
    truth = head.truth.landmarks
    assert result.status == "ok"
    turned = dsm.Landmarks(truth.labels, truth.points * [-1, 1, -1])
    assert landmark_error(result.landmarks, turned) < 2
    plain = dsm.fit(head.mesh, landmarks=head.landmarks)
    assert np.abs(result.coefficients - plain.coefficients).max() < 0.1


def test_a_reflected_mesh_faces_outward_and_keeps_its_texture():
    ball, rng = sphere(1), np.random.default_rng(0)
    count = len(ball.triangles)
    picture = rng.integers(256, size=(8, 8, 3), dtype=np.uint8)
    ball = replace(ball, texture=Texture([picture], rng.random((count, 3, 2)), np.zeros(count)))
    image = dsm.Scan(ball).mirrored().mesh()
    assert np.allclose(image.normals(), ball.normals() * [-1, 1, 1])
    every, weights = np.arange(count), np.tile([0.75, 0.25, 0], (count, 1))
    assert (image.colours_at(every, weights[:, ::-1]) == ball.colours_at(every, weights)).all()
