"""What each gate examined, and findings that a spec accepts."""

import json
from pathlib import Path

import pytest
import typer

from restudy import results as r
from restudy.cli.failures import StudyFailures
from restudy.cli.gates import enforce_gates
from tests.helpers.small_study import replace_in_file

FINDING = r.Finding(kind="selection", step="rank", message="It reads the test patients.")


@pytest.fixture
def evaluate_gate(capsys):
    """A function that returns a gate's exit status and output on results with these fields."""

    def evaluate_named_gate(gate_name, **fields):
        results = r.Results(id="study", paper=r.Paper(title="Study"), **fields)
        try:
            enforce_gates([gate_name], [results], StudyFailures(1))
        except typer.Exit as exit_error:
            return exit_error.exit_code, capsys.readouterr().err
        return 0, capsys.readouterr().err

    return evaluate_named_gate


def make_claim(verdict, *causes):
    claim_id = "-".join([verdict, *causes])
    return r.ClaimResult(id=claim_id, published="1", verdict=verdict, inconclusive_causes=causes)


def append_acceptance(spec_path, **changes):
    entry = {"finding": "selection", "step": "top_features", "analysis": "main", "reason": "Pilot."}
    spec_path.write_text(f"{spec_path.read_text()}accept: [{json.dumps(entry | changes)}]\n")


@pytest.mark.parametrize(
    ("analyses", "audit", "expected_status", "expected_text"),
    [
        ({}, {}, 2, "examined 0 analyses"),
        ({"a": False}, {}, 2, "1 not audited"),
        ({"a": True}, {"a": r.Audit(findings=[FINDING])}, 2, "every analysis is a stand-in"),
        (
            {"a": False, "b": False, "c": True},
            {"a": r.Audit(not_examined=["No test."]), "c": r.Audit(findings=[FINDING])},
            0,
            "(examined 1 analysis; 1 not audited; 1 skipped as stand-in; 1 with a check that",
        ),
    ],
)
def test_the_leak_gate_needs_an_audited_analysis(
    evaluate_gate, analyses, audit, expected_status, expected_text
):
    analyses = {
        name: r.AnalysisResult(cohort="c", stand_in=flag) for name, flag in analyses.items()
    }
    status, text = evaluate_gate("leak", analyses=analyses, audit=audit)
    assert status == expected_status
    assert expected_text in text


def test_the_leak_gate_names_a_leaky_value_that_no_claim_reads(evaluate_gate):
    finding = FINDING.model_copy(update={"parts": ["cv"], "accepted": "Pilot."})
    prices = dict.fromkeys(["cv.auc", "tune.score"], r.Price(total=0.4))
    status, text = evaluate_gate(
        "leak",
        analyses={"a": r.AnalysisResult(cohort="c")},
        audit={"a": r.Audit(findings=[finding], price=prices)},
    )
    assert status == 0
    assert "once a claim reads them: tune.score." in text


@pytest.mark.parametrize(
    ("claims", "expected_status", "expected_text"),
    [
        ([], 2, "no claim could have differed"),
        ([("not_checked",), ("reproduced", "assumed")], 2, "1 matched but could not have differed"),
        ([("inconclusive", "partial")], 2, "no claim could have differed"),
        ([("reproduced",), ("inconclusive", "effort")], 2, "Use --effort paper"),
        ([("inconclusive", "seeds", "effort")], 2, "Raise --seeds. Use --effort paper"),
        ([("reproduced", "effort")], 0, "passed (examined 1 of 1 claim)"),
        (
            [("compatible",), ("inconclusive", "effort", "partial"), ("not_checked",)],
            0,
            "passed (examined 1 of 3 claims; 1 inconclusive; 1 not checked)",
        ),
        ([("differs",), ("inconclusive", "effort")], 1, "failed: differs (examined 1 of 2"),
    ],
)
def test_the_differs_gate_needs_a_claim_that_could_differ(
    evaluate_gate, claims, expected_status, expected_text
):
    status, text = evaluate_gate("differs", claims=[make_claim(*claim) for claim in claims])
    assert status == expected_status
    assert expected_text in text


@pytest.mark.parametrize(
    ("coverage", "expected_status", "expected_text"),
    [
        ({"not_checked": {"a": "Alone.", "b": "Alone."}}, 2, "0 of 2 claims; 2 not checked"),
        ({"checked": ["a", "b"], "incomplete": ["Too many tables."]}, 2, "Too many tables."),
        ({"checked": ["a"], "not_checked": {"b": "Alone."}}, 0, "1 of 2 claims; 1 not checked"),
    ],
)
def test_the_contradiction_gate_needs_a_completed_check(
    evaluate_gate, coverage, expected_status, expected_text
):
    claims = [r.ClaimResult(id=claim_id, published="1") for claim_id in "ab"]
    status, text = evaluate_gate("contradiction", claims=claims, consistency=coverage)
    assert status == expected_status
    assert expected_text in text


