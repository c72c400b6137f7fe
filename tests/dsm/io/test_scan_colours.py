import struct

import collada
import numpy as np
import pytest
import trimesh
from collada.source import InputList
from PIL import Image

from dsm.errors import TextureWarning
from dsm.io import read_mesh

pytestmark = pytest.mark.filterwarnings("ignore::dsm.errors.TextureWarning")

RED, GREEN, BLUE, WHITE, BROWN = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255] * 3, [90, 60, 30]
QUARTERS = [RED, GREEN, BLUE, WHITE]  # Anticlockwise from the picture's bottom left.
PLACES = [[0, 0], [1, 0], [1, 1], [0, 1]]
POINTS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
UVS = "vt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\n"
SQUARE = f"mtllib skin.mtl\n{POINTS}{UVS}usemtl a\nf 1/4 2/3 3/2 4/1\n"


def picture(side=2):
    pixels = np.array([[WHITE, BLUE], [RED, GREEN]], np.uint8)
    return Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scans/maps").mkdir(parents=True)
    picture().save(tmp_path / "scans/maps/my skin é.png")
    picture().save(tmp_path / "scans/skin.png")
    picture().save(tmp_path / "outside.png")
    (tmp_path / "scans/skin.mtl").write_text("newmtl a\nmap_Kd skin.png\n")
    return tmp_path / "scans"


def colours(folder, text=SQUARE, name="scan.obj"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    mesh = read_mesh(folder / name)
    assert len(mesh.triangles) >= 2
    return None if mesh.colours is None else mesh.colours.tolist()


@pytest.mark.parametrize(
    "name",
    [
        "skin.png",
        "./SKIN.PNG",
        '"skin.png"',
        "-s 1 1 1 -clamp on maps/my skin é.png",
        "Maps\\my skin e\u0301.png",
        "C:\\Users\\someone\\skin.png",
        "/elsewhere/maps/my skin é.png",
    ],
)
def test_an_obj_finds_its_image_as_other_computers_name_it(folder, name):
    (folder / "skin.mtl").write_text(f"newmtl a\r\n\tmap_Kd {name} \r\n", encoding="utf-8")
    assert colours(folder) == QUARTERS


@pytest.mark.parametrize(
    "text",
    [
        SQUARE.replace("1/4 2/3 3/2 4/1", "-4/-1/1 -3/-2/1 -2/-3/1 -1/-4/1"),
        SQUARE.replace("usemtl a\n", ""),
        SQUARE.replace("skin.mtl", "none.mtl skin.mtl"),
        SQUARE.replace(UVS, "vt 1.2 -.2\nvt -.2 .8 0\nvt .8 3.2\nvt .2 .2\n"),
    ],
)
def test_an_obj_has_the_same_colours_however_it_is_written(folder, text):
    assert colours(folder, text) == QUARTERS


def test_an_image_named_in_windows_1252_is_found(folder):
    (folder / "skin.mtl").write_bytes("newmtl a\nmap_Kd maps/my skin é.png\n".encode("cp1252"))
    assert colours(folder) == QUARTERS


def test_each_obj_material_has_its_own_image(folder):
    Image.new("RGB", (3, 3), tuple(BROWN)).save(folder / "brown.bmp")
    (folder / "skin.mtl").write_text(
        "newmtl b\nmap_Kd brown.bmp\nnewmtl c\nnewmtl a\nmap_Kd skin.png"
    )
    text = SQUARE + 2 * POINTS + "usemtl b\nf 5/1 6/1 7/1 8/1\nusemtl c\nf 9/1 10/1 11/1 12/1\n"
    assert colours(folder, text) == QUARTERS + 4 * [BROWN] + 4 * [[200] * 3]


def test_obj_vertex_colours_serve_where_there_is_no_texture(folder):
    for values in BROWN, np.divide(BROWN, 255):
        text = POINTS.replace("\n", " {} {} {}\n".format(*values)) + "f 1 2 3 4\n"
        assert colours(folder, text) == 4 * [BROWN]


@pytest.mark.parametrize("name", ["skin.mtl", "skin.png"])
def test_a_missing_or_damaged_material_or_image_means_no_colour(folder, name):
    (folder / name).write_bytes((folder / "skin.png").read_bytes()[:45])
    assert colours(folder) is None
    (folder / name).unlink()
    with pytest.warns(TextureWarning, match=f"scan.obj was read without texture.*'{name}'"):
        assert colours(folder) is None


def test_a_material_cannot_reach_outside_the_scans_folder(folder):
    outside = folder.parent / "outside.png"
    (folder / "link.png").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    (folder / "loop.png").symlink_to(folder / "loop.png")
    names = "../outside.png", "..\\outside.png", "maps/../../outside.png", outside, outside.as_uri()
    for name in *names, "link.png", "up/outside.png", "loop.png", "maps", "a\0b", 5000 * "a":
        (folder / "skin.mtl").write_text(f"newmtl a\nmap_Kd {name}\n")
        assert colours(folder) is None
    (folder.parent / "outside.mtl").write_text("newmtl a\nmap_Kd skin.png\n")
    assert colours(folder, SQUARE.replace("skin.mtl", "../outside.mtl")) is None


def test_a_large_jpeg_is_decoded_small_and_gives_the_same_colours(folder, monkeypatch):
    picture(2048).save(folder / "skin.png", "JPEG", quality=95)
    monkeypatch.setattr("dsm.io.meshes.pictures.MAX_PIXELS", 1024**2)
    np.testing.assert_allclose(colours(folder), QUARTERS, atol=4)


def test_ply_textures_are_read_from_corners_or_vertices(folder):
    start = "ply\nformat binary_big_endian 1.0\ncomment TextureFile skin.png\nelement vertex 4\n"
    start += "".join(f"property float {name}\n" for name in ("x", "y", "z", "s", "t"))
    start += "element face 1\nproperty list uchar int vertex_indices\n"
    body = b"".join(struct.pack(">5f", *p, 0, *p) for p in PLACES) + struct.pack(
        ">B4i", 4, 0, 1, 2, 3
    )
    assert colours(folder, f"{start}end_header\n".encode() + body, "a.ply") == QUARTERS
    start += "property list uchar float texcoord\nend_header\n"
    body += struct.pack(">B8f", 8, *np.ravel(PLACES[::-1]))
    assert colours(folder, start.encode() + body, "a.ply") == QUARTERS[::-1]


def test_a_vrml_texture_follows_its_own_indices(folder):
    text = """#VRML V2.0 utf8
    Shape { appearance Appearance { texture ImageTexture { url ["none.png" "skin.png"] } }
      geometry IndexedFaceSet { coord Coordinate { point [0 0 0, 1 0 0, 1 1 0, 0 1 0] }
        texCoord TextureCoordinate { point [0 1, 1 1, 1 0, 0 0] }
        coordIndex [0 1 2 -1 0 2 3 -1] texCoordIndex [3 2 1 -1 3 1 0] } }"""
    assert colours(folder, text, "a.wrl") == QUARTERS


def test_a_glb_texture_is_the_right_way_up(folder):
    theirs = trimesh.Trimesh(np.c_[PLACES, np.zeros(4)], [[0, 1, 2], [0, 2, 3]], process=False)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=picture())
    theirs.visual = trimesh.visual.TextureVisuals(np.array(PLACES, float), material)
    assert colours(folder, theirs.export(file_type="glb"), "a.glb") == QUARTERS


