"""Searches for the integer confusion matrices that give a set of published metrics.

With the class counts and TP fixed, each metric is a ratio of two linear functions of TN, so its
published range confines TN to an interval. The search is therefore over TP alone. An average over
both classes is not such a ratio, but it never decreases with TN, so bisection finds its interval.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from restudy.core.metrics.registry import get_metric
from restudy.core.target import ClassTarget
from restudy.spec.published_numbers import ValueRange
from restudy.stats.arrays import Floats

type MetricConstraint = tuple[str, ValueRange]
"""A name in `RATIO_FORMULAS`, `COUNT_FORMULAS` or `CLASS_AVERAGE_NAMES`, and its allowed values."""
type Ratio = tuple[Any, Any]
"""A numerator and a denominator, each an integer or an array of integer values."""

SEARCH_LIMIT = 1_000_000
"""The maximum number of TP values that one search tries."""
_BATCH_SIZE = 50_000
_BISECTION_COST = 10
"""The number of TP values that take as long as one whose TN needs a bisection."""
_ELIMINATION_TOLERANCE = 1e-9
"""Exceeds the relative floating-point error of a sum of two inequalities."""
_EPSILON = 1e-11
"""Exceeds the floating-point error of a ratio."""
_MIN_OPEN_RANGE_WIDTH = 1e-7
"""In a narrower range, floating-point error hides whether an end is open."""

# Exact forms of registered metrics. `p` and `n` are the numbers of positives and negatives.
RATIO_FORMULAS: dict[str, Callable[[Any, Any, Any, Any], Ratio]] = {
    "sensitivity": lambda tp, tn, p, n: (tp, p),
    "specificity": lambda tp, tn, p, n: (tn, n),
    "prevalence": lambda tp, tn, p, n: (p, p + n),
    "accuracy": lambda tp, tn, p, n: (tp + tn, p + n),
    "error": lambda tp, tn, p, n: (p + n - tp - tn, p + n),
    "ppv": lambda tp, tn, p, n: (tp, tp + n - tn),
    "npv": lambda tp, tn, p, n: (tn, tn + p - tp),
    "f1": lambda tp, tn, p, n: (2 * tp, tp + p + n - tn),
    "balanced_accuracy": lambda tp, tn, p, n: (tp * n + tn * p, 2 * p * n),
}
RATIO_FORMULAS |= {"precision": RATIO_FORMULAS["ppv"], "recall": RATIO_FORMULAS["sensitivity"]}
CLASS_AVERAGE_NAMES = tuple(
    map("_".join, product(("precision", "recall", "f1"), ("macro", "weighted")))
)
LINEAR_NAMES = (
    "sensitivity", "recall", "specificity", "prevalence", "accuracy", "error", "balanced_accuracy",
)  # fmt: skip
"""The metrics that are linear in TP and TN when the class counts are fixed."""
COUNT_FORMULAS: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "tp": lambda tp, tn, p, n: tp,
    "fp": lambda tp, tn, p, n: n - tn,
    "tn": lambda tp, tn, p, n: tn,
    "fn": lambda tp, tn, p, n: p - tp,
    "positives": lambda tp, tn, p, n: p,
    "negatives": lambda tp, tn, p, n: n,
    "n": lambda tp, tn, p, n: p + n,
}
CELL_NAMES = ("tp", "fp", "tn", "fn")
_INDEPENDENT_OF_TN = (
    "sensitivity",
    "recall",
    "tp",
    "fn",
    "prevalence",
    "positives",
    "negatives",
    "n",
)


class ConfusionMatrix(NamedTuple):
    """A 2 x 2 confusion matrix, as the arguments of the formulas. `str` lists its four cells."""

    tp: int
    tn: int
    positives: int
    negatives: int

    def __str__(self) -> str:
        return ", ".join(f"{name.upper()} {COUNT_FORMULAS[name](*self)}" for name in CELL_NAMES)

    def compute_metric(self, metric_name: str) -> Fraction | None:
        """Return a ratio exactly, or a class average to 12 decimals. Return None for 0/0."""
        if metric_name in CLASS_AVERAGE_NAMES:
            (value,) = _compute_class_average(metric_name, *np.array([self], dtype=float).T)
            return None if np.isnan(value) else Fraction(f"{value:.12f}")
        numerator, denominator = RATIO_FORMULAS[metric_name](*self)
        return Fraction(numerator, denominator) if denominator else None

    def format_calculation(self, metric_name: str) -> str:
        """Return the metric as an expression that a reader can verify, such as "20/30"."""
        if metric_name in CLASS_AVERAGE_NAMES:
            return "over both classes"
        if metric_name == "balanced_accuracy":
            return f"({self.tp}/{self.positives} + {self.tn}/{self.negatives})/2"
        return "{}/{}".format(*RATIO_FORMULAS[metric_name](*self))


class SearchTooLargeError(Exception):
    """The search reached `SEARCH_LIMIT`, so feasibility is unknown."""


def find_confusion_matrix(
    constraints: Sequence[MetricConstraint], class_counts: Floats
) -> ConfusionMatrix | None:
    """Return a matrix that satisfies `constraints`, or None if there is none.

    `class_counts` has shape (candidates, 2): positives and negatives. The result is from the first
    feasible row, with the smallest TP and then TN. May raise SearchTooLargeError.
    """
    for batch in _generate_feasible_matrices(constraints, class_counts):
        return ConfusionMatrix(*map(int, batch[0]))
    return None


def find_feasible_class_counts(
    constraints: Sequence[MetricConstraint], max_size: int
) -> set[tuple[int, int]]:
    """Return each (positives, negatives) of at most `max_size` in total that has a feasible matrix.

    Both classes are non-empty. May raise SearchTooLargeError.
    """
    positives = _find_feasible_class_sizes(constraints, "sensitivity", max_size)
    negatives = _find_feasible_class_sizes(constraints, "specificity", max_size)
    class_counts = np.stack(np.meshgrid(positives, negatives), axis=-1).reshape(-1, 2)
    class_counts = class_counts[class_counts.sum(axis=1) <= max_size]
    return {
        (positive_count, negative_count)
        for batch in _generate_feasible_matrices(constraints, class_counts, is_exhaustive=True)
        for positive_count, negative_count in batch[:, 2:].astype(int).tolist()
    }


def _find_feasible_class_sizes(
    constraints: Sequence[MetricConstraint], recall_name: str, max_size: int
) -> Floats:
    """Return the class sizes below `max_size` at which the class's recall can be as published."""
    sizes = np.arange(1.0, max_size)
    first, last = np.zeros_like(sizes), sizes
    for metric_name, allowed in constraints:
        if metric_name == recall_name:
            first, last = _narrow_intervals(first, last, allowed, (0, sizes), (1, sizes))
    return sizes[first <= last]


