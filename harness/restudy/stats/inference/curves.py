"""The points of a binary classifier's curves. Label 1 is the positive class.

`labels` and `scores` have shape (samples,). A curve that lacks a class it needs has no points.
"""

import numpy as np

from restudy.stats.arrays import Floats, Ints


def compute_roc_curve(labels: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Return the false and true positive rates, from (0, 0) to (1, 1)."""
    if len(np.unique(labels)) < 2:
        return np.empty(0), np.empty(0)
    true_counts, false_counts = _count_positive_calls(labels, scores)
    return np.r_[0.0, false_counts / false_counts[-1]], np.r_[0.0, true_counts / true_counts[-1]]


def compute_precision_recall_curve(labels: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Return recall and precision, starting at (0, 1)."""
    if not (labels == 1).any():
        return np.empty(0), np.empty(0)
    true_counts, false_counts = _count_positive_calls(labels, scores)
    precisions = true_counts / (true_counts + false_counts)
    return np.r_[0.0, true_counts / true_counts[-1]], np.r_[1.0, precisions]


def compute_calibration_curve(
    labels: Ints, scores: Floats, bin_count: int = 5
) -> tuple[Floats, Floats]:
    """Return the mean score and the fraction of positives in quantile bins. Ties share a bin."""
    if not len(labels):
        return np.empty(0), np.empty(0)
    edges = np.quantile(scores, np.linspace(0, 1, bin_count + 1)[1:-1])
    _, bin_indices, bin_sizes = np.unique(
        edges.searchsorted(scores), return_inverse=True, return_counts=True
    )
    return (
        np.bincount(bin_indices, weights=scores) / bin_sizes,
        np.bincount(bin_indices, weights=labels == 1) / bin_sizes,
    )


def _count_positive_calls(labels: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Return the true and false positives at each distinct threshold, in descending order."""
    _, threshold_indices = np.unique(-scores, return_inverse=True)
    true_counts = np.bincount(threshold_indices, weights=labels == 1).cumsum(dtype=np.float64)
    false_counts = np.bincount(threshold_indices, weights=labels != 1).cumsum(dtype=np.float64)
    return true_counts, false_counts
