"""Friedman's stochastic gradient boosting, with trees built best split first as in R's gbm.

`columns` has shape (features, samples). `bag_order` has shape (features, bag size + 1): each row
holds the in-bag sample indices, sorted by that feature within each node. A node is a range of its
columns.
"""

import numpy as np

from restudy.stats.arrays import Bools, Floats
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.elementary import compute_log, compute_output_probabilities
from restudy.stats.kernels.tree_arrays import (
    CHILD_COLUMN,
    FEATURE_COLUMN,
    GAIN_COLUMN,
    LEAF,
    THRESHOLD_COLUMN,
    Indices,
    TreeArrays,
    TreeEnsemble,
    compute_split_threshold,
    find_leaf,
    presort_features,
)

MIN_CURVATURE = 1e-150


def fit_boosted_trees(
    values: Floats,
    targets: Floats,
    *,
    round_count: int,
    max_split_count: int,
    shrinkage: float,
    min_samples_leaf: int,
    bag_size: int,
    rng: np.random.Generator,
) -> tuple[Floats, TreeEnsemble]:
    """Return the initial logits, shape (outputs,), and one tree per round and output.

    The leaves hold increments of the logits. `targets` has shape (outputs, samples), as from
    `binarize_labels`. Each round fits `bag_size` samples, drawn without replacement.
    """
    output_count, sample_count = targets.shape
    if output_count == 1:
        prevalence = targets.mean()
        initial_logits = compute_log([prevalence / (1 - prevalence)])
    else:
        initial_logits = np.zeros(output_count)
    logits = np.tile(initial_logits[:, None], sample_count)
    rows = np.array(values, dtype=np.float64, order="C")
    columns, order = presort_features(rows)
    bag_order = np.empty((len(columns), bag_size + 1), dtype=np.uint32)
    parameters = min(max_split_count, bag_size), min_samples_leaf, shrinkage
    trees = []
    for _ in range(round_count):
        is_in_bag = rng.permutation(sample_count) < bag_size
        residuals = _compute_residuals(targets, logits)
        for output in range(output_count):
            _fill_bag_order(order, is_in_bag, bag_order)
            tree = _add_tree(rows, columns, bag_order, residuals, logits, output, *parameters)
            trees.append(tree)
    return initial_logits, TreeEnsemble.from_trees(trees)


@compile_kernel
def _compute_residuals(targets: Floats, logits: Floats) -> Floats:
    residuals = targets.copy()
    for output in range(len(targets)):
        probabilities = compute_output_probabilities(logits, output)
        for sample in range(len(probabilities)):
            residuals[output, sample] -= probabilities[sample]
    return residuals


@compile_kernel
def _fill_bag_order(order: Indices, is_in_bag: Bools, bag_order: Indices) -> None:
    """Copy the in-bag samples of `order`. The extra column permits a store without a branch."""
    for feature in range(len(order)):
        filled_count = np.uint64(0)
        for rank in range(order.shape[1]):
            sample = order[feature, rank]
            bag_order[feature, filled_count] = sample
            filled_count += np.uint64(is_in_bag[sample])


@compile_kernel
def _partition_node(bag_order: Indices, start: int, end: int, is_left: Bools) -> None:
    """Move the left child's samples to the start of the node, by a stable partition of each row."""
    right_samples = np.empty(end - start, np.uint32)
    for feature in range(len(bag_order)):
        node_samples = bag_order[feature, start:end]
        left_count = right_count = np.uint64(0)
        for index in range(len(node_samples)):
            sample = node_samples[index]
            node_samples[left_count] = right_samples[right_count] = sample
            left_count += np.uint64(is_left[sample])
            right_count = np.uint64(index + 1) - left_count
        for right_index in range(right_count):
            node_samples[left_count + np.uint64(right_index)] = right_samples[right_index]


