"""A step in a package of its own. It says nothing of leaks: the engine sees what it is handed."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, FittedTransform, Samples, Transform


@dataclass(frozen=True, eq=False)
class Limits(FittedTransform):
    features: Texts
    low: Floats
    high: Floats

    def apply(self, samples: Samples) -> Floats:
        return np.clip(samples.values, self.low, self.high)


class Winsorize(Transform):
    """Clips each feature to quantiles of the samples that it is fitted on."""

    name = "winsorize"

    tail: float = Field(default=0.05, gt=0, lt=0.5)
    """The share that is clipped at each end."""

    def fit(self, samples: Samples, context: Context) -> Limits:
        low, high = np.quantile(samples.values, [self.tail, 1 - self.tail], axis=0)
        return Limits(samples.features, low, high)
