"""Alignment, PCA and the linear models, against known truths, statsmodels and scikit-learn."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from statsmodels.formula.api import mixedlm, ols
from statsmodels.multivariate.manova import MANOVA
from statsmodels.stats.anova import anova_lm

from dsm.analysis import (
    AnalysisError,
    Sample,
    compare,
    principal_components,
    procrustes_anova,
    regress,
    superimpose,
)
from dsm.analysis.components import principal_modes
from dsm.analysis.linear.design import formula_terms
from dsm.analysis.linear.formula import parse_formula
from dsm.analysis.linear.hypotheses import term_hypotheses
from dsm.analysis.linear.shape_test import shape_tests
from dsm.analysis.linear.vertex_test import vertex_test
from dsm.analysis.linear.wild_bootstrap import wild_bootstrap

MEAN = np.random.default_rng(0).normal(0, 40, (6, 3))


def cohort(seed=0, count=30, people=None):
    rng = np.random.default_rng(seed)
    people = np.arange(count) if people is None else people
    columns = {
        "age": rng.uniform(5, 60, len(people)),
        "sex": np.array(["f", "m"])[np.arange(len(people)) % 2],
        "site": rng.permutation(np.resize(["a", "b", "c", "c"], len(people))),
    }
    points = MEAN + rng.normal(size=(people.max() + 1, 6, 3))[people]
    points += rng.normal(0, 0.3, points.shape)
    return superimpose(Sample.of(points, people=people)), columns


def summed_anova(aligned, formula, columns):
    coordinates = aligned.offsets.reshape(len(aligned.offsets), -1).T
    fits = (ols(f"y ~ {formula}", pd.DataFrame({"y": y, **columns})).fit() for y in coordinates)
    return sum(anova_lm(fit, typ=2)["sum_sq"] for fit in fits)


@pytest.mark.parametrize("count", [14, 30])  # fewer scans than coordinates, and more
def test_sums_of_squares_are_those_of_statsmodels(count):
    aligned, columns = cohort(count=count)
    expected = summed_anova(aligned, "age * sex + site", columns)
    for name, test in procrustes_anova(aligned, "age * sex + site", columns, 19).items():
        assert test.ss == pytest.approx(expected[name])
        assert test.residual_ss == pytest.approx(expected["Residual"])
        assert test.residual_df == count - 6


def test_the_order_of_the_terms_changes_nothing():
    aligned, columns = cohort()
    one, other = (procrustes_anova(aligned, f, columns, 99) for f in ("age+site", "site+age"))
    for name in one:
        assert (one[name].f, one[name].p) == pytest.approx((other[name].f, other[name].p))


def null_of(formula, columns, values, people=None):
    people = np.arange(len(values)) if people is None else people
    hypotheses = term_hypotheses(formula_terms(formula, columns), values, people)
    return wild_bootstrap(values, hypotheses[-1])


def left(design, values):
    return values - design @ np.linalg.lstsq(design, values)[0]


def flipped_fit(design, values, signs, variances):
    """The last column's sum of squares in flipped residuals, over its expectation."""
    own = left(design[:, :-1], design[:, -1])
    found = own @ (signs[:, None] * left(design[:, :-1], values))
    return np.sum(found**2) / (variances @ left(design[:, :-1], signs * own) ** 2)


@pytest.mark.parametrize("copies", [1, 20])  # of each vertex: directly, and by the Gram matrix
def test_p_is_that_of_refitting_the_flipped_residuals_of_the_reduced_model(copies):
    aligned, columns = cohort(3)
    aligned = replace(aligned, offsets=np.tile(aligned.offsets, (1, copies, 1)))
    null = null_of("age + sex", columns, aligned.offsets)
    data = null.weights[:, None] * aligned.offsets.reshape(30, -1)
    design = null.weights[:, None] * np.c_[np.ones(30), columns["age"], columns["sex"] == "m"]
    (signs,) = null.multipliers(99, 7, 100)
    drawn = np.array([flipped_fit(design, data, each, null.variances) for each in signs.T])
    found = procrustes_anova(aligned, "age + sex", columns, 99, seed=7)["sex"]
    assert found.p == pytest.approx(np.mean(drawn >= drawn[0]))
    logs = np.log(drawn)
    assert found.z == pytest.approx((logs[0] - logs.mean()) / logs.std())


