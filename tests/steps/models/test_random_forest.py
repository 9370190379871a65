"""Random forests, against scikit-learn."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import chisquare
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from restudy.stats.kernels.tree_arrays import (
    FEATURE_COLUMN,
    GAIN_COLUMN,
    LEAF,
)
from restudy.steps.models.random_forest import Bagging, RandomForest
from tests.steps.classifier_inputs import (
    fit_and_predict,
    fit_step,
    make_samples,
    simulate_classification,
)

TREE_COUNT = 500


def predict_per_tree(forest, new_values):
    """Return each tree's scores, shape (trees, samples, classes)."""
    count = len(forest.trees.node_starts) - 1
    cumulative_scores = [
        forest.trees.take_first_trees(trees).sum_leaf_values(new_values)
        for trees in range(count + 1)
    ]
    return np.diff(cumulative_scores, axis=0)


def compute_z_scores(actual, expected):
    """Return the difference of two means over trees, in standard errors."""
    variance = np.var(actual, axis=0) / len(actual) + np.var(expected, axis=0) / len(expected)
    return (np.mean(actual, axis=0) - np.mean(expected, axis=0)) / np.sqrt(variance + 1e-6)


@pytest.mark.parametrize(
    ("class_count", "has_ties", "settings"),
    [
        (2, False, {}),
        (6, True, {}),
        (3, True, {"min_samples_leaf": 4, "max_features": 0.5}),
        (3, False, {"max_depth": 4, "min_samples_split": 15}),
        (3, True, {"split_rule": "extratrees", "min_samples_leaf": 2}),
        (2, False, {"max_features": 20}),
        (2, False, {"split_rule": "extratrees", "max_features": 20}),
    ],
)
def test_trees_have_the_distribution_of_scikit_learn(class_count, has_ties, settings):
    values, labels = simulate_classification(
        150, 40 if settings.get("max_features") == 20 else 12, class_count
    )
    if has_ties:
        values = np.round(values)
        values[:, -3:] = 1
    values, labels, new_values = values[:120], labels[:120], values[120:]
    forest = fit_step(RandomForest(trees=TREE_COUNT, **settings), values, labels)
    shared_settings = {key: value for key, value in settings.items() if key != "split_rule"}
    reference_type = ExtraTreesClassifier if "split_rule" in settings else RandomForestClassifier
    reference = reference_type(TREE_COUNT, bootstrap=True, random_state=0, **shared_settings).fit(
        values, labels
    )

    z_scores = compute_z_scores(
        predict_per_tree(forest, new_values), [tree.predict_proba(new_values) for tree in reference]
    )
    assert np.abs(z_scores).max() < 4.5
    assert np.mean(z_scores**2) < 1.6
    sizes = np.diff(forest.trees.node_starts), [tree.tree_.node_count for tree in reference]
    assert abs(compute_z_scores(*sizes)) < 4
    assert forest.importances() == pytest.approx(reference.feature_importances_, abs=0.025)


@pytest.mark.parametrize("rule", ["gini", "extratrees"])
@pytest.mark.parametrize("max_features", [1, "all"])
def test_copies_of_a_feature_are_chosen_equally_often_among_constants(rule, max_features):
    values, labels = simulate_classification(60, 12)
    table = np.ones((60, 100))
    table[:, ::5] = values[:, :1]
    step = RandomForest(trees=TREE_COUNT, max_features=max_features, split_rule=rule)
    forest = fit_step(step, table, labels)
    split_features = forest.trees.links[:, FEATURE_COLUMN]
    split_counts = np.bincount(split_features[split_features != LEAF], minlength=100)
    assert split_counts[::5].sum() == split_counts.sum()
    assert chisquare(split_counts[::5]).pvalue > 1e-4
    assert np.array_equal(forest.apply(make_samples(table)).argmax(axis=1), labels)


def test_thousands_of_samples_give_trees_like_scikit_learns():
    values, labels = simulate_classification(4000, 4, class_count=5)
    forest = fit_step(Bagging(trees=12), values, labels)
    reference = RandomForestClassifier(12, max_features=None, random_state=0).fit(values, labels)
    sizes = np.diff(forest.trees.node_starts), [tree.tree_.node_count for tree in reference]
    assert abs(compute_z_scores(*sizes)) < 4
    assert forest.importances() == pytest.approx(reference.feature_importances_, abs=0.03)
    assert np.mean(forest.apply(make_samples(values)).argmax(axis=1) == labels) > 0.98


def test_finds_one_feature_among_twenty_thousand():
    values, labels = simulate_classification(40, 20_000)
    values[:, 19_999] += 10 * labels
    assert fit_step(Bagging(trees=3), values, labels).importances().argmax() == 19_999


def test_separable_classes_have_the_thresholds_of_a_single_tree():
    labels = np.repeat([0, 1, 2], 60)
    values, new_values = 2.0 * labels[:, None], np.array([[0.9], [1.0], [1.1], [2.9], [3.1]])
    expected = DecisionTreeClassifier().fit(values, labels).predict_proba(new_values)
    assert np.array_equal(fit_and_predict(Bagging(), values, labels, new_values), expected)


@pytest.mark.parametrize("rule", ["gini", "extratrees"])
def test_constant_features_give_the_prevalence(rule):
    forest = fit_step(RandomForest(split_rule=rule), np.ones((40, 3)), [0] * 30 + [1] * 10)
    assert forest.apply(make_samples([[0, 1, 2]]))[0] == pytest.approx([0.75, 0.25], abs=0.03)
    assert (forest.trees.links[:, FEATURE_COLUMN] == LEAF).all()
    assert not forest.trees.splits[:, GAIN_COLUMN].any()
    assert not forest.importances().any()


@pytest.mark.parametrize(
    ("setting", "feature_count", "expected"),
    [
        ("sqrt", 250, 15),
        ("log2", 1, 1),
        ("middle", 250, 126),
        ("middle", 1000, 44),
        ("all", 9, 9),
        ("1", 9, 1),
        ("20", 9, 9),
        ("0.5", 9, 4),
    ],
)
def test_max_features_resolves_to_a_count(setting, feature_count, expected):
    assert RandomForest(max_features=setting).resolve_max_features(feature_count) == expected


def test_fractional_feature_count_is_rejected():
    with pytest.raises(ValidationError, match="integer or a fraction"):
        RandomForest(max_features="2.5")
