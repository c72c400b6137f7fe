import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dsm.errors import ReadError
from dsm.io import read_landmarks, write_landmarks
from dsm.landmarks import Landmarks

POINTS = [[1.5, -2, 30], [4, 5.25, 6], [-7, 8, 0.009]]
BARE = "1.5,-2,30\n4,5.25,6\n-7,8,9e-3\n"
BODY = "nose tip,1.5,-2,30\nchin,4,5.25,6\n耳,-7,8,9e-3\n"
TABLE = "label,x,y,z\n" + BODY
NUMBERED = "1,1.5,-2,30\n2,4,5.25,6\n3,-7,8,9e-3\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("landmarks") / "face.CSV"


@pytest.fixture(scope="module")
def read(path):
    def read(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_landmarks(str(path))

    return read


def each_line(pattern, text):
    return "".join(pattern.format(*line.split(",")) + "\n" for line in text.splitlines())


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "|", " , ", ",\t", "   ", "\t\t"])
@pytest.mark.parametrize("title", ["", "Subject 12 2024\n\n"])
@pytest.mark.parametrize("text", [TABLE, BODY, "x,y,z\n" + BARE, BARE])
def test_any_separator_reads_alike_with_or_without_title_header_and_labels(
    read, separator, title, text
):
    title = title if separator.strip(" ") else title.replace(" 2024", "")
    text = title + text.replace(",", separator)
    for variant in [text] if "," in separator else [text, text.replace(".", ",")]:
        landmarks = read(variant)
        assert landmarks.points.tolist() == POINTS
        assert landmarks.labels == (("nose tip", "chin", "耳") if "耳" in text else ("1", "2", "3"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r").rstrip(),
        "sep=;\n" + TABLE.replace(",", ";"),
        "Face,,,\n,,,\n" + TABLE.replace("\n", "\n,,,\n\n"),
        "Face,,,\n,,,\n" + BODY,
        "label,x,y,z\n,-,-,-\n" + BODY,
        "# by A. N. Other, 1, 2\n# " + TABLE + "# end\n",
        "Sample,x,y,z\n" + BODY,
        "Punkt,Breite,Höhe,Tiefe\n" + BODY,
        "Punkt,X (mm),Y [mm],z_mm\n" + BODY,
        "Name,PosX,PosY,PosZ\n,(mm),(mm),(mm)\n" + BODY + "Total,-1.5,11.25,36.009\n",
        "label x (mm) y (mm) z (mm)\n" + BODY.replace(",", " "),
        each_line("{3},{0},{2},{1}", TABLE).replace("z,label,y,x", "Z,LABEL,Y,X"),
        each_line("{0},world_{3},world_{2},world_{1}", "a,x,y,z")
        + each_line("{0},{3},{2},{1}", BODY),
        "scan,id,label,x,y,z,normal x,note\n" + each_line("a,7,{},{},{},{},0.5,fine", BODY),
        "scan label x y z\n" + each_line('a "{}" {} {} {}', BODY),
        each_line("scan 1,{},{},{},{},fine", BODY),
        each_line(",{},{},{},{},,", TABLE),
        each_line('"{}","{}","{}","{}"', TABLE).replace(".", ","),
        '"","x","y","z"\n' + BODY,
        '"x" "y" "z"\n' + each_line('"{}" {} {} {}', BODY),
        TABLE.replace(",-", ",−"),
    ],
)
def test_a_labelled_table_reads_alike_however_it_was_saved(read, text):
    landmarks = read(text)
    assert landmarks.labels == ("nose tip", "chin", "耳")
    assert landmarks.points.tolist() == POINTS


@pytest.mark.parametrize(
    "text",
    [
        NUMBERED,
        "id,x,y,z\n" + NUMBERED,
        "x,y,z\n" + NUMBERED,
        '"","V1","V2","V3"\n' + NUMBERED,
        ",x,y,z\n0,1.5,-2,30\n1,4,5.25,6\n2,-7,8,9e-3\n",
        ",0,1,2\n0,1.5,-2,30\n1,4,5.25,6\n2,-7,8,9e-3\n",
        "0,1,2\n" + BARE,
        "3\n" + BARE + ",,\n",
        "# x y z\n" + BARE.replace(",", " "),
    ],
)
def test_row_numbers_and_column_numbers_are_not_coordinates(read, text):
    landmarks = read(text)
    assert landmarks.labels == ("1", "2", "3")
    assert landmarks.points.tolist() == POINTS


@pytest.mark.parametrize(
    "text", ["1,5;2\n3;4", "1,5 2\n3 4", "a,1.5,2\nb,3,4", "id,y,x\n1,2,1.5\n2,4,3"]
)
def test_two_coordinates_make_flat_landmarks(read, text):
    assert read(text).points.tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize("gap", ["a,,,", "a,NA,NA,NA", "a,nan,NaN,#N/A", "a, , ", "a"])
