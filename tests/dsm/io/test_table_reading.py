import datetime
import zipfile

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import Workbook

from dsm.errors import ReadError
from dsm.io import read_landmarks, read_specimens, read_table, write_table

SUBJECTS = "scan,age,sex\nZoë,1.5,f\n007,,m\nc d,30,f\n"
SHAPES = np.arange(18).reshape(2, 3, 3) + 0.5
NAMES, LABELS, NUMBERS = ["q", "p"], ("nose", "chin", "eye_x"), ("1", "2", "3")


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(text):
        (folder / "t.csv").write_bytes(text.encode())
        return folder / "t.csv"

    return save


def workbook(folder, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data.replace(old, new) if "sheet2" in name else data)
    return path


def long(header, pattern):
    return header + "".join(
        pattern.format(name=name, first="" if n else name, label=label, n=n + 1, id=9 - s)
        + ",{},{},{}\n".format(*SHAPES[s, n])
        for s, name in enumerate(NAMES)
        for n, label in enumerate(LABELS)
    )


def wide(start, pattern):
    header = [
        pattern.format(a=a, A=a.upper(), label=x, n=n)
        for n, x in enumerate(LABELS, 1)
        for a in "xyz"
    ]
    rows = ([name, *map(str, shape.flat)] for name, shape in zip(NAMES, SHAPES, strict=True))
    return start + "".join(",".join(row) + "\n" for row in (header, *rows))


LAYOUTS = [
    (long("scan,label,x,y,z\n", "{name},{label}"), LABELS),
    (long("Landmark,Specimen ID,X,Y,Z\n", "{label},{name}"), LABELS),
    (long("subject,file,point,x,y,z\n", "{id},{name},{n}"), NUMBERS),
    (long("id,landmark,x,y,z\n", "{name},{n}"), NUMBERS),
    (long("landmark,id,x,y,z\n", "{label},{name}"), LABELS),
    (long("Proband,Punkt,x,y,z\n", "{name},{label}"), LABELS),
    (long("scan,label,x,y,z\n", "{first},{label}"), LABELS),
    (long("scan,x,y,z\n", "{name}"), NUMBERS),
    (long("", "{name},{label}"), LABELS),
    (long("", "{name},{n}"), NUMBERS),
    (wide("id,", "{label}_{a}"), LABELS),
    (wide("A study\n\nscan,", "{label} {A} (mm)"), LABELS),
    (wide("name,", "{label}{A}") + ",-" * 9, LABELS),
    (wide("id,", "{a}{n}").replace("z3", "z3\n,mm,mm,mm") + "Total,10" + ",0" * 8, NUMBERS),
    (wide("Proband,", "{a}{n}"), NUMBERS),
    (wide("id,", "{A}.{n}"), NUMBERS),
    (wide("", "{n}.{A}"), NUMBERS),
    (wide("id,", "{a}"), NUMBERS),
    (wide("scan,nose,,,chin,,,eye_x,,\n,", "{a}"), LABELS),
]


@pytest.mark.parametrize(("text", "labels"), LAYOUTS)
def test_one_table_for_all_scans_reads_alike_in_any_layout(save, tmp_path, text, labels):
    cells = [line.split(",") for line in text.splitlines()]
    european = text.replace(",", ";").replace(".5", ",5")
    (tmp_path / "t.txt").write_text(text.replace(",", "\t"))
    for path in save(european), tmp_path / "t.txt", workbook(tmp_path, data=cells):
        specimens = read_specimens(path)
        assert list(specimens) == NAMES
        assert [each.labels for each in specimens.values()] == [labels] * 2
        np.testing.assert_array_equal([each.points for each in specimens.values()], SHAPES)


def test_a_position_with_a_normal_and_a_tangent_is_one_point(save):
    text = "label,x,y,n_x,n_y,t_x,t_y\na,1,2,0,1,1,0\nb,3,4,0,1,1,0\n"
    assert read_landmarks(save(text)).points.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wide("id,", "{a}{n}")[:-12], "line 3 is cut off"),
        (wide("id,", "{a}{n}").replace("z3", "size"), "z for some"),
        (wide("id,", "{a}{n}").replace("\np", "\nq"), "2 specimens have the name 'q'"),
        (wide("id,", "{a}{n}").replace("\np", "\n"), "line 3 does not say"),
        (LAYOUTS[0][0] + "p,nose,1,2,3\n", "line 8 repeats the label"),
    ],
)
def test_a_faulty_table_for_all_scans_is_refused(save, text, cause):
    with pytest.raises(ReadError, match=cause):
        read_specimens(save(text))


def test_each_sheet_of_landmarks_is_a_specimen(tmp_path):
    sheets = {n: [["x", "y", "z"], *s.tolist()] for n, s in zip(NAMES, SHAPES, strict=True)}
    specimens = read_specimens(workbook(tmp_path, ages=[["q", 3, 4], ["p", 5, 6]], **sheets))
    assert list(specimens) == NAMES
    np.testing.assert_array_equal(specimens["p"].points, SHAPES[1])


