"""The importance of each feature to a fitted model."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from restudy.errors import StepError
from restudy.exhibits import BarChart
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, Explainer, FittedModel, Learned, Samples

MAX_SHAP_FEATURE_COUNT = 2_000
MIN_BAR_COUNT = 10


class Importances(Explainer):
    """Ranks features by the model's own importances, such as a forest's decrease in impurity.

    Reports `features`, and `share.NAME`: each one's fraction of the sum over all features.
    """

    name = "importances"

    top: int = Field(default=10, ge=1)
    """The number of features to report. The figure shows at least ten."""

    def explain(
        self, model: FittedModel, train: Samples, held_out: Samples, context: Context
    ) -> Learned:
        importances = model.importances()
        bars = _get_largest_bars(train.features, importances / (importances.sum() or 1), self.top)
        features = list(bars)[: self.top]
        fractions = {f"share.{feature}": bars[feature] for feature in features}
        chart = BarChart(title="Features by importance", label="Fraction of importance", bars=bars)
        return Learned({"features": features, **fractions}, [chart])


class Shap(Explainer):
    """Ranks features by their mean absolute SHAP value over holdout samples and classes."""

    name = "shap"
    once = True
    effort_floors: ClassVar = {"background": 4}
    departure = (
        "SHAP values come from shap's permutation explainer on the class scores, for every model."
    )

    top: int = Field(default=10, ge=1)
    """The number of features to report. The figure shows at least ten."""
    background: int = Field(default=20, ge=1)
    """The number of training samples that supply the values of masked features. They are drawn
    again for each explained sample."""
    max_samples: int = Field(default=200, ge=1)
    """The maximum number of samples to explain; from more, this many are drawn at random."""

    @property
    def random(self) -> bool:
        return True

    def explain(
        self, model: FittedModel, train: Samples, held_out: Samples, context: Context
    ) -> Learned:
        if len(train.features) > MAX_SHAP_FEATURE_COUNT:
            raise StepError(
                f"it explains at most {MAX_SHAP_FEATURE_COUNT:,} features, and the model has "
                f"{len(train.features):,}. Select features or take components before the model."
            )
        from restudy.stats.inference.shap_values import compute_shap_values

        explained = held_out if len(held_out.values) else train
        rng = context.rng()
        row_indices = rng.permutation(len(explained.values))[: self.max_samples]
        importances = np.zeros(len(train.features))
        for row_index in row_indices:
            background = train.values[rng.permutation(len(train.values))[: self.background]]
            predict = partial(_predict_masked_copies, model, explained, row_index)
            seed = int(rng.integers(2**32))
            shap_values = compute_shap_values(
                predict, explained.values[row_index], background, seed
            )
            importances += np.abs(shap_values).mean(axis=1) / len(row_indices)
        bars = _get_largest_bars(train.features, importances, self.top)
        chart = BarChart(
            title="Features by SHAP value", label="Mean absolute SHAP value", bars=bars
        )
        notes = []
        if explained is train:
            notes.append("There is no holdout, so training samples are explained.")
        if len(row_indices) < len(explained.values):
            notes.append(f"{len(row_indices)} of {len(explained.values)} samples are explained.")
        return Learned({"features": list(bars)[: self.top]}, [chart], notes)


def _get_largest_bars(features: Texts, importances: Floats, count: int) -> dict[str, float]:
    """Return the `count` largest importances, or MIN_BAR_COUNT. A tie goes to the first feature."""
    ranking = np.argsort(-importances, kind="stable")[: max(count, MIN_BAR_COUNT)]
    return {str(features[index]): float(importances[index]) for index in ranking}


def _predict_masked_copies(
    model: FittedModel, samples: Samples, row_index: int, values: Floats
) -> Floats:
    """Predict for `values`: altered copies of one sample, which keep its characteristics."""
    columns = {name: column[[row_index] * len(values)] for name, column in samples.columns.items()}
    return model.apply(
        replace(samples, values=values, given_labels=None, columns=columns, counts=None)
    )
