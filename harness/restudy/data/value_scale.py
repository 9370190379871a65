"""Infers, validates and converts the scale of a matrix's values."""

from dataclasses import replace

import numpy as np

from restudy.data.feature_matrix import FeatureMatrix, format_examples
from restudy.errors import DataError, SpecError
from restudy.spec.schema.cohort_spec import Conversion
from restudy.stats.arrays import Floats

LOG2_OF_10 = 3.321928094887362
NATURAL_LOGS = {2: 0.6931471805599453, 10: 2.302585092994046}
MAX_LOG2_VALUE = 40
"""No assay reports an intensity of 2**40."""
MAX_LOG10_VALUE = 7
MAX_LOG_VALUES = {"log2": MAX_LOG2_VALUE, "log10": MAX_LOG10_VALUE}
SAMPLED_VALUE_COUNT = 500_000
MAX_OUTLIER_FRACTION = 0.001
MIN_VALUES_FOR_OUTLIER = 100

PROFILE_QUANTILES = (0.25, 0.5, 0.95, 1)
MIN_PROFILE_VALUES = 20
MAX_PROFILE_VALUES = 4000
MIN_SCALE_GAP = 2.5
"""Samples on two scales have 95th percentiles that are at least this factor apart."""
MAX_NAMED_SAMPLES = 20


