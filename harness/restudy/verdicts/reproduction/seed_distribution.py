"""Summarizes the distribution of one value over seeds."""

import math
from collections.abc import Sequence

import numpy as np

from restudy.results import Spread

CENTRAL_QUANTILES = (0.025, 0.975)


def summarize_seeds(values: Sequence[float | None]) -> Spread:
    """Return the mean, its standard error and the central 95% of the finite `values`.

    The mean and the quantiles are NaN if no value is finite; the error is None for fewer than two.
    """
    values_by_seed = [
        float(value) if value is not None and math.isfinite(value) else None for value in values
    ]
    defined = np.array([value for value in values_by_seed if value is not None])
    if not defined.size:
        return Spread(mean=math.nan, low=math.nan, high=math.nan, values=values_by_seed)
    low, high = np.quantile(defined, CENTRAL_QUANTILES)
    error = float(defined.std(ddof=1) / math.sqrt(defined.size)) if defined.size > 1 else None
    # Without clipping, rounding error can make the mean of equal values differ from them.
    mean = float(np.clip(defined.mean(), defined.min(), defined.max()))
    return Spread(mean=mean, low=float(low), high=float(high), error=error, values=values_by_seed)
