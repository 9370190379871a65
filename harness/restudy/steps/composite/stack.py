"""`stack`: the predictions of several models as features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from restudy.core.pipeline import NamedMatrix, SampleBatch, predict_with_stages
from restudy.core.prediction import Prediction
from restudy.core.tags import StepTags
from restudy.stats.arrays import Floats
from restudy.steps.composite.base import CompositeStep, FittedBranches
from restudy.steps.composite.executor import BranchResult, NestedExecutor
from restudy.steps.composite.splitters import FoldSplitter
from restudy.steps.protocol import TRAIN


class Stack(CompositeStep, FoldSplitter):
    """Replaces the features by its `members`' scores, out of fold for the training partition."""

    name = "stack"
    role = "block"
    leak = "model_choice"
    branches_key = "members"

    repeats: int = Field(1, ge=1, le=1, json_schema_extra={"const": 1})
    """Every training row gets one score from each member."""
    tune_once: bool = False
    """Keep what a member's search chose on all training rows for every fold, as caret does."""

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), stacks_predictions=True)

    def execute(self, executor: NestedExecutor) -> None:
        members = {label: executor.execute_branch(label) for label in executor.node.branches}
        predictions = {
            label: self._predict_training_rows(executor, label, member)
            for label, member in members.items()
        }
        training_values = _combine_predictions([*predictions.values()])
        executor.replace_features(
            _name_features(predictions), training_values, _combine_predictions
        )

    def apply_branches(self, branches: FittedBranches, batch: SampleBatch) -> SampleBatch:
        predictions = {
            label: predict_with_stages(stages, batch) for label, stages in branches.items()
        }
        features = np.array(_name_features(predictions), dtype=object)
        matrix = NamedMatrix(_combine_predictions([*predictions.values()]), features)
        return replace(batch, matrix=matrix, prediction=None)

    def _predict_training_rows(
        self, executor: NestedExecutor, label: str, member: BranchResult
    ) -> Prediction:
        if not len(member.features) and not len(executor.features):
            # Each fold's prevalence would be anticorrelated with the labels left out of it.
            return member.get_prediction(TRAIN)
        nodes = member.resolved_protocol if self.tune_once else executor.node.branches[label]
        return executor.predict_out_of_fold(nodes)


def _combine_predictions(predictions: Sequence[Prediction]) -> Floats:
    return np.hstack([prediction.to_features() for prediction in predictions])


def _name_features(predictions: Mapping[str, Prediction]) -> list[str]:
    return [name for label, each in predictions.items() for name in each.get_feature_names(label)]
