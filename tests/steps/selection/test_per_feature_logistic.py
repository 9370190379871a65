"""Univariate logistic regressions, and the signature built from them, against statsmodels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from restudy.stats.inference.univariate_logistic import fit_univariate_logistic
from restudy.steps.annotation.median_split import MedianSplit
from restudy.steps.preprocessing.response_score import ResponseScore
from restudy.steps.selection.per_feature_logistic import PerFeatureLogistic
from tests.helpers.reference_fits import fit_with_statsmodels
from tests.steps.microarray_inputs import (
    fit_and_transform,
    fit_step,
    make_samples,
    simulate_microarray,
)


def test_significant_features_are_selected_by_p_value():
    values, labels = simulate_microarray()
    p = fit_with_statsmodels(values, labels)[1]
    selection = fit_step(PerFeatureLogistic(p=0.2), make_samples(values, labels))
    assert selection.ranking.tolist() == np.argsort(p).tolist()
    assert selection.count == (p < 0.2).sum() > 0
    assert selection.report.values["p.g0"] == pytest.approx(p[0])


def test_constant_and_separating_features_stay_finite():
    values, labels = [[0.1, 4, 0], [0.1, 3, 1], [0.1, 2, 1], [0.1, 1, 2]], [0, 0, 1, 1]
    actual = fit_univariate_logistic(np.array(values), np.array(labels))
    assert np.isfinite(actual.coefficients).all()
    assert (np.sign(actual.coefficients).tolist(), actual.p_values.tolist()) == (
        [0, -1, 1],
        [1, 1, 1],
    )
    assert (
        "do not overlap: 2"
        in fit_step(PerFeatureLogistic(), make_samples(values, labels)).report.notes[0]
    )


def test_score_weights_new_samples_by_the_fitted_coefficients():
    (values, labels), (new, _) = simulate_microarray(), simulate_microarray(seed=1)
    fitted = fit_step(ResponseScore(), make_samples(values, labels))
    assert fitted.features.tolist() == ["score"]
    assert_allclose(
        fitted.apply(make_samples(new))[:, 0], new @ fit_with_statsmodels(values, labels)[0]
    )


def test_an_empty_selection_passes_through():
    empty = make_samples(np.empty((4, 0)), [0, 0, 1, 1])
    assert fit_step(PerFeatureLogistic(), empty).count == 0
    assert len(fit_step(ResponseScore(), empty).features) == 0
    assert fit_and_transform(ResponseScore(), empty).shape == (4, 0)
    assert fit_and_transform(MedianSplit(), empty).tolist() == [""] * 4