def infer_scale(values: Floats, is_microarray: bool = False) -> str:
    """Return "counts", "linear", "log2", "log10" or "unknown", from the range of `values`.

    With `is_microarray`, integers are rounded intensities, and small values may be log10. A few
    isolated high values do not make logs linear.
    """
    columns = values[:, :: max(1, values.size // SAMPLED_VALUE_COUNT)]
    subset = columns[~np.isnan(columns)]
    if not subset.size:
        return "unknown"
    first_percentile, median, maximum = np.quantile(subset, [0.01, 0.5, 1])
    if not is_microarray and _are_counts(subset) and _are_counts(values):
        return "counts" if maximum > 2 else "unknown"
    if maximum > MAX_LOG2_VALUE:
        if not _are_high_values_isolated(columns):
            is_linear = first_percentile >= 0 or (is_microarray and median > 10)
            return "linear" if is_linear else "unknown"
        maximum = subset[subset <= MAX_LOG2_VALUE].max()
    if median > 1 and maximum > MAX_LOG10_VALUE:
        return "log2"
    return "log10" if is_microarray and median > 1 and first_percentile > -1 else "unknown"


def _are_counts(values: Floats) -> bool:
    # Row by row, so that no temporary array has the size of the matrix.
    return not any(((row < 0) | (row > np.floor(row))).any() for row in np.atleast_2d(values))


def _are_outliers(high_count: int, value_count: int) -> bool:
    max_count = max(value_count >= MIN_VALUES_FOR_OUTLIER, MAX_OUTLIER_FRACTION * value_count)
    return high_count <= max_count


def _are_high_values_isolated(values: Floats) -> bool:
    """Return whether the values above MAX_LOG2_VALUE are neither a tail nor a feature's level."""
    counts_by_feature = (values > MAX_LOG2_VALUE).sum(axis=0)
    high_count = int(counts_by_feature.sum())
    tail_count = np.count_nonzero(values > MAX_LOG2_VALUE / 2) - high_count
    return bool(
        _are_outliers(high_count, values.size)
        and tail_count <= high_count
        and counts_by_feature.max() <= max(1, len(values) / 2)
    )


def resolve_scale(
    name: str,
    matrix: FeatureMatrix,
    declared_scale: str | None,
    conversion: Conversion | None,
    is_microarray: bool = False,
) -> FeatureMatrix:
    """Return `matrix` with its scale set, and converted if there is a `conversion`.

    The scale is inferred unless it is declared. Raises DataError if the values contradict
    `declared_scale`, or if the samples are on two scales. `name` identifies the matrix in messages.
    """
    if declared_scale != "unknown":
        _validate_single_scale(name, matrix)
    scale = declared_scale or infer_scale(matrix.values, is_microarray)
    if declared_scale == "counts" and not _are_counts(matrix.values):
        if conversion is None or conversion.scale != "counts":
            raise DataError(
                f"{name} is declared to hold counts, and has fractions or negative values, as TPM "
                "and logs do. Use the raw counts, or declare the scale that it has. "
                "`convert_to: counts` rounds estimated counts, such as those of RSEM or salmon."
            )
        scale = "linear"
    notes = _describe_high_values(name, matrix, scale, is_microarray)
    matrix = replace(matrix, scale=scale, notes=[*matrix.notes, *notes])
    if conversion is None or conversion.scale == scale:
        return matrix
    if scale == "unknown":
        raise SpecError(f"The scale of {name} cannot be inferred. `convert_to` requires `scale`.")
    convert_values = _convert_to_log2 if conversion.scale == "log2" else _convert_to_linear
    values, description = convert_values(name, matrix, conversion)
    basis = f"declared {declared_scale}" if declared_scale else f"inferred {scale}"
    note = f"{name}: its values ({basis}) were {description}."
    return replace(matrix, values=values, scale=conversion.scale, notes=[*matrix.notes, note])


def _describe_high_values(
    name: str, matrix: FeatureMatrix, scale: str, is_microarray: bool
) -> list[str]:
    """Return a note on values too high for a log `scale`. Raise DataError unless they are few."""
    if scale not in MAX_LOG_VALUES:
        return []
    values = matrix.values
    is_high = values > MAX_LOG_VALUES[scale]
    if not (high_count := np.count_nonzero(is_high)):
        return []
    if not _are_outliers(int(high_count), values.size):
        raise DataError(
            f"{name} is declared to be on a {scale} scale, and its values reach "
            f"{np.nanmax(values):g}; they look {infer_scale(values, is_microarray)}. "
            "Correct `scale`."
        )
    sample_index, feature_index = np.unravel_index(is_high.argmax(), is_high.shape)
    note = (
        f"{name}: values too high for its {scale} scale, left unchanged: {high_count:,}, such as "
        f"{values[sample_index, feature_index]:g} for '{matrix.features[feature_index]}' in sample "
        f"{matrix.sample_ids[sample_index]}."
    )
    return [note]


def _validate_single_scale(name: str, matrix: FeatureMatrix) -> None:
    """Raise DataError if a gap divides the samples into groups whose values fit two scales."""
    profile_by_id = {
        sample_id: profile
        for sample_id, row in zip(matrix.sample_ids, matrix.values, strict=True)
        if (profile := _compute_sample_profile(row)) is not None
    }
    if not profile_by_id:
        return
    sample_ids = sorted(profile_by_id, key=lambda sample_id: profile_by_id[sample_id][2])
    profiles = np.array([profile_by_id[sample_id] for sample_id in sample_ids])
    upper_quantiles = profiles[:, 2]
    for index in 1 + np.flatnonzero(upper_quantiles[1:] > MIN_SCALE_GAP * upper_quantiles[:-1]):
        low, high = np.median(profiles[:index], axis=0), np.median(profiles[index:], axis=0)
        if scales := _identify_two_scales(low, high):
            groups = zip((sample_ids[:index], sample_ids[index:]), scales, (low, high), strict=True)
            minority, majority = sorted(groups, key=lambda group: len(group[0]))
            raise DataError(
                f"{name}: expected one scale for all samples, but {len(majority[0])} look "
                f"{majority[1]} (95th percentile {majority[2][2]:.3g}) and {len(minority[0])} look "
                f"{minority[1]} ({minority[2][2]:.3g}): "
                f"{format_examples(sorted(minority[0]), MAX_NAMED_SAMPLES)}. Correct the file, or "
                "exclude those samples with `drop` and set `scale: unknown` to skip this check."
            )


def _compute_sample_profile(row: Floats) -> Floats | None:
    """Return PROFILE_QUANTILES and the number of values, or None if they say nothing of a scale.

    That is so for few values, and for small integers, as in a library with few reads.
    """
    row = row[:: 1 + len(row) // MAX_PROFILE_VALUES]
    row = np.sort(row[~np.isnan(row)])
    if len(row) < MIN_PROFILE_VALUES:
        return None
    quantiles = row[(np.array(PROFILE_QUANTILES) * (len(row) - 1)).astype(int)]
    is_mostly_integer = np.count_nonzero(row % 1) < np.count_nonzero(row) / 2
    if quantiles[2] <= 0 or (is_mostly_integer and quantiles[2] <= MAX_LOG2_VALUE / 2):
        return None
    return np.append(quantiles, len(row))


def _identify_two_scales(low: Floats, high: Floats) -> tuple[str, str] | None:
    """Return the scales of two profiles, if a transformation explains why one is lower."""
    low_quartile, low_median, low_upper, low_maximum, value_count = low
    high_quartile, high_median, high_upper, high_maximum, _ = high
    if low_maximum > MAX_LOG2_VALUE:
        return None
    if high_maximum > 2 * MAX_LOG2_VALUE:
        expected_log2 = np.log2(high_upper + 1)
        is_logarithm = expected_log2 / LOG2_OF_10 / 1.5 < low_upper < expected_log2 * 1.5
        if is_logarithm and low_median > 0 and high_median > 1:
            # A logarithm compresses the spread. Samples that are merely lower keep it.
            linear_spread = high_upper / high_median
            log_spread = expected_log2 / np.log2(high_median + 1)
            is_logarithm = low_upper / low_median <= np.sqrt(linear_spread * log_spread)
        return ("logarithmic", "linear") if is_logarithm or low_quartile < 0 else None
    if value_count < MIN_VALUES_FOR_OUTLIER or high_quartile < 1:
        return None
    if low_quartile < 0:
        return "centred", "log2"
    expected_log10 = np.array([high_median, high_upper]) / LOG2_OF_10
    is_log10 = np.allclose([low_median, low_upper], expected_log10, rtol=0.2)
    return ("log10", "log2") if is_log10 else None


def _convert_to_log2(
    name: str, matrix: FeatureMatrix, conversion: Conversion
) -> tuple[Floats, str]:
    from restudy.stats.kernels.elementary import compute_log2

    values, offset = matrix.values, conversion.offset
    if matrix.scale == "log10":
        return values * LOG2_OF_10, "multiplied by log2(10)"
    if (values <= -offset).any():
        raise DataError(
            f"{name} has negative values or zeros, down to {np.nanmin(values):g}, for which "
            f"x + {offset:g} has no log. Replace `convert_to` by the step `log: {{floor: 1}}`."
        )
    return compute_log2(values + offset, overwrite=True), f"taken as log2(x + {offset:g})"


def _convert_to_linear(
    name: str, matrix: FeatureMatrix, conversion: Conversion
) -> tuple[Floats, str]:
    """Invert a logarithm, and round half to even if `conversion` is to counts."""
    from restudy.stats.kernels.elementary import compute_exp

    values, offset, operations = matrix.values, conversion.offset, []
    if matrix.scale in MAX_LOG_VALUES:
        base = int(matrix.scale.removeprefix("log"))
        values = compute_exp(values * NATURAL_LOGS[base])
        values -= offset
        # The printed digits of log(offset) may give a value just below zero.
        if (values < -0.01 * offset).any():
            raise DataError(
                f"{name} has values down to {np.nanmin(matrix.values):g}, which no "
                f"{matrix.scale}(x + {offset:g}) gives. State the offset that was added, as in "
                f"`convert_to: {{scale: {conversion.scale}, offset: 0.5}}`."
            )
        np.maximum(values, 0, out=values)
        operations.append(f"taken as {base}^x - {offset:g}")
    if conversion.scale == "counts":
        _validate_estimated_counts(name, values)
        values = np.rint(values)
        operations.append("rounded to integer counts")
    return values, " and ".join(operations) or "treated as linear"


def _validate_estimated_counts(name: str, values: Floats) -> None:
    if (values < 0).any():
        raise DataError(f"{name} has negative values, which are not counts. Remove `convert_to`.")
    if np.allclose(np.nansum(values, axis=1), 1e6, rtol=0.001):
        raise DataError(
            f"{name}: every sample sums to one million, as TPM and CPM do, so rounding gives no "
            "counts. Use the raw counts, or remove `convert_to: counts`."
        )
