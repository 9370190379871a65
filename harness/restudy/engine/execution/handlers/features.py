"""The handlers of the steps that change features or create columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from restudy.core.pipeline import Stage
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_fit import NO_INDICES, StepFit
from restudy.engine.execution.step_input import StepInput
from restudy.engine.state.execution_state import ExecutionState, FeatureRanking
from restudy.engine.state.partition import Partition
from restudy.stats.arrays import Ints, Texts
from restudy.steps.base import Learned, Transform
from restudy.steps.protocol import Node
from restudy.steps.stages import AnnotatorStage, SelectionStage, TransformStage


class _TransformFit(StepFit):
    def __init__(self, context: RunContext, node: Node, state: ExecutionState) -> None:
        super().__init__(context, node, state.get_fit_partition(node))
        self.output_scale = cast(Transform, node.step).output_scale(state.train.matrix.scale)

    def get_output_features(self) -> Texts:
        input_features = self.input.partition.matrix.features

        def get_changed_features() -> Texts | None:
            features = self.fitted.features
            is_unchanged = features is input_features or np.array_equal(features, input_features)
            return None if is_unchanged else np.asarray(features, dtype=object)

        changed_features = self.get_result("features", get_changed_features)
        return input_features if changed_features is None else changed_features

    def build_stage(self) -> Stage:
        return TransformStage(self.step, self.fitted, self.output_scale)


class _AnnotatorFit(StepFit):
    def build_stage(self) -> Stage:
        return AnnotatorStage(self.step, self.fitted, self.node.short_id)


@dataclass(frozen=True)
class _CompletedSelection:
    stage: SelectionStage

    def build_stage(self) -> Stage:
        return self.stage


def record_fit(state: ExecutionState, fit: StepFit) -> ExecutionState:
    """Return the state with the fit's access, if it reads rows, and with its report."""
    if fit.node.tags.learns:
        state = state.record_access(fit.node, fit.input.partition)
    return state.add_report(fit.node.id, fit.get_report)


def execute_transform(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Fit a Transform, and replace every partition's values by its output."""
    if not len(state.train.matrix.features) and not cast(Transform, node.step).adds_features:
        return state
    fit = _TransformFit(context, node, state)
    features, scale = fit.get_output_features(), fit.output_scale
    state = record_fit(state, fit)
    if node.tags.transductive:
        state = _record_transductive_accesses(state, fit)

    def transform_partition(partition: Partition) -> Partition:
        matrix = fit.apply_to(partition, features, scale)
        counts = matrix if scale == "counts" else partition.counts
        return replace(partition, matrix=matrix, counts=counts)

    return state.apply_stage(fit, transform_partition, model=None)


def _record_transductive_accesses(state: ExecutionState, fit: StepFit) -> ExecutionState:
    """Record each partition that has a group, such as a batch, which the fit did not see."""
    fitted_levels = {name: set(column) for name, column in fit.input.columns.items()}
    for partition in state.partitions.values():
        columns = StepInput(fit.context, fit.node, partition, includes_target=False).columns
        if not fitted_levels or any(set(columns[n]) - fitted_levels[n] for n in fitted_levels):
            state = state.record_access(fit.node, partition, "apply")
    return state


def execute_selector(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Fit a Selector, and restrict every partition to the selected features."""
    if not len(state.train.matrix.features):
        return select_features(context, node, state, NO_INDICES, 0)
    fit = StepFit(context, node, state.get_fit_partition(node))
    ranking, count = fit.get_result(
        "selection", lambda: (np.asarray(fit.fitted.ranking, dtype=np.int64), int(fit.fitted.count))
    )
    return select_features(context, node, record_fit(state, fit), ranking, count, fit.get_report)


def select_features(
    context: RunContext,
    node: Node,
    state: ExecutionState,
    ranking: Ints,
    count: int,
    build_report: Callable[[], Learned] = Learned,
) -> ExecutionState:
    """Keep the first `count` features of `ranking`, in their original order."""
    features = state.train.matrix.features
    selected_indices = ranking[: context.selection_sizes.get(node.id, count)]
    selected_features, column_indices = features[selected_indices], np.sort(selected_indices)
    is_filter = node.tags.leak == "preprocessing" and not node.tags.ranks_by_model

    def filters_counts(partition: Partition) -> bool:
        counts = partition.counts
        return is_filter and counts is not None and counts.key == partition.matrix.key

    def select_columns(partition: Partition) -> Partition:
        matrix = partition.matrix.take_columns(column_indices)
        return replace(
            partition,
            matrix=matrix,
            counts=matrix if filters_counts(partition) else partition.counts,
            before_selection=partition.before_selection
            or (None if is_filter else partition.matrix),
        )

    stage = SelectionStage(column_indices, any(map(filters_counts, state.partitions.values())))
    state = state.add_report(node.id, partial(_report_selection, build_report, selected_features))
    return state.apply_stage(
        _CompletedSelection(stage),
        select_columns,
        model=None,
        ranking=FeatureRanking(features, ranking),
        selected_features=state.selected_features if is_filter else selected_features,
        selection_sizes={**state.selection_sizes, node.id: len(selected_features)},
    )


def _report_selection(build_report: Callable[[], Learned], features: Texts) -> Learned:
    report = build_report()
    return replace(
        report, values={**report.values, "features": [*features], "count": len(features)}
    )


def execute_annotator(context: RunContext, node: Node, state: ExecutionState) -> ExecutionState:
    """Fit an Annotator, and add its column. Its access counts only once a step reads the column."""
    fit = _AnnotatorFit(context, node, state.get_fit_partition(node))
    column_name = node.short_id

    def add_column(partition: Partition) -> Partition:
        column = fit.apply_to(partition, np.array([column_name], dtype=object))
        return replace(partition, columns={**partition.columns, column_name: column})

    recorded = record_fit(state, fit)
    column_lineages = {**state.column_lineages, column_name: recorded.lineage}
    return recorded.apply_stage(
        fit, add_column, lineage=state.lineage, column_lineages=column_lineages
    )
