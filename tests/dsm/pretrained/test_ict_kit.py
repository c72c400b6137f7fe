import re
from hashlib import sha256

import numpy as np
import pytest

from dsm.errors import ReadError
from dsm.pretrained.ict import import_ict
from dsm.pretrained.ict.bridges import bridges
from dsm.pretrained.ict.kit import CENTRAL, ONE_SIDED, PAIRED, checksums, read_kit
from dsm.pretrained.ict.model import exact_draws
from dsm.surface.mesh import Mesh
from dsm.surface.topology import border


@pytest.fixture
def stand_in(tmp_path):
    """A kit of one triangle, which files on the left raise by 3 cm, and the others by 1 cm."""
    folder, known = tmp_path / "FaceXModel", {}
    folder.mkdir()
    for name in checksums():
        z = 0 if "neutral" in name else 3 if name.endswith("_L.obj") else 1
        data = f"v 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf 1 2 3\n".encode()
        (folder / name).write_bytes(data)
        known[name] = sha256(data).hexdigest()
    return folder, known


def test_shapes_become_displacements_in_millimetres(stand_in):
    folder, known = stand_in
    kit = read_kit(folder.parent, known)
    paired = [mm * size for size in PAIRED.values() for mm in (40, 20 * ONE_SIDED)]
    assert kit.neutral.vertices.max() == 10
    assert np.array_equal(kit.identities, np.tile([0, 0, 10], (100, 3, 1)))
    assert kit.expressions[:, 0, 2] == pytest.approx([10 * s for s in CENTRAL.values()] + paired)


def test_a_checkout_with_windows_line_ends_reads_the_same(stand_in):
    folder, known = stand_in
    before = read_kit(folder, known)
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert np.array_equal(read_kit(folder, known).expressions, before.expressions)


def test_every_file_that_is_downloaded_is_needed_and_is_named_when_missing(stand_in):
    folder, known = stand_in
    for name in [name for name in known if not name.startswith("identity0")] + ["identity099.obj"]:
        away = (folder / name).rename(folder / "away")
        with pytest.raises(ReadError, match=f"{re.escape(name)}: there is no such file"):
            read_kit(folder, known)
        away.rename(folder / name)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-4], "cut off"),
        (lambda data: data.replace(b"v 1", b"v 2"), "changed"),
        (lambda data: b"", "empty"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(stand_in, damage, cause):
    folder, known = stand_in
    path = folder / "identity042.obj"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ReadError, match=rf"identity042\.obj: .*{cause}"):
        read_kit(folder, known)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "no such folder"), ("kit.zip", "unpack it"), (".", "not a copy of ICT-FaceKit")],
)
def test_what_is_not_the_kit_is_refused(tmp_path, name, cause):
    (tmp_path / "kit.zip").touch()
    with pytest.raises(ReadError, match=cause):
        import_ict(tmp_path / name)


def test_a_slit_is_bridged_the_narrow_way_and_the_outer_rim_stays_open():
    x, y = np.mgrid[:14, :4].reshape(2, -1)
    cells = np.flatnonzero((x < 13) & (y < 3) & ~((y == 1) & (x > 0) & (x < 12)))[:, None]
    sheet = Mesh(np.c_[x, y, 0 * x], np.r_[cells + np.r_[0, 4, 5], cells + np.r_[0, 5, 1]])
    added = bridges(sheet)
    closed = Mesh(sheet.vertices, np.r_[sheet.triangles, added])
    assert np.array_equal(border(closed), (x % 13 == 0) | (y % 3 == 0))
    assert closed.area_vectors()[:, 2] == pytest.approx(0.5)
    assert np.ptp(x[added], axis=1).max() == 1


def test_draws_have_exactly_the_standard_mean_and_covariance():
    draws = exact_draws(30, 10)
    assert draws.mean(axis=0) == pytest.approx(0)
    assert np.cov(draws.T) == pytest.approx(np.eye(10))