def _generate_feasible_matrices(
    constraints: Sequence[MetricConstraint], class_counts: Floats, is_exhaustive: bool = False
) -> Iterator[Floats]:
    """Yield non-empty batches of rows (tp, tn, positives, negatives), one row per feasible TP."""
    positives, negatives = class_counts.T
    zeros = np.zeros_like(positives)
    first_tp, last_tp = zeros, positives.copy()
    for metric_name, allowed in constraints:
        if metric_name in _INDEPENDENT_OF_TN:
            ratios = (_compute_ratio(metric_name, tp, zeros, positives, negatives) for tp in (0, 1))
            first_tp, last_tp = _narrow_intervals(first_tp, last_tp, allowed, *ratios)
    if np.maximum(last_tp - first_tp + 1, 0).sum() > _BATCH_SIZE:
        first_tp, last_tp = _eliminate_tn(constraints, first_tp, last_tp, positives, negatives)
    # The candidate TP values of all rows form one sequence, which is searched in batches.
    candidate_counts = np.maximum(last_tp - first_tp + 1, 0).astype(np.int64)
    stop_indices = np.cumsum(candidate_counts)
    total_count = int(candidate_counts.sum())
    needs_bisection = any(name in CLASS_AVERAGE_NAMES for name, _ in constraints)
    limit = SEARCH_LIMIT // _BISECTION_COST if needs_bisection else SEARCH_LIMIT
    for start_index in range(0, total_count, _BATCH_SIZE):
        if start_index >= limit or (is_exhaustive and total_count > limit):
            raise SearchTooLargeError
        candidate_indices = np.arange(start_index, min(start_index + _BATCH_SIZE, total_count))
        row_indices = np.searchsorted(stop_indices, candidate_indices, side="right")
        tp = last_tp[row_indices] - (stop_indices[row_indices] - 1 - candidate_indices)
        batch = _solve_for_tn(constraints, tp, positives[row_indices], negatives[row_indices])
        if len(batch):
            yield batch


