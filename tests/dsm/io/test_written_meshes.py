import json

import numpy as np
import pytest
import pyvista
import trimesh

from dsm.io import WRITTEN_MESH_SUFFIXES, read_mesh, read_vertex_values, write_mesh
from dsm.surface.mesh import Mesh

RNG = np.random.default_rng(0)
COLOURS = RNG.integers(0, 256, (7, 3), np.uint8)
MESH = Mesh(RNG.normal(0, 50, (7, 3)), [[5, 1, 2], [0, 2, 1], [3, 4, 5], [6, 5, 4]], COLOURS)
VALUES = {"seen": np.arange(7) > 2, "Uncertainty<mm>": np.arange(7) / 4}


def assert_is_the_mesh(vertices, triangles, colours):
    np.testing.assert_allclose(vertices, MESH.vertices, atol=1e-4)
    assert (triangles == MESH.triangles).all()
    assert (colours[:, :3] == COLOURS).all()


@pytest.mark.parametrize("suffix", WRITTEN_MESH_SUFFIXES)
@pytest.mark.parametrize("offset", [0, 1e7])
def test_a_written_mesh_reads_back_and_has_the_same_bytes_each_time(tmp_path, suffix, offset):
    vertices = np.r_[MESH.vertices + offset, [[np.nan] * 3]]
    mesh = Mesh(vertices, MESH.triangles, np.r_[COLOURS, COLOURS[:1]])
    paths = tmp_path / f"a{suffix}", tmp_path / f"b{suffix.upper()}"
    for path in paths:
        write_mesh(path, mesh, {"a": np.ones(8)})
    assert paths[0].read_bytes() == paths[1].read_bytes()
    found = read_mesh(paths[0])
    assert_is_the_mesh(found.vertices[:7] - offset, found.triangles, found.colours[:7])
    assert np.isnan(found.vertices[7]).all()


@pytest.mark.parametrize("suffix", [".ply", ".vtp", ".glb"])
def test_a_written_cloud_reads_back_as_a_cloud(tmp_path, suffix):
    write_mesh(tmp_path / f"a{suffix}", Mesh(MESH.vertices, np.empty((0, 3))))
    found = read_mesh(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(found.vertices, MESH.vertices, atol=1e-4)
    assert found.triangles.shape == (0, 3) and found.colours is None


def test_values_come_back_from_ply_by_name(tmp_path):
    write_mesh(tmp_path / "a.ply", MESH, VALUES)
    found = read_vertex_values(tmp_path / "a.ply")
    assert list(found) == list(VALUES)
    assert all((found[name] == VALUES[name]).all() for name in VALUES)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".glb"])
def test_trimesh_opens_a_written_mesh(tmp_path, suffix):
    write_mesh(tmp_path / f"a{suffix}", MESH, VALUES)
    (theirs,) = trimesh.load_scene(tmp_path / f"a{suffix}", process=False).geometry.values()
    visual = theirs.visual
    if suffix == ".glb":
        colours = np.round(
            255 * trimesh.visual.color.linear_to_srgb(visual.vertex_attributes["color"])
        )
    else:
        colours = visual.vertex_colors
    assert_is_the_mesh(theirs.vertices, theirs.faces, colours)


def test_vtk_opens_a_written_mesh_and_its_values(tmp_path):
    write_mesh(tmp_path / "a.vtp", MESH, VALUES)
    theirs = pyvista.read(tmp_path / "a.vtp")
    assert_is_the_mesh(theirs.points, theirs.regular_faces, theirs["RGB"])
    assert all((theirs[name] == VALUES[name]).all() for name in VALUES)


@pytest.mark.parametrize("triangles", [MESH.triangles, np.empty((0, 3))])
def test_a_glb_is_strict_json_with_its_values_and_a_matt_material(tmp_path, triangles):
    vertices = np.r_[MESH.vertices[:6], [[np.nan] * 3]]
    write_mesh(tmp_path / "a.glb", Mesh(vertices, triangles), VALUES | {"gap": vertices[:, 0]})
    data = (tmp_path / "a.glb").read_bytes()
    text = data[20:][: int.from_bytes(data[12:16], "little")]
    tree = json.loads(text, parse_constant=pytest.fail)
    attributes = tree["meshes"][0]["primitives"][0]["attributes"]
    assert set(attributes) == {"POSITION", "_SEEN", "_UNCERTAINTY<MM>", "_GAP"}
    bound = tree["accessors"][attributes["POSITION"]]["max"]
    np.testing.assert_allclose(bound, vertices[:6].max(axis=0), rtol=1e-6)
    assert tree["materials"][0]["pbrMetallicRoughness"]["metallicFactor"] == 0


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.ply"):
        write_mesh(tmp_path / "a.stl", MESH)
