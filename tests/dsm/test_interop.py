import subprocess
import sys

import numpy as np
import pytest
import pyvista
import trimesh
from PIL import Image

from dsm.errors import DsmError
from dsm.interop import as_mesh, to_open3d, to_pyvista, to_trimesh
from dsm.io import read_mesh, write_mesh
from dsm.surface.mesh import Mesh
from dsm.surface.open3d_extra import import_open3d
from dsm.surface.texture import Texture

POINTS = np.array([[9, 9, 9], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0]], float)
COLOURS = np.random.default_rng(0).integers(0, 256, (6, 3), np.uint8)
MESH = Mesh(POINTS, [[1, 2, 3], [5, 3, 4]], COLOURS)
CLOUD = Mesh(POINTS, np.empty((0, 3)), COLOURS)
CONVERTERS = {"trimesh": to_trimesh, "pyvista": to_pyvista, "open3d": to_open3d}


def assert_same(found, mesh):
    assert found.vertices.tolist() == mesh.vertices.tolist()
    assert found.triangles.tolist() == mesh.triangles.tolist()


def test_paths_and_arrays_become_meshes(tmp_path):
    write_mesh(tmp_path / "a.ply", MESH)
    pair = POINTS.tolist(), MESH.triangles.tolist()
    for given in MESH, tmp_path / "a.ply", str(tmp_path / "a.ply"), pair, (POINTS, MESH.triangles):
        assert_same(as_mesh(given), MESH)
    for given in POINTS, POINTS.tolist(), (POINTS, []):
        assert_same(as_mesh(given), CLOUD)


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="dict is not a mesh"):
        as_mesh({})
    with pytest.raises(ValueError, match="shape"):
        as_mesh(POINTS.T)


@pytest.mark.parametrize("library", CONVERTERS)
@pytest.mark.parametrize("mesh", [MESH, CLOUD], ids=["mesh", "cloud"])
@pytest.mark.parametrize("values", [None, {"seen": np.arange(6) > 2, "height": POINTS[:, 1]}])
def test_a_mesh_comes_back_from_each_library_as_it_was(library, mesh, values):
    pytest.importorskip(library, exc_type=ImportError)
    found = as_mesh(CONVERTERS[library](mesh, values))
    assert_same(found, mesh)
    assert (found.colours == COLOURS).all()
    assert as_mesh(CONVERTERS[library](Mesh(mesh.vertices, mesh.triangles))).colours is None


@pytest.mark.parametrize("library", CONVERTERS)
def test_values_go_where_each_library_keeps_them(library):
    pytest.importorskip(library, exc_type=ImportError)
    theirs = CONVERTERS[library](MESH, {"height": POINTS[:, 1]})
    place = {"trimesh": "vertex_attributes", "pyvista": "point_data", "open3d": "vertex"}[library]
    stored = getattr(theirs, place)["height"]
    assert (np.ravel(stored.numpy() if library == "open3d" else stored) == POINTS[:, 1]).all()


def with_texture(chosen):
    random = np.random.default_rng(1)
    images = [random.integers(0, 256, (5, 3 + k, 3), np.uint8) for k in range(max(chosen) + 1)]
    texture = Texture(images, random.random((2, 3, 2)), chosen)
    return Mesh(POINTS, MESH.triangles, COLOURS, texture)


def look(mesh):
    weights = np.random.default_rng(2).dirichlet([1, 1, 1], 20)
    return mesh.colours_at(np.arange(20) % 2, weights).tolist()


@pytest.mark.parametrize("library", CONVERTERS)
@pytest.mark.parametrize(
    ("chosen", "values"), [([1, 0], None), ([-1, 0], None), ([0, 0], {"height": POINTS[:, 1]})]
)
def test_a_texture_comes_back_from_each_library(library, chosen, values):
    pytest.importorskip(library, exc_type=ImportError)
    found = as_mesh(CONVERTERS[library](with_texture(chosen), values))
    assert_same(found, MESH)
    assert look(found) == look(with_texture(chosen))


def test_a_texture_is_dropped_once_its_triangles_have_changed():
    theirs = to_trimesh(with_texture([0, 0]))
    theirs.invert()
    assert as_mesh(theirs).texture is None
    assert as_mesh(to_pyvista(with_texture([0, 0])).flip_faces()).texture is None


@pytest.mark.parametrize("library", ["trimesh", "open3d", "open3d.t"])
def test_a_texture_that_a_library_read_is_the_right_way_up(tmp_path, library):
    Image.fromarray(with_texture([0, 0]).texture.images[0]).save(tmp_path / "a.png")
    (tmp_path / "a.mtl").write_text("newmtl a\nmap_Kd a.png\n")
    path, corners = tmp_path / "a.obj", ["0 0", "1 0", "1 1", "0 1"]
    points = "".join(f"v {each} 0\nvt {each}\n" for each in corners)
    path.write_text(f"mtllib a.mtl\n{points}usemtl a\nf 1/1 2/2 3/3\nf 1/1 3/3 4/4\n")
    if library == "trimesh":
        theirs = trimesh.load(path, process=False)
    else:
        open3d = pytest.importorskip("open3d", exc_type=ImportError)
        theirs = (open3d.t if library == "open3d.t" else open3d).io.read_triangle_mesh(str(path))
    assert look(as_mesh(theirs)) == look(read_mesh(path))


def test_a_trimesh_scene_is_read_where_it_stands():
    scene = trimesh.Scene()
    scene.add_geometry(to_trimesh(MESH), transform=np.diag([2, 2, 2, 1]))
    assert_same(as_mesh(scene), MESH.with_vertices(2 * POINTS))


def test_pyvista_quads_become_triangles():
    found = as_mesh(pyvista.PolyData(POINTS, [4, 1, 2, 3, 4]))
    assert found.triangles.tolist() == [[1, 2, 3], [1, 3, 4]]


def test_no_mesh_library_is_imported_for_arrays():
    code = "import sys, dsm.interop; dsm.interop.as_mesh([[0, 0, 0]]); "
    code += "assert not {'trimesh', 'pyvista', 'open3d'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_failed_import_of_open3d_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(DsmError, match=r"dense-surface-models\[clouds\]"):
        import_open3d()
    monkeypatch.delitem(sys.modules, "open3d")
    (tmp_path / "open3d.py").write_text("raise ImportError('libEGL.so.1: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(DsmError, match=r"libEGL\.so\.1.*libusb-1\.0-0 libegl1 libgl1"):
        import_open3d()