@pytest.mark.parametrize("header", ["", "label,x,y,z\n"])
def test_a_point_without_coordinates_is_missing(read, header, gap):
    landmarks = read(f"{header}b,0,0,0\n{gap}\nc,1,2,3\n")
    assert landmarks.labels == ("b", "a", "c")
    np.testing.assert_array_equal(landmarks.points, [[0, 0, 0], [np.nan] * 3, [1, 2, 3]])


def test_missing_points_at_either_end_keep_the_numbering(read):
    landmarks = read("NA,NA,NA\n" + BARE + "NA,NA,NA\n")
    assert landmarks.placed.tolist() == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "empty"),
        ("label,x,y,z\n", "no landmarks"),
        ("Dear colleague,\nhello\n", "no line holds"),
        (TABLE + "chin,1,2,3\n", "line 5 repeats the label 'chin' of line 3"),
        (TABLE + "ear,1,,3\n", "line 5 has no y"),
        (TABLE + "ear,1,2\n", "line 5 has no z"),
        ("ear,1,,\n" + BODY, "line 1 has no y"),
        (TABLE + "ear,1,2,inf\n", "line 5 has 'inf' for z"),
        (TABLE + "ear,1,2,1e999\n", "line 5 has '1e999' for z"),
        (BARE.replace("1.5", "1.5.1"), "line 1 has '1.5.1' for x"),
        (BARE.replace("1.5", "#DIV/0!"), "line 1 has '#DIV/0!' for x"),
        (TABLE + "ear,1,5,2,5,3,5\n", "line 5 has more cells than the header"),
        (TABLE + 'ear,"1,234",2,3\n', "line 5 has '1,234'; use one decimal mark"),
        (TABLE + "ea", "line 5 holds only 'ea'"),
        (TABLE.replace("chin,4,5.25,6", "chin 4 5.25 6"), "line 3 holds only"),
        (each_line("{}: {}, {}, {}", BODY), "line 1 has 'nose tip: 1.5', which may hold"),
        (each_line("{}, {}, {};", BARE), "line 1 has '30;'"),
        (each_line("{},{},{},0.5", BARE), "line 1 has numbers in 4 columns"),
        ("1,5,6\n2,7,8\n3,9,9\n", "line 1, column 1 may be x or may number"),
        ("1,2,3\n,,\n4,5,6\n", "line 2 may be an empty row or a point"),
        ("ear,,,\n" + BODY, "line 1 may be a title or a point"),
        ("x,y,x,y\n1,2,3,4\n", "line 1 names a coordinate twice"),
        ("x,y,z score\n1,2,3\n", "'z score' is not clear"),
        (b"label,x,y\nmenton,1,2\nl\x81vre,3,4\n", "not text in UTF-8"),
        (b"PK\x03\x04\xff", "Excel workbook"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_file_line_and_cause(read, text, cause):
    with pytest.raises(ReadError, match=f"face.CSV: .*{cause}"):
        read(text)


LABELS = st.text("ab1 -=+@#'\",;|.\t\né耳", min_size=1) | st.text(min_size=1)
COORDINATES = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.dictionaries(
        LABELS.filter(lambda label: label == label.strip()),
        st.tuples(COORDINATES, COORDINATES, COORDINATES) | st.just((np.nan,) * 3),
        min_size=1,
    ),
    st.sampled_from([2, 3]),
)
@example(dict.fromkeys(["NA", "0", "x", "#a", "'=a", "mm", "total"], (1.0, 2.0, 3.0)), 3)
@example(dict.fromkeys(["a", "y x", "y x2"], (np.nan,) * 3), 3)
def test_written_landmarks_read_back_exactly(path, points, dimension):
    landmarks = Landmarks(tuple(points), np.array(list(points.values()))[:, :dimension])
    write_landmarks(path, landmarks)
    again = read_landmarks(path)
    assert again.labels == landmarks.labels
    np.testing.assert_array_equal(again.points, landmarks.points)


def test_landmarks_are_written_plainly(path):
    write_landmarks(path, Landmarks(("a", "b"), [[0.5, -2], [np.nan, 1]]))
    assert path.read_bytes() == b"label,x,y\na,0.5,-2.0\nb,,\n"


def test_labels_that_could_not_be_read_back_are_not_written(path):
    with pytest.raises(ValueError, match="distinct"):
        write_landmarks(path, Landmarks(("a", "a"), np.zeros((2, 3))))


@given(st.lists(st.sampled_from([*'xyza012,,;" \t\n\n#.-', "NA", "1.5", "x,y\n"])).map("".join))
def test_any_text_gives_landmarks_or_a_read_error(read, text):
    try:
        assert read(text).points.shape[1] in (2, 3)
    except ReadError as error:
        assert "face.CSV" in str(error)
