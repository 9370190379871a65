"""Normalization of RNA-seq counts by library size."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from restudy.errors import StepError
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, FittedTransform, Learned, Samples, Transform
from restudy.steps.counts import compute_library_sizes, get_count_matrix

if TYPE_CHECKING:
    from restudy.stats.expression.tmm import TmmReference


class LogCpm(Transform):
    """Converts counts to log2 counts per million, with TMM-scaled library sizes as in edgeR.

    Library sizes come from every gene that passed the filters, also after a supervised selection.
    """

    name = "log_cpm"
    scales = ("counts",)
    reads_counts = True

    prior_count: float = Field(default=2, gt=0, le=1000)
    """Added to each count before the logarithm, in proportion to the library size."""
    tmm: bool = True
    """Scale library sizes by the trimmed mean of M-values against a learned reference sample."""

    def output_scale(self, scale: str) -> str:
        return "log2"

    def fit(self, samples: Samples, context: Context) -> FittedLogCpm:
        from restudy.stats.expression.tmm import fit_tmm

        counts, gene_indices = get_count_matrix(samples)
        values = samples.values
        if values is not counts and not np.array_equal(values, counts[:, gene_indices]):
            raise StepError(
                "it starts from the counts, and would undo an earlier step that changed them. "
                "Move it before that step."
            )
        library_sizes = compute_library_sizes(counts)
        tmm_reference, factors = fit_tmm(counts) if self.tmm else (None, np.ones(len(counts)))
        return FittedLogCpm(
            features=samples.features,
            tmm_reference=tmm_reference,
            prior_count=self.prior_count,
            # Sorted, so that the rounding does not depend on the order of rows.
            mean_library_size=float(np.sort(library_sizes * factors).mean()),
            factor_range=(float(factors.min()), float(factors.max())),
        )


@dataclass(frozen=True, eq=False)
class FittedLogCpm(FittedTransform):
    """Converts each sample's counts to log2 counts per million, independently of other samples."""

    features: Texts
    tmm_reference: TmmReference | None
    prior_count: float
    mean_library_size: float
    """In reads, after TMM scaling. A library of this size gets exactly `prior_count`."""
    factor_range: tuple[float, float]
    """The minimum and the maximum TMM factor of the fitted samples."""

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.expression.tmm import compute_log_cpm

        counts, gene_indices = get_count_matrix(samples)
        library_sizes = compute_library_sizes(counts)
        if self.tmm_reference:
            library_sizes *= self.tmm_reference.compute_factors(counts)
        feature_counts = counts.take(gene_indices, axis=1)
        return compute_log_cpm(
            feature_counts, library_sizes, self.prior_count, self.mean_library_size
        )

    def learned(self) -> Learned:
        min_factor, max_factor = self.factor_range
        return Learned(
            {
                "mean_library_size": self.mean_library_size,
                "min_factor": min_factor,
                "max_factor": max_factor,
            }
        )
