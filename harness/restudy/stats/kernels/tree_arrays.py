"""Decision trees as flat arrays, for the random forest and for gradient boosting."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from restudy.stats.arrays import Floats
from restudy.stats.kernels.compilation import compile_kernel

Indices = NDArray[np.uint32]
"""Unsigned, so that kernels do not test each index for a negative value."""
Links = NDArray[np.int32]

LEAF = -1
"""The feature index of a leaf node."""
FEATURE_COLUMN, CHILD_COLUMN = 0, 1
"""The columns of `links`. The child index is that of the left child, and the right child follows
it. For a leaf node it is a row index into `leaves`. Both are relative to the tree."""
THRESHOLD_COLUMN, GAIN_COLUMN = 0, 1
"""The columns of `splits`. A value equal to the threshold goes to the left child."""

TreeArrays = tuple[Links, Floats, Floats]
"""One tree's `links` (nodes, 2), `splits` (nodes, 2) and `leaves` (distinct leaves, outputs)."""


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """The concatenated `TreeArrays` of several trees."""

    links: Links
    splits: Floats
    leaves: Floats
    node_starts: Indices
    """Each tree's first row in `links` and `splits`, then the row count; shape (trees + 1,)."""
    leaf_starts: Indices
    """The same for `leaves`."""

    @classmethod
    def from_trees(cls, trees: Sequence[TreeArrays]) -> TreeEnsemble:
        """Concatenate `trees`, in order."""
        links, splits, leaves = zip(*trees, strict=True)
        return cls(
            np.concatenate(links),
            np.concatenate(splits),
            np.concatenate(leaves),
            np.array([0, *accumulate(map(len, links))], dtype=np.uint32),
            np.array([0, *accumulate(map(len, leaves))], dtype=np.uint32),
        )

    def take_first_trees(self, tree_count: int) -> TreeEnsemble:
        """Return a view of the first `tree_count` trees."""
        node_count, leaf_count = self.node_starts[tree_count], self.leaf_starts[tree_count]
        return TreeEnsemble(
            self.links[:node_count],
            self.splits[:node_count],
            self.leaves[:leaf_count],
            self.node_starts[: tree_count + 1],
            self.leaf_starts[: tree_count + 1],
        )

    def sum_leaf_values(self, values: Floats) -> Floats:
        """Return the sum over trees of each sample's leaf, shape (samples, outputs)."""
        rows = np.array(values, dtype=np.float64, order="C")
        return _sum_leaf_values(
            rows, self.links, self.splits, self.leaves, self.node_starts, self.leaf_starts
        )

    def compute_importances(self, feature_count: int) -> Floats:
        """Return each feature's fraction of the total impurity decrease; zeros without a split."""
        is_split = self.links[:, FEATURE_COLUMN] != LEAF
        gains = np.zeros(feature_count)
        np.add.at(gains, self.links[is_split, FEATURE_COLUMN], self.splits[is_split, GAIN_COLUMN])
        return gains / (gains.sum() or 1.0)


def presort_features(values: Floats) -> tuple[Floats, Indices]:
    """Return `values.T`, and each feature's sample indices by ascending value, ties by index.

    Both have shape (features, samples).
    """
    columns = np.array(values.T, dtype=np.float64, order="C")
    order = np.argsort(columns, axis=1).astype(np.uint32)
    _sort_ties_by_index(columns, order)
    return columns, order


@compile_kernel
def _sort_ties_by_index(columns: Floats, order: Indices) -> None:
    """Make `order` stable. numpy's SIMD sort orders ties by processor; its stable sort is slow."""
    sample_count = columns.shape[1]
    run_starts, next_ranks = np.empty(sample_count, np.uint32), np.empty(sample_count, np.uint32)
    for feature in range(len(columns)):
        run_start, previous_value = 0, np.nan
        for rank in range(sample_count):
            sample = order[feature, rank]
            run_start = run_start if columns[feature, sample] == previous_value else rank
            run_starts[sample], next_ranks[rank] = run_start, rank
            previous_value = columns[feature, sample]
        for sample_index in range(sample_count):
            order[feature, next_ranks[run_starts[sample_index]]] = sample_index
            next_ranks[run_starts[sample_index]] += 1


@compile_kernel
def compute_split_threshold(low: float, high: float) -> float:
    """Return the midpoint, or `low` if the midpoint of adjacent floats rounds up to `high`."""
    midpoint = low / 2 + high / 2
    return midpoint if low <= midpoint < high else low


@compile_kernel(inline="always")
def find_leaf(row: Floats, links: Links, splits: Floats, root_index: int) -> int:
    """Return the index, in its tree's `leaves`, of the leaf for the feature values `row`."""
    node = root_index
    while links[node, FEATURE_COLUMN] != LEAF:
        is_right = row[links[node, FEATURE_COLUMN]] > splits[node, THRESHOLD_COLUMN]
        node = root_index + links[node, CHILD_COLUMN] + is_right
    return links[node, CHILD_COLUMN]  # type: ignore[no-any-return]


@compile_kernel
def _sum_leaf_values(
    rows: Floats,
    links: Links,
    splits: Floats,
    leaves: Floats,
    node_starts: Indices,
    leaf_starts: Indices,
) -> Floats:
    totals = np.zeros((len(rows), leaves.shape[1]))
    for tree in range(len(node_starts) - 1):
        root_index = int(np.int64(node_starts[tree]))
        for sample in range(len(rows)):
            leaf_index = leaf_starts[tree] + find_leaf(rows[sample], links, splits, root_index)
            for output in range(leaves.shape[1]):
                totals[sample, output] += leaves[leaf_index, output]
    return totals
