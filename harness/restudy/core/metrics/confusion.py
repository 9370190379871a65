"""Metrics of the confusion matrix. With two classes, class 1 is the positive one."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from restudy.core.metrics.base import Metric, MetricFunction
from restudy.core.prediction import Prediction
from restudy.core.target import BINARY_TARGETS, CLASS_TARGETS, Target
from restudy.stats.arrays import Floats
from restudy.stats.inference.classification import (
    compute_confusion_matrices,
    compute_weighted_mean,
    divide_or_fill,
)

type MatrixFunction = Callable[[Floats], Floats]
"""Takes confusion matrices of shape (draws, true class, predicted class)."""


def _from_matrices(function: MatrixFunction) -> MetricFunction:
    def compute_metric(target: Target, prediction: Prediction, weights: Floats) -> Floats:
        class_count = len(target.classes)
        return function(
            compute_confusion_matrices(target.values, prediction.calls, class_count, weights)
        )

    return compute_metric


def _count_samples(matrices: Floats) -> Floats:
    return np.asarray(matrices.sum(axis=(1, 2)))


def _count_correct(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=1, axis2=2)


def _compute_recalls(matrices: Floats) -> Floats:
    return divide_or_fill(_count_correct(matrices), matrices.sum(axis=2))


def _compute_precisions(matrices: Floats) -> Floats:
    return divide_or_fill(_count_correct(matrices), matrices.sum(axis=1))


def _compute_f1_scores(matrices: Floats) -> Floats:
    return divide_or_fill(2 * _count_correct(matrices), matrices.sum(axis=1) + matrices.sum(axis=2))


def _compute_accuracy(matrices: Floats) -> Floats:
    return divide_or_fill(_count_correct(matrices).sum(axis=1), _count_samples(matrices))


def _compute_error(matrices: Floats) -> Floats:
    totals = _count_samples(matrices)
    return divide_or_fill(totals - _count_correct(matrices).sum(axis=1), totals)


def _compute_balanced_accuracy(matrices: Floats) -> Floats:
    if matrices.shape[1] == 2:
        return _compute_recalls(matrices).mean(axis=1)
    return compute_weighted_mean(_compute_recalls(matrices), matrices.sum(axis=2) > 0)


def _define_class_rate(
    name: str, label: str, description: str, per_class: MatrixFunction, class_index: int
) -> Metric:
    function = _from_matrices(lambda matrices: per_class(matrices)[:, class_index])
    return Metric(
        name=name, label=label, description=description, function=function, targets=BINARY_TARGETS
    )


def _compute_macro_average(matrices: Floats, per_class: MatrixFunction) -> Floats:
    # As in scikit-learn: over the classes that occur or are predicted, with 0 for 0 / 0.
    is_present = matrices.sum(axis=1) + matrices.sum(axis=2) > 0
    return compute_weighted_mean(per_class(matrices), is_present)


def _define_default_average(name: str, label: str, per_class: MatrixFunction) -> Metric:
    def average_classes(matrices: Floats) -> Floats:
        if matrices.shape[1] == 2:
            return per_class(matrices)[:, 1]
        return _compute_macro_average(matrices, per_class)

    return Metric(
        name=name,
        label=label,
        description=f"The positive class's {label}; with more than two classes, the macro average.",
        function=_from_matrices(average_classes),
    )


def _define_macro_average(name: str, label: str, per_class: MatrixFunction) -> Metric:
    return Metric(
        name=name,
        label=f"macro {label}",
        description=f"The unweighted mean of each class's {label}.",
        function=_from_matrices(lambda matrices: _compute_macro_average(matrices, per_class)),
    )


def _define_weighted_average(name: str, label: str, per_class: MatrixFunction) -> Metric:
    return Metric(
        name=name,
        label=f"weighted {label}",
        description=f"The mean of each class's {label}, weighted by the class's size.",
        function=_from_matrices(
            lambda matrices: compute_weighted_mean(per_class(matrices), matrices.sum(axis=2))
        ),
    )


def _define_count(
    name: str, label: str, function: MatrixFunction, direction: Literal["higher", "lower"] | None
) -> Metric:
    return Metric(
        name=name,
        label=f"number of {label}",
        description=f"The number of {label}.",
        function=_from_matrices(function),
        targets=BINARY_TARGETS,
        direction=direction,
        value_range=(0.0, math.inf),
        tolerance=None,
        aggregation="sum",
    )


ACCURACY = Metric(
    name="accuracy",
    label="accuracy",
    description="The fraction of correct calls.",
    function=_from_matrices(_compute_accuracy),
)
ERROR = Metric(
    name="error",
    label="error rate",
    description="The fraction of incorrect calls.",
    function=_from_matrices(_compute_error),
    direction="lower",
)
BALANCED_ACCURACY = Metric(
    name="balanced_accuracy",
    label="balanced accuracy",
    description="The unweighted mean of each class's recall.",
    function=_from_matrices(_compute_balanced_accuracy),
)
PREVALENCE = Metric(
    name="prevalence",
    label="prevalence",
    description="The fraction of scored samples that are positive.",
    function=_from_matrices(lambda m: divide_or_fill(m[:, 1].sum(axis=1), _count_samples(m))),
    targets=BINARY_TARGETS,
    direction=None,
    tolerance=None,
)

SENSITIVITY = _define_class_rate(
    "sensitivity", "sensitivity", "TP / (TP + FN).", _compute_recalls, 1
)
SPECIFICITY = _define_class_rate(
    "specificity", "specificity", "TN / (TN + FP).", _compute_recalls, 0
)
PPV = _define_class_rate("ppv", "PPV", "TP / (TP + FP).", _compute_precisions, 1)
NPV = _define_class_rate("npv", "NPV", "TN / (TN + FN).", _compute_precisions, 0)

PRECISION = _define_default_average("precision", "precision", _compute_precisions)
RECALL = _define_default_average("recall", "recall", _compute_recalls)
F1 = _define_default_average("f1", "F1", _compute_f1_scores)
PRECISION_MACRO = _define_macro_average("precision_macro", "precision", _compute_precisions)
RECALL_MACRO = _define_macro_average("recall_macro", "recall", _compute_recalls)
F1_MACRO = _define_macro_average("f1_macro", "F1", _compute_f1_scores)
PRECISION_WEIGHTED = _define_weighted_average(
    "precision_weighted", "precision", _compute_precisions
)
RECALL_WEIGHTED = _define_weighted_average("recall_weighted", "recall", _compute_recalls)
F1_WEIGHTED = _define_weighted_average("f1_weighted", "F1", _compute_f1_scores)

TRUE_POSITIVES = _define_count("tp", "true positives", lambda m: m[:, 1, 1], "higher")
FALSE_POSITIVES = _define_count("fp", "false positives", lambda m: m[:, 0, 1], "lower")
TRUE_NEGATIVES = _define_count("tn", "true negatives", lambda m: m[:, 0, 0], "higher")
FALSE_NEGATIVES = _define_count("fn", "false negatives", lambda m: m[:, 1, 0], "lower")
POSITIVES = _define_count("positives", "positive samples", lambda m: m[:, 1].sum(axis=1), None)
NEGATIVES = _define_count("negatives", "negative samples", lambda m: m[:, 0].sum(axis=1), None)
SAMPLE_COUNT = replace(
    _define_count("n", "scored samples", _count_samples, None), targets=CLASS_TARGETS
)
