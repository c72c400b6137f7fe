"""Who each scan is of, how old they were, and which visit came first."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dsm.errors import DsmError
from dsm.io import read_mesh, write_mesh, write_table
from dsm_pipelines.analyse.loading.controls import Matching, match_controls
from dsm_pipelines.analyse.loading.dataset import load
from dsm_pipelines.analyse.loading.inclusion import InclusionLog, Source
from dsm_pipelines.analyse.loading.subjects import join
from dsm_pipelines.analyse.loading.visits import time_ranks, visit_pairs
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.writing.record import record
from dsm_pipelines.study import Study

SCANS = [f"s{n:02d}" for n in range(24)]


def subjects_of(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    log = InclusionLog(tuple(Source(name, "study", tmp_path, 1.0) for name in "ab"))
    return join(tmp_path / "t.csv", log)[0]


@pytest.mark.parametrize(
    "text",
    [
        "scan,Age (months)|a,6|b,24",
        "scan,AgeWeeks|a,26.09|b,104.36",
        "scan,age_at_scan_in_days|a,183|b,730",
        "scan,age,sex|,months,-|a,6,f|b,24,m",
        "scan,age|a,6 mo|b,1y 12m",
        "scan,Age (months),Age (years)|a,6,0.5|b,0,2",
        "scan,DOB,Scan date|a,2020-01-01,2020-07-02|b,2019-03-31,2021-03-31 10:30",
        "scan,date_of_birth,date|a,01/01/2020,02/07/2020|b,31/03/2019,31/03/2021",
        "scan,Birth date,Date of scan|a,1/1/2020,7/2/2020|b,3/31/2019,3/31/2021",
    ],
)
def test_age_is_in_years_whatever_the_table_has(tmp_path, text):
    subjects = subjects_of(tmp_path, text.replace("|", "\n"))
    assert_allclose(subjects.column("age", "ab"), [0.5, 2], atol=0.005)
    assert subjects.meeting("age<1", "ab").tolist() == [True, False]


def test_a_column_named_in_full_keeps_its_unit_except_as_an_age(tmp_path):
    subjects = subjects_of(tmp_path, "scan,Age (months),postnatal weeks\na,6,26\nb,24,104")
    assert subjects.column("Age (months)", "ab").tolist() == [6, 24]
    for name in ("Age (months)", "postnatal weeks"):
        assert_allclose(subjects.ages(name, "ab"), [0.5, 2], atol=0.01)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("scan,age|a,-1|b,2", "age", "age is -1 on line 2"),
        ("scan,Age (months)|a,3|b,-1", "Age (months)", "is -1 on line 3"),
        ("scan,Age (months)|a,3|b,999", "age", "code for a missing value"),
        ("scan,age|a,140|b,20", "age", r"Age \(months\)"),
        ("scan,Age (years.months)|a,3.11|b,4.1", "age", "two units"),
        ("scan,dob,date|a,2021-01-01,2020-01-01|b,,", "age", "no age from 0"),
        ("scan,dob,date|a,1/2/2020,3/4/2021|b,,", "age", "not clearly a date"),
    ],
)
def test_what_is_no_age_is_refused(tmp_path, text, name, message):
    with pytest.raises(DsmError, match=message):
        subjects_of(tmp_path, text.replace("|", "\n")).column(name, "ab")


@pytest.mark.parametrize(
    "times",
    [
        "Pre-op|post-op",
        "T2|T10",
        "visit-1|visit-2",
        "day -7|day -1",
        "day −7|day 0|day +3",
        "D-7|D-1|D30",
        "10 days|6 weeks|3 months|1.5 years",
        "2023-12-30|2024-01-02",
        "30.12.2023|2.1.2024",
    ],
)
def test_visits_are_put_in_order(times):
    assert (np.diff(time_ranks(np.array(times.split("|")), "when", None)) > 0).all()


@pytest.mark.parametrize(
    "times", ["1/2/24|3/1/24", "1/2/2024|3/1/2024", "day-7|day-1", "7 days before|1 days before"]
)
def test_visits_that_could_be_in_either_order_are_refused(times):
    with pytest.raises(DsmError, match="order of when is unclear"):
        time_ranks(np.array(times.split("|")), "when", None)


def remade(small_study, folder, people, seed=0):
    """A copy of the study whose scans are of these people, who differ more than their visits."""
    study, rng = Study(shutil.copytree(small_study[0], folder)), np.random.default_rng(seed)
    traits = rng.normal(size=(24, *read_mesh(study.mesh("s00")).vertices.shape))
    for index, (name, person) in enumerate(zip(SCANS, people, strict=True)):
        mesh = read_mesh(Study(small_study[0]).mesh(SCANS[index - 3 * seed]))
        scale = 1 if index % 3 else 1000
        write_mesh(study.mesh(name), mesh.with_vertices(mesh.vertices + traits[person] / scale))
    return study.folder


@pytest.fixture(scope="module")
def visits(small_study, tmp_path_factory):
    return remade(small_study, tmp_path_factory.mktemp("visits") / "study", np.arange(24) // 3)


def test_each_persons_first_and_last_visit_are_paired(small_study, tmp_path):
    rows = [(name, n // 3, ("day -1", "day 30", "day -7")[n % 3]) for n, name in enumerate(SCANS)]
    write_table(tmp_path / "t.csv", ("scan", "Patient ID", "when"), rows)
    data = load(Request([small_study[0]], Path("out"), tmp_path / "t.csv"), ["when"])
    assert visit_pairs(data, "when", None)[0][:2] == [(2, 1), (5, 4)]


@pytest.mark.parametrize("heading", ["MRN", "ID", "child"])
def test_the_column_of_people_is_found_by_the_likeness_of_their_scans(visits, tmp_path, heading):
    rows = [(name, n // 3 % 2, n % 3, 7001 + n // 3) for n, name in enumerate(SCANS)]
    write_table(tmp_path / "t.csv", ("scan", "group", "visit", heading), rows)
    data = load(Request([visits], Path("out"), tmp_path / "t.csv"), ["group"])
    assert data.persons == [SCANS[n - n % 3] for n in range(24)]
    assert any(f"the column {heading} says" in note for note in data.log.sentences())


@pytest.mark.parametrize(("where", "named"), [("MRN=7001", []), ("MRN!=7005", ["s00"])])
def test_one_patients_record_names_no_one_else_whatever_the_heading(visits, tmp_path, where, named):
    write_table(
        tmp_path / "t.csv", ("scan", "MRN"), [(s, 7001 + n // 3) for n, s in enumerate(SCANS)]
    )
    request = Request([visits], Path("out"), tmp_path / "t.csv", where=[where])
    made = record(request, load(request), {}, named)
    assert [row[0] for row in made.scans] == (named or SCANS[:3])
    assert "7005" not in str((made.facts, made.notes, made.settings["where"]))


def test_repeats_that_no_column_tells_of_stop_a_test_until_the_user_says(visits, tmp_path):
    write_table(tmp_path / "t.csv", ("scan", "group"), [(s, n < 12) for n, s in enumerate(SCANS)])
    given = [visits], Path("out"), tmp_path / "t.csv"
    with pytest.raises(DsmError, match="--subject COLUMN"):
        load(Request(*given), ["group"])
    assert any("as alike as scans of one" in n for n in load(Request(*given)).log.sentences())
    assert load(Request(*given, subject="scan"), ["group"]).people == 24


def test_controls_with_the_patients_names_take_neither_their_rows_nor_their_place(
    small_study, tmp_path
):
    patients, controls = (
        remade(small_study, tmp_path / name, range(24), seed)
        for seed, name in enumerate(["patients", "controls"])
    )
    request = Request([patients], Path("out"), small_study[1])
    with pytest.raises(DsmError, match="--controls-table"):
        match_controls(request, Matching(str(controls)), ["age"])
    assert all(match_controls(request, Matching(str(patients)), ["age"]).own.values())
    ages = {"patients": 5, "controls": 40}
    rows = [(f"{study}/{name}.ply", age) for study, age in ages.items() for name in SCANS]
    write_table(tmp_path / "t.csv", ("scan", "age"), rows)
    request = Request([patients], Path("out"), tmp_path / "t.csv")
    matched = match_controls(request, Matching(str(controls)), ["age"])
    assert [set(each.column("age")) for each in (matched.data, matched.controls)] == [{5}, {40}]
    assert not any(matched.own.values())
