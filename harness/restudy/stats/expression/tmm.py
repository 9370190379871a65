"""Trimmed mean of M-values (Robinson and Oshlack 2010), and log counts per million.

`counts` has shape (samples, genes).
"""

from dataclasses import dataclass

import numpy as np

from restudy.stats.arrays import Bools, Floats
from restudy.stats.kernels.elementary import compute_exp, compute_log, compute_log2

RATIO_TRIM_FRACTION = 0.3
ABUNDANCE_TRIM_FRACTION = 0.05


@dataclass(frozen=True, eq=False)
class TmmReference:
    """The fitted state of TMM, with which each sample is normalized independently."""

    reference: Floats
    """The counts of the reference sample, shape (genes,)."""
    geometric_mean: float
    """The geometric mean of the raw factors of the training samples."""

    def compute_factors(self, counts: Floats) -> Floats:
        """Return the normalization factors, shape (samples,)."""
        return _compute_raw_factors(counts, self.reference) / self.geometric_mean


def fit_tmm(counts: Floats) -> tuple[TmmReference, Floats]:
    """Return the reference, and the factors of `counts`, whose geometric mean is 1.

    No row of `counts` may be all zero.
    """
    reference = counts[_select_reference_index(counts)].copy()
    factors = _compute_raw_factors(counts, reference)
    geometric_mean = float(compute_exp(compute_log(np.sort(factors)).mean()))
    return TmmReference(reference, geometric_mean), factors / geometric_mean


def compute_log_cpm(
    counts: Floats, library_sizes: Floats, prior_count: float, mean_library_size: float
) -> Floats:
    """Return log2 counts per million, with `prior_count` scaled by the relative library size."""
    prior_counts = prior_count * library_sizes / mean_library_size
    values = counts + prior_counts[:, None]
    values *= (1e6 / (library_sizes + 2 * prior_counts))[:, None]
    return compute_log2(values, overwrite=True)


def _select_reference_index(counts: Floats) -> int:
    """Return the row whose relative upper quartile is nearest to the mean, as edgeR does.

    If most quartiles are 0, return the row with the largest sum of square roots.
    """
    library_sizes = counts.sum(axis=1)
    is_expressed = counts.any(axis=0)
    quartiles = np.array([np.quantile(row[is_expressed], 0.75) for row in counts]) / library_sizes
    if np.median(quartiles) == 0:
        costs = -np.sqrt(counts).sum(axis=1)
    else:
        costs = np.abs(quartiles - np.sort(quartiles).mean())
    # Ties are broken by content, so that the row order has no effect.
    tied_indices = np.flatnonzero(costs == costs.min())
    return int(max(tied_indices, key=lambda index: (library_sizes[index], counts[index].tobytes())))


def _compute_raw_factors(counts: Floats, reference: Floats) -> Floats:
    """Return each row's factor relative to `reference`; 1 if no gene is usable."""
    reference_size, is_in_reference = reference.sum(), reference > 0
    log2_factors = np.zeros(len(counts))
    for row_index, row in enumerate(counts):
        is_in_both = is_in_reference & (row > 0)
        if not is_in_both.any():
            continue
        row_size, row_counts, reference_counts = row.sum(), row[is_in_both], reference[is_in_both]
        row_fractions = row_counts / row_size
        reference_fractions = reference_counts / reference_size
        log_ratios = compute_log2(row_fractions / reference_fractions)
        if np.abs(log_ratios).max() < 1e-6:
            continue
        abundances = compute_log2(row_fractions) + compute_log2(reference_fractions)
        is_retained = _find_untrimmed_values(log_ratios, RATIO_TRIM_FRACTION)
        is_retained &= _find_untrimmed_values(abundances, ABUNDANCE_TRIM_FRACTION)
        if is_retained.any():
            row_variances = 1 / row_counts[is_retained] - 1 / row_size
            variances = row_variances + 1 / reference_counts[is_retained] - 1 / reference_size
            log2_factors[row_index] = np.average(log_ratios[is_retained], weights=1 / variances)
    return compute_exp(log2_factors * compute_log(2))


def _find_untrimmed_values(values: Floats, trim_fraction: float) -> Bools:
    """Return which values remain after trimming each tail. Tied values have their mean rank."""
    sorted_values = np.sort(values)
    min_rank = int(len(values) * trim_fraction)
    max_rank = len(values) - 1 - min_rank
    is_retained: Bools = (values > sorted_values[min_rank]) & (values < sorted_values[max_rank])
    for boundary in sorted_values[[min_rank, max_rank]]:
        first_rank = sorted_values.searchsorted(boundary, "left")
        last_rank = sorted_values.searchsorted(boundary, "right") - 1
        if min_rank <= (first_rank + last_rank) / 2 <= max_rank:
            is_retained |= values == boundary
    return is_retained
