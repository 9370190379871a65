"""Computes a step's statistics as published, leak-free and on permuted outcomes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from restudy.audit.leaks import describe_kinds, find_finding
from restudy.audit.optimism.uncertainty import MIN_PERMUTATION_COUNT
from restudy.audit.optimism.variant_runs import compute_mean_and_standard_error
from restudy.audit.outputs.output_plan import OutputPlan, find_statistic, is_description
from restudy.core.reference import ResultReference
from restudy.core.tags import EFFECT_SIZE, OutcomeStatistic
from restudy.engine.budget import Effort, apply_compute_budget
from restudy.engine.evaluation import EvaluationRequest
from restudy.engine.keys import compute_protocol_key
from restudy.engine.scheduling.jobs import JobGenerator, join_generators
from restudy.engine.scheduling.workers import Job
from restudy.limits import MAX_SEEDS
from restudy.results import Audit, Price, Uncertainty, Value
from restudy.spec.study import Analysis
from restudy.stats.arrays import Floats
from restudy.steps.protocol import Node, Protocol, runs_once, walk_nodes
from restudy.verdicts.reproduction.seed_distribution import summarize_seeds

MAX_UNCLAIMED_KEY_COUNT = 12
"""Per step. Every claimed statistic is computed as well."""
MAX_PERMUTATION_COUNT = 199
MAX_FAST_STATISTIC_COUNT = 100
"""A step that reports more statistics counts as slow."""

# The fields of `Audit` that hold each variant's values.
_PUBLISHED, _LEAK_FREE, _PERMUTED = "as_published", "leak_free", "shuffled"


def list_statistic_keys(node: Node, reported_values: Mapping[str, Value]) -> list[str]:
    """Return the statistics of `node` that are numbers in `reported_values`, by address."""
    prefix = f"{node.id}."
    return [
        key
        for address, value in reported_values.items()
        if address.startswith(prefix)
        and (statistic := find_statistic(node, key := address.removeprefix(prefix)))
        and (isinstance(value, float) or (isinstance(value, int) and statistic.is_count))
    ]


@dataclass
class OutputEstimator:
    """Evaluates the statistics `reported_keys` of one step, and the claimed ones."""

    plan: OutputPlan
    reported_keys: Sequence[str]
    analysis: Analysis
    seed_count: int
    effort: Effort
    feature_names: Set[str]
    _values: dict[str, dict[str, Floats]] = field(default_factory=lambda: defaultdict(dict))
    """By key and variant, the value on each seed; NaN where undefined."""

    def __post_init__(self) -> None:
        if self.effort != "paper" and runs_once(self.plan.published_nodes):
            self.seed_count = 1

    @property
    def keys(self) -> list[str]:
        """The statistics that are evaluated."""
        unclaimed = [key for key in self.reported_keys if key not in self.plan.claimed_keys]
        return [*self.plan.claimed_keys, *unclaimed[:MAX_UNCLAIMED_KEY_COUNT]]

    def evaluate_variants(self) -> JobGenerator[None]:
        """Yield one batch of jobs, in which each variant computes all of its keys."""
        plan = self.plan
        references = {key: ResultReference(key, step_id=plan.node.id) for key in self.keys}
        generators = [self._evaluate_variant(_PUBLISHED, plan.published_nodes, references)]
        comparable = {k: r for k, r in references.items() if not self._names_selected_feature(k)}
        if plan.depends_on_features and plan.is_permutable and comparable:
            generators.append(self._evaluate_variant(_PERMUTED, plan.published_nodes, comparable))
        protocols: dict[str, tuple[Protocol, dict[str, ResultReference]]] = {}
        for key in filter(self._has_leak_free_run, comparable):
            if leak_free := plan.find_leak_free_value(key):
                nodes, reference = leak_free
                protocols.setdefault(compute_protocol_key(nodes), (nodes, {}))[1][key] = reference
        generators += [self._evaluate_variant(_LEAK_FREE, *each) for each in protocols.values()]
        yield from join_generators(generators)
        for key, values in self._values.items():
            if not plan.get_leaks(key):
                values[_LEAK_FREE] = values[_PUBLISHED]

    def add_values(self, audit: Audit) -> None:
        """Write the evaluated statistics to `audit`, whose findings and headline must be set."""
        for key in self.keys:
            if not np.isnan(self._values[key][_PUBLISHED]).all():
                self._add_statistic(audit, key)
        audit.notes += self._generate_notes()
        is_read = self.plan.claimed_keys or is_description(self.plan.node)
        (audit.not_examined if is_read else audit.notes).extend(self._generate_omissions(audit))

    def _names_selected_feature(self, key: str) -> bool:
        """Such a key was itself chosen on these outcomes, which no variant can undo."""
        has_selection_leak = any(leak.kind == "selection" for leak in self.plan.get_leaks(key))
        return has_selection_leak and key.partition(".")[2] in self.feature_names

    def _has_leak_free_run(self, key: str) -> bool:
        """Each option inside a search needs its own nested estimate, so only a claim gets one."""
        option = key.partition(".")[2]
        is_nested_option = self.plan.holdout and option and option not in self.plan.node.branches
        return key in self.plan.claimed_keys or not is_nested_option

    def _count_permutations(self) -> int:
        """A finding or a claim gets enough for a permutation p, and more unless a step is slow."""
        plan = self.plan
        is_limited = min(self.analysis.max_seeds, self.analysis.audit.max_seeds) < MAX_SEEDS
        is_limited |= runs_once(plan.published_nodes)
        if is_limited or not (plan.claimed_keys or plan.reported_leaks):
            return self.seed_count
        is_slow = len(self.reported_keys) > MAX_FAST_STATISTIC_COUNT or any(
            node.branches or node.step.reads_counts or node.step.get_effort_floors()
            for node in walk_nodes(plan.published_nodes)
        )
        count = MIN_PERMUTATION_COUNT * (1 if is_slow else self.seed_count)
        return max(self.seed_count, min(count, MAX_PERMUTATION_COUNT))

    def _evaluate_variant(
        self, name: str, nodes: Protocol, references: Mapping[str, ResultReference]
    ) -> JobGenerator[None]:
        variant = self.plan.leak_free_variant if name == _LEAK_FREE else None
        request = EvaluationRequest(
            apply_compute_budget(nodes, self.effort)[0],
            self.analysis.cohorts,
            tuple(dict.fromkeys(references.values())),
            permute_target=name == _PERMUTED,
            links_duplicates=variant is not None and variant.links_duplicates,
        )
        seed_count = self._count_permutations() if name == _PERMUTED else self.seed_count
        results = yield [Job(request, seed) for seed in range(seed_count)]
        selects_nothing = np.array([0 in result.selection_sizes.values() for result in results])
        for key, reference in references.items():
            values = np.array([result.get_number(reference) for result in results], dtype=float)
            # A value that most runs lack exists only where a selection happened to favour it.
            if name == _PUBLISHED or (selects_nothing | ~np.isnan(values)).mean() >= 0.5:
                self._values[key][name] = values

    def _add_statistic(self, audit: Audit, key: str) -> None:
        address, values = f"{self.plan.node.id}.{key}", self._values[key]
        statistic = find_statistic(self.plan.node, key) or EFFECT_SIZE
        means = {name: _compute_mean(values[name], statistic) for name in values}
        means = {name: mean for name, mean in means.items() if not math.isnan(mean)}
        for name in (name for name in (_PUBLISHED, _LEAK_FREE, _PERMUTED) if name in means):
            getattr(audit, name)[address] = means[name]
            if address == audit.headline:
                spread = summarize_seeds(values[name].tolist())
                audit.spreads[name] = spread.model_copy(update={"mean": means[name]})
        if _PERMUTED in means and len(values[_PERMUTED]) >= MIN_PERMUTATION_COUNT:
            permuted = values[_PERMUTED]
            p_value = compute_statistic_p(values[_PUBLISHED], permuted, statistic)
            audit.uncertainty[address] = Uncertainty(
                permutation_p=p_value, permutation_count=len(permuted)
            )
        leaks = [leak for leak in self.plan.get_leaks(key) if leak.is_repairable]
        if not leaks or not means.keys() >= {_PUBLISHED, _LEAK_FREE}:
            return
        _, error = compute_mean_and_standard_error(values[_PUBLISHED] - values[_LEAK_FREE])
        price = Price(
            total=means[_PUBLISHED] - means[_LEAK_FREE],
            error=error if statistic.scale == "linear" else None,
        )
        audit.price[address] = price
        is_only_cause = len(leaks) == 1 and leaks[0] in self.plan.reported_leaks
        if is_only_cause and (finding := find_finding(audit.findings, leaks[0])):
            finding.shares[address] = price.total
            if address == audit.headline:
                finding.share, finding.share_error = price.total, price.error

    def _generate_notes(self) -> Iterable[str]:
        plan, step_id = self.plan, self.plan.node.id
        leaks = [leak for key in self.keys for leak in plan.get_leaks(key)]
        if unreported := [leak for leak in leaks if leak not in plan.reported_leaks]:
            yield (
                f"Values that '{step_id}' reports do not hold for new patients "
                f"({describe_kinds(unreported)}). No claim reads them, so they give no finding."
            )
        has_leak_free_run = any(
            plan.get_leaks(k) and _LEAK_FREE in self._values[k] for k in self.keys
        )
        if has_leak_free_run and not plan.holdout:
            yield (
                f"The leak-free values of '{step_id}' are computed on held-out patients only, so "
                "its tests have less power."
            )

    def _generate_omissions(self, audit: Audit) -> Iterable[str]:
        step_id = self.plan.node.id
        if omitted_count := len(set(self.reported_keys) - set(self.keys)):
            yield (
                f"{omitted_count} more statistics of '{step_id}' were traced and not recomputed. "
                "A claim on one adds it."
            )
        addresses = [f"{step_id}.{key}" for key in self.keys]
        if missing := [
            a for a in addresses if a in audit.as_published and a not in audit.leak_free
        ]:
            others = f" and {len(missing) - 1} more of its step" if len(missing) > 1 else ""
            yield f"No leak-free value was computed for {missing[0]}{others}."


def compute_statistic_p(published: Floats, permuted: Floats, statistic: OutcomeStatistic) -> float:
    """Return how often a permuted value is as extreme as the median of `published`.

    The published run counts as one permutation. A tie is as extreme, and NaN is not. Without a
    direction, the smaller tail is doubled.
    """
    observed = np.nanmedian(published)
    tails = {
        direction: (1 + int(is_extreme.sum())) / (1 + len(permuted))
        for direction, is_extreme in (
            ("higher", permuted >= observed),
            ("lower", permuted <= observed),
        )
    }
    return tails[statistic.direction] if statistic.direction else min(1.0, 2 * min(tails.values()))


def _compute_mean(seed_values: Floats, statistic: OutcomeStatistic) -> float:
    """Return the mean of the defined values; on a log scale, the geometric mean."""
    defined = seed_values[~np.isnan(seed_values)]
    if len(defined) and not np.ptp(defined):
        return float(defined[0])
    if statistic.scale == "linear":
        return compute_mean_and_standard_error(defined)[0]
    return math.exp(compute_mean_and_standard_error(np.log(defined[defined > 0]))[0])
