"""The state of a protocol after some of its steps."""

import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from restudy.core.pipeline import Stage
from restudy.engine.state.lineage import DataAccess, Lineage, Route
from restudy.engine.state.partition import Partition, merge_partitions
from restudy.results import LeakKind
from restudy.stats.arrays import Ints, Texts
from restudy.steps.base import FittedModel, Learned
from restudy.steps.protocol import ALL, EXTERNAL, TRAIN, Node, Protocol

INNER_PREFIX = "inner "
"""Starts the name of a partition that a composite step holds out of its own training rows."""
PASSTHROUGH_PREFIX = "~"
"""Starts the name of a partition that passes through a branch, and that no step is fitted on."""


class StageBuilder(typing.Protocol):
    """An executed step that can give its stage. That fits it, if only cached results were used."""

    def build_stage(self) -> Stage:
        """Return the fitted step as a stage of a FittedPipeline."""


class ModelSource(typing.Protocol):
    """An executed model step."""

    node: Node

    def get_model(self) -> FittedModel:
        """Return the fitted model."""


@dataclass(frozen=True, eq=False)
class FeatureRanking:
    """The input features of a selection, and their indices from best to worst."""

    features: Texts
    order: Ints


@dataclass(frozen=True, eq=False)
class ExecutionState:
    """The partitions with their current values, and what the steps so far accessed and learned."""

    partitions: Mapping[str, Partition]
    external_names: tuple[str, ...] = ()
    lineage: Lineage = ()
    """Every access upstream of the values and predictions."""
    column_lineages: Mapping[str, Lineage] = field(default_factory=dict)
    """By created column, the accesses that join `lineage` when a step reads it."""
    stages: tuple[StageBuilder, ...] = ()
    """The steps that a new sample would pass through, in order."""
    reports: Mapping[str, Callable[[], Learned]] = field(default_factory=dict)
    """By step id, a function that builds the step's report."""
    model: ModelSource | None = None
    """The single model that made the predictions, while the features are still its input."""
    prediction_origin: tuple[ExecutionState, Node] | None = None
    """The step that made the predictions, with the state before it."""
    ranking: FeatureRanking | None = None
    """The last selection's."""
    selection_sizes: Mapping[str, int] = field(default_factory=dict)
    """By step id, the number of features that a selection returned."""
    selected_features: Texts | None = None
    """The result of the last selection other than an unsupervised filter, best first."""
    chosen_candidates: Mapping[str, Protocol] = field(default_factory=dict)
    """By step id, the protocol that a search chose."""
    is_outcome_column: Callable[[str], bool] = lambda name: False
    """Whether a characteristic holds the outcome, so that a fit which reads it uses labels."""

    @property
    def train(self) -> Partition:
        """The training partition."""
        return self.partitions[TRAIN]

    def resolve_partition_names(self, fit_on: Iterable[str]) -> list[str]:
        """Return the partitions that `fit_on` names. One not held out yet is still in `train`."""
        valid_names = (*self.partitions, ALL, EXTERNAL)
        requested = {name if name in valid_names else TRAIN for name in fit_on} or {TRAIN}
        if requested == {EXTERNAL} and self.partitions.keys().isdisjoint(self.external_names):
            return [TRAIN]

        def is_requested(name: str) -> bool:
            group = EXTERNAL if name in self.external_names else ALL
            in_group = group in requested and not name.startswith(PASSTHROUGH_PREFIX)
            return in_group or name in requested

        return list(filter(is_requested, self.partitions))

    def get_fit_partition(self, node: Node) -> Partition:
        """Return the rows that `node` is fitted on."""
        names = self.resolve_partition_names(node.fit_on)
        return merge_partitions([self.partitions[name] for name in names], node.without_copies)

    def merge_into_train(
        self, names: Iterable[str], without_copies: bool = False
    ) -> ExecutionState:
        """Return the state with the partitions `names` merged into the training partition."""
        merged = {name: self.partitions[name] for name in names}
        others = {name: other for name, other in self.partitions.items() if name not in merged}
        train = merge_partitions([*merged.values()], without_copies)
        return self._replace(partitions={TRAIN: train, **others})

    def apply_stage(
        self, stage: StageBuilder, function: Callable[[Partition], Partition], **changes: Any
    ) -> ExecutionState:
        """Return the state with `stage` appended, and its `function` applied to every partition.

        `changes` are further fields to replace.
        """
        partitions = {name: function(partition) for name, partition in self.partitions.items()}
        return self._replace(partitions=partitions, stages=(*self.stages, stage), **changes)

    def with_partition(self, name: str, partition: Partition) -> ExecutionState:
        """Return the state with the partition `name` added or replaced."""
        return self._replace(partitions={**self.partitions, name: partition})

    def add_report(self, step_id: str, build_report: Callable[[], Learned]) -> ExecutionState:
        """Return the state with a step's report, which is built only if something reads it."""
        return self._replace(reports={**self.reports, step_id: build_report})

    def record_access(
        self, node: Node, partition: Partition, route: Route = "fit", kind: LeakKind | None = None
    ) -> ExecutionState:
        """Return the state with an access by `node` to `partition`.

        `kind` marks a choice made on the labels, in place of the step's own kind of leak.
        """
        uses_labels = route != "apply" and (
            node.tags.uses_labels
            or kind is not None
            or any(map(self.is_outcome_column, node.input_columns - partition.columns.keys()))
        )
        access = DataAccess(
            node.id,
            kind or node.tags.leak,
            route,
            uses_labels,
            partition.sample_indices,
            partition.split_paths,
        )
        return self._replace(lineage=(*self.lineage, access))

    def _replace(self, **changes: Any) -> ExecutionState:
        # This runs several times per step and fold, and `dataclasses.replace` is slower.
        return ExecutionState(**(vars(self) | changes))
