"""Classification statistics under many weightings of the samples at once.

`weights` always has shape (draws, samples), and each result has one row per draw.
"""

import numpy as np

from restudy.stats.arrays import Bools, Floats, Ints


def divide_or_fill(
    numerator: Floats, denominator: Floats | Ints, fill_value: float = np.nan
) -> Floats:
    """Divide, with `fill_value` where `denominator` is 0. The result has `numerator`'s shape."""
    quotient = np.full(numerator.shape, fill_value)
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient


def compute_weighted_mean(values: Floats, weights: Floats | Bools) -> Floats:
    """Return the weighted mean of each row. NaN in `values` counts as 0."""
    return divide_or_fill((np.nan_to_num(values) * weights).sum(axis=1), weights.sum(axis=1))


def compute_confusion_matrices(
    labels: Ints, calls: Ints, class_count: int, weights: Floats
) -> Floats:
    """Return weighted counts of shape (draws, true class, predicted class)."""
    indicators = np.zeros((len(labels), class_count * class_count))
    indicators[np.arange(len(labels)), labels * class_count + calls] = 1
    return (weights @ indicators).reshape(len(weights), class_count, class_count)


def draw_bootstrap_weights(groups: Ints, draw_count: int, rng: np.random.Generator) -> Floats:
    """Resample entire groups, and return how often each sample is drawn, (draws, samples)."""
    distinct_groups, group_indices = np.unique(groups, return_inverse=True)
    group_count = len(distinct_groups)
    drawn_groups = rng.integers(group_count, size=(draw_count, group_count))
    drawn_groups += np.arange(draw_count)[:, None] * group_count
    counts = np.bincount(drawn_groups.ravel(), minlength=draw_count * group_count)
    return counts.reshape(draw_count, group_count).take(group_indices, axis=1).astype(np.float64)


def compute_auc(is_positive: Bools, scores: Floats, weights: Floats) -> Floats:
    """Return the probability that a positive outscores a negative. A tie counts as half."""
    negative_scores, cumulative = _compute_cumulative_weights(~is_positive, scores, weights)
    positive_scores, positive_weights = scores[is_positive], weights.compress(is_positive, axis=1)
    twice_outscored = cumulative.take(negative_scores.searchsorted(positive_scores, "left"), axis=1)
    twice_outscored += cumulative.take(
        negative_scores.searchsorted(positive_scores, "right"), axis=1
    )
    pair_weight = positive_weights.sum(axis=1) * cumulative[:, -1]
    concordant_weight = np.einsum("ij,ij->i", positive_weights, twice_outscored)
    return divide_or_fill(concordant_weight, 2 * pair_weight)


def compute_average_precision(is_positive: Bools, scores: Floats, weights: Floats) -> Floats:
    """Return the mean precision at each positive's score. Tied scores share one threshold."""

    def sum_weights_at_or_above(is_member: Bools) -> Floats:
        sorted_scores, cumulative = _compute_cumulative_weights(is_member, -scores, weights)
        return cumulative.take(sorted_scores.searchsorted(-scores[is_positive], "right"), axis=1)

    true_positives = sum_weights_at_or_above(is_positive)
    predicted_positives = true_positives + sum_weights_at_or_above(~is_positive)
    precisions = divide_or_fill(true_positives, predicted_positives, fill_value=0.0)
    return compute_weighted_mean(precisions, weights.compress(is_positive, axis=1))


def _compute_cumulative_weights(
    is_member: Bools, scores: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the members' scores in ascending order, and the weight of the first 0, 1, 2..."""
    rows = np.flatnonzero(is_member)
    rows = rows[np.argsort(scores[rows], kind="stable")]
    cumulative = np.zeros((len(weights), len(rows) + 1))
    np.cumsum(weights.take(rows, axis=1), axis=1, out=cumulative[:, 1:])
    return scores[rows], cumulative
