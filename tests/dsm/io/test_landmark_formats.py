import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dsm.errors import ReadError
from dsm.io import (
    LANDMARK_SUFFIXES,
    NotLandmarks,
    landmark_stem,
    read_landmarks,
    read_specimens,
    write_landmarks,
    write_specimens,
)
from dsm.landmarks import Landmarks

GAP = [np.nan] * 3
POINTS = [[1.5, -2.25, 3.75], GAP, [4.25, 5.25, 6.25]]
ROWS = "1.50 -2.25 3.75\n9999 9999 9999\n4.25 5.25 6.25\n"
LABELS, NUMBERS = ("a", "b", "c"), ("1", "2", "3")
SIZE = (200, 100)


def markups(system="LPS", sign=1, **entries):
    controls = [
        {"label": "a", "position": [sign * 1.5, sign * -2.25, 3.75]},
        {"label": "b", "position": [0, 0, 0], "positionStatus": "undefined"},
        {"label": "c", "position": [sign * 4.25, sign * 5.25, 6.25], "positionStatus": "defined"},
    ]
    markup = {"type": "Fiducial", "coordinateSystem": system, "controlPoints": controls}
    return json.dumps({"@schema": "", "markups": [{**markup, **entries}]})


def fcsv(system, sign):
    rest = "0,0,0,1,1,1,0"
    return (
        f"# Markups fiducial file version = 5.6\n# CoordinateSystem = {system}\n"
        f'1,{sign * 1.5},{sign * -2.25},3.75,{rest},a,"x, y",\r,2,0\n2,0,0,0,{rest},b,,,0,0\n'
        f"3,{sign * 4.25},{sign * 5.25},6.25,{rest},c,,,2,0\n"
    )


MARKER = "<Item><_BaseItem><name>{}</name></_BaseItem><pos>{} 0 0 0</pos></Item>"
MEVISLAB = (
    "<MeVis-XML-Data-v1.0><XMarkerList><ListSize>2</ListSize><ListItems>"
    f"{MARKER.format('a', '1 2 3')}{MARKER.format('', '4 5 6')}"
    "</ListItems></XMarkerList></MeVis-XML-Data-v1.0>"
)
MESHLAB = (
    '<!DOCTYPE PickedPoints>\n<PickedPoints><point y="-2.25" x="1.5" z="3.75" name="a" active="1"/>'
    '<point x="0" y="0" z="0" name="b" active="0"/><point x="4.25" y="5.25" z="6.25" name="c"/>'
    "</PickedPoints>"
)
EDITOR = "Version 1.0\n3\na 1.50 -2.25 3.75\nb 9.999e+003 9.999e+003 9.999e+003\nc 4.25 5.25 6.25\n"
MORPHOLOGIKA = "[Individuals]\n2\n[landmarks]\n3\n[dimensions]\n3\n[names]\np q\nr\n[rawpoints]\n"
MORPHOLOGIKA += f"'first\n{ROWS}\n'second\n{ROWS}"
NTS = f'" a title\n1 2L 9 1 9999 DIM=3\np r\n{ROWS}{ROWS}'
LJSON = {"landmarks": {"points": [POINTS[0], [None] * 3, POINTS[2]]}}
ASF = "# count\n2\n0 4 0.10 0.50 0 0 1\n0 4 0.25 0.75 1 0 1\n# host image\n1 a.jpg\n"
IBUG = "version: 1\nn_points: 2\n{\n21 51\n51 76\n}\n"
SOLID = [
    ("f.mrk.json", markups(), LABELS),
    ("f.json", markups("RAS", -1), LABELS),
    ("f.MRK.JSON", markups(type="Curve"), LABELS),
    ("f.mrk.json", markups().replace('"c"', '"a"'), NUMBERS),
    ("f.fcsv", fcsv("LPS", 1), LABELS),
    ("f.fcsv", fcsv("1", 1), LABELS),
    ("f.fcsv", fcsv("RAS", -1), LABELS),
    ("f.fcsv", fcsv("0", -1), LABELS),
    ("f.fcsv", "# NumPoints = 3\na,-1.5,2.25,3.75,1,1\nb,,,,1,1\nc,-4.25,-5.25,6.25,1,1\n", LABELS),
    ("f.csv", "label,r,a,s,defined\na,-1.5,2.25,3.75,1\nb,0,0,0,0\nc,-4.25,-5.25,6.25,1\n", LABELS),
    ("f.pp", MESHLAB, LABELS),
    ("f.pts", EDITOR, LABELS),
    ("f.tps", f"LM3=3\n{ROWS}", NUMBERS),
    ("f.TPS", "lm3=3\n3 -4,5 7,5\n-1 -1 -1\n8,5 10,5 12,5\nscale=0,5\n", NUMBERS),
    ("f.nts", f"1 3L 3 1 9999\na b c\n{ROWS}", LABELS),
    ("f.nts", "1 3B 3L 0\nx y z\n" + EDITOR[14:].replace("9.999e+003", "NA"), LABELS),
    ("f.ljson", json.dumps({"version": 2, **LJSON}), NUMBERS),
    ("f.ljson", json.dumps({"version": 3, "groups": {"LJSON": LJSON}}), NUMBERS),
    ("f.txt", "Subject 1\n" + ROWS.replace("9999", "NA"), NUMBERS),
]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")

    def save(name, text=""):
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return folder / name

    return save


