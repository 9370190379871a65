"""Two groups of samples, split at the median of one feature."""

from dataclasses import dataclass

import numpy as np

from restudy.errors import StepError, suggest_name
from restudy.stats.arrays import Texts
from restudy.steps.base import Annotator, Context, FittedAnnotator, Learned, Samples
from restudy.steps.columns import HIGH_GROUP, LOW_GROUP
from restudy.steps.preprocessing.response_score import SCORE_FEATURE


class MedianSplit(Annotator):
    """Labels a sample `high` if one feature is above its fitted median, and otherwise `low`.

    After an empty selection, the column is missing for every sample.
    """

    name = "median_split"

    feature: str = SCORE_FEATURE
    """The feature to split on."""

    def fit(self, samples: Samples, context: Context) -> FittedMedianSplit:
        features = samples.features.tolist()
        if not features:
            return FittedMedianSplit(0, None)
        if self.feature not in features:
            raise StepError(
                f"'{self.feature}' is not among its {len(features)} features. "
                + suggest_name(self.feature, features)
            )
        feature_index = features.index(self.feature)
        return FittedMedianSplit(feature_index, float(np.median(samples.values[:, feature_index])))


@dataclass(frozen=True, eq=False)
class FittedMedianSplit(FittedAnnotator):
    """Compares one feature with `median`. A tie is `low`."""

    feature_index: int
    median: float | None
    """None if the fit received no features."""

    def apply(self, samples: Samples) -> Texts:
        if self.median is None:
            return np.full(len(samples.values), "", dtype=object)
        is_high = samples.values[:, self.feature_index] > self.median
        return np.where(is_high, HIGH_GROUP, LOW_GROUP).astype(object)

    def learned(self) -> Learned:
        return Learned({"median": self.median})
