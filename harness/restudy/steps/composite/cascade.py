"""`cascade`: classifiers in sequence, each of which can reject a sample."""

from dataclasses import replace

import numpy as np

from restudy.core.pipeline import SampleBatch, predict_with_stages
from restudy.core.prediction import Prediction
from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.stats.arrays import Floats
from restudy.steps.composite.base import CompositeStep, FittedBranches
from restudy.steps.composite.executor import NestedExecutor

STAGE_COLUMN, PASSED = "stage", "passed"


class _CascadeProgress:
    """The rows of one partition on their way through the stages."""

    def __init__(self, row_count: int) -> None:
        self.remaining_rows = np.arange(row_count)
        self.lowest_scores = np.ones(row_count)
        self.rejecting_stages = np.full(row_count, PASSED, dtype=object)

    def apply_stage(self, label: str, prediction: Prediction) -> None:
        """Take one stage's prediction for `remaining_rows`, and drop those called negative."""
        rows, is_positive = self.remaining_rows, prediction.calls == 1
        self.lowest_scores[rows] = np.minimum(self.lowest_scores[rows], prediction.scores)
        self.rejecting_stages[rows[~is_positive]] = label
        self.remaining_rows = rows[is_positive]

    @property
    def class_scores(self) -> Floats:
        return np.column_stack([1 - self.lowest_scores, self.lowest_scores])


class Cascade(CompositeStep):
    """Applies its `stages` in turn, each to the samples that the one before calls positive.

    A sample's score is the lowest that any stage gave it. The column `stage` names the stage that
    called it negative, or is `passed`.
    """

    name = "cascade"
    leak = "no_holdout"
    branches_key = "stages"

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), predicts=True, targets=BINARY_TARGETS)

    def execute(self, executor: NestedExecutor) -> None:
        partitions = {name: _CascadeProgress(count) for name, count in executor.row_counts.items()}
        for label in executor.node.branches:
            remaining = {name: progress.remaining_rows for name, progress in partitions.items()}
            stage = executor.execute_branch(label, remaining)
            for name, progress in partitions.items():
                progress.apply_stage(label, stage.get_prediction(name))
        for name, progress in partitions.items():
            columns = {STAGE_COLUMN: progress.rejecting_stages}
            executor.set_prediction(name, progress.class_scores, columns)

    def apply_branches(self, branches: FittedBranches, batch: SampleBatch) -> SampleBatch:
        progress = _CascadeProgress(len(batch))
        for label, stages in branches.items():
            if len(rows := progress.remaining_rows):
                progress.apply_stage(label, predict_with_stages(stages, batch.take(rows)))
        return replace(
            batch,
            prediction=batch.target.create_prediction(progress.class_scores),
            columns={**batch.columns, STAGE_COLUMN: progress.rejecting_stages},
        )
