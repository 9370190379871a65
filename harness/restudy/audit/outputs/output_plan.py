"""The leaks that affect one step's reported statistics, and the protocol that is free of them."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from restudy.audit.leaks import Leak, LeakKey
from restudy.audit.protocol.repair import ProtocolVariant
from restudy.core.reference import ResultReference
from restudy.core.tags import OutcomeStatistic
from restudy.engine.input_lineage import find_prediction_only_ids
from restudy.steps.composite.search import has_single_candidate, restrict_search
from restudy.steps.protocol import Node, Protocol


def find_statistic(node: Node, key: str) -> OutcomeStatistic | None:
    """Return the step's declaration of its reported `key`, if that is a statistic."""
    statistics = node.step.get_statistics().items()
    return next((each for pattern, each in statistics if fnmatchcase(key, pattern)), None)


def find_score_statistic(node: Node) -> OutcomeStatistic | None:
    """Return the declaration of a score by which the step chooses, if it reports one."""
    return next((each for each in node.step.get_statistics().values() if each.metric), None)


def is_description(node: Node) -> bool:
    """Return whether the step exists only to report on samples, so that it is read unclaimed."""
    return node.tags.role == "describe" and not node.tags.requires_model


@dataclass(frozen=True, kw_only=True)
class OutputPlan:
    """A step that reads the outcome and reports statistics, with the leaks upstream of them."""

    node: Node
    published_nodes: Protocol
    """The part of the published protocol that computes the step's report."""
    claimed_keys: tuple[str, ...] = ()
    leaks: tuple[Leak, ...] = ()
    """Each affects some of the statistics. Their `partitions` hold the step's id."""
    depends_on_features: bool = True
    """False for a comparison of recorded characteristics alone."""
    is_permutable: bool = True
    """False if the step reads a refinement of the outcome, which a permutation leaves unchanged."""
    leak_free_variant: ProtocolVariant | None = None
    """Computes the statistics on held-out patients. None if no leak is repairable."""
    holdout: str = ""
    """For a step that chooses by a score, the partition of `leak_free_variant` to score."""

    @property
    def reported_leaks(self) -> list[Leak]:
        """The leaks that are findings. A fit's by-product counts only if a claim reads it."""
        if is_description(self.node):
            return list(self.leaks)
        claimed = [leak for key in self.claimed_keys for leak in self.get_leaks(key)]
        return [leak for leak in self.leaks if leak in claimed]

    def get_leaks(self, key: str) -> list[Leak]:
        """Return the leaks that affect the reported `key`; none if it is not a statistic."""
        node, statistic = self.node, find_statistic(self.node, key)
        if statistic is None:
            return []
        leaks = list(self.leaks)
        if not statistic.reads_predictions:
            model_ids = find_prediction_only_ids(self.published_nodes)
            leaks = [leak for leak in leaks if leak.step not in model_ids]
        if not statistic.is_best or has_single_candidate(restrict_search(node, key)):
            leaks = [leak for leak in leaks if leak.key != ("model_choice", node.id, "")]
        return leaks

    def find_leak_free_value(self, key: str) -> tuple[Protocol, ResultReference] | None:
        """Return the protocol and the address that give `key` without its repairable leaks."""
        statistic, variant = find_statistic(self.node, key), self.leak_free_variant
        if not (statistic and variant and any(leak.is_repairable for leak in self.get_leaks(key))):
            return None
        if not statistic.metric:
            return variant.nodes, ResultReference(key, step_id=self.node.id)
        if self.node.branches and not statistic.is_best:
            return None  # No single run gives the mean over a search's candidates.
        nodes = (restrict_search(n, key) if n.id == self.node.id else n for n in variant.nodes)
        score = ResultReference.for_score(self.holdout, statistic.metric)
        return tuple(nodes), variant.resolve_score(score)

    def with_leaks(self, leaks: list[Leak]) -> OutputPlan:
        """Return the plan with the first of `leaks` per key, each addressed to the step."""
        distinct: dict[LeakKey, Leak] = {}
        for leak in leaks:
            distinct.setdefault(leak.key, replace(leak, partitions=(self.node.id,)))
        return replace(self, leaks=tuple(distinct.values()))
