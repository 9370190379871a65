"""An external cohort that lacks features, or spells them differently."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from benchmarks.planted_data import make_cohort
from restudy.data.cohorts.cohort import Cohort
from restudy.engine.dataset.feature_alignment import align_features
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)

COHORTS = f"""{TABLE_COHORT}
  new:
    table: {{features: new/expr.csv, samples: new/clinical.csv}}
    outcome: {{column: response, positive: pCR}}"""


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """The external cohort lacks g0 and g30, and has its other names in upper case."""
    directory = tmp_path_factory.mktemp("external")
    (directory / "new").mkdir()
    write_tables(directory)
    write_tables(directory / "new", seed=1)
    features = pd.read_csv(directory / "new/expr.csv", index_col=0).drop(columns=["g0", "g30"])
    features.rename(columns=str.upper).to_csv(directory / "new/expr.csv")
    return directory


def run_steps(directory, steps, claims="", external="[new]"):
    text = build_spec_text(steps, COHORTS, f"external: {external}", f"claims: [{claims}]")
    return run_spec_text(text, directory, seeds=1)


def test_values_that_do_not_read_the_external_cohort_are_unchanged(data_directory):
    steps = "[standardize, {split: {test: 0.3}}, {top_features: {k: 35}}, logistic]"
    alone, validated = (
        run_steps(data_directory, steps, external=external).analyses["a"]
        for external in ("[]", "[new]")
    )
    assert validated.learned == alone.learned
    assert validated.scores["test.auc"] == alone.scores["test.auc"]


def test_a_score_uses_training_medians_and_names_the_filled_features(data_directory):
    training, external = (
        pd.read_csv(data_directory / path, index_col=0) for path in ("expr.csv", "new/expr.csv")
    )
    external = external.rename(columns=str.lower).assign(g0=training["g0"].median())
    labels, genes = np.arange(90) % 3 == 0, ["g0", "g1", "g2"]
    scores = LinearRegression().fit(training[genes], labels).predict(external[genes])
    expected = roc_auc_score(labels, scores)
    claims = f"""{{id: match, of: a.new.auc, published: {expected:.3f}}},
      {{id: miss, of: a.new.auc, published: 0.2}}, {{id: size, of: a.new.n, published: 90}},
      {{id: internal, of: a.train.auc, published: 0.2}}"""
    results = run_steps(data_directory, "[{genes: {symbols: [g0, g1, g2]}}, linear]", claims)
    match, miss, size, internal = results.claims
    assert match.obtained == pytest.approx(expected, abs=0.005)
    assert (match.verdict, match.qualified, miss.verdict) == ("reproduced", True, "inconclusive")
    assert "'g0'" in match.doubts[0]
    assert (size.verdict, size.doubts, internal.verdict) == ("reproduced", [], "differs")
    assert results.analyses["a"].missing_features == {"new": ["g0"]}
    assert results.analyses["a"].caveats == match.doubts


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("standardize, {genes: {symbols: [g1, g2]}}, {covariates: {add: [age]}}, knn", []),
        ("{genes: {symbols: [g0, g1]}}, {pca: {components: 1}}, knn", ["g0"]),
        ("linear, {top_important: {k: 40}}, {genes: {symbols: [g1]}}, knn", []),
        ("{stack: {members: [[{genes: {symbols: [g30]}}, knn]]}}, knn", ["g30"]),
        ("{cascade: {stages: {one: [knn]}}}", ["g0", "g30"]),
        ("{combat: {batch: cohort, unseen: estimate}}, logistic", ["g0", "g30"]),
        ("shared_features, knn", []),
    ],
)
def test_missing_features_are_those_that_reach_the_model(data_directory, steps, expected):
    analysis = run_steps(data_directory, f"[{steps}]").analyses["a"]
    assert analysis.missing_features.get("new", []) == expected


def test_a_fit_on_the_external_cohort_uses_shared_features_from_there_on(data_directory):
    steps = """[{most_variable: {id: before, k: 99}}, {standardize: {fit_on: [all, external]}},
      {most_variable: {id: after, k: 99}}, knn]"""
    analysis = run_steps(data_directory, steps).analyses["a"]
    assert (analysis.learned["before.count"], analysis.learned["after.count"]) == (40, 38)
    assert analysis.missing_features == {}


def test_a_description_of_the_external_cohort_reads_no_filled_feature(data_directory):
    steps = "[{compare_groups: {by: outcome, feature: g0, fit_on: new}}, knn]"
    results = run_steps(data_directory, steps, "{id: p, of: a.compare_groups.p, published: 0.5}")
    assert results.claims[0].verdict == "not_checked"
    assert results.analyses["a"].missing_features == {"new": ["g0", "g30"]}


def test_filled_counts_are_integers_that_follow_the_sequencing_depth():
    def build_cohort(name, features, rows):
        metadata = make_cohort(np.array(rows), name=name).metadata
        return Cohort(metadata, np.array(features, dtype=object), np.array(rows), "counts", name)

    training = build_cohort("a", ["A", "B"], [[10.0, 3], [100, 30], [200, 60]])
    external = build_cohort("b", ["A"], [[1000.0], [11]])
    assert align_features([training, external])[1].get_values().tolist() == [[1000, 300], [11, 3]]
