"""The canonical order of features, which makes results independent of the order of a file."""

import re
from dataclasses import replace

import numpy as np

from restudy.cache.keys import compute_key
from restudy.data.cohorts.cohort import Cohort

_DIGITS = re.compile(r"[0-9]+")
_PADDED_DIGIT_COUNT = 20


def sort_features(cohort: Cohort) -> Cohort:
    """Return `cohort` with its features sorted by name, and numbers by value: g2 before g10.

    Random draws and ties depend on a feature's index, so every run needs the same order.
    """
    sort_keys = [(_DIGITS.sub(_pad_number, name), name) for name in cohort.features]
    order = np.array(sorted(range(len(sort_keys)), key=sort_keys.__getitem__), dtype=np.int64)
    if np.array_equal(order, np.arange(len(order))):
        return cohort
    values = cohort.values.take(order, axis=1)
    values.flags.writeable = False
    key = compute_key(cohort.key, "sorted features")
    return replace(cohort, features=cohort.features[order], values=values, key=key)


def _pad_number(digits: re.Match[str]) -> str:
    return digits[0].zfill(_PADDED_DIGIT_COUNT)
