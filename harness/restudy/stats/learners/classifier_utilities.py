"""Functions common to several classifiers: row order, label encoding, and scikit-learn fits."""

import warnings
from itertools import combinations
from typing import Any

import numpy as np

from restudy.stats.arrays import Floats, Ints
from restudy.stats.kernels.elementary import compute_logistic, compute_softmax

DEPRECATION_CATEGORIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


def sort_rows_canonically(values: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """Return copies sorted by each row's bytes, so that a solver's result ignores the row order."""
    rows = np.ascontiguousarray(np.column_stack([values, labels]), dtype=np.float64)
    order = np.argsort(rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel(), kind="stable")
    return np.ascontiguousarray(values[order], dtype=np.float64), labels[order]


def binarize_labels(labels: Ints, class_count: int) -> Floats:
    """Return 0/1 targets, shape (outputs, samples). Two classes have one output, for class 1."""
    output_classes = np.arange(class_count) if class_count > 2 else np.array([1])
    return np.equal.outer(output_classes, labels).astype(np.float64)


def convert_logits_to_probabilities(logits: Floats) -> Floats:
    """Return probabilities (samples, classes) from `logits` (samples, outputs).

    The outputs are those of `binarize_labels`.
    """
    if logits.shape[1] == 1:
        return compute_logistic(np.hstack([-logits, logits]))
    return compute_softmax(logits)


def compute_feature_scales(values: Floats, ddof: int = 0) -> Floats:
    """Return each feature's standard deviation; infinity if constant, so that it scales to 0."""
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0, ddof=ddof), np.inf)


def compute_auc_importances(values: Floats, labels: Ints) -> Floats:
    """Return each feature's largest AUC over directions and pairs of classes. Ties count half."""
    from scipy.stats import rankdata

    max_aucs = np.full(values.shape[1], 0.5)
    for first_class, second_class in combinations(np.unique(labels), 2):
        first_values, second_values = values[labels == first_class], values[labels == second_class]
        first_count, second_count = len(first_values), len(second_values)
        ranks = rankdata(np.vstack([first_values, second_values]), axis=0)[:first_count]
        deviations = ranks.sum(axis=0) - first_count * (first_count + second_count + 1) / 2
        max_aucs = np.maximum(max_aucs, 0.5 + np.abs(deviations) / (first_count * second_count))
    return max_aucs


def fit_estimator(estimator: Any, values: Floats, labels: Ints) -> bool:
    """Fit a scikit-learn estimator in place, and return whether it converged.

    Deprecation warnings propagate to the caller. All other warnings are suppressed.
    """
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning

    with (
        warnings.catch_warnings(record=True) as records,
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        warnings.simplefilter("always")
        estimator.fit(values, labels)
    # MLPClassifier converts KeyboardInterrupt to a warning. Its incomplete fit must not be cached.
    if any("interrupted by user" in str(record.message) for record in records):
        raise KeyboardInterrupt
    for record in records:
        if issubclass(record.category, DEPRECATION_CATEGORIES):
            warnings.warn(record.message, stacklevel=2)
    return not any(issubclass(record.category, ConvergenceWarning) for record in records)
