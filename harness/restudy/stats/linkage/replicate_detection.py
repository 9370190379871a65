"""Detection of rows that measure the same specimen, from their values alone.

Patients of one subtype correlate as strongly as replicates do, so the leading principal components
are shrunk first. A match must then be similar, and much closer than the row's other neighbours.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.linkage.standardization import MIN_ROWS

MIN_FEATURES = 30
MIN_DISTINCT_VALUES = 10
MAX_FEATURES = 2000
MAX_GROUP_SIZE = 8
MAX_BASIS_ROWS = 1000
QUERY_BATCH_SIZE = 1000
MAX_SHRUNK_COMPONENTS = 40
MAX_SHRUNK_VARIANCE_FRACTION = 0.7
"""Shrinking more of the variance than this leaves mostly noise."""
MAX_EXPECTED_FALSE_MATCHES = 0.05
"""Per comparison of two sets of rows."""
SUSPECTED_PAIR_DISCOUNT = 0.15
"""The reduction of the minimum similarity for a pair with other evidence."""
SUSPECTED_PAIR_MAX_P_VALUE = 0.01
REFERENCE_FEATURE_COUNT = 1000
"""Similarity thresholds are stated for at least this many features."""
THRESHOLD_STANDARD_ERRORS = 3.0
"""The margin of a threshold for fewer features; about the 99.9% quantile of a normal variable."""

type PairSimilarities = dict[tuple[int, int], float]
"""The similarity of each pair of row indices."""


class _NearestNeighbours(NamedTuple):
    """The nearest reference rows of each query row."""

    indices: Ints
    """Shape (queries, neighbours), nearest first."""
    similarities: Floats
    match_counts: Ints
    """The count of neighbours before the largest gap in distance, shape (queries,)."""
    p_values: Floats
    """The probability of a gap at least that large among unrelated rows, shape (queries,)."""

    def get_matches(self, query_index: int) -> Ints:
        return self.indices[query_index, : self.match_counts[query_index]]


def subsample_rows_evenly(values: Floats, max_row_count: int) -> Floats:
    """Return a view of at most `max_row_count` rows, with a constant stride."""
    return values[:: math.ceil(len(values) / max_row_count) or 1]


def find_identical_rows(values: Floats) -> list[list[int]]:
    """Return the groups of equal rows, as indices. All non-finite values count as equal.

    Rows with fewer than `MIN_DISTINCT_VALUES` can be equal by chance, and are ignored.
    """
    groups = defaultdict(list)
    # Adding 0.0 converts -0.0, whose bytes differ.
    for row_index, row in enumerate(np.where(np.isfinite(values), values + 0.0, np.inf)):
        if len(np.unique(row)) >= MIN_DISTINCT_VALUES:
            groups[row.tobytes()].append(row_index)
    return [row_indices for row_indices in groups.values() if len(row_indices) > 1]


def compute_row_embeddings(scores: Floats) -> Floats:
    """Return unit rows whose dot products are correlations, with the leading components shrunk.

    `scores` come from `compute_normal_scores`. A row with too few non-zero scores becomes 0.
    """
    centered = scores - scores.mean(axis=1, keepdims=True)
    basis = subsample_rows_evenly(centered, MAX_BASIS_ROWS)
    variances, eigenvectors = np.linalg.eigh(basis @ basis.T)
    # The fraction excludes the first component, because one batch effect can dominate the variance.
    cumulative_variances = np.cumsum(variances[-2::-1])
    max_variance = MAX_SHRUNK_VARIANCE_FRACTION * variances[:-1].sum()
    shrunk_count = min(
        MAX_SHRUNK_COMPONENTS,
        min(scores.shape) // 6,
        1 + int(np.searchsorted(cumulative_variances, max_variance)),
    )
    if shrunk_count and variances[-shrunk_count - 1] > 1e-9:
        # Each of these components is reduced to the variance of the next one.
        singular_values = np.sqrt(variances[-shrunk_count:])
        axes = (eigenvectors[:, -shrunk_count:] / singular_values).T @ basis
        shrinkage = 1 - np.sqrt(variances[-shrunk_count - 1]) / singular_values
        centered -= (centered @ axes.T * shrinkage) @ axes
    centered[np.count_nonzero(scores, axis=1) < MIN_FEATURES / 2] = 0
    norms = np.linalg.norm(centered, axis=1, keepdims=True)
    return np.asarray(centered / np.maximum(norms, 1e-12))


def adjust_similarity_threshold(threshold: float, feature_count: int) -> float:
    """Return `threshold`, raised by the sampling error of a correlation over `feature_count` > 3.

    Fisher's z of a correlation over n features has the variance 1 / (n - 3). Only its excess over
    that of `REFERENCE_FEATURE_COUNT` features counts, so larger tables keep `threshold`.
    """
    excess_variance = 1 / (feature_count - 3) - 1 / (REFERENCE_FEATURE_COUNT - 3)
    if excess_variance <= 0:
        return threshold
    return math.tanh(math.atanh(threshold) + THRESHOLD_STANDARD_ERRORS * math.sqrt(excess_variance))


def find_replicate_pairs(
    first: Floats, second: Floats, min_similarity: float, is_suspected: Callable[[int, int], bool]
) -> PairSimilarities:
    """Return the mutual matches between two sets of embeddings, keyed by (first, second) index.

    If `first is second`, return the matches within that set. A pair for which `is_suspected`
    returns True, for example because of the samples' names, needs less evidence.
    """
    if len(first) < len(second):
        swapped = find_replicate_pairs(
            second, first, min_similarity, lambda left, right: is_suspected(right, left)
        )
        return {(right, left): similarity for (left, right), similarity in swapped.items()}
    if len(first) < MIN_ROWS or not len(second):
        return {}
    is_single_set = first is second
    min_candidate_similarity = min_similarity - SUSPECTED_PAIR_DISCOUNT
    forward = _find_candidate_matches(second, first, min_candidate_similarity)
    backward = forward if is_single_set else None
    if not is_single_set and len(second) >= MIN_ROWS:
        backward = _find_candidate_matches(first, second, min_candidate_similarity)
    matches = {}
    for second_index, similarities in enumerate(forward.similarities):
        first_indices = forward.get_matches(second_index).tolist()
        for first_index, similarity in zip(first_indices, similarities, strict=False):
            if is_single_set and first_index > second_index:
                continue
            p_value = forward.p_values[second_index]
            if backward is not None:
                if second_index not in backward.get_matches(first_index):
                    continue
                p_value = np.sqrt(p_value * backward.p_values[first_index])
            is_significant = p_value * len(second) <= MAX_EXPECTED_FALSE_MATCHES
            if (is_significant and similarity >= min_similarity) or (
                p_value <= SUSPECTED_PAIR_MAX_P_VALUE and is_suspected(first_index, second_index)
            ):
                matches[first_index, second_index] = min(float(similarity), 1.0)
    return _compute_transitive_closure(matches, first) if is_single_set else matches


def _compute_transitive_closure(matches: PairSimilarities, embeddings: Floats) -> PairSimilarities:
    """Add the pairs of rows that match a common row. Their combined noise can prevent a match."""
    groups: dict[int, frozenset[int]] = {}
    for pair in matches:
        group = frozenset(pair).union(*(groups.get(row_index, ()) for row_index in pair))
        groups.update(dict.fromkeys(group, group))
    return {
        (left, right): min(float(embeddings[left] @ embeddings[right]), 1.0)
        for group in set(groups.values())
        for left, right in combinations(sorted(group), 2)
    }


def _find_candidate_matches(
    queries: Floats, references: Floats, min_similarity: float
) -> _NearestNeighbours:
    """Find each query's nearest `references`, and the largest gap in their log distances."""
    indices, similarities = _find_nearest_rows(queries, references)
    distances = np.maximum(1 - similarities, 1e-6)
    max_match_count = min(MAX_GROUP_SIZE - 1, len(references) // 6)
    # Without the lower bound, the gap after an exact copy would exclude noisier replicates.
    gaps = np.diff(np.log(np.maximum(distances, 0.1)), axis=1)[:, :max_match_count]
    is_similar: Bools = similarities[:, :max_match_count] >= min_similarity
    gap_indices = np.where(is_similar, gaps, -1).argmax(axis=1)
    query_indices = np.arange(len(queries))
    ratios = distances[query_indices, gap_indices] / distances[query_indices, gap_indices + 1]
    return _NearestNeighbours(
        indices,
        similarities,
        match_counts=np.where(is_similar[:, 0], gap_indices + 1, 0),
        p_values=ratios ** estimate_intrinsic_dimension(distances),
    )


def estimate_intrinsic_dimension(distances: Floats) -> float:
    """Return the exponent d for which the neighbour count is proportional to distance**d.

    In a Poisson process, the ratio of the nearest distance to the next is below t with probability
    t**d. Only the farther neighbours are used, because the nearest may be replicates.
    """
    far_count = distances.shape[1]
    near_count = far_count // 2
    log_ratio = np.median(np.log(distances[:, far_count - 1] / distances[:, near_count - 1]))
    return float(np.log(far_count / near_count) / log_ratio) if log_ratio > 0 else 0.0


def _find_nearest_rows(queries: Floats, references: Floats) -> tuple[Ints, Floats]:
    """Return the indices and similarities of each query's nearest `references`, except itself."""
    neighbour_count = min(2 * MAX_GROUP_SIZE, len(references) // 2)
    reference_columns = references.astype(np.float32).T
    index_batches, similarity_batches = [], []
    for start in range(0, len(queries), QUERY_BATCH_SIZE):
        batch = queries[start : start + QUERY_BATCH_SIZE]
        similarities = batch.astype(np.float32) @ reference_columns
        if queries is references:
            np.fill_diagonal(similarities[:, start:], -np.inf)
        indices = find_largest_indices(similarities, neighbour_count)
        index_batches.append(indices)
        similarity_batches.append(np.take_along_axis(similarities, indices, 1))
    return np.vstack(index_batches), np.vstack(similarity_batches).astype(np.float64)


def find_largest_indices(matrix: NDArray[np.floating], count: int) -> Ints:
    """Return the columns of each row's `count` largest values, descending; ties by lower index."""
    cutoffs = np.partition(matrix, -count, axis=1)[:, [-count]]
    rows, columns = np.nonzero(matrix >= cutoffs)
    order = np.lexsort((-matrix[rows, columns], rows))
    row_starts = np.searchsorted(rows, np.arange(len(matrix)))
    return np.asarray(columns[order][row_starts[:, None] + np.arange(count)])
