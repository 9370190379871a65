"""A fitted protocol as plain data, which predicts for new samples without the engine."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from restudy.core.prediction import PREDICTION_COLUMNS, Prediction
from restudy.core.serialization import decode_state, encode_state
from restudy.core.target import Target
from restudy.errors import DataError
from restudy.stats.arrays import Floats, Ints, Texts

STATE_VERSION = 1


def make_read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view of `array` that cannot be written to, for passing to a step."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class NamedMatrix:
    """Values of shape (samples, features), with the features' names and the scale."""

    values: Floats
    features: Texts
    scale: str = "unknown"

    def take_rows(self, row_indices: Ints) -> Self:
        """Return the rows at `row_indices`."""
        return replace(self, values=self.values[row_indices])

    def take_columns(self, column_indices: Ints) -> Self:
        """Return the features at `column_indices`."""
        values = self.values.take(column_indices, axis=1)
        return replace(self, values=values, features=self.features[column_indices])


@dataclass(frozen=True, eq=False)
class SampleBatch:
    """Unlabelled samples between two stages of a pipeline."""

    matrix: NamedMatrix
    target: Target
    """Has no rows: it only gives the coding of the predictions."""
    columns: Mapping[str, Texts] = field(default_factory=dict)
    counts: NamedMatrix | None = None
    """The latest values that were counts, before any supervised selection."""
    prediction: Prediction | None = None

    def __len__(self) -> int:
        return len(self.matrix.values)

    def take(self, row_indices: Ints) -> Self:
        """Return the samples at `row_indices`."""
        return replace(
            self,
            matrix=self.matrix.take_rows(row_indices),
            counts=self.counts and self.counts.take_rows(row_indices),
            columns={name: column[row_indices] for name, column in self.columns.items()},
            prediction=self.prediction and self.prediction.take(row_indices),
        )

    def get_column(self, name: str) -> Texts:
        """Return a characteristic, or a column that an earlier stage created."""
        if name in PREDICTION_COLUMNS and self.prediction:
            return self.prediction.to_column(name)
        if name not in self.columns:
            raise DataError(f"the pipeline reads the column '{name}', which was not given.")
        return self.columns[name]


class Stage(ABC):
    """One fitted step. A subclass is a dataclass of plain data, so that it can be serialized."""

    @abstractmethod
    def apply(self, batch: SampleBatch) -> SampleBatch:
        """Return `batch` with this stage's features, columns or prediction."""


def predict_with_stages(stages: tuple[Stage, ...], batch: SampleBatch) -> Prediction:
    """Apply `stages` in order, and return the final prediction."""
    for stage in stages:
        batch = stage.apply(batch)
    if batch.prediction is None:
        raise DataError("the pipeline has no model, so it cannot predict.")
    return batch.prediction


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """The state of every fitted step that a prediction depends on."""

    features: Texts
    """The input features, in the order of the columns that `predict` takes."""
    scale: str
    """The scale of the input values."""
    target: Target
    """Has no rows: it only gives the coding of the predictions."""
    stages: tuple[Stage, ...]

    def predict(self, values: Floats, columns: Mapping[str, Texts] | None = None) -> Prediction:
        """Predict for `values`, (samples, features), and the characteristics that steps read.

        Each of `columns` has shape (samples,). Raise DataError if an input has another shape.
        """
        if values.ndim != 2 or values.shape[1] != len(self.features):
            raise DataError(
                f"expected values of shape (samples, {len(self.features)}), got {values.shape}."
            )
        texts = {name: np.asarray(column, dtype=object) for name, column in (columns or {}).items()}
        for name, column in texts.items():
            if column.shape != (len(values),):
                raise DataError(
                    f"expected the column '{name}' to have one entry for each of the "
                    f"{len(values)} samples, got the shape {column.shape}."
                )
        if not len(values):
            return self.target.create_prediction(np.empty((0, len(self.target.output_names))))
        matrix = NamedMatrix(np.ascontiguousarray(values, np.float64), self.features, self.scale)
        counts = matrix if self.scale == "counts" else None
        return predict_with_stages(self.stages, SampleBatch(matrix, self.target, texts, counts))

    def to_state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return a JSON document, and the numeric arrays that it refers to by name."""
        document, arrays = encode_state(self)
        return {"version": STATE_VERSION, "pipeline": document}, arrays

    @classmethod
    def from_state(
        cls,
        document: Mapping[str, Any],
        arrays: Mapping[str, NDArray[Any]],
        step_packages: Collection[str] = (),
    ) -> Self:
        """Invert `to_state`. `step_packages` names the imported packages of third-party steps.

        Raise DataError unless `document` is a pipeline of this version. The shapes of the arrays
        inside a stage are not validated.
        """
        version = document.get("version") if isinstance(document, Mapping) else None
        if version != STATE_VERSION:
            raise DataError(f"expected a pipeline of version {STATE_VERSION}, got {version}.")
        pipeline = decode_state(document.get("pipeline"), arrays, step_packages)
        if not isinstance(pipeline, cls):
            raise DataError(f"expected a fitted pipeline, got {type(pipeline).__name__}.")
        if not (
            isinstance(pipeline.features, np.ndarray)
            and isinstance(pipeline.target, Target)
            and isinstance(pipeline.stages, tuple)
            and all(isinstance(stage, Stage) for stage in pipeline.stages)
        ):
            raise DataError("expected a pipeline with features, a target and a tuple of stages.")
        return pipeline
