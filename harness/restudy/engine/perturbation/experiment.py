"""Runs a fold on the original and on perturbed data, step by step, and compares the two."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from restudy.core.seeds import derive_rng
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.executor import execute_branch, execute_protocol
from restudy.engine.execution.splitting import divide_training_rows, generate_splits
from restudy.engine.keys import get_source_key
from restudy.engine.perturbation.comparison import (
    StateComparator,
    are_values_equal,
    have_equal_rows,
)
from restudy.engine.perturbation.replacement import replace_outcomes, replace_predictors
from restudy.engine.result_cache import ResultCache
from restudy.engine.state.execution_state import ExecutionState
from restudy.errors import StepError
from restudy.stats.arrays import Bools, Ints
from restudy.steps.composite.search import Search
from restudy.steps.protocol import (
    ALL,
    CV,
    TEST,
    TRAIN,
    Node,
    Protocol,
    rewrite_protocol,
    walk_nodes,
)

MAX_FOLD_COUNT = 3
"""A step behaves alike in every fold, so further folds and repeats would add only cost."""
MIN_PATIENT_COUNT = 2


@dataclass(frozen=True)
class PerturbationResult:
    """What the perturbation of one partition changed. By default, nothing."""

    step_id: str = ""
    """The first step whose output changed for rows whose features were not replaced."""
    changes_predictions: bool = False
    reads_outcomes: bool = False
    """Whether replacing only the outcomes changes an output."""


@dataclass(frozen=True, eq=False)
class _ExecutedStep:
    """One step of one fold on the original data."""

    node: Node
    state: ExecutionState
    """The state after the step."""
    holdout_indices: Ints | None = None
    """For a splitter, the rows of its input that this fold holds out."""


def measure_perturbation(
    context: RunContext, nodes: Protocol, partition_name: str
) -> PerturbationResult:
    """Perturb the scored patients of up to MAX_FOLD_COUNT folds, and return the first change.

    A change of the predictions takes precedence. Raise StepError if a run fails, if a step's
    output differs between two runs on the same data, or if there are too few patients.
    """
    if partition_name in (TEST, ALL):
        partition_name = TEST if any(node.tags.holdout == TEST for node in nodes) else TRAIN
    nodes = tuple(node for node in nodes if node.tags.holdout != CV or partition_name == CV)
    (initial_state,) = execute_protocol(context, ())
    result = PerturbationResult()
    for steps in islice(_generate_folds(context, nodes, initial_state), MAX_FOLD_COUNT):
        for change in _FoldExperiment(context, initial_state, steps, partition_name).run_trials():
            if change.changes_predictions:
                return change
            result = result if result.step_id else change
    return result


def _generate_folds(
    context: RunContext, nodes: Protocol, state: ExecutionState
) -> Iterator[tuple[_ExecutedStep, ...]]:
    """Yield the executed steps of each fold. A split with `keep: best` yields each of its own."""
    if not nodes:
        yield ()
        return
    node = nodes[0]
    if node.tags.holdout:
        splits = generate_splits(context, node, state, node.tags.holdout)
        steps = [_ExecutedStep(node, *split) for split in islice(splits, MAX_FOLD_COUNT)]
    else:
        node = _shrink_refitted_searches(context, node, state)
        steps = [_ExecutedStep(node, _execute_steps(context, (node,), state))]
    for step in steps:
        for later_steps in _generate_folds(context, nodes[1:], step.state):
            yield step, *later_steps


def _has_installed_step(nodes: Protocol) -> bool:
    return any(get_source_key(type(node.step)) for node in walk_nodes(nodes))


def _execute_steps(context: RunContext, nodes: Protocol, state: ExecutionState) -> ExecutionState:
    # A step from another package is refitted, since a cached fit may hold state from past calls.
    if _has_installed_step(nodes):
        context = replace(context, cache=ResultCache())
    return execute_branch(context, nodes, state)


def _shrink_refitted_searches(context: RunContext, node: Node, state: ExecutionState) -> Node:
    """Return `node` with only the chosen candidate of each search, if its fits are not reused."""
    has_search = any(isinstance(nested.step, Search) for nested in walk_nodes([node]))
    if not (has_search and _has_installed_step((node,))):
        return node
    chosen = execute_branch(context, (node,), state).chosen_candidates

    def shrink_searches(nodes: Protocol) -> Iterator[Node]:
        for nested in nodes:
            if isinstance(nested.step, Search) and nested.id in chosen:
                yield replace(nested.with_settings(search="grid"), branches={"": chosen[nested.id]})
            else:
                yield nested

    return rewrite_protocol((node,), shrink_searches)[0]


@dataclass(frozen=True, eq=False)
class _FoldExperiment:
    """The perturbations of one fold's scored partition, `partition_name`."""

    context: RunContext
    initial_state: ExecutionState
    steps: tuple[_ExecutedStep, ...]
    partition_name: str

    def run_trials(self) -> Iterator[PerturbationResult]:
        """Yield the result of each perturbation that changed an output."""
        patients = self.context.dataset.patients
        sample_indices = self.steps[-1].state.partitions[self.partition_name].sample_indices
        rng = derive_rng(self.context.seed, "perturbed patients")
        held_out = rng.permutation(np.unique(patients[sample_indices]))
        is_held_out, no_samples = np.isin(patients, held_out), np.zeros(len(patients), dtype=bool)
        if len(held_out) >= MIN_PATIENT_COUNT:
            replaced_masks = [np.isin(patients, held_out[::2])]
        elif self.partition_name in (TEST, CV):
            # The features of a single held-out patient can show only in the training rows.
            replaced_masks = [no_samples, is_held_out]
        else:
            raise StepError(f"it needs {MIN_PATIENT_COUNT} patients, and has {len(held_out)}.")
        for is_replaced in replaced_masks:
            change = self._run_trial(is_held_out, is_replaced)
            if not change.step_id:
                continue
            if step_id := self._run_trial(no_samples, no_samples).step_id:
                raise StepError(f"'{step_id}' gives different output for the same input and seed.")
            reads_outcomes = self._run_trial(is_held_out, no_samples).step_id == change.step_id
            yield replace(change, reads_outcomes=reads_outcomes)

    @property
    def _read_columns(self) -> set[str]:
        return {name for step in self.steps for name in step.node.input_columns}

    def _run_trial(self, is_held_out: Bools, is_replaced: Bools) -> PerturbationResult:
        """Replace the outcomes where `is_held_out`, and the predictors where `is_replaced`."""
        context = self._perturb_context(is_held_out, is_replaced)
        expected, (actual,) = self.initial_state, execute_protocol(context, ())
        result = PerturbationResult()
        for index, step in enumerate(self.steps):
            node, inputs, expected = step.node, (expected, actual), step.state
            if step.holdout_indices is not None:
                if not have_equal_rows(inputs[0].train, actual.train):
                    return replace(result, changes_predictions=True)
                training_indices = np.delete(np.arange(len(actual.train)), step.holdout_indices)
                row_indices = {TRAIN: training_indices, node.tags.holdout: step.holdout_indices}
                actual = divide_training_rows(actual, row_indices, node.id)
                continue
            actual = _execute_steps(context, (node,), actual)
            if not result.step_id:
                nodes = tuple(later.node for later in self.steps[index : index + 2])
                comparator = self._build_comparator(nodes, 0, is_replaced)
                actual, changed_names = comparator.compare_states(expected, actual)
                if changed_names & {TRAIN, self.partition_name}:
                    step_id = self._find_changed_step(context, node, inputs, is_replaced)
                    result = PerturbationResult(step_id)
        if not result.step_id:
            return result
        is_changed = self._have_predictions_changed(actual, is_replaced)
        return replace(result, changes_predictions=is_changed)

    def _perturb_context(self, is_held_out: Bools, is_replaced: Bools) -> RunContext:
        rng = derive_rng(self.context.seed, "perturbed values")
        dataset = replace_outcomes(self.context.dataset, is_held_out, rng)
        dataset = replace_predictors(dataset, is_replaced, self._read_columns, rng)
        return replace(self.context, dataset=dataset)

    def _have_predictions_changed(self, actual: ExecutionState, is_replaced: Bools) -> bool:
        expected = self.steps[-1].state
        name = self.partition_name
        if is_replaced[expected.partitions[name].sample_indices].all():
            name = TRAIN
        if not have_equal_rows(expected.partitions[name], actual.partitions[name]):
            return True
        rows = np.flatnonzero(~is_replaced[expected.partitions[name].sample_indices])
        return not are_values_equal(
            self.context.get_prediction(expected.partitions[name]).values[rows],
            self.context.get_prediction(actual.partitions[name]).values[rows],
        )

    def _find_changed_step(
        self,
        context: RunContext,
        node: Node,
        inputs: tuple[ExecutionState, ExecutionState],
        is_replaced: Bools,
    ) -> str:
        """Return the id of the innermost step of `node` whose output differs between `inputs`."""
        if not node.branches:
            return node.id
        chosen = _execute_steps(self.context, (node,), inputs[0]).chosen_candidates
        for branch in [chosen[node.id]] if node.id in chosen else node.branches.values():
            states = inputs
            with suppress(StepError):  # A branch may need the rows that its parent selects.
                for index, nested in enumerate(branch):
                    if nested.tags.holdout:
                        continue
                    expected = _execute_steps(self.context, (nested,), states[0])
                    actual = _execute_steps(context, (nested,), states[1])
                    comparator = self._build_comparator(branch, index, is_replaced)
                    actual, changed_names = comparator.compare_states(expected, actual)
                    if changed_names & {TRAIN, self.partition_name}:
                        return self._find_changed_step(context, nested, states, is_replaced)
                    states = expected, actual
        return node.id

    def _build_comparator(self, nodes: Protocol, index: int, is_replaced: Bools) -> StateComparator:
        """Return the comparator for the output of `nodes[index]`."""
        node = nodes[index]
        only_ranks = any(later.tags.ranks_by_model for later in nodes[index + 1 : index + 2])
        return StateComparator(
            is_replaced,
            compares_predictions=node.tags.predicts and not only_ranks,
            trusts_keys=not _has_installed_step((node,)),
            read_columns=self._read_columns,
        )
