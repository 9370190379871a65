"""Shapley values, which divide the optimism among leaks that can mask each other."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from restudy.core.seeds import derive_seed
from restudy.stats.arrays import Floats

MAX_EXACT_LEAK_COUNT = 4
"""With more leaks, each seed samples one order of repair."""

type RepairSubset = frozenset[int]
"""The indices of the repaired leaks."""


def generate_subsets(leak_count: int, seed: int) -> Iterator[RepairSubset]:
    """Yield, once each, the subsets whose scores `compute_shapley_values` reads on `seed`."""
    prefixes = (
        frozenset(order[:length])
        for order in _choose_repair_orders(leak_count, seed)
        for length in range(leak_count + 1)
    )
    return iter(dict.fromkeys(prefixes))


def compute_shapley_values(
    leak_count: int, seed: int, get_score: Callable[[RepairSubset], float]
) -> Floats:
    """Return the mean decrease in the score when each leak is repaired, shape (leaks,).

    The values sum to the score with no repair, minus the score with every repair.
    """
    orders = _choose_repair_orders(leak_count, seed)
    decreases = np.zeros(leak_count)
    for order in orders:
        for length, leak_index in enumerate(order):
            repaired = frozenset(order[:length])
            decreases[leak_index] += get_score(repaired) - get_score(repaired | {leak_index})
    return decreases / len(orders)


def _choose_repair_orders(leak_count: int, seed: int) -> list[tuple[int, ...]]:
    """Return all orders, or one antithetic sample: an odd seed reverses the previous seed's."""
    if leak_count <= MAX_EXACT_LEAK_COUNT:
        return list(itertools.permutations(range(leak_count)))
    rng = np.random.default_rng(derive_seed(seed // 2, "order of mending"))
    order = rng.permutation(leak_count).tolist()
    return [tuple(reversed(order) if seed % 2 else order)]
