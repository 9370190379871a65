"""`tune` with `search: optuna`."""

from functools import partial

import numpy as np

from restudy.engine.execution.nested import RecordingExecutor
from tests.helpers.in_memory_studies import build_spec_text, run_spec_text

STEPS = """[{split: {test: 0.3}}, {tune: {search: optuna, trials: 60, steps: [
    {top_features: {k: {from: 2, to: 9}}}, {knn: {k: {from: 1, to: 12, log: true}}}]}}]"""


def record_trials(monkeypatch):
    """Return each trial's feature and neighbour counts, for a score that is highest at (4, 3)."""
    trials = []

    def score_candidate(executor, nodes):
        feature_count, neighbor_count = (node.step.k for node in nodes)
        if not executor.is_dry_run:
            trials.append((feature_count, neighbor_count))
        return -abs(feature_count - 4) - abs(neighbor_count - 3)

    def run_search(executor, scored_on, metric, search):
        return search(partial(score_candidate, executor))

    monkeypatch.setattr(RecordingExecutor, "run_search", run_search)
    claims = "claims: [{id: k, of: a.tune.top_features.k, published: 4, source: Table 1}]"
    results = run_spec_text(build_spec_text(STEPS, extra_yaml=claims), seeds=1, effort="paper")
    assert results.claims[0].obtained == 4
    return trials


def test_integer_ranges_include_both_bounds_and_the_search_finds_the_optimum(monkeypatch):
    trials = record_trials(monkeypatch)
    assert len(trials) == 60
    assert {feature_count for feature_count, _ in trials} == set(range(2, 10))
    assert {neighbor_count for _, neighbor_count in trials} <= set(range(1, 13))
    assert (4, 3) in trials


def test_trials_do_not_depend_on_how_a_sort_orders_ties(monkeypatch, tmp_path):
    argsort = np.argsort
    monkeypatch.setattr(np, "argsort", partial(argsort, kind="stable"))
    expected = record_trials(monkeypatch)

    def argsort_with_ties_reversed(values, **options):
        if options:
            return argsort(values, **options)
        return len(values) - 1 - argsort(values[::-1], kind="stable")

    monkeypatch.setattr(np, "argsort", argsort_with_ties_reversed)
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path))
    assert record_trials(monkeypatch) == expected


def test_trials_do_not_depend_on_the_samplers_defaults(monkeypatch, tmp_path):
    from optuna.samplers import TPESampler

    expected = record_trials(monkeypatch)
    changed_defaults = {"n_startup_trials": 3, "n_ei_candidates": 5, "multivariate": True}
    monkeypatch.setattr("optuna.samplers.TPESampler", partial(TPESampler, **changed_defaults))
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path))
    assert record_trials(monkeypatch) == expected
