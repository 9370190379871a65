"""`audit_pipeline` with grouped splitters, and with an external cohort."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFECV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from restudy.engine.execution.context import RunContext
from restudy.engine.execution.executor import execute_protocol
from restudy.integrations.scikit_learn.study_builder import build_pipeline_inputs
from tests.integrations.pipeline_helpers import (
    LABELS,
    MIXED_TYPE_FEATURES,
    NOISE_FEATURES,
    NUMERIC_FEATURES,
    SAMPLE_IDS,
    build_column_encoder,
    chain_estimators,
    run_pipeline_audit,
)

PATIENT_NUMBERS = np.arange(80) % 40
BY_PATIENT = {
    "samples": pd.DataFrame({"case": [f"P{n:02}" for n in PATIENT_NUMBERS]}, SAMPLE_IDS),
    "patient": "case",
    "split": {"test": 0.3, "together": "patient"},
}
EXTERNAL_FEATURES = (
    NOISE_FEATURES.iloc[:40, 6:12]
    .set_axis(NUMERIC_FEATURES.columns, axis=1)
    .add_prefix("E", axis=0)
)
EXTERNAL_LABELS = pd.Series(["pCR", "RD"] * 20, EXTERNAL_FEATURES.index)


def test_a_search_receives_the_patient_of_each_training_row():
    calls = []

    class RecordingGroupKFold(GroupKFold):
        def split(self, X, y=None, groups=None):
            calls.append((X["G0"].tolist(), list(groups)))
            return super().split(X, y, groups)

    search = GridSearchCV(GaussianNB(), {}, cv=RecordingGroupKFold(2), scoring="accuracy")
    assert not run_pipeline_audit(search, seeds=1, **BY_PATIENT).results.audit["main"].findings
    values, groups = calls[0]
    expected = pd.Series(PATIENT_NUMBERS, NUMERIC_FEATURES["G0"])[values]
    assert len(values) < 80
    assert pd.factorize(np.array(groups))[0].tolist() == pd.factorize(expected)[0].tolist()


@pytest.mark.parametrize(
    "estimators",
    [
        [CalibratedClassifierCV(GaussianNB(), cv=StratifiedGroupKFold(2))],
        [RFECV(LinearDiscriminantAnalysis(), step=5, cv=GroupKFold(3)), GaussianNB()],
        [chain_estimators(StandardScaler(), GridSearchCV(GaussianNB(), {}, cv=GroupKFold(3)))],
    ],
)
def test_groups_reach_a_splitter_in_any_estimator(estimators):
    external = (EXTERNAL_FEATURES, EXTERNAL_LABELS)
    report = run_pipeline_audit(
        chain_estimators(*estimators), seeds=1, external=external, **BY_PATIENT
    )
    assert not report.results.audit["main"].findings
    assert report.scores.loc[("main", "leak_free"), ["test.auc", "validation.auc"]].notna().all()


@pytest.mark.parametrize(
    ("X", "external_X", "estimator"),
    [
        (NUMERIC_FEATURES, EXTERNAL_FEATURES.iloc[:, ::-1], StandardScaler()),
        (NUMERIC_FEATURES, EXTERNAL_FEATURES.mask(EXTERNAL_FEATURES > 1), SimpleImputer()),
        (
            MIXED_TYPE_FEATURES,
            EXTERNAL_FEATURES.assign(stage=["I", "IV"] * 20, site="c", nodes=1),
            build_column_encoder(OneHotEncoder(handle_unknown="ignore")),
        ),
    ],
)
def test_the_external_score_equals_that_of_the_pipeline_itself(X, external_X, estimator):
    pipeline = chain_estimators(estimator, LogisticRegression())
    inputs = build_pipeline_inputs(
        pipeline,
        X,
        LABELS,
        before_split=(),
        split={"test": 0.3},
        positive="pCR",
        external=(external_X, EXTERNAL_LABELS),
        study_id="pipeline",
    )
    dataset = inputs.build_study_data().get_dataset(("data", "validation"), 0)
    [state] = execute_protocol(RunContext(dataset), inputs.study.analyses["main"].steps)
    rows = state.train.sample_indices
    fitted = clone(pipeline).fit(X.iloc[rows], LABELS.iloc[rows] == "pCR")
    expected = fitted.predict_proba(external_X[X.columns])
    assert state.partitions["validation"].predictions.get_values() == pytest.approx(
        expected, abs=1e-3
    )


def test_training_patients_in_the_external_cohort_are_a_finding():
    external = (
        EXTERNAL_FEATURES,
        EXTERNAL_LABELS,
        BY_PATIENT["samples"][:40].add_prefix("E", axis=0),
    )
    external[2].iloc[10:, 0] = [f"Q{n}" for n in range(30)]
    report = run_pipeline_audit(GaussianNB(), seeds=1, external=external, **BY_PATIENT)
    findings = report.results.audit["main"].findings
    assert [(finding.kind, finding.parts) for finding in findings] == [
        ("duplicates", ["validation"])
    ]