@pytest.mark.parametrize(
    "text",
    [
        SUBJECTS,
        "\ufeff" + SUBJECTS.replace("\n", "\r\n"),
        SUBJECTS.replace(",", ";").replace(".", ","),
        SUBJECTS.replace(",", "\t").replace(".", ","),
        SUBJECTS.replace("1.5", '"1,5"').replace(",,", ",NA,"),
        SUBJECTS.replace(",", " | "),
        "sep=;\n" + SUBJECTS.replace(",", ";"),
        "Our study; part one\n\n" + SUBJECTS + "# the end\n",
        "Our study,,\nSaved,today,\n,,\n" + SUBJECTS.replace("\n", "\n,,\n"),
        "Our study, 2024\n" + SUBJECTS,
        SUBJECTS.replace("sex\n", "sex\n,(years),-\n") + "Total,31.5,\n",
        "".join(f",{line},,\n" for line in SUBJECTS.splitlines()),
    ],
)
def test_a_table_of_subjects_reads_alike_however_it_was_saved(save, text):
    table = read_table(save(text))
    assert table.header == ("scan", "age", "sex")
    assert table.column("Scan") == ("Zoë", "007", "c d")
    assert [table.is_numeric(heading) for heading in table.header] == [False, True, False]
    np.testing.assert_array_equal(table.numbers("age"), [1.5, np.nan, 30])
    assert "007" in text.splitlines()[table.lines[1] - 1]


@pytest.mark.parametrize("text", ['"id" "n"\n"1" "a b" 2\n', ",id,n\n0,a b,2\n", "id\na b\n"])
def test_tables_from_r_and_pandas_and_lists_of_names_keep_their_columns(save, text):
    assert read_table(save(text)).column("id") == ("a b",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('id,n\na,"1,234"\n', "line 2 has '1,234' for n, which may have"),
        ("id;n\na;2,5\nb;1.234\n", "line 3 has '1.234' for n, which may have"),
        ("id,n\na,3 years\n", "line 2 has '3 years' for n, which is not a number"),
        ("id,n\na,1,5\nb,2,5\n", "line 2 has more cells"),
        ('id,n\n"a,1\nb,2\n', "line 2 opens a quote"),
        ("id,age\na,1\n", "no columns headed 'n'. Its headings are id, age"),
        ("n,n\n1,2\n", "2 columns headed 'n'"),
        (",,\n", "no table"),
        ("version https://git-lfs.github.com/spec/v1\nsize 1\n", "Git LFS"),
    ],
)
def test_an_unclear_table_of_subjects_is_refused_with_the_cause(save, text, cause):
    with pytest.raises(ReadError, match=f"t.csv: .*{cause}"):
        read_table(save(text)).numbers("n")


@pytest.mark.parametrize("text", ["n\n1\n2\n#DIV/0!\n", "n\n3 500\n41 000\n"])
def test_faulty_numbers_are_not_taken_for_groups(save, text):
    assert read_table(save(text)).is_numeric("n")


def test_a_ragged_table_cannot_claim_endless_cells(save):
    with pytest.raises(ReadError, match="limit of 20,000,000 cells"):
        read_table(save("a," * 5000 + "\n1" * 5000))


TEXT = st.text("ab1 -=+@#'\",;|.\t\né耳").map(str.strip)


@given(st.lists(st.tuples(TEXT.filter(bool), TEXT, TEXT)), st.integers(1, 3))
@example([("=1+1", "", ""), ("# a", "", ""), ("b", "c", "d")], 3)
def test_a_written_table_reads_back_exactly(save, rows, width):
    header, rows = ("scan", "a;b", "=c")[:width], tuple(row[:width] for row in rows)
    write_table(path := save(""), header, rows)
    table = read_table(path)
    assert (table.header, table.rows) == (header, rows)


def test_a_workbook_gives_its_numbers_dates_and_text(tmp_path):
    rows = [["A title"], [], ["id", "n", "born"], ["007", 1.234, datetime.datetime(2020, 1, 2)]]
    table = read_table(workbook(tmp_path, cover=[["Our study"], ["2024"]], data=rows))
    assert table.rows == (("007", "1.234", "2020-01-02"),)
    assert table.numbers("n").tolist() == [1.234]
    assert table.where(0) == f"line 4 of {table.path}"


def test_a_formula_gives_its_saved_value_and_is_refused_without_one(tmp_path):
    path = workbook(tmp_path, data=[["id", "n"], ["a", "=1+1"]])
    with pytest.raises(ReadError, match=r"formula in B2 .* no saved value"):
        read_table(path)
    assert read_table(rewritten(path, b"</f>", b"</f><v>2</v>")).rows == (("a", "2"),)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY e "1">]><worksheet', "damaged"),
        (b"</sheetData>", b"", "damaged"),
        (b'<row r="2"', b'<row r="999999999"', "limit of"),
        (b"<sheetData>", b"<sheetData>" + b" " * 200_000, "unpacks to more"),
    ],
    ids=["entity", "cut", "far row", "padding"],
)
def test_a_workbook_cannot_expand_without_bound(tmp_path, monkeypatch, old, new, cause):
    monkeypatch.setattr("dsm.io.tables.workbook.MOST_BYTES", 100_000)
    monkeypatch.setattr("dsm.io.tables.workbook.MOST_CELLS", 1000)
    path = rewritten(workbook(tmp_path, data=[["id"], ["a"]]), old, new)
    with pytest.raises(ReadError, match=cause):
        read_table(path)
