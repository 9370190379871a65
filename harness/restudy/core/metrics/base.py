"""The `Metric` type."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from restudy.core.folds import ScoredFold, pool_folds
from restudy.core.prediction import Prediction
from restudy.core.target import CLASS_TARGETS, Target, TargetKind
from restudy.stats.arrays import Floats

type MetricFunction = Callable[[Target, Prediction, Floats], Floats]
"""Takes sample weights of shape (draws, samples). Returns shape (draws,), NaN where undefined."""

DEFAULT_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """One measure of a prediction, with all that verdicts, the audit and reports need to know."""

    name: str
    """The METRIC in an address such as `test.auc`."""
    label: str
    """The name in reports, as it reads inside a sentence."""
    description: str
    """The definition, for the reference."""
    function: MetricFunction
    targets: frozenset[TargetKind] = CLASS_TARGETS
    """The kinds of target for which it is defined."""
    direction: Literal["higher", "lower"] | None = "higher"
    """Which values are better. None if it describes the scored samples and not the model."""
    value_range: tuple[float, float] = (0.0, 1.0)
    """The least and greatest value that a paper can print."""
    chance_level: float | None = None
    """The value of an uninformative model. None if that depends on the target's values."""
    tolerance: float | None = DEFAULT_TOLERANCE
    """The default distance, on `scale`, within which two values agree. None for printed digits."""
    aggregation: Literal["mean", "sum"] = "mean"
    """How the values of disjoint folds combine."""
    scale: Literal["linear", "log"] = "linear"
    """The scale on which values are compared; `log` is the natural logarithm, for ratios."""

    @property
    def is_count(self) -> bool:
        """Whether it is a number of samples."""
        return self.aggregation == "sum"

    @property
    def is_performance(self) -> bool:
        """Whether it rates the model, independently of the number of samples."""
        return self.direction is not None and not self.is_count

    @property
    def sign(self) -> int:
        """-1 if lower values are better, and otherwise 1."""
        return -1 if self.direction == "lower" else 1

    def compute(
        self, target: Target, prediction: Prediction, weights: Floats | None = None
    ) -> Floats:
        """Return one value per row of `weights`, (draws, samples); shape (1,) without weights.

        The value is NaN where the metric is undefined, or if the prediction holds a NaN.
        """
        if weights is None:
            weights = np.ones((1, len(target)))
        if np.isnan(prediction.values).any():
            return np.full(len(weights), np.nan)
        return self.function(target, prediction, weights)

    def compute_over_folds(
        self,
        folds: Sequence[ScoredFold],
        fold_weights: Sequence[Floats] | None = None,
        folds_per_repeat: int = 1,
    ) -> Floats:
        """Return the mean over `folds`, or the pooled rows' value where a fold's is undefined.

        `fold_weights` has one array of weights per fold. A count is summed over the
        `folds_per_repeat` folds that cover the samples once.
        """
        weights_or_none: Sequence[Floats | None] = fold_weights or [None] * len(folds)
        fold_values = [
            self.compute(fold.target, fold.prediction, weights)
            for fold, weights in zip(folds, weights_or_none, strict=True)
        ]
        mean: Floats = np.mean(fold_values, axis=0)
        if len(folds) > 1 and np.isnan(mean).any():
            pooled = pool_folds(folds)
            pooled_weights = np.hstack(fold_weights) if fold_weights else None
            pooled_value = self.compute(pooled.target, pooled.prediction, pooled_weights)
            mean = np.where(np.isnan(mean), pooled_value, mean)
        return mean * folds_per_repeat if self.is_count else mean

    def find_best_index(self, values: Iterable[float]) -> int:
        """Return the index of the best value. A tie goes to the first, and NaN is the worst."""
        merits = np.array(list(values)) * self.sign
        return int(np.nan_to_num(merits, nan=-np.inf).argmax())

    def compute_distance(self, first: float, second: float) -> float:
        """Return the absolute difference of two values on `scale`, to compare with `tolerance`."""
        if self.scale == "linear" or first == second:
            return abs(first - second)
        return abs(float(np.log(first / second))) if min(first, second) > 0 else np.inf
