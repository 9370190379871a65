"""A network with one logistic hidden layer, fitted by the BFGS method of R's nnet.

The method is Algorithm 21 of Nash, Compact Numerical Methods for Computers (1990). The inverse
Hessian is never formed: the two-loop recursion over all updates gives the same direction.

`columns` has shape (1 + features, samples), and `activations` (1 + hidden units, samples); the
first row of each is ones. `targets` and `errors` have shape (outputs, samples). `weights` is flat:
each hidden unit's weights, then each output's, with the bias first.
"""

import numpy as np

from restudy.stats.arrays import Floats
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.elementary import exp, log
from restudy.stats.kernels.reductions import add_scaled, sum_products

SATURATION_THRESHOLD = 15.0
"""For an input of greater magnitude, nnet's logistic function is exactly 0 or 1."""
MIN_PROBABILITY = 1e-80
ARMIJO_CONSTANT = 1e-4
BACKTRACKING_FACTOR = 0.2
ABSOLUTE_TOLERANCE = 1e-4
RELATIVE_TOLERANCE = 1e-8


def fit_network(
    values: Floats,
    targets: Floats,
    initial_weights: Floats,
    hidden_count: int,
    decay: float,
    max_iterations: int,
) -> tuple[Floats, Floats, bool]:
    """Return the hidden weights, the output weights, and whether the fit converged.

    Both matrices have shape (units, 1 + inputs), with the bias first. `initial_weights` is their
    flat concatenation. `targets` has shape (outputs, samples).
    """
    columns = np.ones((values.shape[1] + 1, len(values)))
    columns[1:] = values.T
    weights, has_converged = _minimize_loss(
        columns, targets, initial_weights.copy(), hidden_count, decay, max_iterations
    )
    hidden_weights, output_weights = np.split(weights, [hidden_count * len(columns)])
    return (
        hidden_weights.reshape(hidden_count, -1),
        output_weights.reshape(len(targets), -1),
        has_converged,
    )


@compile_kernel(forceinline=True)
def _compute_saturating_logistic(logit: float) -> float:
    # Computed unconditionally, so that a loop over samples has no branch and is vectorised.
    probability = 1 / (1 + exp(-logit))
    limit = 1.0 if logit > 0 else 0.0
    return limit if abs(logit) > SATURATION_THRESHOLD else probability


