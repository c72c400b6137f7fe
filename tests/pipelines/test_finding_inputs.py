from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsm.io import MESH_SUFFIXES, write_landmarks, write_specimens
from dsm.io.names import unique_names
from dsm.landmarks import Landmarks
from dsm_pipelines.analyse.loading.subjects import match_names
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study.inputs import find_files, passed_over
from dsm_pipelines.study.pairing import pair_landmarks


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")
    return [folder / name for name in names]


def marks(value):
    return Landmarks(("1", "2", "3"), np.eye(3) + value)


def test_scans_are_found_below_in_any_case_and_clutter_is_not(tmp_path):
    scans = touch(tmp_path, "A.PLY", "sub/顔.obj")
    touch(
        tmp_path,
        "._A.PLY",
        ".old/b.ply",
        "__MACOSX/c.ply",
        "a.jpg",
        "st/meshes/A.ply",
        "st/.records/lock",
    )
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    assert find_files([tmp_path, scans[0]], MESH_SUFFIXES, "scans") == scans


def test_a_missing_or_empty_folder_is_named(tmp_path):
    with pytest.raises(CannotStart, match=r"no file or folder .*absent"):
        find_files([tmp_path / "absent"], MESH_SUFFIXES, "scans")
    with pytest.raises(CannotStart, match="no scans"):
        find_files([tmp_path], MESH_SUFFIXES, "scans")


def test_archives_and_unread_formats_are_named_unless_a_scan_stands_for_them(tmp_path):
    touch(tmp_path, "week1.zip", "sub/b.FBX", "c.heic", "notes.docx")
    with pytest.raises(CannotStart, match=r"week1\.zip.*unpack.*b\.FBX.*c\.heic"):
        find_files([tmp_path], MESH_SUFFIXES, "scans")
    touch(tmp_path, "sub/b.obj")
    first, second = passed_over([tmp_path], MESH_SUFFIXES)
    assert "week1.zip" in first and "c.heic" in second


def test_names_say_only_what_tells_scans_apart():
    paths = ["/s/x/one.ply", "/s/x/a.ply", "/s/y/a.ply", "/s/b.obj", "/s/b.stl", "/s/c.v2.ply"]
    assert unique_names([*map(Path, paths)]) == ["one", "x_a", "y_a", "b_obj", "b_stl", "c.v2"]


@given(st.sets(st.from_regex(r"([ab]/){0,2}[abA_2]{1,3}\.(ply|PLY|obj)", fullmatch=True)))
def test_names_never_clash_even_without_letter_case(files):
    names = unique_names([Path("/", file) for file in sorted(files)])
    assert len({name.casefold() for name in names}) == len(files)


def test_what_is_left_unpaired_is_reported_and_unrelated_files_are_not(tmp_path):
    scans = touch(tmp_path, "é.ply", "bare.ply", "broken.ply")
    write_landmarks(tmp_path / "E\u0301.CSV", marks(1))
    write_landmarks(tmp_path / "orphan.mrk.json", marks(2))
    (tmp_path / "broken.csv").write_text("label,x,y,z\na,1,2,3\nb,1,,3\n")
    (tmp_path / "bare.txt").write_text("Scanned on a Tuesday.\n")
    (tmp_path / "subjects.csv").write_text("scan,age,height,sex\nbare,30,170,f\nbroken,9,120,m\n")
    pairing = pair_landmarks(scans, [scan.stem for scan in scans], None, expected=False)
    assert list(pairing.landmarks) == scans[:1]
    assert "broken.csv" in pairing.problems[scans[2]]
    assert pairing.notes == [
        "Scans without landmarks: bare.",
        "Files named as a scan that hold no landmarks: bare.txt.",
        f"Landmarks without a scan: {tmp_path.name}/orphan.mrk.json.",
    ]


@pytest.mark.parametrize("beside", [True, False])
def test_one_file_can_hold_the_landmarks_of_all_scans(tmp_path, beside):
    scans = touch(tmp_path / "scans", "a.ply", "b.ply")
    table = tmp_path / ("scans/all.tps" if beside else "all.tps")
    write_specimens(table, {"B.ply": marks(1), "a": marks(2), "c": marks(3)})
    write_landmarks(tmp_path / "scans/a.csv", marks(4))
    pairing = pair_landmarks(scans, ["a", "b"], None if beside else table, expected=True)
    assert [pairing.landmarks[scan].points.min() for scan in scans] == [4, 1]
    assert pairing.notes == [f"Landmarks without a scan: c in {table.parent.name}/all.tps."]


def test_scans_that_are_numbered_as_their_points_are_get_their_specimens(tmp_path):
    scans = touch(tmp_path, "1.ply", "2.ply")
    write_specimens(tmp_path / "all.tps", {"1": marks(1), "2": marks(2)})
    pairing = pair_landmarks(scans, ["1", "2"], None, expected=True)
    assert [pairing.landmarks[scan].points.min() for scan in scans] == [1, 2]


def test_a_path_names_the_scan_in_its_folder(tmp_path):
    cells = ["patients/01.ply", "C:\\data\\Controls\\01.PLY", "patients/02.ply", "others/01.ply"]
    for names in ["patients_01", "controls_01", "02"], ["patients/01", "controls/01", "02"]:
        assert match_names(cells, names) == [*names, None]
    scans = touch(tmp_path, "patients/01.ply", "controls/01.ply")
    rows = [f"{cells[k]},{label},{k},1,2\n" for k in (1, 0) for label in "abc"]
    (tmp_path / "patients/all.csv").write_text("scan,label,x,y,z\n" + "".join(rows))
    pairing = pair_landmarks(scans, unique_names(scans), tmp_path / "patients/all.csv", False)
    assert [pairing.landmarks[scan]["a"][0] for scan in scans] == [0, 1]
    assert pair_landmarks(scans[:1], ["01"], None, False).landmarks[scans[0]]["a"][0] == 0


def test_meshlabs_own_name_for_picked_points_is_paired(tmp_path):
    scans = touch(tmp_path, "a.ply")
    points = '<PickedPoints><point x="1" y="2" z="3" name="n"/></PickedPoints>'
    (tmp_path / "a_picked_points.pp").write_text(points)
    pairing = pair_landmarks(scans, ["a"], None, expected=True)
    assert pairing.landmarks[scans[0]]["n"].tolist() == [1, 2, 3]
    assert not pairing.notes
