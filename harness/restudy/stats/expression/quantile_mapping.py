"""Quantile normalization of the rows of a matrix."""

import numpy as np

from restudy.stats.arrays import Floats


def compute_mean_quantiles(values: Floats) -> Floats:
    """Return the mean of the sorted rows of `values`, shape (features,)."""
    total = np.zeros(values.shape[1])
    for row in values:
        total += np.sort(row)
    return total / len(values)


def map_to_quantiles(values: Floats, quantiles: Floats) -> Floats:
    """Replace each value by the element of `quantiles` at its rank within its row.

    Tied values get the quantile at their mean rank, by linear interpolation.
    """
    normalized = np.empty(values.shape)
    if normalized.size == 0:
        return normalized
    for strided_row, normalized_row in zip(values, normalized, strict=True):
        row = np.ascontiguousarray(strided_row)
        order = np.argsort(row)
        sorted_row = row[order]
        is_new_value = sorted_row[1:] != sorted_row[:-1]
        if is_new_value.all():
            normalized_row[order] = quantiles
            continue
        run_boundaries = np.flatnonzero(np.concatenate([[True], is_new_value, [True]]))
        doubled_ranks = run_boundaries[:-1] + run_boundaries[1:] - 1
        run_quantiles = (quantiles[doubled_ranks >> 1] + quantiles[(doubled_ranks + 1) >> 1]) / 2
        normalized_row[order] = np.repeat(run_quantiles, np.diff(run_boundaries))
    return normalized
