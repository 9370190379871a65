"""One logistic regression with an intercept per feature, vectorised over the features."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.group_moments import iterate_column_chunks

MAX_ITERATIONS = 200
DECREMENT_TOLERANCE = 1e-18
LOSS_TOLERANCE = 1e-9
MAX_LOGIT = 300
SEPARATION_RIDGE = 0.01


@dataclass(frozen=True, eq=False)
class UnivariateLogisticFit:
    """The slopes, in arrays of shape (features,). A constant feature has slope 0 and p-value 1."""

    coefficients: Floats
    standard_errors: Floats
    is_separated: Bools
    """Whether the classes do not overlap, so that the likelihood has no maximum. A small ridge then
    keeps the slope finite. The standard error is infinite and the p-value 1, as without it."""

    @property
    def z_scores(self) -> Floats:
        """The Wald statistics."""
        return self.coefficients / self.standard_errors

    @property
    def p_values(self) -> Floats:
        """The two-sided p-values of the Wald tests."""
        p_values: Floats = 2 * ndtr(-np.abs(self.z_scores))
        return p_values


def fit_univariate_logistic(values: Floats, labels: Ints) -> UnivariateLogisticFit:
    """Regress `labels`, which must contain both 0 and 1, on each column of `values`."""
    feature_count = values.shape[1]
    coefficients, standard_errors = np.zeros(feature_count), np.full(feature_count, np.inf)
    is_separated, is_positive = np.zeros(feature_count, bool), labels == 1
    for columns in iterate_column_chunks(values):
        varying_indices = columns.start + np.flatnonzero(np.ptp(values[:, columns], axis=0) > 0)
        chunk = values[:, varying_indices]
        has_separation = _detect_separation(chunk[is_positive], chunk[~is_positive])
        scales = chunk.std(axis=0)
        standardized = np.ascontiguousarray(((chunk - chunk.mean(axis=0)) / scales).T)
        ridges = np.where(has_separation, SEPARATION_RIDGE, 0.0)
        slopes, information = _fit_slopes(standardized, is_positive, ridges)
        coefficients[varying_indices] = slopes / scales
        errors = information**-0.5 / scales
        standard_errors[varying_indices] = np.where(has_separation, np.inf, errors)
        is_separated[varying_indices] = has_separation
    return UnivariateLogisticFit(coefficients, standard_errors, is_separated)


def _detect_separation(positives: Floats, negatives: Floats) -> Bools:
    """Return, by feature, whether the ranges of the two classes overlap in at most one point."""
    is_above = positives.min(axis=0) >= negatives.max(axis=0)
    is_below = positives.max(axis=0) <= negatives.min(axis=0)
    return np.asarray(is_above | is_below)


def _fit_slopes(columns: Floats, is_positive: Bools, ridges: Floats) -> tuple[Floats, Floats]:
    """Return the slopes and their Fisher information, by Newton's method with step halving.

    `columns` has shape (features, samples).
    """
    feature_count = len(columns)
    signs = np.where(is_positive, 1.0, -1.0)
    # Row 0 is for the intercepts, and row 1 for the slopes.
    estimates, steps = np.zeros((2, feature_count)), np.zeros((2, feature_count))
    estimates[0] = np.log(is_positive.sum() / (~is_positive).sum())
    losses, information = np.full(feature_count, np.inf), np.ones(feature_count)
    active = np.arange(feature_count)
    for _ in range(MAX_ITERATIONS):
        if not len(active):
            break
        intercepts, slopes = trial_estimates = estimates[:, active] + steps[:, active]
        values = columns[active]
        error_odds = np.exp(
            np.minimum((values * slopes[:, None] + intercepts[:, None]) * -signs, MAX_LOGIT)
        )
        trial_losses = np.log1p(error_odds).sum(axis=1) + ridges[active] * slopes**2 / 2

        # A full step can overshoot on skewed values, so it is halved until the loss decreases.
        is_accepted = trial_losses <= losses[active] + LOSS_TOLERANCE
        rejected, accepted = active[~is_accepted], active[is_accepted]
        steps[:, rejected] /= 2
        if len(rejected):
            values, error_odds = values[is_accepted], error_odds[is_accepted]
        estimates[:, accepted] = trial_estimates[:, is_accepted]
        losses[accepted] = trial_losses[is_accepted]

        likelihoods = 1 / (1 + error_odds)
        error_probabilities = error_odds * likelihoods
        weights, residuals = error_probabilities * likelihoods, error_probabilities * signs
        total_weights = weights.sum(axis=1)
        weighted_means = np.einsum("ij,ij->i", weights, values) / total_weights
        # Centering at the weighted mean makes the Hessian diagonal.
        values -= weighted_means[:, None]
        information[accepted] = np.einsum("ij,ij,ij->i", weights, values, values) + ridges[accepted]
        ridge_gradients = ridges[accepted] * estimates[1, accepted]
        slope_gradients = np.einsum("ij,ij->i", residuals, values) - ridge_gradients
        intercept_gradients = residuals.sum(axis=1)
        steps[1, accepted] = slope_steps = slope_gradients / information[accepted]
        steps[0, accepted] = intercept_gradients / total_weights - weighted_means * slope_steps
        decrements = slope_gradients * slope_steps + intercept_gradients**2 / total_weights
        active = np.concatenate([rejected, accepted[decrements > DECREMENT_TOLERANCE]])
    return estimates[1], information