def test_a_dae_texture_comes_only_from_the_scans_folder(folder):
    dae = collada.Collada()
    image = collada.material.CImage("image", "NAME")
    surface = collada.material.Surface("surface", image)
    sampler = collada.material.Sampler2D("sampler", surface)
    skin = collada.material.Map(sampler, "uv")
    effect = collada.material.Effect("effect", [surface, sampler], "lambert", diffuse=skin)
    material = collada.material.Material("material", "skin", effect)
    points = collada.source.FloatSource("p", np.c_[PLACES, np.zeros(4)].ravel(), tuple("XYZ"))
    places = collada.source.FloatSource("t", np.ravel(PLACES[::-1]) * 1.0, tuple("ST"))
    shape, inputs = collada.geometry.Geometry(dae, "g", "g", [points, places]), InputList()
    inputs.addInput(0, "VERTEX", "#p")
    inputs.addInput(1, "TEXCOORD", "#t")
    corners = np.array([[k, 3 - k] for k in (0, 1, 2, 0, 2, 3)]).ravel()
    shape.primitives.append(shape.createTriangleSet(corners, inputs, "a"))
    instance = collada.scene.GeometryNode(shape, [collada.scene.MaterialNode("a", material, [])])
    dae.scene = collada.scene.Scene("s", [collada.scene.Node("n", [instance])])
    dae.images, dae.effects, dae.materials = [image], [effect], [material]
    dae.geometries, dae.scenes = [shape], [dae.scene]
    dae.write(str(folder / "a.dae"))
    text = (folder / "a.dae").read_text()
    assert colours(folder, text.replace("NAME", "maps/my%20skin%20%C3%A9.png"), "a.dae") == QUARTERS
    for name in "../outside.png", (folder.parent / "outside.png").as_uri():
        assert colours(folder, text.replace("NAME", name), "a.dae") is None


def test_real_scans_have_the_colours_that_trimesh_finds(shared):
    paths = list((shared / "data/real-scans").glob("*/*.obj"))
    assert paths
    for path in paths:
        mesh, theirs = read_mesh(path), trimesh.load(path, process=False)
        expected = theirs.visual.to_color().vertex_colors[theirs.faces, :3].astype(int)
        assert np.median(np.abs(mesh.colours[mesh.triangles] - expected)) <= 3
