"""The one registry of metrics."""

from collections.abc import Mapping
from functools import cache

from restudy.core import metrics
from restudy.core.discovery import find_package_members
from restudy.core.metrics.base import Metric
from restudy.core.target import TargetKind
from restudy.errors import SpecError, suggest_name


@cache
def get_metrics() -> Mapping[str, Metric]:
    """Return every `Metric` defined in `restudy.core.metrics`, by name in alphabetical order."""
    by_name: dict[str, Metric] = {}
    for member in find_package_members(metrics):
        if isinstance(member, Metric) and by_name.setdefault(member.name, member) is not member:
            raise SpecError(f"two metrics are named '{member.name}'. Rename one.")
    return dict(sorted(by_name.items()))


def get_metric(name: str, target_kind: TargetKind | None = None) -> Metric:
    """Return the metric `name`. Raise SpecError if it is unknown or does not suit `target_kind`."""
    registry = get_metrics()
    if name not in registry:
        raise SpecError(f"unknown metric '{name}'. {suggest_name(name, registry)}")
    if target_kind and target_kind not in registry[name].targets:
        suitable = [metric.name for metric in registry.values() if target_kind in metric.targets]
        raise SpecError(
            f"the metric '{name}' is not defined for {target_kind.description}. "
            f"Choose from: {', '.join(suitable)}."
        )
    return registry[name]
