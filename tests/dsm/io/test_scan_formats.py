"""The formats other than PLY, OBJ and STL, from files written out by hand."""

import base64
import io
import json
import lzma
import re
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from dsm.errors import ReadError
from dsm.io import read_mesh

POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 5], [9, 9, 9.5]]
TRIANGLES = [[1, 4, 2], [0, 1, 2], [0, 2, 3]]
COLOURS = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [51, 102, 153], [0, 0, 0], [255, 255, 255]]
FROM_LINEAR = [*COLOURS[:3], [124, 170, 203], *COLOURS[4:]]
FRACTIONS = (np.array(COLOURS) / 255).tolist()
CORNERS, ENDS = [1, 4, 2, 0, 1, 2, 3], [3, 7]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")

    def read(suffix, data, **options):
        (folder / f"scan{suffix}").unlink(missing_ok=True)  # Far faster than overwriting.
        (folder / f"scan{suffix}").write_bytes(data.encode() if isinstance(data, str) else data)
        return read_mesh(folder / f"scan{suffix}", **options)

    return read


def rows(*tables, between=" "):
    joined = [[x for row in line for x in row] for line in zip(*tables, strict=True)]
    return "".join(between.join(map(str, row)) + "\n" for row in joined)


def gltf(nodes=({"mesh": 0},), primitives=({},), indices=TRIANGLES, **more):
    """The JSON and the buffer, in which positions and colours are interleaved."""
    vertices = b"".join(
        struct.pack("<3f4B", *p, *c, 255) for p, c in zip(POINTS, COLOURS, strict=True)
    )
    buffer = vertices + np.array(indices, "<u2").tobytes()
    on_vertices = {"bufferView": 0, "count": 6, "type": "VEC3"}
    whole = {"attributes": {"POSITION": 0, "COLOR_0": 1}, "indices": 2}
    content = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": list(nodes),
        "meshes": [{"primitives": [whole | each for each in primitives]}],
        "accessors": [
            on_vertices | {"componentType": 5126},
            on_vertices | {"componentType": 5121, "byteOffset": 12, "normalized": True},
            {"bufferView": 1, "count": np.size(indices), "type": "SCALAR", "componentType": 5123},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": 96, "byteStride": 16},
            {"buffer": 0, "byteOffset": 96, "byteLength": len(buffer) - 96},
        ],
        "buffers": [{"byteLength": len(buffer)}],
    }
    return content | more, buffer


def glb(content, buffer):
    text = json.dumps(content).encode()
    text, buffer = text + b" " * (-len(text) % 4), buffer + bytes(-len(buffer) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text + buffer), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(buffer), b"BIN") + buffer


def gltf_text(uri=None):
    content, buffer = gltf()
    content["buffers"][0]["uri"] = uri or "data:;base64," + base64.b64encode(buffer).decode()
    return json.dumps(content)


def vtk(binary=False, new=False, grid=False, colours=True):
    def array(values, kind):
        if binary:
            return np.array(values, kind).tobytes() + b"\n"
        return rows([np.ravel(values)]).encode()

    name = b"CELLS" if grid else b"POLYGONS"
    data = b"# vtk DataFile Version %b\n\n" % (b"5.1" if new else b"3.0")
    data += b"BINARY\n" if binary else b"ASCII\n"
    data += b"DATASET " + (b"UNSTRUCTURED_GRID\n" if grid else b"POLYDATA\n")
    data += b"FIELD FieldData 1\nSPACE 1 1 string\n" + (b"\xc3LPS\n" if binary else b"LPS\n")
    data += b"POINTS 6 float\n" + array(POINTS, ">f4") + b"METADATA\nINFORMATION 0\n\n"
    if new:
        data += name + b" 3 7\nOFFSETS vtktypeint64\n" + array([0, *ENDS], ">i8")
        data += b"CONNECTIVITY vtktypeint64\n" + array(CORNERS, ">i8")
    else:
        data += name + b" 2 9\n" + array([3, 1, 4, 2, 4, 0, 1, 2, 3], ">i4")
    if grid:
        data += b"CELL_TYPES 2\n" + array([5, 9], ">i4")
    if colours:
        data += b"POINT_DATA 6\nNORMALS n float\n" + array(POINTS, ">f4")
        data += b"COLOR_SCALARS RGB 3\n" + array(COLOURS if binary else FRACTIONS, "u1")
    return data


