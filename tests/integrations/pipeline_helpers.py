"""Inputs and assertions for the tests of `audit_pipeline`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.pipeline import Pipeline

import restudy
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.executor import execute_protocol
from restudy.integrations.scikit_learn.study_builder import build_pipeline_inputs

RNG = np.random.default_rng(0)
SAMPLE_IDS = [f"S{n:02}" for n in range(80)]
NOISE_FEATURES = pd.DataFrame(RNG.normal(size=(80, 200)), SAMPLE_IDS).add_prefix("G")
LABELS = pd.Series(["pCR", "RD", "RD", "RD"] * 20, SAMPLE_IDS, name="response")
NUMERIC_FEATURES = NOISE_FEATURES.iloc[:, :6]
MIXED_TYPE_FEATURES = NUMERIC_FEATURES.assign(
    stage=RNG.choice(["I", "II", "III", None], 80),
    site=pd.Categorical(RNG.choice(["a", "b"], 80)),
    nodes=RNG.integers(0, 9, 80),
)
CATEGORICAL_COLUMNS = ["stage", "site"]


def chain_estimators(*estimators, pipeline_class=Pipeline):
    """Return a pipeline whose steps are named s0, s1 and so on."""
    return pipeline_class([(f"s{n}", estimator) for n, estimator in enumerate(estimators)])


def run_pipeline_audit(pipeline, X=NUMERIC_FEATURES, y=LABELS, before_split=(), **options):
    options = {"positive": "pCR", "seeds": 2} | options
    return restudy.audit_pipeline(pipeline, X, y, before_split=before_split, **options)


def build_inputs(pipeline, X=NUMERIC_FEATURES, y=LABELS, positive="pCR"):
    return build_pipeline_inputs(
        pipeline, X, y, before_split=(), split={"test": 0.3}, positive=positive, study_id="pipeline"
    )


def build_column_encoder(encoder, remainder="passthrough"):
    return ColumnTransformer([("text", encoder, CATEGORICAL_COLUMNS)], remainder=remainder)


def assert_scores_match_pipeline(X, pipeline):
    """The engine's test AUC and calls equal those of `pipeline` fitted on the same rows."""
    inputs = build_inputs(pipeline, X)
    dataset = inputs.build_study_data().get_dataset(("data",), 0)
    [state] = execute_protocol(RunContext(dataset), inputs.study.analyses["main"].steps)
    test = state.partitions["test"]
    is_test = np.isin(np.arange(len(LABELS)), test.sample_indices)
    scores = test.predictions.get_values()
    fitted = clone(pipeline).fit(X[~is_test].copy(), LABELS[~is_test].to_numpy())
    if hasattr(fitted, "predict_proba"):
        expected_scores = fitted.predict_proba(X[is_test].copy())[:, 0]
    else:
        expected_scores = -fitted.decision_function(X[is_test].copy())
    assert roc_auc_score(LABELS[is_test] == "RD", scores[:, 0]) == pytest.approx(
        roc_auc_score(LABELS[is_test] == "RD", expected_scores)
    )
    calls = np.array(["RD", "pCR"])[scores.argmax(axis=1)]
    assert accuracy_score(fitted.predict(X[is_test].copy()), calls) == 1


def assert_first_step_leaks(pipeline, X, kind):
    """On noise, `s0` before the split inflates the AUC, and the repair removes the excess."""
    leaky_report = run_pipeline_audit(pipeline, X, before_split="s0", seeds=6)
    assert leaky_report.findings[["kind", "step"]].to_numpy().tolist() == [[kind, "s0"]]
    auc = leaky_report.scores.loc["main", "test.auc"]
    assert auc["as_published"] > 0.75
    assert auc["leak_free"] < 0.65
    leak_free_report = run_pipeline_audit(pipeline, X, seeds=6)
    assert leak_free_report.findings.empty
    assert leak_free_report.scores.loc[("main", "as_published"), "test.auc"] == auc["leak_free"]


def run_documented_example(example_count):
    """Execute the first `example_count` pipeline examples of docs/api.md, and return `report`."""
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    examples = [code for code in re.findall(r"(?s)```python\n(.*?)```", page) if "Pipeline" in code]
    namespace = {}
    exec("".join(examples[:example_count]).replace("seeds=40", "seeds=2"), namespace)
    return namespace["report"]
