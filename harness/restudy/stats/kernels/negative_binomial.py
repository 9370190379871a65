"""Kernels that fit negative binomial models to two groups, as in DESeq2 (Love et al. 2014).

Matrices have shape (genes, samples) and are contiguous, so that loops over samples are vectorised.
The first `reference_count` samples are the reference group, and the others the treatment group.
"""

import math

import numpy as np

from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.kernels.compilation import compile_kernel
from restudy.stats.kernels.elementary import exp, log
from restudy.stats.kernels.reductions import sum_products, sum_values

RIDGE = 1e-6
MAX_ITERATIONS = 100
MAX_STEP = 2.0
MIN_INITIAL_GRADIENT = 1e-3
NEWTON_TOLERANCE = 1e-3
"""Larger than `STEP_TOLERANCE`, because the error of a Newton step is about its square."""
STEP_TOLERANCE = 1e-6
FACTORS_PER_LOG = 16
"""The factors are between 1e-18 and 1e18, so a product of this many cannot overflow."""


@compile_kernel(forceinline=True)
def _compute_polygammas(x: float) -> tuple[float, float]:
    """Return digamma(x) - log(x + 4), and trigamma(x).

    Four recurrence steps, paired as x with x + 3 (outer) and x + 1 with x + 2 (inner), lead to the
    asymptotic series in t = 1 / (x + 4) and u = t**2. One division gives all reciprocals.
    """
    outer, inner, pair_sum = x * (x + 3), (x + 1) * (x + 2), 2 * x + 3
    reciprocal = 1 / (outer * inner * (x + 4))
    inverse_outer, inverse_inner = reciprocal * inner * (x + 4), reciprocal * outer * (x + 4)
    t = reciprocal * outer * inner
    u = t * t
    outer_sum, inner_sum = pair_sum * inverse_outer, pair_sum * inverse_inner
    series = u * (1 / 12 - u * (1 / 120 - u * (1 / 252 - u * (1 / 240))))
    digamma = -outer_sum - inner_sum - t / 2 - series
    squares = outer_sum * outer_sum - 2 * inverse_outer + inner_sum * inner_sum - 2 * inverse_inner
    return digamma, squares + t + u / 2 + t * u * (1 / 6 - u * (1 / 30 - u * (1 / 42)))


@compile_kernel(_nrt=False)
def _compute_dispersion_derivatives(
    counts: Floats, means: Floats, size: float, buffer: Floats
) -> tuple[float, float]:
    """Return the gradient and curvature of one group's loss with respect to the log dispersion.

    The loss is the Cox-Reid adjusted negative log likelihood. `size` is 1 / dispersion. `buffer`
    has 4 rows of at least `len(counts)` elements.
    """
    size_digamma, size_trigamma = _compute_polygammas(size)
    sample_count = len(counts)
    ratios, weights = buffer[0, :sample_count], buffer[1, :sample_count]
    gradient_terms, curvature_terms = buffer[2, :sample_count], buffer[3, :sample_count]
    ratio_scale, dispersion = size / (size + 4), 1 / size
    for sample in range(sample_count):
        digamma, trigamma = _compute_polygammas(counts[sample] + size)
        inverse = 1 / (means[sample] + size)
        residual = (counts[sample] - means[sample]) * inverse
        weight = means[sample] * inverse
        ratios[sample] = (counts[sample] + size + 4) * inverse * ratio_scale
        gradient_terms[sample] = digamma - size_digamma - residual
        curvature_terms[sample] = (
            trigamma - size_trigamma + weight * dispersion + residual * inverse
        )
        weights[sample] = weight
    gradient_sum, curvature_sum = sum_values(gradient_terms), sum_values(curvature_terms)
    squared_weights = gradient_terms  # Reuses the memory.
    for sample in range(sample_count):
        squared_weights[sample] = weights[sample] * weights[sample]
    total_weight = sum_values(weights)
    # The gradient needs only the sum of the ratios' logarithms, which is the log of their product.
    for start in range(0, sample_count, FACTORS_PER_LOG):
        product = 1.0
        for sample in range(start, min(start + FACTORS_PER_LOG, sample_count)):
            product *= ratios[np.uint64(sample)]
        gradient_sum += log(product)
    adjustment = sum_values(squared_weights) / total_weight
    mean_square = sum_products(squared_weights, weights) / total_weight
    gradient = size * gradient_sum - adjustment / 2
    curvature = (
        -gradient - size * size * curvature_sum - adjustment + mean_square - adjustment**2 / 2
    )
    return gradient, curvature


