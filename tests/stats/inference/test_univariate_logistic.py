"""Univariate logistic regressions, against statsmodels."""

import numpy as np
from numpy.testing import assert_allclose

from restudy.stats.inference.univariate_logistic import fit_univariate_logistic
from tests.helpers.reference_fits import fit_with_statsmodels
from tests.steps.microarray_inputs import (
    simulate_microarray,
)


def test_slopes_and_p_values_agree_with_statsmodels():
    values, labels = simulate_microarray(sample_count=80)
    actual = fit_univariate_logistic(values, labels)
    assert_allclose(
        [actual.coefficients, actual.p_values], fit_with_statsmodels(values, labels), rtol=1e-7
    )


def test_likelihood_is_maximized_on_skewed_values_with_a_rare_class():
    labels = (np.arange(100) < 4).astype(int)
    values = np.exp(np.random.default_rng(0).normal(size=(100, 900)) * 2 + labels[:, None] * 2)
    actual = fit_univariate_logistic(values, labels)
    assert np.isfinite(actual.coefficients).all()
    feature_indices = np.flatnonzero(~actual.is_separated)[::30]
    with np.errstate(over="ignore"):
        expected = fit_with_statsmodels(values[:, feature_indices], labels)
    assert_allclose(
        [actual.coefficients[feature_indices], actual.p_values[feature_indices]],
        expected,
        rtol=1e-6,
    )
