"""The curves and the figures of a prediction, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from restudy.core.folds import ScoredFold
from restudy.core.performance_figures import build_performance_figures
from restudy.core.target import ClassTarget
from restudy.stats.inference import curves


def simulate_fold(class_count):
    """Return a fold whose scores have many ties."""
    rng = np.random.default_rng(0)
    target = ClassTarget(rng.integers(class_count, size=60), tuple("abc"[:class_count]))
    votes = rng.integers(1, 5, (60, class_count)) + np.eye(class_count)[target.values]
    prediction = target.create_prediction(votes / votes.sum(axis=1, keepdims=True))
    return ScoredFold(np.arange(60), target, prediction)


def test_curves_match_scikit_learn():
    fold = simulate_fold(2)
    labels, scores = fold.target.values, fold.prediction.scores
    np.testing.assert_allclose(
        curves.compute_roc_curve(labels, scores),
        reference.roc_curve(labels, scores, drop_intermediate=False)[:2],
    )
    precision, recall, _ = reference.precision_recall_curve(labels, scores)
    np.testing.assert_allclose(
        curves.compute_precision_recall_curve(labels, scores), (recall[::-1], precision[::-1])
    )
    np.testing.assert_allclose(
        curves.compute_calibration_curve(labels, scores),
        calibration_curve(labels, scores, n_bins=5, strategy="quantile")[::-1],
    )


@pytest.mark.parametrize("curve", [curves.compute_roc_curve, curves.compute_precision_recall_curve])
def test_a_curve_without_positives_has_no_points(curve):
    assert np.size(curve(np.zeros(3, dtype=int), np.arange(3.0))) == 0


@pytest.mark.parametrize("class_count", [2, 3])
def test_the_confusion_matrix_matches_scikit_learn(class_count):
    fold = simulate_fold(class_count)
    (heatmap,) = build_performance_figures({"test": fold}, ["confusion"])
    expected = reference.confusion_matrix(fold.target.values, fold.prediction.values.argmax(axis=1))
    np.testing.assert_array_equal(heatmap.counts, expected)


@pytest.mark.parametrize(
    ("class_count", "figure_names", "expected_titles"),
    [(2, None, ["ROC curve"]), (3, None, ["Confusion matrix: test"]), (3, ["roc"], [])],
)
def test_figures_follow_the_kind_of_target(class_count, figure_names, expected_titles):
    figures = build_performance_figures({"test": simulate_fold(class_count)}, figure_names)
    assert [figure.title for figure in figures] == expected_titles
