"""`audit_pipeline` on steps that treat each row alone, and on steps that mix rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, zscore
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection

from restudy.steps.base import Context, Samples
from tests.integrations.pipeline_helpers import (
    LABELS,
    NUMERIC_FEATURES,
    assert_scores_match_pipeline,
    build_inputs,
    chain_estimators,
    run_pipeline_audit,
)

ONE_MISSING = NUMERIC_FEATURES.round().assign(G0=[*[1.0] * 50, np.nan, *[1.0] * 29])


def adapt_transformer(estimator, X=NUMERIC_FEATURES):
    pipeline = chain_estimators(estimator, GaussianNB())
    return build_inputs(pipeline, X).study.analyses["main"].steps[1].step


@pytest.mark.parametrize(
    "estimators",
    [
        [PolynomialFeatures(2)],
        [ColumnTransformer([("pair", "passthrough", ["G3", "G1"])])],
        [FunctionTransformer(lambda x: x[["G2"]].assign(ratio=x.G0 / x.G1)), Normalizer()],
        [make_union(Normalizer(), FunctionTransformer(np.abs))],
    ],
)
def test_row_wise_steps_learn_nothing(estimators):
    pipeline = chain_estimators(*estimators, LogisticRegression())
    nodes = build_inputs(pipeline).study.analyses["main"].steps[1:-1]
    assert [node.tags.learns for node in nodes] == [False] * len(estimators)
    assert_scores_match_pipeline(NUMERIC_FEATURES, pipeline)


def test_a_row_wise_step_before_the_split_is_no_leak():
    pipeline = chain_estimators(PolynomialFeatures(2), GaussianNB())
    assert run_pipeline_audit(pipeline, before_split="s0", seeds=1).findings.empty


def test_a_row_wise_step_follows_the_columns_of_each_fit():
    pipeline = chain_estimators(SelectKBest(k=2), PolynomialFeatures(2), LogisticRegression())
    assert_scores_match_pipeline(NUMERIC_FEATURES, pipeline)


def test_a_random_row_wise_step_makes_one_draw_for_all_partitions():
    step, features = (
        adapt_transformer(GaussianRandomProjection(2)),
        np.array(NUMERIC_FEATURES.columns),
    )
    fitted = step.fit(Samples(np.empty((0, 6)), features), Context(seed=3))
    values = NUMERIC_FEATURES.to_numpy()
    assert fitted.apply(Samples(values[:4], features)) == pytest.approx(
        fitted.apply(Samples(values, features))[:4]
    )


@pytest.mark.parametrize(
    ("estimator", "X", "is_transductive"),
    [
        (StandardScaler(), NUMERIC_FEATURES, False),
        (PCA(3), NUMERIC_FEATURES.astype("float32"), False),
        (SimpleImputer(strategy="median"), ONE_MISSING, False),
        (
            FunctionTransformer(lambda x: x + norm.rvs(size=x.shape)),
            NUMERIC_FEATURES,
            False,
        ),
        (FunctionTransformer(pd.DataFrame.rank), NUMERIC_FEATURES, True),
        (FunctionTransformer(lambda x: x / x.max(axis=None)), NUMERIC_FEATURES, True),
        (ColumnTransformer([("z", FunctionTransformer(zscore), ["G1"])]), NUMERIC_FEATURES, True),
    ],
)
def test_steps_that_read_other_rows_are_classified_by_probing(estimator, X, is_transductive):
    tags = adapt_transformer(estimator, X).get_tags()
    assert (tags.learns, tags.transductive) == (True, is_transductive)


@pytest.mark.parametrize("before_split", [[], ["s0"]])
def test_a_stateless_step_that_mixes_rows_is_a_finding(before_split):
    pipeline = chain_estimators(FunctionTransformer(zscore), GaussianNB())
    findings = run_pipeline_audit(pipeline, before_split=before_split, seeds=1).findings
    assert findings[["kind", "step", "repairable"]].to_numpy().tolist() == [
        ["preprocessing", "s0", True]
    ]


def test_the_repair_transforms_each_new_row_with_the_training_rows():
    step, features = (
        adapt_transformer(FunctionTransformer(zscore)),
        np.array(NUMERIC_FEATURES.columns),
    )
    train, test = np.split(NUMERIC_FEATURES.to_numpy(), [75])
    fitted = step.repair_leak().fit(Samples(train, features), Context())
    expected = np.array([zscore(np.vstack([train, row]))[-1] for row in test])
    assert fitted.apply(Samples(test, features)) == pytest.approx(expected)


def test_target_leakage_is_repaired_ahead_of_a_row_wise_step():
    noise = np.random.default_rng(1).normal(0, 0.01, 80)
    X = NUMERIC_FEATURES.iloc[:, :2].assign(residual=(LABELS == "RD") + noise)
    pipeline = chain_estimators(PolynomialFeatures(2), LogisticRegression())
    auc = run_pipeline_audit(pipeline, X, before_split="s0").scores.loc["main", "test.auc"]
    assert auc["as_published"] == 1
    assert auc["leak_free"] < 0.8
