"""An executed protocol, from which scores, overlaps and the fitted pipeline are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from restudy.core.folds import ScoredFold
from restudy.core.metrics.registry import get_metric
from restudy.core.pipeline import FittedPipeline
from restudy.core.reference import ResultReference
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.executor import execute_protocol
from restudy.engine.execution.step_fit import NO_INDICES
from restudy.engine.input_lineage import find_input_overlaps
from restudy.engine.state.execution_state import ExecutionState
from restudy.engine.state.lineage import TrainTestOverlap, find_overlaps
from restudy.engine.state.partition import Partition, merge_partitions
from restudy.stats.arrays import Floats
from restudy.steps.protocol import ALL, CV, TEST, TRAIN, Node, Protocol


@dataclass(frozen=True, eq=False)
class ProtocolRun:
    """A protocol with the final state of each of its folds."""

    context: RunContext
    nodes: Protocol
    states: list[ExecutionState]

    @classmethod
    def execute(cls, context: RunContext, nodes: Protocol) -> ProtocolRun:
        """Execute `nodes` in `context`."""
        return cls(context, nodes, execute_protocol(context, nodes))

    def get_scored_folds(self, partition_name: str, subgroup: str = "") -> list[ScoredFold]:
        """Return each fold's predictions for a partition, or for one subgroup of it."""
        return [
            self._score_rows(merge_partitions([state.partitions[name] for name in names]), subgroup)
            for state, names in self._find_scored_partitions(partition_name)
        ]

    def compute_score(
        self,
        score: ResultReference,
        folds: Sequence[ScoredFold],
        fold_weights: Sequence[Floats] | None = None,
    ) -> Floats:
        """Return the metric of `score` over `folds`, one value per row of the weights."""
        metric = get_metric(score.key, self.context.dataset.target.kind)
        return metric.compute_over_folds(folds, fold_weights, self._count_folds(score.partition))

    def find_overlaps(self, partition_name: str) -> Iterator[TrainTestOverlap]:
        """Yield the accesses that included a patient scored in the partition, for every fold.

        The last step's id stands for the rows that this step reads.
        """
        if partition_name == self.nodes[-1].id:
            splitter_id = (self._find_splitter(TEST) or self.nodes[-1]).id
            for state in self.states:
                yield from find_input_overlaps(self.context, self.nodes, state, splitter_id)
            return
        model = next(node for node in self.nodes if node.tags.predicts)
        splitter = self._find_splitter(partition_name)
        for state, names in self._find_scored_partitions(partition_name):
            is_supervised = any(a.uses_labels and a.route == "fit" for a in state.lineage)
            for name in names:
                scored = state.partitions[name]
                if name == TRAIN and is_supervised:
                    sample_indices = np.unique(scored.sample_indices)
                    yield TrainTestOverlap("no_holdout", model.id, "scoring", True, sample_indices)
                else:
                    splitter_id = splitter.id if splitter and name in (TEST, CV) else partition_name
                    patients = self.context.dataset.patients
                    yield from find_overlaps(scored, state.lineage, patients, splitter_id)

    def build_pipeline(self, state_index: int = 0) -> FittedPipeline:
        """Return the fitted steps of one of `states`, which reproduce its held-out predictions."""
        dataset = self.context.dataset
        stages = tuple(builder.build_stage() for builder in self.states[state_index].stages)
        matrix = dataset.matrices[0]
        return FittedPipeline(
            matrix.features, matrix.scale, dataset.target.take(NO_INDICES), stages
        )

    def _score_rows(self, partition: Partition, subgroup: str) -> ScoredFold:
        sample_indices = partition.sample_indices
        prediction = self.context.get_prediction(partition)
        if subgroup:
            rows = np.flatnonzero(self.context.dataset.get_subgroup_mask(subgroup, sample_indices))
            sample_indices, prediction = sample_indices[rows], prediction.take(rows)
        target = self.context.dataset.target.take(sample_indices)
        return ScoredFold(sample_indices, target, prediction)

    def _find_splitter(self, partition_name: str) -> Node | None:
        holdout = CV if partition_name == CV else TEST
        return next((node for node in self.nodes if node.tags.holdout == holdout), None)

    def _count_folds(self, partition_name: str) -> int:
        """Return the number of folds that cover the partition's samples once."""
        splitter = self._find_splitter(partition_name)
        if splitter is None or partition_name not in (CV, TEST, ALL):
            return 1
        if getattr(splitter.step, "keep", "") == "best":
            return 1  # Only the chosen fold is scored.
        return getattr(splitter.step, "fold_count", None) or 1

    def _find_scored_partitions(
        self, partition_name: str
    ) -> Iterator[tuple[ExecutionState, list[str]]]:
        """Yield each state that scores `partition_name`, with the partitions that it stands for."""
        for state in self.states:
            if (CV in state.partitions) != (partition_name == CV):
                continue
            if partition_name in (TEST, ALL) and TEST not in state.partitions:
                yield state, [TRAIN]
            elif partition_name == ALL:
                yield state, [TEST] if self._count_folds(ALL) > 1 else [TRAIN, TEST]
            else:
                yield state, [partition_name]