@compile_kernel
def _compute_hidden_sums(columns: Floats, weights: Floats, hidden_count: int) -> Floats:
    """Return the inputs of the hidden units, shape (units, samples), adding 4 features per pass."""
    input_count = len(columns)
    sums = np.zeros((hidden_count, columns.shape[1]))
    for unit in range(hidden_count):
        for pass_index in range(input_count // 4):
            feature = 4 * pass_index
            offset = unit * input_count + feature
            first, second = weights[offset], weights[offset + 1]
            third, fourth = weights[offset + 2], weights[offset + 3]
            for sample in range(columns.shape[1]):
                sums[unit, sample] += (
                    first * columns[feature, sample] + second * columns[feature + 1, sample]
                ) + (third * columns[feature + 2, sample] + fourth * columns[feature + 3, sample])
        for feature in range(input_count - input_count % 4, input_count):
            add_scaled(sums[unit], weights[unit * input_count + feature], columns[feature])
    return sums


@compile_kernel(forceinline=True, _nrt=False)
def _convert_to_softmax_errors(logits: Floats, targets: Floats, sample: int) -> float:
    """Replace one sample's `logits` by softmax - `targets`, and return its likelihood."""
    max_logit, total, likelihood = -np.inf, 0.0, 0.0
    for output in range(len(targets)):
        max_logit = max(max_logit, logits[output, sample])
    for output in range(len(targets)):
        logits[output, sample] = exp(logits[output, sample] - max_logit)
        total += logits[output, sample]
    for output in range(len(targets)):
        likelihood += targets[output, sample] * logits[output, sample] / total
        logits[output, sample] = logits[output, sample] / total - targets[output, sample]
    return likelihood


@compile_kernel
def _compute_loss(
    hidden_sums: Floats,
    targets: Floats,
    weights: Floats,
    decay: float,
    activations: Floats,
    errors: Floats,
) -> float:
    """Return the cross-entropy plus the weight decay, and fill `activations` and `errors`."""
    hidden_count, sample_count = hidden_sums.shape
    output_count = len(targets)
    output_offset = len(weights) - output_count * (hidden_count + 1)
    for unit in range(hidden_count):
        for sample in range(sample_count):
            activations[unit + 1, sample] = _compute_saturating_logistic(hidden_sums[unit, sample])
    errors[:] = 0.0  # It holds the logits at first.
    for output in range(output_count):
        for unit in range(hidden_count + 1):
            weight = weights[output_offset + output * (hidden_count + 1) + unit]
            add_scaled(errors[output], weight, activations[unit])
    if output_count == 1:
        for sample in range(sample_count):
            errors[0, sample] = _compute_saturating_logistic(errors[0, sample]) - targets[0, sample]
    loss, likelihood_product = decay * sum_products(weights, weights), 1.0
    for sample in range(sample_count):
        if output_count == 1:
            likelihood = 1 - abs(errors[0, sample])
        else:
            likelihood = _convert_to_softmax_errors(errors, targets, sample)
        # The logarithm is slow, so it is taken only before the product can underflow.
        likelihood_product *= max(likelihood, MIN_PROBABILITY)
        if likelihood_product < MIN_PROBABILITY:
            loss, likelihood_product = loss - log(likelihood_product), 1.0
    return loss - log(likelihood_product)


@compile_kernel
def _compute_gradient(
    columns: Floats, weights: Floats, decay: float, activations: Floats, errors: Floats
) -> Floats:
    """Backpropagate the `activations` and `errors` that `_compute_loss` filled."""
    hidden_count, input_count = len(activations) - 1, len(columns)
    gradient = np.zeros(len(weights))
    hidden_errors = np.zeros(activations.shape)
    for unit in range(hidden_count + 1):
        for output in range(len(errors)):
            weight_index = hidden_count * input_count + output * (hidden_count + 1) + unit
            gradient[weight_index] = sum_products(errors[output], activations[unit])
            add_scaled(hidden_errors[unit], weights[weight_index], errors[output])
        for sample in range(columns.shape[1]):
            activation = activations[unit, sample]
            hidden_errors[unit, sample] *= activation * (1 - activation)
    for unit in range(hidden_count):
        for feature in range(input_count):
            weight_index = unit * input_count + feature
            gradient[weight_index] = sum_products(hidden_errors[unit + 1], columns[feature])
    add_scaled(gradient, 2 * decay, weights)
    return gradient


@compile_kernel
def _compute_search_direction(
    gradient: Floats, updates: list[tuple[Floats, Floats, float]]
) -> Floats:
    """Return -H @ `gradient`, where H is the identity after the BFGS `updates`.

    An update is a change of the weights, the change of the gradient, and their dot product.
    """
    direction, factors = -gradient, np.empty(len(updates))
    for index in range(len(updates) - 1, -1, -1):
        weight_change, gradient_change, curvature = updates[index]
        factors[index] = sum_products(weight_change, direction) / curvature
        add_scaled(direction, -factors[index], gradient_change)
    for index, (weight_change, gradient_change, curvature) in enumerate(updates):
        correction = sum_products(gradient_change, direction) / curvature
        add_scaled(direction, factors[index] - correction, weight_change)
    return direction


@compile_kernel
def _minimize_loss(
    columns: Floats,
    targets: Floats,
    weights: Floats,
    hidden_count: int,
    decay: float,
    max_iterations: int,
) -> tuple[Floats, bool]:
    """Return the final weights, and whether a steepest descent step no longer reduces the loss."""
    activations, errors = np.ones((hidden_count + 1, columns.shape[1])), np.empty(targets.shape)
    sums = _compute_hidden_sums(columns, weights, hidden_count)
    loss = _compute_loss(sums, targets, weights, decay, activations, errors)
    gradient = _compute_gradient(columns, weights, decay, activations, errors)
    updates = [(weights, weights, 0.0)][:0]  # An empty list whose type numba can infer.
    iteration = 1
    while True:
        is_steepest_descent = len(updates) == 0
        direction = _compute_search_direction(gradient, updates)
        slope = sum_products(direction, gradient)
        # The hidden sums are linear in the step size, so the line search does not read `columns`.
        sum_slopes = _compute_hidden_sums(columns, direction, hidden_count)
        step_size, has_improved = 1.0, False
        while slope < 0 and step_size > 0:
            trial_weights = weights + step_size * direction
            trial_sums = sums + step_size * sum_slopes
            if np.all(10 + trial_weights == 10 + weights):  # Nash's test for a negligible step.
                break
            trial_loss = _compute_loss(
                trial_sums, targets, trial_weights, decay, activations, errors
            )
            if trial_loss <= loss + ARMIJO_CONSTANT * slope * step_size:
                has_improved = trial_loss > ABSOLUTE_TOLERANCE and (
                    loss - trial_loss > RELATIVE_TOLERANCE * (loss + RELATIVE_TOLERANCE)
                )
                weights, sums, loss = trial_weights, trial_sums, trial_loss
                break
            step_size *= BACKTRACKING_FACTOR
        if has_improved:
            iteration += 1
            previous_gradient = gradient
            gradient = _compute_gradient(columns, weights, decay, activations, errors)
            weight_change, gradient_change = step_size * direction, gradient - previous_gradient
            curvature = sum_products(weight_change, gradient_change)
            updates.append((weight_change, gradient_change, curvature))
        if iteration >= max_iterations:
            return weights, False
        if not has_improved and is_steepest_descent:
            return weights, True
        if not has_improved or updates[-1][2] <= 0 or len(updates) > 2 * len(weights):
            updates = updates[:0]  # A restart. In numba, clear() does not free the arrays.