def test_corrected_p_is_that_of_refitting_each_vertex_and_stepping_down(monkeypatch):
    rng, (_, columns) = np.random.default_rng(0), cohort()
    values, seen = rng.normal(size=(30, 8, 1)), rng.random((30, 8)) > 0.25
    values[columns["sex"] == "m", :3] += 1
    null = null_of("age + sex", columns, values)
    design = null.weights[:, None] * np.c_[np.ones(30), columns["age"], columns["sex"] == "m"]
    (signs,) = null.multipliers(49, 7, 50)

    def statistic(signs, vertex):
        own = seen[:, vertex]
        y = (null.weights[:, None] * values[:, vertex])[own]
        variance = np.sum(left(design[own, :2], y) ** 2) * (1 + 1 / (own.sum() - 2))
        return flipped_fit(design[own], y, signs[own], np.full(own.sum(), variance)) * (
            own.sum() - 2
        )

    drawn = np.array([[statistic(each, vertex) for vertex in range(8)] for each in signs.T])
    alone = [np.mean(drawn[:, drawn[0] <= each].max(axis=1) >= each) for each in drawn[0]]
    expected = [np.max(alone, where=drawn[0] >= each, initial=0) for each in drawn[0]]
    monkeypatch.setattr("dsm.analysis.linear.vertex_test.DRAWS_AT_ONCE", 20)
    assert_allclose(vertex_test(values, seen, null, 49, 7).p, expected)


def test_each_vertex_is_fitted_on_those_who_show_it_as_statsmodels_fits_them():
    aligned, columns = cohort(1)
    seen = np.random.default_rng(1).random((30, 6)) > 0.25
    spoilt = np.where(seen[..., None], aligned.offsets, 50.0)
    maps = regress(replace(aligned, offsets=spoilt, seen=seen), "age + site", columns, 19)[1].maps
    assert (maps.people == seen.sum(axis=0)).all()
    for vertex in range(6):
        table = pd.DataFrame(dict(zip("xyz", aligned.offsets[:, vertex].T, strict=True)) | columns)
        table = table[seen[:, vertex]]
        fits = [ols(f"{axis} ~ age + site", table).fit() for axis in "xyz"]
        before = sum(ols(f"{axis} ~ age", table).fit().ssr for axis in "xyz")
        assert_allclose(maps.effects[1, vertex], [fit.params["site[T.c]"] for fit in fits])
        assert_allclose(np.diag(maps.covariance[vertex]), [fit.scale for fit in fits])
        assert maps.r_squared[vertex] == pytest.approx(1 - sum(f.ssr for f in fits) / before)
        manova = MANOVA.from_formula("x + y + z ~ age + site", table).mv_test()
        assert maps.pillai[vertex] == pytest.approx(manova["site"]["stat"].iloc[1, 0])


def test_a_vertex_that_one_group_never_shows_has_no_result():
    aligned, columns = cohort()
    seen = aligned.seen.copy()
    seen[columns["sex"] == "m", 2] = False
    maps = regress(replace(aligned, seen=seen), "sex", columns, 19)[0].maps
    assert np.isnan(maps.p).tolist() == np.isnan(maps.effects[0, :, 0]).tolist()
    assert np.flatnonzero(np.isnan(maps.p)).tolist() == [2]


