"""Batch correction as a gain and an offset per feature, estimated from each batch's moments."""

from dataclasses import dataclass

import numpy as np

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.group_moments import GroupMoments

RELATIVE_TOLERANCE = 1e-4
"""That of sva. A smaller one would change the fifth digit of the result."""
MAX_ITERATIONS = 1000


@dataclass(frozen=True, eq=False)
class BatchAdjustment:
    """The correction of one batch: value * `gain` + `offset`, both of shape (features,)."""

    gain: Floats
    offset: Floats

    def apply(self, values: Floats, row_indices: Ints, out: Floats) -> None:
        """Write the corrected `values[row_indices]` to the same rows of `out`."""
        # Row by row, because fancy indexing would copy the rows twice.
        for row_index in row_indices:
            np.multiply(values[row_index], self.gain, out=out[row_index])
            out[row_index] += self.offset


@dataclass(frozen=True, eq=False)
class MeanReference:
    """The target of mean centering: every batch is shifted to `mean`, shape (features,)."""

    mean: Floats

    def estimate_adjustment(
        self, sample_count: int, means: Floats, sums_of_squares: Floats
    ) -> BatchAdjustment:
        """Return the adjustment for a batch with these moments. Only `means` is used."""
        return BatchAdjustment(np.ones_like(means), self.mean - means)


@dataclass(frozen=True, eq=False)
class CombatReference:
    """The target of parametric ComBat (Johnson, Li and Rabinovic 2007), by feature."""

    mean: Floats
    standard_deviation: Floats
    """0 for a feature that is not adjusted."""
    adjusts_means_only: bool
    """Whether every gain is 1."""

    def estimate_adjustment(
        self, sample_count: int, means: Floats, sums_of_squares: Floats
    ) -> BatchAdjustment:
        """Return the adjustment for a batch with these moments, each of shape (features,)."""
        gain, offset = np.ones_like(means), np.zeros_like(means)
        is_adjusted = (self.standard_deviation > 0) & ((sums_of_squares > 0) | (sample_count == 1))
        mean, scale = self.mean[is_adjusted], self.standard_deviation[is_adjusted]
        locations = (means[is_adjusted] - mean) / scale
        if self.adjusts_means_only or sample_count == 1:
            locations = _shrink_locations(locations, sample_count=1, variances=1.0)
        else:
            locations, variances = _estimate_posterior(
                locations, sums_of_squares[is_adjusted] / scale**2, sample_count
            )
            gain[is_adjusted] = 1 / np.sqrt(variances)
        offset[is_adjusted] = mean - gain[is_adjusted] * (mean + locations * scale)
        return BatchAdjustment(gain, offset)


def fit_combat_reference(
    moments: GroupMoments, is_constant: Bools, reference_index: int | None
) -> CombatReference:
    """Return the reference from the batch at `reference_index`, or from all batches if None.

    Features where `is_constant` are not adjusted. If a batch has one sample, only means are.
    """
    if reference_index is None:
        mean, variance = moments.grand_mean, moments.within_sum_of_squares / moments.sizes.sum()
    else:
        mean = moments.means[reference_index]
        variance = moments.sums_of_squares[reference_index] / moments.sizes[reference_index]
    standard_deviation = np.where(is_constant, 0.0, np.sqrt(variance))
    return CombatReference(
        mean, standard_deviation, adjusts_means_only=bool((moments.sizes == 1).any())
    )


def find_batch_constant_features(moments: GroupMoments) -> Bools:
    """Return whether each feature is constant within some batch of at least two samples."""
    return np.asarray((moments.sums_of_squares[moments.sizes > 1] == 0).any(axis=0))


def estimate_covariate_effects(values: Floats, batches: Ints, design: Floats) -> Floats | None:
    """Return the least-squares coefficients of `design`, with an intercept per batch.

    The shape is (design columns, features). Return None if the columns and batches are collinear.
    """
    from restudy.stats.kernels.reductions import multiply_matrices

    batch_count = batches.max() + 1
    full_design = np.hstack([np.eye(batch_count)[batches], design])
    if np.linalg.matrix_rank(full_design) < full_design.shape[1]:
        return None
    return multiply_matrices(_compute_pseudoinverse(full_design)[batch_count:], values)


def _compute_pseudoinverse(design: Floats) -> Floats:
    """Invert a `design` of full column rank by Gram-Schmidt, which is processor-independent."""
    from restudy.stats.kernels.reductions import multiply_matrices

    basis, triangular = np.array(design.T, dtype=np.float64), np.zeros((design.shape[1],) * 2)
    for index, column in enumerate(basis):
        for _ in range(2):  # The second pass restores orthogonality.
            projections = multiply_matrices(column, basis[:index].T)
            column -= multiply_matrices(projections, basis[:index])
            triangular[:index, index] += projections
        triangular[index, index] = np.sqrt((column * column).sum())
        column /= triangular[index, index]
    for index in reversed(range(len(basis))):
        basis[index] -= multiply_matrices(triangular[index, index + 1 :], basis[index + 1 :])
        basis[index] /= triangular[index, index]
    return basis


def _shrink_locations(locations: Floats, sample_count: int, variances: Floats | float) -> Floats:
    """Return the posterior means under a normal prior that is estimated across the features."""
    if len(locations) < 2:
        return locations
    weight = sample_count * locations.var(ddof=1)
    shrunk: Floats = (weight * locations + variances * locations.mean()) / (weight + variances)
    return shrunk


def _estimate_posterior(
    observed_locations: Floats, sums_of_squares: Floats, sample_count: int
) -> tuple[Floats, Floats]:
    """Return one batch's posterior locations and variances, by fixed-point iteration."""
    locations, variances = observed_locations, sums_of_squares / (sample_count - 1)
    if len(locations) < 2:
        return locations, variances
    # The inverse gamma prior, by its mean and squared coefficient of variation. Its shape
    # parameter would be infinite if all variances are equal.
    prior_mean = variances.mean()
    prior_dispersion = variances.var(ddof=1) / (prior_mean * prior_mean)
    for _ in range(MAX_ITERATIONS):
        new_locations = _shrink_locations(observed_locations, sample_count, variances)
        squared_errors = sums_of_squares + sample_count * (observed_locations - new_locations) ** 2
        new_variances = (prior_mean + prior_dispersion * (prior_mean + squared_errors / 2)) / (
            1 + prior_dispersion * (1 + sample_count / 2)
        )
        has_changed = np.abs(new_locations - locations) > RELATIVE_TOLERANCE * locations
        has_changed &= locations > 0  # As in sva, only positive locations delay convergence.
        has_changed |= np.abs(new_variances - variances) > RELATIVE_TOLERANCE * variances
        locations, variances = new_locations, new_variances
        if not has_changed.any():
            break
    return locations, variances
