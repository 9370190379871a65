"""A 95% confidence interval over patients for a held-out score, averaged over folds and seeds.

A jackknife with fixed models measures each patient's effect as a test case. The same patient also
trains the models that score the others, so its variance is multiplied by a refitting factor.
"""

import math
from collections.abc import Sequence

import numpy as np

from restudy.core.folds import ScoredFold, pool_folds
from restudy.core.metrics.base import Metric
from restudy.core.seeds import derive_rng
from restudy.stats.arrays import Bools, Floats, Ints
from restudy.stats.inference.classification import compute_weighted_mean

NORMAL_QUANTILE = 1.959964
MAX_JACKKNIFE_GROUP_COUNT = 256
MAX_INSTABILITY = 4.0
"""A model's own randomness counts as instability, although it does not correlate the folds."""

type Interval = tuple[float, float]


def compute_patient_interval(
    metric: Metric, estimate: float, folds_by_seed: Sequence[Sequence[ScoredFold]], patients: Ints
) -> Interval | None:
    """Return the interval around `estimate`, or None if one patient's removal makes it undefined.

    `patients` identifies the patient of each sample, and is -1 outside the scored cohort.
    """
    folds = [fold for seed_folds in folds_by_seed for fold in seed_folds]
    pooled = pool_folds(folds)
    scored_patients = patients[pooled.sample_indices]
    variance = _compute_jackknife_variance(
        metric, folds_by_seed, patients, np.unique(scored_patients)
    )
    if math.isnan(variance):
        return None
    factor = compute_refitting_factor(folds, patients)
    minimum, maximum = metric.value_range
    width = maximum - minimum
    if not (math.isfinite(width) and minimum <= estimate <= maximum):
        return _compute_symmetric_interval(metric, estimate, NORMAL_QUANTILE**2 * variance * factor)
    strata = pooled.target.strata
    patient_counts = [len(np.unique(scored_patients[strata == each])) for each in np.unique(strata)]
    # A perfect score has no variance. This weight then gives the size of the smallest stratum.
    prior_weight = 0.25 / sum(patient_counts)
    proportion = (estimate - minimum) / width
    effective_size = (proportion * (1 - proportion) + prior_weight) / (
        factor * (variance / width**2 + prior_weight / min(patient_counts))
    )
    low, high = _compute_wilson_interval(proportion, effective_size)
    return min(estimate, minimum + width * low), max(estimate, minimum + width * high)


def compute_replicate_interval(metric: Metric, values: Floats) -> Interval:
    """Return Student's interval for the mean of two or more `values` from independent cohorts."""
    from scipy.special import stdtrit

    squared_radius = stdtrit(len(values) - 1, 0.975) ** 2 * values.var(ddof=1) / len(values)
    return _compute_symmetric_interval(metric, float(values.mean()), squared_radius)


def compute_refitting_factor(folds: Sequence[ScoredFold], patients: Ints) -> float:
    """Return the ratio, from 1 to 3, of a score's variance to its variance with fixed models.

    It is 1 + reciprocity * sqrt(instability). For a linear model on noise, instability is 1 and
    the formula follows from the symmetry of each pair of patients. The root is fitted to
    simulations of stable models and of feature selection.
    """
    folds_by_holdout = {fold.sample_indices.tobytes(): fold for fold in reversed(folds)}
    distinct_folds = list(folds_by_holdout.values())
    if len(distinct_folds) == 1:
        return 1.0
    cohort_patients = np.unique(patients[patients >= 0])
    is_held_out = np.array(
        [np.isin(cohort_patients, patients[fold.sample_indices]) for fold in distinct_folds]
    )
    instability = _compute_instability(pool_folds(distinct_folds), float(is_held_out.mean()))
    return 1 + _compute_reciprocity(is_held_out) * math.sqrt(min(instability, MAX_INSTABILITY))