@compile_kernel
def fit_dispersions(
    counts: Ints,
    means: Floats,
    reference_count: int,
    initial_dispersions: Floats,
    bounds: tuple[float, float],
    prior_precision: float,
) -> tuple[Floats, Bools]:
    """Return each gene's dispersion within `bounds`, and whether its iteration converged.

    The method is a bracketed Newton iteration on the log dispersion. Its normal prior has the
    initial value as its mean; a `prior_precision` of 0 gives maximum likelihood.
    """
    gene_count, sample_count = counts.shape
    dispersions, has_converged = np.empty(gene_count), np.zeros(gene_count, np.bool_)
    gene_counts, buffer = np.empty(sample_count), np.empty((4, sample_count))
    for gene in range(gene_count):
        for sample in range(sample_count):
            gene_counts[sample] = counts[gene, sample]
        low, high = log(bounds[0]), log(bounds[1])
        prior_mean = log(initial_dispersions[gene])
        log_dispersion = min(max(prior_mean, low), high)
        for iteration in range(MAX_ITERATIONS):
            size = exp(-log_dispersion)
            reference_gradient, reference_curvature = _compute_dispersion_derivatives(
                gene_counts[:reference_count], means[gene, :reference_count], size, buffer
            )
            treatment_gradient, treatment_curvature = _compute_dispersion_derivatives(
                gene_counts[reference_count:], means[gene, reference_count:], size, buffer
            )
            prior_gradient = (log_dispersion - prior_mean) * prior_precision
            gradient = reference_gradient + treatment_gradient + prior_gradient
            curvature = reference_curvature + treatment_curvature + prior_precision
            # The likelihood is flat near zero dispersion, where pydeseq2 returns the initial value.
            if iteration == 0 and abs(gradient) < MIN_INITIAL_GRADIENT:
                has_converged[gene] = True
                break
            if gradient > 0:
                high = log_dispersion
            else:
                low = log_dispersion
            step, tolerance = -math.copysign(MAX_STEP, gradient), NEWTON_TOLERANCE
            if curvature * MAX_STEP > abs(gradient):
                step = -gradient / curvature
            if not low <= log_dispersion + step <= high:
                step, tolerance = (low + high) / 2 - log_dispersion, STEP_TOLERANCE  # Bisection.
            log_dispersion += step
            if abs(step) < tolerance:
                has_converged[gene] = True
                break
        dispersions[gene] = exp(log_dispersion)
    return dispersions, has_converged


@compile_kernel(_nrt=False)
def _compute_irls_sums(
    counts: Ints,
    size_factors: Floats,
    min_log_means: Floats,
    log_mean: float,
    dispersion: float,
    min_mean: float,
    buffer: Floats,
) -> tuple[float, float]:
    """Return one group's total weight and total weighted working response at `log_mean`."""
    normalized_mean = exp(log_mean)
    weights, responses = buffer[0, : len(counts)], buffer[1, : len(counts)]
    for sample in range(len(counts)):
        mean = max(size_factors[sample] * normalized_mean, min_mean)
        inverse = 1 / (1 + mean * dispersion)
        weights[sample] = mean * inverse
        bounded_log_mean = max(log_mean, min_log_means[sample])
        responses[sample] = (mean * bounded_log_mean + counts[sample] - mean) * inverse
    return sum_values(weights), sum_values(responses)


