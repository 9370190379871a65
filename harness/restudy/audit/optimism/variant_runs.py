"""Evaluates the protocol variants of one audit, and stores their results by variant and seed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from restudy.audit.optimism.shapley import RepairSubset
from restudy.audit.plan import AuditPlan
from restudy.audit.protocol.repair import ProtocolVariant
from restudy.core.folds import ScoredFold
from restudy.core.reference import ResultReference
from restudy.core.target import Target
from restudy.engine.budget import Effort, apply_compute_budget
from restudy.engine.evaluation import EvaluationRequest, EvaluationResult
from restudy.engine.scheduling.jobs import JobGenerator
from restudy.engine.scheduling.workers import Job
from restudy.stats.arrays import Floats

type VariantKey = str | RepairSubset
"""A name, or for the published protocol with repairs, indices in `AuditPlan.repairable_leaks`."""
type RunKey = tuple[VariantKey, int]
"""A variant and a seed."""

NO_REPAIRS: RepairSubset = frozenset()
"""The key of the protocol as published."""


@dataclass
class VariantRuns:
    """The variants of `plan`'s protocol with their results. Scores are addressed as published."""

    plan: AuditPlan
    seed_count: int
    effort: Effort
    variants: dict[VariantKey, ProtocolVariant] = field(default_factory=dict)
    _requests: dict[VariantKey, EvaluationRequest] = field(default_factory=dict)
    _results: dict[RunKey, EvaluationResult] = field(default_factory=dict)

    def add_variant(
        self,
        key: VariantKey,
        variant: ProtocolVariant,
        *,
        include_predictions: bool = False,
        permute_target: bool = False,
        selection_sizes: Mapping[str, int] | None = None,
        rebalances_folds: bool | None = None,
    ) -> list[RunKey]:
        """Register `variant` without evaluating it, and return its run key for each seed.

        `include_predictions` requests the per-sample predictions of each partition, which a
        leak-free variant always returns. `rebalances_folds` defaults to `not permute_target`,
        because the permuted variants show what the paper's own computation gives on noise.
        """
        scores = tuple(dict.fromkeys(map(variant.resolve_score, self.plan.scores)))
        include_predictions |= key in list(map(self.get_leak_free_key, self.plan.scores))
        self.variants[key] = variant
        self._requests[key] = EvaluationRequest(
            apply_compute_budget(variant.nodes, self.effort)[0],
            self.plan.analysis.cohorts,
            scores,
            predictions=tuple(_index_by_rows(scores).values()) if include_predictions else (),
            permute_target=permute_target,
            links_duplicates=variant.links_duplicates,
            selection_sizes=selection_sizes or {},
            rebalances_folds=not permute_target if rebalances_folds is None else rebalances_folds,
        )
        return [(key, seed) for seed in range(self.seed_count)]

    def add_variant_without_rebalancing(self, key: str) -> list[RunKey]:
        """Register the published protocol under `key`, if NO_REPAIRS rebalanced its folds."""
        if not any(result.has_rebalanced_folds for result in self.get_results(NO_REPAIRS)):
            return []
        return self.add_variant(key, self.plan.published_variant, rebalances_folds=False)

    def describe_rebalancing(self) -> list[str]:
        """Return a note if any run rebalanced its folds."""
        if not any(result.has_rebalanced_folds for result in self._results.values()):
            return []
        return [
            "Some folds hold a single outcome, so their predictions are pooled, which biases the "
            "scores as published. For the leak-free scores, the baselines and the optimism, "
            "random training rows are omitted until all folds train on the same outcome counts."
        ]

    def evaluate_runs(self, run_keys: Sequence[RunKey]) -> JobGenerator[None]:
        """Yield one batch with a job for each of `run_keys`, and store the results."""
        results = yield [Job(self._requests[key], seed) for key, seed in run_keys]
        self._results.update(zip(run_keys, results, strict=True))

    def get_leak_free_key(self, score: ResultReference) -> RepairSubset:
        """Return the key of the variant that repairs exactly the leaks that affect `score`."""
        return frozenset(self.plan.get_leaks_affecting(score))

    def get_repair_key(self, score: ResultReference, subset: Iterable[int]) -> RepairSubset:
        """Return the key for `subset`, which indexes only the leaks that affect `score`."""
        leak_indices = self.plan.get_leaks_affecting(score)
        return frozenset(leak_indices[index] for index in subset)

    def get_results(self, key: VariantKey) -> list[EvaluationResult]:
        """Return the result of each seed. The variant must have been evaluated on all of them."""
        return [self._results[key, seed] for seed in range(self.seed_count)]

    def get_value(self, key: VariantKey, seed: int, score: ResultReference) -> float:
        """Return `score` on one seed, or NaN if it is undefined or the run failed."""
        return self._results[key, seed].get_number(self.variants[key].resolve_score(score))

    def get_values(self, key: VariantKey, score: ResultReference) -> Floats:
        """Return `get_value` for each seed, shape (seeds,)."""
        return np.array([self.get_value(key, seed, score) for seed in range(self.seed_count)])

    def get_scored_folds(
        self, key: VariantKey, seed: int, score: ResultReference, target: Target
    ) -> list[ScoredFold]:
        """Return the predictions behind `score` on one seed. `target` gives only their coding."""
        resolved = self.variants[key].resolve_score(score)
        stored = _index_by_rows(self._requests[key].predictions)
        address = str(stored[resolved.partition, resolved.subgroup])
        return self._results[key, seed].get_scored_folds(address, target)

    def count_empty_selections(self, key: VariantKey) -> int:
        """Return the number of seeds on which some selector kept no feature."""
        return sum(0 in result.selection_sizes.values() for result in self.get_results(key))


def _index_by_rows(scores: Sequence[ResultReference]) -> dict[tuple[str, str], ResultReference]:
    """Return the first score of each partition and subgroup; the others share its predictions."""
    first_scores: dict[tuple[str, str], ResultReference] = {}
    for score in scores:
        first_scores.setdefault((score.partition, score.subgroup), score)
    return first_scores


def compute_mean_and_standard_error(seed_values: Floats) -> tuple[float, float | None]:
    """Summarize the values that are not NaN. The mean needs one, and the standard error two."""
    defined = seed_values[~np.isnan(seed_values)]
    if len(defined) < 2:
        return (float(defined[0]) if len(defined) else math.nan), None
    return float(defined.mean()), float(defined.std(ddof=1) / math.sqrt(len(defined)))