def test_scanning_everyone_again_adds_no_evidence():
    aligned, columns = cohort()
    rows = np.repeat(np.arange(30), 1 + np.arange(30) % 3)
    again = replace(aligned, offsets=aligned.offsets[rows], seen=aligned.seen[rows], people=rows)
    once = regress(aligned, "age + sex", columns, 99)
    twice = regress(again, "age + sex", {n: v[rows] for n, v in columns.items()}, 99)
    for first, second in zip(once, twice, strict=True):
        assert (second.shape.f, second.shape.p) == pytest.approx((first.shape.f, first.shape.p))
        assert_allclose(second.maps.p, first.maps.p)


def test_a_term_that_varies_within_people_is_tested_as_in_a_paired_design():
    people = np.repeat(np.arange(12), 2)
    aligned, _ = cohort(people=people)
    columns = {"visit": np.tile(["before", "after"], 12), "person": people.astype(str)}
    aligned.offsets[1::2, 0, 0] += 1.5
    (effect,) = regress(aligned, "visit", columns, 199)
    expected = summed_anova(aligned, "visit + person", columns)
    assert (effect.shape.stratum, effect.shape.residual_df) == ("within people", 11)
    assert effect.shape.f == pytest.approx(11 * expected["visit"] / expected["Residual"])
    assert effect.term.labels == ("after − before",)
    assert np.flatnonzero(effect.maps.p <= 0.05).tolist() == [0]


def test_a_large_change_in_six_people_stands_out_from_many_noisy_vertices():
    rng, people = np.random.default_rng(0), np.r_[np.repeat(np.arange(6), 2), 6, 7]
    points = rng.normal(0, 40, (3000, 3)) + rng.normal(0, 0.2, (14, 3000, 3))
    points[1:12:2, :10, 2] += 3
    visit = ["before", "after"] * 6 + ["before"] * 2
    found = compare(superimpose(Sample.of(points, people=people)), visit)
    assert np.flatnonzero(found.effect.maps.p <= 0.05).tolist() == list(range(10))
    assert found.people == (6, 6)


@pytest.mark.parametrize(("ratio", "visits"), [(0.5, 1), (2, 2)])
def test_no_effect_is_rejected_one_time_in_twenty_though_eight_patients_vary_more_or_less(
    ratio, visits, monkeypatch
):
    monkeypatch.setattr("dsm.parallel.threadpool_limits", nullcontext)  # slower than the tests
    rng, people, rejected = np.random.default_rng(0), np.repeat(np.arange(88), visits), []
    group, age = people < 8, rng.normal(np.arange(88) < 8, 0.7)[people]
    hypothesis = null_of(
        "age + group", {"age": age, "group": group}, age[:, None, None], people
    ).hypothesis
    for repeat in range(600):
        values = rng.normal(size=(88, 4, 3))[people] + rng.normal(0, 0.3, (len(people), 4, 3))
        values = values * np.where(group, ratio, 1)[:, None, None] + 3 * age[:, None, None]
        null = wild_bootstrap(values, hypothesis)
        maps = vertex_test(values, rng.random((88, 4))[people] > 0.1, null, 39, repeat)
        rejected.append((shape_tests(values, [null], 39, repeat)[0].p, np.nanmin(maps.p)))
    assert_allclose(np.mean(np.array(rejected) <= 0.05, axis=0), 0.055, atol=0.025)


@pytest.mark.parametrize("patients", [3, 8])  # too few for signs, and enough
def test_a_difference_in_a_few_patients_is_found_at_its_place(patients):
    rng, group = np.random.default_rng(0), np.arange(80 + patients) < patients
    points = rng.normal(0, 40, (60, 3)) + rng.normal(size=(len(group), 60, 3))
    points[group, :3, 2] += [8, 7, 6]
    found = compare(superimpose(Sample.of(points)), group, permutations=199)
    assert found.effect.shape.p <= 0.05
    assert np.flatnonzero(found.effect.maps.significant).tolist() == [0, 1, 2]


