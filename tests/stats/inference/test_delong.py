"""DeLong's test, against R's pROC."""

import numpy as np
import pytest

from restudy.stats.inference.delong import run_delong_test
from tests.helpers.descriptive_inputs import R_REFERENCE

R_CASE = R_REFERENCE["delong"]
LABELS, SCORES_A, SCORES_B = (np.array(R_CASE[key]) for key in ("labels", "a", "b"))


def test_statistic_and_p_value_match_r():
    expected = R_CASE["z"], R_CASE["p"]
    assert run_delong_test(LABELS, SCORES_A, SCORES_B) == pytest.approx(expected, rel=1e-10)


def test_equal_rankings_give_a_p_value_of_one():
    assert run_delong_test(LABELS, SCORES_A, 2 * SCORES_A) == (0, 1)


def test_class_with_one_sample_gives_nan():
    assert np.isnan(run_delong_test(np.array([0, 0, 1]), SCORES_A[:3], SCORES_B[:3])).all()
