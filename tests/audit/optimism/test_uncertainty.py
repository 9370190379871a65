"""The interval and the permutation p of leak-free scores, and the audit of pooled folds."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.in_memory_audit import build_study, run_in_memory
from benchmarks.planted_data import make_cohort
from restudy.audit.optimism import uncertainty_interval
from restudy.audit.optimism.uncertainty import compute_permutation_p
from restudy.audit.optimism.uncertainty_interval import (
    compute_patient_interval,
    compute_refitting_factor,
)
from restudy.core.folds import ScoredFold
from restudy.core.metrics.registry import get_metric
from restudy.core.target import ClassTarget
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)

AUC = get_metric("auc")
LEAVE_ONE_OUT = {"split": {"folds": 16, "stratified": False}}


def build_fold(labels, scores, sample_indices=None):
    indices = np.arange(len(labels)) if sample_indices is None else sample_indices
    target = ClassTarget(labels[indices].astype(int), ("a", "b"))
    prediction = target.create_prediction(np.column_stack([1 - scores, scores])[indices])
    return ScoredFold(indices, target, prediction)


def run_audit(steps, values, labels=None, seed_count=2, external=()):
    cohorts = [make_cohort(values, labels), *external]
    return run_in_memory(build_study(steps, cohorts), cohorts, seed_count).audit["main"]


def test_the_interval_of_one_holdout_is_wilsons_for_an_accuracy():
    labels = np.arange(200) % 2
    fold = build_fold(labels, np.where(np.arange(200) < 160, labels, 1 - labels) * 1.0)
    interval = compute_patient_interval(get_metric("accuracy"), 0.8, [[fold]], np.arange(200))
    expected = stats.binomtest(160, 200).proportion_ci(method="wilson")
    assert interval == pytest.approx(tuple(expected), abs=1e-3)


def test_copies_of_a_patient_and_identical_seeds_do_not_narrow_the_interval():
    labels, scores = np.arange(30) % 2, np.random.default_rng(0).random(30)
    estimate, patients = roc_auc_score(labels, scores), np.repeat(np.arange(30), 3)
    expected = compute_patient_interval(
        AUC, estimate, [[build_fold(labels, scores)]], np.arange(30)
    )
    copies = build_fold(labels[patients], scores[patients])
    assert compute_patient_interval(AUC, estimate, [[copies]] * 5, patients) == pytest.approx(
        expected
    )


def test_a_perfect_score_has_an_interval_and_one_positive_has_none():
    labels = (np.arange(30) < 10) * 1
    interval = compute_patient_interval(AUC, 1, [[build_fold(labels, labels)]], np.arange(30))
    assert interval == pytest.approx(tuple(stats.binomtest(10, 10).proportion_ci(method="wilson")))
    fold = build_fold(labels, labels, np.arange(9, 30))
    assert compute_patient_interval(AUC, 1, [[fold]], np.arange(30)) is None


def test_a_metric_without_an_upper_bound_gets_the_normal_interval():
    labels, scores = np.arange(50) % 2, np.random.default_rng(0).random(50)
    losses, metric = (labels - scores) ** 2, replace(get_metric("brier"), value_range=(0, np.inf))
    folds_by_seed = [[build_fold(labels, scores)]]
    interval = compute_patient_interval(metric, losses.mean(), folds_by_seed, np.arange(50))
    assert interval == pytest.approx(stats.norm.interval(0.95, losses.mean(), stats.sem(losses)))


@given(st.integers(0, 100), st.sampled_from([(3, 12), (12, 5)]))
def test_reciprocity_matches_its_definition(seed, shape):
    is_held_out = np.random.default_rng(seed).random(shape) < 0.4
    pair_counts = is_held_out.T.astype(int) @ ~is_held_out
    expected = (pair_counts * pair_counts.T).sum() / (pair_counts**2).sum()
    assert uncertainty_interval._compute_reciprocity(is_held_out) == pytest.approx(expected)


def test_the_refitting_factor_grows_with_the_instability_of_the_predictions():
    rng, labels, patients = np.random.default_rng(0), np.arange(40) % 2, np.arange(40)
    holdouts = [np.sort(rows) for _ in range(4) for rows in rng.permutation(40).reshape(8, 5)]
    scores = rng.random(40)
    stable = [build_fold(labels, scores, rows) for rows in holdouts]
    unstable = [build_fold(labels, rng.random(40), rows) for rows in holdouts]
    assert compute_refitting_factor(stable, patients) == pytest.approx(1)
    assert compute_refitting_factor(stable[:8], patients) == pytest.approx(2)
    assert compute_refitting_factor(unstable, patients) == pytest.approx(3)


def test_the_permutation_p_counts_ties_in_the_metrics_direction():
    null_values = np.arange(24) / 24
    assert compute_permutation_p(AUC, 0.75, null_values) == 7 / 25
    assert compute_permutation_p(get_metric("error"), 0.75, null_values) == 20 / 25
    assert compute_permutation_p(AUC, 0.75, null_values[:19]) is None


def test_the_interval_covers_chance_on_noise_where_the_spread_over_seeds_does_not():
    values = np.random.default_rng(2).normal(size=(36, 12))
    audit = run_audit([{"split": {"folds": 3}}, "linear"], values, seed_count=10)
    uncertainty = audit.uncertainty["test.auc"]
    assert audit.spreads["leak_free"].low > 0.5
    assert uncertainty.confidence_interval[0] < 0.5 < uncertainty.confidence_interval[1]


def test_a_signal_is_significant_after_a_repair_and_on_an_external_cohort():
    values = np.random.default_rng(0).normal(size=(120, 30))
    values[1::2, :3] += 1.5
    steps = [{"top_features": {"k": 3}}, {"split": {"test": 0.4}}, "linear"]
    audit = run_audit(steps, values[:60], external=[make_cohort(values[60:], name="other")])
    assert set(audit.uncertainty) == set(audit.leak_free) > {"test.auc", "other.auc"}
    for address, uncertainty in audit.uncertainty.items():
        low, high = uncertainty.confidence_interval
        assert 0.5 < low < audit.leak_free[address] <= high
        assert uncertainty.permutation_p == 1 / 41


@pytest.mark.parametrize(("max_seeds", "expected_count"), [(2, 0), (20, 20)])
def test_limited_seeds_limit_the_permutations(max_seeds, expected_count, tmp_path):
    write_tables(tmp_path)
    analysis = f"audit: {{max_seeds: {max_seeds}}}"
    text = build_spec_text("[{split: {test: 0.3}}, linear]", TABLE_COHORT, analysis)
    audit = run_spec_text(text, tmp_path, seeds=max_seeds, audit=True).audit["a"]
    uncertainty = audit.uncertainty["test.auc"]
    assert uncertainty.confidence_interval
    assert uncertainty.permutation_count == expected_count
    assert (uncertainty.permutation_p is None) == (not expected_count)
    assert any("no permutation p" in note for note in audit.notes) == (not expected_count)


def test_the_interval_of_a_simulation_comes_from_its_independent_seeds():
    results = run_spec_text(build_spec_text("[{split: {test: 0.3}}, linear]"), seeds=2, audit=True)
    audit = results.audit["a"]
    values = audit.spreads["leak_free"].values
    expected = stats.t.interval(0.95, 1, audit.leak_free["test.auc"], stats.sem(values))
    interval = audit.uncertainty["test.auc"].confidence_interval
    assert interval == pytest.approx(np.clip(expected, 0, 1))


@pytest.mark.parametrize(
    ("splitter", "positive_count", "address"),
    [
        (LEAVE_ONE_OUT, 8, "test.auc"),
        ({"split": {"folds": 6}}, 4, "test.auc"),
        ({"cross_validate": {"folds": 6}}, 4, "cv.auc"),
    ],
)
def test_pooled_folds_bias_only_the_score_as_published(splitter, positive_count, address):
    """Constant features leave the model with the training prevalence alone."""
    audit = run_audit([splitter, "linear"], np.ones((16, 2)), np.arange(16) < positive_count)
    assert audit.as_published[address] < 0.35
    assert audit.leak_free[address] == audit.baselines["majority"][address] == 0.5
    assert any("pooled" in note for note in audit.notes)


def test_the_optimism_under_leave_one_out_excludes_the_pooling_bias():
    """Least squares ignores scaling, so this leak has no effect."""
    values = np.random.default_rng(0).normal(size=(16, 2))
    audit = run_audit(["standardize", LEAVE_ONE_OUT, "linear"], values)
    assert audit.as_published["test.auc"] != audit.leak_free["test.auc"]
    assert audit.price["test.auc"].total == pytest.approx(0)
