"""Converts tables to scores in which a distance between rows is meaningful."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from restudy.stats.arrays import Floats, Ints

MIN_ROWS = 12
_MAX_WHITENED_COMPONENTS = 40
_MAX_WHITENED_FRACTION = 0.95
"""The components beyond this fraction of the variance are mostly noise."""
_MIN_VARIANCE = 1e-9


def compute_normal_scores(values: Floats) -> Floats:
    """Convert each feature's ranks to normal quantiles. Ties get their mean rank, and NaN 0."""
    table = pd.DataFrame(values)
    probabilities = (table.rank().to_numpy() - 0.5) / np.maximum(table.count().to_numpy(), 1)
    return np.asarray(np.nan_to_num(ndtri(probabilities)))


def compute_robust_scores(values: Floats) -> Floats:
    """Return the arcsinh of robust z-scores; 0 for NaN and for a feature that is mostly constant.

    Unlike ranks, they do not magnify the noise where a skewed feature is dense.
    """
    low, median, high = get_quantiles(np.sort(values, axis=0), 0.16, 0.5, 0.84)
    spread = np.where(high > low, (high - low) / 2, np.inf)
    return np.asarray(np.nan_to_num(np.arcsinh((values - median) / spread)))


def compute_z_scores(values: Floats) -> Floats:
    """Return each feature with mean 0 and variance 1; 0 for NaN and for a constant feature."""
    table = pd.DataFrame(values)
    deviations = table.std(ddof=0)
    return ((table - table.mean()) / deviations.where(deviations > 0)).fillna(0).to_numpy()


def get_quantiles(ordered: Floats, *quantiles: float) -> list[Floats]:
    """Return order statistics of each column of `ordered`, which is sorted with NaN last."""
    present_counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    columns = np.arange(ordered.shape[1])
    return [ordered[(present_counts * quantile).astype(int), columns] for quantile in quantiles]


def standardize_batches(
    values: Floats, batches: Ints, standardize: Callable[[Floats], Floats]
) -> Floats:
    """Apply `standardize` to each batch. One with fewer than `MIN_ROWS` is scaled with all rows."""
    batch_sizes = np.bincount(batches)
    has_small_batch = (batch_sizes[batches] < MIN_ROWS).any()
    scores = np.array(standardize(values)) if has_small_batch else np.empty(values.shape)
    for batch in np.flatnonzero(batch_sizes >= MIN_ROWS):
        scores[batches == batch] = standardize(values[batches == batch])
    return scores


def whiten_leading_components(scores: Floats, basis: Floats) -> tuple[Floats, float]:
    """Return the rows' coordinates on the leading principal components of the rows `basis`.

    Each component has the same variance, and each row has a mean square of 1. The second result is
    the fraction of the variance of `basis` that these components explain.
    """
    mean = basis.mean(axis=0)
    basis = basis - mean
    variances, eigenvectors = np.linalg.eigh(basis @ basis.T)
    fractions = np.cumsum(variances[::-1]) / max(variances.sum(), _MIN_VARIANCE)
    signal_count = 1 + int((fractions < _MAX_WHITENED_FRACTION).sum())
    count = min(_MAX_WHITENED_COMPONENTS, len(basis) // 3, basis.shape[1] // 5, signal_count)
    axes = basis.T @ (eigenvectors[:, -count:] / np.maximum(variances[-count:], _MIN_VARIANCE))
    coordinates = (scores - mean) @ axes
    norms = np.sqrt(np.mean(coordinates**2, axis=1, keepdims=True))
    return coordinates / np.maximum(norms, _MIN_VARIANCE), float(fractions[count - 1])


def compute_tie_probability(values: Floats) -> float:
    """Return the probability that two rows have the same value, averaged over the features."""
    counts = [np.unique(column, return_counts=True)[1] for column in values.T]
    tie_count = sum(int(count @ (count - 1)) for count in counts)
    return tie_count / (values.size * (len(values) - 1))
