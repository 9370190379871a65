"""Tests of whether rows are closer to each other than unrelated rows would be.

They need no minimum number of features. Distances are squared Euclidean distances per feature.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.linkage.replicate_detection import (
    MAX_GROUP_SIZE,
    QUERY_BATCH_SIZE,
    estimate_intrinsic_dimension,
    find_largest_indices,
)

MAX_EXPECTED_FALSE_PAIRS = 1e-4
"""Per table. It is strict because the density of real data is uneven."""
MAX_COPYING_P_VALUE = 1e-5
NEAR_RANK_FRACTION = 0.1
"""A partner is near if at most this fraction of the alternatives is at least as close."""
_GRID_STEPS_PER_UNIT = 4096

type RowPair = tuple[int, int]


def find_isolated_pairs(scores: Floats, min_distance: float) -> set[RowPair]:
    """Return the ascending pairs of rows that are far closer to each other than to other rows.

    `min_distance` is added to each distance, so that a tie by rounding is no evidence.
    """
    indices, distances = _find_neighbours(scores)
    distances += min_distance
    max_match_count = min(MAX_GROUP_SIZE - 1, len(scores) // 6)
    ratios = distances[:, :max_match_count] / distances[:, 1 : max_match_count + 1]
    p_values = ratios ** estimate_intrinsic_dimension(distances)
    is_gap = p_values * len(scores) <= MAX_EXPECTED_FALSE_PAIRS
    # The last gap counts, since the one after an exact copy would exclude noisier replicates.
    directed_pairs = {
        (int(row), int(neighbour))
        for row, rank in zip(*np.nonzero(is_gap), strict=True)
        for neighbour in indices[row, : rank + 1]
    }
    return {(i, j) for i, j in directed_pairs if i < j and (j, i) in directed_pairs}


def find_copied_pairs(scores: Floats, first_count: int) -> set[RowPair]:
    """Return the pairs by which the rows from `first_count` on repeat the rows before it.

    If both sets are independent draws, a pair of mutual nearest neighbours joins them no more often
    than a random pair does, in any dimension. This is a binomial test of the k most isolated such
    pairs, for the best k, with Bonferroni's correction. Rows with tied neighbours are ignored.
    """
    indices, distances = _find_neighbours(scores)
    rows, nearest = np.arange(len(scores)), indices[:, 0]
    is_untied = distances[:, 0] < distances[:, 1]
    rows = rows[(nearest[nearest] == rows) & (rows < nearest) & is_untied & is_untied[nearest]]
    if not len(rows):
        return set()
    ratios = distances[rows, 0] / np.minimum(distances[rows, 1], distances[nearest[rows], 1])
    rows = rows[np.argsort(ratios, kind="stable")]
    is_between = (rows < first_count) & (nearest[rows] >= first_count)
    chance = 2 * first_count * (len(scores) - first_count) / (len(scores) * (len(scores) - 1))
    p_values = bdtrc(np.cumsum(is_between) - 1, np.arange(1, len(rows) + 1), chance)
    if p_values.min() * len(rows) > MAX_COPYING_P_VALUE:
        return set()
    # The p-value can underflow, so the last minimum is the best.
    count = len(rows) - int(p_values[::-1].argmin())
    return {(int(row), int(nearest[row])) for row in rows[:count][is_between[:count]]}


def mark_near_partners(scores: Floats, pairs: Ints, strata: Ints) -> Bools:
    """Return whether each of `pairs`, shape (pairs, 2), has its second row near its first.

    The alternatives are the other rows in the second row's stratum. For unrelated rows, the result
    is true with a probability of at most `NEAR_RANK_FRACTION`.
    """
    is_near = []
    for rows, distances in _generate_distances(scores, pairs[:, 0]):
        partners = pairs[rows, 1]
        is_alternative = (strata == strata[partners, None]) & np.isfinite(distances)
        partner_distances = np.take_along_axis(distances, partners[:, None], axis=1)
        ranks = (is_alternative & (distances <= partner_distances)).sum(axis=1)
        is_near.append(ranks <= NEAR_RANK_FRACTION * is_alternative.sum(axis=1))
    return np.concatenate(is_near)


def compute_binomial_p_value(successes: Bools, probability: float) -> float:
    """Return the probability of at least this many successes."""
    return float(bdtrc(successes.sum() - 1, len(successes), probability))


def _find_neighbours(scores: Floats) -> tuple[Ints, Floats]:
    """Return the indices and distances of each row's nearest other rows; ties by lower index."""
    neighbour_count = min(2 * MAX_GROUP_SIZE, len(scores) // 2)
    index_batches, distance_batches = [], []
    for _, distances in _generate_distances(scores, np.arange(len(scores))):
        index_batches.append(find_largest_indices(-distances, neighbour_count))
        distance_batches.append(np.take_along_axis(distances, index_batches[-1], axis=1))
    return np.vstack(index_batches), np.vstack(distance_batches)


def _generate_distances(scores: Floats, queries: Ints) -> Iterator[tuple[slice, Floats]]:
    """Yield a slice of `queries`, and their distances to all rows; infinite to themselves."""
    # Sums of integers are exact, so ties are the same on every processor.
    grid = np.rint(scores * _GRID_STEPS_PER_UNIT)
    squared_norms = (grid * grid).sum(axis=1)
    for start in range(0, len(queries), QUERY_BATCH_SIZE):
        batch = slice(start, start + QUERY_BATCH_SIZE)
        rows = queries[batch]
        distances = squared_norms[rows, None] + squared_norms - 2 * grid[rows] @ grid.T
        distances[np.arange(len(rows)), rows] = np.inf
        yield batch, distances / (_GRID_STEPS_PER_UNIT**2 * scores.shape[1])
