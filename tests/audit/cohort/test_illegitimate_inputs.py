"""The outcome, and what is known only after it, are recognised under any name."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.in_memory_audit import detect_study_leaks
from restudy.audit.cohort.illegitimate_inputs import can_exclude_column
from restudy.data.cohorts.cohort_loader import load_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.data.tables.outcome_columns import is_recoding
from restudy.engine.execution.context import RunContext
from restudy.engine.execution.step_input import StepInput
from restudy.errors import SpecError
from restudy.runner.static_check import check_study
from restudy.spec.loader import parse_study
from restudy.steps.base import Transform
from restudy.steps.descriptive.survival_analysis import Survival
from restudy.steps.protocol import Node
from tests.helpers.protocol_generator import execute_variant

SPLIT = {"split": {"test": 0.4}}
TABLE = {"features": "values.csv", "samples": "samples.csv"}
COHORT_SPEC = {
    "table": TABLE,
    "rename": {"Relapse Flag": "relapse"},
    "derive": {
        "status": {"cases": {"ill": {"RELAPSE": "yes"}}, "otherwise": "well"},
        "status_copy": {"first_of": ["status"]},
        "ill_and_old": {"cases": {"1": {"status_copy": "ill", "age": {"min": 55}}}, "otherwise": 0},
        "size_cm": {"smallest_of": ["Size_mm"], "divide_by": 10},
    },
    "outcome": {"column": "status", "positive": "ill"},
    "after_outcome": ["SIZE_MM", "scar_depth"],
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Write 80 samples of noise, from 60 patients."""
    directory, rng = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0)
    patients = np.arange(80) % 60
    labels = (rng.permutation(60) < 30)[patients]
    ids = pd.Index([f"s{index:02}" for index in range(80)], name="id")
    features = [*(f"g{index}" for index in range(29)), "Scar_Depth"]
    pd.DataFrame(rng.normal(size=(80, 30)), ids, features).to_csv(directory / "values.csv")
    columns = {
        "Relapse Flag": np.where(labels, "yes", "no"),
        "stage": np.where(labels, 4, 1),
        "severity": np.where(labels, rng.choice(["c", "d"], 80), rng.choice(["a", "b"], 80)),
        "size_mm": rng.uniform(5, 30, 80).round(1),
        "months": rng.uniform(1, 60, 80).round(1),
        "age": rng.integers(30, 80, 80),
        "room": rng.choice(["east", "west"], 80),
        "owner": [f"p{patient}/{index}" for index, patient in enumerate(patients)],
    }
    pd.DataFrame(columns, ids).to_csv(directory / "samples.csv")
    return directory


@dataclass
class Case:
    """A protocol on the cohort, whose spec has these further settings."""

    directory: object
    steps: list
    settings: dict | None = None

    def __post_init__(self):
        spec = {
            "id": "case",
            "paper": {"title": "Case"},
            "cohorts": {"own": COHORT_SPEC | (self.settings or {})},
            "analyses": {"main": {"cohort": "own", "steps": self.steps}},
        }
        self.study = parse_study(json.dumps(spec), self.directory)
        self.locator = FileLocator((), self.directory, offline=True)

    def load_cohort(self):
        return load_cohort("own", self.study.cohorts, self.locator)

    def detect_leaks(self):
        return detect_study_leaks(self.study, [self.load_cohort()])

    def get_leaks_by_source(self):
        """Return the leaks, without that of the feature which every protocol reads."""
        return {
            leak.step: leak for leak in self.detect_leaks()[0].leaks if leak.step != "Scar_Depth"
        }

    def get_static_sources(self):
        return [each.step for each in check_study(self.study, self.locator).audit["main"].findings]


