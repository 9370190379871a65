"""A gene signature: one score from a logistic regression on each gene."""

from dataclasses import dataclass, replace

import numpy as np

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, FittedTransform, Learned, Samples, Transform
from restudy.steps.selection.per_feature_logistic import build_regression_report, fit_regressions

SCORE_FEATURE = "score"


class ResponseScore(Transform):
    """Replaces the features with `score`: their sum, weighted by univariate logistic coefficients.

    It needs two classes. Without features there is no score.
    """

    name = "response_score"
    leak = "selection"

    @property
    def uses_labels(self) -> bool:
        return True

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=BINARY_TARGETS)

    def fit(self, samples: Samples, context: Context) -> FittedResponseScore:
        regressions, ranking = fit_regressions(samples)
        features = np.array([SCORE_FEATURE] if len(ranking) else [], dtype=object)
        report = build_regression_report(samples.features, regressions, ranking)
        return FittedResponseScore(features, regressions.coefficients, report)


@dataclass(frozen=True, eq=False)
class FittedResponseScore(FittedTransform):
    """Computes the sum of the values times `weights`, which has shape (input features,)."""

    features: Texts
    weights: Floats
    report: Learned

    def apply(self, samples: Samples) -> Floats:
        if not len(self.features):
            return np.empty((len(samples.values), 0))
        # Unlike a matrix product, this rounds a row independently of the other rows, so the sample
        # that defines a median stays equal to it.
        scores: Floats = np.multiply(samples.values, self.weights, order="C").sum(axis=1)
        return scores[:, None]

    def learned(self) -> Learned:
        return self.report
