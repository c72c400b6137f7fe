import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dsm
from dsm.building import statistics
from dsm.building.build import model_shapes, training_sample
from dsm.building.methods import METHODS
from dsm.building.start import Origin, first_template
from dsm.errors import BuildError, ReadError
from dsm.fitting.fit import Registrar
from dsm.fitting.prepare import prepare
from dsm.fitting.source import Source
from dsm.model.file import model_hash
from dsm.parallel import threads
from dsm.pretrained.sculpted import FACE_FILE, neutral_head
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh
from dsm.surface.remesh import remesh
from specimens import bone, head_scan, landmark_error, random_similarity, sheet, sphere

MIRRORED, UNMARKED, PARTLY, EGG = 2, 3, 4, 12
DEFAULT = METHODS["default"]


@pytest.fixture(scope="module")
def heads():
    return [head_scan(seed, any_pose=False) for seed in range(40, 52)]


@pytest.fixture(scope="module")
def built(heads):
    marks = [head.landmarks for head in heads]
    mirrored = marks[MIRRORED].points[[3, 2, 1, 0, 4, 5, 6, 8, 7, 9]]
    marks[MIRRORED], marks[UNMARKED] = replace(marks[MIRRORED], points=mirrored), None
    marks[PARTLY] = marks[PARTLY].select(marks[PARTLY].labels[2:7])
    scans = [dsm.Scan(head.mesh, own) for head, own in zip(heads, marks, strict=True)]
    base = dsm.Scan(FACE_FILE, neutral_head().landmarks.select(heads[0].landmarks.labels[:8]))
    return dsm.build([*scans, sphere(4, [75, 105, 90]), "no such file.ply"], base, jobs=2)


def test_failed_scans_stay_out_and_slips_are_named(built):
    assert built.model.source.startswith("12 scans")
    assert "features" in built.failures[EGG]
    assert "no such file" in built.failures[EGG + 1]
    assert "mirrored" in built.fits[MIRRORED].reason
    assert [i for i, fit in built.fits.items() if fit.status != "ok"] == [MIRRORED]


def test_the_correspondence_is_near_the_truth_with_or_without_clicks(built, heads):
    places = closest_points(neutral_head().mesh, dsm.read_mesh(FACE_FILE).vertices).places
    for index, head in enumerate(heads):
        misses = built.fits[index].mesh.vertices - places.interpolate(head.truth.mesh.vertices)
        assert np.linalg.norm(misses, axis=1).mean() < 2.5


def test_the_model_has_the_base_mesh_and_the_landmarks_of_the_scans_too(built, heads):
    assert_array_equal(built.model.mean.triangles, dsm.read_mesh(FACE_FILE).triangles)
    assert built.model.landmarks.labels == heads[0].landmarks.labels
    assert built.model.template.prior.controls.margin.any()


def test_the_model_keeps_size_and_gives_coefficients_in_deviations(built):
    b = np.array([fit.coefficients for fit in built.fits.values()])
    assert_allclose(b.std(axis=0, ddof=1), 1, atol=1e-3)
    sizes = [fit.mesh.radius() for fit in built.fits.values()]
    assert abs(np.corrcoef(b[:, 0], sizes)[0, 1]) > 0.9


def test_an_unseen_head_fits_alike_before_and_after_saving(built, tmp_path):
    scan = head_scan(60, 25)
    result = dsm.fit(scan.mesh, built.model)
    assert result.status == "ok"
    assert landmark_error(result.landmarks, scan.truth.landmarks) < 2
    dsm.save_model(tmp_path / "m.dsm", built.model)
    assert model_hash(dsm.load_model(tmp_path / "m.dsm")) == model_hash(built.model)
    assert_array_equal(dsm.fit(scan.mesh, tmp_path / "m.dsm").mesh.vertices, result.mesh.vertices)


def test_a_model_file_holds_nothing_for_each_subject(built, tmp_path):
    dsm.save_model(tmp_path / "m.dsm", built.model)
    with np.load(tmp_path / "m.dsm") as arrays:
        assert not [name for name in arrays if 12 in np.shape(arrays[name])]


