"""What the analyses read, and what they may write over."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from openpyxl import Workbook

from dsm.errors import DsmError
from dsm.io import read_landmarks, read_mesh, read_table, write_mesh
from dsm_pipelines.analyse.loading.controls import Matching, load_probands
from dsm_pipelines.analyse.loading.dataset import load
from dsm_pipelines.analyse.loading.own_landmarks import own_landmarks
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.writing.folder import drafting
from dsm_pipelines.study import Study
from dsm_pipelines.study.review import write_decision

COLUMNS = ("age", "sex", "group")


def loaded(study, table=None, needed=COLUMNS, **options):
    return load(Request([study], Path("out"), table, **options), needed if table else ())


def edited(table, tmp_path, *changes):
    text = table.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "edited.csv").write_text(text)
    return tmp_path / "edited.csv"


def test_a_study_is_read_upright_in_millimetres_without_its_failures(small_study):
    data = loaded(*small_study)
    assert data.log.left_out == {"broken": "failed"} and len(data.names) == 24
    assert np.ptp(data.sizes) < 0.01 * data.sizes.mean()
    assert data.reference[:, 2].argmax() in np.flatnonzero(data.regions["nose"])
    own = read_landmarks(Study(small_study[0]).landmarks("s09")).points
    for found in data.landmarks[9], own_landmarks(data).points[9]:
        assert_allclose(*(np.linalg.norm(p - p[0], axis=1) for p in (found, own * 1000)), atol=1e-3)


@pytest.mark.parametrize("kind", ["semicolons", "workbook"])
def test_a_table_as_people_keep_it_gives_the_same_columns(small_study, tmp_path, kind):
    rows = [["Clinic list"], [], ["No", "Gender", "File name", "Age (years)", "GROUP"]]
    for n, (scan, age, sex, group) in enumerate(reversed(read_table(small_study[1]).rows)):
        sex, group = (sex[0].upper(), group + " ") if n % 3 else (sex, group.upper() + ".")
        rows.append([n, sex, f"C:\\scans\\{scan.upper()}.obj", float(age), group])
    path = tmp_path / ("t.csv" if kind == "semicolons" else "t.xlsx")
    if kind == "semicolons":
        cells = (
            (str(c).replace(".", ",") if isinstance(c, float) else str(c) for c in r) for r in rows
        )
        path.write_text("\r\n".join(map(";".join, cells)))
    else:
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    clean, messy = loaded(*small_study), loaded(small_study[0], path)
    assert all((clean.column(name) == messy.column(name)).all() for name in COLUMNS)


def test_unmatched_rows_and_scans_and_missing_values_are_reported(small_study, tmp_path):
    changes = ("s01,", "typo,"), ("s02,27.5", "s02,NA"), ("patient", "none")
    data = loaded(small_study[0], edited(small_study[1], tmp_path, *changes))
    assert data.log.left_out == {
        "broken": "failed",
        "s01": "no row in the table",
        "s02": "no value for age",
    }
    assert "match no scan: typo" in " ".join(data.log.sentences())
    assert set(data.column("group")) == {"control", "none"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("s02,27.5", "s02,27 y"), "line 5 has '27 y' for age"),
        (("s02,27.5", "s02,-99"), "code for a missing value"),
        (("s02,", "s03,"), "s03 has two rows"),
        (("\ns", "\nx"), "No scan is left"),
        ((",age", ",years"), "no columns headed 'age'"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(small_study, tmp_path, change, message):
    with pytest.raises(DsmError, match=message):
        loaded(small_study[0], edited(small_study[1], tmp_path, change))


def test_a_step_returns_what_it_left_out_and_leaves_the_earlier_log_alone(small_study):
    whole = loaded(*small_study)
    before = dict(whole.log.left_out), whole.log.sentences()
    part = whole.part(~whole.sample.seen[0], "brow")
    assert "Left out (brow not seen): s00, s01, s02, s03." in part.log.sentences()
    assert part.log.names == part.names and len(part.names) == 20
    assert (whole.log.left_out, whole.log.sentences()) == before


@pytest.mark.parametrize("own_study", [True, False])
def test_controls_that_do_not_show_the_region_are_reported(small_study, tmp_path, own_study):
    study, table = small_study
    unseen = np.flatnonzero(~loaded(study).sample.seen[0])
    (mask := tmp_path / "mask.txt").write_text("\n".join(map(str, unseen)))
    matching = Matching("group=control" if own_study else str(study))
    request = Request([study], Path("out"), table, region=str(mask))
    matched, _ = load_probands(request, matching, ["s09"])
    assert "s02" not in matched.controls.names
    assert any("not seen" in note and "s02" in note for note in matched.data.log.sentences())


def test_conditions_choose_scans(small_study):
    data = loaded(*small_study, where=["Sex=F", "age >= 25", "group!=control"])
    assert set(data.column("sex")) == {"female"} and set(data.column("group")) == {"patient"}
    assert data.column("age").min() >= 25


def test_an_excluded_scan_is_left_out_even_if_the_meshes_are_named(small_study, tmp_path):
    study = Study(shutil.copytree(small_study[0], tmp_path / "study"))
    write_decision(study, "s05", "excluded")
    for path in (study.folder, study.folder / "meshes"):
        assert loaded(path).log.left_out["s05"] == "excluded in review"


def test_studies_are_combined_only_on_one_base_mesh_and_copies_count_once(small_study, tmp_path):
    other = Study(shutil.copytree(small_study[0], tmp_path / "other"))
    request = Request([small_study[0], other.folder], tmp_path)
    data = load(request)
    assert (len(data.names), data.people) == (48, 24)
    assert set(data.column("study")) == {"study", "other"}
    mesh = read_mesh(other.mesh("s03"))
    write_mesh(other.mesh("s03"), type(mesh)(mesh.vertices, mesh.triangles[1:]))
    with pytest.raises(DsmError, match="do not share a base mesh"):
        load(request)


def test_a_column_of_people_is_found_though_a_condition_leaves_only_one(small_study, tmp_path):
    rows = (f"s{n:02d},p{n // 2}\n" for n in range(24))
    (tmp_path / "t.csv").write_text("scan,Patient ID\n" + "".join(rows))
    data = loaded(small_study[0], tmp_path / "t.csv", [], where=["patient id=p3"])
    assert data.persons == ["p3", "p3"]


def test_only_named_scans_and_a_few_for_reference_need_be_read(small_study, monkeypatch):
    monkeypatch.setattr("dsm_pipelines.analyse.loading.dataset.STARTING_SHAPES", 3)
    data = load(Request([small_study[0]], Path("out")), only=["S05.ply"])
    assert data.names == ["s00", "s05", "s08", "s16"]


@pytest.mark.parametrize("flags", [False, True])
def test_a_mask_file_lists_vertices_or_flags_each(small_study, tmp_path, flags):
    nose = loaded(small_study[0]).regions["nose"]
    np.savetxt(tmp_path / "mask.txt", nose if flags else np.flatnonzero(nose), "%d")
    data = loaded(small_study[0], region=str(tmp_path / "mask.txt"))
    assert data.vertices.tolist() == np.flatnonzero(nose).tolist()


def publish(folder, *names, inputs=()):
    with drafting(folder, inputs) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text("ours")


def visible(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("[!.]*"))


def test_a_rerun_removes_stale_results_and_keeps_the_users_files(tmp_path):
    publish(tmp_path, "a.csv", "sliders/0.ply")
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, "b.csv")
    assert visible(tmp_path) == ["b.csv", "notes.txt"]
    with pytest.raises(DsmError, match="is not dsm's"):
        publish(tmp_path, "notes.txt")
    with pytest.raises(DsmError, match="replace the input"):
        publish(tmp_path, "c.csv", inputs=[tmp_path / "b.csv"])
    (tmp_path / "b.csv").write_text("edited")
    with pytest.raises(DsmError, match="was changed"):
        publish(tmp_path, "b.csv")
    assert [(tmp_path / name).read_text() for name in visible(tmp_path)] == ["edited", "mine"]


def test_a_failed_run_changes_nothing(tmp_path):
    publish(tmp_path / "old", "a.csv")
    for name in ("old", "new/deep"):
        with pytest.raises(DsmError), drafting(tmp_path / name, []):
            raise DsmError("too few")
    assert visible(tmp_path) == ["old", "old/a.csv"]


@pytest.mark.parametrize("place", ["", "meshes", "meshes/new", "..", "results.csv"])
def test_a_study_or_a_folder_in_use_is_never_the_output(small_study, place):
    with pytest.raises(DsmError, match="to -o"):
        publish(small_study[0] / place, "a.csv")
