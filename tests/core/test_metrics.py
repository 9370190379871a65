"""The metrics against scikit-learn, the `Metric` type, and the registry."""

import math
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from restudy.core import metrics
from restudy.core.folds import ScoredFold
from restudy.core.metrics.registry import get_metric, get_metrics
from restudy.core.target import BINARY, MULTICLASS, ClassTarget
from restudy.errors import SpecError
from restudy.stats.inference.classification import draw_bootstrap_weights

METRIC_MODULE = """
from dataclasses import replace
from restudy.core.metrics.probability import AUC

ADDED = replace(AUC, name="{name}")
"""


def simulate_scores(class_count, seed=0, sample_count=60):
    """Return unbalanced labels, and class scores with many ties."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(sample_count) % class_count)
    labels[: sample_count // 5] = 0
    votes = rng.integers(1, 5, (sample_count, class_count)) + np.eye(class_count)[labels]
    return labels, votes / votes.sum(axis=1, keepdims=True)


def build_fold(labels, scores):
    target = ClassTarget(np.array(labels), tuple("abcd"[: scores.shape[1]]))
    return ScoredFold(np.arange(len(labels)), target, target.create_prediction(scores))


def build_binary_fold(labels, positive_scores):
    return build_fold(labels, np.column_stack([np.subtract(1, positive_scores), positive_scores]))


def compute_metric(name, labels, scores, weights=None):
    fold = build_fold(labels, scores)
    return get_metric(name, fold.target.kind).compute(fold.target, fold.prediction, weights)


def list_metric_names(target_kind):
    return [name for name, metric in get_metrics().items() if target_kind in metric.targets]


def test_binary_metrics_match_scikit_learn():
    labels, scores = simulate_scores(2)
    calls = scores.argmax(axis=1)
    tn, fp, fn, tp = reference.confusion_matrix(labels, calls).ravel()
    expected = {
        "auc": reference.roc_auc_score(labels, scores[:, 1]),
        "pr_auc": reference.average_precision_score(labels, scores[:, 1]),
        "brier": reference.brier_score_loss(labels, scores[:, 1]),
        "accuracy": reference.accuracy_score(labels, calls),
        "error": reference.zero_one_loss(labels, calls),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, calls),
        "specificity": reference.recall_score(labels, calls, pos_label=0),
        "npv": reference.precision_score(labels, calls, pos_label=0),
        "f1": reference.f1_score(labels, calls),
        "prevalence": labels.mean(),
        **dict.fromkeys(["sensitivity", "recall"], reference.recall_score(labels, calls)),
        **dict.fromkeys(["ppv", "precision"], reference.precision_score(labels, calls)),
        **{"tp": tp, "fp": fp, "tn": tn, "fn": fn},
        **{"n": 60, "positives": tp + fn, "negatives": tn + fp},
    }
    obtained = {name: compute_metric(name, labels, scores)[0] for name in expected}
    assert obtained == pytest.approx(expected)


@pytest.mark.parametrize(
    ("names", "unsuitable_kind"),
    [
        (["pr_auc", "sensitivity", "specificity", "ppv", "npv", "prevalence"], MULTICLASS),
        (["tp", "fp", "tn", "fn", "positives", "negatives"], MULTICLASS),
    ],
)
def test_metrics_exclude_unsuitable_targets(names, unsuitable_kind):
    assert [name for name in names if unsuitable_kind in get_metric(name).targets] == []


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_class_averages_match_scikit_learn(class_count, average):
    labels, scores = simulate_scores(class_count)
    expected = reference.precision_recall_fscore_support(
        labels, scores.argmax(axis=1), average=average
    )
    names = [f"{name}_{average}" for name in ("precision", "recall", "f1")]
    assert [compute_metric(name, labels, scores)[0] for name in names] == pytest.approx(
        expected[:3]
    )
    assert all({BINARY, MULTICLASS} <= get_metric(name).targets for name in names)


def test_multiclass_metrics_match_scikit_learn_when_a_class_is_never_predicted():
    labels, scores = simulate_scores(4)
    scores[:, 3] /= 100
    scores /= scores.sum(axis=1, keepdims=True)
    calls = scores.argmax(axis=1)
    expected = {
        "auc": reference.roc_auc_score(labels, scores, multi_class="ovr"),
        "brier": 4 * reference.mean_squared_error(np.eye(4)[labels], scores),
        "accuracy": reference.accuracy_score(labels, calls),
        "error": reference.zero_one_loss(labels, calls),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, calls),
        "n": 60,
    }
    for average, suffix in [("macro", ""), ("weighted", "_weighted")]:
        averages = reference.precision_recall_fscore_support(
            labels, calls, average=average, zero_division=0
        )
        expected |= {
            name + suffix: averages[i] for i, name in enumerate(["precision", "recall", "f1"])
        }
    obtained = {name: compute_metric(name, labels, scores)[0] for name in expected}
    assert obtained == pytest.approx(expected)


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(0, 12))
def test_a_weight_counts_as_that_many_copies(seed, class_count, sample_count):
    labels, scores = simulate_scores(class_count, seed, sample_count)
    weights = draw_bootstrap_weights(np.arange(sample_count), 2, np.random.default_rng(seed))
    copies = [np.repeat(np.arange(sample_count), counts.astype(int)) for counts in weights]
    for name in list_metric_names(BINARY if class_count == 2 else MULTICLASS):
        expected = [compute_metric(name, labels[rows], scores[rows])[0] for rows in copies]
        np.testing.assert_allclose(compute_metric(name, labels, scores, weights), expected)


def test_auc_keeps_its_direction():
    assert compute_metric("auc", np.array([0, 1]), np.array([[0.1, 0.9], [0.9, 0.1]])) == 0


def test_multiclass_auc_omits_absent_classes():
    assert compute_metric("auc", np.array([0, 2]), np.eye(3)[[0, 2]]) == 1


@pytest.mark.parametrize("name", ["auc", "pr_auc", "sensitivity", "ppv", "balanced_accuracy"])
def test_undefined_metrics_are_nan(name):
    assert np.isnan(compute_metric(name, np.zeros(3, dtype=int), np.full((3, 2), 0.5))).all()


def test_a_missing_score_is_not_read_as_a_prediction():
    assert np.isnan(compute_metric("accuracy", np.array([0]), np.full((1, 2), np.nan))).all()


def test_an_unknown_metric_gets_a_suggestion():
    with pytest.raises(SpecError, match="Did you mean 'accuracy'"):
        compute_metric("acuracy", *simulate_scores(2))


def test_the_bootstrap_draws_entire_groups_evenly():
    weights = draw_bootstrap_weights(np.array([7, 3, 7, 7, 9]), 4000, np.random.default_rng(0))
    assert (weights[:, [2, 3]] == weights[:, [0]]).all()
    assert (weights[:, [0, 1, 4]].sum(axis=1) == 3).all()
    np.testing.assert_allclose(weights.mean(axis=0), 1, atol=0.05)
    np.testing.assert_allclose(weights.var(axis=0), 2 / 3, atol=0.05)


def test_folds_are_averaged_without_weighting_by_size():
    folds = [build_binary_fold([0, 1], [0.1, 0.9]), build_binary_fold([0, 1, 1], [0.6, 0.7, 0.2])]
    assert get_metric("auc").compute_over_folds(folds).tolist() == [(1 + 0.5) / 2]


def test_folds_are_pooled_in_the_draws_where_one_is_undefined():
    folds = [build_binary_fold([0, 1], [0.1, 0.3]), build_binary_fold([0, 1], [0.6, 0.7])]
    weights = [np.array([[1.0, 1.0], [0.0, 1.0]]), np.ones((2, 2))]
    assert get_metric("auc").compute_over_folds(folds, weights).tolist() == [1, 0.5]


def test_a_count_is_summed_over_the_folds_of_one_repeat():
    folds = [build_binary_fold([0, 1], [0.1, 0.9]), build_binary_fold([1, 1, 1], [0.6, 0.7, 0.2])]
    assert get_metric("tp").compute_over_folds(folds * 3, folds_per_repeat=2).tolist() == [3]
    assert get_metric("n").compute_over_folds(folds * 3, folds_per_repeat=2).tolist() == [5]


@pytest.mark.parametrize(("name", "expected_index"), [("auc", 1), ("error", 2), ("fp", 2)])
def test_the_best_value_is_the_first_in_the_metrics_direction(name, expected_index):
    assert get_metric(name).find_best_index([math.nan, 0.9, 0.1, 0.9, 0.1]) == expected_index


def test_only_a_rating_of_the_model_is_a_performance():
    names = ["auc", "brier", "prevalence", "tp"]
    assert [get_metric(name).is_performance for name in names] == [True, True, False, False]


def test_distances_are_measured_on_the_metrics_scale():
    linear = get_metric("auc")
    logarithmic = replace(linear, scale="log")
    assert linear.compute_distance(0.25, 0.75) == 0.5
    assert logarithmic.compute_distance(2, 1) == pytest.approx(math.log(2))
    assert logarithmic.compute_distance(1e-9, 2e-9) == pytest.approx(math.log(2))
    assert logarithmic.compute_distance(0, 0) == 0
    assert logarithmic.compute_distance(0, 0.1) == math.inf


def test_a_metric_that_does_not_suit_the_target_is_an_error():
    with pytest.raises(SpecError, match=r"not defined for three or more classes.*accuracy"):
        get_metric("sensitivity", MULTICLASS)


@pytest.fixture
def add_metric_module(tmp_path, monkeypatch):
    """Return a function that defines a metric in a new subpackage of `restudy.core.metrics`."""

    def write_module(name):
        (directory := tmp_path / "added").mkdir()
        (directory / "__init__.py").touch()
        (directory / "module.py").write_text(METRIC_MODULE.format(name=name))
        monkeypatch.setattr(metrics, "__path__", [*metrics.__path__, str(tmp_path)])
        get_metrics.cache_clear()

    yield write_module
    get_metrics.cache_clear()
    del sys.modules["restudy.core.metrics.added"], sys.modules["restudy.core.metrics.added.module"]


def test_a_metric_in_a_new_module_is_registered(add_metric_module):
    add_metric_module("added")
    assert get_metric("added").name == "added"
    assert list(get_metrics()) == sorted(get_metrics())


def test_two_metrics_with_one_name_are_an_error(add_metric_module):
    add_metric_module("brier")
    with pytest.raises(SpecError, match="two metrics are named 'brier'"):
        get_metrics()
