import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dsm.arrays import lengths, unit
from dsm.head import CLICKED_LABELS, TRAITS, Subject, draw_subject, face_region, sculpt
from dsm.head.remesh import twins
from dsm.io import read_mesh
from dsm.pretrained.sculpted import FACE_FILE, neutral_head
from dsm.surface.closest import closest_points
from dsm.surface.mesh import Mesh
from dsm.surface.topology import edges

# Farkas, Anthropometry of the Head and Face: means for men, in millimetres.
FARKAS_MM = {
    ("zygion_r", "zygion_l"): 139.1,
    ("exocanthion_r", "exocanthion_l"): 91.2,
    ("alare_r", "alare_l"): 34.9,
    ("cheilion_r", "cheilion_l"): 54.4,
    ("nasion", "subnasale"): 54.8,
    ("glabella", "subnasale"): 67.2,
    ("subnasale", "stomion"): 22.3,
    ("stomion", "sublabiale"): 19.7,
}
FACE_HEIGHT = ("nasion", "menton")


def average(age=25, sex="male", **traits):
    return sculpt(Subject(age, sex, [traits.get(name, 0) for name in TRAITS]))


def point(head, label):
    return head.landmarks.points[head.landmarks.labels.index(label)]


def distance(head, pair):
    return lengths(point(head, pair[0]) - point(head, pair[1]))


def mirror_error(head):
    vertices = head.mesh.vertices
    return KDTree(vertices).query(vertices * (-1, 1, 1))[0].max()


@pytest.mark.parametrize("pair", FARKAS_MM, ids="-".join)
def test_the_average_man_has_published_proportions(pair):
    assert distance(average(), pair) == pytest.approx(FARKAS_MM[pair], rel=0.04)


def test_the_distance_between_the_eyes_has_its_published_mean_and_spread():
    # A pooled analysis of white adults gives 31.4 ± 2.5 mm (PMC9029890).
    rng = np.random.default_rng(0)
    pair = ("endocanthion_r", "endocanthion_l")
    widths = [distance(sculpt(draw_subject(rng, age=25)), pair) for _ in range(200)]
    assert np.mean(widths) == pytest.approx(31.4, abs=1.5)
    assert np.std(widths) == pytest.approx(2.5, abs=0.5)


@pytest.mark.parametrize(("sex", "growth"), [("male", 1.23), ("female", 1.17)])
def test_the_lower_face_grows_from_six_years_as_published(sex, growth):
    # Ferrario et al. 1998, J Craniofac Genet Dev Biol 18:138.
    child, adult = (distance(average(age, sex), ("subnasale", "menton")) for age in (6, 25))
    assert adult / child == pytest.approx(growth, abs=0.04)


@pytest.mark.parametrize("sex", ["female", "male"])
def test_the_face_grows_every_year_of_childhood(sex):
    heights = [distance(average(age, sex), FACE_HEIGHT) for age in range(1, 17)]
    assert (np.diff(heights) > 0).all()


def test_an_infants_eyes_are_nearer_to_adult_size_than_its_nose():
    eyes, nose = (
        distance(average(1), pair) / distance(average(25), pair)
        for pair in [("exocanthion_r", "exocanthion_l"), ("nasion", "subnasale")]
    )
    assert nose + 0.1 < eyes < 0.9


def test_women_are_smaller_than_men():
    for pair in FARKAS_MM:
        assert 0.85 < distance(average(sex="female"), pair) / distance(average(), pair) < 0.99


def test_lips_thin_and_the_nose_lengthens_with_age():
    lips, nose = ("labiale_superius", "labiale_inferius"), ("nasion", "pronasale")
    assert distance(average(80), lips) < distance(average(25), lips) - 2
    assert distance(average(80), nose) > distance(average(25), nose) + 1


def test_the_average_head_is_symmetric_and_a_drawn_one_only_nearly():
    assert mirror_error(average(4)) < 1e-4
    assert 0.3 < mirror_error(sculpt(draw_subject(np.random.default_rng(1)))) < 5


def test_the_skin_is_one_outward_surface_open_only_at_the_neck():
    mesh = average().mesh
    directed = edges(mesh.triangles)
    border = directed[twins(mesh.triangles) < 0]
    assert len(np.unique(directed, axis=0)) == len(directed)
    assert len(mesh.vertices) - (len(directed) + len(border)) // 2 + len(mesh.triangles) == 1
    assert mesh.vertices[border, 1].max() < -140
    corners = mesh.vertices[mesh.triangles[:, 0]]
    litres = (corners * mesh.area_vectors()).sum() / 3e6
    assert 3 < litres < 5


