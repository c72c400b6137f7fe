"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import dsm
from dsm.io import read_table
from dsm_pipelines.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_example_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "meshes", tmp_path / "meshes")
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs/python.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert names["result"].status == "ok"
    assert len(dsm.read_mesh("registered.ply").vertices) == len(names["model"].mean.vertices)


def test_the_api_reference_is_up_to_date_and_describes_every_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert text == runpy.run_path(ROOT / "docs/make_api.py")["page"](), "run docs/make_api.py"
    assert re.findall(r".*: $", text, re.MULTILINE) == []


def test_the_sample_scans_are_a_dozen_and_small():
    assert len(list(ROOT.glob("meshes/*.ply"))) == 12
    assert sum(path.stat().st_size for path in ROOT.glob("meshes/*.*")) < 4_000_000


def test_the_demo_builds_fits_and_measures_its_error(tmp_path):
    result = CliRunner().invoke(app, ["demo", "-o", str(tmp_path)], catch_exceptions=False)
    assert result.exit_code == 0
    assert float(re.search(r"([\d.]+) mm at the vertices", result.output)[1]) < 1.6
    assert len(read_table(tmp_path / "subjects.csv").rows) == 38
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("data:image/webp") > 8


def test_the_demo_leaves_a_folder_of_the_user_s_alone(tmp_path):
    (tmp_path / "subjects.csv").write_text("mine")
    assert CliRunner().invoke(app, ["demo", "-o", str(tmp_path)]).exit_code == 2
    assert (tmp_path / "subjects.csv").read_text() == "mine"
