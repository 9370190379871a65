"""Finds the `Metric` of a stored score, which this installation may not have registered."""

import math
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NoReturn

from restudy.errors import RestudyError

if TYPE_CHECKING:
    from restudy.core.metrics.base import Metric


def get_score_metric(address: str) -> Metric:
    """Return the metric that ends `address`, such as `test.auc`.

    An unregistered name gives a metric that cannot be computed, with no direction, bounds or
    chance level, and with the default tolerance. A standard statistic that a step reports, such
    as `survival.p`, has its direction and scale.
    """
    # The registry imports NumPy, which most commands do not need at startup.
    from restudy.core.metrics.base import Metric
    from restudy.core.metrics.registry import get_metrics
    from restudy.core.tags import EFFECT_SIZE, P_VALUE, STANDARD_STATISTICS

    name = address.rpartition(".")[2]

    def raise_unregistered(*_: object) -> NoReturn:
        raise RestudyError(f"Cannot compute the metric '{name}', which is not registered.")

    key = address.partition(".")[2] if is_step_output(address) else ""
    matches = (each for pattern, each in STANDARD_STATISTICS.items() if fnmatchcase(key, pattern))
    statistic = next(matches, EFFECT_SIZE)
    return get_metrics().get(name) or Metric(
        name=name,
        label=name.replace("_", " "),
        description="",
        function=raise_unregistered,
        direction=statistic.direction,
        value_range=(0, 1) if statistic is P_VALUE else (-math.inf, math.inf),
        scale=statistic.scale,
    )


def is_step_output(address: str) -> bool:
    """Return whether `address` is `STEP.KEY`. One that ends in a metric is taken for a score."""
    from restudy.core.metrics.registry import get_metrics
    from restudy.steps.protocol import ALL, CV, TEST, TRAIN

    source, *keys = address.split(".")
    return bool(keys) and source not in (TRAIN, TEST, CV, ALL) and keys[-1] not in get_metrics()


def get_drift_tolerance(metric: Metric) -> float:
    """Return the distance, on `metric.scale`, beyond which a score has drifted between runs."""
    from restudy.core.metrics.base import DEFAULT_TOLERANCE

    # None stands for the printed digits, and a score that no claim reads has none.
    return DEFAULT_TOLERANCE if metric.tolerance is None else metric.tolerance


def rank_as_primary_metric(address: str) -> float:
    """Return the metric's index in its target's `primary_metrics`; infinity if it is in none."""
    metric = get_score_metric(address)
    preferences = (kind.primary_metrics for kind in metric.targets)
    ranks = (names.index(metric.name) for names in preferences if metric.name in names)
    return min(ranks, default=math.inf)
