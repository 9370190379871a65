"""Compares the output of one step on the original and on the perturbed data."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restudy.cache.keys import compute_key
from restudy.engine.perturbation.replacement import patch_rows
from restudy.engine.state.execution_state import ExecutionState
from restudy.engine.state.matrix import LazyMatrix, MatrixSource
from restudy.engine.state.partition import Partition
from restudy.stats.arrays import Bools

RELATIVE_TOLERANCE = 1e-5
"""Of a column's largest magnitude. It exceeds the rounding error of single precision."""
ABSOLUTE_TOLERANCE = 1e-12


def are_values_equal(expected: NDArray[Any], actual: NDArray[Any]) -> bool:
    """Return whether the arrays, with one row per sample, are equal up to rounding error."""
    if expected.shape != actual.shape or expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    magnitudes = np.abs(expected).max(axis=0, where=np.isfinite(expected), initial=0)
    tolerances = RELATIVE_TOLERANCE * magnitudes + ABSOLUTE_TOLERANCE
    return bool(np.isclose(actual, expected, rtol=0, atol=tolerances, equal_nan=True).all())


def have_equal_rows(first: Partition, second: Partition) -> bool:
    """Return whether both partitions hold the same samples, each as often."""
    return np.array_equal(first.sample_indices, second.sample_indices)


@dataclass(frozen=True, eq=False)
class StateComparator:
    """Compares two states on the samples whose features were not replaced."""

    is_replaced: Bools
    """Shape (samples in the dataset,)."""
    compares_predictions: bool
    trusts_keys: bool
    """Whether equal keys imply equal values, as they do unless a step keeps state or is random."""
    read_columns: Set[str]
    """The columns that any step reads. No prediction can depend on the others."""

    def compare_states(
        self, expected: ExecutionState, actual: ExecutionState
    ) -> tuple[ExecutionState, set[str]]:
        """Return `actual`, and the names of the partitions in which it differs from `expected`.

        Rows that agree get the values and the key of `expected`. Later steps then reuse their
        fits, and cannot amplify a rounding error.
        """
        partitions, changed_names = dict(actual.partitions), set()
        # A run predicts the holdouts first and transforms the training rows first, and the output
        # of a step that keeps state depends on that order.
        for name in reversed(partitions) if self.compares_predictions else partitions:
            partitions[name], has_changed = self._compare_partitions(
                expected.partitions[name], actual.partitions[name]
            )
            if has_changed:
                changed_names.add(name)
        return replace(actual, partitions=partitions), changed_names

    def _compare_partitions(self, expected: Partition, actual: Partition) -> tuple[Partition, bool]:
        if not have_equal_rows(expected, actual):
            return actual, True
        is_replaced, has_changed = self.is_replaced[expected.sample_indices], False

        def compare_matrices(original: LazyMatrix, matrix: LazyMatrix) -> LazyMatrix:
            nonlocal has_changed
            if original is matrix or (self.trusts_keys and original.key == matrix.key):
                return original
            original_values, values = original.get_values(), matrix.get_values()
            if np.array_equal(original.features, matrix.features) and are_values_equal(
                original_values[~is_replaced], values[~is_replaced]
            ):
                return patch_rows(original, is_replaced, values[is_replaced])
            has_changed = True
            key = compute_key(matrix.key, values)
            return LazyMatrix(MatrixSource(key, matrix.features, lambda: values, matrix.scale))

        return self._map_matrices(compare_matrices, expected, actual), has_changed

    def _map_matrices(
        self,
        compare: Callable[[LazyMatrix, LazyMatrix], LazyMatrix],
        expected: Partition,
        actual: Partition,
    ) -> Partition:
        predictions, counts = actual.predictions, actual.counts
        if self.compares_predictions and expected.predictions and predictions:
            predictions = compare(expected.predictions, predictions)
        matrix = compare(expected.matrix, actual.matrix)
        if expected.counts and counts:
            # A filter acts on the counts too only while they have the key of the features.
            is_matrix = counts.key == actual.matrix.key
            counts = matrix if is_matrix else compare(expected.counts, counts)
        columns = dict(actual.columns) | {
            name: compare(expected.columns.get(name, column), column)
            for name, column in actual.columns.items()
            if name in self.read_columns
        }
        return replace(
            actual, matrix=matrix, counts=counts, predictions=predictions, columns=columns
        )
