"""Codes, levels and rules, from the cells of a table to the results."""

import json

import numpy as np
import pandas as pd
import pytest

import restudy
from restudy.errors import DataError, SpecError

SAMPLE_COUNT = 24
OUTCOME = {"column": "response", "positive": "pCR"}
RELAPSE = {"column": "event", "positive": 1, "time": "years", "horizon": 3}


@pytest.fixture
def run(tmp_path):
    """Run `steps` on a cohort whose columns repeat the given cells; the features are constant."""

    def write_cohort(name, columns):
        ids = pd.Index([f"{name}{index:02}" for index in range(SAMPLE_COUNT)], name="sample")
        columns = {"response": ["pCR", "RD"], **columns}
        cells = {key: np.resize(np.array(v, object), SAMPLE_COUNT) for key, v in columns.items()}
        pd.DataFrame(cells, ids).to_csv(tmp_path / f"{name}.csv")
        features = {"width": np.resize([-9.0, 1.5, 1.5], SAMPLE_COUNT), "flat": 2.5}
        pd.DataFrame(features, ids).to_csv(tmp_path / f"{name}-features.csv")
        table = {"samples": f"{name}.csv", "features": f"{name}-features.csv"}
        return {"table": table, "outcome": OUTCOME}

    def run_study(columns, steps=("impute", "knn"), external=None, claims=None, **settings):
        cohorts = {"c": write_cohort("first", columns) | settings}
        if external:
            cohorts["e"] = write_cohort("second", external)
        spec = {
            "id": "s",
            "paper": {"title": "T"},
            "cohorts": cohorts,
            "analyses": {"m": {"cohort": "c", "external": list(cohorts)[1:], "steps": steps}},
            "claims": [
                {"id": f"c{index}", "of": address, "published": published}
                for index, (address, published) in enumerate((claims or {}).items())
            ],
        }
        (tmp_path / "s.yaml").write_text(json.dumps(spec))
        return restudy.run(tmp_path / "s.yaml", offline=True, seeds=1, jobs=1, audit=False).results

    return run_study


def get_notes(results, cohort="c"):
    return " ".join(results.cohorts[cohort].notes)


def list_verdicts(results):
    return [claim.verdict for claim in results.claims]


@pytest.mark.parametrize(
    "code", ["[Not Evaluated]", "'--", "not reported", "not_reported", "Unknown"]
)
def test_a_built_in_code_is_no_class(run, code):
    results = run({"response": ["pCR", "RD", code]})
    assert results.cohorts["c"].classes == {"RD": 8, "pCR": 8}
    assert f"In 'response', 8 cells are read as missing: '{code}' (8)." in get_notes(results)


@pytest.mark.parametrize(
    ("settings", "sample_count"),
    [
        ({"drop": {"er": "unknown"}}, 16),
        ({"keep": {"er": ["Unknown", "P"]}}, 16),
        ({"drop": {"er": {"contains": "unknown"}}}, 16),
        ({"outcome": {"column": "er", "positive": "P", "negative": "unknown"}}, 16),
        ({"keep": {"er": {"present": True}}}, 8),
    ],
)
def test_a_setting_that_names_a_missing_code_matches_only_that_code(run, settings, sample_count):
    results = run({"er": ["P", "unknown", "NA"]}, **settings)
    assert results.cohorts["c"].samples == sample_count


def test_a_claim_counts_a_missing_code_and_matches_numbers_by_value(run):
    claims = {"cohorts.c.count.dose.unknown": "6 (25%)", "cohorts.c.count.dose.0.5": "12"}
    results = run({"dose": ["0.50", ".5", "Unknown", "NA"]}, claims=claims)
    assert [claim.obtained for claim in results.claims] == [6, 12]


def test_codes_by_column_leave_other_columns_unchanged(run):
    claims = {"cohorts.c.mean.size": "3.0", "cohorts.c.mean.nodes": "1.0"}
    columns = {"size": ["0.0", 3], "nodes": [0, 2]}
    results = run(columns, claims=claims, missing={"size": 0, "width": -9})
    assert [claim.obtained for claim in results.claims] == [3, 1]
    assert "In the feature 'width', 8 cells are read as missing" in get_notes(results)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"recode": {"er": {"Pos": "P"}}}, "no sample has 'Pos' in 'er'. Did you mean 'Pos.'?"),
        ({"keep": {"er": ["Neg", "Pos"]}}, "no sample has 'Pos' in 'er'. Did you mean 'Pos.'?"),
        ({"missing": "equivocl"}, "Did you mean 'equivocal'?"),
        ({"missing": {"er": "equivocl"}}, "Did you mean 'equivocal'?"),
        ({"drop": {"er": {"contains": "equivocl"}}}, "Did you mean 'equivocal'?"),
    ],
)
def test_an_unmatched_code_is_reported_with_the_nearest_value(run, settings, expected):
    assert expected in get_notes(run({"er": ["Pos.", "Neg", "equivocal"]}, **settings))


