"""Predictions that were made elsewhere and deposited with the samples."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from restudy.core.cell_values import find_code_indices, find_unmatched_codes
from restudy.errors import StepError, suggest_name
from restudy.stats.arrays import Floats
from restudy.steps.base import Context, FittedModel, Model, Samples


class RecordedPrediction(Model):
    """Predicts the class that a column names, such as another classifier's deposited call.

    Nothing is fitted, so the audit cannot know which patients that classifier was trained on. Give
    the column the outcome's codes with `recode`.
    """

    name = "recorded_prediction"
    accepts_missing = True

    column: str
    """The characteristic that contains each sample's predicted class."""

    @property
    def learns(self) -> bool:
        return False

    @property
    def uses_labels(self) -> bool:
        return False

    def columns(self) -> Iterable[str]:
        return (self.column,)

    def fit(self, samples: Samples, context: Context) -> FittedRecordedPrediction:
        return FittedRecordedPrediction(self.column)


@dataclass(frozen=True)
class FittedRecordedPrediction(FittedModel):
    """Scores 1 for the class that `column` names, and 0 for every other class."""

    column: str

    def apply(self, samples: Samples) -> Floats:
        calls = samples.columns[self.column]
        if missing_count := int((calls == "").sum()):
            raise StepError(
                f"it needs a prediction for every sample, and '{self.column}' is missing for "
                f"{missing_count} of {len(calls)}. Keep the samples in which it is present."
            )
        if unknown_calls := find_unmatched_codes(sorted(set(calls)), samples.classes):
            raise StepError(
                f"'{self.column}' must name a class of the outcome, and contains "
                f"'{unknown_calls[0]}'. Recode it. "
                f"{suggest_name(unknown_calls[0], samples.classes)}"
            )
        return np.eye(len(samples.classes))[find_code_indices(calls, samples.classes)]
