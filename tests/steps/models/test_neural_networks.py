"""Neural networks, against R's nnet and scikit-learn."""

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from restudy.errors import StepError
from restudy.stats.learners.bfgs_network import fit_network
from restudy.stats.learners.classifier_utilities import binarize_labels
from restudy.steps.models.neural_networks import Mlp, Nnet
from tests.steps.classifier_inputs import (
    LABELS_BY_CLASS_COUNT,
    NARROW_VALUES,
    R_REFERENCE,
    UNSEEN_VALUES,
    fit_and_predict,
    fit_step,
    make_samples,
    simulate_classification,
)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    ("stage", "iterations", "tolerance"), [("early", 15, 1e-7), ("final", 100, 1e-3)]
)
def test_nnet_matches_r_from_the_same_initial_weights(class_count, stage, iterations, tolerance):
    oracle, targets = (
        R_REFERENCE["nnet"][class_count - 2],
        binarize_labels(LABELS_BY_CLASS_COUNT[class_count], class_count),
    )
    hidden, output, _ = fit_network(
        NARROW_VALUES, targets, np.array(oracle["start"]), 3, 0.1, iterations
    )
    assert [*hidden.flat, *output.flat] == pytest.approx(oracle[stage], abs=tolerance)


@pytest.mark.parametrize("class_count", [2, 3])
def test_nnet_scores_are_distributed_as_in_r(class_count):
    labels, losses = LABELS_BY_CLASS_COUNT[class_count], []
    for seed in range(200):
        true_class_scores = fit_and_predict(
            Nnet(decay=1e-4), NARROW_VALUES, labels, NARROW_VALUES, seed
        )[np.arange(80), labels]
        losses.append(-np.log(np.maximum(true_class_scores, 1e-3)).mean())
    assert ks_2samp(losses, R_REFERENCE["nnet"][class_count - 2]["losses"]).pvalue > 0.01


def test_nnet_rejects_more_weights_than_r_allows():
    values, labels = simulate_classification(20, 250)
    assert fit_step(Nnet(size=3), values, labels).importances().sum() == pytest.approx(1)
    with pytest.raises(StepError, match="1,261 weights, and the limit is 1,000"):
        fit_step(Nnet(size=5), values, labels)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh", "identity"])
@pytest.mark.parametrize("solver", ["sgd", "adam", "lbfgs"])
def test_mlp_matches_scikit_learn_and_notes_its_iteration_limit(class_count, activation, solver):
    shared_settings = {"activation": activation, "solver": solver, "alpha": 0.1}
    step = Mlp(layers=["7", "4"], learning_rate=0.05, max_iterations=10, **shared_settings)
    model = fit_step(step, NARROW_VALUES, LABELS_BY_CLASS_COUNT[class_count], seed=2**32 + 3)
    reference = MLPClassifier(
        (7, 4), learning_rate_init=0.05, max_iter=10, random_state=3, **shared_settings
    )
    with pytest.warns(ConvergenceWarning):
        reference.fit(NARROW_VALUES, LABELS_BY_CLASS_COUNT[class_count])
    assert model.apply(make_samples(UNSEEN_VALUES)) == pytest.approx(
        reference.predict_proba(UNSEEN_VALUES)
    )
    assert "iteration limit" in model.learned().notes[0]


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_mlp_shuffles_batches_and_stops_as_scikit_learn_does(class_count, solver):
    values, labels = simulate_classification(450, 6, class_count)
    model = fit_step(
        Mlp(layers=5, solver=solver, learning_rate=0.02, max_iterations=900), values, labels
    )
    reference = MLPClassifier(
        (5,), solver=solver, learning_rate_init=0.02, max_iter=900, random_state=0
    )
    expected = reference.fit(values, labels).predict_proba(UNSEEN_VALUES)
    assert model.apply(make_samples(UNSEEN_VALUES)) == pytest.approx(expected)
    assert model.has_converged


def test_mlp_takes_one_number_for_one_layer():
    assert Mlp(layers="12").layers == (12,)


def test_a_diverging_mlp_names_the_remedy():
    with pytest.raises(StepError, match="lower `learning_rate`"):
        fit_step(
            Mlp(solver="sgd", activation="identity", learning_rate=1e100),
            NARROW_VALUES,
            LABELS_BY_CLASS_COUNT[2],
        )


def test_keyboard_interrupt_propagates_from_an_mlp_fit(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_step(Mlp(solver="lbfgs"), NARROW_VALUES, LABELS_BY_CLASS_COUNT[2])
