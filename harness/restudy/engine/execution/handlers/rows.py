"""The handlers of the steps that change the training rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_fit import NO_INDICES, StepFit
from restudy.engine.state.execution_state import ExecutionState
from restudy.engine.state.matrix import LazyMatrix, MatrixSource
from restudy.engine.state.partition import Partition
from restudy.errors import StepError
from restudy.steps.base import Context, Learned, Samples
from restudy.steps.preprocessing.resampling import Upsample
from restudy.steps.protocol import TRAIN, Node, wrap_step_errors


class _ResamplerFit(StepFit):
    def call_step(self, step: Any, samples: Samples, step_context: Context) -> Any:
        return step.resample(samples, step_context)


class _SynthesiserFit(StepFit):
    def call_step(self, step: Any, samples: Samples, step_context: Context) -> Any:
        return step.synthesise(samples, step_context)


def execute_resampler(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Replace the training rows by those that a Resampler draws."""
    without_values = replace(state.train, matrix=state.train.matrix.take_columns(NO_INDICES))
    row_indices = np.asarray(_ResamplerFit(context, node, without_values).fitted, dtype=np.int64)
    train = state.train.resample(row_indices)
    counts = {f"count.{name}": n for name, n in context.get_target(train).count_strata().items()}
    report = partial(Learned, {"samples": len(train), **counts})
    return _replace_training_rows(node, state, train).add_report(node.id, report)


def execute_synthesiser(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Replace the training rows by those that a Synthesiser creates."""
    matrix = state.train.matrix
    if context.is_dry_run or not len(matrix.features):
        # There are no values to interpolate, and copies have the same lineage.
        return execute_resampler(context, node.with_step(Upsample()), state)
    fit = _SynthesiserFit(context, node, state.train)
    parent_indices, values = fit.get_result("rows", lambda: list(fit.fitted))
    order = np.argsort(state.train.sample_indices[parent_indices], kind="stable")
    scale = "linear" if matrix.scale == "counts" else matrix.scale
    source = MatrixSource(fit.key + "rows", matrix.features, lambda: values[order], scale)
    resampled = state.train.resample(parent_indices[order])
    return _replace_training_rows(
        node, state, replace(resampled, matrix=LazyMatrix(source), counts=None)
    )


def _replace_training_rows(node: Node, state: ExecutionState, train: Partition) -> ExecutionState:
    state = state.record_access(node, state.train).with_partition(TRAIN, train)
    return replace(state, prediction_origin=None)


def execute_drop_shared(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Drop the training rows of every patient who is also in an external cohort."""
    external_patients = context.patients[context.dataset.cohort_indices > 0]
    is_shared = np.isin(context.patients[state.train.sample_indices], external_patients)
    train = state.train.take(np.flatnonzero(~is_shared))
    if not context.get_target(train).is_learnable:
        with wrap_step_errors(node):
            raise StepError("too few patients are in the training cohort alone.")
    report = partial(Learned, {"count": int(is_shared.sum())})
    return state.with_partition(TRAIN, train).add_report(node.id, report)