@pytest.mark.parametrize(
    ("damage", "words"),
    [("cut", "damaged"), ("flipped", "damaged"), ("newer", "newer dsm"), ("mixed", "damaged")],
)
def test_a_damaged_or_newer_model_is_refused(built, tmp_path, damage, words):
    path = tmp_path / "m.dsm"
    dsm.save_model(path, built.model)
    data = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if damage in ("cut", "flipped"):
        data[len(data) // 2] ^= 1
        path.write_bytes(data[: -100 if damage == "cut" else None])
    else:
        header = json.loads(members["header.json"]) | {"format": 99 if damage == "newer" else 1}
        members |= {"header.json": json.dumps(header), "nodes/noise.npy": members["triangles.npy"]}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    with pytest.raises(ReadError, match=rf"m\.dsm.*{words}"):
        dsm.load_model(path)


@pytest.mark.parametrize("thickness", [0.7, 0.06])
def test_a_model_of_small_bones_or_thin_plates_fits_new_ones_in_any_pose(thickness):
    scans = [dsm.Scan(*bone(seed, thickness)) for seed in range(8)]
    built = dsm.build(scans, jobs=2)
    assert not built.failures
    assert built.model.mean.radius() == pytest.approx(scans[0].surface.radius(), rel=0.1)
    for seed in range(100, 104):
        mesh, truth = bone(seed, thickness)
        result = dsm.fit(mesh, built.model)
        assert (result.status, result.units) == ("ok", "mm")
        assert landmark_error(result.landmarks, truth) < 0.2
        facing = closest_points(mesh, result.mesh.vertices).places.interpolate(mesh.normals())
        assert (np.einsum("vd,vd->v", facing, result.mesh.normals()) > 0).mean() > 0.99


def start(scans, base):
    with threads(1) as pool:
        return first_template(
            [dsm.Scan.of(scan) for scan in scans],
            Origin(base, None, dsm.load_model().template),
            pool,
        )


def test_with_no_landmarks_at_all_a_build_starts_from_the_built_in_model(heads):
    assert start([head.mesh for head in heads], None) is dsm.load_model().template


def test_a_base_in_metres_with_seams_and_no_landmarks_keeps_its_vertices(heads):
    face = remesh(dsm.read_mesh(FACE_FILE), 1500)
    corners = face.vertices[face.triangles].reshape(-1, 3)
    soup = Mesh(corners / 1000, np.arange(len(corners)).reshape(-1, 3))
    template = start([head.mesh for head in heads], dsm.Scan(soup))
    result = Registrar(Source(template)).register(prepare(heads[0].mesh), dsm.Scan(heads[0].mesh))
    assert (result.status, result.units) == ("ok", "mm")
    assert_array_equal(result.mesh.triangles, soup.triangles)
    assert len(np.unique(result.mesh.vertices, axis=0)) == len(face.vertices)
    assert landmark_error(template.landmarks(corners), neutral_head().landmarks) < 1.5


def test_a_base_whose_landmarks_are_off_it_is_refused():
    mesh, marks = bone(0)
    marks.points[1] += 30
    with pytest.raises(BuildError, match="far from its surface: b"):
        start([], dsm.Scan(mesh, marks, "mm"))


def test_shapes_too_many_to_hold_give_the_same_model(monkeypatch):
    source = dsm.load_model()

    def shape_of(index):
        rng = np.random.default_rng(index)
        return random_similarity(rng, scale=False)(source.shape.sample(rng))

    held = model_shapes(source.template, shape_of, 230, DEFAULT).shape
    monkeypatch.setattr(statistics, "HELD_NUMBERS", 0)
    streamed = model_shapes(source.template, shape_of, 230, DEFAULT).shape
    assert_allclose(streamed.mean, held.mean, atol=0.02)
    assert_allclose(streamed.variances[:20], held.variances[:20], rtol=1e-3)


def test_one_more_scan_in_a_large_build_seldom_changes_those_that_it_learns_from():
    names = [f"s{number}" for number in range(4000)]
    before = training_sample(names, DEFAULT)
    same = [training_sample([*names, f"a{n}"], DEFAULT) == before for n in range(20)]
    assert (len(before), sum(same) >= 17) == (200, True)
    assert np.mean(before) == pytest.approx(2000, rel=0.1)


def test_copies_of_one_scan_give_no_model():
    source = dsm.load_model()
    with pytest.raises(BuildError, match="all the same"):
        model_shapes(source.template, lambda i: source.shape.mean + i, 3, DEFAULT)


def test_a_base_whose_landmarks_are_2d_is_refused():
    mesh, marks = bone(0)
    with pytest.raises(BuildError, match="two coordinates"):
        start([], dsm.Scan(mesh, replace(marks, points=marks.points[:, :2]), "mm"))


def test_a_base_finer_than_the_limit_is_refused():
    with pytest.raises(dsm.DsmError, match="251,001 vertices, and the limit is 250,000"):
        start([], dsm.Scan(sheet(501)))