@pytest.mark.parametrize(
    ("columns", "settings", "error", "message"),
    [
        ({"er": ["[Lost]", "P"]}, {"missing": ["Lost"]}, SpecError, r'"\[Lost\]"\? Quote it'),
        ({}, {"missing": {"widht": 0}}, SpecError, "Did you mean 'width'"),
        ({"event": [0, 1], "years": [5, 1, -7]}, {"outcome": RELAPSE}, DataError, "has -7"),
        ({"event": [0, 1, "lost"], "years": [5]}, {"outcome": RELAPSE}, DataError, "has 'lost'"),
        ({"age": [40, 50, "<18"]}, {"clinical": "age"}, DataError, "first02 has '<18'.*`recode`"),
    ],
)
def test_an_ambiguous_cell_is_an_error(run, columns, settings, error, message):
    with pytest.raises(error, match=message):
        run(columns, **settings)


def build_covariate_steps(**settings):
    return [{"drop_features": {"names": ["width"]}}, {"covariates": settings}, "knn"]


@pytest.mark.parametrize(
    ("settings", "cells", "external_cells"),
    [
        ({"ordinal": {"x": [1, 2]}}, ["2.0", "1.0"], ["02", "1"]),
        ({"add": ["x"]}, ["Present", "Absent"], ["PRESENT", "absent"]),
        ({"add": ["x"]}, ["61,5", "40", "61,5", "40", "61,5", "[Unknown]"], ["70", "35.5"]),
    ],
)
def test_a_covariate_matches_in_any_spelling(run, settings, cells, external_cells):
    steps, claims = build_covariate_steps(**settings), {"m.e.auc": "1.00"}
    assert run({"x": cells}, steps, {"x": external_cells}, claims).claims[0].obtained == 1


@pytest.mark.parametrize(
    ("settings", "cells", "external_cells", "message"),
    [
        ({"add": ["x"]}, [40, 50, 60, "90+"], [45], r"first03 has '90\+'.*`recode`"),
        ({"ordinal": {"x": ["G1", "G2"]}}, ["G-1", "G-2"], ["G1"], "Did you mean 'G-1'"),
        ({"add": ["x"]}, ["Present", "Absent"], ["Pres.", "Abs."], "make them agree"),
    ],
)
def test_a_covariate_that_would_be_misread_is_an_error(
    run, settings, cells, external_cells, message
):
    with pytest.raises((SpecError, DataError), match=message):
        run({"x": cells}, build_covariate_steps(**settings), {"x": external_cells})


def test_unmatched_levels_are_reported(run):
    steps = build_covariate_steps(add=["er"], ordinal={"t": ["T1", "T2"]})
    columns = {"er": ["Present", "Absent"], "t": ["T1", "T2", "T2b"]}
    results = run(columns, steps, columns | {"er": ["Pres.", "Absent"]})
    assert "'T2b' in 't' count as missing" in get_notes(results)
    assert "'Pres.' in the covariate 'er'" in get_notes(results, "e")


def test_survival_matches_codes_and_excludes_unknown_events(run):
    columns = {"months": range(1, 25), "status": ["Dead", "Alive", "[Not Available]"]}
    settings = {"time": "months", "event": "status", "event_values": "dead", "reference": "rd"}
    claims = {"m.survival.n": "16", "m.survival.events": "8", "m.survival.hazard_ratio.pCR": ">0"}
    assert list_verdicts(run(columns, [{"survival": settings}], claims=claims)) == 3 * [
        "reproduced"
    ]
    with pytest.raises(SpecError, match="Did you mean 'Dead'"):
        run(columns, [{"survival": settings | {"event_values": "died"}}])


def test_text_is_never_compared_with_a_numeric_result(run):
    steps = [{"compare_groups": {"id": "g", "feature": "width"}}]
    with pytest.raises(SpecError, match=r"Expected a number in the claim 'c0'.*got 'a dozen'"):
        run({}, steps, claims={"m.g.count.pCR": "a dozen"})
