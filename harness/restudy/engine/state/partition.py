"""A set of rows, such as the training or the test partition, with its current values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from restudy.engine.state.matrix import LazyMatrix, concatenate_matrices
from restudy.stats.arrays import Ints

type SplitPath = tuple[str, ...]
"""A cohort's name, followed by the side that the rows took at each split."""


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows in ascending order of sample. Every array and matrix has one entry per row."""

    sample_indices: Ints
    """Indices into the AnalysisDataset. A copy made by up-sampling has its parent's."""
    copy_indices: Ints
    """0 for a sample's first row, then 1, 2 and so on."""
    split_paths: frozenset[SplitPath]
    matrix: LazyMatrix
    """The current features."""
    counts: LazyMatrix | None = None
    """The latest values that were counts, before any supervised selection."""
    predictions: LazyMatrix | None = None
    """The latest model's output."""
    columns: Mapping[str, LazyMatrix] = field(default_factory=dict)
    """The columns that steps created."""
    before_selection: LazyMatrix | None = None
    """The features as they were before the first supervised selection."""

    def __len__(self) -> int:
        return len(self.sample_indices)

    def take(self, row_indices: Ints, split_side: str = "") -> Partition:
        """Return the rows at `row_indices`. `split_side`, if given, extends their split paths."""
        split_paths = self.split_paths
        if split_side:
            split_paths = frozenset((*path, split_side) for path in split_paths)
        return Partition(
            self.sample_indices[row_indices],
            self.copy_indices[row_indices],
            split_paths,
            self.matrix.take_rows(row_indices),
            self.counts and self.counts.take_rows(row_indices),
            self.predictions and self.predictions.take_rows(row_indices),
            {name: column.take_rows(row_indices) for name, column in self.columns.items()},
            self.before_selection and self.before_selection.take_rows(row_indices),
        )

    def resample(self, row_indices: Ints) -> Partition:
        """Return the rows at `row_indices`, which may repeat, in order and with copies numbered."""
        order = np.argsort(self.sample_indices[row_indices], kind="stable")
        resampled = self.take(row_indices[order])
        first_rows = np.searchsorted(resampled.sample_indices, resampled.sample_indices)
        copy_indices = np.arange(len(resampled), dtype=np.int64) - first_rows
        return replace(resampled, copy_indices=copy_indices)


def merge_partitions(partitions: Sequence[Partition], without_copies: bool = False) -> Partition:
    """Return all their rows as one partition; with `without_copies`, each sample's first only."""
    if len(partitions) == 1 and not without_copies:
        return partitions[0]
    merged = Partition(
        np.concatenate([partition.sample_indices for partition in partitions]),
        np.concatenate([partition.copy_indices for partition in partitions]),
        frozenset().union(*(partition.split_paths for partition in partitions)),
        concatenate_matrices([partition.matrix for partition in partitions]),
        _concatenate_if_all([partition.counts for partition in partitions]),
        _concatenate_if_all([partition.predictions for partition in partitions]),
        {
            name: concatenate_matrices([partition.columns[name] for partition in partitions])
            for name in partitions[0].columns
        },
        _concatenate_if_all([partition.before_selection for partition in partitions]),
    )
    order = np.lexsort((merged.copy_indices, merged.sample_indices))
    if without_copies:
        order = order[np.unique(merged.sample_indices[order], return_index=True)[1]]
    return merged.take(order)


def extract_partition(merged: Partition, original: Partition, without_copies: bool) -> Partition:
    """Invert `merge_partitions`: return the rows of `original` with their values in `merged`."""
    if without_copies:
        row_indices = np.searchsorted(merged.sample_indices, original.sample_indices)
    else:
        stride = int(merged.copy_indices.max()) + 1
        row_indices = np.searchsorted(
            merged.sample_indices * stride + merged.copy_indices,
            original.sample_indices * stride + original.copy_indices,
        )
    return replace(
        merged.take(row_indices),
        copy_indices=original.copy_indices,
        split_paths=original.split_paths,
    )


def _concatenate_if_all(matrices: Sequence[LazyMatrix | None]) -> LazyMatrix | None:
    present = [matrix for matrix in matrices if matrix]
    return concatenate_matrices(present) if len(present) == len(matrices) else None
