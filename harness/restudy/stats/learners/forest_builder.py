"""Random forests of Gini trees, fitted on features that are ranked once for all trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.gini_splits import (
    MAX_BOOTSTRAP_COUNT,
    MAXIMUM_ROW,
    MINIMUM_ROW,
    PURITY_ROW,
    THRESHOLD_ROW,
    NodeSamples,
    SortKeys,
    build_sort_keys,
    evaluate_random_splits,
    find_best_splits,
    gather_features,
)
from restudy.stats.kernels.simd import VECTOR_WIDTH, SimdVectorArray, allocate_vectors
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
)

GeneratorState = NDArray[np.uint64]
"""The state of a SplitMix64 generator, shape (1,)."""


class TreeParameters(NamedTuple):
    """The hyperparameters of a tree. As in scikit-learn, the minima count distinct samples."""

    max_features: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    has_random_thresholds: bool
    """Whether to draw one threshold per feature, as extremely randomized trees do."""


class _RankedData(NamedTuple):
    """The result of `build_sort_keys`, and the labels."""

    columns: Floats
    keys: SortKeys
    rank_shift: int
    labels: Indices


class _SplitBuffers(NamedTuple):
    """Memory for the kernels of `gini_splits`, which cannot allocate."""

    feature_permutation: Indices
    """All feature indices. A node draws its candidates by a partial Fisher-Yates shuffle."""
    keys: SimdVectorArray
    values: SimdVectorArray
    left_counts: SimdVectorArray
    results: SimdVectorArray


def fit_forest(
    values: Floats,
    labels: Ints,
    class_count: int,
    tree_count: int,
    parameters: TreeParameters,
    seed: int,
) -> TreeEnsemble:
    """Fit each tree to a bootstrap of the samples. The leaves hold class fractions.

    With the same `seed`, a smaller forest is a prefix of a larger one.
    """
    sample_count, feature_count = values.shape
    data = _RankedData(*build_sort_keys(values, labels, class_count), labels.astype(np.uint32))
    buffers = _SplitBuffers(
        feature_permutation=np.arange(feature_count, dtype=np.uint32),
        keys=allocate_vectors(sample_count, data.keys.dtype),
        values=allocate_vectors(sample_count, np.float64),
        left_counts=allocate_vectors(class_count, data.keys.dtype),
        results=allocate_vectors(MAXIMUM_ROW + 1, np.float64),
    )
    state = np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)
    # Plain tuples, because numba's dispatch on named tuples is slow.
    arguments: Any = tuple(data), tuple(parameters), tuple(buffers), class_count, state
    return TreeEnsemble.from_trees([_build_tree(*arguments) for _ in range(tree_count)])


@compile_kernel(inline="always")
def _draw_uniform(state: GeneratorState) -> float:
    """Draw from [0, 1). Passing numpy's generator to a kernel costs as much as a small tree."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@compile_kernel
def _draw_bootstrap_counts(sample_count: int, state: GeneratorState) -> Ints:
    counts = np.zeros(sample_count, np.int64)
    for _ in range(sample_count):
        sample = int(_draw_uniform(state) * sample_count)
        counts[sample] = min(counts[sample] + 1, MAX_BOOTSTRAP_COUNT)
    return counts


@compile_kernel(_nrt=False)
def _convert_rank_to_threshold(
    rank: float, feature: int, data: _RankedData, sample_indices: Indices
) -> float:
    """Return the threshold between the node's values up to `rank` and those above it."""
    left_maximum, right_minimum = -np.inf, np.inf
    for sample in sample_indices:
        value = data.columns[feature, sample]
        is_left = data.keys[feature, sample] >> data.rank_shift <= rank
        left_maximum = max(left_maximum, value if is_left else -np.inf)
        right_minimum = min(right_minimum, np.inf if is_left else value)
    return compute_split_threshold(left_maximum, right_minimum)


