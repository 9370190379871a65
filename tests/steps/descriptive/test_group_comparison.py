"""Contingency tables and t-tests, against R."""

import numpy as np
import pytest

from restudy.errors import StepError
from restudy.steps.base import Context
from restudy.steps.descriptive.group_comparison import CompareGroups, Crosstab
from tests.helpers.descriptive_inputs import R_REFERENCE, make_samples

TIED_DATA, ORACLE = R_REFERENCE["survival"]["ties"], R_REFERENCE["groups"]
SAMPLES = make_samples(
    np.c_[TIED_DATA["time"]],
    group=TIED_DATA["group"],
    event=TIED_DATA["event"],
    answer=ORACLE["answer"],
)


def test_chi_squared_matches_r():
    uncorrected = Crosstab(rows="group", columns="answer").describe(SAMPLES, Context())
    corrected = Crosstab(rows="event", columns="answer", yates=True).describe(SAMPLES, Context())
    assert uncorrected.values["p"] == pytest.approx(ORACLE["chi_squared_p"])
    assert corrected.values["p"] == pytest.approx(ORACLE["yates_p"])


def test_single_row_has_counts_and_fractions_but_no_test():
    samples = make_samples(a=["x", "x", "x", "", "y"], b=["u", "u", "v", "u", ""])
    values = Crosstab(rows="a", columns="b").describe(samples, Context()).values
    assert [values[key] for key in ("n", "p", "count.x.u", "share.x.v")] == [3, None, 2, 1 / 3]


def test_column_of_identifiers_is_rejected():
    with pytest.raises(StepError, match="60 values"):
        Crosstab(rows="id").describe(make_samples(id=range(60)), Context())


def test_welch_and_quartiles_match_r():
    values = CompareGroups(feature="G0", by="group").describe(SAMPLES, Context()).values
    assert values["p.a.b"] == values["p.b.a"] == pytest.approx(ORACLE["welch_p"])
    quartiles = [values[f"{key}.b"] for key in ("lower_quartile", "median", "upper_quartile")]
    assert quartiles == ORACLE["quartiles"]


def test_constant_and_empty_groups_have_no_test():
    samples = make_samples(np.c_[[1, 1, 2, 2, np.nan]], group="aabbc")
    values = CompareGroups(feature="G0", by="group").describe(samples, Context()).values
    assert [values[key] for key in ("p.a.b", "p.a.c", "median.c", "median.b")] == [None] * 3 + [2]


def test_groups_can_be_cut_at_the_median():
    samples = make_samples(np.c_[[1, 2, 3, 4]], score=["9", "10", "11", ""])
    step = CompareGroups(feature="G0", by="score", at_median=True)
    values = step.describe(samples, Context()).values
    assert (values["mean.low"], values["mean.high"]) == (1.5, 3)


def test_an_absent_feature_gives_no_values_and_a_note():
    report = CompareGroups(feature="G00").describe(SAMPLES, Context())
    assert report.values["median.yes"] is None
    assert "Did you mean 'G0'" in report.notes[0]


def test_column_fractions_have_a_range_over_the_rows():
    report = Crosstab(rows="a", columns="b").describe(
        make_samples(a="xxyyyy", b="uvuvvv"), Context()
    )
    assert (report.values["lowest_share.u"], report.values["highest_share.u"]) == (0.25, 0.5)
