"""Metrics of the class scores themselves. The direction of an AUC is never chosen from the data."""

import numpy as np

from restudy.core.metrics.base import Metric
from restudy.core.prediction import Prediction
from restudy.core.target import BINARY, BINARY_TARGETS, Target
from restudy.stats.arrays import Floats
from restudy.stats.inference.classification import (
    compute_auc,
    compute_average_precision,
    compute_weighted_mean,
    divide_or_fill,
)


def _compute_auc(target: Target, prediction: Prediction, weights: Floats) -> Floats:
    if target.kind == BINARY:
        return compute_auc(target.values == 1, prediction.scores, weights)
    class_aucs = np.column_stack(
        [
            compute_auc(target.values == label, class_scores, weights)
            for label, class_scores in enumerate(prediction.values.T)
        ]
    )
    return compute_weighted_mean(class_aucs, ~np.isnan(class_aucs))


def _compute_pr_auc(target: Target, prediction: Prediction, weights: Floats) -> Floats:
    return compute_average_precision(target.values == 1, prediction.scores, weights)


def _compute_brier(target: Target, prediction: Prediction, weights: Floats) -> Floats:
    squared_errors = (prediction.values - np.eye(len(target.classes))[target.values]) ** 2
    losses = squared_errors[:, 1] if target.kind == BINARY else squared_errors.sum(axis=1)
    return divide_or_fill(weights @ losses, weights.sum(axis=1))


AUC = Metric(
    name="auc",
    label="AUC",
    description="The area under the ROC curve; a tie counts as half. With more than two classes, "
    "the unweighted mean of each class against the rest.",
    function=_compute_auc,
    chance_level=0.5,
)
PR_AUC = Metric(
    name="pr_auc",
    label="PR AUC",
    description="The average precision; tied scores share one threshold.",
    function=_compute_pr_auc,
    targets=BINARY_TARGETS,
)
BRIER = Metric(
    name="brier",
    label="Brier score",
    description="The mean squared error of the positive class's score. With more than two "
    "classes, the errors are summed over the classes.",
    function=_compute_brier,
    value_range=(0.0, 2.0),
    direction="lower",
)