def _eliminate_tn(
    constraints: Sequence[MetricConstraint],
    first_tp: Floats,
    last_tp: Floats,
    positives: Floats,
    negatives: Floats,
) -> tuple[Floats, Floats]:
    """Narrow each interval of TP to where a real-valued TN is feasible (Fourier-Motzkin)."""
    zeros = np.zeros_like(positives)
    # Each triple requires tp_slope * tp + tn_slope * tn + offset >= 0.
    inequalities = [(zeros, zeros + 1, zeros), (zeros, zeros - 1, negatives)]
    for metric_name, allowed in constraints:
        if metric_name in CLASS_AVERAGE_NAMES:
            continue
        origin, at_tp, at_tn = (
            _compute_ratio(metric_name, zeros + tp, zeros + tn, positives, negatives)
            for tp, tn in ((0, 0), (1, 0), (0, 1))
        )
        along_tp, along_tn = (_build_inequalities(allowed, origin, end) for end in (at_tp, at_tn))
        for (tp_slope, offset), (tn_slope, _) in zip(along_tp, along_tn, strict=True):
            magnitude = abs(tp_slope) * positives + abs(tn_slope) * negatives + abs(offset)
            inequalities.append((tp_slope, tn_slope, offset + _ELIMINATION_TOLERANCE * magnitude))
    lower_bounds = [item for item in inequalities if np.any(item[1] > 0)]
    upper_bounds = [item for item in inequalities if np.any(item[1] < 0)]
    for lower, upper in product(lower_bounds, upper_bounds):
        applies = (lower[1] > 0) & (upper[1] < 0)
        slope, offset = (applies * (upper[i] * lower[1] - lower[i] * upper[1]) for i in (0, 2))
        first_tp, last_tp = _apply_inequality(first_tp, last_tp, slope, offset)
    return first_tp, last_tp


def _solve_for_tn(
    constraints: Sequence[MetricConstraint], tp: Floats, positives: Floats, negatives: Floats
) -> Floats:
    """Return (tp, smallest feasible tn, positives, negatives) for each candidate that has one."""
    first_tn, last_tn = np.zeros_like(negatives), negatives
    for metric_name, allowed in sorted(constraints, key=lambda c: c[0] in CLASS_AVERAGE_NAMES):
        if metric_name in CLASS_AVERAGE_NAMES:
            low, high = _get_float_limits(allowed)
            counts = (tp, positives, negatives)
            first_tn = _bisect_tn(metric_name, low, first_tn, last_tn, *counts)
            last_tn = _bisect_tn(metric_name, high, first_tn, last_tn, *counts) - 1
        else:
            ratios = (_compute_ratio(metric_name, tp, tn, positives, negatives) for tn in (0, 1))
            first_tn, last_tn = _narrow_intervals(first_tn, last_tn, allowed, *ratios)
        is_feasible = first_tn <= last_tn
        tp, positives, negatives = tp[is_feasible], positives[is_feasible], negatives[is_feasible]
        first_tn, last_tn = first_tn[is_feasible], last_tn[is_feasible]
    return np.column_stack([tp, first_tn, positives, negatives])


