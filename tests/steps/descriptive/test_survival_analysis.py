"""Survival comparisons between groups, against R."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restudy.errors import StepError
from restudy.steps.base import Context
from restudy.steps.descriptive.survival_analysis import Survival
from tests.helpers.descriptive_inputs import R_REFERENCE, make_samples

TIED_DATA = {key: R_REFERENCE["survival"]["ties"][key] for key in ("time", "event", "group")}


def run_survival(columns, **settings):
    step = Survival(**{"time": "time", "event": "event", "by": "group"} | settings)
    return step.describe(make_samples(**columns), Context())


@pytest.mark.parametrize("case", R_REFERENCE["survival"])
def test_statistics_match_r(case):
    columns = dict(R_REFERENCE["survival"][case])
    expected = dict(columns.pop("expected"))
    actual = run_survival(columns).values
    if case == "group_without_events":
        for key in ("hazard_ratio.c", "hazard_ratio_low.c", "p.c"):
            del expected[key]
            assert actual[key] is None
    assert {key: actual[key] for key in expected} == pytest.approx(expected, rel=1e-6)


def test_another_reference_inverts_the_ratio():
    assert run_survival(TIED_DATA, reference="b").values["hazard_ratio.a"] == pytest.approx(
        1 / R_REFERENCE["survival"]["ties"]["expected"]["hazard_ratio.b"]
    )


def test_an_absent_reference_gives_no_ratio_and_a_note():
    report = run_survival(TIED_DATA, reference="bb")
    assert report.values["hazard_ratio.a"] is None
    assert "Did you mean 'b'" in report.notes[0]


def test_filters_equal_removing_the_samples():
    rows = [row for row in range(1, 80, 2) if TIED_DATA["group"][row] != "c"]
    expected = run_survival(
        {key: [column[row] for row in rows] for key, column in TIED_DATA.items()}
    ).values
    assert run_survival(TIED_DATA, only={"outcome": "yes", "group": ["a", "b"]}).values == expected
    crossed = run_survival(TIED_DATA, and_by="outcome", levels=["a_yes", "b_yes"]).values
    assert crossed["hazard_ratio.b_yes"] == expected["hazard_ratio.b"]


def test_text_events_require_event_values():
    text_events = TIED_DATA | {"event": [["alive", "dead"][event] for event in TIED_DATA["event"]]}
    assert run_survival(text_events, event_values="dead").values == run_survival(TIED_DATA).values
    with pytest.raises(StepError, match="event_values"):
        run_survival(text_events)


@pytest.mark.parametrize(
    ("time", "message"), [("soon", "must contain numbers"), ("-1", "negative")]
)
def test_invalid_times_raise_an_error(time, message):
    with pytest.raises(StepError, match=message):
        run_survival({"time": [time], "event": [1], "group": ["a"]})


@settings(max_examples=150)
@given(st.lists(st.tuples(*map(st.sampled_from, ["0123 ", "110 ", "abc "])), max_size=12))
def test_reversing_the_rows_of_a_small_table_changes_nothing(rows):
    def compute_values(rows):
        return run_survival(
            {key: [row[index].strip() for row in rows] for index, key in enumerate(TIED_DATA)}
        ).values

    actual = compute_values(rows)
    assert actual == compute_values(rows[::-1])
    assert actual["n"] == sum(" " not in row for row in rows)
    assert actual["p"] is None or 0 < actual["p"] <= 1