@compile_kernel
def fit_coefficients(
    counts: Ints, size_factors: Floats, reference_count: int, dispersions: Floats, min_mean: float
) -> tuple[Floats, Floats, Floats, Bools]:
    """Return the coefficients, the means, the leverages, and whether each gene's IRLS converged.

    The coefficients have shape (genes, 2): the intercept a and the log fold change b - a, where a
    and b are the natural logs of the normalized means of the reference and the treatment group.
    """
    gene_count, sample_count = counts.shape
    coefficients, has_converged = np.empty((gene_count, 2)), np.zeros(gene_count, np.bool_)
    means, leverages = np.empty((gene_count, sample_count)), np.empty((gene_count, sample_count))
    min_log_means, buffer = np.empty(sample_count), np.empty((2, sample_count))
    for sample in range(sample_count):
        min_log_means[sample] = log(min_mean / size_factors[sample])
    factors_a, factors_b = size_factors[:reference_count], size_factors[reference_count:]
    minima_a, minima_b = min_log_means[:reference_count], min_log_means[reference_count:]
    factor_sum_a, factor_sum_b = sum_values(factors_a), sum_values(factors_b)
    for gene in range(gene_count):
        counts_a, counts_b = counts[gene, :reference_count], counts[gene, reference_count:]
        dispersion = dispersions[gene]
        a = log(counts_a.sum() / factor_sum_a + 0.1)
        b = log(counts_b.sum() / factor_sum_b + 0.1)
        previous_step_a = previous_step_b = 0.0
        damping_a = damping_b = 1.0
        for _ in range(MAX_ITERATIONS):
            weight_a, response_a = _compute_irls_sums(
                counts_a, factors_a, minima_a, a, dispersion, min_mean, buffer
            )
            weight_b, response_b = _compute_irls_sums(
                counts_b, factors_b, minima_b, b, dispersion, min_mean, buffer
            )
            # The normal equations, with the ridge penalty on a and on b - a.
            determinant = (weight_a + 2 * RIDGE) * (weight_b + RIDGE) - RIDGE**2
            step_a = ((weight_b + RIDGE) * response_a + RIDGE * response_b) / determinant - a
            step_b = ((weight_a + 2 * RIDGE) * response_b + RIDGE * response_a) / determinant - b
            # With an outlier, undamped steps can oscillate indefinitely.
            damping_a /= 2 if step_a * previous_step_a < -0.5 * previous_step_a**2 - 1e-12 else 1
            damping_b /= 2 if step_b * previous_step_b < -0.5 * previous_step_b**2 - 1e-12 else 1
            a += damping_a * min(max(step_a, -MAX_STEP), MAX_STEP)
            b += damping_b * min(max(step_b, -MAX_STEP), MAX_STEP)
            previous_step_a, previous_step_b = step_a, step_b
            if max(abs(step_a), abs(step_b)) < STEP_TOLERANCE:
                has_converged[gene] = True
                break
        coefficients[gene] = a, b - a
        means_a, leverages_a = means[gene, :reference_count], leverages[gene, :reference_count]
        means_b, leverages_b = means[gene, reference_count:], leverages[gene, reference_count:]
        _fill_means_and_leverages(means_a, leverages_a, factors_a, a, dispersion, min_mean)
        _fill_means_and_leverages(means_b, leverages_b, factors_b, b, dispersion, min_mean)
    return coefficients, means, leverages, has_converged


@compile_kernel
def _fill_means_and_leverages(
    means: Floats,
    leverages: Floats,
    size_factors: Floats,
    log_mean: float,
    dispersion: float,
    min_mean: float,
) -> None:
    normalized_mean = exp(log_mean)
    for sample in range(len(means)):
        means[sample] = size_factors[sample] * normalized_mean
        bounded_mean = max(means[sample], min_mean)
        leverages[sample] = bounded_mean / (1 + bounded_mean * dispersion)
    leverages *= 1 / (RIDGE + sum_values(leverages))


@compile_kernel
def compute_fisher_information(means: Floats, dispersions: Floats) -> Floats:
    """Return each gene's Fisher information about the log mean, from the `means` of one group."""
    information, terms = np.empty(len(means)), np.empty(means.shape[1])
    for gene in range(len(means)):
        dispersion = dispersions[gene]
        for sample in range(len(terms)):
            terms[sample] = means[gene, sample] / (1 + means[gene, sample] * dispersion)
        information[gene] = sum_values(terms)
    return information


@compile_kernel
def compute_cooks_distances(
    counts: Ints, means: Floats, leverages: Floats, dispersions: Floats
) -> Floats:
    """Return Cook's distance of each count, shape (genes, samples), for two coefficients."""
    distances = np.empty(counts.shape)
    for gene in range(counts.shape[0]):
        for sample in range(counts.shape[1]):
            mean, leverage = means[gene, sample], leverages[gene, sample]
            variance = mean + dispersions[gene] * mean**2
            distances[gene, sample] = (
                (counts[gene, sample] - mean) ** 2 * leverage / (2 * variance * (1 - leverage) ** 2)
            )
    return distances
