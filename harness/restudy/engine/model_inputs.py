"""Finds the features of the training cohort that a fitted protocol's prediction reads."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from restudy.data.cohorts.cohort import Cohort
from restudy.engine.dataset.feature_alignment import find_missing_features
from restudy.engine.execution.step_fit import StepFit
from restudy.engine.state.execution_state import ExecutionState, StageBuilder
from restudy.steps.base import Step


@runtime_checkable
class _CombinedBranches(Protocol):
    """An executed composite step that combines the predictions of its branches."""

    step: Step
    branches: Mapping[str, tuple[StageBuilder, ...]]


def find_missing_model_features(
    states: Iterable[ExecutionState], cohorts: Sequence[Cohort]
) -> dict[str, list[str]]:
    """Return, by external cohort, the features that it lacks and that the model of a state reads.

    `cohorts` starts with the training cohort. A cohort that lacks none has no entry.
    """
    if not (missing_by_cohort := find_missing_features(cohorts)):
        return {}
    inputs = set().union(*(_find_model_inputs(state.stages) for state in states))
    return {
        name: sorted(inputs & missing)
        for name, missing in missing_by_cohort.items()
        if inputs & missing
    }


def _find_model_inputs(stages: Sequence[StageBuilder]) -> set[str]:
    """Trace the features of the last model back to the input of the first of `stages`.

    A step that creates a feature or a column counts as reading all of its input features.
    """
    features: set[str] = set()
    columns: set[str] = set()
    has_model = False
    for stage in reversed(stages):
        if isinstance(stage, StepFit):
            node, inputs = stage.node, set(stage.input.partition.matrix.features)
            match node.tags.role:
                case "model" if not has_model:
                    has_model = True
                    is_recorded = node.input_columns and not node.tags.learns
                    features = set() if is_recorded else inputs
                case "transform" if not features <= inputs:
                    features = features & inputs if node.tags.columns_are_features else inputs
                case "annotate" if node.short_id in columns:
                    features |= inputs
            columns |= node.input_columns
        elif isinstance(stage, _CombinedBranches) and (
            not has_model or stage.step.get_tags().stacks_predictions
        ):
            has_model = True
            features = set().union(*map(_find_model_inputs, stage.branches.values()))
    return features
