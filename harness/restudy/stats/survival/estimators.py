"""Kaplan-Meier curves, the log-rank test and Cox regression on groups, through statsmodels.

`times`, `events` and `groups` have shape (samples,). `events` is False for a censored time, and
`groups` holds codes from 0. A sample that is censored at an event time is at risk at that time.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.stats import chi2

from restudy.stats.arrays import Bools, Floats, Ints


def estimate_kaplan_meier(times: Floats, events: Bools) -> tuple[Floats, Floats]:
    """Return the times of the survival curve's steps, and the survival probability from each on.

    The times are 0, the distinct event times, and the end of follow-up if that is later.
    """
    from statsmodels.duration.survfunc import SurvfuncRight

    curve = SurvfuncRight(times, events)
    step_times = np.r_[0.0, curve.surv_times]
    # `curve.surv_prob` is this product through log and exp, with processor-dependent rounding.
    probabilities = np.r_[1.0, np.cumprod(1 - curve.n_events / curve.n_risk)]
    if times.max() in curve.surv_times:
        return step_times, probabilities
    return np.r_[step_times, times.max()], np.r_[probabilities, probabilities[-1]]


def compute_log_rank_p_value(times: Floats, events: Bools, groups: Ints) -> float:
    """Return the p-value of the log-rank test, over the groups that are at risk at some event.

    It is NaN if there are fewer than two such groups, or if no sample survives the first event.
    """
    from statsmodels.duration.survfunc import survdiff

    # A group that is never at risk would make the covariance matrix singular.
    first_event_time = times[events].min(initial=np.inf)
    is_at_risk = times >= first_event_time
    times, events, groups = times[is_at_risk], events[is_at_risk], groups[is_at_risk]
    group_count = len(np.unique(groups))
    if group_count < 2 or (events & (times == first_event_time)).all():
        return np.nan
    # The p-value of `survdiff` is 1 - cdf, which is 0 below 1e-16.
    statistic, _ = survdiff(times, events, groups)
    return float(chi2.sf(statistic, group_count - 1))


def estimate_log_hazard_ratios(
    times: Floats, events: Bools, groups: Ints, reference_group: int
) -> tuple[Floats, Floats]:
    """Return each group's log hazard ratio to `reference_group`, and its standard error.

    Ties are handled by Efron's method. Both results are NaN for the reference group, and for a
    group whose ratio is 0 or infinite, such as one without events. Excluding such a group gives
    the limit of the other estimates.
    """
    from statsmodels.duration.hazard_regression import PHReg

    is_comparable = _find_comparable_groups(times, events, groups, reference_group)
    estimated_groups = np.setdiff1d(np.flatnonzero(is_comparable), reference_group)
    log_ratios, standard_errors = np.full((2, len(is_comparable)), np.nan)
    if len(estimated_groups):
        rows = np.lexsort((groups, events, times))
        rows = rows[is_comparable[groups[rows]]]
        design = (groups[rows, None] == estimated_groups).astype(np.float64)
        model = PHReg(times[rows], design, status=events[rows].astype(np.float64), ties="efron")
        # The Newton steps of `PHReg.fit` can overshoot if a small group has early events.
        optimum = minimize(
            lambda coefficients: -model.loglike(coefficients),
            np.zeros(len(estimated_groups)),
            jac=lambda coefficients: -model.score(coefficients),
            hess=lambda coefficients: -model.hessian(coefficients),
            method="trust-exact",
            options={"gtol": 1e-9},
        )
        log_ratios[estimated_groups] = optimum.x
        standard_errors[estimated_groups] = np.sqrt(np.diag(np.linalg.inv(optimum.hess)))
    return log_ratios, standard_errors


def _find_comparable_groups(
    times: Floats, events: Bools, groups: Ints, reference_group: int
) -> Bools:
    """Return, by group code, whether the log hazard ratio to `reference_group` is finite.

    It is finite within a strongly connected component of the graph that has an edge from A to B
    if A has an event while B is at risk.
    """
    masks = [groups == group for group in range(groups.max() + 1)]
    first_event_times = np.array([times[events & mask].min(initial=np.inf) for mask in masks])
    last_times = np.array([times[mask].max(initial=-np.inf) for mask in masks])
    has_edge = first_event_times[:, None] <= last_times
    _, components = connected_components(has_edge, connection="strong")
    return np.asarray(components == components[reference_group])
