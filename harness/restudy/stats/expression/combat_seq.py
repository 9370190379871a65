"""ComBat-seq (Zhang et al. 2020) without covariates, as separate estimation and adjustment."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import nbinom

from restudy.stats.arrays import Floats
from restudy.stats.expression.edger import edgepy, estimate_genewise_dispersions

OUTLIER_TAIL_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class NegativeBinomialModel:
    """Each gene's negative binomial distribution, in one batch or pooled. Shapes are (genes,)."""

    log_proportions: Floats
    """The natural log of the mean count divided by the library size."""
    dispersions: Floats


def fit_batch_model(counts: Floats) -> NegativeBinomialModel:
    """Fit `counts`, shape (samples, genes), with at least two samples and no all-zero gene."""
    offsets, design = np.log(counts.sum(axis=1)), np.ones((len(counts), 1))
    dispersions = estimate_genewise_dispersions(counts, design, offsets, prior_df=0)
    fit = edgepy.glmFit(counts.T, design, dispersions, offsets, prior_count=0)
    return NegativeBinomialModel(np.asarray(fit.coefficients).ravel(), dispersions)


def pool_batch_models(
    models: list[NegativeBinomialModel], sample_counts: list[int]
) -> NegativeBinomialModel:
    """Average the log proportions, weighted by `sample_counts`, and the dispersions, unweighted."""
    return NegativeBinomialModel(
        np.average([model.log_proportions for model in models], axis=0, weights=sample_counts),
        np.mean([model.dispersions for model in models], axis=0),
    )


def match_quantiles(
    counts: Floats, source: NegativeBinomialModel, target: NegativeBinomialModel
) -> Floats:
    """Map each count from its quantile in `source` to the same quantile of `target`.

    As in sva, the counts 0 and 1 and upper outliers are unchanged.
    """
    adjusted_counts = counts.copy()
    for row in adjusted_counts:
        library_size = row.sum()
        lower_tails = nbinom.cdf(row - 1, *_compute_nbinom_parameters(source, library_size))
        is_adjusted = (row > 1) & (lower_tails <= 1 - OUTLIER_TAIL_PROBABILITY)
        size, probability = _compute_nbinom_parameters(target, library_size)
        quantiles = nbinom.ppf(
            lower_tails[is_adjusted], size[is_adjusted], probability[is_adjusted]
        )
        row[is_adjusted] = 1 + np.maximum(quantiles, 0)  # `ppf(0)` is -1.
    return adjusted_counts


def _compute_nbinom_parameters(
    model: NegativeBinomialModel, library_size: float
) -> tuple[Floats, Floats]:
    """Return the parameters `n` and `p` of SciPy's `nbinom`."""
    probability = 1 / (1 + model.dispersions * library_size * np.exp(model.log_proportions))
    return 1 / model.dispersions, probability
