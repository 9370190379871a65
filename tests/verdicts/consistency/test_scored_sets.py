"""Scored sets that follow from a protocol, and the record of what was examined."""

from dataclasses import replace

import pytest
from sklearn.metrics import precision_recall_fscore_support

from restudy.data.download.file_locator import FileLocator
from restudy.runner.static_check import check_study
from restudy.spec.schema.claim_groups import ClaimTable
from restudy.spec.schema.claims import Claim
from tests.helpers.published_values import (
    COHORT_COUNTS,
    build_scores,
    build_study,
    check_values,
    list_severities,
)

SPLIT = {"split": {"test": 0.2}}
FOLDS = {"split": {"folds": 4}}


def list_conflicts(*arguments, **options):
    contradictions = check_values(*arguments, **options).contradictions
    return [item.check for item in contradictions if item.severity == "conflict"]


@pytest.mark.parametrize(
    ("steps", "partition", "valid_sizes", "invalid_sizes"),
    [
        ([SPLIT], "test", [38, 40, 42], [37, 43]),
        (["downsample", SPLIT], "test", [20], [40]),
        ([SPLIT, "cross_validate"], "cv", [159, 160], [200]),
        ([SPLIT, "upsample"], "train", [238, 240, 242], [160]),
        ([SPLIT, "downsample"], "all", [120], [200]),
        ([FOLDS], "test", [200], [50, 199]),
        ([FOLDS], "train", [150], [200]),
        ([{"split": {"test": [0.1, 0.3]}}], "test", [40], [20, 60]),
        ([{"split": {"test": [0.1, 0.3], "keep": "best"}}], "test", [20, 60], [40]),
        ([{"split": {"folds": 4, "keep": "best"}}], "test", [50], [200]),
    ],
)
def test_size_follows_the_protocol(steps, partition, valid_sizes, invalid_sizes):
    for size in (*valid_sizes, *invalid_sizes):
        conflicts = list_conflicts(COHORT_COUNTS | build_scores(partition, n=size), steps)
        assert conflicts == ([] if size in valid_sizes else ["split"])


@pytest.mark.parametrize(
    "steps",
    [[{"split": {"test": 0.2, "together": "site"}}], [{"match": {"column": "site"}}, SPLIT]],
)
def test_size_that_depends_on_the_data_is_reported_as_not_checked(steps):
    result = check_values(COHORT_COUNTS | build_scores(accuracy="0.7123"), steps)
    assert result.contradictions == []
    assert "do not determine" in result.coverage.not_checked["m.test.accuracy"]


def test_means_over_repeats_obey_only_linear_relations():
    steps = [{"split": {"test": 0.2, "repeats": 10}}]
    scores = build_scores(sensitivity="0.510", specificity="0.843", ppv="0.561", f1="0.498")
    result = check_values(COHORT_COUNTS | scores | build_scores(accuracy="0.760"), steps)
    assert result.contradictions == []
    assert list(result.coverage.not_checked) == ["m.test.ppv", "m.test.f1"]
    scores |= build_scores(accuracy="0.900")
    assert list_conflicts(COHORT_COUNTS | scores, steps) == ["identity"]


def test_external_cohort_is_scored_once_per_fold():
    def check_accuracy(accuracy, steps):
        return list_conflicts({"cohorts.e.samples": 30, "m.e.accuracy": accuracy}, steps)

    assert check_accuracy("0.7083", [FOLDS]) == []  # 85/120
    assert check_accuracy("0.7083", [SPLIT]) == ["feasibility"]
    assert check_accuracy("0.7040", [FOLDS]) == ["feasibility"]


@pytest.mark.parametrize("average", ["macro", "weighted"])
@pytest.mark.parametrize("counts", [COHORT_COUNTS, {}])
def test_class_averages_on_two_classes(average, counts):
    labels, calls = [1] * 10 + [0] * 30, [1] * 3 + [0] * 7 + [1] * 2 + [0] * 28
    values = precision_recall_fscore_support(labels, calls, average=average)
    scores = {name: f"{values[i]:.3f}" for i, name in enumerate(["precision", "recall", "f1"])}
    explicit = {f"{name}_{average}": text for name, text in scores.items()}
    common = counts | build_scores(sensitivity="0.300", ppv="0.600")
    assert check_values(common | build_scores(**explicit), [SPLIT]).contradictions == []
    (note,) = check_values(common | build_scores(**scores), [SPLIT]).contradictions
    assert note.severity == "note"
    assert f"f1_{average}" in note.innocent_reading
    assert list_conflicts(common | build_scores(**scores | {"f1": "0.950"}), [SPLIT]) == [
        "identity"
    ]