@pytest.mark.parametrize(("name", "text", "labels"), SOLID)
def test_every_format_gives_the_same_points_and_gap(save, name, text, labels):
    for variant in text, "\ufeff" + text.replace("\n", "\r\n"), text.rstrip():
        path = save(name, variant)
        landmarks = read_landmarks(path)
        assert landmarks.labels == labels
        np.testing.assert_array_equal(landmarks.points, POINTS)
    assert list(read_specimens(path)) == ["f"]


def test_mevislab_markers_keep_three_of_their_six_numbers(save):
    landmarks = read_landmarks(save("f.xml", MEVISLAB))
    assert landmarks.labels == ("a", "2")
    assert landmarks.points.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.asf", ASF),
        ("f.pts", IBUG),
        ("f.tps", "LM=2\n20 49\n50 24\nSCALE=0.1\n"),
        ("f.ljson", '{"version": 2, "landmarks": {"points": [[50, 20], [75, 50]]}}'),
        (
            "f.ljson",
            '{"version":1,"groups":[{"landmarks":[{"point":[50,20]},{"point":[75,50]}]}]}',
        ),
    ],
)
def test_image_formats_agree_on_pixels(save, name, text):
    assert read_landmarks(save(name, text), SIZE).points.tolist() == [[20, 50], [50, 75]]


def test_tps_without_an_image_is_scaled_and_has_its_curves_last(save):
    text = "LM=2\n2 4\n-1 -1\nCURVES=1\nPOINTS=1\n6 8\nOUTLINES=1\nPOINTS=1\n7 7\nSCALE=0.5\n"
    landmarks = read_landmarks(save("f.tps", text))
    assert landmarks.labels == ("1", "2", "curve1-1")
    np.testing.assert_array_equal(landmarks.points, [[1, 2], GAP[:2], [3, 4]])


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("f.txt", MORPHOLOGIKA, ["p q", "r"]),
        ("f.nts", NTS, ["p", "r"]),
        ("f.dta", NTS.replace("p r", "p q\nr"), ["p q", "r"]),
        ("f.nts", NTS.replace("2L", "2").replace("p r", ""), ["1", "2"]),
        ("f.tps", f"LM3=3\n{ROWS}ID=r\nLM3=3\n{ROWS}ID=p%20\n", ["r", "p "]),
        (
            "f.tps",
            f"LM3=3\n{ROWS}ID=a%20b\nIMAGE=x.jpg\nLM3=3\n{ROWS}ID=7\nIMAGE=x.jpg",
            ["a%20b", "7"],
        ),
        (
            "f.tps",
            f"LM3=3\n{ROWS}IMAGE=C:\\a\\r.1.JPG\nID=0\nLM3=3\n{ROWS}IMAGE=p\nID=1",
            ["r.1", "p"],
        ),
    ],
)
def test_specimens_come_by_name_in_file_order(save, name, text, names):
    specimens = read_specimens(save(name, text))
    assert list(specimens) == names
    for each in specimens.values():
        np.testing.assert_array_equal(each.points, POINTS)
    with pytest.raises(ReadError, match=f"{name}: it holds 2 specimens"):
        read_landmarks(save(name, text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.txt", MORPHOLOGIKA.replace("9999", "9999.00")),
        ("f.nts", NTS.replace("9999", "9999.00")),
        ("f.tps", "LM3=3\n" + ROWS.replace("9999", "9999.00")),
        ("f.pts", EDITOR),
        ("f.pts", IBUG),
        ("f.asf", ASF[: ASF.index("# host")]),
        ("f.pp", MESHLAB),
        ("f.xml", MEVISLAB),
        ("f.mrk.json", markups()),
    ],
)
def test_a_file_cut_anywhere_is_refused_as_broken(save, name, text):
    for length in range(len(text.rstrip())):
        with pytest.raises(ReadError, match=name) as caught:
            read_specimens(save(name, text[:length]), SIZE)
        assert length < 14 or caught.type is ReadError


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("f.asf", ASF, "needs its image"),
        ("f.tps", f"LM3=99999999999\n{ROWS}", "cut off: it promises 99999999999 points"),
        ("f.tps", f"LM3=2\n{ROWS}", "count is wrong"),
        ("f.tps", f"LM3=3\n{ROWS}CURVES=1\n", "cut off: it promises 1 curves"),
        ("f.tps", f"LM3=3\n{ROWS}SCALE=0\n", "line 5 has a SCALE"),
        ("f.tps", f"LM3=3\n{ROWS}ID=a\n" * 2, "2 specimens have the name 'a'"),
        ("f.tps", f"LM3=3\n{ROWS}ID=a\nLM3=3\n{ROWS}", "last specimen has no ID"),
        ("f.tps", "LM=1\n1 NA\n", "point 1 has a coordinate that is missing"),
        ("f.nts", NTS.replace(" DIM=3", ""), "needs a DIM"),
        ("f.fcsv", fcsv("2", 1), "coordinate system is IJK"),
        ("f.fcsv", fcsv("0", 1)[:-25], "line 5 is cut off"),
        ("f.mrk.json", markups(controlPoints=[]), "no landmarks"),
        ("f.mrk.json", markups(controlPoints=[{"position": [1, 2]}]), "entries"),
        ("f.json", "[" * 100_000, "not JSON"),
        ("f.xml", MEVISLAB.replace(">2<", ">3<"), "promises 3 markers"),
        ("f.pp", '<!DOCTYPE a [<!ENTITY e "1">]><PickedPoints>&e;</PickedPoints>', "entities"),
        ("f.txt", "a 1 2 3\nb 1 2 3\nc 1 2 oops\n", "line 3 has 'oops'"),
        ("f.doc", "text", "does not end in"),
    ],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(save, name, text, cause):
    with pytest.raises(ReadError, match=f"{name}: .*{cause}") as caught:
        read_specimens(save(name, text))
    assert caught.type is ReadError


