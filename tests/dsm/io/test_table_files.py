import csv
from pathlib import Path

import numpy as np
import pytest

from dsm.io import write_atomically, write_table


def written(folder, row):
    write_table(folder / "table.csv", [f"c{n}" for n in range(len(row))], iter([row]))
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1]


def test_numbers_stay_numbers_and_gaps_are_empty(tmp_path):
    row = [-1, -2.5e-9, np.float32(-0.1), np.int64(-3), "-4.50", None, np.nan, np.float32("nan")]
    assert written(tmp_path, row) == ["-1", "-2.5e-09", "-0.1", "-3", "-4.50", "", "", ""]


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    row = ["=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1"]
    assert written(tmp_path, row) == ["'" + text for text in row]


def test_other_text_is_unchanged(tmp_path):
    row = ['a "b", c', "two\r\nlines", "a;b", "O'Neil", "李", "a-b"]
    assert written(tmp_path, row) == row


def test_a_row_of_one_empty_cell_is_not_lost(tmp_path):
    assert written(tmp_path, [None]) == [""]


@pytest.mark.parametrize(("name", "start"), [("plain", b"c0"), ("Zoë", b"\xef\xbb\xbfc0")])
def test_excel_is_told_of_utf8_only_where_it_matters(tmp_path, name, start):
    written(tmp_path, [name])
    assert (tmp_path / "table.csv").read_bytes().startswith(start)


def test_a_file_name_that_is_not_valid_unicode_can_be_written(tmp_path):
    assert written(tmp_path, ["caf\udce9"]) == ["caf\\udce9"]


def test_an_atomic_write_leaves_one_file_with_the_usual_permissions(tmp_path):
    usual, path = tmp_path / "usual", tmp_path / (250 * "n")
    usual.write_bytes(b"")
    for data in b"old", b"new":
        write_atomically(str(path), data)
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode == usual.stat().st_mode
    assert set(tmp_path.iterdir()) == {usual, path}


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device", str(path))

    path = tmp_path / "results.csv"
    path.write_bytes(b"old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*results\.csv"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
