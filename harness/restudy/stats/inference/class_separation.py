"""Measures of how well a single column separates one class from the others, with missing values."""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from restudy.stats.arrays import Bools, Floats

CHUNK_WIDTH = 1000
MAX_EXACT_PAIR_COUNT = 2500


def compute_class_correlations(values: Floats, class_masks: Bools) -> Floats:
    """Return absolute correlations, shape (classes, columns), with `class_masks` (classes, rows).

    A non-finite value is replaced by the column's mean.
    """
    contrasts = class_masks - class_masks.mean(axis=1, keepdims=True)
    contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)
    correlations = np.zeros((len(class_masks), values.shape[1]))
    for start in range(0, values.shape[1], CHUNK_WIDTH):
        columns = slice(start, start + CHUNK_WIDTH)
        chunk = values[:, columns].astype(np.float64)
        is_missing = ~np.isfinite(chunk)
        chunk[is_missing] = 0
        chunk -= chunk.sum(axis=0) / np.maximum(len(chunk) - is_missing.sum(axis=0), 1)
        chunk[is_missing] = 0
        norms = np.maximum(np.linalg.norm(chunk, axis=0), 1e-300)
        correlations[:, columns] = np.abs(contrasts @ chunk) / norms
    return correlations


def compute_two_sided_aucs(values: Floats, is_positive: Bools) -> Floats:
    """Return each column's max(AUC, 1 - AUC), over the rows that are not NaN. Ties count half.

    It is 0.5 for a column that is NaN in more than half of the positives or of the negatives.
    """
    ranks = pd.DataFrame(values).rank().to_numpy()
    positive_counts, negative_counts = (
        (~np.isnan(ranks[mask])).sum(axis=0) for mask in (is_positive, ~is_positive)
    )
    rank_sums = np.nansum(ranks[is_positive], axis=0)
    u_statistics = rank_sums - positive_counts * (positive_counts + 1) / 2
    aucs = u_statistics / np.maximum(positive_counts * negative_counts, 1)
    has_enough_rows = positive_counts >= is_positive.sum() / 2
    has_enough_rows &= negative_counts >= (~is_positive).sum() / 2
    return np.where(has_enough_rows, np.maximum(aucs, 1 - aucs), 0.5)


def compute_rank_sum_p_value(column: Floats, is_positive: Bools) -> float:
    """Return the two-sided p-value of the Mann-Whitney test, over the rows that are not NaN.

    It is exact for small samples, where the tail of the normal approximation is too heavy.
    """
    is_present = ~np.isnan(column)
    positives, negatives = column[is_positive & is_present], column[~is_positive & is_present]
    method = "exact" if len(positives) * len(negatives) <= MAX_EXACT_PAIR_COUNT else "asymptotic"
    return float(mannwhitneyu(positives, negatives, method=method).pvalue)
