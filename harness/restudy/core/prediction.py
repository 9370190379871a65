"""A model's output for a set of samples."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from restudy.stats.arrays import Floats, Ints, Texts

PREDICTED_COLUMN, SCORE_COLUMN = "predicted", "score"
PREDICTION_COLUMNS = (PREDICTED_COLUMN, SCORE_COLUMN)
"""The columns that a step can read after a model."""


@dataclass(frozen=True, eq=False)
class Prediction(ABC):
    """A model's output, one row per sample. `Target.create_prediction` chooses the subclass."""

    values: Floats
    """Shape (samples, outputs), with the columns of `Target.output_names`."""

    @property
    def scores(self) -> Floats:
        """One number per sample, shape (samples,). A higher one favours the last output."""
        return self.values[:, -1]

    @property
    @abstractmethod
    def calls(self) -> Ints:
        """The index of each sample's predicted group, shape (samples,)."""

    @property
    @abstractmethod
    def call_names(self) -> tuple[str, ...]:
        """The names of the groups that `calls` indexes."""

    @abstractmethod
    def to_features(self) -> Floats:
        """Return the non-redundant outputs as input for another model, (samples, features)."""

    @abstractmethod
    def get_feature_names(self, prefix: str) -> list[str]:
        """Return a name that starts with `prefix` for each column of `to_features`."""

    def to_column(self, column_name: str) -> Texts:
        """Return one of `PREDICTION_COLUMNS` as text. Scores keep their full precision."""
        if column_name == PREDICTED_COLUMN:
            return np.array(self.call_names, dtype=object)[self.calls]
        return np.array([repr(score) for score in self.scores.tolist()], dtype=object)

    def take(self, row_indices: Ints) -> Self:
        """Return the prediction for the rows at `row_indices`."""
        return replace(self, values=self.values[row_indices])

    def concatenate(self, others: Sequence[Self]) -> Self:
        """Return these rows followed by those of `others`, such as the remaining folds."""
        return replace(self, values=np.concatenate([each.values for each in (self, *others)]))


@dataclass(frozen=True, eq=False)
class ClassPrediction(Prediction):
    """A score from 0 to 1 for each class. The call is the highest; a tie goes to the first."""

    classes: tuple[str, ...]

    @property
    def calls(self) -> Ints:
        return np.asarray(self.values.argmax(axis=1))

    @property
    def call_names(self) -> tuple[str, ...]:
        return self.classes

    def to_features(self) -> Floats:
        return self.values[:, 1:] if len(self.classes) == 2 else self.values

    def get_feature_names(self, prefix: str) -> list[str]:
        if len(self.classes) == 2:
            return [prefix]
        return [f"{prefix}:{class_name}" for class_name in self.classes]
