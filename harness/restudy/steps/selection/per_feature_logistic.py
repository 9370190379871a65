"""Selection by one logistic regression per feature."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from restudy.core.tags import StepTags
from restudy.core.target import BINARY_TARGETS
from restudy.exhibits import TableData
from restudy.stats.arrays import Ints, Texts
from restudy.stats.inference.feature_scores import argsort_descending
from restudy.steps.base import Context, Learned, Samples, Selection, Selector
from restudy.steps.selection.score_filters import get_validated_labels

if TYPE_CHECKING:
    from restudy.stats.inference.univariate_logistic import UnivariateLogisticFit

MAX_REPORTED_FEATURE_COUNT = 30


class PerFeatureLogistic(Selector):
    """Keeps the features that are significant in a logistic regression on each one alone.

    It needs two classes.
    """

    name = "per_feature_logistic"

    p: float = Field(default=0.05, gt=0, le=1)
    """The Wald p-value must be below this. It is not adjusted for the number of features."""

    @property
    def uses_labels(self) -> bool:
        return True

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), targets=BINARY_TARGETS)

    def fit(self, samples: Samples, context: Context) -> Selection:
        regressions, ranking = fit_regressions(samples)
        selected_count = int((regressions.p_values < self.p).sum())
        report = build_regression_report(samples.features, regressions, ranking[:selected_count])
        return Selection(ranking, selected_count, report)


def fit_regressions(samples: Samples) -> tuple[UnivariateLogisticFit, Ints]:
    """Return each feature's regression, and the feature indices by increasing p-value."""
    from restudy.stats.inference.univariate_logistic import fit_univariate_logistic

    labels = get_validated_labels(samples, requires_binary=True)
    regressions = fit_univariate_logistic(samples.values, labels)
    return regressions, argsort_descending(np.abs(regressions.z_scores))


def build_regression_report(
    features: Texts, regressions: UnivariateLogisticFit, feature_indices: Ints
) -> Learned:
    """Return `coefficient.NAME`, `p.NAME` and a table for the first of `feature_indices`."""
    reported = feature_indices[:MAX_REPORTED_FEATURE_COUNT]
    coefficients, p_values = regressions.coefficients[reported], regressions.p_values[reported]
    rows = list(zip(features[reported], coefficients.tolist(), p_values.tolist(), strict=True))
    values = {f"coefficient.{name}": coefficient for name, coefficient, _ in rows}
    values |= {f"p.{name}": p_value for name, _, p_value in rows}
    title = "Logistic regression on each feature alone"
    if len(reported) < len(feature_indices):
        title += f" (the first {len(reported)} of {len(feature_indices)})"
    table = TableData(
        title=title, header=["feature", "coefficient", "Wald p"], rows=[list(row) for row in rows]
    )
    notes = []
    if separated_count := int(regressions.is_separated.sum()):
        notes.append(
            f"Features on which the classes do not overlap: {separated_count}. Their Wald p-value "
            "is 1, and a small ridge penalty keeps their coefficient finite."
        )
    return Learned(values, [table] if rows else [], notes)
