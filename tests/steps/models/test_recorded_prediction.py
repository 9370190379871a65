"""Predictions read from a column."""

import pytest

from restudy.errors import StepError
from restudy.steps.base import Context
from restudy.steps.models.recorded_prediction import RecordedPrediction
from tests.helpers.descriptive_inputs import make_samples
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)


def predict_from_calls(calls):
    samples = make_samples(call=calls)
    return RecordedPrediction(column="call").fit(samples, Context()).apply(samples)


def test_named_class_gets_the_score_one():
    assert predict_from_calls(["yes", "no", "yes"]).tolist() == [[0, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize(("call", "problem"), [("", "missing for 1 of 2"), ("1", "contains '1'")])
def test_call_that_names_no_class_is_rejected(call, problem):
    with pytest.raises(StepError, match=problem):
        predict_from_calls(["yes", call])


def test_shap_gives_the_model_its_column(tmp_path):
    write_tables(tmp_path)
    steps = "[{split: {test: 0.3}}, {recorded_prediction: {column: response}}, {shap: {top: 2}}]"
    claims = "claims: [{id: c, of: a.shap.features, published: [g0, g1]}]"
    text = build_spec_text(steps, TABLE_COHORT, extra_yaml=claims)
    # No feature changes the prediction, so all tie and the first two are reported.
    assert run_spec_text(text, tmp_path, audit=False).claims[0].obtained == ["g0", "g1"]
