import csv
import hashlib
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import dsm
from dsm.io import read_vertex_values
from dsm_pipelines import build
from dsm_pipelines.cli.app import app
from dsm_pipelines.study import Study
from dsm_pipelines.study.review import read_review, write_decision
from specimens import contents, head_scan, landmark_error, sphere, write_scans

SAMPLES = Path(__file__).parents[2] / "meshes"


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return {row["scan"]: row for row in csv.DictReader(file)}


def kill_after_two_scans(words, study):
    with subprocess.Popen([sys.executable, "-m", "dsm_pipelines", *words]) as process:
        while process.poll() is None and len(list(study.glob(".records/*.json"))) < 2:
            time.sleep(0.01)
        process.kill()
    assert not (study / "results.csv").exists()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    scans, metres = write_scans(root / "scans", [1]), head_scan(2, 30).mesh
    dsm.write_mesh(scans / "=1+1 顔.OBJ", metres.with_vertices(metres.vertices / 1000))
    dsm.write_mesh(scans / "egg.ply", sphere(3, [75, 105, 90]))
    (scans / "cut.ply").write_bytes((scans / "s1.ply").read_bytes()[:5000])
    (scans / "._s1.ply").write_bytes(b"\0\5\26\7")
    before = contents(scans)
    result = run("fit", scans, "-o", root / "study", "--jobs", 2)
    assert contents(scans) == before
    return root / "study", result


def test_bad_scans_get_a_reason_and_the_rest_go_on(mixed):
    study, result = mixed
    rows = table(study / "results.csv")
    assert result.exit_code == 1
    assert {name: row["status"] for name, row in rows.items()} == {
        "'=1+1 顔": "ok", "cut": "failed", "egg": "failed", "s1": "ok",
    }  # fmt: skip
    assert "cut.ply" in rows["cut"]["reason"]
    assert "2 ok, 0 to check, 2 failed" in result.output
    assert sorted(path.stem for path in (study / "meshes").iterdir()) == ["=1+1 顔", "s1"]
    assert list(table(study / "coefficients.csv")) == ["'=1+1 顔", "s1"]
    assert "egg" in (study / "report.html").read_text(encoding="utf-8")


def test_results_are_in_each_scan_s_own_coordinates_and_units(mixed):
    study = mixed[0]
    assert table(study / "results.csv")["'=1+1 顔"]["units"] == "m"
    found = dsm.read_landmarks(study / "landmarks/=1+1 顔.csv")
    in_mm = dsm.Landmarks(found.labels, found.points * 1000)
    assert landmark_error(in_mm, head_scan(2, 30).truth.landmarks) < 2

    direct = dsm.fit(study.parent / "scans/s1.ply")
    values = read_vertex_values(study / "meshes/s1.ply")
    assert_allclose(
        dsm.read_mesh(study / "meshes/s1.ply").vertices, direct.mesh.vertices, atol=1e-3
    )
    assert_allclose(values["seen"], direct.seen)
    assert_allclose(values["uncertainty"], direct.uncertainty_mm, rtol=1e-4)


def test_other_settings_are_refused_and_nothing_is_touched(mixed):
    study = mixed[0]
    before = contents(study)
    result = run("fit", study.parent / "scans", "-o", study, "--method", "classic")
    assert (result.exit_code, contents(study)) == (2, before)
    assert "--overwrite" in result.output


@pytest.mark.parametrize("words", [["fit"], ["build", "--overwrite"]])
def test_two_runs_cannot_share_a_study(mixed, words):
    before = contents(mixed[0])
    with FileLock(mixed[0] / ".records/lock"):
        result = run(*words, mixed[0].parent / "scans", "-o", mixed[0])
    assert (result.exit_code, contents(mixed[0])) == (2, before)
    assert "Another run" in result.output


@pytest.mark.parametrize(("scans", "output"), [("scans", "scans"), ("study/meshes", "study")])
def test_a_run_never_writes_beside_or_over_its_input(mixed, scans, output):
    root = mixed[0].parent
    before = contents(root)
    assert run("fit", root / scans, "-o", root / output, "--overwrite").exit_code == 2
    assert contents(root) == before


def test_someone_else_s_results_are_not_replaced_unasked(tmp_path):
    scans = write_scans(tmp_path / "scans", [1])
    (tmp_path / "out/meshes").mkdir(parents=True)
    (tmp_path / "out/meshes/mine.ply").write_text("mine")
    assert run("fit", scans, "-o", tmp_path / "out").exit_code == 2
    assert run("fit", scans, "-o", tmp_path / "out", "--overwrite").exit_code == 0
    assert (tmp_path / "out/meshes/mine.ply").read_text() == "mine"


