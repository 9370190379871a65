"""Scores for filter feature selection, shape (features,). A larger score is better."""

import numpy as np

from restudy.stats.arrays import Floats, Ints
from restudy.stats.group_moments import GroupMoments, compute_group_moments, iterate_column_chunks

COMPARED_MANTISSA_BITS = 36
MIN_REDUNDANCY = 1e-3


def round_mantissas(scores: Floats) -> Floats:
    """Round off the lowest bits, so that the order of summation does not break a tie."""
    mantissas, exponents = np.frexp(scores)
    integers = np.round(mantissas * 2.0**COMPARED_MANTISSA_BITS)
    rounded: Floats = np.ldexp(integers, exponents - COMPARED_MANTISSA_BITS)
    return rounded


def argsort_descending(scores: Floats) -> Ints:
    """Return the indices by descending score. Ties after `round_mantissas` go to the lower."""
    keys = -round_mantissas(scores)
    order = np.argsort(keys)  # Several times faster than the stable sort, which only ties need.
    are_distinct = (keys[order[1:]] > keys[order[:-1]]).all()
    return order if are_distinct else np.argsort(keys, kind="stable")


def compute_variances(values: Floats) -> Floats:
    """Return each feature's unbiased variance, which is exactly 0 for a constant feature."""
    return compute_group_moments(values, np.zeros(len(values), np.int64)).variances.ravel()


def compute_fisher_scores(moments: GroupMoments) -> Floats:
    """Return the between-class sum of squares divided by the within-class sum of squares."""
    return _divide_preserving_zeros(moments.between_sum_of_squares, moments.within_sum_of_squares)


def compute_anova_f(moments: GroupMoments) -> Floats:
    """Return the F statistic of a one-way analysis of variance."""
    class_count = len(moments.sizes)
    df_ratio: float = max(int(moments.sizes.sum()) - class_count, 1) / (class_count - 1)
    return compute_fisher_scores(moments) * df_ratio


def compute_label_correlations(moments: GroupMoments) -> Floats:
    """Return Pearson's correlation with the indicator of the second of two classes."""
    r_squared = _divide_preserving_zeros(
        moments.between_sum_of_squares,
        moments.between_sum_of_squares + moments.within_sum_of_squares,
    )
    correlations: Floats = np.copysign(np.sqrt(r_squared), moments.means[1] - moments.means[0])
    return correlations


def compute_t_scores(moments: GroupMoments) -> Floats:
    """Return the absolute value of Welch's t between two classes."""
    standard_errors = np.sqrt((1 / moments.sizes) @ moments.variances)
    return _divide_preserving_zeros(np.abs(moments.means[1] - moments.means[0]), standard_errors)


def rank_by_mrmr(values: Floats, moments: GroupMoments, selected_count: int) -> Ints:
    """Return all feature indices, ranked by the FCQ scheme of Ding and Peng (2005).

    The first `selected_count` are chosen greedily, by F over the mean absolute correlation with
    the features already selected. The others follow by F. Ties go to the lower index.
    """
    relevance = compute_anova_f(moments)
    relevance_order = argsort_descending(relevance)
    if selected_count >= len(relevance):
        return relevance_order
    means = moments.grand_mean
    norms = np.sqrt(moments.between_sum_of_squares + moments.within_sum_of_squares)
    inverse_norms = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    redundancy = np.zeros_like(relevance)
    selected = [int(relevance_order[0])]
    while len(selected) < selected_count:
        feature = selected[-1]
        unit_column = (values[:, feature] - means[feature]) * inverse_norms[feature]
        correlations = (unit_column @ values - unit_column.sum() * means) * inverse_norms
        redundancy += np.maximum(np.abs(correlations), MIN_REDUNDANCY)
        scores = round_mantissas(relevance / redundancy)
        scores[selected] = -np.inf
        selected.append(int(scores.argmax()))
    return np.concatenate([selected, relevance_order[~np.isin(relevance_order, selected)]])


def compute_relieff_scores(values: Floats, labels: Ints, neighbour_count: int) -> Floats:
    """Return Kononenko's (1994) weights over all samples, by range-scaled Manhattan distance.

    Samples that tie for the last neighbour divide its weight, so the row order has no effect.
    """
    from scipy.spatial.distance import pdist, squareform

    ranges = np.ptp(values, axis=0)
    ranges[ranges == 0] = 1
    distances = np.zeros(len(values) * (len(values) - 1) // 2)
    for columns in iterate_column_chunks(values):
        distances += pdist(np.divide(values[:, columns], ranges[columns], order="C"), "cityblock")
    distances = squareform(round_mantissas(distances))
    pair_weights = _compute_neighbour_weights(distances, labels, neighbour_count)
    pair_weights = np.triu(pair_weights + pair_weights.T)
    scores = np.zeros(values.shape[1])
    for row_index, weights in enumerate(pair_weights):
        neighbour_indices = np.flatnonzero(weights)
        differences = values[neighbour_indices]
        differences -= values[row_index]
        scores += weights[neighbour_indices] @ np.abs(differences, out=differences)
    scores /= ranges * len(values)
    return scores


def _compute_neighbour_weights(distances: Floats, labels: Ints, max_neighbour_count: int) -> Floats:
    """Return each sample's weights for its nearest neighbours in each class, (samples, samples).

    They sum to -1 in the sample's class, and to +1 over the others, in proportion to class size.
    """
    class_sizes = np.bincount(labels)
    weights = np.zeros_like(distances)
    for label in np.flatnonzero(class_sizes):
        class_indices = np.flatnonzero(labels == label)
        for row_index, row_label in enumerate(labels):
            candidates = class_indices[class_indices != row_index]
            neighbour_count = min(max_neighbour_count, len(candidates))
            if neighbour_count == 0:
                continue
            row_distances = distances[row_index, candidates]
            radius = np.partition(row_distances, neighbour_count - 1)[neighbour_count - 1]
            is_inside, is_tied = row_distances < radius, row_distances == radius
            memberships = is_inside + is_tied * (neighbour_count - is_inside.sum()) / is_tied.sum()
            other_count = len(labels) - class_sizes[row_label]
            class_weight = -1 if row_label == label else class_sizes[label] / other_count
            weights[row_index, candidates] = class_weight * (memberships / neighbour_count)
    return weights


def _divide_preserving_zeros(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, with 0 / 0 = 0 (a constant feature). Any other division by 0 gives infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(numerator == 0, 0.0, numerator / denominator)
