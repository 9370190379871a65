"""The kernel of `group_moments`, in a separate module so that importing that one skips numba."""

import numpy as np

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.compilation import compile_kernel


@compile_kernel
def sum_deviations_by_group(
    values: Floats, group_indices: Ints, origins: Floats
) -> tuple[Floats, Floats]:
    """Return the sums of the samples' deviations from their group's origin, and of their squares.

    `values` has shape (samples, features). `origins` and both results are (groups, features).
    """
    sums, sums_of_squares = np.zeros_like(origins), np.zeros_like(origins)
    for sample in range(len(values)):
        group_index = group_indices[sample]
        row, origin = values[sample], origins[group_index]
        group_sums, group_sums_of_squares = sums[group_index], sums_of_squares[group_index]
        for feature in range(len(row)):
            deviation = row[feature] - origin[feature]
            group_sums[feature] += deviation
            group_sums_of_squares[feature] += deviation * deviation
    return sums, sums_of_squares
