import errno
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from dsm.image import read_image
from dsm.image.models import asm, examples, finder
from dsm.io import read_landmarks, read_table
from dsm_pipelines.cli.image import app
from dsm_pipelines.image import batch, demo
from dsm_pipelines.image.landmarks import with_points
from dsm_pipelines.study.entries import Entry


def run(*words, status=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A small demo, with its pictures worked on in this process."""
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(examples, "TRAINING_STARTS", 200)
        patch.setattr(finder, "TRAINING_WINDOWS", 600)
        patch.setattr(asm, "TRAINING_PROFILES", 50)
        patch.setattr(batch, "run_each", lambda job, items, *_, **__: ((i, job(i)) for i in items))
        for name, count in {"TRAINING_PEOPLE": 5, "UNSEEN_PEOPLE": 2, "FRAMES": 11}.items():
            patch.setattr(demo, name, count)
        assert demo.run_demo(folder).error_pixels < 2
        yield folder


def column(folder, heading, name="results.csv"):
    return list(read_table(folder / name).column(heading))


def test_a_bad_picture_fails_alone_and_a_second_run_redoes_only_what_changed(made, tmp_path):
    pictures, out = tmp_path / "in", tmp_path / "out"
    pictures.mkdir()
    shutil.copy(made / "train/person01-happy.png", pictures)
    (pictures / "person02-happy.png").write_text("no picture")
    words = ("fit", pictures, "-m", made / "faces.dsm", "-o", out, "--starts", made / "train")
    run(*words, status=1)
    assert column(out, "status") == ["ok", "failed"]
    first = out / "landmarks/person01-happy.csv"
    true = read_landmarks(made / "train" / first.name)
    assert read_landmarks(first).labels == true.labels
    assert np.abs(read_landmarks(first).points - true.points).mean() < 1
    written = first.stat().st_mtime_ns
    shutil.copy(made / "train/person02-happy.png", pictures)
    run(*words)
    assert first.stat().st_mtime_ns == written
    assert "other settings" in run(*words[:-2], status=2)


def test_a_stopped_run_leaves_no_picture_that_a_later_run_would_not_remove(
    made, tmp_path, monkeypatch
):
    def fill_the_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    pictures, out = shutil.copytree(made / "cells", tmp_path / "in"), tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(batch, "write_table", fill_the_disk)
        run("segment", pictures, "-o", out, status=2)
    (out / f"overlays/.{16 * '0'}.tmp").touch()
    (pictures / "cells.png").rename(pictures / "other.png")
    run("segment", pictures, "-o", out)
    assert [path.name for path in (out / "overlays").iterdir()] == ["other.jpg"]


def test_training_leaves_out_pictures_that_do_not_match_their_landmarks(made, tmp_path):
    folder = shutil.copytree(made / "train", tmp_path / "in")
    Image.open(folder / "person01-happy.png").rotate(180).save(folder / "person01-happy.png")
    (folder / "person02-happy.csv").write_text("x,y\n1,2\n30,4\n5,60\n")
    said = run("train", folder, "-o", tmp_path / "a.dsm", "--kind", "asm", status=1)
    assert "person01-happy: Its landmarks do not lie" in said
    assert "person02-happy: It has 3 landmarks" in said
    assert "from 8 pictures" in said


def test_one_tps_file_serves_pictures_of_different_sizes(tmp_path):
    for name, height in (("a", 50), ("b", 80)):
        Image.new("L", (60, height)).save(tmp_path / f"{name}.png")
    (tmp_path / "all.tps").write_text("".join(f"LM=1\n5 10\nIMAGE={n}.png\nID={n}\n" for n in "ab"))
    entries, _ = with_points([Entry(n, tmp_path / f"{n}.png", "") for n in "ab"], None)
    assert [entry.landmarks.points.tolist() for entry in entries] == [[[5, 39]], [[5, 69]]]


@pytest.mark.parametrize("method", ["region", "edges", "snake", "circle", "ellipse"])
def test_each_method_masks_the_round_cell(made, tmp_path, method):
    run("segment", made / "cells", "-o", tmp_path, "--method", method, "--box", 32, 32, 128, 128)
    inside = np.argwhere(read_image(tmp_path / "masks/cells.png"))
    assert len(inside) == pytest.approx(np.pi * 42**2, rel=0.05)
    assert inside.mean(axis=0) == pytest.approx([80, 80], abs=0.5)


def test_frames_are_tracked_in_the_order_of_their_numbers(made, tmp_path):
    run("track", made / "frames", "-m", made / "faces.dsm", "-o", tmp_path)
    assert column(tmp_path, "scan") == [f"frame{number}" for number in range(1, 12)]


def test_classify_reads_a_typed_table_and_predicts_rows_without_a_class(made, tmp_path):
    run(
        "fit",
        made / "train",
        "-m",
        made / "faces.dsm",
        "-o",
        tmp_path / "f",
        "--starts",
        made / "train",
    )
    rows = [
        f"p{n};PERSON0{n}-{e}.png;{e * (n < 5)}" for n in range(1, 6) for e in ("happy", "neutral")
    ]
    (tmp_path / "t.csv").write_text(
        "Who;File;Mood\n" + "\n".join(rows).replace(";happy", ";Happy.", 1)
    )
    words = ("classify", tmp_path / "f", "--table", tmp_path / "t.csv", "--column", "mood")
    assert "--person" in run(*words, "-o", tmp_path / "c", status=2)
    assert "of 8 pictures" in run(*words, "-o", tmp_path / "c", "--person", "who")
    predicted = column(tmp_path / "c", "predicted", "predictions.csv")
    assert len(predicted) == 10
    assert set(predicted) == {"Happy.", "neutral"}


def test_modes_shares_add_up(made, tmp_path):
    run("modes", made / "faces.dsm", "-o", tmp_path, "--count", 1)
    assert read_table(tmp_path / "modes.csv").numbers("share").sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train train -o faces.dsm", "exists"),
        ("train new -o b.dsm", "No picture has landmarks"),
        ("train train -o b.zip", ".dsm"),
        ("fit new -m none.dsm -o x", "no such file"),
        ("fit new -m faces.dsm -o new", "beside or over"),
        ("fit new -m faces.dsm -o fitted --starts fitted/landmarks --overwrite", "beside or over"),
        ("segment fitted/overlays -o fitted --overwrite", "beside or over"),
        ("segment cells -o x --box 9 9 1 1", "LEFT < RIGHT"),
        ("track frames -o x", "what to follow"),
        ("track frames -o x --box 900 900 950 950", "does not lie on anything"),
        ("demo -o train", "not empty"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_changes_nothing(made, monkeypatch, words, cause):
    monkeypatch.chdir(made)
    before = {path: path.stat().st_mtime_ns for path in made.rglob("*")}
    assert cause in run(*words.split(), status=2)
    assert {path: path.stat().st_mtime_ns for path in made.rglob("*")} == before
