"""Kernels that search one node for Gini splits, with one feature per element of a SIMD vector.

The purity of a split is the sum over both children of (sum of squared class counts) / count.
The counts are integers, which floats represent exactly, so equivalent splits tie exactly. The
kernels disable reference counting, which would cost more than the search of a small node.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.simd import (
    SimdVectorArray,
    broadcast_scalar,
    convert_to_floats,
    load_vector,
    select_elements,
    store_vector,
)
from restudy.stats.kernels.tree_arrays import Indices, presort_features

SortKeys = NDArray[np.signedinteger[Any]]
"""Bit fields, from the highest: the dense rank of a value, its class, and its bootstrap count."""

BOOTSTRAP_COUNT_BITS = 5
MAX_BOOTSTRAP_COUNT = 2**BOOTSTRAP_COUNT_BITS - 1
"""The probability that a bootstrap draws one sample more often than this is below 1e-35."""

PURITY_ROW, THRESHOLD_ROW, MINIMUM_ROW, MAXIMUM_ROW = range(4)
"""The rows of `results`: each feature's split and range. The purity is 0 if no split is valid."""


class NodeSamples(NamedTuple):
    """The distinct samples in a node. The counts are weighted by the bootstrap counts."""

    sample_indices: Indices
    present_classes: Indices
    """The labels whose count is not 0."""
    class_counts: Ints
    """Shape (classes,)."""
    total_count: int


def build_sort_keys(values: Floats, labels: Ints, class_count: int) -> tuple[Floats, SortKeys, int]:
    """Return `values.T`, its keys with bootstrap counts of 0, and the bit offset of the rank."""
    columns, order = presort_features(values)
    rank_shift = BOOTSTRAP_COUNT_BITS + class_count.bit_length()
    keys = np.empty(columns.shape, np.int32 if len(labels) << rank_shift < 2**31 else np.int64)
    label_bits = labels.astype(np.int64) << BOOTSTRAP_COUNT_BITS
    _fill_sort_keys(columns, order, label_bits, rank_shift, keys)
    return columns, keys, rank_shift


@compile_kernel(_nrt=False)
def _fill_sort_keys(
    columns: Floats, order: Indices, label_bits: Ints, rank_shift: int, keys: SortKeys
) -> None:
    for feature in range(len(columns)):
        rank, previous_value = 0, columns[feature, order[feature, 0]]
        for sample in order[feature]:
            rank += columns[feature, sample] > previous_value
            previous_value = columns[feature, sample]
            keys[feature, sample] = rank << rank_shift | label_bits[sample]


@compile_kernel(_nrt=False)
def gather_features(
    columns: NDArray[Any],
    feature_indices: Indices,
    sample_indices: Indices,
    vectors: SimdVectorArray,
) -> None:
    """Copy from `columns` (features, samples) to `vectors`, with one vector per sample."""
    for row in range(len(sample_indices)):
        sample = sample_indices[row]
        for column in range(len(feature_indices)):
            vectors[row, column] = columns[feature_indices[column], sample]


@compile_kernel(_nrt=False)
def _sort_columns(vectors: SimdVectorArray, row_count: int) -> None:
    """Sort each column of the first `row_count` rows, by Batcher's merge exchange.

    It is a sorting network: the comparisons do not depend on the data, so columns sort in parallel.
    """
    highest_bit = 1
    while 2 * highest_bit < row_count:
        highest_bit *= 2
    bit = highest_bit
    while bit:
        span, row_bit, distance = 2 * highest_bit, 0, bit
        while span > bit:
            pair_index, row = 0, row_bit
            while row + distance < row_count:
                first, second = load_vector(vectors, row), load_vector(vectors, row + distance)
                is_ordered = first < second
                store_vector(vectors, row, select_elements(is_ordered, first, second))
                store_vector(vectors, row + distance, select_elements(is_ordered, second, first))
                pair_index += 1
                row = pair_index + (pair_index & -bit) + row_bit
            span //= 2
            row_bit, distance = bit, span - bit
        bit //= 2


@compile_kernel(inline="always")
def _compute_purity(
    left_squares: Any, right_squares: Any, left_total: Any, total_count: int
) -> Any:
    right_total = broadcast_scalar(left_total, total_count) - left_total
    return (left_squares * right_total + right_squares * left_total) / (left_total * right_total)


