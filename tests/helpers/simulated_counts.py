"""Negative binomial counts for tests and benchmarks."""

import numpy as np


def simulate_counts(sample_count, gene_count, seed=0):
    """Return counts of shape (samples, genes), and 0/1 labels.

    The counts have a dispersion trend, unequal library sizes and a few outliers. 10% of the genes
    are differentially expressed.
    """
    rng = np.random.default_rng(seed)
    labels = (rng.permutation(sample_count) < 0.37 * sample_count).astype(np.int64)
    base_means = rng.lognormal(4.5, 2.2, gene_count)
    log2_fold_changes = rng.normal(0, 1.2, gene_count) * (rng.random(gene_count) < 0.1)
    size_factors = rng.lognormal(0, 0.4, (sample_count, 1))
    means = size_factors * base_means * 2 ** np.outer(labels, log2_fold_changes)
    dispersions = (0.25 + 3 / base_means) * rng.lognormal(0, 0.6, gene_count)
    means *= np.where(rng.random(means.shape) < 0.05 / sample_count, 100, 1)
    counts = rng.poisson(rng.gamma(1 / dispersions, means * dispersions))
    return counts.astype(np.float64), labels