def test_a_difference_in_spread_is_a_finding_of_its_own():
    rng, group = np.random.default_rng(0), np.arange(88) < 8
    noise = rng.normal(size=(88, 60, 3))
    mean, wider = rng.normal(0, 40, (60, 3)), noise * (1 + group[:, None, None])
    same, twice = (compare(superimpose(Sample.of(mean + n)), group) for n in (noise, wider))
    assert same.spread.first_mm == pytest.approx(3**0.5, rel=0.03) and same.spread.p > 0.05
    assert twice.spread.ratio == pytest.approx(2, rel=0.05) and twice.spread.p < 1e-6
    assert twice.effect.shape.p > 0.05 and not twice.effect.maps.significant.any()


def test_age_in_a_follow_up_is_estimated_within_and_between_people_as_by_a_mixed_model():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    age = rng.uniform(6, 16, 40)[people] + np.tile([0, 1, 2], 40)
    y = 0.5 * age + rng.normal(0, 2, 40)[people] + rng.normal(0, 0.7, 120)
    aligned = replace(cohort(people=people)[0], offsets=y[:, None, None] * np.ones((6, 3)))
    (effect,) = regress(aligned, "age", {"age": age}, 19)
    mixed = mixedlm("y ~ age", pd.DataFrame({"y": y, "age": age}), groups=people).fit()
    assert effect.shape.stratum == "within and between people"
    assert_allclose(effect.maps.effects, mixed.params["age"], atol=0.05 * mixed.bse["age"])


def test_one_person_scanned_many_times_before_and_after_can_be_tested():
    aligned, _ = cohort(people=np.zeros(16, int))
    aligned.offsets[8:, 0] += 1
    test = procrustes_anova(aligned, "visit", {"visit": np.resize(["a", "b"], 16)}, 99)["visit"]
    assert test.p > 0.05
    assert procrustes_anova(aligned, "time", {"time": np.arange(16)}, 99)["time"].p <= 0.05


def test_the_number_of_threads_changes_no_digit():
    rng = np.random.default_rng(0)
    aligned = superimpose(Sample.of(rng.normal(0, 40, (1200, 3)) + rng.normal(size=(12, 1200, 3))))
    one, two = (regress(aligned, "x", {"x": np.arange(12)}, 19, jobs=n)[0].maps for n in (1, 2))
    assert (one.p == two.p).all() and (one.effects == two.effects).all()


def test_allometry_is_the_change_of_shape_for_a_tenth_more_size():
    rng = np.random.default_rng(0)
    sizes, stretch = rng.uniform(0.7, 1.4, 40), MEAN * [0.05, -0.05, 0]
    points = (MEAN + np.log(sizes)[:, None, None] * stretch) * sizes[:, None, None]
    sample = Sample.of(points + rng.normal(0, 0.01, points.shape))
    aligned = superimpose(sample, remove_size=True)
    (effect,) = regress(aligned, "size", {}, 99)
    ends = superimpose(Sample.of([MEAN, MEAN + np.log(1.1) * stretch]), remove_size=True)
    expected = np.linalg.norm(np.diff(ends.offsets, axis=0)) * sizes.mean()
    assert np.linalg.norm(effect.maps.effects) == pytest.approx(expected, rel=0.03)
    assert effect.shape.r_squared > 0.99
    with pytest.raises(AnalysisError, match="size was removed"):
        regress(superimpose(sample), "size", {})


