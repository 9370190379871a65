"""Ridge logistic regression, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from restudy.stats.learners.classifier_utilities import (
    binarize_labels,
    convert_logits_to_probabilities,
)
from restudy.stats.learners.ridge_logistic import fit_ridge_logistic


def fit_probabilities(values, labels, c=1):
    targets = binarize_labels(labels, labels.max() + 1)
    weights, intercepts, has_converged = fit_ridge_logistic(values, targets, c, 100)
    assert has_converged
    return convert_logits_to_probabilities(values @ weights.T + intercepts), weights


@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    shape=st.sampled_from([(20, 40), (120, 6), (150, 60)]),
    class_count=st.sampled_from([2, 3]),
    c=st.sampled_from([0.01, 1, 100]),
    shift=st.sampled_from([0, 0.5, 5]),
)
def test_ridge_fit_minimizes_the_objective_of_scikit_learn(seed, shape, class_count, c, shift):
    labels = np.arange(shape[0]) % 5 % class_count
    values = np.random.default_rng(seed).normal(8, 1, shape) + shift * labels[:, None]
    reference = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    reference.fit(values, labels, sample_weight=np.full(len(labels), c))  # c multiplies the loss.
    probabilities, _ = fit_probabilities(values, labels, c)
    np.testing.assert_allclose(probabilities, reference.predict_proba(values), atol=1e-7)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("shape", [(80, 30), (30, 80)])
def test_the_gradient_vanishes_on_features_of_very_different_scales(shape, class_count):
    labels = np.arange(shape[0]) % class_count
    scales = np.r_[1e9, 1e6, np.ones(shape[1] - 2)]
    values = np.random.default_rng(0).normal(size=shape) * scales
    probabilities, weights = fit_probabilities(values, labels)
    residuals = binarize_labels(labels, class_count) - probabilities.T[-len(weights) :]
    np.testing.assert_allclose((residuals @ values - weights) / scales, 0, atol=1e-5)


def test_large_collinear_features_converge():
    labels = np.arange(40) % 2
    feature = np.random.default_rng(0).normal(labels)[:, None] * 1e10
    expected, _ = fit_probabilities(feature, labels)
    np.testing.assert_allclose(fit_probabilities(np.tile(feature, 3), labels)[0], expected)
