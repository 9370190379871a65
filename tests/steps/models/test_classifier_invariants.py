"""Invariants of several families of classifiers."""

import numpy as np
import pytest

from restudy.steps.models.elastic_net import ElasticNet
from restudy.steps.models.gradient_boosting import GradientBoosting
from restudy.steps.models.knn import Knn
from restudy.steps.models.linear_models import Linear, Logistic
from restudy.steps.models.neural_networks import Mlp, Nnet
from restudy.steps.models.random_forest import Bagging, RandomForest
from restudy.steps.models.svm import Svm
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    UNSEEN_VALUES,
    fit_and_predict,
    fit_step,
    make_samples,
    simulate_classification,
)

MODELS = [
    Bagging(),
    ElasticNet(),
    GradientBoosting(bag_fraction=1),
    Knn(),
    Linear(),
    Logistic(),
    Logistic(penalty="none"),
    Mlp(layers=4, solver="lbfgs", alpha=1),
    Nnet(decay=0.1),
    RandomForest(),
    Svm(),
]
parametrize_models = pytest.mark.parametrize("step", MODELS, ids=lambda step: step.name)
pytestmark = pytest.mark.parametrize("class_count", [2, 3])


@parametrize_models
def test_informative_features_have_the_highest_importance(step, class_count):
    importances = fit_step(step, *simulate_classification(600, 7, class_count)).importances()
    assert importances[:3].mean() > importances[3:].mean()


@parametrize_models
def test_constant_features_give_valid_scores(step, class_count):
    model = fit_step(step, np.full((24, 2), 0.1), np.arange(24) % class_count)
    assert model.apply(make_samples([[0.1, 7]])).sum() == pytest.approx(1)
    assert np.isfinite(model.importances()).all()


@pytest.mark.parametrize(
    "step", [model for model in MODELS if not model.random], ids=lambda step: step.name
)
def test_deterministic_fit_is_bit_identical_for_any_row_order_and_seed(step, class_count):
    labels = LABELS_BY_CLASS_COUNT[class_count]
    reversed_fit = fit_and_predict(step, NARROW_VALUES[::-1], labels[::-1], UNSEEN_VALUES, seed=1)
    assert np.array_equal(reversed_fit, fit_and_predict(step, NARROW_VALUES, labels, UNSEEN_VALUES))


@pytest.mark.parametrize(
    "step", [model for model in MODELS if model.served], ids=lambda step: step.name
)
def test_narrowed_fit_equals_the_smaller_fit(step, class_count):
    smaller = step.model_copy(update={step.served[0]: 3})
    narrowed = fit_step(step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[class_count]).narrowed(smaller)
    expected = fit_step(smaller, NARROW_VALUES, LABELS_BY_CLASS_COUNT[class_count])
    assert np.array_equal(
        narrowed.apply(make_samples(UNSEEN_VALUES)), expected.apply(make_samples(UNSEEN_VALUES))
    )
    assert np.array_equal(narrowed.importances(), expected.importances())
