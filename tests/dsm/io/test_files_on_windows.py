"""What Windows does differently with files, played on any system."""

import sys
from pathlib import Path

import numpy as np
import pytest

from dsm.io import write_atomically
from dsm.io.archive import archive_bytes


def hold_open(monkeypatch, times):
    """Make a rename fail so many times, as Windows does while a program has the file open."""
    refusal, replace = PermissionError(13, "Access is denied"), Path.replace
    refusal.winerror = 5
    refusals = [refusal] * times

    def refusing(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr("time.sleep", lambda seconds: None)


def test_a_file_that_a_reader_has_open_for_a_moment_is_replaced(tmp_path, monkeypatch):
    hold_open(monkeypatch, 3)
    write_atomically(tmp_path / "a.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_stays_open_is_kept_and_named_with_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_bytes(b"old")
    hold_open(monkeypatch, 100)
    with pytest.raises(PermissionError, match=r"another program: close it.*a\.csv"):
        write_atomically(tmp_path / "a.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_model_file_has_the_same_bytes_on_every_system(monkeypatch):
    def written_on(platform):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            return archive_bytes("model", {}, {"mean": np.ones(3)})

    assert written_on("win32") == written_on("linux")