def _compute_reciprocity(is_held_out: Bools) -> float:
    """Return sum(W * W.T) / sum(W * W), where W[i, j] counts the folds that test i and train on j.

    It is 0 for one holdout and 1 for k folds. `is_held_out` has shape (folds, patients).
    """
    holdouts = is_held_out.astype(np.float64)
    counts = holdouts.sum(axis=0)
    # W[i, j] = counts[i] - (holdouts.T @ holdouts)[i, j], expanded so that W is never stored.
    gram = holdouts @ holdouts.T if len(holdouts) < len(counts) else holdouts.T @ holdouts
    squared_counts = len(counts) * (counts @ counts)
    total = squared_counts - 2 * holdouts.sum(axis=1) @ holdouts @ counts + (gram**2).sum()
    return float(1 - (squared_counts - counts.sum() ** 2) / total) if total else 0.0


def _compute_instability(pooled: ScoredFold, holdout_fraction: float) -> float:
    """Return the fraction of the predictions' variance that lies within samples, normalized.

    The unit is `holdout_fraction`, its value for a linear model on noise. Return 1 if unknown.
    """
    values = pooled.prediction.values
    _, sample_codes, counts = np.unique(
        pooled.sample_indices, return_inverse=True, return_counts=True
    )
    degrees_of_freedom = len(values) - len(counts)
    if not degrees_of_freedom or not np.ptp(values, axis=0).any():
        return 1.0
    means = np.column_stack([np.bincount(sample_codes, column) / counts for column in values.T])
    within_variance = ((values - means[sample_codes]) ** 2).sum() / degrees_of_freedom
    return float(within_variance / values.var(axis=0).sum() / holdout_fraction)


def _compute_jackknife_variance(
    metric: Metric,
    folds_by_seed: Sequence[Sequence[ScoredFold]],
    patients: Ints,
    scored_patients: Ints,
) -> float:
    """Omit each patient from all folds in turn; in a large cohort, each random group of them."""
    group_count = min(len(scored_patients), MAX_JACKKNIFE_GROUP_COUNT)
    patient_groups = derive_rng(0, "jackknife").permutation(len(scored_patients)) % group_count

    def compute_replicates(fold: ScoredFold) -> Floats:
        """Return the value without each group, and then the value of all rows."""
        groups = patient_groups[scored_patients.searchsorted(patients[fold.sample_indices])]
        omitted = np.append(np.unique(groups), group_count)
        weights = (groups != omitted[:, None]).astype(np.float64)
        values = metric.compute(fold.target, fold.prediction, weights)
        replicates = np.full(group_count + 1, values[-1])
        replicates[omitted] = values
        return replicates

    def compute_seed_replicates(folds: Sequence[ScoredFold]) -> Floats:
        fold_replicates = []
        for fold in folds:
            fold_replicates.append(compute_replicates(fold))
            if np.isnan(fold_replicates[-1][-1]):
                return compute_replicates(pool_folds(folds))
        return _average_defined(fold_replicates)

    replicates = _average_defined(list(map(compute_seed_replicates, folds_by_seed)))[:-1]
    return float((group_count - 1) * replicates.var())


def _average_defined(rows: Sequence[Floats]) -> Floats:
    values = np.column_stack(rows)
    return compute_weighted_mean(values, ~np.isnan(values))


def _compute_wilson_interval(proportion: float, size: float) -> Interval:
    shrinkage = NORMAL_QUANTILE**2 / size
    center = (proportion + shrinkage / 2) / (1 + shrinkage)
    radius = math.sqrt(shrinkage * (proportion * (1 - proportion) + shrinkage / 4))
    return max(center - radius / (1 + shrinkage), 0), min(center + radius / (1 + shrinkage), 1)


def _compute_symmetric_interval(metric: Metric, estimate: float, squared_radius: float) -> Interval:
    """Clip to the metric's range, unless `estimate` itself lies outside it."""
    radius, (minimum, maximum) = math.sqrt(squared_radius), metric.value_range
    low, high = estimate - radius, estimate + radius
    return (
        (max(low, minimum), min(high, maximum)) if minimum <= estimate <= maximum else (low, high)
    )
