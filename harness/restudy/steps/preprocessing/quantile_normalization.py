"""Normalization that gives every sample the same distribution."""

from abc import ABC
from dataclasses import dataclass

from restudy.stats.arrays import Floats, Texts
from restudy.stats.expression.quantile_mapping import compute_mean_quantiles, map_to_quantiles
from restudy.steps.base import Context, FittedTransform, Samples, Transform


class Normalization(Transform, ABC):
    """A transform that preserves the scale, except that adjusted counts are no longer counts."""

    def output_scale(self, scale: str) -> str:
        return "linear" if scale == "counts" else scale


class QuantileNormalize(Normalization):
    """Gives each sample the mean quantiles of the fitted ones, as limma's normalizeQuantiles does.

    New samples are normalized one at a time to the stored quantiles.
    """

    name = "quantile_normalize"

    def fit(self, samples: Samples, context: Context) -> FittedQuantileNormalize:
        return FittedQuantileNormalize(samples.features, compute_mean_quantiles(samples.values))


@dataclass(frozen=True, eq=False)
class FittedQuantileNormalize(FittedTransform):
    """Maps each sample's values, by rank, to `quantiles`, which has shape (features,)."""

    features: Texts
    quantiles: Floats

    def apply(self, samples: Samples) -> Floats:
        return map_to_quantiles(samples.values, self.quantiles)
