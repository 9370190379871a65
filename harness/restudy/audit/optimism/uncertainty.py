"""The confidence interval and the permutation p of each leak-free score."""

import numpy as np

from restudy import limits
from restudy.audit.optimism.uncertainty_interval import (
    Interval,
    compute_patient_interval,
    compute_replicate_interval,
)
from restudy.audit.optimism.variant_runs import VariantRuns
from restudy.core.metrics.base import Metric
from restudy.core.reference import ResultReference
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.scheduling.jobs import JobGenerator
from restudy.results import Uncertainty
from restudy.stats.arrays import Floats
from restudy.steps.protocol import runs_once

DEFAULT_PERMUTATION_COUNT = 40
MIN_PERMUTATION_COUNT = 20
"""With fewer, p cannot be below 0.05."""
TIE_TOLERANCE = 1e-12

_NULL_VARIANT = "null"


def estimate_uncertainty(
    runs: VariantRuns, study_data: StudyData
) -> JobGenerator[dict[str, Uncertainty]]:
    """Return the uncertainty by address. The variants of `runs` must have been evaluated."""
    plan = runs.plan
    values_by_score = {
        score: runs.get_values(runs.get_leak_free_key(score), score)
        for score in plan.scores
        if score.is_score and (plan.get_leaks_affecting(score) or plan.is_leak_free(score))
    }
    scores = [score for score, values in values_by_score.items() if not np.isnan(values).all()]
    null_runs = VariantRuns(plan, _count_permutations(runs) if scores else 0, runs.effort)
    yield from null_runs.evaluate_runs(
        null_runs.add_variant(
            _NULL_VARIANT, plan.leak_free_variant, permute_target=True, rebalances_folds=True
        )
    )
    uncertainties = {}
    for score in scores:
        estimate = float(_drop_undefined(values_by_score[score]).mean())
        null_values = _drop_undefined(null_runs.get_values(_NULL_VARIANT, score))
        uncertainties[str(score)] = Uncertainty(
            confidence_interval=_compute_interval(runs, study_data, score, values_by_score[score]),
            permutation_p=compute_permutation_p(score.metric, estimate, null_values),
            permutation_count=len(null_values),
        )
    return uncertainties


def describe_uncertainty_limits(uncertainties: dict[str, Uncertainty]) -> list[str]:
    """Return a sentence for the scores without an interval, and one for those without a p."""
    notes = []
    if addresses := [key for key, each in uncertainties.items() if not each.confidence_interval]:
        notes.append(
            f"There is no confidence interval for {', '.join(addresses)}: "
            "the score is undefined if one of its patients is omitted."
        )
    if addresses := [key for key, each in uncertainties.items() if each.permutation_p is None]:
        notes.append(
            f"There is no permutation p for {', '.join(addresses)}: it needs a score on "
            f"{MIN_PERMUTATION_COUNT} permutations, and an audit with limited seeds runs at most "
            "one per seed."
        )
    return notes


def compute_permutation_p(metric: Metric, estimate: float, null_values: Floats) -> float | None:
    """Return the fraction of `null_values` and `estimate` that are at least as good as `estimate`.

    Each null value comes from one seed, and so varies more than a mean over seeds: the p of such
    a mean is conservative. Return None for fewer than MIN_PERMUTATION_COUNT values.
    """
    if len(null_values) < MIN_PERMUTATION_COUNT:
        return None
    is_as_good = metric.sign * (null_values - estimate) >= -TIE_TOLERANCE
    return (int(is_as_good.sum()) + 1) / (len(null_values) + 1)


def _count_permutations(runs: VariantRuns) -> int:
    """A protocol whose seeds are limited is slow, and gets at most one permutation per seed."""
    analysis = runs.plan.analysis
    is_limited = min(analysis.max_seeds, analysis.audit.max_seeds) < limits.MAX_SEEDS
    if is_limited or runs_once(runs.plan.published_variant.nodes):
        return runs.seed_count if runs.seed_count >= MIN_PERMUTATION_COUNT else 0
    return max(runs.seed_count, DEFAULT_PERMUTATION_COUNT)


def _compute_interval(
    runs: VariantRuns, study_data: StudyData, score: ResultReference, seed_values: Floats
) -> Interval | None:
    cohort_names, defined_values = runs.plan.analysis.cohorts, _drop_undefined(seed_values)
    dataset = study_data.get_dataset(cohort_names)
    scored_name = score.partition if score.partition in cohort_names[1:] else cohort_names[0]
    # Each seed of a simulation draws new patients.
    if study_data.has_simulation([scored_name]) and len(defined_values) > 1:
        return compute_replicate_interval(score.metric, defined_values)
    key = runs.get_leak_free_key(score)
    folds_by_seed = [
        runs.get_scored_folds(key, int(seed), score, dataset.target)
        for seed in np.flatnonzero(~np.isnan(seed_values))
    ]
    is_scored_cohort = dataset.cohort_indices == cohort_names.index(scored_name)
    patients = np.where(is_scored_cohort, dataset.patients, -1)
    estimate = float(defined_values.mean())
    return compute_patient_interval(score.metric, estimate, folds_by_seed, patients)


def _drop_undefined(values: Floats) -> Floats:
    return values[~np.isnan(values)]
