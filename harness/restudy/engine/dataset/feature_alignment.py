"""Gives each external cohort the features of the training cohort, which stays unchanged."""

import warnings
from collections.abc import Sequence

import numpy as np

from restudy.cache.keys import compute_key
from restudy.core.feature_names import match_feature_names
from restudy.data.cohorts.cohort import Cohort
from restudy.data.feature_matrix import get_indices
from restudy.engine.state.matrix import LazyMatrix, MatrixSource
from restudy.errors import SpecError
from restudy.stats.arrays import Floats, Ints

MAX_COMPARED_FEATURES = 500
SCALE_REMEDY = (
    "State each cohort's `scale`, with `convert_to: log2` where they differ. If they are on one "
    "scale already, give them the same."
)


def find_missing_features(cohorts: Sequence[Cohort]) -> dict[str, frozenset[str]]:
    """Return, by later cohort that lacks any, the features of the first cohort that it lacks."""
    training, *external = cohorts
    missing_by_cohort = {}
    for cohort in external:
        matches = match_feature_names(training.features, cohort.features)
        if len(matches) < len(training.features):
            missing_by_cohort[cohort.metadata.name] = frozenset(training.features) - set(matches)
    return missing_by_cohort


def align_features(cohorts: Sequence[Cohort]) -> tuple[LazyMatrix, ...]:
    """Return each cohort's values for the features of the first, with those that it lacks filled.

    Raise SpecError if a later cohort has none of them, or is on another scale.
    """
    training, *external = cohorts
    if len(scales := {cohort.scale for cohort in cohorts} - {"unknown"}) > 1:
        names = ", ".join(f"'{cohort.metadata.name}'" for cohort in cohorts)
        raise SpecError(
            f"the cohorts {names} are on different scales ({', '.join(sorted(scales))}), so one "
            f"model cannot score them all. {SCALE_REMEDY}"
        )
    return (_wrap_values(training), *(_align_cohort(training, cohort) for cohort in external))


def _align_cohort(training: Cohort, external: Cohort) -> LazyMatrix:
    if not len(training.features):
        return _wrap_values(external).take_columns(np.empty(0, dtype=np.int64))
    names = f"'{training.metadata.name}' and '{external.metadata.name}'"
    matches = match_feature_names(training.features, external.features)
    if not matches:
        raise SpecError(
            f"the cohorts {names} share no feature (the first has '{training.features[0]}', the "
            f"second '{next(iter(external.features), 'none')}'). Give their features the same "
            "kind of name; `genes: symbols` turns gene ids into symbols."
        )
    training_indices = np.array(get_indices(matches, list(training.features)))
    external_indices = np.array(get_indices(matches.values(), list(external.features)))
    shared = _wrap_values(external).take_columns(external_indices)
    if "unknown" in (training.scale, external.scale) and _are_disjoint(
        _wrap_values(training).take_columns(training_indices), shared
    ):
        raise SpecError(
            f"the values of {names} hardly overlap, as if one had been scaled or logged and the "
            f"other not. {SCALE_REMEDY}"
        )

    def compute_values() -> Floats:
        values = np.empty((len(external.values), len(training.features)))
        values[:, training_indices] = shared.get_values()
        if len(matches) < len(training.features):
            _fill_other_features(values, training_indices, training, external.scale == "counts")
        return values

    key = compute_key(external.key, training.key, "aligned")
    return LazyMatrix(MatrixSource(key, training.features, compute_values, external.scale))


def _fill_other_features(
    values: Floats, measured_indices: Ints, training: Cohort, are_counts: bool
) -> None:
    """Set the columns of `values` outside `measured_indices` to their medians in `training`.

    Counts follow each sample's sequencing depth, so that their share of its library is neutral.
    """
    filled_indices = np.setdiff1d(np.arange(values.shape[1]), measured_indices)
    training_values = training.values[:, filled_indices]
    if are_counts:
        depths = np.nansum(training.values[:, measured_indices], axis=1, keepdims=True)
        training_values = training_values / np.maximum(depths, 1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        medians = np.nanmedian(training_values, axis=0)  # NaN for a feature with no value.
    if are_counts:
        medians = np.rint(medians * np.nansum(values[:, measured_indices], axis=1, keepdims=True))
    values[:, filled_indices] = medians


def _wrap_values(cohort: Cohort) -> LazyMatrix:
    return LazyMatrix(
        MatrixSource(cohort.key, cohort.features, lambda: cohort.values, cohort.scale)
    )


def _are_disjoint(first: LazyMatrix, second: LazyMatrix) -> bool:
    """Return whether each matrix's median is outside the central 98% of the other."""
    first_low, first_median, first_high = _compute_percentiles(first)
    second_low, second_median, second_high = _compute_percentiles(second)
    return not (
        second_low <= first_median <= second_high or first_low <= second_median <= first_high
    )


def _compute_percentiles(matrix: LazyMatrix) -> Floats:
    feature_count = len(matrix.features)
    stride = 1 + feature_count // MAX_COMPARED_FEATURES
    values = matrix.take_columns(np.arange(0, feature_count, stride)).get_values()
    return np.percentile(np.r_[values[~np.isnan(values)], 0], [1, 50, 99])
