import pytest

from dsm.errors import ReadError
from dsm_pipelines.study import Study
from dsm_pipelines.study.review import read_review, review_file, write_decision


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.mark.parametrize("name", ["a", "=1+1", "#3", 'x, "y"; z', "Zoë", "007", "NA", "total"])
def test_a_decision_is_saved_changed_and_withdrawn(study, name):
    assert read_review(study) == {}
    for decision in ("excluded", "accepted"):
        write_decision(study, name, decision)
        assert read_review(study) == {name: decision}
    write_decision(study, name, None)
    assert read_review(study) == {}


def test_a_file_edited_in_a_spreadsheet_is_understood_and_keeps_its_notes(study):
    review_file(study).write_text("Scan;Decision;Why\nAnn;Exclude;smiling\nBen;;ask\n;;\n")
    assert read_review(study) == {"Ann": "excluded"}
    write_decision(study, "ann", None)
    write_decision(study, "cy", "accepted")
    assert review_file(study).read_text() == (
        "Scan,Decision,Why\nAnn,,smiling\nBen,,ask\ncy,accepted,\n"
    )


@pytest.mark.parametrize("rows", ["a,maybe\n", ",excluded\n", "a,accepted\nA,excluded\n"])
def test_an_unclear_file_is_named_and_not_rewritten(study, rows):
    review_file(study).write_text("scan,decision\n" + rows)
    with pytest.raises(ReadError, match=r"line . of .*review\.csv"):
        write_decision(study, "b", "excluded")
    assert review_file(study).read_text() == "scan,decision\n" + rows


def test_a_scan_may_be_named_with_its_suffix_unless_that_names_another(study):
    review_file(study).write_text("scan,decision\nANN.PLY,excluded\nb.obj,excluded\nc,accepted\n")
    found = read_review(study, ["Ann", "b", "b.obj"])
    assert found == {"Ann": "excluded", "b.obj": "excluded", "c": "accepted"}
    write_decision(study, "Ann", "accepted")
    assert read_review(study, ["Ann"])["Ann"] == "accepted"
