import csv

import numpy as np
from typer.testing import CliRunner

import dsm
from dsm.io import write_landmarks, write_mesh
from dsm.pretrained.sculpted import FACE_FILE, neutral_head
from dsm.surface.closest import closest_points
from dsm.surface.remesh import remesh
from dsm_pipelines.cli.app import app
from dsm_pipelines.study import Study
from dsm_pipelines.study.review import write_decision
from dsm_pipelines.viewing.study_view import _scan
from specimens import head_scan, landmark_error


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def write(path, mesh, marks, factors):
    path.parent.mkdir(exist_ok=True)
    write_mesh(path, mesh.with_vertices(mesh.vertices * factors))
    write_landmarks(path.with_suffix(".csv"), dsm.Landmarks(marks.labels, marks.points * factors))


def results(study):
    with (study / "results.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_mirror_image_in_units_of_its_own_is_put_right_and_shown_so(tmp_path):
    head, study = head_scan(0, age=30, any_pose=False), Study(tmp_path / "study")
    write(tmp_path / "scans/a.ply", head.mesh, head.landmarks, [-0.4, 0.4, 0.4])
    words = "--mirror", "--units", "2.5", "--no-report"
    assert run("fit", tmp_path / "scans", "-o", study.folder, *words).exit_code == 0
    assert [(row["status"], row["units"]) for row in results(study.folder)] == [("ok", "2.5")]
    found = dsm.read_landmarks(study.landmarks("a"))
    assert landmark_error(dsm.Landmarks(found.labels, found.points * 2.5), head.truth.landmarks) < 2
    shown = _scan(study, study.record("a"))[0]
    assert np.median(closest_points(shown, found.points).distances) < 0.2


def test_a_scan_in_inches_joins_a_model_at_its_true_size_once_accepted(tmp_path):
    for seed, factor in enumerate([1, 1, 1 / 25.4]):
        head = head_scan(seed, age=30, any_pose=False)
        write(tmp_path / f"scans/s{seed}.ply", head.mesh, head.landmarks, factor)
    face = remesh(dsm.read_mesh(FACE_FILE), 500)
    write(tmp_path / "base.ply", face, neutral_head().landmarks, 1000)
    study = Study(tmp_path / "study")
    words = ["build", tmp_path / "scans", "-o", study.folder, "--base", tmp_path / "base.ply"]
    words += ["--method", "classic", "--no-report", "--jobs", 1]
    assert "doubtful size" in " ".join(run(*words).output.split())
    assert [row["units"] for row in results(study.folder)] == ["mm", "mm", "in"]
    assert dsm.load_model(study.model).source.startswith("2 scans")
    write_decision(study, "s2", "accepted")
    assert run(*words).exit_code == 0
    model = dsm.load_model(study.model)
    assert model.source.startswith("3 scans")
    assert 0.85 < model.mean.radius() / face.radius() < 1.15
