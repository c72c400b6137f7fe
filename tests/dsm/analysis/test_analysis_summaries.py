"""Growth rates, z-scores, and summaries by region, against what was planted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dsm import analysis
from dsm.analysis import AnalysisError, Measure, NormativeReference, Probands, Sample, superimpose

SIDE = 21
X, Y = (each.ravel() for each in np.meshgrid(*[np.linspace(-50, 50, SIDE)] * 2))
DOME = np.column_stack([X, Y, -(X**2 + 2 * Y**2) / 400])
CORNERS = np.arange(SIDE**2).reshape(SIDE, SIDE)[:-1, :-1].reshape(-1, 1)
TRIANGLES = np.vstack([CORNERS + np.array(t) for t in ([0, 1, SIDE], [1, SIDE + 1, SIDE])])
REGIONS = {"all": np.ones(len(X), bool), "left": X > 5, "right": X < -5}
BUMP = np.outer(np.exp(-((X - 25) ** 2 + Y**2) / (2 * 6**2)), [0, 0, 1])  # 1 mm high, on the left
BUMP_ML = 2 * np.pi * 6**2 / 1000


def domes(heights, noise=0.1, seed=0):
    scatter = np.random.default_rng(seed).normal(0, noise, (len(heights), *DOME.shape))
    return Sample.of(DOME + np.multiply.outer(heights, BUMP) + scatter, TRIANGLES)


def test_the_rate_of_growth_and_the_spread_are_those_planted():
    rng = np.random.default_rng(0)
    ages, shape = rng.uniform(4, 16, 400), DOME[::20] - DOME[::20].mean(axis=0)
    points = shape * (1 + 0.02 * ages)[:, None, None] + rng.normal(0, 0.3, (400, *shape.shape))
    aligned, radius = superimpose(Sample.of(points)), np.sqrt(np.sum(shape**2) / len(shape))
    stages = analysis.growth_stages(analysis.fit_norms(aligned, ages).norms)
    middle = stages["all"][10]
    assert np.linalg.norm(middle.rate) == pytest.approx(0.02 * np.linalg.norm(shape), rel=0.05)
    assert middle.spread.mean() == pytest.approx(0.3 * 3**0.5, rel=0.1)
    found = analysis.growth_trajectories(aligned, ages, stages)
    for rows in (found.scans, found.expected["all"]):
        assert_allclose(rows[:, 1], radius * (1 + 0.02 * rows[:, 0]), rtol=0.01)


def test_regional_volumes_are_those_of_the_planted_gaussians_and_add_up():
    sample = domes([0, 2, 0, 4, 0, 9], noise=0)
    sample.seen[5, X < 0] = False
    pairs = [(0, 1), (2, 3), (4, 5)]
    found = analysis.regional_change(sample, pairs, DOME, REGIONS, stable=X < -5, kept=1)
    assert (found.pairs, found.unaligned, len(found.changes)) == (((0, 1), (2, 3)), ((4, 5),), 1)
    assert found.regions == ("all", "left", "right", "elsewhere")
    assert_allclose(found.volume_ml[:, 1], BUMP_ML * np.array([2, 4]), rtol=0.01)
    assert_allclose(found.volume_ml[:, 1:].sum(axis=1), found.volume_ml[:, 0])
    assert found.mean_signed_mm.max() == pytest.approx(3, rel=0.02)
    with pytest.raises(AnalysisError, match="No two scans"):
        analysis.regional_change(sample, pairs[2:], DOME, REGIONS, stable=X < -5)


def test_an_effect_and_a_classifier_are_found_in_the_region_where_they_were_planted():
    group = np.arange(40) % 2
    sample = domes(2.0 * group)
    aligned = superimpose(sample)
    found = analysis.compare(aligned, group, permutations=39)
    means = analysis.regional_effect(found.effect, aligned, REGIONS)
    assert means.significant_percent[1] > 10 > means.significant_percent[2]
    whole = analysis.significant_percent(found.effect, aligned)
    assert whole == pytest.approx(means.significant_percent[0])
    assert found.rms_difference_mm == pytest.approx(2 * np.sqrt(np.mean(BUMP[:, 2] ** 2)), rel=0.1)
    sample.seen[:, Y > 40] = False
    classified = analysis.classify_regions(sample, group, REGIONS | {"top": Y > 40}, folds=3)
    auc = classified.auc["LDA"]
    assert auc[REGIONS["left"]].min() == 1 and auc[REGIONS["right"]].max() < 0.8
    assert list(classified.failed) == ["top"]


def test_signatures_rank_a_planted_bump_first_and_refuse_an_age_not_covered():
    controls = analysis.fit_norms(superimpose(domes(np.zeros(60))), np.linspace(20, 30, 60))
    aligned = analysis.align_to(domes([0, 3, 0, 2], seed=1), controls.norms.mean, False)
    probands = Probands(aligned, np.array([25, 25, 70, 25]), ["all"] * 4)
    reference = NormativeReference(controls.norms, controls)
    scores = analysis.score_signatures(reference, probands, REGIONS)
    assert scores.ranking == [1, 3, 0] and list(scores.not_covered) == [2]
    healthy, patient = scores.by_scan[0], scores.by_scan[1]
    assert healthy.rms == pytest.approx(1, abs=0.1)
    assert healthy.beyond_percent == pytest.approx(4.6, abs=3)
    assert patient.centile == "above 95" and patient.regional_rms[1] > patient.regional_rms[2]
    assert scores.mean_z.argmax() == BUMP[:, 2].argmax()
    assert scores.graph.nearest[1:].tolist() == [2, 1]
    excess = np.linalg.norm(reference.normal_equivalent(probands, 1).difference, axis=1)
    assert excess.max() == pytest.approx(3, abs=0.4)


def test_measures_are_scored_by_name_against_the_controls_less_oneself():
    rng, (width, height) = np.random.default_rng(0), (Measure(n, "", ("a", "b")) for n in "wh")
    values, ages = rng.normal(50, 2, (500, 1)), rng.uniform(20, 30, 500)
    norms = analysis.fit_measure_norms([width], values, ages, ["all"] * 500, np.arange(500))
    given = np.array([[9.0, 54.0], [9.0, 54.0]])
    scores = analysis.score_measures(norms, [height, width], given, [25, 80], ["all"] * 2)
    assert_allclose([scores.expected[0, 1], scores.sd[0, 1], scores.z[0, 1]], [50, 2, 2], atol=0.3)
    assert np.isnan(scores.z).tolist() == [[True, False], [True, True]]
    assert list(scores.not_covered) == [1]
    values[0] = 500
    spoilt = analysis.fit_measure_norms([width], values, ages, ["all"] * 500, np.arange(500))
    own = analysis.score_measures(spoilt, [width], values[:1], ages[:1], ["all"], [0])
    assert own.sd[0, 0] == pytest.approx(2, abs=0.3)


def test_asymmetry_splits_into_what_people_share_and_their_own():
    aligned = superimpose(domes([1, 3] * 10, noise=0))
    twins = np.arange(SIDE**2).reshape(SIDE, SIDE)[:, ::-1].ravel()
    found = analysis.asymmetry(aligned, analysis.landmark_mirror(twins))
    scores = analysis.asymmetry_scores(found, aligned, REGIONS)
    unit = scores.total_mm[0, 0]
    assert unit == pytest.approx(np.sqrt(2 * np.mean(BUMP[:, 2] ** 2)), rel=0.1)
    assert_allclose(scores.total_mm[:2, 0], [unit, 3 * unit], rtol=0.01)
    assert_allclose(scores.fluctuating_mm[:, 0], unit, rtol=0.01)
    sizes = analysis.asymmetry_sizes(found, aligned)
    assert sizes.directional_mm == pytest.approx(2 * unit, rel=0.05) and sizes.error_mm is None
    assert sizes.fluctuating_mm == pytest.approx(unit * np.sqrt(20 / 19), rel=0.01)


def test_each_person_counts_once_in_descriptions_and_agreement():
    people = np.array([0, 0, 0, 1, 2, 1, 2, 3])
    described = analysis.describe(np.array([1, 1, 1, 2, 3, 2, 3, np.nan]), people)
    assert (described.people, described.mean, described.sd) == pytest.approx((3, 2, 1))
    values = np.array([[10.0], [11], [99], [20], [30], [21], [31], [40]])
    repeats = analysis.repeatability(values, people)[0]
    assert (repeats.first.tolist(), repeats.second.tolist()) == ([10, 20, 30], [11, 21, 31])
    assert repeats.agreement.tem == pytest.approx(0.5**0.5)
    manual = values - 2
    manual[0] = np.nan
    methods = analysis.method_agreement(values, manual, people)[0]
    assert methods.first.tolist() == [11, 20, 30, 40] and methods.agreement.bias == 2