def test_a_miss_at_reduced_effort_does_not_pass(run_cli, spec_path):
    replace_in_file(spec_path, "- knn: {k: 3}", "- tune: {repeats: 2, folds: 2, steps: [knn]}")
    replace_in_file(spec_path, "[knn]", "[{knn: {k: {try: [1, 3]}}}]")
    replace_in_file(spec_path, '">0.6"', "0.05")
    status, _, stderr = run_cli("run", spec_path, "--no-audit", "--fail-on", "differs")
    assert status == 2
    assert "to judge auc. Raise --seeds. Use --effort paper." in stderr


@pytest.mark.parametrize("settings", ["{k: 5}", "{k: 5, chosen_on: patients}"])
def test_the_printed_entries_pass_the_gate_once_they_have_reasons(run_cli, spec_path, settings):
    replace_in_file(spec_path, "{k: 5}", settings)
    status, _, stderr = run_cli("check", spec_path, "--fail-on", "leak")
    assert status == 1
    spec_path.write_text(spec_path.read_text() + stderr[stderr.index("accept:\n") :])
    status, _, stderr = run_cli("check", spec_path, "--fail-on", "leak")
    assert (status, "reason" in stderr) == (2, True)
    replace_in_file(spec_path, "reason: ''", "reason: A pilot.")
    status, stdout, stderr = run_cli("check", spec_path, "--fail-on", "leak")
    assert status == 0
    assert "accepted finding" in stderr
    assert "Accepted: A pilot." in stdout


def test_an_accepted_finding_keeps_its_optimism_and_an_invalid_claim(run_cli, spec_path):
    append_acceptance(spec_path)
    assert run_cli("run", spec_path, "--fail-on", "leak").status == 0
    results = json.loads(Path("reports/small/results.json").read_text())
    [finding] = results["audit"]["main"]["findings"]
    assert (finding["accepted"], finding["share"] > 0.1) == ("Pilot.", True)
    assert results["claims"][1]["valid"] is False
    page = Path("reports/small/report.md").read_text()
    assert "**Accepted in the study file:** Pilot." in page
    assert "Optimism (Shapley value)" in page


@pytest.mark.parametrize("change", [{"step": "top_feature"}, {"finding": "preprocessing"}])
def test_an_unmatched_entry_accepts_nothing_and_is_reported_by_a_run(run_cli, spec_path, change):
    replace_in_file(spec_path, "figures: []", "figures: []\n    audit: {price: false}")
    append_acceptance(spec_path, **change)
    status, _, stderr = run_cli("check", spec_path, "--fail-on", "leak")
    assert (status, "matches no finding" in stderr) == (1, False)
    status, stdout, stderr = run_cli("run", spec_path, "--fail-on", "leak")
    assert status == 1
    for text in (stdout, stderr, Path("reports/small/report.md").read_text()):
        assert "matches no finding. The nearest is selection at top_features" in text


def test_an_entry_does_not_widen_to_a_second_finding_of_its_step(run_cli, spec_path):
    append_acceptance(spec_path)
    replace_in_file(spec_path, "{k: 5}", "{k: 5, chosen_on: patients}")
    status, _, stderr = run_cli("check", spec_path, "--fail-on", "leak")
    assert status == 1
    assert "matches 2 findings, and so accepts none" in stderr


def test_an_entry_applies_only_to_the_analyses_that_it_names(run_cli, spec_path):
    other = (
        "  other: {cohort: patients, steps: [{top_features: {k: 2}}, {split: {test: 0.3}}, knn]}"
    )
    replace_in_file(spec_path, "claims:", f"{other}\nclaims:")
    append_acceptance(spec_path)
    assert (
        "failed: selection at top_features in other ("
        in run_cli("check", spec_path, "--fail-on", "leak").stderr
    )
    replace_in_file(spec_path, '"analysis": "main"', '"analysis": [main, other]')
    assert run_cli("check", spec_path, "--fail-on", "leak").status == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"analysis": "mian"}, "Did you mean 'main'?"),
        ({"analysis": ["main", "main"]}, "accepted twice"),
        ({"finding": "selections"}, "selection"),
        ({"reason": " "}, "reason"),
    ],
)
def test_an_invalid_entry_is_rejected(run_cli, spec_path, change, message):
    append_acceptance(spec_path, **change)
    status, _, stderr = run_cli("check", spec_path)
    assert status == 2
    assert message in stderr
