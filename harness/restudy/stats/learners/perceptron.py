"""A multilayer perceptron, trained by Adam (Kingma and Ba, 2015) or SGD with Nesterov momentum.

The constants, random draws and stopping rule are those of scikit-learn's MLPClassifier. The
arithmetic is processor-independent, because a large learning rate amplifies a last-bit difference
into different predictions.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from restudy.stats.arrays import Floats
from restudy.stats.kernels.elementary import compute_log, compute_logistic, compute_softmax
from restudy.stats.kernels.reductions import multiply_matrices, sum_products

BATCH_SIZE = 200
MIN_LOSS_DECREASE = 1e-4
MAX_STALLED_EPOCHS = 10
MIN_PROBABILITY = 2.0**-52
MOMENTUM = 0.9
SECOND_MOMENT_DECAY = 0.999
ADAM_EPSILON = 1e-8

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "relu": lambda sums: np.maximum(sums, 0),
    "logistic": compute_logistic,
    "tanh": lambda sums: 2 * compute_logistic(2 * sums) - 1,
    "identity": lambda sums: sums,
}
DERIVATIVES: dict[str, Callable[[Floats], Floats]] = {
    "relu": np.sign,
    "logistic": lambda outputs: outputs * (1 - outputs),
    "tanh": lambda outputs: 1 - outputs * outputs,
    "identity": np.ones_like,
}
"""Each activation's derivative, as a function of its output."""


def compute_layer_outputs(
    values: Floats, weights: Sequence[Floats], biases: Sequence[Floats], activation: str
) -> list[Floats]:
    """Return `values`, each hidden layer's outputs, and the logits; all (samples, units)."""
    outputs = [values]
    for layer, (layer_weights, layer_biases) in enumerate(zip(weights, biases, strict=True), 1):
        sums = multiply_matrices(outputs[-1], layer_weights)
        sums += layer_biases
        outputs.append(ACTIVATIONS[activation](sums) if layer < len(weights) else sums)
    return outputs


def fit_perceptron(
    values: Floats,
    targets: Floats,
    *,
    hidden_sizes: Sequence[int],
    activation: str,
    solver: Literal["adam", "sgd"],
    learning_rate: float,
    alpha: float,
    max_epochs: int,
    seed: int,
) -> tuple[list[Floats], list[Floats], bool]:
    """Return each layer's weights (inputs, units) and biases, and whether the loss converged.

    `targets` has shape (samples, outputs). Raises ValueError if the weights diverge.
    """
    rng = np.random.RandomState(seed)
    shapes = list(pairwise([values.shape[1], *hidden_sizes, targets.shape[1]]))
    parameters = _draw_parameters(shapes, activation, rng)
    layer_ends = np.cumsum([(input_count + 1) * unit_count for input_count, unit_count in shapes])
    segments = np.split(parameters, layer_ends[:-1])  # Views, which each update changes in place.
    layers = [
        segment.reshape(-1, unit_count)
        for segment, (_, unit_count) in zip(segments, shapes, strict=True)
    ]
    weights, biases = [layer[:-1] for layer in layers], [layer[-1] for layer in layers]
    optimizer = _Adam(len(parameters)) if solver == "adam" else _NesterovSgd(len(parameters))
    order, min_loss, stalled_epoch_count = np.arange(len(values)), np.inf, 0
    for _ in range(max_epochs):
        order, loss = order[rng.permutation(len(order))], 0.0
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            with np.errstate(over="ignore", invalid="ignore"):
                batch_loss, gradient = _compute_loss_gradient(
                    values[rows], targets[rows], weights, biases, activation, alpha
                )
                parameters -= learning_rate * optimizer.compute_step(gradient / len(rows))
            loss += batch_loss / len(values)
        if not np.isfinite(parameters).all():
            raise ValueError("the weights diverged to non-finite values")
        has_stalled = loss > min_loss - MIN_LOSS_DECREASE
        stalled_epoch_count = stalled_epoch_count + 1 if has_stalled else 0
        min_loss = min(min_loss, loss)
        if stalled_epoch_count > MAX_STALLED_EPOCHS:
            return weights, biases, True
    return weights, biases, False


def _draw_parameters(
    shapes: list[tuple[int, int]], activation: str, rng: np.random.RandomState
) -> Floats:
    """Draw Glorot-uniform parameters as one vector: each layer's weights, then its biases."""
    segments = []
    for input_count, unit_count in shapes:
        bound = np.sqrt((2 if activation == "logistic" else 6) / (input_count + unit_count))
        segments.append(rng.uniform(-bound, bound, (input_count + 1) * unit_count))
    return np.concatenate(segments)


def _compute_loss_gradient(
    values: Floats,
    targets: Floats,
    weights: list[Floats],
    biases: list[Floats],
    activation: str,
    alpha: float,
) -> tuple[float, Floats]:
    """Return the batch's total cross-entropy plus the L2 penalty, and its gradient vector."""
    *inputs, logits = compute_layer_outputs(values, weights, biases, activation)
    if targets.shape[1] == 1:
        errors = compute_logistic(logits) - targets
        likelihoods = 1 - np.abs(errors)
    else:
        probabilities = compute_softmax(logits)
        errors, likelihoods = probabilities - targets, probabilities[targets == 1]
    loss = -float(compute_log(np.maximum(likelihoods, MIN_PROBABILITY)).sum())
    segments: list[Floats] = []
    for layer in reversed(range(len(weights))):
        loss += alpha / 2 * sum_products(weights[layer].ravel(), weights[layer].ravel())
        weight_gradient = multiply_matrices(inputs[layer].T, errors) + alpha * weights[layer]
        segments = [weight_gradient.ravel(), errors.sum(axis=0), *segments]
        if layer:
            errors = multiply_matrices(errors, weights[layer].T)
            errors *= DERIVATIVES[activation](inputs[layer])
    return loss, np.concatenate(segments)


class _NesterovSgd:
    """The state of SGD with Nesterov momentum. A step excludes the learning rate."""

    def __init__(self, parameter_count: int) -> None:
        self.velocity = np.zeros(parameter_count)

    def compute_step(self, gradient: Floats) -> Floats:
        self.velocity = MOMENTUM * self.velocity + gradient
        return MOMENTUM * self.velocity + gradient


class _Adam:
    """The state of Adam. A step excludes the learning rate."""

    def __init__(self, parameter_count: int) -> None:
        self.mean, self.mean_square = np.zeros(parameter_count), np.zeros(parameter_count)
        # Running products, because the rounding of libm's pow depends on the processor.
        self.mean_bias = self.square_bias = 1.0

    def compute_step(self, gradient: Floats) -> Floats:
        self.mean += (1 - MOMENTUM) * (gradient - self.mean)
        self.mean_square += (1 - SECOND_MOMENT_DECAY) * (gradient * gradient - self.mean_square)
        self.mean_bias *= MOMENTUM
        self.square_bias *= SECOND_MOMENT_DECAY
        correction = np.sqrt(1 - self.square_bias) / (1 - self.mean_bias)
        step: Floats = correction * self.mean / (np.sqrt(self.mean_square) + ADAM_EPSILON)
        return step