@pytest.mark.parametrize(
    ("column", "is_in_spec"),
    [
        *((name, True) for name in ("STATUS", "Relapse", "ill_and_old", "Size_Mm", "size_cm")),
        ("stage", False),
        ("severity", False),
    ],
)
@pytest.mark.parametrize(
    "build_step",
    [
        lambda column: {"covariates": {"add": ["age", column]}},
        lambda column: {"combat": {"batch": "room", "covariates": [column]}},
    ],
)
def test_an_applied_column_is_a_repairable_leak(directory, build_step, column, is_in_spec):
    case = Case(directory, [SPLIT, build_step(column), "knn"])
    plan, _ = case.detect_leaks()
    assert [leak.step for leak in plan.repairable_leaks] == ["Scar_Depth", column]
    remaining_columns = [node.step_columns for node in plan.leak_free_variant.nodes]
    assert list(filter(None, remaining_columns)) in ([("age",)], [("room",)])
    assert case.get_static_sources() == ([column] if is_in_spec else [])


@pytest.mark.parametrize(
    ("steps", "is_repairable"),
    [
        ([{"remove_batch": {"batch": "relapse"}}, "knn"], True),
        (
            [{"best_of": {"options": [["knn"], [{"covariates": {"add": ["relapse"]}}, "knn"]]}}],
            True,
        ),
        ([{"recorded_prediction": {"column": "relapse"}}], False),
        (
            [
                {
                    "tune": {
                        "steps": [{"covariates": {"add": {"try": [["age"], ["relapse"]]}}}, "knn"]
                    }
                }
            ],
            False,
        ),
    ],
)
def test_any_applied_step_is_examined(directory, steps, is_repairable):
    case = Case(directory, [SPLIT, *steps])
    assert case.get_leaks_by_source()["relapse"].is_repairable == is_repairable
    assert case.get_static_sources() == ["relapse"]


def test_a_step_that_ignores_exclude_columns_is_not_repaired():
    class Offset(Transform):
        name = "offset"

        def columns(self):
            return ("relapse",)

        def fit(self, samples, context):
            raise AssertionError

    assert not can_exclude_column(Node("offset", Offset()), "relapse")


def test_a_split_or_a_training_fit_may_read_the_outcome(directory):
    split = {"split": {"test": 0.4, "balance": ["relapse", "stage"]}}
    selection = {"moderated_t": {"by": "Relapse", "fdr": 1, "top": 5}}
    steps = [split, selection, {"covariates": {"add": ["age", "months"]}}, "knn"]
    assert not Case(directory, steps).get_leaks_by_source()


@pytest.mark.parametrize(
    ("column", "uses_labels"), [("Relapse", True), ("stage", True), ("room", False)]
)
def test_a_fit_that_reads_an_outcome_column_uses_labels(directory, column, uses_labels):
    case = Case(directory, [{"moderated_t": {"by": column, "fdr": 1, "top": 5}}, SPLIT, "knn"])
    assert case.get_leaks_by_source()["moderated_t"].uses_labels == uses_labels


def test_outcome_columns_are_permuted_with_the_target(directory):
    dataset = Case(directory, ["knn"]).detect_leaks()[1].get_dataset(("own",))
    permuted, rows = dataset.permute_target(0).permute_target(1), np.arange(80)
    is_positive = permuted.target.values == 1
    assert (permuted.target.values != dataset.target.values).any()
    for column, positive_code in {"RELAPSE": "yes", "status_copy": "ill", "stage": "4"}.items():
        assert ((permuted.get_column(column, rows) == positive_code) == is_positive).all()
    assert (permuted.get_column("age", rows) == dataset.get_column("age", rows)).all()


@pytest.mark.parametrize("event", ["Relapse", "room"])
def test_a_follow_up_time_and_its_event_are_permuted_with_the_target(directory, event):
    dataset = Case(directory, ["knn"]).detect_leaks()[1].get_dataset(("own",))
    node = Node("survival", Survival(by="age", time="months", event=event))
    partition, source_indices = dataset.get_cohort_partition("own"), np.arange(80)[::-1]
    original, permuted = (
        StepInput(RunContext(each), node, partition, includes_target=True).columns
        for each in (dataset, dataset.reassign_outcomes(source_indices))
    )
    moved = {name for name in original if (permuted[name] == original[name][source_indices]).all()}
    assert moved == {"months", event}


