"""Exact principal components, from the smaller of the two Gram matrices."""

import numpy as np

from restudy.stats.arrays import Floats
from restudy.stats.kernels.eigenvectors import compute_eigenvectors
from restudy.stats.kernels.reductions import compute_gram_matrix, multiply_matrices

MIN_RELATIVE_VARIANCE = 1e-12


def compute_principal_axes(centered_values: Floats, max_axis_count: int) -> tuple[Floats, float]:
    """Return the unit axes, shape (axes, features), and the fraction of variance that they explain.

    The axis count is at most the rank. Each axis has the sign that makes its largest loading
    positive.
    """
    sample_count, feature_count = centered_values.shape
    is_wide = sample_count < feature_count
    gram = compute_gram_matrix(centered_values if is_wide else centered_values.T)
    variances, eigenvectors = compute_eigenvectors(gram, max_axis_count)
    rank = int((variances > MIN_RELATIVE_VARIANCE * variances[0]).sum())
    axis_count = min(max_axis_count, rank)
    if not axis_count:
        return np.empty((0, feature_count)), 0.0
    axes = eigenvectors[:axis_count]
    if is_wide:
        axes = multiply_matrices(axes / np.sqrt(variances[:axis_count, None]), centered_values)
    axes *= np.where(axes.max(axis=1) >= -axes.min(axis=1), 1, -1)[:, None]
    return axes, float(variances[:axis_count].sum() / variances.sum())
