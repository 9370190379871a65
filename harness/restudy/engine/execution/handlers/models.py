"""The handlers of models, and of the steps that read a fitted model."""

from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from restudy.cache.keys import compute_key
from restudy.core.pipeline import Stage
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.handlers.features import record_fit, select_features
from restudy.engine.execution.step_fit import StepFit
from restudy.engine.execution.step_input import StepInput
from restudy.engine.state.execution_state import ExecutionState, ModelSource
from restudy.engine.state.partition import Partition
from restudy.errors import StepError
from restudy.stats.arrays import Floats
from restudy.steps.base import Context, FittedModel, Learned, Samples
from restudy.steps.models.fallback import fit_with_fallback
from restudy.steps.protocol import TEST, Node, wrap_step_errors
from restudy.steps.selection.importance import TopImportant
from restudy.steps.stages import ModelStage


class _ModelFit(StepFit):
    def call_step(self, step: Any, samples: Samples, step_context: Context) -> Any:
        if self.node.tags.learns and self.input.target is not None:
            return fit_with_fallback(self.input.target, step, samples, step_context)
        return step.fit(samples, step_context)

    def get_applicable(self) -> Any:
        return self.get_model()

    def get_model(self) -> FittedModel:
        model: FittedModel = self.fitted
        if self.node.fit_as and not self.context.is_dry_run:
            return model.narrowed(cast(Any, self.node.step))
        return model

    def build_stage(self) -> Stage:
        return ModelStage(self.node.step, self.get_model())


class _ExplainerFit(StepFit):
    def __init__(self, context: RunContext, node: Node, state: ExecutionState) -> None:
        super().__init__(context, node, state.train)
        self._model, self._model_key = _get_preceding_model(node, state)
        holdout = state.partitions.get(TEST, state.train)
        self._holdout = StepInput(context, node, holdout, includes_target=False)
        # The explainer applies the model, which reads its own columns.
        self._model_columns = replace(self._holdout, node=self._model.node).columns

    @cached_property
    def key(self) -> str:
        columns = self._model_columns.values()
        return compute_key(super().key, self._model_key, self._holdout.key, *columns)

    def call_step(self, step: Any, samples: Samples, step_context: Context) -> Any:
        holdout = self._holdout.build_samples()
        holdout = replace(holdout, columns={**self._model_columns, **holdout.columns})
        return step.explain(self._model.get_model(), samples, holdout, step_context)


def execute_model(
    context: RunContext, node: Node, state: ExecutionState, fit_rows: Partition | None = None
) -> ExecutionState:
    """Fit a Model or a Calibrator, on `fit_rows` if given, and predict for every partition."""
    fit = _ModelFit(context, node, state.get_fit_partition(node) if fit_rows is None else fit_rows)
    output_names = np.array(context.dataset.target.output_names, dtype=object)

    def predict_partition(partition: Partition) -> Partition:
        return replace(partition, predictions=fit.apply_to(partition, output_names))

    recorded = record_fit(state, fit)
    if node.tags.role == "calibrate":
        return recorded.apply_stage(fit, predict_partition, model=None, prediction_origin=None)
    return recorded.apply_stage(fit, predict_partition, model=fit, prediction_origin=(state, node))


def execute_top_important(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Select the features that the preceding model finds most important."""
    model, model_key = _get_preceding_model(node, state)

    def compute_importances() -> Floats:
        with wrap_step_errors(node):
            return model.get_model().importances()

    key = compute_key(model_key, "importances")
    ranking = np.argsort(-context.cache.get_or_compute(key, compute_importances), kind="stable")
    return select_features(context, node, state, ranking, cast(TopImportant, node.step).k)


def execute_explainer(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Add an Explainer's report on the preceding model."""

    def build_report() -> Learned:
        return _ExplainerFit(context, node, state).get_report()

    return state.add_report(node.id, build_report)


def _get_preceding_model(node: Node, state: ExecutionState) -> tuple[ModelSource, str]:
    """Return the model, and a key that identifies its fit."""
    if state.model is None or state.train.predictions is None:
        with wrap_step_errors(node):
            raise StepError("it must directly follow a single model.")
    return state.model, state.train.predictions.source.key