def test_compared_means_are_adjusted_and_d_is_cohens():
    aligned, columns = cohort()
    group = np.where(columns["age"] > 30, "patient", "control")
    plain = compare(aligned, group, permutations=19)
    along = plain.effect.maps.effects[0, 0]
    t = stats.ttest_ind(*(aligned.offsets[group == g, 0] @ along for g in ("patient", "control")))
    assert plain.cohens_d[0] == pytest.approx(
        t.statistic * np.sqrt(sum(1 / np.array(plain.people)))
    )
    assert_allclose(plain.means[0], aligned.mean + aligned.offsets[group == "control"].mean(axis=0))
    aged = replace(aligned, offsets=aligned.offsets + columns["age"][:, None, None])
    before, after = (compare(a, group, "age", columns, permutations=19) for a in (aligned, aged))
    assert_allclose(np.diff(after.means, axis=0), np.diff(before.means, axis=0), atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("age + one", "one is 1 for every scan"),
        ("age + months", "age is collinear with months"),
        ("sex + gender", "sex is collinear with gender"),
        ("name", "too many for groups"),
        ("age:sex", "needs age too"),
        ("age + + sex", "not a formula"),
        ("height", "no column height"),
        ("sex + sex^2", "has no power"),
        ("factor(many)", "too few subjects"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_explained(formula, message):
    aligned, columns = cohort()
    columns |= {"one": np.ones(30), "months": 12 * columns["age"], "gender": columns["sex"]}
    columns |= {"name": np.arange(30).astype(str), "many": np.arange(30) % 29}
    with pytest.raises(AnalysisError, match=message):
        procrustes_anova(aligned, formula, columns, 19)


def test_one_group_or_a_tiny_one_is_explained():
    aligned, _ = cohort()
    with pytest.raises(AnalysisError, match="needs two groups"):
        compare(aligned, ["a"] * 30)
    with pytest.raises(AnalysisError, match="b has 2"):
        compare(aligned, ["a"] * 28 + ["b"] * 2)


def test_formulas_are_read_as_in_r():
    assert parse_formula("shape ~ a*b + I(a^2)") == [("a",), ("b",), ("a", "b"), ("a", "a")]


@given(st.integers(0, 1000), st.booleans())
def test_the_pose_of_each_scan_changes_no_variance(seed, remove_size):
    rng = np.random.default_rng(seed)
    points = MEAN + rng.normal(size=(5, 6, 3))
    moved = points @ Rotation.random(5, seed).as_matrix() + rng.normal(0, 99, (5, 1, 3))
    found = [principal_components(superimpose(Sample.of(p), remove_size)) for p in (points, moved)]
    assert_allclose(found[0].model.variances, found[1].model.variances, rtol=1e-4)


def test_what_was_filled_in_does_not_steer_the_alignment():
    rng = np.random.default_rng(0)
    points = rng.normal(0, 40, (30, 3)) + rng.normal(size=(60, 30, 3))
    seen = rng.random((60, 30)) > 0.2
    clean, spoilt = (
        np.linalg.norm(superimpose(Sample.of(p, seen=seen)).offsets, axis=2)[seen]
        for p in (points, points + 30 * ~seen[..., None])
    )
    assert_allclose(spoilt, clean, atol=0.005)


def test_a_point_that_only_one_of_many_shapes_has_still_gets_its_place():
    points = np.tile(MEAN, (90, 1, 1))
    points[np.arange(90) != 1, 0] = np.nan
    mean = superimpose(Sample.of(points)).mean
    assert_allclose(mean - mean[1], MEAN - MEAN[1], atol=1e-6)


@pytest.mark.parametrize("most", [100, 4])  # exact, and by iteration
def test_modes_are_those_of_scikit_learn_with_each_person_once(most):
    rng = np.random.default_rng(0)
    shapes = rng.normal(size=(80, 20, 3)) * 0.8 ** np.arange(60).reshape(20, 3)
    expected, people = PCA().fit(shapes.reshape(80, -1)), np.r_[np.arange(80), [0] * 30]
    model = principal_modes(shapes[people], people, most)
    assert_allclose(model.shares[:3], expected.explained_variance_ratio_[:3], rtol=1e-4)
    assert_allclose(model.variances[:3], expected.explained_variance_[:3], rtol=1e-4)


def test_a_planted_outlier_is_always_found_and_others_seldom():
    rng, flags = np.random.default_rng(2), []
    for _ in range(20):
        points = rng.normal(0, 40, (30, 3)) + rng.normal(size=(50, 30, 3))
        points[0, :3] += 9
        flags.append(principal_components(superimpose(Sample.of(points))).outliers)
    assert np.all(np.array(flags)[:, 0]) and np.mean(np.array(flags)[:, 1:]) < 0.005
