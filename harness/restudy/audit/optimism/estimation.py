"""Chooses the protocol variants that an audit evaluates, and assembles the `Audit` from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from restudy.audit.leaks import describe_partitions
from restudy.audit.optimism.attribution import (
    add_optimism,
    compute_optimism_interval,
    describe_reweighting,
)
from restudy.audit.optimism.baselines import (
    build_covariate_baseline,
    build_random_feature_baseline,
    is_selector,
)
from restudy.audit.optimism.shapley import generate_subsets
from restudy.audit.optimism.variant_runs import (
    NO_REPAIRS,
    RunKey,
    VariantKey,
    VariantRuns,
    compute_mean_and_standard_error,
)
from restudy.audit.plan import AuditPlan
from restudy.audit.protocol.repair import apply_repairs
from restudy.core.reference import ResultReference
from restudy.engine.budget import Effort
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.scheduling.jobs import JobGenerator
from restudy.results import Audit
from restudy.steps.protocol import walk_nodes
from restudy.verdicts.reproduction.seed_distribution import summarize_seeds

# Variant names in results.json: four fields of `Audit`, then the keys of `Audit.baselines`.
_PUBLISHED, _LEAK_FREE = "as_published", "leak_free"
_PERMUTED, _PERMUTED_SAME_SIZE = "shuffled", "shuffled_same_size"
_MAJORITY, _CLINICAL, _RANDOM_FEATURES = "majority", "clinical", "random_features"


@dataclass
class OptimismEstimator:
    """Audits the scores of `plan`, whose leaks must have been detected, on `seed_count` seeds."""

    plan: AuditPlan
    study_data: StudyData
    seed_count: int
    effort: Effort

    def estimate_optimism(self) -> JobGenerator[Audit]:
        """Yield two batches of jobs, and return the audit."""
        yield from self.runs.evaluate_runs([*self._add_repair_variants(), *self._add_controls()])
        yield from self.runs.evaluate_runs(
            [
                *self._add_size_matched_controls(),
                *self.runs.add_variant_without_rebalancing(_PUBLISHED),
            ]
        )
        return self._build_audit()

    @cached_property
    def runs(self) -> VariantRuns:
        """The variants, with their results once `estimate_optimism` has returned."""
        return VariantRuns(self.plan, self.seed_count, self.effort)

    @cached_property
    def _clinical_columns(self) -> list[str]:
        """The training cohort's clinical columns that every external cohort has too."""
        metadata = [self.study_data.cohorts[name].metadata for name in self.plan.analysis.cohorts]
        return [
            column
            for column in metadata[0].clinical_columns
            if all(column in cohort.columns for cohort in metadata)
        ]

    def _add_repair_variants(self) -> list[RunKey]:
        """Add each subset of repairs that a Shapley value needs, and return the runs it needs."""
        plan, runs = self.plan, self.runs
        run_keys = dict.fromkeys(
            (runs.get_repair_key(score, subset), seed)
            for seed in range(self.seed_count)
            for score in plan.scores
            for subset in generate_subsets(len(plan.get_leaks_affecting(score)), seed)
        )
        leak_free_key = runs.get_leak_free_key(plan.primary_score)
        bootstrapped_keys = (NO_REPAIRS, leak_free_key) if leak_free_key else ()
        for key in {key for key, _ in run_keys}:
            leaks = [plan.repairable_leaks[index] for index in sorted(key)]
            variant = apply_repairs(plan.published_variant, leaks)
            runs.add_variant(key, variant, include_predictions=key in bootstrapped_keys)
        return [*run_keys]

    def _add_controls(self) -> list[RunKey]:
        """Add the permuted variant, and the majority and clinical baselines."""
        runs, leak_free = self.runs, self.plan.leak_free_variant
        run_keys = runs.add_variant(_PERMUTED, self.plan.published_variant, permute_target=True)
        run_keys += runs.add_variant(_MAJORITY, build_covariate_baseline(leak_free, ()))
        if columns := self._clinical_columns:
            run_keys += runs.add_variant(_CLINICAL, build_covariate_baseline(leak_free, columns))
        return run_keys

    def _add_size_matched_controls(self) -> list[RunKey]:
        """Add the variants that select as many features as the published protocol did."""
        runs, sizes = self.runs, self._get_selection_sizes()
        run_keys = []
        if sizes and runs.count_empty_selections(_PERMUTED):
            run_keys += runs.add_variant(
                _PERMUTED_SAME_SIZE,
                self.plan.published_variant,
                permute_target=True,
                selection_sizes=sizes,
            )
        if baseline := build_random_feature_baseline(self.plan.leak_free_variant, sizes):
            run_keys += runs.add_variant(_RANDOM_FEATURES, baseline)
        return run_keys

    def _get_selection_sizes(self) -> dict[str, int]:
        """Return each selector's first non-zero size, so that more seeds change no earlier one."""
        sizes: dict[str, int] = {}
        for node in filter(is_selector, walk_nodes(self.plan.published_variant.nodes)):
            for result in self.runs.get_results(NO_REPAIRS):
                if size := result.selection_sizes.get(node.id):
                    sizes.setdefault(node.id, size)
        return sizes

    def _build_audit(self) -> Audit:
        plan, runs = self.plan, self.runs
        audit = Audit(
            findings=plan.build_findings(include_patients=True),
            headline=str(plan.primary_score),
            seeds=self.seed_count,
        )
        published_key = _PUBLISHED if _PUBLISHED in runs.variants else NO_REPAIRS
        self._summarize_variant(audit, _PUBLISHED, dict.fromkeys(plan.scores, published_key))
        # A score whose leaks are all unrepairable has no leak-free value.
        if leak_free_keys := {
            score: runs.get_leak_free_key(score)
            for score in plan.scores
            if plan.get_leaks_affecting(score) or plan.is_leak_free(score)
        }:
            self._summarize_variant(audit, _LEAK_FREE, leak_free_keys)
        for key in runs.variants:
            if isinstance(key, str) and key != _PUBLISHED:
                self._summarize_variant(audit, key, dict.fromkeys(plan.scores, key))
        if plan.repairable_leaks:
            self._add_optimism(audit)
            audit.notes += self._describe_repair_limits() + describe_reweighting(audit, runs)
        audit.notes += runs.describe_rebalancing()
        if _CLINICAL in audit.baselines:
            columns = ", ".join(self._clinical_columns)
            audit.notes.append(f"The clinical baseline is a logistic regression on {columns}.")
        return audit

    def _summarize_variant(
        self, audit: Audit, name: str, keys_by_score: Mapping[ResultReference, VariantKey]
    ) -> None:
        """Write the means over seeds to `audit` under `name`, with the primary score's details."""
        runs, primary_score = self.runs, self.plan.primary_score
        means = {}
        for score, key in keys_by_score.items():
            mean, _ = compute_mean_and_standard_error(runs.get_values(key, score))
            if not math.isnan(mean):
                means[str(score)] = mean
        if name not in (_MAJORITY, _CLINICAL, _RANDOM_FEATURES):
            setattr(audit, name, means)
        elif means:
            audit.baselines[name] = means
        primary_key = keys_by_score.get(primary_score, NO_REPAIRS)
        if str(primary_score) in means:
            seed_values = runs.get_values(primary_key, primary_score)
            audit.spreads[name] = summarize_seeds(seed_values.tolist())
        # The covariate baselines select no feature by design.
        empty_count = runs.count_empty_selections(primary_key)
        if empty_count and name not in (_MAJORITY, _CLINICAL):
            audit.empty_selections[name] = empty_count
        if errors := [result.error for result in runs.get_results(primary_key) if result.error]:
            audit.notes.append(
                f"The protocol variant '{name}' gave no score on {len(errors)} of "
                f"{self.seed_count} seeds: {errors[0]}"
            )

    def _add_optimism(self, audit: Audit) -> None:
        for score in filter(self.plan.get_leaks_affecting, self.plan.scores):
            add_optimism(audit, self.runs, score)
        cohorts = self.plan.analysis.cohorts
        # Each seed of a simulation draws new patients, so its seeds already cover that variation.
        if audit.headline in audit.price and not self.study_data.has_simulation(cohorts):
            dataset = self.study_data.get_dataset(cohorts)
            audit.price[audit.headline].interval = compute_optimism_interval(self.runs, dataset)

    def _describe_repair_limits(self) -> list[str]:
        plan, notes = self.plan, []
        if unaffected := [score.partition for score in plan.scores if plan.is_leak_free(score)]:
            partitions = describe_partitions(dict.fromkeys(unaffected))
            notes.append(f"No leak affects {partitions}, so no optimism is estimated there.")
        if len(plan.repairable_leaks) < len(plan.leaks):
            notes.append("The findings with no repair still affect the leak-free scores.")
        if plan.leak_free_variant.partition_replacements:
            notes.append("The leak-free scores are those of held-out patients only.")
        return notes
