"""Kaplan-Meier curves and the log-rank test, against SciPy and exact values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import CensoredData, ecdf, logrank

from restudy.stats.survival.estimators import compute_log_rank_p_value, estimate_kaplan_meier


@given(st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=20))
def test_kaplan_meier_matches_scipy(rows):
    times, events = map(np.array, zip(*rows, strict=True))
    step_times, probabilities = estimate_kaplan_meier(times.astype(float), events)
    assert step_times.tolist() == sorted({0, *times[events], times.max()})
    expected = ecdf(CensoredData.right_censored(times, ~events)).sf.evaluate(step_times)
    np.testing.assert_allclose(probabilities, expected, atol=1e-15)


def test_kaplan_meier_steps_down_at_time_zero():
    step_times, probabilities = estimate_kaplan_meier(np.zeros(2), np.array([True, False]))
    assert (step_times.tolist(), probabilities.tolist()) == ([0, 0], [1, 0.5])


@pytest.mark.parametrize("hazard_ratio", [1, 2, 50])
def test_log_rank_matches_scipy_including_tiny_p_values(hazard_ratio):
    rng, groups = np.random.default_rng(0), np.arange(200) % 2
    times = np.ceil(rng.exponential(100 / hazard_ratio**groups))
    events = rng.random(200) < 0.8
    masks = groups == 0, groups == 1
    expected = logrank(*(CensoredData.right_censored(times[mask], ~events[mask]) for mask in masks))
    assert (expected.pvalue < 1e-16) == (hazard_ratio == 50)
    actual = compute_log_rank_p_value(times, events, groups)
    assert actual == pytest.approx(expected.pvalue, rel=1e-9, abs=0)


def test_log_rank_ignores_a_group_that_is_never_at_risk():
    times, groups = np.arange(7.0), np.array([0, 1, 1, 3, 1, 3, 3])
    events = groups > 0
    expected = logrank(times[groups == 1], times[groups == 3]).pvalue
    assert compute_log_rank_p_value(times, events, groups) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("times", "events", "groups"),
    [
        pytest.param([], [], [], id="no_samples"),
        pytest.param([1, 2], [0, 0], [0, 1], id="no_events"),
        pytest.param([1, 2], [1, 1], [0, 0], id="one_group"),
        pytest.param([1, 2, 3], [0, 1, 1], [0, 1, 1], id="one_group_at_risk"),
        pytest.param([1, 2, 2], [0, 1, 1], [0, 0, 1], id="no_survivor_of_the_first_event"),
    ],
)
def test_log_rank_is_nan_if_undefined(times, events, groups):
    arguments = np.array(times, float), np.array(events, bool), np.array(groups, int)
    assert np.isnan(compute_log_rank_p_value(*arguments))
