import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import dsm
from dsm.surface.closest import closest_points, triangle_tree
from dsm.surface.mesh import Mesh
from dsm.surface.rays import crossings
from specimens import head_scan, landmark_error, sheet, shell, sphere, together


@pytest.fixture(scope="module")
def adult():
    return head_scan(0, age=30, any_pose=False)


@pytest.fixture(scope="module")
def plain(adult):
    return dsm.fit(adult.mesh)


def moved(mesh, translation, degrees=(0, 0, 0)):
    rotation = Rotation.from_euler("xyz", degrees, degrees=True)
    return mesh.with_vertices(rotation.apply(mesh.vertices) + translation)


def room(head, boxes=0):
    """A head before a wall and above a floor, among furniture, all in metres."""
    rng, wall = np.random.default_rng(0), sheet(40, 3000.0)
    parts = [head, moved(wall, [-1500, -1200, -400]), moved(wall, [-1500, -1200, -400], (90, 0, 0))]
    for _ in range(boxes):
        box = trimesh.creation.box(rng.uniform(100, 400, 3)).subdivide_to_size(25)
        place = [rng.choice([-1, 1]) * rng.uniform(500, 1400), rng.uniform(-1000, 1000), 500]
        parts.append(moved(Mesh(box.vertices, box.faces), place, rng.uniform(0, 90, 3)))
    scene = together(*parts)
    return scene.with_vertices(scene.vertices / 1000)


def depth(result, plain):
    return closest_points(plain.mesh, result.mesh.vertices).distances.mean()


@pytest.mark.parametrize(("thickness", "closed"), [(0, False), (0.2, True), (1, False), (8, True)])
def test_a_shell_of_any_thickness_is_fitted_on_its_outer_skin(adult, plain, thickness, closed):
    result = dsm.fit(shell(adult.mesh, thickness, closed))
    assert result.status == "ok"
    assert result.coverage > 0.98
    assert depth(result, plain) < 0.03
    assert landmark_error(result.landmarks, plain.landmarks) < 0.3


def test_the_outer_skin_is_taken_whatever_its_winding_or_landmarks(adult, plain):
    both = shell(adult.mesh, 3, closed=False)
    turned = Mesh(both.vertices, both.triangles[:, ::-1])
    alike = Mesh(both.vertices, np.sort(both.triangles, axis=1))
    for result in dsm.fit(turned, landmarks=adult.landmarks), dsm.fit(alike):
        assert result.status == "ok"
        assert closest_points(adult.mesh, result.mesh.vertices).distances.mean() < 0.1


def test_two_faces_are_named_unless_landmarks_choose_one(adult):
    child = head_scan(1, 1, any_pose=False)
    both = together(moved(adult.mesh, [170, 80, -20], (0, -20, 15)), child.mesh)
    result = dsm.fit(both)
    assert result.status == "check"
    is_child = landmark_error(result.landmarks, child.truth.landmarks) < 3
    assert "two faces" in result.reason
    assert ("smaller" if is_child else "larger") in result.reason
    chosen = dsm.fit(both, landmarks=child.landmarks)
    assert chosen.status == "ok"
    assert landmark_error(chosen.landmarks, child.truth.landmarks) < 2


def test_a_head_in_a_furnished_room_fits_in_its_true_units(adult, plain):
    result = dsm.fit(room(adult.mesh, boxes=8))
    assert (result.status, result.units) == ("ok", "m")
    assert np.linalg.norm(result.vertices_mm - plain.mesh.vertices, axis=1).mean() < 0.2


def test_segments_cross_a_sphere_as_often_as_geometry_says():
    starts, ends = np.random.default_rng(0).normal(0, 0.8, (2, 500, 3))
    steps = ends - starts
    along = np.clip(-(starts * steps).sum(axis=1) / (steps**2).sum(axis=1), 0, 1)
    radii = np.linalg.norm([starts, ends, starts + along[:, None] * steps], axis=2)
    clear = (np.abs(radii - 1) > 0.02).all(axis=0)
    expected = (radii[:2] > 1).sum(axis=0) * (radii[2] < 1)
    assert (crossings(triangle_tree(sphere()), starts, ends) == expected)[clear].all()
    assert set(expected[clear]) == {0, 1, 2}
