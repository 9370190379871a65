"""The split kernel of the forests, against exhaustive search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restudy.stats.kernels import gini_splits
from restudy.stats.kernels.simd import VECTOR_WIDTH, allocate_vectors
from restudy.stats.kernels.tree_arrays import (
    compute_split_threshold,
)


def compute_purity(left, labels, bootstrap_counts):
    sides = [np.bincount(labels[side], bootstrap_counts[side]) for side in (left, ~left)]
    return sum((counts**2).sum() / counts.sum() for counts in sides)


@given(
    size=st.integers(2, 140),
    class_count=st.integers(2, 40),
    level_count=st.sampled_from([1, 2, 5, 1000]),
    min_leaf=st.integers(1, 4),
    dtype=st.sampled_from([np.int32, np.int64]),
    seed=st.integers(0, 2**32),
)
def test_every_simd_lane_matches_exhaustive_search(
    size, class_count, level_count, min_leaf, dtype, seed
):
    rng = np.random.default_rng(seed)
    values = rng.integers(level_count, size=(size, VECTOR_WIDTH)).astype(float)
    labels, bootstrap_counts = (
        rng.integers(class_count, size=size),
        rng.integers(1, gini_splits.MAX_BOOTSTRAP_COUNT + 1, size),
    )
    counts = np.bincount(labels, bootstrap_counts, class_count).astype(np.int64)
    row_indices = rng.permutation(size).astype(np.uint32)
    node = gini_splits.NodeSamples(
        row_indices, np.unique(labels).astype(np.uint32), counts, int(counts.sum())
    )
    _, keys, shift = gini_splits.build_sort_keys(values, labels, class_count)
    vectors, left = allocate_vectors(size, dtype), allocate_vectors(class_count, dtype)
    best_splits = allocate_vectors(gini_splits.MAXIMUM_ROW + 1, np.float64)
    gini_splits.gather_features(
        keys.astype(dtype), np.arange(VECTOR_WIDTH, dtype=np.uint32), row_indices, vectors
    )
    gini_splits.find_best_splits(
        vectors, shift, node, bootstrap_counts, min_leaf, left, best_splits
    )

    for column, (purity, cut, low, high) in zip(values.T, best_splits.T, strict=True):
        purities = {
            rank: compute_purity(column <= value, labels, bootstrap_counts)
            for rank, value in enumerate(np.unique(column))
            if min_leaf <= np.sum(column <= value) <= size - min_leaf
        }
        assert purity == pytest.approx(max(purities.values(), default=0), rel=1e-12)
        assert purity == pytest.approx(purities.get(cut, 0), rel=1e-12)
        assert (low, high) == (0, len(np.unique(column)) - 1)


def test_keys_widen_when_ranks_and_classes_do_not_fit():
    ranks = np.arange(70_000)
    _, keys, shift = gini_splits.build_sort_keys(ranks[:, None].astype(float), ranks % 1000, 1000)
    assert np.array_equal(keys[0] >> shift, ranks)


@given(st.floats(-1e308, 1e308))
def test_threshold_separates_adjacent_floats(low):
    high = np.nextafter(low, np.inf)
    assert low <= compute_split_threshold(low, high) < high
