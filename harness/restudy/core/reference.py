"""The address of one value of an analysis, and the steps that the value depends on."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import Protocol, Self

from restudy.core.metrics.base import Metric
from restudy.core.metrics.registry import get_metric
from restudy.core.tags import StepTags
from restudy.errors import SpecError

INTERVAL_STATISTICS = ("low", "high", "sd")
"""The suffixes of an address that name a statistic of the metric's bootstrap distribution."""
REWEIGHTED = "reweighted"
"""The suffix for a score with its rows weighted to the outcome frequencies of their cohort."""


class LineageNode(Protocol):
    """What dependency analysis needs of a step in a protocol."""

    @property
    def tags(self) -> StepTags:
        """The step's tags."""

    @property
    def short_id(self) -> str:
        """The name of the column that it creates, if it is an annotator."""

    @property
    def step_ids(self) -> Set[str]:
        """Its own id and those of the steps nested in it."""

    @property
    def input_columns(self) -> Set[str]:
        """The columns that it or a step nested in it reads."""


@dataclass(frozen=True)
class ResultReference:
    """A score, `PARTITION[.SUBGROUP].METRIC[.STATISTIC]`, or a step's output, `STEP.KEY`.

    Exactly one of `partition` and `step_id` is set. `str` gives the address.
    """

    key: str
    """The metric's name, or the key that the step reports."""
    partition: str = ""
    step_id: str = ""
    subgroup: str = ""
    statistic: str = ""
    """One of `INTERVAL_STATISTICS`, `REWEIGHTED`, or empty for the value itself."""

    def __str__(self) -> str:
        source = self.partition or self.step_id
        return ".".join(filter(None, (source, self.subgroup, self.key, self.statistic)))

    @classmethod
    def for_score(cls, partition: str, metric_name: str, subgroup: str = "") -> Self:
        """Return the reference to a metric on a partition."""
        return cls(metric_name, partition=partition, subgroup=subgroup)

    @classmethod
    def parse_score(cls, address: str) -> Self:
        """Parse a score's address. Raise SpecError if its metric is unknown."""
        partition, *names = address.split(".")
        statistic = names.pop() if len(names) > 1 and names[-1] in INTERVAL_STATISTICS else ""
        metric = get_metric(names.pop() if names else "")
        return cls(metric.name, partition=partition, subgroup=".".join(names), statistic=statistic)

    @classmethod
    def parse_step_output(cls, address: str) -> Self:
        """Parse `STEP.KEY`. The key may contain dots."""
        step_id, _, key = address.partition(".")
        return cls(key, step_id=step_id)

    @property
    def is_score(self) -> bool:
        """Whether it names a metric on a partition."""
        return bool(self.partition)

    @property
    def metric(self) -> Metric:
        """The metric of a score."""
        return get_metric(self.key)

    def with_partition(self, partition: str) -> Self:
        """Return the same score on another partition."""
        return replace(self, partition=partition)

    def get_lineage[N: LineageNode](self, nodes: Sequence[N]) -> tuple[N, ...]:
        """Return the steps of the protocol `nodes` that this value depends on, in order.

        For a step's output, the last is the outermost step that contains the reporting one.
        Raise SpecError if no step has its id.
        """
        if self.is_score:
            return select_scoring_nodes(nodes)
        for index, node in enumerate(nodes):
            if self.step_id in node.step_ids:
                return (*select_scoring_nodes(nodes[:index], node.input_columns), node)
        raise SpecError(f"'{self}' names the step '{self.step_id}', which the protocol lacks.")


def select_scoring_nodes[N: LineageNode](
    nodes: Sequence[N], required_columns: Set[str] = frozenset()
) -> tuple[N, ...]:
    """Return the steps that can change a prediction, or one of `required_columns`, in order.

    That omits the descriptive steps, and each annotator whose column no later step reads.
    """
    selected: list[N] = []
    columns_read = set(required_columns)
    for node in reversed(nodes):
        is_unread = node.tags.role == "annotate" and node.short_id not in columns_read
        if not is_unread and node.tags.role != "describe":
            selected.append(node)
            columns_read |= node.input_columns
    return tuple(reversed(selected))