def vtp(style, compressor="", order="<", word="UInt32", cells="Polys", points=6):
    appended = []

    def array(name, values, kind, width=1):
        start = f'<DataArray type="{kind}" Name="{name}" NumberOfComponents="{width}" format='
        raw = np.array(values, np.dtype(kind.lower()).newbyteorder(order)).tobytes()
        header = [len(raw)]
        if compressor:
            pack = zlib.compress if compressor == "ZLib" else lzma.compress
            blocks = [pack(raw[at : at + 40]) for at in range(0, len(raw), 40)]
            header, raw = [len(blocks), 40, len(raw) % 40, *map(len, blocks)], b"".join(blocks)
        header = np.array(header, np.dtype(word.lower()).newbyteorder(order)).tobytes()
        coded = base64.b64encode(header) + base64.b64encode(raw)
        if style in ("raw", "base64"):
            appended.append(header + raw if style == "raw" else coded)
            return f'{start}"appended" offset="{sum(map(len, appended[:-1]))}"/>'
        coded = coded if compressor else base64.b64encode(header + raw)
        text = rows([np.ravel(values)]) if style == "ascii" else coded.decode()
        return f'{start}"{style}">\n  {text}\n</DataArray>'

    text = (
        f'<?xml version="1.0"?>\n<VTKFile type="PolyData" header_type="{word}" '
        f'byte_order="{"Big" if order == ">" else "Little"}Endian" '
        + (f'compressor="vtk{compressor}DataCompressor"' if compressor else "")
        + f'><PolyData><Piece NumberOfPoints="{points}" NumberOf{cells}="2">'
        f"<PointData>{array('c', COLOURS, 'UInt8', 3)}</PointData>"
        f"<Points>{array('p', POINTS, 'Float32', 3)}</Points><{cells}>"
        f"{array('connectivity', CORNERS, 'Int64')}{array('offsets', ENDS, 'Int32')}"
        f"</{cells}></Piece></PolyData>"
    ).encode()
    if appended:
        text += b'<AppendedData encoding="%b">\n _%b\n</AppendedData>' % (
            style.encode(),
            b"".join(appended),
        )
    return text + b"</VTKFile>\n"


def vtu(types="5 9"):
    data = vtp("ascii").replace(b"PolyData", b"UnstructuredGrid").replace(b"Polys", b"Cells")
    array = f'<DataArray type="UInt8" Name="types" format="ascii">{types}</DataArray></Cells>'
    return data.replace(b"</Cells>", array.encode())


