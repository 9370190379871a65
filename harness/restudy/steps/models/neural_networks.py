"""Feed-forward neural networks."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from restudy.errors import StepError
from restudy.stats.arrays import Floats
from restudy.steps.base import Context, FittedModel, Learned, Model, Samples
from restudy.steps.reporting import get_convergence_notes

Activation = Literal["relu", "logistic", "tanh", "identity"]
MAX_MLP_WEIGHT_COUNT = 50_000_000


@dataclass(frozen=True, eq=False)
class FittedNetwork(FittedModel):
    """A fully connected network whose last layer gives logits."""

    weights: list[Floats]
    """For each layer, shape (inputs, units)."""
    biases: list[Floats]
    """For each layer, shape (units,)."""
    activation: Activation
    has_converged: bool

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.learners.classifier_utilities import convert_logits_to_probabilities
        from restudy.stats.learners.perceptron import compute_layer_outputs

        outputs = compute_layer_outputs(samples.values, self.weights, self.biases, self.activation)
        return convert_logits_to_probabilities(outputs[-1])

    def importances(self) -> Floats:
        """Return Garson's importance, as in caret: the mean fraction of a unit's input weight."""
        magnitudes = np.abs(self.weights[0])
        fractions: Floats = (magnitudes / np.maximum(magnitudes.sum(axis=0), 1e-300)).mean(axis=1)
        return fractions

    def learned(self) -> Learned:
        return Learned(notes=get_convergence_notes(self.has_converged))


class Mlp(Model):
    """scikit-learn's multilayer perceptron, with its defaults."""

    name = "mlp"
    departure = (
        "With adam or sgd, networks are fitted by restudy's own code. It takes the same steps as "
        "scikit-learn from the same seed, with rounding that does not depend on the processor."
    )

    layers: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(100,), min_length=1)
    """The number of units in each hidden layer: a list, or one number."""
    activation: Activation = "relu"
    """The activation function of the hidden units."""
    solver: Literal["adam", "sgd", "lbfgs"] = "adam"
    """The optimizer."""
    learning_rate: float = Field(default=0.001, gt=0)
    """The initial step size of adam and sgd."""
    alpha: float = Field(default=0.0001, ge=0)
    """The strength of the L2 penalty."""
    max_iterations: int = Field(default=200, ge=1, le=1_000_000)
    """The maximum number of passes over the training samples."""

    @field_validator("layers", mode="before")
    @classmethod
    def _wrap_single_layer(cls, value: object) -> object:
        return (value,) if isinstance(value, str | int | float) else value

    @property
    def random(self) -> bool:
        return True

    def fit(self, samples: Samples, context: Context) -> FittedNetwork:
        weight_count = _count_weights(samples, self.layers)
        _validate_weight_count(weight_count, MAX_MLP_WEIGHT_COUNT, "Use fewer features or units.")
        try:
            weights, biases, has_converged = self._fit_layers(samples, context.seed % 2**32)
        except ValueError as error:
            raise StepError(
                f"the fit failed ({error}). Standardize the features, or lower `learning_rate`."
            ) from error
        return FittedNetwork(weights, biases, self.activation, has_converged)

    def _fit_layers(self, samples: Samples, seed: int) -> tuple[list[Floats], list[Floats], bool]:
        from restudy.stats.learners.classifier_utilities import binarize_labels, fit_estimator
        from restudy.stats.learners.perceptron import fit_perceptron

        if self.solver != "lbfgs":
            return fit_perceptron(
                samples.values,
                binarize_labels(samples.labels, len(samples.classes)).T,
                hidden_sizes=self.layers,
                activation=self.activation,
                solver=self.solver,
                learning_rate=self.learning_rate,
                alpha=self.alpha,
                max_epochs=self.max_iterations,
                seed=seed,
            )
        from sklearn.neural_network import MLPClassifier

        network = MLPClassifier(
            self.layers,
            activation=self.activation,
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=self.max_iterations,
            random_state=seed,
        )
        has_converged = fit_estimator(network, samples.values, samples.labels)
        return network.coefs_, network.intercepts_, has_converged


class Nnet(Model):
    """One hidden layer of logistic units, fitted by BFGS as in R's nnet."""

    name = "nnet"
    departure = (
        "Networks are fitted by restudy's own code. It takes the same steps as R's nnet from the "
        "same starting weights, but no seed gives R's starting weights."
    )

    size: int = Field(default=3, ge=1)
    """The number of hidden units. caret tries 1, 3 and 5."""
    decay: float = Field(default=0.0, ge=0)
    """The penalty on the sum of squared weights. caret tries 0, 0.1 and 0.0001."""
    max_iterations: int = Field(default=100, ge=1, le=10_000)
    """The maximum number of BFGS iterations."""
    initial_range: float = Field(default=0.7, gt=0, le=100)
    """Starting weights are uniform within this distance of 0."""
    max_weights: int = Field(default=1000, ge=1, le=1_000_000)
    """A network with more weights is an error, as in R; a search continues without it."""

    @property
    def random(self) -> bool:
        return True

    def fit(self, samples: Samples, context: Context) -> FittedNetwork:
        from restudy.stats.learners.bfgs_network import fit_network
        from restudy.stats.learners.classifier_utilities import binarize_labels

        remedy = "Use fewer features or units, or raise `max_weights`."
        weight_count = _count_weights(samples, (self.size,))
        _validate_weight_count(weight_count, self.max_weights, remedy)
        hidden, output, has_converged = fit_network(
            samples.values,
            binarize_labels(samples.labels, len(samples.classes)),
            context.rng().uniform(-self.initial_range, self.initial_range, weight_count),
            self.size,
            self.decay,
            self.max_iterations,
        )
        # The first column of each layer is its bias.
        weights, biases = [hidden[:, 1:].T, output[:, 1:].T], [hidden[:, 0], output[:, 0]]
        return FittedNetwork(weights, biases, "logistic", has_converged)


def _count_weights(samples: Samples, hidden_sizes: tuple[int, ...]) -> int:
    """Return the number of weights, biases included, of a network for `samples`."""
    output_count = len(samples.classes) if len(samples.classes) > 2 else 1
    layer_sizes = (len(samples.features), *hidden_sizes, output_count)
    return sum((input_count + 1) * unit_count for input_count, unit_count in pairwise(layer_sizes))


def _validate_weight_count(weight_count: int, limit: int, remedy: str) -> None:
    if weight_count > limit:
        raise StepError(
            f"the network has {weight_count:,} weights, and the limit is {limit:,}. {remedy}"
        )