@compile_kernel
def _find_best_split(
    columns: Floats,
    bag_order: Indices,
    node_range: tuple[int, int],
    residuals: Floats,
    min_samples_leaf: int,
) -> tuple[float, int, int]:
    """Return the largest decrease in squared error, its feature, and the right child's start.

    The decrease is 0 if no split is valid. Ties go to the first feature and the lowest threshold.
    """
    start, end = node_range
    sample_count = end - start
    best_gain, best_feature, best_middle = 0.0, 0, start
    if sample_count < 2 * min_samples_leaf:
        return best_gain, best_feature, best_middle
    mean = 0.0
    for index in range(start, end):
        mean += residuals[bag_order[0, index]] / sample_count
    centered_residuals = residuals - mean
    gain_factors = np.zeros(sample_count - min_samples_leaf)
    for left_count in range(min_samples_leaf, sample_count - min_samples_leaf + 1):
        gain_factors[left_count - 1] = sample_count / (left_count * (sample_count - left_count))
    for feature in range(len(bag_order)):
        node_samples = bag_order[feature, start:end]
        left_sum = 0.0
        for index in range(len(gain_factors)):
            left_sum += centered_residuals[node_samples[index]]
            gain = left_sum * left_sum * gain_factors[index]
            if gain > best_gain and (
                columns[feature, node_samples[index]] < columns[feature, node_samples[index + 1]]
            ):
                best_gain, best_feature, best_middle = gain, feature, start + index + 1
    return best_gain, best_feature, best_middle


@compile_kernel
def _compute_leaf_value(residuals: Floats, sample_indices: Indices, shrinkage: float) -> float:
    """Return `shrinkage` times the Newton step for the log loss of the leaf's samples."""
    residual_sum = curvature = 0.0
    for sample in sample_indices:
        residual = residuals[sample]
        residual_sum += residual
        curvature += abs(residual) * (1 - abs(residual))
    return shrinkage * residual_sum / curvature if curvature > MIN_CURVATURE else 0.0


@compile_kernel
def _add_tree(
    rows: Floats,
    columns: Floats,
    bag_order: Indices,
    all_residuals: Floats,
    logits: Floats,
    output_index: int,
    max_split_count: int,
    min_samples_leaf: int,
    shrinkage: float,
) -> TreeArrays:
    """Fit a tree to the residuals of one output, add its predictions to `logits`, and return it."""
    residuals = all_residuals[output_index]
    links = np.full((2 * max_split_count + 1, 2), LEAF, np.int32)
    splits = np.zeros((2 * max_split_count + 1, 2))
    node_ranges = [(0, bag_order.shape[1] - 1)]
    node_splits = [
        _find_best_split(columns, bag_order, node_ranges[0], residuals, min_samples_leaf)
    ]
    for split_count in range(1, max_split_count + 1):
        node, gain = LEAF, 0.0
        for candidate in range(len(node_splits)):
            if links[candidate, FEATURE_COLUMN] == LEAF and node_splits[candidate][0] > gain:
                node, gain = candidate, node_splits[candidate][0]
        if node == LEAF:
            break
        (start, end), (_, feature, middle) = node_ranges[node], node_splits[node]
        column, sorted_samples = columns[feature], bag_order[feature]
        low, high = column[sorted_samples[middle - 1]], column[sorted_samples[middle]]
        # gbm assigns a value at the midpoint to the right child, which affects ordinal features.
        threshold = max(low, np.nextafter(compute_split_threshold(low, high), -np.inf))
        links[node, FEATURE_COLUMN], links[node, CHILD_COLUMN] = feature, len(node_ranges)
        splits[node, THRESHOLD_COLUMN], splits[node, GAIN_COLUMN] = threshold, gain
        # The leaf values need only the first row of `bag_order`.
        is_last_split = split_count == max_split_count
        row_count = 1 if is_last_split else len(bag_order)
        _partition_node(bag_order[:row_count], start, end, column <= threshold)
        for child_range in ((start, middle), (middle, end)):
            node_ranges.append(child_range)
            if not is_last_split:
                node_splits.append(
                    _find_best_split(columns, bag_order, child_range, residuals, min_samples_leaf)
                )

    node_count = len(node_ranges)
    leaves = np.zeros((node_count // 2 + 1, len(logits)))
    leaf_count = 0
    for node in range(node_count):
        if links[node, FEATURE_COLUMN] == LEAF:
            start, end = node_ranges[node]
            leaf_value = _compute_leaf_value(residuals, bag_order[0, start:end], shrinkage)
            leaves[leaf_count, output_index] = leaf_value
            links[node, CHILD_COLUMN] = leaf_count
            leaf_count += 1
    for sample in range(len(rows)):
        leaf_index = find_leaf(rows[sample], links, splits, 0)
        logits[output_index, sample] += leaves[leaf_index, output_index]
    return links[:node_count], splits[:node_count], leaves
