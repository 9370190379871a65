"""A full audit against a scikit-learn script of the same protocol variants, and its scaling."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peers import compare_with_peers, measure_cpu_seconds
from restudy.data.cohorts.dataframes import build_cohort_from_frames
from restudy.engine.scheduling import workers
from restudy.runner.inputs import StudyInputs
from restudy.runner.study_runner import RunSettings, run_loaded_study
from restudy.spec.loader import parse_study

SPEC = """
id: six-genes
paper: {title: Six genes}
cohorts:
  main: {table: {features: a.csv, samples: b.csv}, outcome: {column: response, positive: pCR}}
analyses:
  main:
    cohort: main
    steps: [{top_features: {by: anova, k: 6}}, {split: {test: 0.3}}, standardize, logistic]
claims:
  - {id: auc, of: main.test.auc, published: 0.756}
"""


def simulate_data(sample_count, feature_count):
    """Return the values, the labels and one clinical covariate."""
    rng = np.random.default_rng(0)
    labels = (np.arange(sample_count) % 3 == 0).astype(int)
    values = rng.normal(8, 1, (sample_count, feature_count))
    values[:, :20] += 0.4 * labels[:, None]
    return values, labels, rng.normal(50, 10, (sample_count, 1))


@pytest.fixture
def prepare_audit(tmp_path_factory, monkeypatch):
    """A factory of functions that each run the audit with an empty cache."""

    def build_audit_function(values, labels, age, seed_count):
        ids = [f"s{index:05}" for index in range(len(labels))]
        cohort = build_cohort_from_frames(
            "main",
            pd.DataFrame(values, ids).add_prefix("g"),
            pd.Series(np.where(labels, "pCR", "RD"), ids),
            "pCR",
            pd.DataFrame(age, ids, ["age"]),
        )

        def run_audit():
            monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path_factory.mktemp("cache")))
            workers._get_cache.cache_clear()
            inputs = StudyInputs(parse_study(SPEC), {"main": cohort.metadata}, {"main": cohort})
            audit = run_loaded_study(inputs, RunSettings(seeds=seed_count)).audit["main"]
            assert set(audit.baselines) == {"majority", "clinical", "random_features"}

        return run_audit

    return build_audit_function


def run_reference_script(values, labels, age, seed_count):
    """Score the published, leak-free and permuted variants, and the three baselines."""

    def build_model(*first_steps):
        return make_pipeline(*first_steps, StandardScaler(), LogisticRegression())

    def score_model(estimator, x, y, seed):
        train, test = train_test_split(range(len(y)), test_size=0.3, stratify=y, random_state=seed)
        scores = estimator.fit(x[train], y[train]).predict_proba(x[test])[:, 1]
        return roc_auc_score(y[test], scores), accuracy_score(y[test], scores > 0.5)

    selected_values = SelectKBest(k=6).fit_transform(values, labels)
    for seed in range(seed_count):
        rng = np.random.default_rng(seed)
        permuted = rng.permutation(labels)
        random_features = rng.choice(values.shape[1], 6, replace=False)
        score_model(build_model(), selected_values, labels, seed)
        score_model(build_model(SelectKBest(k=6)), values, labels, seed)
        score_model(build_model(), SelectKBest(k=6).fit_transform(values, permuted), permuted, seed)
        score_model(DummyClassifier(), age, labels, seed)
        score_model(build_model(), age, labels, seed)
        score_model(build_model(), values[:, random_features], labels, seed)


def test_six_gene_audit_against_scikit_learn(benchmark, prepare_audit):
    data = simulate_data(170, 12_634)
    seconds = measure_cpu_seconds(lambda: run_reference_script(*data, 200), round_count=2)
    compare_with_peers(
        benchmark, prepare_audit(*data, 200), {"scikit-learn": seconds}, round_count=2
    )


@pytest.mark.parametrize("shape", [(500, 20_000), (5_000, 20_000), (500, 200_000)], ids=str)
def test_scaling_with_cohort_size(benchmark, prepare_audit, shape):
    values, labels, age = simulate_data(*shape)
    run_audit = prepare_audit(values, labels, age, 10)
    seconds = benchmark.pedantic(measure_cpu_seconds, (run_audit, 2), rounds=1)
    tracemalloc.start()
    run_audit()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    benchmark.extra_info.update(ours=seconds, peak_bytes=peak_bytes)
    memory = f"peak {peak_bytes / 1e6:.0f} MB for {values.nbytes / 1e6:.0f} MB of values"
    print(f"\n{shape}: {seconds:.3g} CPU s; {memory}")