@pytest.mark.parametrize("age", [1, 7, 30, 80])
def test_no_triangle_of_a_drawn_head_is_turned_over(age):
    rng = np.random.default_rng(age)
    usual = average().mesh
    normals = usual.area_vectors()
    for _ in range(10):
        mesh = sculpt(draw_subject(rng, age)).mesh
        assert np.array_equal(mesh.triangles, usual.triangles)
        assert ((mesh.area_vectors() * normals).sum(axis=1) > 0).all()


def test_the_face_has_no_fold_between_neighbouring_triangles():
    mesh = average().mesh
    triangles = mesh.triangles[face_region()[mesh.triangles].all(axis=1)]
    normals, twin = unit(Mesh(mesh.vertices, triangles).area_vectors()), twins(triangles)
    side = np.flatnonzero(twin >= 0)
    # The sharpest crease, between the lips, is a V of about 50 degrees.
    assert (normals[side // 3] * normals[twin[side] // 3]).sum(axis=1).min() > -0.75


def test_every_trait_changes_the_head_in_a_way_of_its_own():
    usual = average().mesh.vertices
    changes = np.array([average(**{name: 1}).mesh.vertices - usual for name in TRAITS])
    assert (lengths(changes).max(axis=1) > 0.25).all()
    directions = unit(changes.reshape(len(TRAITS), -1))
    assert np.linalg.eigvalsh(directions @ directions.T).min() > 1e-3


def test_landmarks_are_the_same_vertices_of_the_face_on_every_head():
    rng = np.random.default_rng(2)
    first, second = sculpt(draw_subject(rng, 2)), sculpt(draw_subject(rng, 70))
    index = KDTree(first.mesh.vertices).query(first.landmarks.points)[1]
    assert first.landmarks.labels[:10] == CLICKED_LABELS
    assert len(set(index)) == len(index) >= 28
    assert face_region()[index].all()
    np.testing.assert_array_equal(second.mesh.vertices[index], second.landmarks.points)


def test_landmarks_are_where_their_names_say():
    head = average()
    for label in head.landmarks.labels:
        assert np.sign(point(head, label)[0]) == {"_l": 1, "_r": -1}.get(label[-2:], 0)
    assert point(head, "pronasale")[2] > head.mesh.vertices[:, 2].max() - 0.3
    assert point(head, "pogonion")[1] > point(head, "gnathion")[1] > point(head, "menton")[1]
    for hollow, above, below in [
        ("nasion", "glabella", "pronasale"),
        ("stomion", "labiale_superius", "labiale_inferius"),
        ("sublabiale", "labiale_inferius", "pogonion"),
    ]:
        assert point(head, hollow)[2] < min(point(head, above)[2], point(head, below)[2])


def test_the_face_region_is_one_patch_without_holes():
    mesh, face = average().mesh, face_region()
    triangles = mesh.triangles[face[mesh.triangles].all(axis=1)]
    pairs = np.unique(np.sort(edges(triangles), axis=1), axis=0)
    graph = sparse.coo_array((np.ones(len(pairs)), pairs.T), (len(face),) * 2)
    assert len(set(connected_components(graph, directed=False)[1][face])) == 1
    assert face.sum() - len(pairs) + len(triangles) == 1


def test_fixing_age_and_sex_leaves_the_drawn_identity_alone():
    free = draw_subject(np.random.default_rng(3))
    fixed = draw_subject(np.random.default_rng(3), 9, "female")
    assert (fixed.age, fixed.sex) == (9, "female")
    np.testing.assert_array_equal(fixed.traits, free.traits)


@pytest.mark.parametrize(
    ("age", "sex", "count", "complaint"),
    [
        (0.5, "male", len(TRAITS), "age"),
        (np.nan, "male", len(TRAITS), "age"),
        (30, "m", len(TRAITS), "sex"),
        (30, "male", 3, "traits"),
    ],
)
def test_an_impossible_subject_is_refused(age, sex, count, complaint):
    with pytest.raises(ValueError, match=complaint):
        Subject(age, sex, np.zeros(count))


def test_the_built_in_models_face_lies_on_the_sculpted_skin():
    gaps = closest_points(neutral_head().mesh, read_mesh(FACE_FILE).vertices).distances
    assert gaps.max() < 0.1
