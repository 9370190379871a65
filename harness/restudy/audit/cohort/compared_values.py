"""The values of one or two cohorts, prepared for a comparison of their rows."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from restudy.data.cohorts.cohort import Cohort
from restudy.stats.arrays import Floats, Ints
from restudy.stats.linkage import replicate_detection, standardization

_SPREAD_ROW_COUNT = 100
"""The maximum number of rows from which a feature's spread is estimated."""
_PSEUDOCOUNT = 20
"""Keeps the Poisson noise of small counts from dominating the variation."""


class ComparedValues:
    """The rows of `cohorts`, stacked, on the features that they share and that vary most."""

    def __init__(self, cohorts: Sequence[Cohort]) -> None:
        self.cohorts = cohorts
        self.is_within = len(cohorts) == 1
        self.row_offset = 0 if self.is_within else len(cohorts[0].values)
        """The index of the last cohort's first row."""
        shared = _find_shared_features(cohorts)
        order, self.continuous_count = _rank_features(cohorts, shared)
        """The number of leading features that have several distinct values in each cohort."""
        if self.continuous_count >= replicate_detection.MIN_FEATURES:
            order = order[: self.continuous_count]
        self._matrices = [
            cohort.values[:, feature_indices[order[: replicate_detection.MAX_FEATURES]]]
            for cohort, feature_indices in zip(cohorts, shared, strict=True)
        ]
        self.values = np.vstack(self._matrices)
        """Shape (rows, features), by descending spread."""

    @cached_property
    def log_values(self) -> Floats:
        """`values`, with intensities and counts on the log scale."""
        scales = (cohort.scale for cohort in self.cohorts)
        return np.vstack(list(map(_convert_to_log_scale, self._matrices, scales, strict=True)))

    def standardize_values(
        self, standardize: Callable[[Floats], Floats], max_feature_count: int | None = None
    ) -> Floats:
        """Apply `standardize` to the `log_values` of each cohort, series and platform."""
        origins = []
        for cohort_index, cohort in enumerate(self.cohorts):
            metadata = cohort.metadata
            columns = [metadata.columns[c] for c in ("series", "platform") if c in metadata.columns]
            origins += [
                str([cohort_index, *row[1:]]) for row in zip(metadata.ids, *columns, strict=True)
            ]
        batches = np.unique(origins, return_inverse=True)[1]
        values = self.log_values[:, :max_feature_count]
        return standardization.standardize_batches(values, batches, standardize)


def _find_shared_features(cohorts: Sequence[Cohort]) -> list[Ints]:
    """Return the indices of the shared features in each cohort, in the order of the first."""
    indices = [{name: index for index, name in enumerate(each.features)} for each in cohorts]
    names = [name for name in indices[0] if name in indices[-1]]
    return [np.array([by_name[name] for name in names], dtype=np.int64) for by_name in indices]


def _rank_features(cohorts: Sequence[Cohort], shared: Sequence[Ints]) -> tuple[Ints, int]:
    """Order the shared features by their worst rank of spread in any cohort, continuous first.

    Return that order and the number of continuous features.
    """
    worst_ranks = np.zeros(len(shared[0]))
    is_continuous = np.ones(len(shared[0]), dtype=bool)
    for cohort, feature_indices in zip(cohorts, shared, strict=True):
        if len(cohort.values) < standardization.MIN_ROWS:
            continue
        rows = replicate_detection.subsample_rows_evenly(cohort.values, _SPREAD_ROW_COUNT)
        ordered = np.sort(_convert_to_log_scale(rows[:, feature_indices], cohort.scale), axis=0)
        low, high = standardization.get_quantiles(ordered, 0.1, 0.9)
        # Unrelated samples agree on features that are mostly one value, or mostly missing.
        is_continuous &= (np.diff(ordered, axis=0) > 0).sum(axis=0) >= 2
        is_continuous &= (high > low) & (np.isnan(ordered).mean(axis=0) <= 0.75)
        worst_ranks = np.maximum(worst_ranks, np.argsort(np.argsort(low - high, kind="stable")))
    return np.lexsort((worst_ranks, ~is_continuous)), int(is_continuous.sum())


def _convert_to_log_scale(values: Floats, scale: str) -> Floats:
    """Take the logarithm of intensities, and of counts at the median library size."""
    values = np.where(np.isfinite(values), values, np.nan)
    if scale.startswith("log") or (values < 0).any() or not values.size:
        return values
    if scale == "counts":
        library_sizes = np.maximum(np.nansum(values, axis=1, keepdims=True), 1)
        values = values * (np.median(library_sizes) / library_sizes)
        return np.asarray(np.log(np.round(values) + _PSEUDOCOUNT))
    return np.log1p(values) if (values > 100).any() else values