def test_features_that_a_group_builds_from_such_columns_are_leaks(directory):
    groups = {"rna": "values.csv", "chart": {"columns": ["age", "size_cm"], "one_hot": ["Relapse"]}}
    settings = {"table": {"samples": "samples.csv", "groups": groups}}
    case = Case(directory, [SPLIT, "knn"], settings)
    expected = {"rna:Scar_Depth", "chart:size_cm", "chart:Relapse=no", "chart:Relapse=yes"}
    assert set(case.get_leaks_by_source()) == expected
    assert case.get_static_sources() == ["chart:size_cm", "chart:Relapse"]
    without_chart = Case(
        directory, [{"keep_features": {"groups": ["rna"]}}, SPLIT, "knn"], settings
    )
    assert set(without_chart.get_leaks_by_source()) == {"rna:Scar_Depth"}
    assert not without_chart.get_static_sources()


def test_the_leak_free_score_of_noise_is_near_chance(directory):
    step = {"combat": {"batch": "room", "covariates": ["relapse"]}}
    leaky_steps = [SPLIT, step, {"covariates": {"add": ["stage"]}}, "linear"]
    case = Case(directory, [{"keep_features": {"names": ["g0", "g1"]}}, *leaky_steps])
    plan, study_data = case.detect_leaks()
    aucs = []
    for variant in (plan.published_variant, plan.leak_free_variant):
        (fold,) = execute_variant(variant, study_data.get_dataset(("own",))).get_scored_folds(
            "test"
        )
        aucs.append(roc_auc_score(fold.target.values, fold.prediction.values[:, 1]))
    assert aucs == [1, pytest.approx(0.5, abs=0.2)]


@pytest.mark.parametrize("clinical", [None, ["Relapse", "stage", "size_cm", "age"]])
def test_the_clinical_baseline_excludes_such_columns(directory, clinical):
    cohort = Case(directory, ["knn"], {"clinical": clinical} if clinical else {}).load_cohort()
    assert cohort.metadata.clinical_columns == ("age",)


def test_a_finding_counts_patients(directory):
    steps = [{"split": {"test": 0.4, "together": "patient"}}, "knn"]
    settings = {"patient": {"column": "owner", "before": "/"}}
    (leak,) = Case(directory, steps, settings).detect_leaks()[0].leaks
    assert (leak.step, len(leak.patients)) == ("Scar_Depth", 60)


def test_a_created_column_leaks_through_any_candidate_of_a_search(directory):
    options = [["linear"], [{"covariates": {"add": ["half"]}}, "knn"]]
    annotator = {"median_split": {"id": "half"}}
    steps = [
        {"keep_features": {"names": ["g0"]}},
        annotator,
        SPLIT,
        {"best_of": {"options": options}},
    ]
    assert list(Case(directory, steps).get_leaks_by_source()) == ["half"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("ab" * 10, True),
        (["", "x"] * 10, True),
        (["a", "b"] * 8 + [""] * 4, True),
        ("ab" * 9 + "ba", False),
        ("a" * 20, False),
        (["a", "b"] * 2 + [""] * 16, False),
        ("abab", False),
    ],
)
def test_a_recoding_is_exact_and_too_long_to_be_chance(cells, expected):
    assert is_recoding(np.array([*cells], dtype=object), np.arange(len(cells)) % 2) == expected


def test_a_measured_outcome_is_an_error_whose_remedy_works(directory):
    with pytest.raises(SpecError, match="got a measurement") as error:
        Case(directory, ["knn"], {"outcome": {"column": "age"}}).load_cohort()
    snippets = str(error.value).replace("THRESHOLD", "55").split("`")[1:4:2]
    spec = "id: cut\npaper: {title: Cut}\ncohorts:\n  own: {%s}"
    study = parse_study(spec % ", ".join([f"table: {json.dumps(TABLE)}", *snippets]), directory)
    metadata = load_cohort("own", study.cohorts, FileLocator((), directory, offline=True)).metadata
    assert (metadata.target.values == (metadata.columns["age"].astype(int) >= 55)).all()
