"""Welch's t-test."""

import numpy as np
from scipy.stats import ttest_ind_from_stats

from restudy.stats.arrays import Floats


def compute_welch_p_value(first: Floats, second: Floats) -> float:
    """Return the two-sided p-value; NaN if a group has under two values, or both are constant."""
    if min(len(first), len(second)) < 2 or np.ptp(first) == np.ptp(second) == 0:
        return np.nan
    # From summary statistics, because `ttest_ind` warns if one group is constant.
    first_summary, second_summary = (
        (group.mean(), group.std(ddof=1), len(group)) for group in (first, second)
    )
    return float(ttest_ind_from_stats(*first_summary, *second_summary, equal_var=False).pvalue)
