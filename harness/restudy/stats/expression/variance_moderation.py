"""Tests between groups with variances shrunk across features (Smyth 2004), as limma's eBayes."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from restudy.stats.arrays import Floats
from restudy.stats.group_moments import GroupMoments

MIN_RELATIVE_VARIANCE = 1e-5


@dataclass(frozen=True, eq=False)
class ModeratedTestResult:
    """A moderated F test of each feature. The arrays have shape (features,)."""

    mean_differences: Floats
    """The second group's mean minus the first's. With more groups: the difference of largest
    magnitude between one group's mean and the mean of all other samples."""
    f_statistics: Floats
    """With two groups, the square of the moderated t."""
    p_values: Floats
    adjusted_p_values: Floats
    """By the method of Benjamini and Hochberg."""


def run_moderated_test(moments: GroupMoments) -> ModeratedTestResult:
    """Test for equal group means. It needs a feature, two groups, and more samples than groups."""
    group_count = len(moments.sizes)
    group_df, residual_df = group_count - 1, int(moments.sizes.sum()) - group_count
    variances = moments.within_sum_of_squares / residual_df
    prior_df, prior_variance = _estimate_variance_prior(variances, residual_df)
    data_weight = residual_df / (residual_df + prior_df)
    posterior_variances = data_weight * variances + (1 - data_weight) * prior_variance
    f_statistics = moments.between_sum_of_squares / group_df / posterior_variances

    total_df = residual_df + prior_df
    if group_count == 2:
        # limma limits the degrees of freedom of t, but not of F, to their sum over the features.
        total_df = min(total_df, residual_df * len(variances))
    if np.isinf(total_df):
        p_values = special.chdtrc(group_df, f_statistics * group_df)
    else:
        p_values = special.fdtrc(group_df, total_df, f_statistics)
    adjusted_p_values = np.atleast_1d(stats.false_discovery_control(p_values))
    mean_differences = _compute_mean_differences(moments)
    return ModeratedTestResult(mean_differences, f_statistics, p_values, adjusted_p_values)


def _compute_mean_differences(moments: GroupMoments) -> Floats:
    if len(moments.sizes) == 2:
        return np.asarray(moments.means[1] - moments.means[0])
    sample_count = int(moments.sizes.sum())
    scales = sample_count / (sample_count - moments.sizes)
    differences = (moments.means - moments.grand_mean) * scales[:, None]
    group_indices = np.abs(differences).argmax(axis=0)
    return np.asarray(np.take_along_axis(differences, group_indices[None], axis=0)[0])


def _estimate_variance_prior(variances: Floats, residual_df: int) -> tuple[float, float]:
    """Return the prior's degrees of freedom and scale, from the moments of the log variances."""
    variances = np.maximum(variances, MIN_RELATIVE_VARIANCE * (np.median(variances) or 1.0))
    log_variances = np.log(variances)
    sampling_variance = special.polygamma(1, residual_df / 2)
    excess = log_variances.var(ddof=1) - sampling_variance if len(variances) > 1 else 0.0
    if excess <= 0:
        return np.inf, float(variances.mean())
    # Solve trigamma(x) = excess. The root is bracketed by 1/x < trigamma(x) < 1/x + 1/x**2.
    prior_df = 2 * optimize.brentq(
        lambda x: special.zeta(2, x) - excess, 0.5 / excess, 2 / excess + 1, xtol=1e-14
    )
    log_scale = log_variances.mean() - _compute_log_bias(residual_df) + _compute_log_bias(prior_df)
    return prior_df, float(np.exp(log_scale))


def _compute_log_bias(df: float) -> float:
    """Return the expected log of (a chi-square variable with `df` degrees of freedom) / `df`."""
    return float(special.digamma(df / 2) - np.log(df / 2))
