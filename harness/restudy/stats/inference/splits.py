"""Assignment of rows to holdouts and folds. Every mask has shape (rows,) and marks the holdout."""

import math

import numpy as np

from restudy.stats.arrays import Bools, Floats, Ints

GROUP_DRAW_COUNT = 200
GROUP_TOLERANCE = 0.1
"""A set of groups is acceptable if its deviation exceeds the smallest drawn by at most this."""


def assign_holdout(strata: Ints, priorities: Floats, fraction: float) -> Bools:
    """Hold out `fraction` of the rows, rounded up: those of lowest priority in each stratum.

    Strata get their quotas by largest remainder; a tie goes to the first stratum.
    """
    stratum_sizes = np.bincount(strata)
    holdout_count = math.ceil(round(fraction * len(strata), 9))
    exact_quotas = stratum_sizes * holdout_count / len(strata)
    quotas = exact_quotas.astype(np.int64)
    quotas[np.argsort(quotas - exact_quotas, kind="stable")[: holdout_count - quotas.sum()]] += 1
    order = np.lexsort((priorities, strata))
    stratum_starts = np.cumsum(stratum_sizes) - stratum_sizes
    rank_in_stratum = np.arange(len(order)) - stratum_starts[strata[order]]
    mask = np.empty(len(order), dtype=bool)
    mask[order] = rank_in_stratum < quotas[strata[order]]
    return mask


def assign_folds(strata: Ints, priorities: Floats, fold_count: int) -> list[Bools]:
    """Divide each stratum into consecutive ranges of priority. Fold sizes differ by at most 1."""
    order = np.lexsort((priorities, strata))
    round_robin = np.arange(len(order)) % fold_count
    fold_indices = np.empty(len(order), dtype=np.int64)
    fold_indices[order] = round_robin[np.lexsort((round_robin, strata[order]))]
    return [fold_indices == index for index in range(fold_count)]


def assign_group_folds(groups: Ints, fold_count: int, rng: np.random.Generator) -> list[Bools]:
    """Put each group, largest first, into the smallest fold. Equal sizes are in random order."""
    group_sizes = np.bincount(groups)
    fold_sizes = np.zeros(fold_count, dtype=np.int64)
    fold_indices = np.empty(len(group_sizes), dtype=np.int64)
    for group in np.lexsort((rng.random(len(group_sizes)), -group_sizes)):
        fold_indices[group] = fold_sizes.argmin()
        fold_sizes[fold_indices[group]] += group_sizes[group]
    return [fold_indices[groups] == index for index in range(fold_count)]


def assign_group_holdout(
    groups: Ints, strata: Ints, fraction: float, rng: np.random.Generator, used_holdouts: set[bytes]
) -> Bools:
    """Hold out a random set of entire groups, near `fraction` and the strata's proportions.

    Sets in `used_holdouts` are avoided where possible, and the chosen set is added to it.
    """
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(counts, (groups, strata), 1)
    proportions = counts.sum(axis=0) / len(groups)
    deviations: dict[bytes, float] = {}
    for _ in range(GROUP_DRAW_COUNT):
        order = rng.permutation(len(counts))
        fractions = np.cumsum(counts[order].sum(axis=1))[:-1] / len(groups)
        last_index = np.abs(fractions - fraction).argmin()
        is_held_out = np.isin(np.arange(len(counts)), order[: last_index + 1])
        holdout_proportions = counts[is_held_out].sum(axis=0) / counts[is_held_out].sum()
        imbalance = np.abs(holdout_proportions - proportions).sum() / 2
        deviations[is_held_out.tobytes()] = abs(fractions[last_index] - fraction) + imbalance
    unused = {key: deviation for key, deviation in deviations.items() if key not in used_holdouts}
    candidates = unused or deviations
    limit = min(candidates.values()) + GROUP_TOLERANCE
    chosen = next(key for key, deviation in candidates.items() if deviation <= limit)
    used_holdouts.add(chosen)
    return np.frombuffer(chosen, dtype=bool)[groups]
