"""The kernel that solves the regularization path of elastic-net logistic regression.

The method is coordinate descent on a quadratic approximation (Friedman, Hastie and Tibshirani
2010), over the features that pass the sequential strong rule (Tibshirani et al. 2012).

`columns` has shape (1 + features, samples): a row of ones, then the standardized features.
`targets` and `logits` have shape (outputs, samples).
"""

import numpy as np

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.elementary import compute_output_probabilities, log
from restudy.stats.kernels.reductions import sum_products, sum_values

MAX_PASSES = 100_000
MIN_WEIGHT = 1e-9
MIN_PATH_LENGTH = 5
MAX_DEVIANCE_RATIO = 0.999
"""Early stopping: the largest fraction of the null deviance that a model may explain."""
MIN_DEVIANCE_RATIO_GAIN = 1e-5
"""Early stopping: the smallest increase of that fraction from one strength to the next."""


@compile_kernel(_nrt=False)
def _update_coordinates(
    columns: Floats,
    feature_indices: Ints,
    variances: Floats,
    weights: Floats,
    residuals: Floats,
    coefficients: Floats,
    l1_penalty: float,
    l2_penalty: float,
) -> float:
    """Update `coefficients` and `residuals` in one pass. Return the largest objective change."""
    max_change = 0.0
    for index in range(len(feature_indices)):
        feature = np.uint64(feature_indices[index])
        variance = variances[feature]
        covariance = variance * coefficients[feature] + sum_products(columns[feature], residuals)
        magnitude = max(abs(covariance) - l1_penalty, 0.0)  # Soft thresholding.
        updated = np.copysign(magnitude, covariance) / (variance + l2_penalty) if magnitude else 0.0
        step = updated - coefficients[feature]
        if step:
            coefficients[feature] = updated
            max_change = max(max_change, variance * step * step)
            for sample in range(len(residuals)):
                residuals[sample] -= step * weights[sample] * columns[feature, sample]
    return max_change


@compile_kernel
def _take_newton_step(
    columns: Floats,
    target: Floats,
    logits: Floats,
    output_index: int,
    strong_indices: Ints,
    coefficients: Floats,
    penalties: tuple[float, float],
    tolerance: float,
) -> tuple[float, int]:
    """Solve one output's quadratic approximation, and update its `coefficients` and `logits`.

    `penalties` are those of the L1 and the L2 norm. Return the largest objective change of any
    coefficient, and the pass count.
    """
    sample_count = len(target)
    probabilities = compute_output_probabilities(logits, output_index)
    weights, residuals = np.empty(sample_count), np.empty(sample_count)
    for sample in range(sample_count):
        probability = probabilities[sample]
        weights[sample] = max(probability * (1 - probability), MIN_WEIGHT) / sample_count
        residuals[sample] = (target[sample] - probability) / sample_count
    variances, initial_coefficients = np.empty(len(coefficients)), np.empty(len(strong_indices))
    squares = np.empty(sample_count)
    for index, feature in enumerate(strong_indices):
        for sample in range(sample_count):
            squares[sample] = columns[feature, sample] ** 2
        variances[feature] = sum_products(weights, squares)
        initial_coefficients[index] = coefficients[feature]

    # Iterate on the non-zero coefficients until they converge, then verify with a full pass.
    l1_penalty, l2_penalty = penalties
    intercept_indices, penalized_indices = strong_indices[:1], strong_indices[1:]
    active_indices, pass_count = penalized_indices, 0
    while pass_count < MAX_PASSES:
        pass_count += 1
        feature_change = _update_coordinates(
            columns,
            active_indices,
            variances,
            weights,
            residuals,
            coefficients,
            l1_penalty,
            l2_penalty,
        )
        intercept_change = _update_coordinates(
            columns, intercept_indices, variances, weights, residuals, coefficients, 0.0, 0.0
        )
        has_converged = max(feature_change, intercept_change) < tolerance
        if len(active_indices) < len(penalized_indices):
            active_indices = penalized_indices if has_converged else active_indices
        elif has_converged:
            break
        else:
            active_indices = penalized_indices[coefficients[penalized_indices] != 0]

    max_change = 0.0
    for index, feature in enumerate(strong_indices):
        step = coefficients[feature] - initial_coefficients[index]
        if step:
            max_change = max(max_change, variances[feature] * step * step)
            for sample in range(sample_count):
                logits[output_index, sample] += step * columns[feature, sample]
    return max_change, pass_count


