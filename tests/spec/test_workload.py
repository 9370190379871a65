import json

import pytest

from restudy.errors import SpecError
from restudy.spec.loader import parse_study
from restudy.spec.parsing.workload import estimate_fit_count

SPLIT = {"split": {"test": 0.3}}
GRID = {"knn": {"k": {"try": [1, 3, 5]}}}


def parse_steps(steps, cohort=(), **analysis):
    cohorts = {"c": {"private": "Not public.", **dict(cohort)}}
    analyses = {"main": {"cohort": "c", "steps": steps, **analysis}}
    spec = {"id": "s", "paper": {"title": "T"}, "cohorts": cohorts, "analyses": analyses}
    return parse_study(json.dumps(spec))


def build_choice(value, alternatives):
    return {"value": value, "basis": "assumed", "alternatives": list(alternatives)}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([{"top_features": {"k": 2}}, {"split": {"folds": 4, "repeats": 2}}, "knn"], 1 + 8),
        ([SPLIT, {"cross_validate": {"folds": 10}}, "knn"], 10 + 1),
        ([SPLIT, {"tune": {"folds": 4, "steps": [GRID]}}], 3 * 4 + 1),
        ([SPLIT, {"tune": {"search": "optuna", "trials": 7, "steps": [GRID]}}], 7 * 5 + 1),
        ([SPLIT, {"stack": {"members": {"a": ["knn"], "b": ["svm"]}}}, "logistic"], 2 * 6 + 1),
    ],
)
def test_estimate_fit_count(steps, expected):
    assert estimate_fit_count(parse_steps(steps).analyses["main"].steps) == expected


def test_nested_searches_exceed_the_fit_limit():
    steps = [GRID]
    for _ in range(4):
        steps = [{"tune": {"folds": 10, "repeats": 5, "steps": steps}}]
    with pytest.raises(SpecError, match=r"about 20,030,301 fits per seed.*'main'.*2,000,000"):
        parse_steps([SPLIT, *steps])


def test_alternatives_count_the_values_that_they_copy():
    genes = {"genes": {"symbols": [f"G{index}" for index in range(1200)]}}
    with pytest.raises(SpecError, match="values in its `alternatives`"):
        parse_steps([genes, {"knn": {"k": build_choice(3, range(4, 904))}}])


def test_a_cohorts_alternatives_count_for_each_analysis():
    cohort = {"missing": build_choice("x", range(50))}
    with pytest.raises(SpecError, match="reruns for `alternatives`"):
        parse_steps([{"knn": {"k": "$k"}}], cohort, grid={"k": list(range(1, 50))})
