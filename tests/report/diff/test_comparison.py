"""Drift between a baseline and a rerun."""

from dataclasses import replace

import pytest

from benchmarks.environments import render_environments_table, summarize_drift
from restudy.core.metrics import registry
from restudy.report.diff.comparison import compare_results
from restudy.report.diff.input_changes import compute_input_fingerprint
from restudy.spec.schema.claims import Claim
from restudy.verdicts.reproduction.verdict import RerunEvidence, evaluate_claim
from tests.report.example_results import make_results, make_spread, rename_metric


def list_drifted_rows(baseline, rerun):
    return [(row.kind, row.id) for row in compare_results(baseline, rerun).rows if row.has_drift]


def test_a_run_does_not_drift_from_itself():
    comparison = compare_results(make_results(), make_results())
    assert comparison.is_comparable and not comparison.has_drift
    assert list(comparison.claims) == ["auc", "samples", "genes"]
    assert "no drift" in comparison.render_markdown()


@pytest.mark.parametrize(("shift", "is_drift"), [(0.019, False), (-0.021, True), (0.021, True)])
def test_a_score_drifts_past_its_tolerance(shift, is_drift):
    rerun = make_results()
    rerun.claims[0].obtained += shift
    comparison = compare_results(make_results(), rerun)
    assert comparison.has_drift == comparison.claims["auc"].has_drift == is_drift
    assert ("| claim | auc |" in comparison.render_markdown()) == is_drift


@pytest.mark.parametrize(
    ("claim_index", "change"),
    [
        (0, {"verdict": "differs"}),
        (0, {"published": "0.8"}),
        (1, {"obtained": 171}),
        (1, {"obtained": None}),
        (2, {"obtained": ["A", "B", "X", "Y", "Z"]}),
    ],
)
def test_a_changed_claim_drifts(claim_index, change):
    rerun = make_results()
    rerun.claims[claim_index] = rerun.claims[claim_index].model_copy(update=change)
    assert list_drifted_rows(make_results(), rerun) == [("claim", rerun.claims[claim_index].id)]


def test_added_or_removed_claim_drifts():
    fewer = make_results()
    del fewer.claims[1]
    assert (
        list_drifted_rows(make_results(), fewer)
        == list_drifted_rows(fewer, make_results())
        == [("claim", "samples")]
    )


def test_a_quick_rerun_is_compared_on_the_shared_seeds():
    full, quick = make_results(seed_count=40), make_results(seed_count=1)
    full.claims[0].obtained += 0.1  # as if the other seeds had scored higher
    assert full.claims[0].verdict != quick.claims[0].verdict
    assert list_drifted_rows(full, quick) == list_drifted_rows(quick, full) == []
    quick.claims[0].spread = quick.claims[0].spread.model_copy(update={"values": [0.7]})
    quick.audit["main"].spreads["leak_free"].values[0] += 0.03
    assert list_drifted_rows(full, quick) == [
        ("claim", "auc"),
        ("score", "main: leak_free test.auc"),
    ]


def test_a_claim_that_can_no_longer_be_checked_drifts_on_any_seeds():
    quick = make_results(seed_count=3)
    quick.claims[0].verdict = "not_checked"
    assert list_drifted_rows(make_results(), quick) == [("claim", "auc")]


@pytest.mark.parametrize(
    ("seed_difference", "is_cohort", "has_drift"),
    [(-1, False, False), (-1, True, True), (0, False, True), (1, False, True)],
)
def test_duplicates_at_a_splitter_may_be_absent_on_fewer_seeds(
    seed_difference, is_cohort, has_drift
):
    baseline, rerun = make_results(), make_results()
    finding = baseline.audit["main"].findings[0]
    finding.kind = "duplicates"
    finding.step = next(iter(baseline.cohorts)) if is_cohort else "split"
    del rerun.audit["main"].findings[0]
    rerun.analyses["main"].seeds += seed_difference
    assert ("finding" in dict(list_drifted_rows(baseline, rerun))) == has_drift


def test_missing_finding_or_contradiction_drifts_but_its_wording_does_not():
    rerun = make_results()
    rerun.contradictions[0].message = rerun.audit["main"].findings[0].message = "Reworded."
    assert list_drifted_rows(make_results(), rerun) == []
    rerun.contradictions.clear()
    rerun.audit["main"].findings.pop()
    assert [kind for kind, _ in list_drifted_rows(make_results(), rerun)] == [
        "contradiction",
        "finding",
    ]


