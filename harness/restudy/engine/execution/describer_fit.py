"""The cached call of a Describer, with the inputs that it needs beside the described rows."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from restudy.cache.keys import compute_key
from restudy.engine.execution.censored_rows import generate_censored_columns
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_fit import StepFit
from restudy.engine.execution.step_input import StepInput
from restudy.engine.state.execution_state import ExecutionState
from restudy.engine.state.partition import Partition
from restudy.stats.arrays import Texts
from restudy.steps.base import Context, Learned, Samples
from restudy.steps.protocol import Node, wrap_step_errors


class DescriberFit(StepFit):
    """Describes `partition`, which holds rows of `state`."""

    def __init__(
        self, context: RunContext, node: Node, partition: Partition, state: ExecutionState
    ) -> None:
        super().__init__(context, node, partition)
        self._training: StepInput | None = None
        if node.tags.reads_training_rows:
            train = state.train
            if node.features == "all":
                train = replace(train, matrix=train.before_selection or train.matrix)
            self._training = StepInput(context, node, train, node.tags.uses_labels)
        self._censored: list[dict[str, Texts]] = []
        if node.tags.reads_censored_rows:
            with wrap_step_errors(node):
                self._censored = list(generate_censored_columns(context, node, state))

    @cached_property
    def key(self) -> str:
        censored = (column for columns in self._censored for column in columns.values())
        return compute_key(super().key, self._training and self._training.key, *censored)

    def call_step(self, step: Any, samples: Samples, step_context: Context) -> Any:
        if self._training:
            step_context = replace(step_context, training=self._training.build_samples())
        if not self._censored:
            return step.describe(samples, step_context)
        columns = {
            name: np.concatenate([column, *(each[name] for each in self._censored)])
            for name, column in samples.columns.items()
        }
        row_count = len(next(iter(columns.values())))
        extended = Samples(
            np.empty((row_count, 0)), samples.features[:0], samples.classes, columns=columns
        )
        report: Learned = step.describe(extended, step_context)
        note = (
            f"It also reads the {row_count - len(samples.values)} samples that the outcome's "
            "horizon excludes from training and scoring."
        )
        return replace(report, notes=[*report.notes, note])
