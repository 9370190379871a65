"""`audit_pipeline` on imbalanced-learn's samplers. They need scikit-learn 1.9."""

from functools import partial

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tests.integrations.pipeline_helpers import (
    CATEGORICAL_COLUMNS,
    MIXED_TYPE_FEATURES,
    NOISE_FEATURES,
    NUMERIC_FEATURES,
    assert_first_step_leaks,
    assert_scores_match_pipeline,
    build_column_encoder,
    chain_estimators,
    run_documented_example,
)

pytest.importorskip("imblearn", reason="requires imbalanced-learn")

from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import TomekLinks

build_pipeline = partial(chain_estimators, pipeline_class=Pipeline)


@pytest.mark.parametrize(
    ("X", "estimators"),
    [
        (NUMERIC_FEATURES, [FunctionTransformer(np.tanh), SMOTE(random_state=0)]),
        (NUMERIC_FEATURES, [TomekLinks(), RandomOverSampler(random_state=0)]),
        (
            MIXED_TYPE_FEATURES.fillna({"stage": "I"}),
            [SMOTENC(CATEGORICAL_COLUMNS, random_state=0), build_column_encoder(OneHotEncoder())],
        ),
    ],
)
def test_scores_equal_those_of_the_pipeline_itself(X, estimators):
    assert_scores_match_pipeline(X, build_pipeline(*estimators, GaussianNB()))


def test_oversampling_before_the_split_inflates_the_auc_of_noise():
    pipeline = build_pipeline(SMOTE(), KNeighborsClassifier(1))
    assert_first_step_leaks(pipeline, NOISE_FEATURES.iloc[:, :10], "resampling")


def test_the_documented_audit_with_smote_finds_three_leaks():
    report = run_documented_example(example_count=2)
    assert set(report.findings.kind) == {"preprocessing", "selection", "resampling"}
    assert "the sampler runs first" in report.results.audit["main"].notes[-1]
