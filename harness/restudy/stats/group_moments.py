"""Means and sums of squares within groups of samples, without a copy of the matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from restudy.stats.arrays import Floats, Ints

CHUNK_VALUE_COUNT = 2**16
MIN_CHUNK_WIDTH = 64


def iterate_column_chunks(values: Floats) -> Iterator[slice]:
    """Yield slices of the columns, narrow enough that temporaries fit in the processor's cache."""
    width = max(MIN_CHUNK_WIDTH, CHUNK_VALUE_COUNT // max(len(values), 1))
    return (slice(start, start + width) for start in range(0, values.shape[1], width))


@dataclass(frozen=True, eq=False)
class GroupMoments:
    """The sample count, mean and sum of squares of each non-empty group, by ascending code."""

    sizes: Ints
    """The sample counts, shape (groups,)."""
    means: Floats
    """Shape (groups, features)."""
    sums_of_squares: Floats
    """Of the deviations from `means`, with the same shape. Exactly 0 for a constant feature."""

    @property
    def grand_mean(self) -> Floats:
        """The mean over all samples, shape (features,)."""
        # Relative to the first group, so that equal group means give exactly that mean.
        offset = self._sum_over_samples(self.means - self.means[0]) / self.sizes.sum()
        mean: Floats = self.means[0] + offset
        return mean

    @property
    def between_sum_of_squares(self) -> Floats:
        """The sum of squares that the groups explain, shape (features,)."""
        return self._sum_over_samples((self.means - self.grand_mean) ** 2)

    @property
    def within_sum_of_squares(self) -> Floats:
        """The residual sum of squares, shape (features,)."""
        total: Floats = self.sums_of_squares.sum(axis=0)
        return total

    @property
    def variances(self) -> Floats:
        """The unbiased variances, shape (groups, features); 0 for a group with one sample."""
        return self.sums_of_squares / np.maximum(self.sizes - 1, 1)[:, None]

    def _sum_over_samples(self, group_values: Floats) -> Floats:
        # Not a matrix product: BLAS rounding depends on the processor and on the column index.
        total: Floats = (self.sizes[:, None] * group_values).sum(axis=0)
        return total


def compute_group_moments(values: Floats, groups: Ints) -> GroupMoments:
    """Return the moments of `values`, shape (samples, features), given a group code per sample."""
    from restudy.stats.kernels.compilation import to_read_only_array
    from restudy.stats.kernels.group_sums import sum_deviations_by_group

    _, first_row_indices, group_indices, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    rows = to_read_only_array(values)
    # Deviations from a sample of the group avoid cancellation, and are 0 for a constant feature.
    origins = rows[first_row_indices]
    sums, sums_of_squares = sum_deviations_by_group(rows, group_indices, origins)
    offsets = sums / sizes[:, None]
    return GroupMoments(sizes, origins + offsets, sums_of_squares - sums * offsets)