@compile_kernel(_nrt=False)
def find_best_splits(
    keys: SimdVectorArray,
    rank_shift: int,
    node: NodeSamples,
    bootstrap_counts: Ints,
    min_samples_leaf: int,
    left_counts: SimdVectorArray,
    results: SimdVectorArray,
) -> None:
    """Write each feature's purest split to `results`. The lowest of tied thresholds is chosen.

    `keys` come from `gather_features`, and are overwritten. `left_counts` is a buffer with a row
    per class. The results are ranks, and the threshold is the highest rank of the left child.
    """
    row_count = len(node.sample_indices)
    for row in range(row_count):
        store_vector(keys, row, load_vector(keys, row) | bootstrap_counts[node.sample_indices[row]])
    _sort_columns(keys, row_count)
    node_squares = 0
    for label in node.present_classes:
        store_vector(left_counts, label, 0)
        node_squares += node.class_counts[label] ** 2
    best_purity = left_total = left_squares = broadcast_scalar(results, 0)
    right_squares = broadcast_scalar(results, node_squares)
    best_key = broadcast_scalar(keys, 0)
    for row in range(row_count - min_samples_leaf):
        key = load_vector(keys, row)
        weights = key & MAX_BOOTSTRAP_COUNT
        labels = (key & ((1 << rank_shift) - 1)) >> BOOTSTRAP_COUNT_BITS
        # The count of the sample's class, in the left child so far and in the node.
        class_left_count = class_node_count = broadcast_scalar(keys, 0)
        for label in node.present_classes:
            has_label, left_count = labels == label, load_vector(left_counts, label)
            node_count = broadcast_scalar(keys, node.class_counts[label])
            class_left_count = select_elements(has_label, left_count, class_left_count)
            class_node_count = select_elements(has_label, node_count, class_node_count)
            left_count = select_elements(has_label, left_count + weights, left_count)
            store_vector(left_counts, label, left_count)
        # Adding a weight w to a count n changes its square by w * (2 * n + w).
        float_weights, left_factor = convert_to_floats(weights), class_left_count * 2 + weights
        right_factor = left_factor - class_node_count * 2
        left_total = left_total + float_weights
        left_squares = left_squares + float_weights * convert_to_floats(left_factor)
        right_squares = right_squares + float_weights * convert_to_floats(right_factor)
        if row + 1 >= min_samples_leaf:
            purity = _compute_purity(left_squares, right_squares, left_total, node.total_count)
            is_between_ranks = key >> rank_shift < load_vector(keys, row + 1) >> rank_shift
            is_better = (best_purity < purity) & is_between_ranks
            best_purity = select_elements(is_better, purity, best_purity)
            best_key = select_elements(is_better, key, best_key)
    min_key, max_key = load_vector(keys, 0), load_vector(keys, row_count - 1)
    store_vector(results, PURITY_ROW, best_purity)
    store_vector(results, THRESHOLD_ROW, convert_to_floats(best_key >> rank_shift))
    store_vector(results, MINIMUM_ROW, convert_to_floats(min_key >> rank_shift))
    store_vector(results, MAXIMUM_ROW, convert_to_floats(max_key >> rank_shift))


@compile_kernel(_nrt=False)
def evaluate_random_splits(
    values: SimdVectorArray,
    node: NodeSamples,
    labels: Indices,
    bootstrap_counts: Ints,
    min_samples_leaf: int,
    left_counts: SimdVectorArray,
    results: SimdVectorArray,
) -> None:
    """Evaluate one split of each feature, as extremely randomized trees do, into `results`.

    `values` come from `gather_features`. `left_counts` is a buffer with a row per class. The
    thresholds in `results` are fractions of each feature's range on entry, and values on return.
    """
    row_count = len(node.sample_indices)
    minimum = maximum = load_vector(values, 0)
    for row in range(1, row_count):
        value = load_vector(values, row)
        minimum = select_elements(minimum < value, minimum, value)
        maximum = select_elements(value < maximum, maximum, value)
    threshold = minimum + load_vector(results, THRESHOLD_ROW) * (maximum - minimum)
    for label in node.present_classes:
        store_vector(left_counts, label, 0)
    left_row_count = broadcast_scalar(left_counts, 0)
    for row in range(row_count):
        sample = node.sample_indices[row]
        is_left = load_vector(values, row) <= threshold
        count = load_vector(left_counts, labels[sample])
        count = select_elements(is_left, count + bootstrap_counts[sample], count)
        store_vector(left_counts, labels[sample], count)
        left_row_count = select_elements(is_left, left_row_count + 1, left_row_count)
    left_total = left_squares = right_squares = broadcast_scalar(results, 0)
    for label in node.present_classes:
        left_count = convert_to_floats(load_vector(left_counts, label))
        right_count = broadcast_scalar(results, node.class_counts[label]) - left_count
        left_total = left_total + left_count
        left_squares = left_squares + left_count * left_count
        right_squares = right_squares + right_count * right_count
    is_left_valid = broadcast_scalar(left_counts, min_samples_leaf) <= left_row_count
    is_right_valid = left_row_count <= row_count - min_samples_leaf
    purity = _compute_purity(left_squares, right_squares, left_total, node.total_count)
    store_vector(results, PURITY_ROW, select_elements(is_left_valid & is_right_valid, purity, 0))
    store_vector(results, THRESHOLD_ROW, threshold)
    store_vector(results, MINIMUM_ROW, minimum)
    store_vector(results, MAXIMUM_ROW, maximum)
