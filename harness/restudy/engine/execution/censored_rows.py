"""The columns of the patients that a `horizon` excluded, for a step that analyses event times."""

from collections.abc import Iterable, Iterator

import numpy as np

from restudy.core.feature_names import match_feature_names
from restudy.core.pipeline import NamedMatrix, SampleBatch, Stage
from restudy.core.seeds import derive_rng
from restudy.core.target import OUTCOME_COLUMN
from restudy.data.cohorts.cohort import Cohort
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_fit import NO_INDICES
from restudy.engine.input_lineage import list_created_columns
from restudy.engine.state.execution_state import ExecutionState
from restudy.stats.arrays import Ints, Texts
from restudy.steps.composite.base import CompositeStage
from restudy.steps.protocol import TEST, TRAIN, Node


def generate_censored_columns(
    context: RunContext, node: Node, state: ExecutionState
) -> Iterator[dict[str, Texts]]:
    """Yield the columns that `node` reads, for the censored samples of each cohort that it reads.

    The fitted steps are applied to them as to new patients. Their `outcome` is empty.
    """
    for cohort_index, cohort in enumerate(context.dataset.censored_cohorts):
        if cohort is None:
            continue
        row_indices = _select_rows(context, node, state, cohort_index, cohort)
        if not len(row_indices):
            continue
        created_names = list_created_columns(node, state)
        columns = {OUTCOME_COLUMN: np.full(len(row_indices), "", dtype=object)}
        if created_names:
            batch = _apply_stages(context, state, cohort_index, cohort, row_indices)
            columns |= {name: batch.get_column(name) for name in created_names}
        yield {
            name: columns[name] if name in columns else cohort.metadata.columns[name][row_indices]
            for name in node.step.columns()
        }


def _select_rows(
    context: RunContext, node: Node, state: ExecutionState, cohort_index: int, cohort: Cohort
) -> Ints:
    """After a split, the test partition gets the same fraction of these patients, at random."""
    dataset, names = context.dataset, state.resolve_partition_names(node.fit_on)
    patients = np.unique(cohort.metadata.patients, return_inverse=True)[1]
    if cohort_index:
        is_selected = np.full(len(patients), dataset.cohort_names[cohort_index] in names)
    else:
        test = state.partitions.get(TEST)
        test_count = len(np.unique(test.sample_indices)) if test else 0
        fraction = test_count / np.count_nonzero(dataset.cohort_indices == 0)
        ranks = derive_rng(context.seed, "censored patients").permutation(patients.max() + 1)
        is_in_test = ranks[patients] < round(fraction * len(ranks))
        is_selected = np.where(is_in_test, TEST in names, TRAIN in names)
    if node.subgroup:
        is_selected &= cohort.metadata.subgroups.get(node.subgroup, False)
    return np.flatnonzero(is_selected)


def _apply_stages(
    context: RunContext, state: ExecutionState, cohort_index: int, cohort: Cohort, row_indices: Ints
) -> SampleBatch:
    dataset = context.dataset
    features = dataset.matrices[0].features
    # A feature that an external cohort lacks keeps the value that fills it for the other samples.
    first_row = dataset.matrices[cohort_index].take_rows(np.zeros(1, dtype=np.int64)).get_values()
    values = np.repeat(first_row, len(row_indices), axis=0)
    matches = match_feature_names(features, cohort.features)
    index_by_name = {name: index for index, name in enumerate(cohort.features)}
    column_indices = [index_by_name[matches[name]] for name in features if name in matches]
    is_matched = [name in matches for name in features]
    values[:, is_matched] = cohort.values[np.ix_(row_indices, column_indices)]
    matrix = NamedMatrix(values, features, cohort.scale)
    stages = [builder.build_stage() for builder in state.stages]
    recorded = cohort.metadata.columns
    columns = {n: recorded[n][row_indices] for n in _list_columns(stages) if n in recorded}
    counts = matrix if cohort.scale == "counts" else None
    batch = SampleBatch(matrix, dataset.target.take(NO_INDICES), columns, counts)
    for stage in stages:
        batch = stage.apply(batch)
    return batch


def _list_columns(stages: Iterable[Stage]) -> Iterator[str]:
    for stage in stages:
        if isinstance(stage, CompositeStage):
            yield from _list_columns(each for branch in stage.branches.values() for each in branch)
        elif step := getattr(stage, "step", None):
            yield from step.columns()
