"""Divides the training partition as a Splitter specifies."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import cast

import numpy as np

from restudy.cache.keys import compute_key
from restudy.core.folds import rebalance_training_masks, requires_pooling
from restudy.core.seeds import derive_rng
from restudy.engine.execution.context import RunContext
from restudy.engine.keys import compute_step_key
from restudy.engine.state.execution_state import INNER_PREFIX, ExecutionState
from restudy.stats.arrays import Bools, Ints
from restudy.steps.composite.splitters import SplitRows, Splitter
from restudy.steps.protocol import TRAIN, Node, wrap_step_errors


def generate_splits(
    context: RunContext, node: Node, state: ExecutionState, holdout_name: str
) -> Iterator[tuple[ExecutionState, Ints]]:
    """Split `state.train`, and yield `(fold_state, holdout_indices)` for each fold."""
    # Inner folds lie within the composite step's own rows, so one has the lineage of all.
    fold_limit = 1 if context.is_dry_run and holdout_name.startswith(INNER_PREFIX) else None
    with wrap_step_errors(node):
        masks = _get_holdout_masks(context, node, state, fold_limit)
    training_masks = _get_training_masks(context, node, state, masks, holdout_name)
    for fold_index, (mask, training_mask) in enumerate(zip(masks, training_masks, strict=True)):
        holdout_indices = np.flatnonzero(mask)
        row_indices = {TRAIN: np.flatnonzero(training_mask), holdout_name: holdout_indices}
        yield divide_training_rows(state, row_indices, f"{node.id} {fold_index}"), holdout_indices


def divide_training_rows(
    state: ExecutionState, row_indices: Mapping[str, Ints], split_name: str
) -> ExecutionState:
    """Give each named partition its `row_indices` of `state.train`, and extend its split path."""
    partitions = {
        name: state.train.take(indices, f"{split_name} {'in' if name == TRAIN else 'out'}")
        for name, indices in row_indices.items()
    }
    return replace(state, partitions={**state.partitions, **partitions}, prediction_origin=None)


def _get_training_masks(
    context: RunContext, node: Node, state: ExecutionState, masks: list[Bools], holdout_name: str
) -> list[Bools]:
    training_masks = [~mask for mask in masks]
    if context.rebalances_folds and not holdout_name.startswith(INNER_PREFIX):
        target = context.get_target(state.train)
        if requires_pooling(target, masks):
            context.rebalanced_step_ids.add(node.id)
            rng = derive_rng(context.seed, node.id, "rebalance")
            return rebalance_training_masks(target, training_masks, rng)
    return training_masks


def _get_holdout_masks(
    context: RunContext, node: Node, state: ExecutionState, fold_limit: int | None
) -> list[Bools]:
    splitter, train = cast(Splitter, node.step), state.train
    columns = {
        name: context.get_column(name, train, allow_target=name != splitter.together)
        for name in splitter.columns()
    }

    def compute_masks() -> list[Bools]:
        strata, patients = context.get_target(train).strata, context.patients[train.sample_indices]
        rows = SplitRows(train.sample_indices, train.copy_indices, strata, patients, columns)
        return list(
            islice(splitter.generate_holdout_masks(rows, context.seed, node.id), fold_limit)
        )

    # Protocol variants and analyses mostly divide the same rows.
    key = compute_key(
        node.id,
        compute_step_key(splitter),
        context.seed,
        fold_limit,
        context.compute_row_key(train),
        *columns.values(),
    )
    return context.cache.memoize(key, compute_masks)