def test_a_rerun_without_an_audit_is_incomplete():
    rerun = make_results()
    rerun.audit.clear()
    assert "finding" in dict(list_drifted_rows(make_results(), rerun)), "a lost audit is drift"
    rerun.provenance.command += " --no-audit"
    comparison = compare_results(make_results(), rerun)
    assert not comparison.has_drift
    assert "without --no-audit" in comparison.unchecked_reason
    assert "incomplete" in comparison.render_markdown()
    assert summarize_drift(make_results(), rerun) == "3 of 3 hold; incomplete"


@pytest.mark.parametrize("seed_count", [40, 3])
def test_a_score_drifts_without_a_claim_or_an_audit(seed_count):
    baseline, rerun = make_results(), make_results(seed_count)
    for results in (baseline, rerun):
        results.claims.clear()
        results.audit.clear()
    assert list_drifted_rows(baseline, rerun) == []
    rerun.analyses["main"].scores["test.auc"] = make_spread(0.8, seed_count=seed_count)
    assert list_drifted_rows(baseline, rerun) == [("score", "main: test.auc")]
    rerun.analyses["main"].scores.clear()
    assert list_drifted_rows(baseline, rerun) == [("score", "main: test.auc")]


def test_audited_scores_other_than_the_primary_metric_drift():
    baseline, rerun = make_results(), make_results()
    baseline.audit["main"].leak_free["test.accuracy"] = 0.7
    rerun.audit["main"].leak_free["test.accuracy"] = 0.6
    assert list_drifted_rows(baseline, rerun) == [("score", "main: leak_free test.accuracy")]


@pytest.mark.parametrize(
    "change", [{"leak_free": {}}, {"headline": "test.f1"}, {"seeds": 0, "baselines": {}}]
)
def test_an_audited_score_that_a_quick_rerun_lacks_drifts(change):
    quick = make_results(seed_count=3)
    quick.audit["main"] = quick.audit["main"].model_copy(update=change)
    assert [kind for kind, _ in list_drifted_rows(make_results(), quick)] == ["score"]


def test_an_analysis_that_only_one_run_has_results_for_drifts():
    not_run, absent = make_results(), make_results()
    not_run.analyses["main"].not_run = "No file."
    absent.analyses.clear()
    for other in (not_run, absent):
        assert (
            list_drifted_rows(make_results(), other)
            == list_drifted_rows(other, make_results())
            == [("analysis", "main")]
        )


def test_runs_with_no_value_do_not_pass():
    results = make_results()
    results.audit.clear()
    results.analyses["main"].scores.clear()
    results.analyses["main"].not_run = "No file."
    assert not compare_results(results, results).unchecked_reason
    assert "neither run had their data: main" in compare_results(results, results).render_markdown()
    for claim in results.claims:
        claim.verdict, claim.obtained, claim.spread = "not_checked", None, None
    assert "Neither run has a score" in compare_results(results, results).unchecked_reason


def test_a_score_with_no_value_on_the_shared_seeds_is_named():
    full, quick = make_results(), make_results(seed_count=2)
    full.analyses["main"].scores["test.ppv"] = make_spread(0.5)
    full.analyses["main"].scores["test.ppv"].values[:2] = [None, None]
    assert "shared seeds: main: test.ppv." in compare_results(full, quick).render_markdown()
    quick.analyses["main"].scores["test.ppv"] = make_spread(0.5, seed_count=2)
    assert list_drifted_rows(full, quick) == [("score", "main: test.ppv")]


def test_another_effort_compares_values():
    rerun = make_results()
    rerun.provenance.effort, rerun.claims[0].verdict = "paper", "differs"
    assert list_drifted_rows(make_results(), rerun) == []
    rerun.claims[0].obtained += 0.1
    assert list_drifted_rows(make_results(), rerun) == [("claim", "auc")]


def test_other_checksums_without_fingerprints_are_not_comparable():
    rerun = make_results()
    rerun.cohorts["tnbc"].files[0].path = "elsewhere.txt"
    assert compute_input_fingerprint(rerun) == compute_input_fingerprint(make_results())
    rerun.cohorts["tnbc"].files[0].sha256 = "b" * 64
    rerun.claims[0].obtained = 0.1
    comparison = compare_results(make_results(), rerun)
    assert not comparison.is_comparable and not comparison.has_drift
    assert (
        "not comparable" in comparison.render_markdown()
        and "elsewhere.txt" in comparison.render_markdown()
    )
    assert compute_input_fingerprint(rerun) != compute_input_fingerprint(make_results())


