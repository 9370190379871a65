from dataclasses import replace

import numpy as np
import pytest

from benchmarks import planted_leaks
from benchmarks.in_memory_audit import build_study, detect_study_leaks
from benchmarks.planted_data import inject_confounding, inject_target_leakage, simulate_cohort
from restudy.data.download.file_locator import FileLocator
from restudy.errors import StepError
from restudy.runner.static_check import check_study
from tests.helpers.protocol_generator import ProtocolCase, make_small_cohorts

SPLIT = {"split": {"test": 0.3}}
SELECTOR = {"top_features": {"k": 3}}
MODEL_BASED_SELECTION = ["random_forest", {"top_important": {"k": 3}}]
PRESELECTED_GENES = {"genes": {"symbols": ["f1"], "chosen_on": "own"}}
MEDIAN_SPLIT = {"median_split": {"feature": "f1", "id": "halves"}}
CANDIDATES = {"a": ["knn"], "b": [{"standardize": {"fit_on": "all"}}, "linear"]}
CASES_WITH_EXPECTED_LEAKS = [
    (ProtocolCase([SPLIT, "standardize", SELECTOR, "upsample", "knn", "isotonic"]), []),
    (ProtocolCase([{"random_features": {"k": 3}}, SPLIT, "knn", {"threshold": {"cut": 0.3}}]), []),
    (ProtocolCase([{"hierarchical_clusters": {}}, {"consensus_clusters": {}}, SPLIT, "knn"]), []),
    (ProtocolCase(["standardize", SELECTOR, "upsample", "knn"], external=True), []),
    (ProtocolCase([PRESELECTED_GENES, "knn"], external=True), []),
    (ProtocolCase(["knn"]), ["no_holdout knn"]),
    (ProtocolCase([SPLIT, "knn"], claimed_scores=("all.auc",)), ["no_holdout knn"]),
    (ProtocolCase([SPLIT, "knn"], claimed_scores=("train.auc",)), []),
    (ProtocolCase([SELECTOR, "knn"]), ["no_holdout knn", "selection top_features"]),
    (ProtocolCase([*MODEL_BASED_SELECTION, "knn"]), ["no_holdout knn", "selection random_forest"]),
    (ProtocolCase([*MODEL_BASED_SELECTION, SPLIT, "knn"]), ["selection random_forest"]),
    (ProtocolCase(["most_variable", SPLIT, "knn"]), ["preprocessing most_variable"]),
    (ProtocolCase([SELECTOR, "cross_validate", "knn"]), ["selection top_features"]),
    (ProtocolCase([SPLIT, SELECTOR, "cross_validate", "knn"]), ["selection top_features"]),
    (
        ProtocolCase([SPLIT, SELECTOR, "cross_validate", "knn"], claimed_scores=("cv.auc",)),
        ["selection top_features"],
    ),
    (
        ProtocolCase([{"split": {"test": 0.3, "repeats": 3, "keep": "best"}}, "knn"]),
        ["model_choice split"],
    ),
    (
        ProtocolCase([SPLIT, {"best_of": {"options": CANDIDATES}}]),
        ["preprocessing best_of/b/standardize"],
    ),
    (
        ProtocolCase(["knn", {"isotonic": {"fit_on": "other"}}], external=True),
        ["calibration isotonic"],
    ),
    (ProtocolCase([PRESELECTED_GENES, SPLIT, "knn"]), ["selection genes"]),
    (
        ProtocolCase([MEDIAN_SPLIT, SPLIT, {"covariates": {"add": ["halves"]}}, "knn"]),
        ["preprocessing halves"],
    ),
]


def format_leaks(leaks):
    return sorted(f"{leak.kind} {leak.step}" for leak in leaks)


def build_findings(case):
    plan, _ = case.detect_leaks()
    return plan.build_findings(include_patients=True)


@pytest.mark.parametrize(("case", "expected"), CASES_WITH_EXPECTED_LEAKS)
def test_protocol_leaks_are_detected_with_and_without_data(case, expected):
    assert format_leaks(case.detect_leaks()[0].leaks) == expected
    results = check_study(case.study, FileLocator((), offline=True))
    assert format_leaks(results.audit["main"].findings) == expected