def _bisect_tn(
    metric_name: str,
    threshold: float,
    first_tn: Floats,
    last_tn: Floats,
    tp: Floats,
    positives: Floats,
    negatives: Floats,
) -> Floats:
    """Return the smallest TN at which a class average reaches `threshold`, or `last_tn + 1`."""
    low, high = first_tn, last_tn + 1
    while (is_open := low < high).any():
        middle = (low + high) // 2
        is_reached = (
            _compute_class_average(metric_name, tp, middle, positives, negatives) >= threshold
        )
        low = np.where(is_open & ~is_reached, middle + 1, low)
        high = np.where(is_open & is_reached, middle, high)
    return low


def _compute_class_average(
    metric_name: str, tp: Floats, tn: Floats, positives: Floats, negatives: Floats
) -> Floats:
    # One sample for each of TP, FP, TN and FN, weighted by that cell's count.
    target = ClassTarget(np.array([1, 0, 0, 1]), ("negative", "positive"))
    prediction = target.create_prediction(np.eye(2)[[1, 1, 0, 0]])
    weights = np.column_stack([tp, negatives - tn, tn, positives - tp])
    return get_metric(metric_name).compute(target, prediction, weights)


def _compute_ratio(metric_name: str, *counts: Any) -> Ratio:
    if metric_name in RATIO_FORMULAS:
        return RATIO_FORMULAS[metric_name](*counts)
    return COUNT_FORMULAS[metric_name](*counts), 1


def _narrow_intervals(
    first: Floats, last: Floats, allowed: ValueRange, ratio_at_0: Ratio, ratio_at_1: Ratio
) -> tuple[Floats, Floats]:
    """Narrow each interval `first..last` to the integers x at which a ratio is in `allowed`.

    The numerator and denominator are linear in x, and are given at x = 0 and x = 1. An empty
    interval has `first > last`.
    """
    for slope, offset in _build_inequalities(allowed, ratio_at_0, ratio_at_1):
        first, last = _apply_inequality(first, last, slope, offset)
    return first, last


def _get_float_limits(allowed: ValueRange) -> tuple[float, float]:
    low = float(max(allowed.low, Fraction(-1))) - _EPSILON
    high = float(min(allowed.high, Fraction(10**18))) + _EPSILON
    if high - low > _MIN_OPEN_RANGE_WIDTH:
        low += 2 * _EPSILON * allowed.is_low_open
        high -= 2 * _EPSILON * allowed.is_high_open
    return low, high


def _build_inequalities(
    allowed: ValueRange, ratio_at_0: Ratio, ratio_at_1: Ratio
) -> list[tuple[Any, Any]]:
    """Return the pairs for which `slope * x + offset >= 0` if the ratio at x is in `allowed`."""
    numerator, denominator = ratio_at_0
    numerator_slope, denominator_slope = ratio_at_1[0] - numerator, ratio_at_1[1] - denominator
    low, high = _get_float_limits(allowed)
    inequalities = [
        (numerator_slope - low * denominator_slope, numerator - low * denominator),
        (high * denominator_slope - numerator_slope, high * denominator - numerator),
    ]
    # Software prints 0/0 as 0 or 1. Any other value requires a denominator of at least 1.
    if not (Fraction(0) in allowed or Fraction(1) in allowed):
        inequalities.append((denominator_slope, denominator - 1))
    return inequalities


def _apply_inequality(
    first: Floats, last: Floats, slope: Any, offset: Any
) -> tuple[Floats, Floats]:
    root = -offset / np.where(slope == 0, 1, slope)
    first = np.where(slope > 0, np.maximum(first, np.ceil(root)), first)
    last = np.where(slope < 0, np.minimum(last, np.floor(root)), last)
    return first, np.where((slope == 0) & (offset < 0), -1, last)