def dae(nodes='<node><instance_geometry url="#g"/></node>'):
    def source(name, values, columns):
        parameters = "".join(f'<param name="{each}" type="float"/>' for each in columns)
        return f"""<source id="{name}">
          <float_array id="{name}s" count="18">{rows(values)}</float_array><technique_common>
          <accessor source="#{name}s" count="6" stride="3">{parameters}</accessor>
          </technique_common></source>"""

    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
      <library_geometries><geometry id="g"><mesh>
        {source("p", POINTS, "XYZ")}{source("c", FRACTIONS, "RGB")}
        <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
        <polylist count="2"><input semantic="VERTEX" source="#v" offset="0"/>
          <input semantic="COLOR" source="#c" offset="0"/>
          <vcount>3 4</vcount><p>{rows([CORNERS])}</p></polylist>
      </mesh></geometry></library_geometries>
      <library_visual_scenes><visual_scene id="s">{nodes}</visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def three_mf(items='<item objectid="1"/>', triangles=TRIANGLES, start=""):
    vertices = "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*each) for each in POINTS)
    faces = "".join('<triangle v1="{}" v2="{}" v3="{}"/>'.format(*each) for each in triangles)
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh>"
    model = f"""{start}<model xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">
      <resources><object id="1">{mesh}</object><object id="2">{mesh}</object></resources>
      <build>{items}</build></model>"""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("3D/3dmodel.model"), model, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def pcd(style, count=6):
    packed = [red << 16 | green << 8 | blue for red, green, blue in COLOURS]
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z _ rgb\nSIZE 4 4 4 1 4\nTYPE F F F U U\n"
        f"COUNT 1 1 1 2 1\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA {style}\n"
    ).encode()
    if style == "ascii":
        return header + rows(POINTS, [[0, 0, each] for each in packed]).encode()
    if style == "binary":
        return header + b"".join(
            struct.pack("<3f2xI", *p, c) for p, c in zip(POINTS, packed, strict=True)
        )
    runs = [b"\x17" + np.array(column, "<f4").tobytes() for column in zip(*POINTS, strict=True)]
    runs += [b"\0\0", b"\xe0\x02\0", b"\x17" + np.array(packed, "<u4").tobytes()]  # 1 + 11 zeros.
    return header + struct.pack("<II", len(b"".join(runs)), 108) + b"".join(runs)


FACE_SET = f"""Shape {{ appearance Appearance {{ material Material {{ diffuseColor 1 .5 0 }} }}
  geometry IndexedFaceSet {{ solid FALSE  # a comment {{
    coord DEF Points Coordinate {{ point [ {rows(POINTS)} ] }}
    color Color {{ color [ {rows(FRACTIONS, between=", ")} ] }}
    coordIndex [ 1, 4, 2, -1, # ] still the list
      0,1,2,3 ] }} }}"""
VRML = "#VRML V2.0 utf8\n"
OFF = f"COFF\n# a comment\n6 2 0\n{rows(POINTS, COLOURS)}\n# faces\n3 1 4 2 255 0 0\n4 0 1 2 3\n"
PLY_CLOUD = (
    "ply\nformat ascii 1.0\nelement vertex 6\n"
    + "".join(f"property float {name}\n" for name in ("x", "y", "z", "red", "green", "blue"))
    + f"element face 0\nproperty list uchar int vertex_indices\nend_header\n{rows(POINTS, COLOURS)}"
)
MESHES = {
    "plain.glb": glb(*gltf()),
    "plain.gltf": gltf_text(),
    "plain.OFF": OFF,
    "one-line.off": OFF.replace("\n# a comment\n", "").replace("\n", "\r\n"),
    "plain.wrl": VRML + FACE_SET,
    "busy.wrl": VRML
    + 'WorldInfo { info [ "a # }" "\\"" ] } PROTO P [ field SFFloat f 1 ] { Group {} }'
    f" Switch {{ whichChoice 1 choice [ {FACE_SET} LOD {{ level [ {FACE_SET} {FACE_SET} ] }} ] }}"
    " ROUTE a.b TO c.d",
    **{f"{b}-{n}-{g}.vtk": vtk(b, n, g) for b in (0, 1) for n in (0, 1) for g in (0, 1)},
    **{f"{style}.vtp": vtp(style) for style in ("ascii", "binary", "raw", "base64")},
    **{f"zlib-{style}.vtp": vtp(style, "ZLib") for style in ("binary", "raw", "base64")},
    "lzma.vtp": vtp("binary", "LZMA", ">", "UInt64"),
    "plain.vtu": vtu(),
    "plain.dae": dae(),
    "plain.3mf": three_mf(),
}
CLOUDS = {
    "cloud.ply": PLY_CLOUD,
    **{f"{style}.pcd": pcd(style) for style in ("ascii", "binary", "binary_compressed")},
    "old.pcd": pcd("ascii").replace(b"VERSION 0.7", b"VERSION .5").replace(b"\n", b" \r\n"),
    "points.glb": glb(*gltf(primitives=[{"mode": 0}])),
    "points.wrl": VRML + FACE_SET.replace("IndexedFaceSet", "PointSet").replace("coordIndex", "x"),
    "plain.xyz": rows(POINTS, COLOURS),
    "commas.xyz": "\ufeffMy scan\nX,Y,Z,R,G,B\n" + rows(POINTS, COLOURS, between=","),
    "spaced.xyz": "//X Y Z\n6\n" + rows(POINTS, COLOURS, between=", ").rstrip(),
    "german.xyz": rows(POINTS[:5], COLOURS[:5], between=";") + "9;9;9,5;255;255;255\r\n",
    "normals.xyz": rows(POINTS, 6 * [[0, 0, 1]], COLOURS, between="\t"),
}
FILES = {
    name: data.encode() if isinstance(data, str) else data
    for name, data in (MESHES | CLOUDS).items()
}