def test_each_injected_protocol_leak_and_pair_is_detected_without_false_positives():
    rng, (cohort,) = np.random.default_rng(0), make_small_cohorts()
    for kinds in planted_leaks.LEAK_COMBINATIONS:
        if not set(kinds) & set(planted_leaks.DATA_LEAK_KINDS):
            assert planted_leaks.run_trial(kinds, cohort, rng) == (set(kinds), set())


@pytest.mark.parametrize("kind", planted_leaks.DATA_LEAK_KINDS)
def test_data_leak_is_reported_for_the_analysis(kind):
    rng = np.random.default_rng(0)
    cohort = simulate_cohort(rng, feature_count=300)
    assert planted_leaks.run_trial((kind,), cohort, rng) == ({kind}, set())


def test_finding_lists_the_affected_patients():
    (finding,) = build_findings(ProtocolCase(["knn"], external=True, overlap=True))
    assert (finding.kind, finding.parts, finding.patients) == ("duplicates", ["other"], 4)
    assert finding.patient_ids == [f"other-{row:04}-other" for row in range(4)]
    assert finding.taxonomy.startswith("L1.4")


def test_upsampled_copies_count_as_one_patient():
    (finding,) = build_findings(ProtocolCase(["upsample", {"split": {"folds": 3}}, "knn"]))
    assert (finding.kind, finding.patients) == ("resampling", 60)


def test_duplicates_are_detected_when_a_model_before_the_split_masks_them():
    plan, _ = ProtocolCase(["linear", SPLIT], has_duplicates=True).detect_leaks()
    assert format_leaks(plan.repairable_leaks) == ["duplicates split", "no_holdout linear"]


def test_finding_has_the_basis_of_its_step():
    step = {"upsample": {"basis": "inferred", "why": "The sizes need it."}}
    (finding,) = build_findings(ProtocolCase([step, SPLIT, "knn"]))
    assert (finding.basis, finding.why) == ("inferred", "The sizes need it.")


def test_leak_without_an_effective_repair_is_unrepairable():
    (training,) = make_small_cohorts()
    confounded = inject_confounding(training, np.random.default_rng(0), strength=1)
    split_by_batch = {"split": {"folds": 2, "together": "batch"}}
    duplicated = ProtocolCase([split_by_batch, "knn"], has_duplicates=True).cohorts[0]
    batches = {"batch": np.array(["early"] * 20 + ["late"] * 40, dtype=object)}
    duplicated = replace(duplicated, metadata=replace(duplicated.metadata, columns=batches))
    for steps, cohort, kind in (
        ([PRESELECTED_GENES, SPLIT, "knn"], training, "selection"),
        ([SPLIT, "knn"], confounded, "confounding"),
        ([split_by_batch, "knn"], duplicated, "duplicates"),
    ):
        plan, _ = detect_study_leaks(build_study(steps, [cohort]), [cohort])
        (finding,) = plan.build_findings(include_patients=True)
        assert (finding.kind, finding.repairable) == (kind, False)
        assert plan.leak_free_variant == plan.published_variant


def test_target_leakage_is_reported_only_if_the_model_can_use_the_feature():
    training, external = make_small_cohorts(external=True)
    training = inject_target_leakage(training, np.random.default_rng(0), "copy")
    for steps, cohorts, expected in (
        ([SPLIT, "knn"], [training], ["illegitimate_feature planted"]),
        ([{"drop_features": {"names": ["planted"]}}, SPLIT, "knn"], [training], []),
        ([SPLIT, "knn"], [training, external], []),
    ):
        plan, _ = detect_study_leaks(build_study(steps, cohorts), cohorts)
        assert format_leaks(plan.leaks) == expected


def test_step_error_in_the_dry_run_names_the_analysis():
    case = ProtocolCase([{"split": {"folds": 61}}, "knn"])
    with pytest.raises(StepError, match=r"^In the analysis 'main', the step 'split'"):
        case.detect_leaks()


@pytest.mark.parametrize("step_names", [["linear"], ["standardize", "linear"]])
def test_a_fit_on_an_external_cohort_leaks_to_the_test_patients_that_it_shares(step_names):
    fits = [{name: {"fit_on": ["train", "other"]}} for name in step_names]
    case = ProtocolCase([{"split": {"folds": 2}}, *fits], external=True, overlap=True)
    partitions = {leak.step: set(leak.partitions) for leak in case.detect_leaks()[0].leaks}
    assert all(partitions[name] == {"other", "test"} for name in step_names)