def test_a_study_redoes_only_what_changed_and_keeps_scans_from_elsewhere(tmp_path):
    scans, study = write_scans(tmp_path / "scans", [1]), tmp_path / "study"

    def fit(folder=scans):
        assert run("fit", folder, "-o", study, "--no-report").exit_code == 0
        return {path.stem: path.stat().st_mtime_ns for path in (study / "meshes").iterdir()}

    first = fit()
    write_scans(scans, [2])
    second = fit()
    assert second == first | {"s2": second["s2"]}
    dsm.write_landmarks(scans / "s2.csv", head_scan(2, 30).landmarks)
    third = fit()
    assert (third["s1"], third["s2"] > second["s2"]) == (first["s1"], True)
    scans = scans.rename(tmp_path / "moved")
    assert fit(scans) == third
    assert fit(write_scans(tmp_path / "more", [3])).keys() == {"s1", "s2", "s3"}
    (scans / "s1.ply").unlink()
    assert fit(scans).keys() == table(study / "results.csv").keys() == {"s2", "s3"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("label,x,y,z\nnasion,1,2,3\npronasale,1,,3\n", "s1.csv"),
        ("label,x,y\nnasion,1,2\npronasale,1,3\n", "two coordinates"),
    ],
)
def test_an_unusable_landmark_file_flags_its_scan(tmp_path, text, words):
    scans = write_scans(tmp_path / "scans", [1])
    (scans / "s1.csv").write_text(text)
    assert run("fit", scans, "-o", tmp_path / "a").exit_code == 0
    row = table(tmp_path / "a/results.csv")["s1"]
    assert (row["status"], words in row["reason"]) == ("check", True)
    run("fit", scans, "-o", tmp_path / "b", "--ignore-landmarks")
    assert table(tmp_path / "b/results.csv")["s1"]["status"] == "ok"


def test_landmarks_with_other_labels_are_explained_with_a_remedy(tmp_path):
    scans, points = write_scans(tmp_path / "scans", [1]), head_scan(1, 30).landmarks.points
    dsm.write_landmarks(scans / "s1.csv", dsm.Landmarks(tuple("abcd"), points[:4]))
    said = run("fit", scans, "-o", tmp_path / "study", "--no-report").output
    assert "landmarks of s1 have none of the model's labels" in said
    assert "--ignore-landmarks" in said


def test_a_killed_run_goes_on_to_the_same_bytes_with_any_number_of_jobs(tmp_path):
    scans = write_scans(tmp_path / "scans", range(1, 7))
    assert run("fit", scans, "-o", tmp_path / "whole", "--jobs", 2).exit_code == 0
    words = ["fit", str(scans), "-o", str(tmp_path / "broken"), "--jobs", "1"]
    kill_after_two_scans(words, tmp_path / "broken")
    assert run(*words).exit_code == 0
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("built")
    (root / "scans").mkdir()
    for path in sorted(SAMPLES.glob("head0[1-5].*")):
        shutil.copy(path, root / "scans")
    assert run("build", root / "scans", "-o", root / "study", "--jobs", 2).exit_code == 0
    return root / "study"


def test_a_build_writes_a_model_that_its_settings_name_and_that_fits(built, tmp_path):
    digest = hashlib.sha256((built / "model.dsm").read_bytes()).hexdigest()
    assert json.loads((built / "settings.json").read_text())["model"] == digest
    b1 = [float(row["b1"]) for row in table(built / "coefficients.csv").values()]
    assert np.std(b1, ddof=1) == pytest.approx(1, abs=0.01)
    result = run(
        "fit",
        SAMPLES / "head12.ply",
        "-m",
        built / "model.dsm",
        "--ignore-landmarks",
        "-o",
        tmp_path,
    )
    assert result.exit_code == 0
    found = dsm.read_landmarks(tmp_path / "landmarks/head12.csv")
    assert landmark_error(found, dsm.read_landmarks(SAMPLES / "head12.csv")) < 3


def test_a_killed_build_on_one_core_goes_on_to_the_same_bytes(built):
    study = built.parent / "killed"
    words = ["build", str(built.parent / "scans"), "-o", str(study), "--jobs", "1"]
    kill_after_two_scans(words, study)
    assert run(*words).exit_code == 0
    assert contents(study) == contents(built)


def test_a_build_with_nothing_to_do_does_not_model_again(built):
    before, written = contents(built), (built / "model.dsm").stat().st_mtime_ns
    assert run("build", built.parent / "scans", "-o", built).exit_code == 0
    assert (contents(built), (built / "model.dsm").stat().st_mtime_ns) == (before, written)