def test_impossible_macro_average_is_a_conflict():
    scores = build_scores(sensitivity="0.300", specificity="0.933", f1_macro="0.700")
    assert list_conflicts(COHORT_COUNTS | scores, [SPLIT]) == ["feasibility"]


@pytest.mark.parametrize("steps", [[SPLIT], [FOLDS]])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_table_without_an_address_is_checked_by_its_headings(steps, is_transposed):
    def check_table(**cells):
        layout = {"columns": list(cells), "rows": {"v1.2": list(cells.values())}}
        if is_transposed:
            layout = {"columns": ["v1.2"], "rows": {name: [text] for name, text in cells.items()}}
        table = ClaimTable(id="t", not_checked="No data.", **layout)
        return check_values(COHORT_COUNTS, steps, tables=[table])

    result = check_table(Accuracy="0.31", sensitivity="0.70", specificity="0.80")
    assert list_severities(result.contradictions) == [("identity", "conflict")]
    assert check_table(accuracy="0.77", sensitivity="0.70", specificity="0.80").contradictions == []
    for cells in ({"acc": "0.31", "sens": "0.70"}, {"accuracy": "77", "sensitivity": "70"}):
        result = check_table(**cells)
        assert (result.contradictions, len(result.coverage.not_checked)) == ([], 2)


def test_search_finds_a_conflict_on_a_large_set():
    scores = build_scores("e", n=20_000, accuracy="0.930", specificity="0.550", ppv="0.400")
    result = check_values(scores)
    assert list_severities(result.contradictions) == [("feasibility", "conflict")]
    assert result.coverage.incomplete == []


def test_abandoned_search_is_reported():
    coverage = check_values(build_scores("e", n=10**7, accuracy="0.93", ppv="0.40")).coverage
    assert coverage.checked == []
    assert ["m.e" in description for description in coverage.incomplete] == [True]


def test_a_score_that_nothing_constrains_is_not_counted_as_checked():
    coverage = check_values({"m.e.auc": "0.81", "m.e.n": 500, "m.e.accuracy": "0.70"}).coverage
    assert (coverage.checked, len(coverage.not_checked)) == ([], 3)


def test_cohort_must_be_large_enough_for_its_folds():
    assert list_conflicts({"cohorts.c.samples": 3}, [FOLDS]) == ["split"]
    assert check_values({"cohorts.c.samples": 4}, [FOLDS]).coverage.checked == ["cohorts.c.samples"]


@pytest.mark.parametrize(
    "options",
    [
        {"steps": [{"split": {"folds": 260}}]},
        {"steps": [{"split": {"folds": 50_000}}]},
        {"steps": [{"split": {"folds": 25, "together": "site"}}]},
        {"steps": ["downsample", {"split": {"test": 0.9}}, {"cross_validate": {"folds": 40}}]},
        {
            "steps": [SPLIT],
            "outcome": {"classes": ["a", "b", "c"]},
            "model": {
                "best_of": {"scored_on": "test", "options": {"x": ["knn"], "y": ["logistic"]}}
            },
        },
    ],
)
def test_placeholder_suits_the_protocol(options, tmp_path):
    claims = (Claim(id="auc", of="m.test.auc", published="0.7"),)
    study = replace(build_study(**options), claims=claims)
    results = check_study(study, FileLocator((), tmp_path, offline=True))
    expected_kinds = ["model_choice"] if "model" in options else []
    kinds = [item.kind for item in results.audit["m"].findings if item.kind != "resampling"]
    assert kinds == expected_kinds
    assert list(results.consistency.not_checked) == ["auc"]


@pytest.mark.parametrize("by", ["outcome", "response"])
def test_placeholder_knows_the_outcome_by_its_column(by, tmp_path):
    def describe_findings(column):
        study = build_study([{"moderated_t": {"by": column}}, SPLIT])
        results = check_study(study, FileLocator((), tmp_path, offline=True))
        return [finding.message for finding in results.audit["m"].findings]

    assert "not the outcomes" not in describe_findings(by)[0]
    assert "not the outcomes" in describe_findings("site")[0]
