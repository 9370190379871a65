"""Steps that remap a model's scores."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.errors import StepError
from restudy.stats.arrays import Bools, Floats, Ints
from restudy.steps.base import Calibrator, Context, FittedModel, Learned, Samples


class Isotonic(Calibrator):
    """Isotonic calibration; with more than two classes, of each against the rest."""

    name = "isotonic"

    def fit(self, samples: Samples, context: Context) -> FittedIsotonic:
        from scipy.optimize import isotonic_regression

        class_count, curves = len(samples.classes), {}
        for label in range(class_count) if class_count > 2 else [1]:
            scores, sample_counts, positive_counts = _count_by_score(
                samples.values[:, label], samples.labels == label
            )
            regression = isotonic_regression(positive_counts / sample_counts, weights=sample_counts)
            curves[label] = scores, regression.x
        return FittedIsotonic(curves)


@dataclass(frozen=True, eq=False)
class FittedIsotonic(FittedModel):
    """Interpolates linearly. If every class maps to 0, all get the same probability."""

    curves: dict[int, tuple[Floats, Floats]]
    """For each calibrated class: increasing scores, and the probabilities that they map to."""

    def apply(self, samples: Samples) -> Floats:
        calibrated = np.column_stack(
            [np.interp(samples.values[:, label], *curve) for label, curve in self.curves.items()]
        )
        if len(self.curves) == 1:
            return np.hstack([1 - calibrated, calibrated])
        calibrated[~calibrated.any(axis=1)] = 1.0
        probabilities: Floats = calibrated / calibrated.sum(axis=1, keepdims=True)
        return probabilities


class Threshold(Calibrator):
    """Predicts the positive class above a cut, by rescaling scores so that the cut is at 0.5.

    It needs two classes.
    """

    name = "threshold"

    cut: Literal["youden", "accuracy"] | Annotated[float, Field(gt=0, lt=1)] = "youden"
    """A score, or the criterion that the cut maximizes. A tie goes to the cut nearest to 0.5."""

    @property
    def learns(self) -> bool:
        return isinstance(self.cut, str)

    @property
    def uses_labels(self) -> bool:
        return self.learns

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=BINARY_TARGETS)

    def fit(self, samples: Samples, context: Context) -> FittedThreshold:
        if not isinstance(self.cut, str):
            return FittedThreshold(self.cut)
        is_positive = samples.binary_labels() == 1
        scores, sample_counts, positive_counts = _count_by_score(samples.values[:, 1], is_positive)
        # One entry per candidate cut: below every score, and then above each.
        false_negatives = np.concatenate([[0], np.cumsum(positive_counts)])
        true_negatives = np.concatenate([[0], np.cumsum(sample_counts - positive_counts)])
        # Integers that increase with the criterion, so that equally good cuts tie exactly.
        if self.cut == "youden":
            objective = true_negatives * false_negatives[-1] - false_negatives * true_negatives[-1]
        else:
            objective = true_negatives - false_negatives
        lower_bounds, upper_bounds = np.concatenate([[0], scores]), np.concatenate([scores, [1]])
        midpoints = (lower_bounds + upper_bounds) / 2
        cuts = np.where(midpoints < upper_bounds, midpoints, lower_bounds)
        if scores[0] == 0:  # No cut lies below a score of 0.
            objective, cuts = objective[1:], cuts[1:]
        best_cuts = cuts[objective == objective.max()]
        return FittedThreshold(float(best_cuts[np.abs(best_cuts - 0.5).argmin()]))


@dataclass(frozen=True, eq=False)
class FittedThreshold(FittedModel):
    """Maps [0, cut] linearly to [0, 0.5], and the rest to (0.5, 1]. A tie is called negative."""

    cut: float

    def apply(self, samples: Samples) -> Floats:
        if (class_count := samples.values.shape[1]) != 2:
            raise StepError(f"it needs two classes, and the outcome has {class_count}.")
        scores = samples.values[:, 1]
        below_cut = scores / (2 * self.cut) if self.cut else np.zeros_like(scores)
        above_cut = 1 - (1 - scores) / (2 * (1 - self.cut) or 1.0)
        above_cut = np.maximum(above_cut, np.nextafter(0.5, 1))
        rescaled = np.where(scores > self.cut, above_cut, below_cut)
        return np.column_stack([1 - rescaled, rescaled])

    def learned(self) -> Learned:
        return Learned({"cut": self.cut})


def _count_by_score(scores: Floats, is_positive: Bools) -> tuple[Floats, Ints, Ints]:
    """Return the sorted distinct scores, and the numbers of samples and of positives at each."""
    distinct, score_indices, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return distinct, counts, np.bincount(score_indices[is_positive], minlength=len(distinct))