def test_a_build_learns_nothing_from_an_excluded_scan_but_describes_it(built, tmp_path):
    for name in ("scans", "study"):
        shutil.copytree(built.parent / name, tmp_path / name)
    shutil.copy(SAMPLES / "head06.ply", tmp_path / "scans")
    study, words = Study(tmp_path / "study"), ["build", tmp_path / "scans", "--no-report", "-o"]
    write_decision(study, "HEAD06", "excluded")
    assert "review.csv excludes them: head06." in run(*words, study.folder).output
    assert study.model.read_bytes() == (built / "model.dsm").read_bytes()
    assert "head06" in table(study.folder / "coefficients.csv")
    for number in range(1, 5):
        write_decision(study, f"head0{number}", "excluded")
    assert "review.csv leaves 1" in run(*words, study.folder).output


def test_excluding_a_scan_outside_the_learning_sample_redoes_only_the_statistics(
    built, tmp_path, monkeypatch
):
    for name in ("scans", "study"):
        shutil.copytree(built.parent / name, tmp_path / name)
    monkeypatch.setattr(build, "training_sample", lambda names, _: range(5))
    shutil.copy(SAMPLES / "head06.ply", tmp_path / "scans")
    study, words = Study(tmp_path / "study"), ["build", tmp_path / "scans", "--no-report", "-o"]
    run(*words, study.folder)
    assert "6 scans" in dsm.load_model(study.model).source
    write_decision(study, "head06", "excluded")
    assert "Registering" not in run(*words, study.folder).output
    assert study.model.read_bytes() == (built / "model.dsm").read_bytes()


def test_a_build_in_which_every_scan_fails_says_why_and_makes_no_model(tmp_path):
    for name in ("a.ply", "b.ply"):
        (tmp_path / name).touch()
    result = run("build", tmp_path, "-o", tmp_path / "study")
    assert result.exit_code == 1
    assert "No model was made" in result.output
    assert "empty" in table(tmp_path / "study/results.csv")["a"]["reason"]
    assert not (tmp_path / "study/model.dsm").exists()


def test_the_model_commands_do_what_they_say(built, tmp_path):
    model = built / "model.dsm"
    assert "5 scans" in run("model", "info", model).output
    assert run("model", "sample", model, "-o", tmp_path, "--count", 2).exit_code == 0
    b = [
        float(value) for value in list(table(tmp_path / "coefficients.csv")["sample2"].values())[1:]
    ]
    expected = dsm.load_model(model).instance(b).vertices
    assert_allclose(dsm.read_mesh(tmp_path / "sample2.ply").vertices, expected, atol=1e-3)
    assert run("model", "sample", model, "-o", tmp_path).exit_code == 2

    assert run("model", "evaluate", model, "-o", tmp_path).exit_code == 0
    curves = np.loadtxt(tmp_path / "quality.csv", delimiter=",", skiprows=1)
    assert curves[-1, :2].tolist() == [4, 100]
    assert run("model", "export", model, "-o", tmp_path / "m.h5").exit_code == 0
    assert (tmp_path / "m.h5").read_bytes().startswith(b"\x89HDF")
    assert run("model", "info", tmp_path / "absent.dsm").exit_code == 2


def test_help_needs_no_heavy_library():
    code = (
        "import sys, dsm_pipelines.cli.app; print({'numpy', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_run_that_could_not_start_does_not_block_the_corrected_one(tmp_path):
    words = ["fit", SAMPLES / "head01.ply", "-o", tmp_path / "study"]
    assert run(*words, "--units", "m", "--landmarks", tmp_path / "absent.csv").exit_code == 2
    assert run(*words).exit_code == 0


def test_a_decision_stays_with_its_own_scan_when_stems_clash(tmp_path):
    (tmp_path / "scans").mkdir()
    first, study = write_scans(tmp_path / "scans/A", [1]), Study(tmp_path / "study")
    words = ["fit", tmp_path / "scans", "-o", study.folder, "--no-report"]
    run(*words)
    write_decision(study, "s1", "excluded")
    second = write_scans(tmp_path / "scans/B", [2])
    (second / "s2.ply").rename(second / "s1.ply")
    run(*words)
    assert list(table(study.folder / "results.csv")) == ["B_s1", "s1"]
    assert (read_review(study), study.source(study.record("s1"))) == (
        {"s1": "excluded"},
        first / "s1.ply",
    )
    assert "followed its scan, to A_s1" in run(*words, "--overwrite").output
    assert read_review(study) == {"A_s1": "excluded"}


def test_one_scan_takes_the_one_landmark_file_that_is_named_for_it(tmp_path):
    marks = shutil.copy(SAMPLES / "head01.csv", tmp_path / "clicks.csv")
    scan = shutil.copy(SAMPLES / "head01.ply", tmp_path)
    run("fit", scan, "-o", tmp_path / "study", "--landmarks", marks)
    assert float(table(tmp_path / "study/results.csv")["head01"]["landmark_mm"]) < 3


def test_a_study_given_as_a_model_points_to_its_file(built):
    assert "model.dsm" in run("model", "info", built).output
    assert "built-in" in run("model", "info", "builtin").output