@compile_kernel
def _compute_loss_and_gradients(
    columns: Floats, targets: Floats, logits: Floats, max_gradients: Floats
) -> float:
    """Return the mean log loss. Fill `max_gradients`: each column's largest over the outputs."""
    sample_count, loss = targets.shape[1], 0.0
    log_likelihoods = np.empty(sample_count)
    max_gradients[:] = 0.0
    for output in range(len(targets)):
        probabilities = compute_output_probabilities(logits, output)
        residuals = targets[output] - probabilities
        for feature in range(len(max_gradients)):
            gradient = sum_products(columns[feature], residuals)
            max_gradients[feature] = max(max_gradients[feature], abs(gradient) / sample_count)
        for sample in range(sample_count):
            complement = 1 - probabilities[sample] if len(targets) == 1 else 1.0
            likelihood = probabilities[sample] if targets[output, sample] else complement
            log_likelihoods[sample] = log(likelihood)
        loss -= sum_values(log_likelihoods)
    return float(loss / sample_count)


@compile_kernel
def _extend_strong_set(is_strong: Bools, max_gradients: Floats, threshold: float) -> int:
    """Set `is_strong` where `max_gradients` exceeds `threshold`. Return the count of additions."""
    added_count = 0
    for feature in range(len(is_strong)):
        if max_gradients[feature] > threshold and not is_strong[feature]:
            is_strong[feature] = True
            added_count += 1
    return added_count


@compile_kernel
def solve_path(
    columns: Floats,
    targets: Floats,
    null_intercepts: Floats,
    strengths: Floats,
    alpha: float,
    tolerance: float,
    can_stop_early: bool,
) -> tuple[Floats, Floats, bool]:
    """Return the coefficients, the absolute gradients at the end, and whether all fits converged.

    The coefficients have shape (solved strengths, outputs, columns), and `strengths` descend.
    `null_intercepts` are those of the model without features, and `tolerance` is a fraction of
    that model's loss.
    """
    output_count = len(targets)
    path = np.zeros((len(strengths), output_count, len(columns)))
    coefficients, logits = np.zeros((output_count, len(columns))), np.empty(targets.shape)
    for output in range(output_count):
        coefficients[output, 0] = logits[output] = null_intercepts[output]
    max_gradients = np.empty(len(columns))
    null_loss = loss = _compute_loss_and_gradients(columns, targets, logits, max_gradients)
    absolute_tolerance = tolerance * null_loss
    has_converged = True
    for path_index, strength in enumerate(strengths):
        l1_penalty, l2_penalty = alpha * strength, (1 - alpha) * strength
        is_strong = coefficients[0] != 0
        for output in range(1, output_count):
            is_strong |= coefficients[output] != 0
        is_strong[0] = True
        previous_strength = strengths[max(path_index - 1, 0)]
        _extend_strong_set(is_strong, max_gradients, 2 * l1_penalty - alpha * previous_strength)
        previous_loss, total_pass_count = loss, 0
        while total_pass_count < MAX_PASSES:
            strong_indices, max_change = np.flatnonzero(is_strong), 0.0
            for output in range(output_count):
                change, pass_count = _take_newton_step(
                    columns,
                    targets[output],
                    logits,
                    output,
                    strong_indices,
                    coefficients[output],
                    (l1_penalty, l2_penalty),
                    absolute_tolerance,
                )
                max_change = max(max_change, change)
                total_pass_count += pass_count
            if max_change < absolute_tolerance:
                loss = _compute_loss_and_gradients(columns, targets, logits, max_gradients)
                # The strong rule is a heuristic: add the features that violate the KKT conditions.
                if not _extend_strong_set(is_strong, max_gradients, l1_penalty):
                    break
        has_converged &= total_pass_count < MAX_PASSES
        for output in range(output_count):
            for feature in np.flatnonzero(is_strong):
                path[path_index, output, feature] = coefficients[output, feature]
        is_saturated = loss < (1 - MAX_DEVIANCE_RATIO) * null_loss
        has_stalled = previous_loss - loss < MIN_DEVIANCE_RATIO_GAIN * null_loss
        if can_stop_early and path_index + 1 >= MIN_PATH_LENGTH and (is_saturated or has_stalled):
            return path[: path_index + 1], max_gradients, has_converged
    return path, max_gradients, has_converged
