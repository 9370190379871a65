"""Weighs how well the clinical columns of two samples agree, as evidence of one patient."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from restudy.audit.cohort.column_names import matches_word_pattern, normalize_name
from restudy.core.cell_values import MAX_CATEGORY_COUNT, to_comparison_key
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.errors import DataError
from restudy.stats.arrays import Floats

_AGREEMENT_PROBABILITY = 0.9
"""Of a column in two records of one patient."""
_TOLERANCE_IN_DEVIATIONS = 0.1
"""About one year of age."""
_MIN_SHARED_LEVEL_FRACTION = 0.8
"""If fewer values occur in both cohorts, the cohorts code the column differently."""


@dataclass(frozen=True, eq=False)
class _ComparedColumn:
    """A column of both cohorts, as numbers or level codes, with NaN where missing."""

    first: Floats
    second: Floats
    tolerance: float
    chance: float
    """The probability that it agrees in two unrelated samples."""


class ClinicalAgreement:
    """Fellegi and Sunter's match weight, over the clinical columns that two cohorts share."""

    def __init__(self, first: SampleMetadata, second: SampleMetadata) -> None:
        self._columns = list(_compare_columns(first, second))

    def compute_weight(self, first_row: int, second_row: int) -> float:
        """Return the log likelihood ratio of one patient against two. A missing value adds 0."""
        weight = 0.0
        for column in self._columns:
            difference = abs(column.first[first_row] - column.second[second_row])
            if difference <= column.tolerance:
                weight += math.log(_AGREEMENT_PROBABILITY / column.chance)
            elif difference > column.tolerance:
                weight += math.log((1 - _AGREEMENT_PROBABILITY) / (1 - column.chance))
        return weight


def _compare_columns(first: SampleMetadata, second: SampleMetadata) -> Iterator[_ComparedColumn]:
    first_names, second_names = (
        {
            "age" if matches_word_pattern(name, "age") else normalize_name(name): name
            for name in reversed(metadata.clinical_columns)
        }
        for metadata in (first, second)
    )
    for key in sorted(first_names.keys() & second_names.keys()):
        try:
            cells = [*first.columns[first_names[key]], *second.columns[second_names[key]]]
        except DataError:
            continue  # A column with several values for one sample fails only a step that reads it.
        texts = pd.Series([to_comparison_key(cell) or None for cell in cells])
        values = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=np.float64)
        if np.isfinite(values).sum() == texts.count() and texts.nunique() > MAX_CATEGORY_COUNT:
            tolerance = _TOLERANCE_IN_DEVIATIONS * float(np.nanstd(values))
        else:
            values, tolerance = np.where(texts.isna(), np.nan, texts.factorize()[0]), 0.0
        left, right = np.split(values, [len(first.ids)])
        is_agreeing = np.abs(left[~np.isnan(left), None] - right[~np.isnan(right)]) <= tolerance
        if not is_agreeing.any():
            continue
        shared_fraction = min(is_agreeing.any(axis=axis).mean() for axis in (0, 1))
        chance = float(is_agreeing.mean())
        if shared_fraction >= _MIN_SHARED_LEVEL_FRACTION and chance < _AGREEMENT_PROBABILITY:
            yield _ComparedColumn(left, right, tolerance, chance)
