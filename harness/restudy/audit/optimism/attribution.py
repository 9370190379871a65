"""Computes a score's optimism, its confidence interval and each leak's Shapley value.

Optimism is the score as published minus the leak-free score, paired by seed. If a repair moves
a resampler, the variants score different class mixes, and each is weighted to the cohort's.
"""

import math
from dataclasses import replace

import numpy as np

from restudy.audit.optimism.shapley import RepairSubset, compute_shapley_values
from restudy.audit.optimism.variant_runs import (
    NO_REPAIRS,
    VariantRuns,
    compute_mean_and_standard_error,
)
from restudy.core.reference import REWEIGHTED, ResultReference
from restudy.core.seeds import derive_seed
from restudy.engine.dataset.analysis_dataset import AnalysisDataset
from restudy.engine.dataset.stratum_weights import compute_stratum_weights
from restudy.results import Audit, Price
from restudy.stats.arrays import Floats
from restudy.stats.inference.classification import draw_bootstrap_weights

_BOOTSTRAP_COUNT = 400


def needs_reweighting(runs: VariantRuns, score: ResultReference) -> bool:
    """Return whether a repair moves a resampler that precedes the split of `score`'s partition."""
    plan = runs.plan
    leaks = [plan.repairable_leaks[index] for index in plan.get_leaks_affecting(score)]
    return (
        any(leak.kind == "resampling" for leak in leaks)
        and any(node.tags.role == "resample" for node in plan.analysis.steps)
        and score.partition not in plan.analysis.external
        and score.metric.is_performance
        and not score.statistic
    )


def describe_reweighting(audit: Audit, runs: VariantRuns) -> list[str]:
    """Return a note for the scores whose optimism is not the difference of the stored values."""
    values = []
    for score in runs.plan.scores:
        if needs_reweighting(runs, score) and str(score) in audit.price:
            reweighted = runs.get_values(NO_REPAIRS, replace(score, statistic=REWEIGHTED))
            if not np.allclose(reweighted, runs.get_values(NO_REPAIRS, score), equal_nan=True):
                values.append(f"{score} is {compute_mean_and_standard_error(reweighted)[0]:.3f}")
    note = (
        "Resampling before the split changes the prevalence among the scored rows, so the optimism "
        f"compares scores at the cohort's prevalence. There, as published, {', '.join(values)}."
    )
    return [note] if values else []


def add_optimism(audit: Audit, runs: VariantRuns, score: ResultReference) -> None:
    """Write the optimism of `score` to `audit.price`, and the Shapley values to its findings.

    A repairable leak must affect `score`. Nothing is written if no seed defines the optimism.
    """
    compared = replace(score, statistic=REWEIGHTED) if needs_reweighting(runs, score) else score
    leak_free_values = runs.get_values(runs.get_leak_free_key(score), compared)
    differences = runs.get_values(NO_REPAIRS, compared) - leak_free_values
    shapley_values = np.array(
        [_compute_seed_shapley_values(runs, seed, compared) for seed in range(runs.seed_count)]
    )
    # Shapley values sum to the optimism only over the seeds on which every variant has a score.
    is_complete = ~np.isnan(shapley_values).any(axis=1)
    optimism, standard_error = compute_mean_and_standard_error(
        differences[is_complete] if is_complete.any() else differences
    )
    if math.isnan(optimism):
        return
    audit.price[str(score)] = Price(total=optimism, error=standard_error)
    _add_shapley_values(audit, runs, score, shapley_values[is_complete])
    incomplete_count = (~is_complete & ~np.isnan(differences)).sum()
    if incomplete_count and score == runs.plan.primary_score:
        consequence = (
            "The optimism and the Shapley values omit those seeds."
            if is_complete.any()
            else "It has no Shapley values."
        )
        audit.notes.append(
            f"With only some leaks repaired, {score} is missing on {incomplete_count} of "
            f"{runs.seed_count} seeds. {consequence}"
        )


def compute_optimism_interval(
    runs: VariantRuns, dataset: AnalysisDataset
) -> tuple[float, float] | None:
    """Return the 95% bootstrap interval of the primary score's optimism, or None if undefined.

    Each draw of patients rescores both variants on all seeds, with the fitted models held fixed.
    """
    rng = np.random.default_rng(derive_seed(0, "price"))
    weights = draw_bootstrap_weights(dataset.patients, _BOOTSTRAP_COUNT, rng)
    leak_free_key = runs.get_leak_free_key(runs.plan.primary_score)
    published, leak_free = (
        _compute_bootstrap_scores(runs, key, dataset, weights)
        for key in (NO_REPAIRS, leak_free_key)
    )
    draw_means = np.ma.masked_invalid(published - leak_free).mean(axis=0).compressed()
    if len(draw_means) < 2:
        return None
    low, high = np.percentile(draw_means, [2.5, 97.5])
    return float(low), float(high)


def _compute_seed_shapley_values(runs: VariantRuns, seed: int, score: ResultReference) -> Floats:
    def get_score(subset: RepairSubset) -> float:
        return runs.get_value(runs.get_repair_key(score, subset), seed, score)

    return compute_shapley_values(len(runs.plan.get_leaks_affecting(score)), seed, get_score)


def _add_shapley_values(
    audit: Audit, runs: VariantRuns, score: ResultReference, shapley_values: Floats
) -> None:
    """`shapley_values` has shape (seeds, leaks that affect `score`)."""
    repairable_findings = [finding for finding in audit.findings if finding.repairable]
    leak_indices = runs.plan.get_leaks_affecting(score)
    for leak_index, seed_values in zip(leak_indices, shapley_values.T, strict=True):
        mean, standard_error = compute_mean_and_standard_error(seed_values)
        if math.isnan(mean):
            continue
        finding = repairable_findings[leak_index]
        finding.shares[str(score)] = mean
        if score == runs.plan.primary_score:
            finding.share, finding.share_error = mean, standard_error


def _compute_bootstrap_scores(
    runs: VariantRuns, key: RepairSubset, dataset: AnalysisDataset, weights: Floats
) -> Floats:
    """Return the primary score, shape (seeds, draws). `weights` has shape (draws, samples)."""
    score = runs.variants[key].resolve_score(runs.plan.primary_score)
    values = np.full((runs.seed_count, len(weights)), np.nan)
    for seed, result in enumerate(runs.get_results(key)):
        if not result.error:
            folds = result.get_scored_folds(str(score), dataset.target)
            fold_weights = [weights[:, fold.sample_indices] for fold in folds]
            if needs_reweighting(runs, runs.plan.primary_score):
                stratum_weights = compute_stratum_weights(folds, dataset)
                fold_weights = list(map(np.multiply, fold_weights, stratum_weights, strict=True))
            values[seed] = score.metric.compute_over_folds(folds, fold_weights)
    return values
