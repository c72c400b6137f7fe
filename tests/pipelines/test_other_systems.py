"""What Windows, macOS and network drives do differently, imitated on any system."""

import errno
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest
import typer
from filelock import FileLock

from dsm.io.names import unique_names
from dsm_pipelines.cli.console import plain_errors
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import Record, Study
from dsm_pipelines.study.entries import collect_entries
from dsm_pipelines.study.inputs import find_files
from dsm_pipelines.study.lock import lock_study
from dsm_pipelines.study.paths import real_path
from dsm_pipelines.study.review import write_decision


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "Scans").mkdir()
    (tmp_path / "Scans/Anna.ply").write_text("a")
    return real_path(tmp_path / "Scans")


@pytest.fixture
def case_ignored(monkeypatch, scans):
    """As on macOS, any letter case finds the scan and its folder."""
    stored, stat = {str(p).lower(): p for p in (scans, scans / "Anna.ply")}, os.stat
    monkeypatch.setattr(os, "stat", lambda p, **more: stat(stored.get(str(p).lower(), p), **more))


def test_the_folder_of_scans_is_refused_as_the_study_in_any_letter_case(scans, case_ignored):
    study = Study(scans.with_name("SCANS"))
    with (
        pytest.raises(CannotStart, match="beside or over the input"),
        lock_study(study, {}, [scans / "Anna.ply"], overwrite=True),
    ):
        pass


def test_a_scan_renamed_only_in_letter_case_is_still_one_scan(scans, case_ignored):
    study = Study(scans.with_name("study"))
    study.working_file("_").parent.mkdir(parents=True)
    study.save(Record("anna", "../scans/anna.ply", "", "", "ok", ""))
    entries, kept = collect_entries(study, [scans], find_files([scans], [".ply"], "scans"))
    assert ([(e.name, e.path) for e in entries], kept) == ([("anna", scans / "Anna.ply")], [])


def test_where_case_matters_another_spelling_is_another_folder(scans):
    if not (other := scans.with_name("sCANS")).exists():
        assert real_path(other) == other
        other.mkdir()
        assert real_path(other) == other
    assert real_path(scans) == scans


def test_scans_of_one_name_on_several_drives_get_names_that_a_file_can_have():
    paths = [PureWindowsPath(p) for p in ("C:/a/s.ply", "D:/a/s.ply", "//lab/faces/s.ply")]
    assert unique_names(paths) == ["C_a_s", "D_a_s", "lab_faces_s"]


def test_names_differ_in_more_than_the_coding_of_accents():
    paths = [Path("/a/Zo\u00eb.ply"), Path("/b/Zoe\u0308.ply")]
    assert unique_names(paths) == ["a_Zo\u00eb", "b_Zoe\u0308"]


@pytest.mark.parametrize("error", [OSError(errno.ENOLCK, "No locks"), NotImplementedError()])
def test_a_drive_without_locks_is_named_with_a_remedy(tmp_path, monkeypatch, error):
    def refuse(*_, **__):
        raise error

    monkeypatch.setattr(FileLock, "acquire", refuse)
    study = Study(tmp_path)
    with pytest.raises(CannotStart, match="local disk") as run, lock_study(study, {}, [], False):
        pass
    with pytest.raises(CannotStart, match="local disk") as review:
        write_decision(study, "anna", "accepted")
    assert all(str(tmp_path) in str(each.value) for each in (run, review))


def test_on_windows_a_refused_file_may_be_open_elsewhere(monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(typer.Exit), plain_errors():
        patch.setattr(sys, "platform", "win32")
        raise PermissionError(errno.EACCES, "Access is denied", "results.csv")
    assert "results.csv: access is denied. If another program" in capsys.readouterr().err


def test_help_is_printed_in_an_encoding_that_lacks_its_signs():
    command = [sys.executable, "-m", "dsm_pipelines", "fit", "--help"]
    env = os.environ | {"PYTHONIOENCODING": "cp866"}  # which has no ±
    assert rb"\xb13" in subprocess.check_output(command, env=env)