@pytest.mark.parametrize("change", [{"id": "another"}, {"ran": False}])
def test_other_studies_and_checks_are_not_comparable(change):
    assert not compare_results(
        make_results(), make_results().model_copy(update=change)
    ).is_comparable


def test_environments_table_for_one_study_or_several():
    moved, other_data = make_results(), make_results()
    moved.claims[1].obtained = 169
    other_data.cohorts["tnbc"].files.clear()
    table = render_environments_table(
        {"a": make_results()},
        {"py311": {"a": make_results(3)}, "oldest": {"a": moved}, "geo": {"a": other_data}},
    )
    assert table.splitlines()[2:] == [
        "| py311 | 3 of 3 hold |",
        "| oldest | **2 of 3 hold** |",
        "| geo | not comparable |",
    ]
    several = render_environments_table(
        {"a": make_results(), "b": make_results()}, {"py311": {"a": make_results()}}
    )
    assert "| py311 | 3 of 3 hold | not run |" in several


@pytest.mark.parametrize(
    ("published", "is_fitted", "value", "within_tolerance", "beyond_tolerance"),
    [
        ("0.70", True, 0.9, 0.919, 0.921),
        ("70.0%", True, 0.9, 0.919, 0.921),
        ("0.700", False, 0.9, 0.9009, 0.9011),
    ],
)
def test_drift_uses_the_tolerance_that_the_verdict_used(
    published, is_fitted, value, within_tolerance, beyond_tolerance
):
    def make_run(obtained):
        claim = Claim(id="auc", of="main.test.auc", published=published)
        claim_result = evaluate_claim(
            claim, RerunEvidence(values=[obtained], depends_on_fit=is_fitted)
        )
        return make_results().model_copy(update={"claims": [claim_result]})

    assert not compare_results(make_run(value), make_run(within_tolerance)).has_drift
    assert compare_results(make_run(value), make_run(beyond_tolerance)).has_drift


def test_a_lists_verdict_may_depend_on_seeds_that_a_quick_rerun_lacks():
    full, quick = make_results(), make_results(seed_count=3)
    quick.claims[2].verdict = "inconclusive"
    assert list_drifted_rows(full, quick) == [("claim", "genes")]
    full.claims[2].statistic = quick.claims[2].statistic = "one run"
    assert list_drifted_rows(full, quick) == []


def test_no_free_text_is_compared():
    baseline, rerun = make_results(text="Old wording"), make_results(text="New wording")
    rerun.claims[2].published = baseline.claims[2].published
    for results, text in ((baseline, "Old wording"), (rerun, "New wording")):
        for claim in results.claims:
            claim.reason = claim.tolerance = claim.statistic = text
        for finding in results.audit["main"].findings:
            finding.why = finding.taxonomy = text
        results.cohort_findings = results.audit["main"].findings
        results.analyses["main"].notes = results.cohorts["tnbc"].notes = [text]
        results.analyses["skipped"] = results.analyses["main"].model_copy(update={"not_run": text})
    comparison = compare_results(baseline, rerun)
    assert not (comparison.has_drift or comparison.unchecked_reason)


@pytest.mark.parametrize(
    ("metric_name", "before", "after", "is_drift"),
    [
        ("ratio", 10.0, 10.9, False),
        ("ratio", 0.010, 0.012, True),
        ("unregistered", 0.5, 0.519, False),
        ("unregistered", 0.5, 0.521, True),
        ("tp", 30.0, 31.0, True),
    ],
)
def test_drift_uses_the_metrics_scale_and_tolerance(
    monkeypatch, metric_name, before, after, is_drift
):
    ratio = replace(registry.get_metric("auc"), name="ratio", scale="log", tolerance=0.1)
    metrics = {**registry.get_metrics(), "ratio": ratio}
    monkeypatch.setattr(registry, "get_metrics", lambda: metrics)
    baseline, rerun = (rename_metric(make_results(), metric_name) for _ in range(2))
    baseline.audit["main"].leak_free[f"test.{metric_name}"] = before
    rerun.audit["main"].leak_free[f"test.{metric_name}"] = after
    assert compare_results(baseline, rerun).has_drift == is_drift