@pytest.mark.parametrize("suffix", LANDMARK_SUFFIXES)
def test_an_empty_file_a_pointer_and_a_picture_are_named_for_what_they_are(save, suffix):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
    for data, cause in (b"", "empty"), (pointer, "Git LFS"), (b"\x89PNG\r\n\x1a\n\0", "an image"):
        with pytest.raises(ReadError, match=cause) as caught:
            read_specimens(save("f" + suffix, data), SIZE)
        assert caught.type is ReadError or cause == "an image"
    assert landmark_stem(f"a/my.face{suffix.upper()}") == "my.face"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.txt", "Copyright \xa9 2019, 2020\nAll rights reserved.\n".encode("cp1252")),
        ("f.txt", "Scanner log\nResolution 1920 1080\nExposure 12\n".encode("utf-16")),
        ("f.txt", "[camera]\nsize = 640, 480\ncentre = 3, 2\nfocus = 5, 5\n"),
        ("f.txt", "Units are mm.\nThe axes x, y and z point right, up and out.\n"),
        ("f.json", '{"version": 2, "exposure": [1, 2]}'),
        ("f.json", '{"exposure": 1, // milliseconds\n}'),
        ("f.json", "[1, 2]"),
        ("f.xml", "<settings><point x='1' y='2' z='3'/></settings>"),
        ("f.csv", "scan,sex\na,f\nb,m\n"),
    ],
)
def test_a_file_about_something_else_is_not_landmarks(save, name, text):
    with pytest.raises(NotLandmarks, match=name):
        read_specimens(save(name, text))


def test_a_file_past_the_limit_is_refused_unread(save):
    with save("large.tps").open("wb") as file:
        file.truncate(101 << 20)
    with pytest.raises(ReadError, match="limit of 100 MB"):
        read_specimens(file.name)


@pytest.mark.parametrize(
    ("name", "text"),
    [*{name: text for name, text, _ in SOLID}.items(), ("f.txt", MORPHOLOGIKA), ("f.nts", NTS)],
)
@given(
    st.integers(0, 400), st.integers(0, 9), st.sampled_from([*'0-=,"[{\n ', "", "null", "1e999"])
)
def test_a_damaged_file_gives_landmarks_or_a_read_error(save, name, text, start, length, patch):
    start %= len(text)
    try:
        specimens = read_specimens(save(name, text[:start] + patch + text[start + length :]))
    except ReadError as error:
        assert name in str(error)
    else:
        assert not any(np.isinf(each.points).any() for each in specimens.values())


