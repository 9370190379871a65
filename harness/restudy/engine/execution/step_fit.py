"""The lazy, cached fit of one step."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from restudy.cache.keys import compute_key
from restudy.core.seeds import derive_seed
from restudy.engine.dataset.study_data import get_reference_checksums
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_input import StepInput
from restudy.engine.execution.stub_step import StubStep
from restudy.engine.keys import compute_step_key
from restudy.engine.state.matrix import LazyMatrix, MatrixSource
from restudy.engine.state.partition import Partition
from restudy.errors import StepError
from restudy.exhibits import Exhibit
from restudy.stats.arrays import Texts
from restudy.steps.base import Context, Learned, Samples
from restudy.steps.protocol import Node, wrap_step_errors

EXHIBIT_LIST: TypeAdapter[list[Exhibit]] = TypeAdapter(list[Exhibit], config={"defer_build": True})
NO_INDICES = np.empty(0, dtype=np.int64)


class StepFit:
    """A step with its training rows. It is fitted only when a result is in no cache.

    A subclass overrides `call_step` for a role whose method is not `fit`.
    """

    def __init__(self, context: RunContext, node: Node, partition: Partition) -> None:
        self.context, self.node = context, node
        self.step = node.fit_as or node.step
        rows = partition if node.tags.learns else partition.take(NO_INDICES)
        self.input = StepInput(context, node, rows, node.tags.uses_labels)
        self._fit_seconds = 0.0

    @cached_property
    def key(self) -> str:
        """Covers the step's settings, its input, its seed and its reference files."""
        checksums = get_reference_checksums(self.context.references, self.step.references())
        return compute_key(compute_step_key(self.step), self.input.key, self._seed, checksums)

    @cached_property
    def fitted(self) -> Any:
        """The result of `call_step`."""
        fitted, self._fit_seconds = self.context.cache.memoize(self.key, self._fit_and_time)
        return fitted

    def call_step(self, step: Any, samples: Samples, step_context: Context) -> Any:
        """Fit `step`, which in a dry run is a StubStep."""
        return step.fit(samples, step_context)

    def get_applicable(self) -> Any:
        """Return the object whose `apply` gives this step's output."""
        return self.fitted

    def get_result[T](self, name: str, extract: Callable[[], T]) -> T:
        """Return `extract()`, which reads `fitted` and gives JSON types and arrays, cached."""

        def compute_result() -> T:
            with wrap_step_errors(self.node):
                return extract()

        cache = self.context.cache
        return cache.get_or_compute(self.key + name, compute_result, lambda: self._fit_seconds)

    def get_report(self) -> Learned:
        """Return the step's report. A descriptive step's result is its report."""

        def serialize_report() -> list[Any]:
            is_descriptive = self.node.tags.role == "describe"
            report = self.fitted if is_descriptive else self.fitted.learned()
            exhibits = EXHIBIT_LIST.dump_python(list(report.exhibits), mode="json")
            return [dict(report.values), exhibits, list(report.notes)]

        values, exhibits, notes = self.get_result("report", serialize_report)
        return Learned(values, EXHIBIT_LIST.validate_python(exhibits), notes)

    def apply_to(self, partition: Partition, features: Texts, scale: str = "unknown") -> LazyMatrix:
        """Return the output for one partition, whose columns are `features`.

        Each partition is applied in its own call and without labels, so none can inform another.
        """
        step_input = StepInput(self.context, self.node, partition, includes_target=False)
        narrowed_key = compute_step_key(self.node.step) if self.node.fit_as else ""
        name = compute_key(narrowed_key, step_input.key)
        is_column = self.node.tags.role == "annotate"
        shape = (len(partition),) if is_column else (len(partition), len(features))

        def apply_and_validate() -> Any:
            output = np.asarray(self.get_applicable().apply(step_input.build_samples()))
            if output.shape != shape:
                raise StepError(f"expected it to return the shape {shape}, got {output.shape}.")
            if self.node.tags.predicts and not np.isfinite(output).all():
                raise StepError("some of its scores are not finite numbers.")
            return output

        def compute_output() -> Any:
            return self.get_result(name, apply_and_validate) if len(partition) else np.empty(shape)

        return LazyMatrix(MatrixSource(self.key + name, features, compute_output, scale))

    @cached_property
    def _seed(self) -> int:
        return derive_seed(self.context.seed, self.node.id) if self.step.random else 0

    def _fit_and_time(self) -> tuple[Any, float]:
        start_time = time.process_time()
        step: Any = self.step
        # A resampler decides which rows exist, so it runs in a dry run too.
        if self.context.is_dry_run and self.node.tags.role != "resample":
            step = StubStep(self.node.tags.role, len(self.context.dataset.target.output_names))
        with wrap_step_errors(self.node):
            available = self.context.references
            references = {
                name: available[name].load() for name in self.step.references() if name in available
            }
            samples = self.input.build_samples()
            fitted = self.call_step(step, samples, Context(self._seed, references))
        return fitted, time.process_time() - start_time
