import numpy as np
import pytest
from hypothesis import given, settings

from benchmarks.in_memory_audit import build_study, detect_study_leaks, run_in_memory
from benchmarks.planted_data import (
    inject_confounding,
    inject_replicates,
    inject_target_leakage,
    simulate_cohort,
)
from restudy.audit.protocol.leak_free_spec import build_leak_free_spec, rebase_leak_free_spec
from restudy.engine.keys import compute_protocol_key
from restudy.results import CohortResult, FileRecord, Paper, Results
from restudy.spec.loader import parse_study
from tests.helpers.protocol_generator import PROTOCOL_CASES, ProtocolCase

SPLIT = {"split": {"test": 0.3}}
SELECTOR = {"top_features": {"k": 3}}
NAMED_FEATURES = {"keep_features": {"names": ["f1", "f2", "f3", "f4", "planted"]}}


def make_cohort_with_data_leaks():
    rng = np.random.default_rng(0)
    cohort = simulate_cohort(rng, sample_count=100, feature_count=200)
    cohort, _ = inject_replicates(cohort, rng, noise=0.1)
    return inject_target_leakage(inject_confounding(cohort, rng, strength=0.5), rng, "copy")


@settings(max_examples=20)
@given(PROTOCOL_CASES)
def test_spec_parses_to_the_leak_free_protocol_and_has_no_leaks(case):
    plan, study_data = case.detect_leaks()
    text = build_leak_free_spec(case.study, [plan], study_data.detected_links)
    assert bool(text) == bool(plan.repairable_leaks)
    if text:
        parsed_plan, _ = detect_study_leaks(parse_study(text), case.cohorts)
        expected_key = compute_protocol_key(plan.leak_free_variant.nodes)
        assert compute_protocol_key(parsed_plan.published_variant.nodes) == expected_key
        assert not parsed_plan.repairable_leaks


@pytest.mark.parametrize(
    ("steps", "cohorts", "leak_count"),
    [
        ([SELECTOR, "upsample", SPLIT, "knn"], ProtocolCase([], has_duplicates=True).cohorts, 3),
        (
            [SELECTOR, "linear", {"isotonic": {"fit_on": "other"}}],
            ProtocolCase([], external=True, overlap=True).cohorts,
            2,
        ),
        ([SELECTOR, "linear"], ProtocolCase([]).cohorts, 2),
        (
            ["standardize", NAMED_FEATURES, {"split": {"folds": 3}}, "linear"],
            [make_cohort_with_data_leaks()],
            4,
        ),
    ],
)
def test_running_the_spec_gives_the_leak_free_scores(steps, cohorts, leak_count):
    results = run_in_memory(build_study(steps, cohorts), cohorts, seeds=2)
    audit = results.audit["main"]
    assert [finding.share is not None for finding in audit.findings] == [True] * leak_count
    rerun = run_in_memory(parse_study(results.leak_free_spec), cohorts, seeds=2).audit["main"]
    assert not rerun.findings
    assert list(rerun.as_published.values()) == list(audit.leak_free.values()) != []


@pytest.mark.parametrize(
    "header",
    [
        "# Derived by restudy: each analysis, with every repairable leak repaired.",
        "# Derived by restudy: each analysis, with every leak mended that a rule can mend.",
    ],
    ids=["current", "stored by an earlier release"],
)
def test_rebasing_adds_the_spec_directory_only_if_it_has_an_input_file(tmp_path, header):
    results = Results(
        id="study",
        paper=Paper(title="Title"),
        cohorts={"cohort": CohortResult(files=[FileRecord(path="values.csv", sha256="")])},
        leak_free_spec=f"{header}\nid: study-leak-free\n",
    )
    assert rebase_leak_free_spec(results, tmp_path, tmp_path / "reports") == results
    (tmp_path / "values.csv").touch()
    rebased = rebase_leak_free_spec(results, tmp_path, tmp_path / "reports")
    assert rebased.leak_free_spec == f'{header}\nfolder: "../.."\nid: study-leak-free\n'
