"""Steps that wrap estimators. Every fit is of a new clone."""

import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import softmax
from sklearn.metrics import pairwise_distances_argmin

from restudy.errors import StepError
from restudy.integrations.scikit_learn.estimator_calls import (
    EstimatorBinding,
    build_output_frame,
    clone_with_seed,
    fit_transform,
    isolate_estimator_call,
)
from restudy.integrations.scikit_learn.frame_schema import convert_to_frame, get_column_names
from restudy.results import LeakKind
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps import base
from restudy.steps.base import Context, Samples


class EstimatorAdapter(base.Step):
    """The fields and declarations shared by every step that wraps an estimator."""

    accepts_missing = True

    estimator: str
    """The estimator's `repr`, for the report."""
    binding: Any = Field(exclude=True)
    """An EstimatorBinding."""
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)
    """Makes the cache key unique to one audit, because the user's code may have changed."""

    @property
    def learns(self) -> bool:
        return bool(self.binding.learns)

    @property
    def uses_labels(self) -> bool:
        return bool(self.binding.uses_labels)

    @property
    def random(self) -> bool:
        return True

    def columns(self) -> Iterable[str]:
        column = self.binding.patient_column
        return () if column is None else (column.name,)


@dataclass(frozen=True, eq=False)
class _FittedTransformer(base.FittedTransform):
    features: Texts
    binding: EstimatorBinding
    fitted: Any
    seed: int
    training_input: Floats
    training_output: Floats
    """The result of `fit_transform`, which `transform` need not repeat."""
    transforms_rows_separately: bool

    def apply(self, samples: Samples) -> Floats:
        if np.array_equal(samples.values, self.training_input, equal_nan=True):
            return self.training_output
        if not self.transforms_rows_separately:
            return self._transform(samples)
        tables = (np.vstack([self.training_input, row]) for row in samples.values)
        return np.array([self._transform(replace(samples, values=table))[-1] for table in tables])

    def _transform(self, samples: Samples) -> Floats:
        with isolate_estimator_call(self.seed):
            output = self.fitted.transform(self.binding.build_input_table(samples))
            return self.binding.encode_output(output, self.features)


@dataclass(frozen=True, eq=False)
class _StatelessTransformer(base.FittedTransform):
    features: Texts
    binding: EstimatorBinding
    seed: int

    def apply(self, samples: Samples) -> Floats:
        with isolate_estimator_call(self.seed):
            table = self.binding.build_input_table(samples)
            output = fit_transform(clone_with_seed(self.binding.estimator, self.seed), table, None)
            return self.binding.encode_output(output, self.features)


class TransformerAdapter(EstimatorAdapter, base.Transform):
    """An estimator with `transform`."""

    name = "transformer"

    transforms_rows_separately: bool = False
    """Transform each new row with the training rows only: the repair of a transductive step."""

    def one_at_a_time(self) -> base.Transform | None:
        if self.transforms_rows_separately or not self.binding.is_transductive:
            return None
        return self.model_copy(update={"transforms_rows_separately": True})

    def fit(self, samples: Samples, context: Context) -> base.FittedTransform:
        binding: EstimatorBinding = self.binding
        if not self.learns:
            if not binding.example_row:
                return _StatelessTransformer(samples.features, binding, context.seed)
            row = [binding.example_row.get(name, 0.0) for name in samples.features]
            samples = replace(samples, values=np.array([row]))
        with isolate_estimator_call(context.seed):
            fitted = clone_with_seed(binding.estimator, context.seed)
            table, labels = binding.build_input_table(samples), binding.get_labels(samples)
            output = fit_transform(fitted, table, labels, binding.get_groups(samples))
            frame = build_output_frame(fitted, output, binding.get_feature_names(samples))
            training_output = binding.output_schema.encode_frame(frame)
        features = np.array(get_column_names(frame), dtype=object)
        if not self.learns:
            return _StatelessTransformer(features, binding, context.seed)
        return _FittedTransformer(
            features,
            binding,
            fitted,
            context.seed,
            samples.values,
            training_output,
            self.transforms_rows_separately,
        )


class SelectingTransformerAdapter(TransformerAdapter):
    """A composite transformer that contains a supervised selector."""

    leak = "selection"


