"""Backward elimination of features from a ridge regression."""

import numpy as np

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.reductions import compute_gram_matrix, multiply_matrices, sum_products


def compute_elimination_order(values: Floats, target: Floats, ridge: float) -> Ints:
    """Return the feature indices in the order of elimination. Ties go to the lower index.

    Each iteration eliminates the feature whose removal increases the penalized error least. The
    features are standardized, and `ridge` is added to the diagonal of their correlation matrix.
    """
    standardized = values - values[0]  # A constant feature becomes exactly 0.
    standardized -= standardized.mean(axis=0)
    norms = np.sqrt(np.einsum("ij,ij->j", standardized, standardized))
    standardized /= np.where(norms > 0, norms, 1)
    gram = compute_gram_matrix(standardized.T)
    gram[np.diag_indices(len(gram))] += ridge
    inverse = compute_gram_matrix(_invert_cholesky_factor(gram))
    covariances = multiply_matrices(target - target.mean(), standardized)
    return _eliminate_features(inverse, multiply_matrices(covariances, inverse.T))


@compile_kernel
def _invert_cholesky_factor(gram: Floats) -> Floats:
    """Return the upper triangular U for which U U' is the inverse of the positive definite `gram`.

    LAPACK's rounding depends on the processor, and rounding decides between duplicate features.
    """
    factor, upper = np.zeros_like(gram), np.zeros_like(gram)
    for row in range(len(gram)):
        for column in range(row + 1):
            total = sum_products(factor[row, :column], factor[column, :column])
            residual = gram[row, column] - total
            if column == row:
                factor[row, column] = np.sqrt(residual)
            else:
                factor[row, column] = residual * upper[column, column]
        upper[row, row] = 1 / factor[row, row]
        for column in range(row):
            total = sum_products(factor[row, column:row], upper[column, column:row])
            upper[column, row] = -total * upper[row, row]
    return upper


@compile_kernel
def _eliminate_features(inverse: Floats, coefficients: Floats) -> Ints:
    """Return the features in the order of elimination. `coefficients` is overwritten."""
    # An elimination is a rank-one downdate of `inverse`. Only the diagonal and the eliminated
    # feature's row are read, so the downdates are stored, and applied to that row alone.
    feature_count = len(inverse)
    downdates = np.empty((feature_count, feature_count))  # One column per iteration.
    diagonal, row = np.diag(inverse), np.empty(feature_count)
    remaining = list(range(feature_count))
    order = np.empty(feature_count, np.int64)
    for iteration in range(feature_count):
        eliminated, min_cost = remaining[0], np.inf
        for feature in remaining:
            cost = coefficients[feature] * coefficients[feature] / diagonal[feature]
            if cost < min_cost:
                eliminated, min_cost = feature, cost
        order[iteration] = eliminated
        for feature in remaining:
            total = sum_products(downdates[eliminated, :iteration], downdates[feature, :iteration])
            row[feature] = inverse[eliminated, feature] - total
        remaining.remove(eliminated)
        pivot_root = np.sqrt(row[eliminated])
        for feature in remaining:
            downdates[feature, iteration] = downdate = row[feature] / pivot_root
            coefficients[feature] -= downdate * (coefficients[eliminated] / pivot_root)
            diagonal[feature] -= downdate * downdate
    return order


def compute_elimination_stability(
    values: Floats,
    labels: Ints,
    *,
    selected_count: int,
    round_count: int,
    subsample_fraction: float,
    ridge: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Repeat the elimination on `round_count` stratified subsamples.

    Return each feature's frequency among the last `selected_count` to be eliminated, and its mean
    rank, where 0 is eliminated first.
    """
    feature_count = values.shape[1]
    if not feature_count:
        return np.empty(0), np.empty(0)
    ranks = np.empty((round_count, feature_count), np.int64)
    strata = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    for round_ranks in ranks:
        subsamples = [
            rng.permutation(stratum)[: max(1, round(subsample_fraction * len(stratum)))]
            for stratum in strata
        ]
        rows = np.concatenate(subsamples)
        order = compute_elimination_order(values[rows], labels[rows].astype(float), ridge)
        round_ranks[order] = np.arange(feature_count)
    return (ranks >= feature_count - selected_count).mean(axis=0), ranks.mean(axis=0)
