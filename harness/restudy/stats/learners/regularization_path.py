"""Elastic-net logistic regression, with the scaling, path and cross-validation of glmnet.

It minimizes mean log loss + strength * (alpha * |b| + (1 - alpha) * b**2 / 2), where b are the
coefficients of the standardized features. glmnet calls the strength lambda.
"""

from dataclasses import dataclass

import numpy as np

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.coordinate_descent import solve_path
from restudy.stats.kernels.elementary import compute_exp, compute_log
from restudy.stats.kernels.reductions import multiply_matrices
from restudy.stats.learners.classifier_utilities import (
    binarize_labels,
    compute_feature_scales,
    convert_logits_to_probabilities,
)

PATH_LENGTH = 100
FOLD_TOLERANCE = 1e-7
"""glmnet's default, which is sufficient for a deviance."""
FINAL_TOLERANCE = 1e-11
"""For reported coefficients, and for the set of non-zero coefficients."""
WARM_START_RATIO = 0.7
MIN_ALPHA = 1e-3
MIN_PROBABILITY = 1e-5


@dataclass(frozen=True, eq=False)
class RegularizationPath:
    """The solutions of an `ElasticNetProblem` at descending `strengths`."""

    strengths: Floats
    standardized_coefficients: Floats
    """Shape (strengths, outputs, 1 + features), with the intercept first."""
    final_gradients: Floats
    """Each feature's largest absolute gradient over the outputs, at the last strength."""
    has_converged: bool

    def get_support(self) -> Ints:
        """Return 1 where a feature has a non-zero coefficient, shape (strengths, features)."""
        return np.asarray(self.standardized_coefficients[:, :, 1:].any(axis=1), dtype=np.int64)

    def compute_entry_order(self) -> Ints:
        """Return the feature indices in the order in which they enter the model.

        Ties go to the larger coefficient at entry. The features that never enter follow, by
        descending final gradient.
        """
        support = self.get_support()
        has_entered, entry_indices = support.any(axis=0), support.argmax(axis=0)
        column_indices = np.arange(len(entry_indices)) + 1
        entry_coefficients = self.standardized_coefficients[entry_indices, :, column_indices]
        entry_magnitudes = np.abs(entry_coefficients).max(axis=1)
        tie_breakers = np.where(has_entered, entry_magnitudes, self.final_gradients)
        return np.lexsort((-tie_breakers, np.where(has_entered, entry_indices, len(support))))


