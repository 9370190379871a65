"""A compiled back end for pydeseq2, for two groups whose samples are sorted by group."""

from typing import Any

import numpy as np
from pydeseq2.default_inference import DefaultInference
from scipy.special import ndtr

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.kernels import negative_binomial


def to_gene_major(matrix: Any) -> Any:
    """Transpose to a contiguous (genes, samples) array, without a copy from Fortran order."""
    return np.ascontiguousarray(matrix.T)


class TwoGroupInference(DefaultInference):  # type: ignore[misc]
    """pydeseq2's `Inference` for the design of an intercept and one group indicator.

    The indicator is 0 for the first `reference_sample_count` samples, and 1 for the others. The
    names of the methods and of their parameters are those of pydeseq2.
    """

    def __init__(self, reference_sample_count: int) -> None:
        super().__init__(n_cpus=1)
        self.reference_sample_count = reference_sample_count
        self.group_slices = slice(None, reference_sample_count), slice(reference_sample_count, None)

    def fit_rough_dispersions(self, normed_counts: Floats, design_matrix: Floats) -> Floats:
        total = np.zeros(normed_counts.shape[1])
        for group in self.group_slices:
            counts = normed_counts[group]
            sample_count, mean = len(counts), counts.mean(axis=0)
            fitted_mean = np.maximum(mean, 1)
            sum_of_squares = np.einsum("ij,ij->j", counts, counts)
            squared_error = sum_of_squares + sample_count * fitted_mean * (fitted_mean - 2 * mean)
            total += (squared_error - sample_count * fitted_mean) / fitted_mean**2
        return np.maximum(total / (len(normed_counts) - 2), 0)

    def fit_moments_dispersions(self, normed_counts: Floats, size_factors: Floats) -> Floats:
        sample_count, mean = len(normed_counts), normed_counts.mean(axis=0)
        sum_of_squares = np.einsum("ij,ij->j", normed_counts, normed_counts)
        variance = (sum_of_squares - sample_count * mean**2) / (sample_count - 1)
        dispersions: Floats = (variance - np.mean(1 / size_factors) * mean) / mean**2
        return dispersions

    def lin_reg_mu(
        self, counts: Ints, size_factors: Floats, design_matrix: Floats, min_mu: float
    ) -> Floats:
        means = np.empty(counts.shape, order="F")
        for group in self.group_slices:
            factors = size_factors[group]
            normalized_mean = np.einsum("ij,i->j", counts[group], 1 / factors) / len(factors)
            np.multiply(factors[:, None], normalized_mean, out=means[group])
        return np.maximum(means, min_mu, out=means)

    def alpha_mle(
        self,
        counts: Ints,
        design_matrix: Floats,
        mu: Floats,
        alpha_hat: Floats,
        min_disp: float,
        max_disp: float,
        prior_disp_var: float = np.inf,
        **_: object,
    ) -> tuple[Floats, Bools]:
        bounds = float(min_disp), float(max_disp)
        return negative_binomial.fit_dispersions(
            to_gene_major(counts),
            to_gene_major(mu),
            self.reference_sample_count,
            alpha_hat.copy(),
            bounds,
            1 / prior_disp_var,
        )

    def irls(
        self, counts: Ints, size_factors: Floats, disp: Floats, min_mu: float, **_: object
    ) -> tuple[Floats, Floats, Floats, Bools]:
        coefficients, means, leverages, has_converged = negative_binomial.fit_coefficients(
            to_gene_major(counts),
            size_factors.copy(),
            self.reference_sample_count,
            disp.copy(),
            min_mu,
        )
        return coefficients, means.T, leverages.T, has_converged

    def wald_test(
        self, disp: Floats, lfc: Floats, mu: Floats, **_: object
    ) -> tuple[Floats, Floats, Floats]:
        """Return the two-sided p-values, statistics and standard errors of the log fold changes.

        a and b are the Fisher information of the reference and the treatment group.
        """
        a, b = (
            negative_binomial.compute_fisher_information(mu[group].T, disp)
            for group in self.group_slices
        )
        ridge = negative_binomial.RIDGE
        determinant = (a + b + ridge) * (b + ridge) - b**2
        standard_errors = np.sqrt(a * b**2 + b * (a + ridge) ** 2) / determinant
        statistics = lfc[:, 1] / standard_errors
        return 2 * ndtr(-np.abs(statistics)), statistics, standard_errors