class SelectorAdapter(EstimatorAdapter, base.Selector):
    """An estimator with `get_support` that reads labels."""

    name = "selector"

    def fit(self, samples: Samples, context: Context) -> base.Selection:
        with isolate_estimator_call(context.seed):
            fitted = self.binding.fit_clone(samples, context.seed)
            selected_indices = np.flatnonzero(fitted.get_support())
        return base.Selection(selected_indices, len(selected_indices))


class UnsupervisedSelectorAdapter(SelectorAdapter):
    """An estimator with `get_support` that reads no labels."""

    leak: ClassVar[LeakKind] = "preprocessing"


class SamplerAdapter(EstimatorAdapter, base.Synthesiser):
    """An estimator with `fit_resample`, as in imbalanced-learn."""

    name = "sampler"

    def synthesise(self, samples: Samples, context: Context) -> tuple[Ints, Floats]:
        binding: EstimatorBinding = self.binding
        with isolate_estimator_call(context.seed):
            table, labels = clone_with_seed(binding.estimator, context.seed).fit_resample(
                binding.build_input_table(samples), binding.get_labels(samples)
            )
            frame = convert_to_frame(table, list(samples.features))
            values = binding.input_schema.encode_frame(frame)
            class_indices = binding.get_class_labels(samples).get_indexer(pd.Index(labels))
            return _find_parent_indices(samples, values, class_indices), values


def _find_parent_indices(samples: Samples, values: Floats, labels: Ints) -> Ints:
    """Return, for each resampled row, the index of the equal or else the nearest row of its class.

    Rows of `samples` that equal each other are assigned in round-robin order.
    """
    indices_by_row: dict[tuple[int, bytes], deque[int]] = {}
    for index, (label, row) in enumerate(zip(samples.labels, samples.values, strict=True)):
        indices_by_row.setdefault((label, row.tobytes()), deque()).append(index)
    parent_indices = np.full(len(values), -1, dtype=np.int64)
    for index, (label, row) in enumerate(zip(labels, values, strict=True)):
        if equal_indices := indices_by_row.get((label, row.tobytes())):
            parent_indices[index] = equal_indices[0]
            equal_indices.rotate(-1)
    for label in np.unique(labels[parent_indices < 0]):
        is_synthetic = (parent_indices < 0) & (labels == label)
        candidates = np.flatnonzero(samples.labels == label)
        nearest = pairwise_distances_argmin(
            np.nan_to_num(values[is_synthetic]), np.nan_to_num(samples.values[candidates])
        )
        parent_indices[is_synthetic] = candidates[nearest]
    return parent_indices


@dataclass(frozen=True, eq=False)
class _FittedClassifier(base.FittedModel):
    binding: EstimatorBinding
    fitted: Any
    seed: int

    def apply(self, samples: Samples) -> Floats:
        with isolate_estimator_call(self.seed):
            classes = pd.Index(self.fitted.classes_)
            # Each call gets a new table, because an estimator may work in place.
            scores = self._compute_scores(self.binding.build_input_table(samples), len(classes))
            predicted = self.fitted.predict(self.binding.build_input_table(samples))
            calls = classes.get_indexer(predicted)
        if (scores.argmax(axis=1) != calls).any():
            # A tuned threshold, or SVC's probabilities: preserve both the ranking and the calls.
            scores = (scores + 2 * np.eye(len(classes))[calls]) / 3
        return scores[:, classes.get_indexer(self.binding.get_class_labels(samples))]

    def _compute_scores(self, table: Any, class_count: int) -> Floats:
        """Return scores from 0 to 1, shape (samples, classes), in the order of `classes_`."""
        if hasattr(self.fitted, "predict_proba"):
            return np.asarray(self.fitted.predict_proba(table), dtype=np.float64)
        margins = np.asarray(self.fitted.decision_function(table), dtype=np.float64)
        if margins.ndim == 1:
            # The logistic function would round large margins to ties.
            return 0.5 + np.outer(np.arctan(margins) / np.pi, [-1, 1])
        if margins.shape[1] != class_count:
            raise StepError("it needs one score per class. Set decision_function_shape='ovr'.")
        return np.asarray(softmax(margins, axis=1))


class ClassifierAdapter(EstimatorAdapter, base.Model):
    """An estimator with `predict`, and with `predict_proba` or `decision_function`."""

    name = "classifier"

    def fit(self, samples: Samples, context: Context) -> _FittedClassifier:
        with isolate_estimator_call(context.seed):
            fitted = self.binding.fit_clone(samples, context.seed)
        return _FittedClassifier(self.binding, fitted, context.seed)
