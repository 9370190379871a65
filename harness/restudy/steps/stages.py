"""Each role's fitted step as a stage of a FittedPipeline."""

from dataclasses import dataclass, replace

import numpy as np

from restudy.core.pipeline import NamedMatrix, SampleBatch, Stage, make_read_only
from restudy.errors import StepError
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import FittedAnnotator, FittedModel, FittedTransform, Samples, Step


def validate_no_missing(values: Floats, features: Texts) -> None:
    """Raise StepError if `values`, of shape (samples, features), contains NaN."""
    if (is_missing := np.isnan(values)).any():
        raise StepError(
            f"values are missing ({is_missing.sum():,} in all), the first in "
            f"'{features[is_missing.any(axis=0)][0]}'. Put `impute` before this step."
        )


def _build_samples(step: Step, batch: SampleBatch, matrix: NamedMatrix) -> Samples:
    columns = {name: make_read_only(batch.get_column(name)) for name in step.columns()}

    def wrap_matrix(matrix: NamedMatrix, counts: Samples | None) -> Samples:
        if not step.accepts_missing:
            validate_no_missing(matrix.values, matrix.features)
        values, features = make_read_only(matrix.values), make_read_only(matrix.features)
        return Samples(values, features, batch.target.classes, None, columns, matrix.scale, counts)

    counts = wrap_matrix(batch.counts, None) if step.reads_counts and batch.counts else None
    return wrap_matrix(matrix, counts)


@dataclass(frozen=True, eq=False)
class TransformStage(Stage):
    """Replaces the values by a fitted transform's output."""

    step: Step
    fitted: FittedTransform
    output_scale: str

    def apply(self, batch: SampleBatch) -> SampleBatch:
        values = self.fitted.apply(_build_samples(self.step, batch, batch.matrix))
        features = np.asarray(self.fitted.features, dtype=object)
        matrix = NamedMatrix(np.ascontiguousarray(values), features, self.output_scale)
        counts = matrix if self.output_scale == "counts" else batch.counts
        return replace(batch, matrix=matrix, counts=counts)


@dataclass(frozen=True, eq=False)
class SelectionStage(Stage):
    """Keeps the features at `column_indices`."""

    column_indices: Ints
    filters_counts: bool
    """An unsupervised filter applied directly to counts removes genes from library sizes too."""

    def apply(self, batch: SampleBatch) -> SampleBatch:
        matrix = batch.matrix.take_columns(self.column_indices)
        return replace(batch, matrix=matrix, counts=matrix if self.filters_counts else batch.counts)


@dataclass(frozen=True, eq=False)
class AnnotatorStage(Stage):
    """Adds a fitted annotator's output as the column `column_name`."""

    step: Step
    fitted: FittedAnnotator
    column_name: str

    def apply(self, batch: SampleBatch) -> SampleBatch:
        column = self.fitted.apply(_build_samples(self.step, batch, batch.matrix))
        return replace(batch, columns={**batch.columns, self.column_name: column})


@dataclass(frozen=True, eq=False)
class ModelStage(Stage):
    """Sets the prediction from the features, or for a calibrator from the previous prediction."""

    step: Step
    fitted: FittedModel

    def apply(self, batch: SampleBatch) -> SampleBatch:
        matrix = batch.matrix
        if self.step.role == "calibrate" and batch.prediction:
            output_names = np.array(batch.target.output_names, dtype=object)
            matrix = NamedMatrix(batch.prediction.values, output_names)
        values = self.fitted.apply(_build_samples(self.step, batch, matrix))
        return replace(batch, prediction=batch.target.create_prediction(values))
