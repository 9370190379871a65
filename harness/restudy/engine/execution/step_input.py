"""The input of one call of a step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from restudy.cache.keys import compute_key
from restudy.core.pipeline import make_read_only
from restudy.core.target import Target
from restudy.engine.execution.context import RunContext
from restudy.engine.state.matrix import LazyMatrix
from restudy.engine.state.partition import Partition
from restudy.errors import StepError
from restudy.stats.arrays import Ints, Texts
from restudy.steps.base import Samples
from restudy.steps.protocol import Node, wrap_step_errors
from restudy.steps.stages import validate_no_missing


@dataclass(frozen=True, eq=False)
class StepInput:
    """All that one call of a step can read. `key` covers exactly that."""

    context: RunContext
    node: Node
    partition: Partition
    includes_target: bool

    @cached_property
    def target(self) -> Target | None:
        """The rows' target, or None if the call may not read it."""
        return self.context.get_target(self.partition) if self.includes_target else None

    @cached_property
    def columns(self) -> dict[str, Texts]:
        """The columns that the step declares, by name."""
        if not (column_names := tuple(self.node.step.columns())):
            return {}
        outcome_names = set(self.node.step.outcome_columns())
        with wrap_step_errors(self.node):
            return {
                name: make_read_only(
                    self.context.get_column(
                        name, self.partition, self.includes_target, name in outcome_names
                    )
                )
                for name in column_names
            }

    @cached_property
    def patients(self) -> Ints | None:
        """Each row's patient, or None if the step does not read it."""
        if not self.node.step.uses_patients:
            return None
        return make_read_only(self.context.patients[self.partition.sample_indices])

    @cached_property
    def key(self) -> str:
        """Identifies the content, without computing the values."""
        return compute_key(
            self._matrix.key,
            self._counts and self._counts.key,
            self.context.dataset.target.classes,
            None if self.target is None else self.target.values,
            self.patients,
            *self.columns.values(),
        )

    def build_samples(self) -> Samples:
        """Compute the values. Raise StepError if the step accepts neither their scale nor NaN."""
        self._validate_scale()
        counts = self._wrap_matrix(self._counts, None) if self._counts else None
        return self._wrap_matrix(self._matrix, counts)

    @property
    def _matrix(self) -> LazyMatrix:
        if self.node.tags.role == "calibrate" and self.partition.predictions:
            return self.partition.predictions
        return self.partition.matrix

    @property
    def _counts(self) -> LazyMatrix | None:
        return self.partition.counts if self.node.step.reads_counts else None

    def _wrap_matrix(self, matrix: LazyMatrix, counts: Samples | None) -> Samples:
        shape = (len(self.partition), len(matrix.features))
        values = matrix.get_values() if all(shape) else np.empty(shape)
        if not self.node.step.accepts_missing and values.size and matrix.source.has_missing:
            validate_no_missing(values, matrix.features)
        labels = None if self.target is None else make_read_only(self.target.values)
        classes = self.context.dataset.target.classes
        return Samples(
            values,
            matrix.features,
            classes,
            labels,
            self.columns,
            matrix.scale,
            counts,
            self.patients,
        )

    def _validate_scale(self) -> None:
        accepted_scales, scale = self.node.step.scales, (self._counts or self._matrix).scale
        if accepted_scales and scale not in accepted_scales and not self.context.is_dry_run:
            remedy = "Check the cohort's `scale` and the steps before it."
            if accepted_scales == ("counts",) and scale == "linear":
                remedy = (
                    "Counts are integers: give raw counts, not TPM. The cohort's "
                    "`convert_to: counts` rounds estimated ones."
                )
            elif accepted_scales == ("counts",):
                remedy += (
                    " If the file holds log2(count + 1), give the cohort `scale: log2` and "
                    "`convert_to: counts`."
                )
            raise StepError(
                f"it needs values on the scale {' or '.join(accepted_scales)}, and here the scale "
                f"is {scale}. {remedy}"
            )