AWKWARD = [
    "a b",
    "a c",
    "SCALE=2",
    "my_landmarks",
    "O'Neil",
    '"q"',
    "a/b",
    "李",
    "[x]",
    "%20",
    " a\n",
]


@pytest.mark.parametrize("suffix", [".tps", ".txt"])
@given(st.lists(st.text(min_size=1), min_size=1, unique=True), st.sampled_from([2, 3]))
@example([*AWKWARD, "caf\udce9"], 3)
def test_written_specimens_read_back_exactly(save, suffix, names, dimension):
    shapes = np.random.default_rng(0).normal(size=(len(names), 3, dimension))
    shapes[0, 1] = np.nan
    path = save("study" + suffix)
    write_specimens(path, {n: Landmarks(LABELS, s) for n, s in zip(names, shapes, strict=True)})
    again = read_specimens(path)
    assert list(again) == names
    np.testing.assert_array_equal([each.points for each in again.values()], shapes)


def test_no_name_looks_like_a_keyword_to_a_reader_that_searches_lines(save):
    specimens = dict.fromkeys(AWKWARD, Landmarks(LABELS, POINTS))
    write_specimens(tps := save("study.tps"), specimens)
    write_specimens(morphologika := save("study.txt"), specimens)
    lines = morphologika.read_text("utf-8").splitlines()
    assert [line for line in lines if "landmarks" in line] == ["[landmarks]"]
    assert len({line.split()[0] for line in lines[7 : 7 + len(AWKWARD)]}) == len(AWKWARD)
    assert b"SCALE" not in tps.read_bytes()
    assert tps.read_bytes().startswith(b"LM3=3\n1.5 -2.25 3.75\nNA NA NA\n4.25 5.25 6.25\nID=a b\n")


def test_slicer_markups_are_written_in_lps_with_no_position_for_a_gap(save):
    write_landmarks(path := save("f.mrk.json"), Landmarks(LABELS, POINTS))
    (markup,) = json.loads(path.read_bytes())["markups"]
    assert markup["coordinateSystem"] == "LPS"
    assert [each.get("position") for each in markup["controlPoints"]] == [
        POINTS[0],
        None,
        POINTS[2],
    ]
    assert read_landmarks(path).labels == LABELS
    np.testing.assert_array_equal(read_landmarks(path).points, POINTS)


def test_what_a_format_cannot_hold_is_not_written(save):
    one, other = Landmarks(LABELS, POINTS), Landmarks(NUMBERS, POINTS)
    with pytest.raises(ValueError, match="same landmarks"):
        write_specimens(save("f.tps"), {"a": one, "b": other})
    with pytest.raises(ValueError, match=r"\.mrk\.json"):
        write_landmarks(save("f.pp"), one)


@pytest.mark.parametrize(
    ("pattern", "count", "shape"),
    [
        ("ibug_pts/*.pts", 1, (68, 2)),
        ("ktch_tps/*.tps", 1, (51, 2)),
        ("landmark_editor_pts/*.pts", 1, (52, 3)),
        ("menpo/*.ljson", 1, (4, 3)),
        ("meshlab_pp/*.pp", 1, (26, 3)),
        ("mevislab_xml/*.xml", 1, (5, 3)),
        ("modan2/Thy*.txt", 222, (72, 3)),
        ("modan2/*.nts", 81, (48, 3)),
        ("morpho/*.fcsv", 1, (5, 3)),
        ("slicer/4074*.fcsv", 1, (55, 3)),
        ("tpsdig/*.tps", 1, (136, 2)),
        ("tpsdig/*.TPS", 101, (11, 2)),
    ],
)
def test_real_files_hold_what_their_headers_say(shared, pattern, count, shape):
    (path,) = (shared / "data/landmark-files").glob(pattern)
    assert [each.points.shape for each in read_specimens(path).values()] == [shape] * count


def test_slicers_own_ras_and_lps_copies_agree(shared):
    old, new = map(read_landmarks, (shared / "data/landmark-files/slicer").glob("Gorilla*"))
    assert old.labels == new.labels
    np.testing.assert_array_equal(old.points, new.points)


def test_an_unknown_slicer_status_is_refused_and_not_taken_for_an_unplaced_point(tmp_path):
    (tmp_path / "a.mrk.json").write_text(markups().replace('"defined"', '"Defined"'))
    with pytest.raises(ReadError, match="status is 'Defined'"):
        read_landmarks(tmp_path / "a.mrk.json")
