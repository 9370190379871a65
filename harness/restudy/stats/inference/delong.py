"""DeLong, DeLong and Clarke-Pearson's (1988) test of two AUCs on the same samples."""

import math

import numpy as np

from restudy.stats.arrays import Floats, Ints


def run_delong_test(labels: Ints, scores_a: Floats, scores_b: Floats) -> tuple[float, float]:
    """Return z, which is positive if `scores_a` has the higher AUC, and its two-sided p-value.

    The scores are those of class 1, shape (samples,), and a tie counts half. Both results are NaN
    if a class has fewer than two samples or a score is NaN.
    """
    is_positive = labels == 1
    if min(is_positive.sum(), (~is_positive).sum()) < 2 or np.isnan([scores_a, scores_b]).any():
        return math.nan, math.nan
    positive_differences, negative_differences = (
        _compute_placement_values(scores_a[mask], scores_a[~mask])
        - _compute_placement_values(scores_b[mask], scores_b[~mask])
        for mask in (is_positive, ~is_positive)
    )
    auc_difference = float(positive_differences.mean())
    variance = sum(
        differences.var(ddof=1) / len(differences)
        for differences in (positive_differences, negative_differences)
    )
    if variance == 0:
        return (math.copysign(math.inf, auc_difference), 0.0) if auc_difference else (0.0, 1.0)
    z_score = auc_difference / math.sqrt(variance)
    return z_score, math.erfc(abs(z_score) / math.sqrt(2))


def _compute_placement_values(scores: Floats, other_scores: Floats) -> Floats:
    """Return the fraction of `other_scores` below each of `scores`. A tie counts half."""
    sorted_scores = np.sort(other_scores)
    below_counts = sorted_scores.searchsorted(scores, "left")
    at_most_counts = sorted_scores.searchsorted(scores, "right")
    return (below_counts + at_most_counts) / (2 * len(other_scores))