class ElasticNetProblem:
    """Standardized training data, which can be solved at any strength."""

    def __init__(self, values: Floats, labels: Ints, class_count: int) -> None:
        self.means, self.scales = values.mean(axis=0), compute_feature_scales(values)
        self.columns = np.ones((values.shape[1] + 1, len(values)))
        self.columns[1:] = ((values - self.means) / self.scales).T
        self.targets = binarize_labels(labels, class_count)

    def compute_strength(self, path_fraction: float, alpha: float) -> float:
        """Return the strength at `path_fraction` of the default path, on a log scale.

        0 gives the smallest strength at which no feature enters, and 1 the end of the path.
        """
        feature_count, sample_count = len(self.means), self.columns.shape[1]
        null_residuals = self.targets - self.targets.mean(axis=1, keepdims=True)
        gradient_sums = multiply_matrices(self.columns[1:], null_residuals.T)
        max_gradient = max(np.abs(gradient_sums).max() / sample_count, 1e-12)
        # Without the margin, rounding could let a feature enter at the first strength.
        max_strength = max_gradient * (1 + 1e-10) / max(alpha, MIN_ALPHA)
        end_ratio = 0.01 if sample_count < feature_count else 0.0001
        return float(max_strength * compute_exp(path_fraction * compute_log(end_ratio)))

    def fit_path(self, alpha: float, tolerance: float = FINAL_TOLERANCE) -> RegularizationPath:
        """Fit the default path, which ends early once the fit is saturated or stops improving."""
        strengths = _build_geometric_sequence(
            self.compute_strength(0, alpha), self.compute_strength(1, alpha), PATH_LENGTH
        )
        return self._solve_path(strengths, alpha, tolerance, can_stop_early=True)

    def fit_path_to_strength(self, strength: float, alpha: float) -> RegularizationPath:
        """Fit a short path of warm starts that ends exactly at `strength`."""
        max_strength = max(self.compute_strength(0, alpha), strength)
        log_ratio = compute_log(strength / max_strength)
        step_count = int(np.ceil(log_ratio / compute_log(WARM_START_RATIO)))
        strengths = _build_geometric_sequence(max_strength, strength, step_count + 1)
        return self._solve_path(strengths, alpha, FINAL_TOLERANCE, can_stop_early=False)

    def unstandardize_coefficients(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Convert standardized `coefficients` (..., 1 + features) to weights and intercepts."""
        weights = coefficients[..., 1:] / self.scales
        return weights, coefficients[..., 0] - (weights * self.means).sum(axis=-1)

    def _solve_path(
        self, strengths: Floats, alpha: float, tolerance: float, can_stop_early: bool
    ) -> RegularizationPath:
        priors = self.targets.mean(axis=1)
        null_intercepts = compute_log(priors / (1 - priors) if len(priors) == 1 else priors)
        coefficients, gradients, has_converged = solve_path(
            self.columns, self.targets, null_intercepts, strengths, alpha, tolerance, can_stop_early
        )
        solved_strengths = strengths[: len(coefficients)]
        return RegularizationPath(solved_strengths, coefficients, gradients[1:], has_converged)


@dataclass(frozen=True, eq=False)
class DevianceCurve:
    """The holdout deviance per sample at each strength, with its standard error over folds."""

    deviance: Floats
    standard_error: Floats

    @property
    def min_deviance_index(self) -> int:
        """The index of glmnet's lambda.min. Ties go to the larger strength."""
        return int(self.deviance.argmin())

    @property
    def one_standard_error_index(self) -> int:
        """The index of lambda.1se: the largest strength within a standard error of the minimum."""
        max_deviance = (self.deviance + self.standard_error)[self.min_deviance_index]
        return int(np.argmax(self.deviance <= max_deviance))


def cross_validate_lasso(
    values: Floats, labels: Ints, class_count: int, strengths: Floats, fold_ids: Ints
) -> DevianceCurve:
    """Return the deviance of the LASSO at `strengths`. `fold_ids` has shape (samples,).

    As in glmnet, each fold fits its default path, which is then interpolated at `strengths`.
    """
    distinct_fold_ids, fold_sizes = np.unique(fold_ids, return_counts=True)
    deviances = np.empty((len(distinct_fold_ids), len(strengths)))
    for fold_index, fold_id in enumerate(distinct_fold_ids):
        is_holdout = fold_ids == fold_id
        problem = ElasticNetProblem(values[~is_holdout], labels[~is_holdout], class_count)
        logits = _predict_lasso_logits(problem, values[is_holdout], strengths)
        deviances[fold_index] = _compute_mean_deviances(logits, labels[is_holdout])
    mean = np.average(deviances, axis=0, weights=fold_sizes)
    variance = np.average((deviances - mean) ** 2, axis=0, weights=fold_sizes)
    return DevianceCurve(mean, np.sqrt(variance / (len(distinct_fold_ids) - 1)))


def _predict_lasso_logits(problem: ElasticNetProblem, values: Floats, strengths: Floats) -> Floats:
    """Fit the default path, and return the logits of `values`: (samples, strengths, outputs)."""
    path = problem.fit_path(1.0, FOLD_TOLERANCE)
    weights, intercepts = problem.unstandardize_coefficients(path.standardized_coefficients)
    logits = multiply_matrices(values, weights.reshape(intercepts.size, -1).T)
    logits = logits.reshape(-1, *intercepts.shape) + intercepts
    path_indices = np.interp(-strengths, -path.strengths, np.arange(len(path.strengths)))
    lower, upper = np.floor(path_indices).astype(int), np.ceil(path_indices).astype(int)
    fractions = (path_indices - lower)[:, None]
    return np.asarray(logits[:, lower] * (1 - fractions) + logits[:, upper] * fractions)


def _compute_mean_deviances(logits: Floats, labels: Ints) -> Floats:
    """Return the mean deviance at each strength, from `logits` (samples, strengths, outputs)."""
    sample_count, strength_count, output_count = logits.shape
    probabilities = convert_logits_to_probabilities(logits.reshape(-1, output_count))
    probabilities = probabilities.reshape(sample_count, strength_count, -1)
    likelihoods = probabilities[np.arange(sample_count), :, labels]
    likelihoods = np.clip(likelihoods, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.asarray(-2 * compute_log(likelihoods).mean(axis=0))


def _build_geometric_sequence(first: float, last: float, length: int) -> Floats:
    """Return `np.geomspace(first, last, length)`, with processor-independent rounding."""
    sequence = first * compute_exp(np.linspace(0, compute_log(last / first), length))
    sequence[-1] = last
    return sequence
