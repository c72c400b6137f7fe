"""Landmark files and tables as other programs and other countries' computers write them."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dsm.errors import ReadError
from dsm.io import read_landmarks, read_specimens, read_table
from dsm.io.files import as_text

CLINIFACE = """img1,subj1,Female,Mon Jan 1 1990,Mon Jan 6 2020,30.01,,,,,,
3,1,0,0
1,Exocanthion,R,-25.35,9.81,75.96
1,Exocanthion,L,59.07,14.71,64.06
3,Labiale Superius,M,19.90,20.42,86.62
1,Nasal width,M,false,1,34.10
"""
NAMED = {
    "a.tps": "LM3=1\n1 2 3\nID=Müller\n",
    "a.csv": "scan;label;x;y;z\nMüller;p;1;2;3\nMüller;q;4;5;6\n",
    "a.txt": "scan\tlabel\tx\ty\tz\r\nMüller\tp\t1\t2\t3\r\nMüller\tq\t4\t5\t6\r\n",
    "a.nts": "1 2L 3 0 DIM=3\nMüller\n1 2 3\n4 5 6\n",
    "Müller.pp": '<PickedPoints><point name="Müller" x="1" y="2" z="3"/></PickedPoints>',
    "Müller.json": '{"markups": [{"controlPoints": [{"label": "é", "position": [1, 2, 3]}]}]}',
}


@pytest.fixture
def file(tmp_path):
    def file(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return file


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
@example("label,x,y,z\nИванов,−1.5,2,3\n")
@example("+/v8 begins as UTF-7 does, and says charset=cp1252: é")
def test_unicode_is_never_taken_for_windows_1252(text):
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        assert as_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_text_file_is_read_in_each_encoding(file, encoding):
    for name, text in NAMED.items():
        assert read_specimens(file(name, text, encoding))["Müller"].points[0].tolist() == [1, 2, 3]
    assert read_table(file("t.csv", "scan,€\né,Müller\n", encoding)).column("€") == ("Müller",)


def test_a_fault_in_utf_16_is_named_as_in_any_text(file):
    with pytest.raises(ReadError, match="line 3 has no y"):
        read_landmarks(file("a.csv", "label,x,y,z\na,1,2,3\nb,1,,3\n", "utf-16"))


@pytest.mark.parametrize(
    "text",
    [
        "landmark,side,x,y,z\nch,L,1,2,3\nch,R,4,5,6\nn,M,7,8,9\n",
        "Side,Name,x,y,z\nleft,ch,1,2,3\nRight,ch,4,5,6\n,n,7,8,9\n",
        "label,x,y,z,laterality\nch,1,2,3,L\n,4,5,6,R\nn,7,8,9,midline\n",
        "label,side,x,y,z\nch_l,L,1,2,3\nch_r,R,4,5,6\nn,NA,7,8,9\n",
        "label,side,x,y,z\nch_l,front,1,2,3\nch_r,front,4,5,6\nn,profile,7,8,9\n",
        "ch,L,1,2,3\nch,R,4,5,6\nn,M,7,8,9\n",
    ],
)
def test_a_column_of_sides_is_part_of_the_label(file, text):
    found = read_landmarks(file("a.csv", text))
    assert (found.labels, found.points[:, 0].tolist()) == (("ch_l", "ch_r", "n"), [1, 4, 7])


@pytest.mark.parametrize("header", ["scan,landmark,side,x,y,z\n", "who,landmark,side,x,y,z\n", ""])
def test_sides_are_not_taken_for_specimens(file, header):
    rows = [
        f"{s},{label},{side},1.5,2,3\n" for s in "ab" for label in ("ch", "ex") for side in "LR"
    ]
    found = read_specimens(file("a.csv", header + "".join(rows)))
    assert {name: own.labels for name, own in found.items()} == dict.fromkeys(
        "ab", ("ch_l", "ch_r", "ex_l", "ex_r")
    )


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n-999,-999,-999\n9999,1,2\n0,0,0\n",
        "scan,x1,y1,z1,x2,y2,z2,x3,y3,z3\na,9999,9999,9999,9999,1,2,0,0,0\n",
    ],
)
def test_a_code_for_a_missing_point_is_no_position_in_a_table(file, text):
    assert read_landmarks(file("a.csv", text)).placed.tolist() == [False, True, True]


def test_clinifaces_export_is_read_without_its_measures(file):
    found = read_landmarks(file("a.csv", CLINIFACE))
    assert found.labels == ("exocanthion_r", "exocanthion_l", "labiale_superius")
    assert found["exocanthion_r"].tolist() == [-25.35, 9.81, 75.96]
    for end in "3,Labiale", ",86.62":
        with pytest.raises(ReadError, match="cut off"):
            read_landmarks(file("a.csv", CLINIFACE.partition(end)[0]))


def test_slicers_units_become_millimetres(file):
    def read(units):
        markup = {"coordinateUnits": units, "controlPoints": [{"position": [1000, 2000, 3000]}]}
        return read_landmarks(file("a.mrk.json", json.dumps({"markups": [markup]}))).points.tolist()

    assert read("um") == read(["um", "UCUM", "micrometer"]) == [[1, 2, 3]]
    with pytest.raises(ReadError, match="its unit is 'furlong'"):
        read("furlong")


def test_an_nts_line_of_one_label_for_each_point_is_no_specimens_name(file):
    text = "1 3L 3 0 DIM=3\n{}\n1 2 3\n4 5 6\n7 8 9\n"
    assert read_landmarks(file("a.nts", text.format("p q r"))).labels == ("p", "q", "r")
    assert list(read_specimens(file("a.nts", text.format("spec")))) == ["spec"]


@pytest.mark.parametrize("title", ["", "Our study\n", "Our study,,,v2\n"])
@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("scan,,,group", ["a,1,2,case", "b,3,4,control"]),
        ("scan,,,group", ["a,p,q,case", "b,r,s,control"]),
        ("code,,,group", ["a,p,q,case", "b,r,s,case"]),
        ("scan,group,,", ["a,case,1,2", "b,case,3,4"]),
        ("scan,2019,2020,group", ["a,1,2,case", "b,3,4,control"]),
        ("code,age,sex,group", ["a,1,f,case", "b,3,m,control"]),
    ],
)
def test_a_header_with_gaps_is_not_a_title(file, title, header, rows):
    table = read_table(file("t.csv", title + "\n".join([header, *rows]) + "\n"))
    assert (table.header, len(table.rows)) == (tuple(header.split(",")), 2)
