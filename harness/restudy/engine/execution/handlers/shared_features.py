"""Keeps the filled features of an external cohort out of fits and descriptions."""

from dataclasses import replace

import numpy as np

from restudy.engine.execution.context import RunContext
from restudy.engine.execution.handlers.features import select_features
from restudy.engine.state.execution_state import ExecutionState
from restudy.engine.state.partition import Partition
from restudy.stats.arrays import Ints, Texts
from restudy.steps.protocol import Node


def execute_shared_features(
    context: RunContext, node: Node, state: ExecutionState
) -> ExecutionState:
    """Restrict every partition to the features that no external cohort lacks."""
    missing = frozenset().union(*context.dataset.missing_features.values())
    indices = _find_other_features(state.train.matrix.features, missing)
    return select_features(context, node, state, indices, len(indices))


def drop_missing_features(context: RunContext, partition: Partition) -> Partition:
    """Return `partition` without the features that the cohort of any of its rows lacks."""
    dataset = context.dataset
    cohort_indices = np.unique(dataset.cohort_indices[partition.sample_indices])
    missing = frozenset().union(
        *(dataset.missing_features.get(dataset.cohort_names[i], ()) for i in cohort_indices)
    )
    if not missing:
        return partition
    indices = _find_other_features(partition.matrix.features, missing)
    return replace(partition, matrix=partition.matrix.take_columns(indices))


def _find_other_features(features: Texts, excluded_names: frozenset[str]) -> Ints:
    return np.flatnonzero([name not in excluded_names for name in features])
