"""`Target.source_columns` has every column that the target was computed from, and no other."""

import pickle

import numpy as np
import pandas as pd
import pytest

from restudy.data.cohorts.dataframes import build_cohort_from_frames
from tests.data.small_series import (
    OUTCOME,
    load_test_cohort,
    load_test_metadata,
    make_samples_with_columns,
)

Y_OUTCOME = OUTCOME | {"column": "y"}
EVENT_OUTCOME = {"column": "response", "positive": "pCR", "time": "time", "horizon": 3}


def make_cases(*rules):
    return {"cases": {"pCR": list(rules)}, "otherwise": "RD"}


ROUTES = {
    "direct": ({}, {"response"}),
    "other case": ({"outcome": OUTCOME | {"column": "RESPONSE"}}, {"response"}),
    "time": ({"outcome": EVENT_OUTCOME | {"time": "relapse"}}, {"response", "Relapse"}),
    "recode": ({"recode": {"RESPONSE": {"CR": "pCR"}, "er": {"N": "no"}}}, {"response"}),
    "cohort rename": (
        {"rename": {"Response": "Y", "er": "receptor"}, "outcome": Y_OUTCOME},
        {"Y", "response"},
    ),
    "both renames, with recodes": (
        {
            "geo": {"series": "GSE1", "rename": {"ER": "x"}, "recode": {"y": {"N": "RD"}}},
            "rename": {"X": "y"},
            "recode": {"y": {"P": "pCR"}},
            "outcome": Y_OUTCOME,
        },
        {"y", "x", "er"},
    ),
    "merging rename": ({"rename": {"review": "response"}}, {"response", "review"}),
    "cases": (
        {
            "derive": {"y": make_cases({"ER": "P", "age": "60"}, {"relapse": "1"})},
            "outcome": Y_OUTCOME,
        },
        {"y", "er", "age", "Relapse"},
    ),
    "first_of": (
        {"derive": {"y": {"first_of": ["REVIEW", "response"]}}, "outcome": Y_OUTCOME},
        {"y", "review", "response"},
    ),
    **{
        operation: (
            {
                "derive": {"time": {operation: ["relapse", "death"], "divide_by": 2}},
                "outcome": EVENT_OUTCOME,
            },
            {"response", "time", "Relapse", "death"},
        )
        for operation in ("smallest_of", "largest_of")
    },
    "chain of derivations from a renamed column": (
        {
            "rename": {"relapse": "years"},
            "derive": {
                "earliest": {"smallest_of": ["Years", "death"]},
                "unrelated": {"first_of": ["er"]},
                "y": make_cases({"Earliest": {"max": 3}}),
            },
            "outcome": Y_OUTCOME,
        },
        {"y", "earliest", "years", "Relapse", "death"},
    ),
    "derivation that reads its own name": (
        {"derive": {"response": {"first_of": ["review", "response"]}}},
        {"response", "review"},
    ),
    "derivation that overwrites a renamed column": (
        {"rename": {"er": "y"}, "derive": {"y": {"first_of": "response"}}, "outcome": Y_OUTCOME},
        {"y", "response"},
    ),
    "input that is overwritten later": (
        {
            "derive": {"y": {"first_of": "review"}, "review": {"first_of": "er"}},
            "outcome": Y_OUTCOME,
        },
        {"y", "review"},
    ),
    "filters": (
        {
            "keep": {"er": "N"},
            "drop": {"age": "55"},
            "rename": {"review": "y"},
            "outcome": Y_OUTCOME,
        },
        {"y", "review"},
    ),
}


@pytest.mark.parametrize(("settings", "expected"), ROUTES.values(), ids=ROUTES)
def test_source_columns_are_exactly_the_inputs_of_the_outcome(geo, settings, expected):
    samples = make_samples_with_columns(
        Relapse=[9, 1, 8, 2, 7, 3], death=[9, 2, 9, 4, 9, 9], review=["RD", "pCR"] * 3
    )
    geo.write_series("GSE1", samples)
    target = load_test_metadata(geo.root, **settings).target
    assert sorted(target.source_columns) == sorted(expected)


def test_pooled_series_contribute_each_of_their_names(geo):
    geo.write_series("GSE2", {"GSM1": {"pcr": "pCR"}, "GSM2": {"pcr": "RD"}})
    geo.write_series("GSE3", {"GSM3": {"Response": "pCR"}, "GSM4": {"Response": "RD"}})
    series = ["GSE1", {"series": "GSE2", "rename": {"PCR": "RESPONSE"}}, "GSE3"]
    metadata = load_test_metadata(geo.root, geo=series)
    assert metadata.target.source_columns == ("response", "RESPONSE", "pcr", "Response")
    assert "response" in list(metadata.columns)


@pytest.mark.parametrize(
    ("column", "rename", "expected"),
    [("cohort", {}, ("cohort (file)",)), ("y", {"cohort": "y"}, ("y",))],
)
def test_the_added_cohort_column_is_never_a_source(geo, column, rename, expected):
    geo.write_series("GSE1", make_samples_with_columns(cohort=["RD", "pCR"] * 3))
    metadata = load_test_metadata(geo.root, rename=rename, outcome=OUTCOME | {"column": column})
    assert metadata.target.source_columns == expected
    assert list(metadata.columns[expected[0]]) == list(metadata.target.to_texts())


def test_source_columns_survive_the_removal_of_samples_without_values(tmp_path):
    (tmp_path / "samples.csv").write_text("id,PCR\na,RD\nb,pCR\nc,RD\n")
    (tmp_path / "values.csv").write_text("gene,a,b\nA,1.5,2.5\n")
    table = {"samples": "samples.csv", "features": "values.csv"}
    cohort = load_test_cohort(tmp_path, table=table, rename={"pcr": "y"}, outcome=Y_OUTCOME)
    target = pickle.loads(pickle.dumps(cohort)).metadata.target
    assert (len(target), target.source_columns) == (2, ("y", "PCR"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [(None, "outcome"), (" My  label", "My label"), ("cohort", "cohort (file)")],
)
def test_a_dataframe_outcome_has_the_name_of_its_column(name, expected):
    features = pd.DataFrame({"a": [1.5, 2.5, np.nan, 4.5]})
    outcome = pd.Series([0, 1, 0, 1], name=name)
    sample_table = pd.DataFrame({"site": list("abab")})
    metadata = build_cohort_from_frames("c", features, outcome, sample_table=sample_table).metadata
    assert metadata.target.source_columns == (expected,)
    assert list(metadata.columns[expected]) == ["0", "1", "1"]
