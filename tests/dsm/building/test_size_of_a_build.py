from dataclasses import replace

import pytest

import dsm
from dsm.building.start import Origin, first_template
from dsm.errors import BuildError
from dsm.model.prior import FACE_RADIUS_MM
from dsm.parallel import threads
from dsm.pretrained.sculpted import FACE_FILE, neutral_head
from dsm.surface.remesh import remesh
from specimens import head_scan, shell


def scaled(mesh, marks, factor, units=None):
    marks = marks and replace(marks, points=marks.points * factor)
    return dsm.Scan(mesh.with_vertices(mesh.vertices * factor), marks, units)


def heads(factors, units=None):
    scans = [head_scan(index, age=30, any_pose=False) for index in range(len(factors))]
    return [scaled(s.mesh, s.landmarks, f, units) for s, f in zip(scans, factors, strict=True)]


@pytest.fixture(scope="module")
def face():
    return remesh(dsm.read_mesh(FACE_FILE), 500)


@pytest.fixture(scope="module")
def true_radius():
    radii = [dsm.fit(scan).mesh.radius() for scan in heads([1, 1])]
    return (radii[0] * radii[1]) ** 0.5


def start(scans, base):
    with threads(1) as pool:
        return first_template(scans, Origin(base, None, dsm.load_model().template), pool)


def radius(scans, base):
    return start(scans, base).prior.size * FACE_RADIUS_MM


@pytest.mark.parametrize(
    ("base", "factors", "units"),
    [(1000, [1, 1], None), (1 / 70, [0.1, 0.001], None), (1, [1 / 25.4] * 2, "in")],
)
def test_the_scans_set_the_size_whatever_the_base_s(face, true_radius, base, factors, units):
    found = radius(heads(factors, units), scaled(face, neutral_head().landmarks, base))
    assert found == pytest.approx(true_radius, rel=0.05)


def test_faces_that_are_all_in_odd_units_are_not_taken_for_millimetres(face):
    with pytest.raises(BuildError, match=r"micrometres.*--units"):
        radius(heads([1000]), scaled(face, neutral_head().landmarks, 1))


def test_scans_of_doubtful_or_unknown_size_stay_out_of_the_statistics(face):
    scans = heads([1, 1, 2.25, 0.3])
    scans[3] = replace(scans[3], units="unknown")
    built = dsm.build(scans, scaled(face, neutral_head().landmarks, 1000), method="classic", jobs=1)
    assert [fit.doubtful_size for fit in built.fits.values()] == [False, False, True, False]
    assert built.model.source.startswith("2 scans")
    mean = (built.fits[0].mesh.radius() + built.fits[1].mesh.radius()) / 2
    assert built.model.mean.radius() == pytest.approx(mean, rel=0.01)


@pytest.mark.parametrize("given", ["shells", "base", "base and landmarks"])
def test_a_template_of_a_face_is_its_outer_skin_and_faces_outward(face, given):
    def inside_out(mesh):
        return dsm.Mesh(mesh.vertices, mesh.triangles[:, ::-1])

    if given == "shells":
        scans = [replace(s, surface=inside_out(shell(s.surface, 2))) for s in heads([1, 1])]
        template = start(scans, None)
    else:
        marks = neutral_head().landmarks if "landmarks" in given else None
        template = start([], dsm.Scan(inside_out(face), marks))
    surface = template.prior.surface
    is_outward = (surface.normals() * surface.vertices).sum(axis=1) > 0
    assert is_outward.mean() > 0.75