@compile_kernel(_nrt=False)
def _find_node_split(
    data: _RankedData,
    parameters: TreeParameters,
    node: NodeSamples,
    bootstrap_counts: Ints,
    state: GeneratorState,
    buffers: _SplitBuffers,
) -> tuple[int, float, float]:
    """Return the feature, threshold and purity of the best split; the feature is LEAF if none.

    More than `max_features` are drawn while all are constant. Of tied splits the first drawn is
    chosen, so the search ends at a split with two pure children.
    """
    permutation, keys, values, left_counts, results = buffers
    max_features, min_samples_leaf = parameters.max_features, parameters.min_samples_leaf
    feature_count = len(permutation)
    best_feature, best_threshold, best_purity = LEAF, 0.0, 0.0
    start, has_varying_feature = 0, False
    while start < feature_count and best_purity < node.total_count:
        is_extra_draw = start >= max_features
        if is_extra_draw and has_varying_feature:
            break
        end = min(start + VECTOR_WIDTH, feature_count if is_extra_draw else max_features)
        for index in range(start, end):
            other = index + int(_draw_uniform(state) * (feature_count - index))
            permutation[other], permutation[index] = permutation[index], permutation[other]
            if parameters.has_random_thresholds:
                results[THRESHOLD_ROW, index - start] = _draw_uniform(state)
        candidates = permutation[start:end]
        if parameters.has_random_thresholds:
            gather_features(data.columns, candidates, node.sample_indices, values)
            evaluate_random_splits(
                values, node, data.labels, bootstrap_counts, min_samples_leaf, left_counts, results
            )
        else:
            gather_features(data.keys, candidates, node.sample_indices, keys)
            rank_shift = data.rank_shift
            find_best_splits(
                keys, rank_shift, node, bootstrap_counts, min_samples_leaf, left_counts, results
            )
        for column in range(len(candidates)):
            if is_extra_draw and has_varying_feature:
                break
            has_varying_feature |= results[MINIMUM_ROW, column] < results[MAXIMUM_ROW, column]
            if results[PURITY_ROW, column] > best_purity:
                best_feature = candidates[column]
                best_threshold = results[THRESHOLD_ROW, column]
                best_purity = results[PURITY_ROW, column]
        start = end
    if best_feature != LEAF and not parameters.has_random_thresholds:
        best_threshold = _convert_rank_to_threshold(
            best_threshold, best_feature, data, node.sample_indices
        )
    return best_feature, best_threshold, best_purity


@compile_kernel
def _build_tree(
    data_fields: tuple[Floats, SortKeys, int, Indices],
    parameter_fields: tuple[int, int, int, int, bool],
    buffer_fields: tuple[
        Indices, SimdVectorArray, SimdVectorArray, SimdVectorArray, SimdVectorArray
    ],
    class_count: int,
    state: GeneratorState,
) -> TreeArrays:
    """Draw a bootstrap, and build its tree breadth first."""
    data, parameters = _RankedData(*data_fields), TreeParameters(*parameter_fields)
    buffers = _SplitBuffers(*buffer_fields)
    columns, labels = data.columns, data.labels
    min_samples_split = max(parameters.min_samples_split, 2 * parameters.min_samples_leaf)
    bootstrap_counts = _draw_bootstrap_counts(len(labels), state)
    in_bag = np.flatnonzero(bootstrap_counts).astype(np.uint32)
    class_counts = np.zeros(class_count, np.int64)
    present_classes = np.zeros(class_count, np.uint32)
    links = np.zeros((2 * len(in_bag), 2), np.int32)
    splits = np.zeros((2 * len(in_bag), 2))
    # Most leaves are pure, and all pure leaves of a class use the same row.
    leaves = np.zeros((class_count + len(in_bag), class_count))
    for label in range(class_count):
        leaves[label, label] = 1.0
    leaf_count = class_count
    nodes = [(0, len(in_bag), 0)]  # Each node's start and end in `in_bag`, and its depth.
    node_index = 0
    while node_index < len(nodes):
        start, end, depth = nodes[node_index]
        sample_indices = in_bag[start:end]
        class_counts[:] = 0
        for sample in sample_indices:
            class_counts[labels[sample]] += bootstrap_counts[sample]
        total_count = present_count = 0
        for label in range(class_count):
            present_classes[present_count] = label
            present_count += class_counts[label] > 0
            total_count += class_counts[label]
        is_pure = present_count == 1
        feature, threshold, purity = LEAF, 0.0, 0.0
        if not is_pure and depth < parameters.max_depth and end - start >= min_samples_split:
            node = NodeSamples(
                sample_indices, present_classes[:present_count], class_counts, total_count
            )
            feature, threshold, purity = _find_node_split(
                data, parameters, node, bootstrap_counts, state, buffers
            )
        links[node_index, FEATURE_COLUMN] = feature
        if feature != LEAF:
            middle = start
            for index in range(start, end):
                if columns[feature, in_bag[index]] <= threshold:
                    in_bag[index], in_bag[middle] = in_bag[middle], in_bag[index]
                    middle += 1
            gain = purity
            for count in class_counts:
                gain -= count * count / total_count
            links[node_index, CHILD_COLUMN] = len(nodes)
            splits[node_index, THRESHOLD_COLUMN] = threshold
            splits[node_index, GAIN_COLUMN] = max(gain, 0.0)
            nodes.append((start, middle, depth + 1))
            nodes.append((middle, end, depth + 1))
        elif is_pure:
            links[node_index, CHILD_COLUMN] = labels[sample_indices[0]]
        else:
            links[node_index, CHILD_COLUMN] = leaf_count
            for label in range(class_count):
                leaves[leaf_count, label] = class_counts[label] / total_count
            leaf_count += 1
        node_index += 1
    return links[: len(nodes)].copy(), splits[: len(nodes)].copy(), leaves[:leaf_count].copy()
