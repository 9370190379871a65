"""The accesses upstream of one step's input that included the patients which that step reads."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, takewhile

import numpy as np

from restudy.core.prediction import PREDICTION_COLUMNS
from restudy.engine.execution.context import RunContext
from restudy.engine.state.execution_state import ExecutionState
from restudy.engine.state.lineage import DataAccess, TrainTestOverlap, find_overlaps
from restudy.errors import SpecError
from restudy.steps.protocol import Node, Protocol, walk_nodes


def find_input_overlaps(
    context: RunContext, nodes: Protocol, state: ExecutionState, splitter_id: str
) -> Iterator[TrainTestOverlap]:
    """Yield the overlaps with the rows of the last of `nodes`, given the `state` after it.

    Only accesses that used labels count: without them, a step cannot create an association.
    """
    node = nodes[-1]
    rows = state.get_fit_partition(node)
    if node.subgroup:
        with suppress(SpecError):  # Placeholder cohorts have no subgroups.
            mask = context.dataset.get_subgroup_mask(node.subgroup, rows.sample_indices)
            rows = rows.take(np.flatnonzero(mask))
    copier_ids = {each.id for each in walk_nodes(nodes) if each.tags.copies_rows}
    # Copies bias a test of any input, and dropping rows by their outcome biases none.
    accesses = [access for access in state.lineage if access.step_id in copier_ids]
    accesses += [
        access
        for access in _list_input_accesses(nodes, state)
        if access.uses_labels and access.kind != "resampling"
    ]
    return find_overlaps(rows, accesses, context.dataset.patients, splitter_id)


def list_created_columns(node: Node, state: ExecutionState) -> list[str]:
    """Return the columns that `node` reads and that earlier steps computed."""
    train = state.train
    created = {*train.columns, *(PREDICTION_COLUMNS if train.predictions else ())}
    return sorted(node.input_columns & created)


def find_prediction_only_ids(nodes: Protocol) -> set[str]:
    """Return the ids of the steps that make predictions and leave the features unchanged."""

    def changes_features(node: Node) -> bool:
        # A search continues with its best candidate, and another composite step does not.
        return node.tags.leak == "model_choice" and any(
            nested.tags.role in ("transform", "select") or nested.tags.stacks_predictions
            for nested in walk_nodes([node])
        )

    ranking_ids = {model.id for model, later in pairwise(nodes) if later.tags.ranks_by_model}
    return {
        node.id
        for node in nodes
        if node.tags.predicts and node.id not in ranking_ids and not changes_features(node)
    }


def _list_input_accesses(nodes: Protocol, state: ExecutionState) -> list[DataAccess]:
    *earlier_nodes, node = nodes
    own_ids = node.step_ids
    # The choice of a step's own settings on these patients is upstream of its statistics.
    upstream = [a for a in state.lineage if a.step_id not in own_ids or a.route == "history"]
    column_names = list_created_columns(node, state)
    accesses = [a for name in column_names for a in state.column_lineages.get(name, upstream)]
    if node.tags.requires_model:
        return [*accesses, *upstream]
    if not node.tags.reads_features:
        return accesses
    if node.features == "all" and state.train.before_selection:
        unselected = takewhile(lambda earlier: not _is_selection(earlier), earlier_nodes)
        step_ids = {step_id for earlier in unselected for step_id in earlier.step_ids}
        upstream = [access for access in upstream if access.step_id in step_ids]
    model_ids = find_prediction_only_ids(nodes[:-1])
    return [*accesses, *(access for access in upstream if access.step_id not in model_ids)]


def _is_selection(node: Node) -> bool:
    """Return whether `features: all` undoes `node` or a step nested in it."""
    return any(
        each.tags.role == "select" and (each.tags.leak == "selection" or each.tags.ranks_by_model)
        for each in walk_nodes([node])
    )