def suffix(name):
    return name[name.rindex(".") :]


@pytest.mark.parametrize("name", FILES)
def test_the_same_scan_reads_alike_from_every_format(read, name):
    mesh = read(suffix(name), FILES[name])
    assert mesh.vertices.tolist() == POINTS
    assert mesh.triangles.tolist() == (TRIANGLES if name in MESHES else [])
    if name == "plain.3mf":
        assert mesh.colours is None
    else:  # In COLLADA a colour belongs to a corner, so the unused vertex has none.
        count = 5 if name == "plain.dae" else 6
        expected = FROM_LINEAR if suffix(name) in (".glb", ".gltf") else COLOURS
        assert mesh.colours.tolist()[:count] == expected[:count]
    assert mesh.vertices.flags.writeable and mesh.triangles.flags.writeable
    assert read(suffix(name), FILES[name], colour=False).colours is None


WITH_COUNTS = {name: FILES[name] for name in FILES if suffix(name) not in (".xyz", ".vtk")}
del WITH_COUNTS["busy.wrl"]
WITH_COUNTS |= {f"{b}-{n}.vtk": vtk(b, n, n, colours=False) for b in (0, 1) for n in (0, 1)}


@pytest.mark.parametrize("name", WITH_COUNTS)
def test_a_file_cut_anywhere_is_refused(read, name):
    data = WITH_COUNTS[name].rstrip(b"\r\n")
    for length in {*range(0, len(data), 5), *range(len(data) - 30, len(data))}:
        try:
            mesh = read(suffix(name), data[:length])
        except ReadError as error:
            assert f"scan{suffix(name)}" in str(error)
        else:  # Cut just after its points, a VTK file is a whole cloud.
            assert (suffix(name), mesh.vertices.tolist(), mesh.triangles.size) == (
                ".vtk",
                POINTS,
                0,
            )
            assert length <= re.search(rb"POLYGONS|CELLS", data).start()


