"""Independent random streams from one seed."""

import numpy as np

from restudy.cache.keys import compute_key


def derive_seed(seed: int, *names: object) -> int:
    """Return a 31-bit seed that depends only on `seed` and `names`.

    A step named by its id therefore draws the same numbers whatever else the protocol contains.
    """
    return int(compute_key(seed, *names)[:8], 16) >> 1


def derive_rng(seed: int, *names: object) -> np.random.Generator:
    """Return a generator seeded with `derive_seed(seed, *names)`."""
    return np.random.default_rng(derive_seed(seed, *names))
