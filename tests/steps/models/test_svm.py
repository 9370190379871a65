"""Support vector machines, against libsvm and caret."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.svm import SVC

from restudy.steps.models.svm import Svm
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    R_REFERENCE,
    UNSEEN_VALUES,
    fit_and_predict,
    fit_step,
    simulate_classification,
)


@pytest.mark.parametrize("settings", [{}, {"gamma": "auto"}, {"gamma": 0.02}, {"kernel": "linear"}])
def test_scores_are_the_logistic_of_the_libsvm_margin(settings):
    expected = (
        SVC(C=2, tol=1e-8, **settings)
        .fit(NARROW_VALUES, LABELS_BY_CLASS_COUNT[2])
        .decision_function(UNSEEN_VALUES)
    )
    scores = fit_and_predict(
        Svm(c=2, **settings), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2], UNSEEN_VALUES
    )
    assert logit(scores[:, 1]) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("stored_kernel", [0, 1000])
def test_predicted_class_matches_libsvm_even_where_votes_tie(stored_kernel, monkeypatch):
    monkeypatch.setattr("restudy.stats.learners.libsvm.MAX_STORED_KERNEL", stored_kernel)
    values, labels = simulate_classification(100, 12, class_count=5)
    new_values, _ = simulate_classification(400, 12, class_count=5, seed=1)
    model = fit_step(Svm(kernel="linear"), values, labels)
    reference = SVC(kernel="linear").fit(model.values - model.means, model.labels)
    expected = reference.predict(new_values - model.means)
    assert (reference.decision_function(new_values - model.means).argmax(axis=1) != expected).any()
    scores = fit_and_predict(Svm(kernel="linear"), values, labels, new_values)
    assert np.array_equal(scores.argmax(axis=1), expected)


def test_standardize_removes_units_and_constant_features():
    step, units = Svm(kernel="linear", standardize=True), 10.0 ** np.arange(6)
    expected = fit_and_predict(step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[2], UNSEEN_VALUES)
    train, new_values = (
        np.column_stack([x * units, np.full(len(x), 0.1)]) for x in (NARROW_VALUES, UNSEEN_VALUES)
    )
    assert fit_and_predict(step, train, LABELS_BY_CLASS_COUNT[2], new_values) == pytest.approx(
        expected, abs=2e-3
    )


@pytest.mark.parametrize("class_count", [2, 3])
def test_importances_of_the_linear_kernel_are_its_weights(class_count):
    labels = LABELS_BY_CLASS_COUNT[class_count]
    weights = SVC(kernel="linear", tol=1e-8).fit(NARROW_VALUES, labels).coef_
    importances = fit_step(Svm(kernel="linear"), NARROW_VALUES, labels).importances()
    assert importances == pytest.approx(np.linalg.norm(weights, axis=0), abs=0.01)


@pytest.mark.parametrize("step", [Svm(), Svm(kernel="linear", importance="auc")])
def test_importances_match_the_roc_areas_of_caret(step):
    assert fit_step(step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[2]).importances() == pytest.approx(
        R_REFERENCE["roc"]
    )