@pytest.mark.parametrize("binary", [False, True])
def test_a_vtk_file_cut_in_its_attributes_is_refused(read, binary):
    with pytest.raises(ReadError, match="cut off"):
        read(".vtk", vtk(binary)[:-6], colour=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_valid_mesh_or_a_read_error(read, name):
    rng = np.random.default_rng(0)
    for _ in range(60):
        damaged = np.frombuffer(FILES[name], np.uint8).copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.choice(list(b'\0\xff\n -.019e#"[}'), 2)
        try:
            mesh = read(suffix(name), damaged.tobytes())
        except ReadError:
            continue
        assert np.isin(mesh.triangles, np.arange(len(mesh.vertices))).all()


@given(st.integers(0, 2**32), st.booleans())
def test_gltf_nodes_put_a_mesh_where_trimesh_does(read, tmp_path_factory, seed, mirrored):
    rng = np.random.default_rng(seed)
    turn, matrix = rng.normal(size=4), np.eye(4)
    matrix[:3] += rng.uniform(-0.3, 0.3, (3, 4))
    outer = {"matrix": matrix.T.ravel().tolist(), "children": [1]}
    inner = {"rotation": list(turn / np.linalg.norm(turn)), "translation": [1, 2, 3], "mesh": 0}
    data = glb(*gltf([outer, inner | {"scale": [2, 3, -4 if mirrored else 4]}]))
    theirs = trimesh.load(trimesh.util.wrap_as_stream(data), "glb", process=False).to_mesh()
    mesh = read(".glb", data)
    np.testing.assert_allclose(mesh.vertices, theirs.vertices, atol=1e-6)
    assert mesh.triangles.tolist() == [t[::-1] if mirrored else t for t in TRIANGLES]


def test_gltf_primitives_share_vertices_and_instances_do_not(read):
    assert read(".glb", glb(*gltf(primitives=[{}, {}]))).triangles.tolist() == 2 * TRIANGLES
    twice = read(".glb", glb(*gltf([{"mesh": 0, "children": [1]}, {"mesh": 0}, {"mesh": 0}])))
    assert twice.vertices.tolist() == 2 * POINTS
    assert (twice.triangles[3:] - 6).tolist() == TRIANGLES


def test_a_sparse_gltf_accessor_replaces_the_rows_that_it_names(read):
    content, buffer = gltf()
    where = {"bufferView": 1, "componentType": 5123}
    content["accessors"][0]["sparse"] = {"count": 1, "indices": where, "values": {"bufferView": 0}}
    assert read(".glb", glb(content, buffer)).vertices.tolist() == [POINTS[0]] * 2 + POINTS[2:]


def test_dae_nodes_nest_and_each_instance_has_its_own_vertices(read):
    shape = '<instance_geometry url="#g"/>'
    mirrored = f"<node><scale>-1 2 1</scale>{shape}</node>"
    mesh = read(".dae", dae(f"<node><translate>1 2 3</translate>{shape}{mirrored}</node>"))
    expected = np.r_[POINTS, np.multiply(POINTS, [-1, 2, 1])] + np.array([1, 2, 3])
    assert (mesh.vertices == expected).all()
    assert (mesh.triangles[3:, ::-1] - 6).tolist() == TRIANGLES


def test_3mf_objects_come_in_order_where_the_build_puts_them(read):
    items = '<item objectid="2" transform="0 1 0 -1 0 0 0 0 1 5 0 0"/><item objectid="1"/>'
    mesh = read(".3mf", three_mf(items))
    assert mesh.vertices.tolist() == POINTS + [[5 - y, x, z] for x, y, z in POINTS]
    assert (mesh.triangles[3:] - 6).tolist() == TRIANGLES


@pytest.mark.parametrize("name", ["ascii.vtp", "plain.vtu", "ascii.pcd"])
def test_coordinates_in_text_keep_every_digit(read, name):
    mesh = read(suffix(name), FILES[name].replace(b"9.5", b"9.123456789"))
    assert mesh.vertices[5, 2] == 9.123456789


@pytest.mark.parametrize("word", ["UInt32", "UInt64"])
def test_no_size_in_a_vtp_header_brings_the_process_down(read, word):
    data = vtp("raw", "ZLib", word=word)
    start, width = data.index(b"\n _") + 3, np.dtype(word.lower()).itemsize
    for place in 0, 2, 3:  # The count of blocks, the last one's size, and the first one's length.
        at = start + (place + 1) * width - 1
        with pytest.raises(ReadError, match="damaged"):
            read(".vtp", data[:at] + b"\x7f" + data[at + 1 :])


def test_a_wild_last_offset_in_a_vtp_file_does_not_reach_vtk(read):
    ends = struct.pack("<2i", *ENDS)
    with pytest.raises(ReadError, match="do not match their offsets"):
        read(".vtp", vtp("raw").replace(ends, ends[:-1] + b"\x7f"))


def test_a_library_loads_only_for_its_formats_and_vtk_neither_renders_nor_prints(tmp_path):
    (tmp_path / "a.vtp").write_bytes(vtp("ascii"))
    (tmp_path / "bad.vtp").write_bytes(vtp("ascii").replace(b"offsets", b"other"))
    (tmp_path / "a.ply").write_text(PLY_CLOUD)
    code = """if True:
        import contextlib, os, sys
        from dsm.errors import ReadError
        from dsm.io import read_mesh, write_mesh
        os.chdir(sys.argv[1])
        write_mesh("b.ply", read_mesh("a.ply"))
        print(*{"trimesh", "pyvista", "vtkmodules", "collada", "pypcd4"} & set(sys.modules), end="")
        write_mesh("b.vtp", read_mesh("a.vtp"))
        with contextlib.suppress(ReadError):
            print(read_mesh("bad.vtp"))
        print(*(name for name in sys.modules if "vtkRendering" in name), end="")
    """
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_an_xml_entity_brings_in_no_other_file(read, tmp_path):
    (tmp_path / "more.xml").write_text('<item objectid="2"/>')
    start = f'<!DOCTYPE a [<!ENTITY more SYSTEM "{(tmp_path / "more.xml").as_uri()}">]>'
    assert len(read(".3mf", three_mf('<item objectid="1"/>&more;', start=start)).vertices) == 6
    with pytest.raises(ReadError, match="Entities"):
        read(".dae", start + dae("&more;"))


def test_strips_keep_one_winding(read):
    strip = [[0, 1, 2], [2, 1, 3]]
    assert read(".vtp", vtp("ascii", cells="Strips")).triangles.tolist()[1:] == strip
    data = glb(*gltf(primitives=[{"mode": 5}], indices=[0, 1, 2, 3, 3]))
    assert read(".glb", data).triangles.tolist() == strip
    data = PLY_CLOUD.replace("face 0", "tristrips 1") + "8 1 4 2 -1 0 1 2 3\n"
    assert read(".ply", data).triangles.tolist() == [[1, 4, 2], *strip]


def test_vrml_transforms_nest_and_act_about_their_centre(read):
    quarter = f"0 0 2 {np.pi / 2}"
    inner = f"Transform {{ children {FACE_SET} scale 2 1 1 scaleOrientation {quarter} }}"
    outer = f"Transform {{ translation 10 0 0 rotation {quarter} center 1 0 0 children [{inner}] }}"
    expected = [[11 - 2 * y, x - 1, z] for x, y, z in POINTS]
    np.testing.assert_allclose(read(".wrl", VRML + outer).vertices, expected, atol=1e-12)


def test_vrml_shapes_share_the_coordinates_that_they_use(read):
    other = "Shape { geometry IndexedFaceSet { coord USE Points ccw FALSE coordIndex [0 1 5 -1] } }"
    mesh = read(".wrl", VRML + FACE_SET + other)
    assert mesh.vertices.tolist() == POINTS
    assert mesh.triangles.tolist() == [*TRIANGLES, [5, 1, 0]]


def test_gltf_data_come_only_from_the_scans_folder(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for path in tmp_path / "out.bin", folder / "my data.bin":
        path.write_bytes(gltf()[1])
    (folder / "link.bin").symlink_to(tmp_path / "out.bin")
    (folder / "a.gltf").write_text(gltf_text("my%20data.bin"))
    assert read_mesh(folder / "a.gltf").vertices.tolist() == POINTS
    outside = tmp_path / "out.bin"
    for uri in "../out.bin", "%2e%2e/out.bin", str(outside), outside.as_uri(), "link.bin":
        (folder / "a.gltf").write_text(gltf_text(uri))
        with pytest.raises(ReadError, match="not in the scan's folder"):
            read_mesh(folder / "a.gltf")
    (folder / "my data.bin").write_bytes(gltf()[1][:-1])
    (folder / "a.gltf").write_text(gltf_text("my data.bin"))
    with pytest.raises(ReadError, match="is cut off"):
        read_mesh(folder / "a.gltf")


DOUBLINGS = "".join(f"DEF n{k + 1} Group {{ children [USE n{k} USE n{k}] }} " for k in range(40))
LIMIT = "limit is 20,000,000"
FAULTS = [
    (".off", OFF.replace("6 2", "20000001 2"), LIMIT),
    (".vtk", vtk().replace(b"POINTS 6", b"POINTS 20000001"), LIMIT),
    (".vtp", vtp("raw", points=20000001), LIMIT),
    (".pcd", pcd("binary", 20000001), LIMIT),
    (".gltf", gltf_text().replace('"count": 6', '"count": 20000001'), LIMIT),
    (".gltf", gltf_text().replace('"count": 6', '"count": 7'), "claims 7 values"),
    (".glb", glb(*gltf([{"mesh": 0, "children": [0]}])), "tree"),
    (".glb", glb(*gltf(extensionsRequired=["KHR_draco_mesh_compression"])), "draco"),
    (".glb", glb(*gltf(indices=[0, 1, 6])), "vertex 6"),
    (".glb", glb(*gltf([{}])), "no triangles"),
    (".gltf", "[" * 100_000, "not a glTF"),
    (".off", OFF.replace("4 0 1", "5 0 1"), "fewer corners"),
    (".off", OFF + "3 0 1 2\n", "damaged"),
    (".vtk", vtk().replace(b"POLYDATA", b"STRUCTURED_POINTS"), "not a surface"),
    (".vtk", vtk(grid=True).replace(b"5 9", b"5 10"), "not polygons"),
    (".vtk", vtk(True, True).replace(bytes(7) + b"\4", b"\0\0\0\1\0\0\0\4"), "out of range"),
    (".vtp", vtp("raw", "ZLib", points=5), "18 coordinates, not 15"),
    (".vtp", vtp("raw", "Zstd"), "save it with zlib"),
    (".vtp", vtp("ascii").replace(b"\n", b'<!DOCTYPE a [<!ENTITY b "c">]>', 1), "damaged"),
    (".vtp", vtk(), "legacy VTK"),
    (".vtp", vtp("raw").replace(b'Components="1"', b'Components="0"'), "components"),
    (".vtu", vtu("5 10"), "not polygons"),
    (".vtp", vtp("ascii").replace(b"1 4 2", b"1 6 2"), "vertex 6"),
    (".vtp", vtp("ascii").replace(b"3 7", b"3 8"), "damaged"),
    (".dae", dae().replace("9 9 9.5", ""), "15 numbers, not 18"),
    (".dae", dae().replace("<p>1 4", "<p>1 -4"), "vertex -4"),
    (".dae", dae(""), "no triangles"),
    (".3mf", three_mf(triangles=[[0, 1, 6]]), "vertex 6"),
    (".3mf", three_mf(""), "damaged"),
    (".wrl", "#VRML V1.0 ascii\nSeparator {}", "VRML 1"),
    (".wrl", VRML + FACE_SET + 'Inline { url "more.wrl" }', "another file"),
    (".wrl", VRML + f"PROTO P [] {{ {FACE_SET} }} P {{}}", "PROTO"),
    (".wrl", VRML + "DEF n0 Group {} " + DOUBLINGS, "100,000 parts"),
    (".wrl", VRML + "Group { children " * 5000, "damaged"),
    (".xyz", rows(POINTS, COLOURS)[:-5], "cut off"),
    (".xyz", "7\n" + rows(POINTS), "claims 7 points"),
    (".xyz", PLY_CLOUD, "a PLY file"),
    (".pcd", pcd("binary").replace(b"TYPE F", b"TYPE 0"), "damaged"),
    (".vtp", vtp("ascii").replace(b"3 7", b"nan 7"), "offsets"),
    (".vtk", vtk(new=True).replace(b"0 3 7", b"0 nan 7"), "offsets"),
    (".xyz", "x y z\n", "no points"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("end", "data", "cause"), FAULTS, ids=[f[0] + f[2] for f in FAULTS])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, end, data, cause):
    with pytest.raises(ReadError, match=f"scan{end}: .*{cause}"):
        read(end, data)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.ply").open("wb") as file:
        file.truncate(4_000_000_001)
    with pytest.raises(ReadError, match="limit of 4 GB"):
        read_mesh(tmp_path / "huge.ply")
