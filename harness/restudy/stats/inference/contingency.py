"""Measures and tests of association in a contingency table, which may be sparse."""

import math

import numpy as np
from scipy.stats import random_table

from restudy.stats.arrays import Floats, Ints

TABLE_BATCH_SIZE = 1000


def build_contingency_table(row_codes: Ints, column_codes: Ints) -> Ints:
    """Count each pair of codes. The rows and the columns are the distinct codes, ascending."""
    row_levels, row_indices = np.unique(row_codes, return_inverse=True)
    column_levels, column_indices = np.unique(column_codes, return_inverse=True)
    table = np.zeros((len(row_levels), len(column_levels)), dtype=np.int64)
    np.add.at(table, (row_indices, column_indices), 1)
    return table


def compute_expected_counts(table: Ints) -> Floats:
    """Return the expected counts if rows and columns are independent, with the same margins."""
    return np.asarray(np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum())


def compute_cramers_v(table: Ints, *, bias_corrected: bool = False) -> float:
    """Return Cramér's V, from 0 to 1. It is 0 for a table with one row or one column.

    `bias_corrected` subtracts the expected chi-square under independence from the statistic and
    from its maximum.
    """
    total, (row_count, column_count) = int(table.sum()), table.shape
    max_statistic = total * (min(row_count, column_count) - 1)
    df = (row_count - 1) * (column_count - 1)
    bias = df * total / max(total - 1, 1) if bias_corrected else 0
    if max_statistic - bias < 1e-9:
        return 0.0
    statistic = float(_compute_chi_square(table, compute_expected_counts(table)))
    return float(np.sqrt(np.clip((statistic - bias) / (max_statistic - bias), 0, 1)))


def compute_permutation_p_value(table: Ints, min_draw_count: int = 20_000) -> float:
    """Return the p-value of Pearson's chi-square among random tables with the same margins.

    A tie counts as extreme. The seed is fixed, so the result is deterministic.
    """
    expected = compute_expected_counts(table)
    threshold = _compute_chi_square(table, expected) * (1 - 1e-9)
    distribution = random_table(table.sum(axis=1), table.sum(axis=0), seed=np.random.default_rng(0))
    batch_count, extreme_count = math.ceil(min_draw_count / TABLE_BATCH_SIZE), 0
    for _ in range(batch_count):
        tables = distribution.rvs(TABLE_BATCH_SIZE, method="boyett")
        extreme_count += int((_compute_chi_square(tables, expected) >= threshold).sum())
    return (extreme_count + 1) / (batch_count * TABLE_BATCH_SIZE + 1)


def _compute_chi_square(tables: Ints, expected: Floats) -> Floats:
    return np.asarray(((tables - expected) ** 2 / expected).sum(axis=(-2, -1)))
