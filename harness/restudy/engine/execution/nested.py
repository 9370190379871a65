"""The engine's implementation of NestedExecutor, which records the lineage of every branch."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import cast, override

import numpy as np

from restudy.cache.keys import compute_key
from restudy.core.metrics.base import Metric
from restudy.core.pipeline import Stage
from restudy.core.prediction import Prediction
from restudy.engine.dataset.study_data import get_reference_checksums
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.handlers.features import select_features
from restudy.engine.execution.splitting import generate_splits
from restudy.engine.keys import compute_node_key, compute_step_key
from restudy.engine.state.execution_state import (
    INNER_PREFIX,
    PASSTHROUGH_PREFIX,
    ExecutionState,
    StageBuilder,
)
from restudy.engine.state.lineage import DataAccess
from restudy.engine.state.matrix import LazyMatrix, MatrixSource
from restudy.engine.state.partition import Partition
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.steps.base import Learned
from restudy.steps.composite.base import CompositeStage, CompositeStep
from restudy.steps.composite.executor import BranchResult, CandidateScorer, NestedExecutor
from restudy.steps.protocol import ALL, CV, TRAIN, Node, Protocol, walk_nodes

type BranchRunner = Callable[[RunContext, Protocol, ExecutionState], ExecutionState]


@dataclass(frozen=True)
class _ExecutedBranch(BranchResult):
    context: RunContext
    nodes: Protocol
    state: ExecutionState

    @property
    def features(self) -> Texts:
        return self.state.train.matrix.features

    @property
    def ranking(self) -> Texts:
        ranking = self.state.ranking
        return self.features if ranking is None else ranking.features[ranking.order]

    @property
    def resolved_protocol(self) -> Protocol:
        chosen = self.state.chosen_candidates
        return tuple(resolved for node in self.nodes for resolved in chosen.get(node.id, (node,)))

    def get_prediction(self, partition_name: str) -> Prediction:
        return self.context.get_prediction(self.state.partitions[partition_name])


@dataclass(frozen=True)
class _CompositeFit:
    step: CompositeStep
    branches: Mapping[str, tuple[StageBuilder, ...]]

    def build_stage(self) -> Stage:
        branches = {
            label: tuple(builder.build_stage() for builder in builders)
            for label, builders in self.branches.items()
        }
        return CompositeStage(self.step, branches)


class RecordingExecutor(NestedExecutor):
    """Runs the branches of `node` from `state`. `get_output_state` gives the result."""

    def __init__(
        self, context: RunContext, node: Node, state: ExecutionState, run_branch: BranchRunner
    ) -> None:
        self.node = node
        self._context, self._run_branch = context, run_branch
        self._input = self._output = state
        self._holdout_name = INNER_PREFIX + node.id
        self._branches: dict[str, _ExecutedBranch] = {}
        self._branch_accesses: list[DataAccess] = []
        self._candidate_accesses: list[DataAccess] = []
        self._scored_partitions: list[Partition] = []
        self._combines_branches = False
        self._build_report: Callable[[], Learned] | None = None

    @property
    @override
    def seed(self) -> int:
        return self._context.seed

    @property
    @override
    def is_dry_run(self) -> bool:
        return self._context.is_dry_run

    @property
    @override
    def features(self) -> Texts:
        return self._input.train.matrix.features

    @property
    @override
    def row_counts(self) -> Mapping[str, int]:
        return {name: len(partition) for name, partition in self._input.partitions.items()}

    @override
    def execute_branch(
        self, label: str, row_indices: Mapping[str, Ints] | None = None
    ) -> BranchResult:
        state, nodes = self._input, self.node.branches[label]
        if row_indices is not None:
            partitions = {name: state.partitions[name].take(i) for name, i in row_indices.items()}
            state = replace(state, partitions=partitions)
        result = self._execute_and_record(nodes, state)
        self._output = replace(
            self._output,
            reports={**self._output.reports, **result.reports},
            selection_sizes={**self._output.selection_sizes, **result.selection_sizes},
        )
        self._branches[label] = _ExecutedBranch(self._context, nodes, result)
        return self._branches[label]

    @override
    def predict_out_of_fold(self, nodes: Protocol) -> Prediction:
        target = self._context.dataset.target
        values = np.zeros((len(self._input.train), len(target.output_names)))
        for fold, holdout_indices in self._generate_folds(self._input):
            holdout = self._execute_and_record(nodes, fold).partitions[self._holdout_name]
            values[holdout_indices] = self._context.get_prediction(holdout).values
        return target.create_prediction(values)

    @override
    def run_search[T](
        self, scored_on: str, metric: Metric, search: Callable[[CandidateScorer], T]
    ) -> T:
        context, state = self._context, self._input
        if scored_on in (CV, ALL):
            names = state.resolve_partition_names([TRAIN if scored_on == CV else ALL])
            merged = state.merge_into_train(names)
            folds = [fold for fold, _ in self._generate_folds(merged)]
            scored_rows, holdout_name = merged.train, self._holdout_name
        else:
            # With `fit_on: all`, the held-out rows are already in the training partition.
            holdout_name = scored_on if scored_on in state.partitions else TRAIN
            scored_rows, folds = state.partitions[holdout_name], [state]
        self._scored_partitions.append(scored_rows)
        # A cached result has no lineage, so a search is either traced or cached.
        is_traced = self._may_read_other_partitions or context.is_dry_run

        def score_candidate(nodes: Protocol) -> float:
            results = [self._execute(nodes, fold) for fold in folds]
            scores = [
                context.score_partition(self.node, metric.name, result.partitions[holdout_name])
                for result in results
            ]
            if is_traced and results:
                self._candidate_accesses += self._find_external_accesses(results[0], scored_rows)
            defined_scores = [score for score in scores if not math.isnan(score)]
            return fmean(defined_scores) if defined_scores else math.nan

        if is_traced:
            return search(score_candidate)
        key = compute_key(
            compute_node_key(self.node),
            len(self._scored_partitions),
            context.compute_partition_key(state.train),
            context.compute_partition_key(scored_rows),
            context.seed,
            context.selection_sizes,
            get_reference_checksums(context.references, context.references),
        )
        return context.cache.get_or_compute(key, partial(search, score_candidate))

    @override
    def continue_with(self, nodes: Protocol) -> None:
        result = self._execute_and_record(nodes, self._input)
        chosen_candidates = {**result.chosen_candidates, self.node.id: nodes}
        self._output = replace(result, chosen_candidates=chosen_candidates)

    @override
    def select_features(self, ranking: Ints, count: int) -> None:
        self._output = select_features(self._context, self.node, self._output, ranking, count)

    @override
    def replace_features(
        self,
        feature_names: Sequence[str],
        training_values: Floats,
        combine: Callable[[Sequence[Prediction]], Floats],
    ) -> None:
        context, features = self._context, np.array(feature_names, dtype=object)

        def build_matrix(partition_name: str) -> LazyMatrix:
            if partition_name == TRAIN:
                return LazyMatrix.from_array(training_values, feature_names)
            inputs = [branch.state.partitions[partition_name] for branch in self._branches.values()]
            input_keys = [each.predictions and each.predictions.key for each in inputs]
            key = compute_key(compute_step_key(self.node.step), list(feature_names), input_keys)
            return LazyMatrix(
                MatrixSource(key, features, lambda: combine([*map(context.get_prediction, inputs)]))
            )

        partitions = {
            name: replace(partition, matrix=build_matrix(name), predictions=None)
            for name, partition in self._output.partitions.items()
        }
        self._output = replace(
            self._output, partitions=partitions, model=None, prediction_origin=None
        )
        self._combines_branches = True

    @override
    def set_prediction(
        self, partition_name: str, values: Floats, columns: Mapping[str, Texts]
    ) -> None:
        partition = self._output.partitions[partition_name]
        predictions = LazyMatrix.from_array(values, self._context.dataset.target.output_names)
        created = {name: LazyMatrix.from_array(texts, [name]) for name, texts in columns.items()}
        partition = replace(
            partition, predictions=predictions, columns={**partition.columns, **created}
        )
        selections = [
            branch.state.selected_features
            for branch in self._branches.values()
            if branch.state.selected_features is not None
        ]
        self._output = replace(
            self._output.with_partition(partition_name, partition),
            model=None,
            selected_features=np.unique(np.concatenate(selections)) if selections else None,
        )
        self._combines_branches = True

    @override
    def set_report(self, build_report: Callable[[], Learned]) -> None:
        self._build_report = build_report

    def get_output_state(self) -> ExecutionState:
        """Return the state after the composite step, with its lineage.

        An access within the step's own training rows counts as the composite step's, and any
        other remains the nested step's.
        """
        node, state = self.node, self._input
        external_accesses = {
            (access.step_id, access.route, access.split_paths): access
            for access in (*self._branch_accesses, *self._candidate_accesses)
            if not access.is_internal_to(state.train)
        }
        output = replace(self._output, lineage=(*state.lineage, *external_accesses.values()))
        for partition in (state.train, *self._scored_partitions):
            output = output.record_access(node, partition)
        if self._combines_branches:
            branches = {
                label: branch.state.stages[len(state.stages) :]
                for label, branch in self._branches.items()
            }
            fit = _CompositeFit(cast(CompositeStep, node.step), branches)
            output = replace(output, stages=(*output.stages, fit))
        if node.tags.predicts:
            output = replace(output, prediction_origin=(state, node))
        return output.add_report(
            node.id, self._build_report or output.reports.get(node.id, Learned)
        )

    @cached_property
    def _may_read_other_partitions(self) -> bool:
        """Whether a nested step may access rows outside the training partition."""
        nested = walk_nodes(node for branch in self.node.branches.values() for node in branch)
        return any(
            node.fit_on or node.chosen_on or node.tags.reads_holdout or node.may_be_transductive
            for node in nested
        )

    def _generate_folds(self, state: ExecutionState) -> Iterator[tuple[ExecutionState, Ints]]:
        if not self._may_read_other_partitions:
            if self._context.is_dry_run:
                return iter(())  # The folds could add nothing to the lineage.
            state = replace(state, partitions={TRAIN: state.train})
        return generate_splits(self._context, self.node, state, self._holdout_name)

    def _execute(self, nodes: Protocol, state: ExecutionState) -> ExecutionState:
        """Return the state after `nodes`, on the rows of `state`, whatever they split or copied."""
        output_names = {name: name for name in state.partitions}
        if any(node.tags.role in ("resample", "split") for node in nodes):
            output_names[TRAIN] = PASSTHROUGH_PREFIX + self.node.id
            state = state.with_partition(output_names[TRAIN], state.train)
        result = self._run_branch(self._context, nodes, state)
        partitions = {name: result.partitions[source] for name, source in output_names.items()}
        return replace(result, partitions=partitions)

    def _execute_and_record(self, nodes: Protocol, state: ExecutionState) -> ExecutionState:
        result = self._execute(nodes, state)
        self._branch_accesses += self._find_external_accesses(result, self._input.train)
        return result

    def _find_external_accesses(self, result: ExecutionState, rows: Partition) -> list[DataAccess]:
        new_accesses = result.lineage[len(self._input.lineage) :]
        return [access for access in new_accesses if not access.is_internal_to(rows)]
