import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.in_memory_audit import build_study, run_in_memory
from benchmarks.planted_data import make_cohort
from restudy.audit.optimism import shapley
from restudy.engine.evaluation import EvaluationResult, evaluate_protocol
from restudy.engine.scheduling import workers
from tests.helpers.protocol_generator import ProtocolCase, make_small_cohorts

SPLIT = {"split": {"test": 0.3}}
SELECTOR = {"top_features": {"k": 3}}


def run_audit(steps, cohorts=None, seed_count=4):
    cohorts = cohorts or make_small_cohorts()
    return run_in_memory(build_study(steps, cohorts), cohorts, seed_count).audit["main"]


@given(st.integers(1, 8), st.integers(0, 100))
def test_shapley_values_sum_to_the_total_and_read_only_the_generated_subsets(leak_count, seed):
    rng = np.random.default_rng(seed)
    scores = {subset: rng.random() for subset in shapley.generate_subsets(leak_count, seed)}
    total = scores[frozenset()] - scores[frozenset(range(leak_count))]
    values = shapley.compute_shapley_values(leak_count, seed, scores.__getitem__)
    assert values.sum() == pytest.approx(total)


@pytest.mark.parametrize("leak_count", [3, 6])
def test_mutually_masking_leaks_get_equal_shapley_values_and_the_others_zero(leak_count):
    def get_score(repaired):
        return 0.6 if {0, 1} <= repaired else 1.0

    values = [shapley.compute_shapley_values(leak_count, seed, get_score) for seed in range(2)]
    np.testing.assert_allclose(np.mean(values, axis=0), [0.2, 0.2] + [0] * (leak_count - 2))


@pytest.mark.parametrize(
    ("steps", "leak_count"),
    [
        ([SELECTOR, "upsample", SPLIT, "knn"], 2),
        (["standardize", "most_variable", SELECTOR, "upsample", "linear", "isotonic", SPLIT], 6),
    ],
)
def test_shapley_values_sum_to_the_optimism_of_every_score(steps, leak_count):
    audit = run_audit(steps)
    assert len(audit.findings) == leak_count
    assert list(audit.price) == ["test.auc", "test.accuracy"]
    difference = audit.as_published["test.auc"] - audit.leak_free["test.auc"]
    assert audit.price["test.auc"].total == pytest.approx(difference)
    for score, optimism in audit.price.items():
        assert optimism.total == pytest.approx(
            sum(finding.shares[score] for finding in audit.findings)
        )


def test_change_of_prevalence_alone_gives_no_optimism():
    """Every variant calls the same class for all rows, so only the class mix moves the accuracy."""
    labels = (np.arange(80) % 4 == 0).astype(int)
    cohorts = [make_cohort(np.random.default_rng(0).normal(size=(80, 3)), labels)]
    steps = ["upsample", {"split": {"test": 0.25}}, "linear", {"threshold": {"cut": 0.999}}]
    audit = run_in_memory(build_study(steps, cohorts, ["test.accuracy"]), cohorts, 2).audit["main"]
    assert (audit.as_published["test.accuracy"], audit.leak_free["test.accuracy"]) == (0.5, 0.75)
    optimism = audit.price["test.accuracy"]
    assert optimism.total == pytest.approx(0, abs=1e-12)
    assert optimism.interval[0] < 0 < optimism.interval[1]
    assert any("as published, test.accuracy is 0.750" in note for note in audit.notes)


def test_leak_without_an_effect_has_zero_optimism():
    """Least squares ignores scaling. Only unpaired variants could give a non-zero value."""
    audit = run_audit(["standardize", SPLIT, "linear"])
    optimism = audit.price["test.auc"]
    assert (optimism.total, optimism.error, *optimism.interval) == pytest.approx(
        (0, 0, 0, 0), abs=1e-12
    )
    assert audit.spreads["as_published"].low < audit.spreads["as_published"].high


def test_leak_has_no_shapley_value_for_an_unaffected_score():
    audit = run_audit([SELECTOR, SPLIT, "linear"], make_small_cohorts(external=True))
    assert list(audit.price) == list(audit.findings[0].shares) == ["test.auc", "test.accuracy"]
    assert audit.leak_free["other.auc"] == audit.as_published["other.auc"]


def test_seed_with_a_failed_variant_is_omitted_from_optimism_and_shapley_values(monkeypatch):
    def evaluate_or_fail(request, seed, study_data, cache):
        if seed == 1 and [node.id for node in request.nodes[:2]] == ["top_features", "split"]:
            return EvaluationResult(error="no fit")
        return evaluate_protocol(request, seed, study_data, cache)

    monkeypatch.setattr(workers, "evaluate_protocol", evaluate_or_fail)
    audit = run_audit([SELECTOR, "upsample", SPLIT, "knn"])
    assert sum(f.share for f in audit.findings) == pytest.approx(audit.price["test.auc"].total)
    assert "missing on 1 of 4 seeds" in audit.notes[0]


def test_leak_free_protocol_has_permuted_scores_and_baselines_but_no_optimism():
    audit = run_audit([SPLIT, SELECTOR, "linear"], seed_count=20)
    assert not audit.findings and not audit.price
    assert audit.leak_free == audit.as_published
    assert audit.shuffled["test.auc"] == pytest.approx(0.5, abs=0.1)
    assert audit.baselines["majority"] == pytest.approx({"test.auc": 0.5, "test.accuracy": 11 / 18})
    assert audit.baselines["random_features"]["test.auc"] < audit.as_published["test.auc"]


def test_empty_selections_are_counted_and_scored_at_chance():
    labels = np.arange(60) % 2
    values = np.random.default_rng(0).normal(size=(60, 20))
    values[:, :4] += 2 * labels[:, None]
    steps = [{"moderated_t": {"fdr": 1e-4}}, SPLIT, "linear"]
    audit = run_audit(steps, [make_cohort(values, labels)], seed_count=10)
    assert audit.empty_selections == {"shuffled": 10}
    assert audit.shuffled["test.auc"] == 0.5
    assert audit.shuffled_same_size["test.auc"] > 0.55


def test_cached_run_gives_the_same_audit():
    case = ProtocolCase([SELECTOR, "upsample", SPLIT, "knn"])
    first, second = (run_in_memory(case.study, case.cohorts, 3).audit for _ in range(2))
    assert first == second


def test_there_is_no_random_feature_baseline_if_the_last_selection_is_always_empty():
    members = {"a": [SELECTOR], "b": [{"top_features": {"k": 5}}]}
    empty_selector = {"per_feature_logistic": {"p": 1e-30}}
    audit = run_audit([SPLIT, {"intersect": {"members": members}}, empty_selector, "linear"])
    assert "random_features" not in audit.baselines
