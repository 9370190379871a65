"""Matrices whose values are computed only when something reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restudy.cache.keys import compute_key
from restudy.core.pipeline import make_read_only
from restudy.stats.arrays import Ints, Texts


@dataclass(frozen=True, eq=False)
class MatrixSource:
    """An array of shape (rows, features), computed at most once. `key` identifies its content."""

    key: str
    features: Texts
    compute: Callable[[], NDArray[Any]]
    scale: str = "unknown"

    @cached_property
    def array(self) -> NDArray[Any]:
        """The result of `compute`."""
        return self.compute()

    @cached_property
    def has_missing(self) -> bool:
        """False only if no value is NaN."""
        return bool(np.isnan(self.array.sum()))


@dataclass(frozen=True, eq=False)
class LazyMatrix:
    """A selection of a source's rows and columns. None selects all of them."""

    source: MatrixSource
    row_indices: Ints | None = None
    column_indices: Ints | None = None

    @classmethod
    def from_array(cls, array: NDArray[Any], features: Sequence[str]) -> LazyMatrix:
        """Wrap values that are already computed, with a key derived from their content."""
        key = compute_key(array, list(features))
        return cls(MatrixSource(key, np.array(features, dtype=object), lambda: array))

    @cached_property
    def key(self) -> str:
        """Identifies the selected values, without computing them."""
        return compute_key(self.source.key, self.row_indices, self.column_indices)

    @cached_property
    def features(self) -> Texts:
        """The names of the selected columns."""
        names = self.source.features
        return make_read_only(names if self.column_indices is None else names[self.column_indices])

    @property
    def scale(self) -> str:
        """The scale of the values."""
        return self.source.scale

    def get_values(self) -> NDArray[Any]:
        """Return the selected values as a read-only, C-contiguous array."""
        array = self.source.array
        if self.row_indices is not None and self.column_indices is not None:
            array = array[np.ix_(self.row_indices, self.column_indices)]
        elif self.row_indices is not None:
            array = array[self.row_indices]
        elif self.column_indices is not None:
            array = array.take(self.column_indices, axis=1)
        # One layout, so that sums run in one order whether or not a value came from the cache.
        return make_read_only(np.ascontiguousarray(array))

    def take_rows(self, indices: Ints) -> LazyMatrix:
        """Return the rows at `indices`, without computing them."""
        row_indices = indices if self.row_indices is None else self.row_indices[indices]
        return LazyMatrix(self.source, row_indices, self.column_indices)

    def take_columns(self, indices: Ints) -> LazyMatrix:
        """Return the features at `indices`, without computing them."""
        column_indices = indices if self.column_indices is None else self.column_indices[indices]
        return LazyMatrix(self.source, self.row_indices, column_indices)


def concatenate_matrices(matrices: Sequence[LazyMatrix]) -> LazyMatrix:
    """Return the rows of `matrices`, which have the same features, in order."""
    first = matrices[0]
    row_indices = [
        matrix.row_indices
        for matrix in matrices
        if matrix.source is first.source and matrix.row_indices is not None
    ]
    if len(row_indices) == len(matrices):
        return LazyMatrix(first.source, np.concatenate(row_indices), first.column_indices)
    has_one_scale = all(matrix.scale == first.scale for matrix in matrices)
    return LazyMatrix(
        MatrixSource(
            compute_key(*(matrix.key for matrix in matrices)),
            first.features,
            lambda: np.concatenate([matrix.get_values() for matrix in matrices]),
            first.scale if has_one_scale else "unknown",
        )
    )
