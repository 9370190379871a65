"""Executes a protocol, step by step, to one final state per fold."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from statistics import fmean
from typing import cast

from restudy.core.metrics.registry import get_metric
from restudy.core.target import describe_targets
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.handlers import descriptions, features, models, rows
from restudy.engine.execution.handlers.shared_features import execute_shared_features
from restudy.engine.execution.nested import RecordingExecutor
from restudy.engine.execution.splitting import generate_splits
from restudy.engine.state.execution_state import INNER_PREFIX, ExecutionState
from restudy.engine.state.matrix import LazyMatrix
from restudy.engine.state.partition import extract_partition
from restudy.errors import StepError
from restudy.results import Value
from restudy.steps import base
from restudy.steps.composite.base import CompositeStep
from restudy.steps.composite.splitters import PATIENT, CrossValidate, Split
from restudy.steps.preprocessing.shared_patients import DropShared
from restudy.steps.protocol import CV, OUT_OF_FOLD, TEST, TRAIN, Node, Protocol, wrap_step_errors
from restudy.steps.selection.importance import TopImportant
from restudy.steps.selection.named_features import SharedFeatures

type StepHandler = Callable[[RunContext, Node, ExecutionState], ExecutionState]


def execute_protocol(context: RunContext, nodes: Protocol) -> list[ExecutionState]:
    """Execute `nodes` on the dataset, and return the final state of each fold.

    Values are lazy: most steps are fitted only when a prediction or a report is read.
    """
    dataset = context.dataset
    train, *external = map(dataset.get_cohort_partition, dataset.cohort_names)
    partitions = {TRAIN: train, **dict(zip(dataset.external_names, external, strict=True))}
    state = ExecutionState(
        partitions, dataset.external_names, is_outcome_column=dataset.is_outcome_column
    )
    return _execute_nodes(context, nodes, state, is_nested=False)


def _execute_nodes(
    context: RunContext, nodes: Protocol, state: ExecutionState, is_nested: bool
) -> list[ExecutionState]:
    for index, node in enumerate(nodes):
        state = _record_indirect_accesses(context, node, state)
        if node.tags.holdout:
            execute_rest = partial(_execute_nodes, context, nodes[index + 1 :], is_nested=is_nested)
            if node.tags.holdout == TEST:
                holdout_name = INNER_PREFIX + node.id if is_nested else TEST
                return _execute_split(context, node, state, holdout_name, execute_rest)
            splits = generate_splits(context, node, state, CV) if context.cross_validates else ()
            initial_states = [state, *(fold for fold, _ in splits)]
            return [final for initial in initial_states for final in execute_rest(initial)]
        if node.fit_on == (OUT_OF_FOLD,):
            state = _calibrate_out_of_fold(context, node, state)
        else:
            state = _get_handler(type(node.step))(context, node, state)
    return [state]


def execute_branch(context: RunContext, nodes: Protocol, state: ExecutionState) -> ExecutionState:
    """Execute `nodes` from `state` as a branch, and return the one final state."""
    (final_state,) = _execute_nodes(context, nodes, state, is_nested=True)
    return final_state


def _record_indirect_accesses(
    context: RunContext, node: Node, state: ExecutionState
) -> ExecutionState:
    """Add the lineage of each created column in `node.input_columns`, and of `node.chosen_on`."""
    if node.tags.role == "describe":
        return state
    # A search does not trace every candidate, so the columns of its branches count here.
    for column_name in sorted(node.input_columns):
        column_lineage = state.column_lineages.get(column_name, ())
        new_accesses = [access for access in column_lineage if access not in state.lineage]
        state = replace(state, lineage=(*state.lineage, *new_accesses))
    if node.chosen_on:
        # A variant of the training cohort replaces it under another name.
        is_external = node.chosen_on in state.external_names
        cohort_name = node.chosen_on if is_external else context.dataset.cohort_names[0]
        cohort = context.dataset.get_cohort_partition(cohort_name)
        selects = node.tags.leak == "selection"
        state = state.record_access(
            node, cohort, "history", "selection" if selects else "model_choice"
        )
    return state


def _execute_split(
    context: RunContext,
    node: Node,
    state: ExecutionState,
    holdout_name: str,
    execute_rest: Callable[[ExecutionState], list[ExecutionState]],
) -> list[ExecutionState]:
    step = cast(Split, node.step)
    folds = [fold for fold, _ in generate_splits(context, node, state, holdout_name)]
    states_by_fold = [execute_rest(fold) for fold in folds]
    final_states = [final for states in states_by_fold for final in states]
    reported_index = 0
    values: dict[str, Value] = {}
    if step.keep == "best" and len(folds) > 1:
        scores = [
            context.score_partition(node, step.metric, states[0].partitions[holdout_name])
            for states in states_by_fold
        ]
        reported_index = get_metric(step.metric).find_best_index(scores)
        values = {
            "best": scores[reported_index],
            "mean": fmean(scores),
            "chosen": reported_index + 1,
        }
        final_states = [
            final.record_access(node, state.train, kind="model_choice")
            for final in states_by_fold[reported_index]
        ]
    reported = folds[reported_index]
    values |= {"train": len(reported.train), "test": len(reported.partitions[holdout_name])}
    return [final.add_report(node.id, partial(base.Learned, values)) for final in final_states]


def _calibrate_out_of_fold(
    context: RunContext, node: Node, state: ExecutionState
) -> ExecutionState:
    """Fit a calibrator on out-of-fold predictions, since in-sample ones are overconfident."""
    if state.prediction_origin is None:
        with wrap_step_errors(node):
            raise StepError("`fit_on: out_of_fold` must directly follow a model.")
    model_input, model_node = state.prediction_origin
    folds_node = Node(node.id, CrossValidate(together=PATIENT), branches={"": (model_node,)})
    executor = RecordingExecutor(context, folds_node, model_input, execute_branch)
    prediction = executor.predict_out_of_fold((model_node,))
    predictions = LazyMatrix.from_array(prediction.values, context.dataset.target.output_names)
    return models.execute_model(context, node, state, replace(state.train, predictions=predictions))


def _execute_composite(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Run a composite step with the partitions that `fit_on` names as its training partition."""
    fit_names = state.resolve_partition_names(node.fit_on)
    is_merged = fit_names != [TRAIN] or node.without_copies
    step_input = state.merge_into_train(fit_names, node.without_copies) if is_merged else state
    executor = RecordingExecutor(context, node, step_input, execute_branch)
    with wrap_step_errors(node):
        if (target_kind := context.dataset.target.kind) not in node.tags.targets:
            raise StepError(
                f"it needs {describe_targets(node.tags.targets)}, and the outcome has "
                f"{target_kind.description}."
            )
        cast(CompositeStep, node.step).execute(executor)
    output = executor.get_output_state()
    if not is_merged:
        return output
    partitions = {
        name: extract_partition(output.train, partition, node.without_copies)
        if name in fit_names
        else output.partitions[name]
        for name, partition in state.partitions.items()
    }
    prediction_origin = output.prediction_origin and (state, node)
    return replace(output, partitions=partitions, prediction_origin=prediction_origin)


_HANDLERS: dict[type[base.Step], StepHandler] = {
    base.Transform: features.execute_transform,
    base.Selector: features.execute_selector,
    SharedFeatures: execute_shared_features,
    base.Annotator: features.execute_annotator,
    base.Model: models.execute_model,
    base.Explainer: models.execute_explainer,
    TopImportant: models.execute_top_important,
    base.Resampler: rows.execute_resampler,
    base.Synthesiser: rows.execute_synthesiser,
    DropShared: rows.execute_drop_shared,
    base.Describer: descriptions.execute_describer,
    CompositeStep: _execute_composite,
}


@cache
def _get_handler(step_type: type[base.Step]) -> StepHandler:
    for base_type in step_type.__mro__:
        if base_type in _HANDLERS:
            return _HANDLERS[base_type]
    raise StepError(f"the step '{step_type.name}' subclasses no role in restudy.steps.base.")
