import shutil
import tarfile
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from dsm.api import fit
from dsm.arrays import lengths
from dsm.head import draw_subject, scan_head, sculpt
from dsm.io import read_landmarks, read_mesh
from dsm.model.file import model_hash
from dsm.pretrained.ict import ict_model, import_ict
from dsm.pretrained.ict.surface import EYEBALLS, SKIN, visible_face
from dsm.shape import procrustes
from dsm.surface.closest import closest_points
from dsm.surface.topology import edges

# Users' studies depend on the numbering, so it must not change by machine or by accident.
TRIANGLES_SHA256 = "edd50614455b785ef05a00700b6e7c56cfb9522f6d48100fd98aa308cfefd8e6"


@pytest.fixture(scope="module")
def folder(shared, tmp_path_factory):
    root = tmp_path_factory.mktemp("ict")
    with tarfile.open(shared / "data/ict-facekit/upstream.tar.xz", "r|xz") as archive:
        archive.extractall(root, filter="data")
    yield root
    shutil.rmtree(root)  # 400 MB


@pytest.fixture(scope="module")
def model(folder):
    return import_ict(folder)


@pytest.fixture(scope="module")
def neutral(folder):
    head = read_mesh(folder / "FaceXModel/generic_neutral_mesh.obj", colour=False)
    return head.with_vertices(10 * head.vertices)


@pytest.fixture(scope="module")
def face(neutral):
    """Made as on a machine that rounds otherwise."""
    noise = np.random.default_rng(0).normal(1, 1e-14, neutral.vertices.shape)
    return visible_face(neutral.with_vertices(neutral.vertices * noise))


def moved(folder, neutral, *names):
    shapes = (read_mesh(folder / f"FaceXModel/{name}.obj", colour=False) for name in names)
    return neutral.vertices + sum(10 * shape.vertices - neutral.vertices for shape in shapes)


def outside(neutral, vertices):
    keep = np.zeros(len(vertices), dtype=bool)
    keep[np.r_[SKIN, *EYEBALLS]] = True
    return neutral.with_vertices(vertices).select(keep)[0]


def test_the_surface_is_an_even_disc_on_the_skin_and_eyeballs(model, neutral, face):
    mean = model.mean
    unique, uses = np.unique(np.sort(edges(mean.triangles), axis=1), axis=0, return_counts=True)
    assert len(mean.vertices) - len(unique) + len(mean.triangles) == 1
    assert uses.max() == 2
    assert lengths(np.diff(mean.vertices[unique], axis=1)).max() < 5
    on_head = face.on(neutral.vertices)
    assert lengths(procrustes(on_head, mean.vertices)(on_head) - mean.vertices).max() < 0.5
    gaps = closest_points(outside(neutral, neutral.vertices), on_head).distances
    assert np.mean(gaps < 0.3) > 0.97  # all but the bridges over the nostrils and between the lips
    for eyeball in EYEBALLS:
        points = neutral.vertices[eyeball]
        assert (
            closest_points(mean.with_vertices(on_head), [points[points[:, 2].argmax()]]).distances
            < 0.3
        )


def test_the_numbering_is_fixed_and_rounding_does_not_change_it(model, face):
    assert np.array_equal(face.triangles, model.mean.triangles)
    assert sha256(face.triangles.astype("<i4").tobytes()).hexdigest() == TRIANGLES_SHA256


def test_the_first_ten_landmarks_are_the_benchmarks(model, shared):
    given = read_landmarks(shared / "data/ict-facekit/template.csv")
    ours = model.landmarks.points[:10]
    assert model.landmarks.labels[:10] == given.labels
    assert lengths(procrustes(ours, given.points)(ours) - given.points).max() < 1.5


def test_a_smile_stays_out_of_the_identity_coefficients(model, folder, neutral):
    person = moved(folder, neutral, "identity001", "identity004")
    smile = moved(folder, neutral, "mouthSmile_L", "mouthSmile_R") - neutral.vertices
    plain, smiling = (fit(outside(neutral, v), model) for v in (person, person + smile))
    assert lengths(smiling.landmarks.points - plain.landmarks.points).max() > 10
    assert lengths(smiling.coefficients - plain.coefficients) < 1


def test_it_finds_the_sculpted_heads_landmarks(model):
    rng = np.random.default_rng(0)
    scan = scan_head(sculpt(draw_subject(rng, age=30)), rng)
    found = fit(scan.mesh, model)
    assert found.status != "failed"
    assert found.landmarks.labels == scan.truth.landmarks.labels
    misses = lengths(found.landmarks.points - scan.truth.landmarks.points)
    assert misses[:10].mean() < 2.5
    assert misses.max() < 9


def test_the_download_gives_the_imports_bytes_and_then_needs_no_server(
    model, folder, tmp_path, monkeypatch
):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("DSM_ICT_URL", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setenv("DSM_CACHE", str(tmp_path))
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        try:
            first = ict_model()
        finally:
            mirror.shutdown()
        stages = []
        again = ict_model(lambda stage, steps: stages.append(stage))
    assert model_hash(first) == model_hash(again) == model_hash(model)
    assert not stages
    shutil.rmtree(tmp_path)
