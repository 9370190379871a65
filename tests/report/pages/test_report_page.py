"""The text of report.md and of the terminal summary."""

import io

import pytest
from rich.console import Console

from restudy import results as r
from restudy.report import formatting
from restudy.report.pages.protocol_diagram import render_protocol_diagram
from restudy.report.summary import build_summary_answers, summarize_primary_metric
from restudy.report.terminal import print_summary
from tests.report.example_results import (
    make_results,
    make_spread,
    rename_metric,
    render_page_without_figures,
)


def get_leakage_answer(results):
    return list(build_summary_answers(results).values())[2]


def capture_summary(results):
    console = Console(file=io.StringIO())
    print_summary(results, console)
    return console.file.getvalue()


def test_summary_answers_the_three_questions():
    summary = render_page_without_figures(make_results()).split("\n## ")[0]
    assert "1 conflict" in summary
    assert "1 reproduced, 1 reproduced with a qualification and 1 compatible" in summary
    assert "from 0.847 to 0.617" in summary
    assert "figures/scores.png" in summary


@pytest.mark.parametrize(
    ("optimism", "error", "address", "expected"),
    [
        (0.2, 0.01, "test.auc", "better by 0.200"),
        (-0.2, 0.01, "test.auc", "worse by 0.200"),
        (-0.47, 0.01, "cv.error", "better by 0.470"),
        (0.1, None, "test.brier", "worse by 0.100"),
        (0.001, 0.0001, "test.auc", "no measurable effect"),
        (0.03, 0.02, "test.auc", "cannot distinguish from zero"),
        (-0.2, 0.01, "test.unregistered", "lowers the score by 0.200"),
    ],
)
def test_optimism_is_described_in_the_metrics_direction(optimism, error, address, expected):
    assert expected in formatting.describe_optimism(optimism, error, address)


@pytest.mark.parametrize(
    ("value", "published", "expected"),
    [
        (0.80712, "80.7%", "80.7%"),
        (0.0312, "3%", "3.1%"),
        (0.80712, "0.70", "0.807"),
        (12634, "22,283", "12,634"),
        (16.52, "17", "16.5"),
        (3.2e-7, "<0.0001", "3.2e-07"),
    ],
)
def test_rerun_value_uses_the_published_notation(value, published, expected):
    assert formatting.format_like_published(value, published) == expected


def test_empty_results_render():
    results = r.Results(id="bare", paper=r.Paper(title="Bare"))
    assert "no published numbers" in render_page_without_figures(results)
    assert "## Findings" not in render_page_without_figures(results)
    assert "no protocol" in capture_summary(results)


def test_missing_audit_is_not_reported_as_no_leak():
    results = make_results()
    results.audit["main"].findings.clear()
    assert "no leak" in get_leakage_answer(results)
    results.audit.clear()
    assert get_leakage_answer(results) == "No audit was run."
    assert list(summarize_primary_metric(results, "main").variants) == ["as_published"]


def test_an_unrepairable_leak_in_another_partition_leaves_the_score_leak_free():
    results = make_results()
    finding = results.audit["main"].findings[0]
    finding.repairable, finding.parts = False, ["validation"]
    assert "cannot be repaired" not in get_leakage_answer(results)
    assert "leak_free" in summarize_primary_metric(results, "main").variants


def test_a_score_with_an_unrepairable_leak_is_never_called_leak_free():
    results = make_results()
    first, second = results.audit["main"].findings
    first.repairable = False
    assert "1 leak that cannot be repaired" in get_leakage_answer(results)
    assert "leak_free" not in summarize_primary_metric(results, "main").variants
    assert "partly_repaired" in summarize_primary_metric(results, "main").variants
    second.repairable = False
    assert "no leak-free counterpart" in get_leakage_answer(results)
    assert "0.617" not in render_page_without_figures(results)


def test_summary_names_the_basis_of_an_unstated_finding():
    results = make_results()
    results.audit["main"].findings[0].basis = "inferred"
    assert "1 involves a choice that is inferred" in get_leakage_answer(results)


def test_a_stand_in_is_never_reported_as_the_papers_result():
    results = make_results()
    results.analyses["main"].stand_in = True
    results.claims = [
        r.ClaimResult(
            id="auc", of="main.test.auc", published="0.9", reason="private data", stand_in=0.7
        )
    ]
    _, reproduction_answer, leakage_answer = build_summary_answers(results).values()
    assert "private data" in reproduction_answer and "0.847" not in reproduction_answer
    assert leakage_answer.index("not the paper's data") < leakage_answer.index("0.847")
    assert summarize_primary_metric(results, "main").claim is None
    assert "| auc | 0.9 | not checked | 0.70 |" in render_page_without_figures(results)
    assert "Rerun as published" not in render_page_without_figures(results)


def test_an_analysis_that_was_not_run_gives_its_reason():
    results = make_results()
    results.analyses["main"] = r.AnalysisResult(cohort="tnbc", not_run="GSE1 is missing")
    results.audit["main"] = r.Audit(findings=[r.Finding(kind="selection", step="s", message="m")])
    assert "GSE1 is missing" in get_leakage_answer(results)
    assert ".png" not in render_page_without_figures(results)


def test_many_claims_are_collapsed_and_share_their_notes():
    results = make_results()
    results.claims = [
        r.ClaimResult(
            id=f"c{index}", published="1", source=f"Table {index % 3}", reason="No counts"
        )
        for index in range(300)
    ]
    body = render_page_without_figures(results).split("## Claims")[1]
    assert "<summary>Table 2: 100 not checked</summary>" in body
    assert body.count("| not checked | 1 |") == 300
    assert body.count("No counts") == 1


def test_many_analyses_share_their_findings_and_only_the_main_one_is_drawn():
    results = make_results()
    for index in range(29):
        results.analyses[f"a{index}"] = results.analyses["main"]
        results.audit[f"a{index}"] = results.audit["main"]
    page = render_page_without_figures(results)
    assert page.count("top_features saw the test patients") == 1
    assert page.count("| 1, 2 | test AUC | 0.847 | 0.617 |") == 30
    assert page.count(".png") == 3


def test_empty_selections_are_counted():
    results = make_results()
    results.audit["main"].empty_selections = {"shuffled": 37}
    assert "| 37 of 40 |" in render_page_without_figures(results)
    assert "empty on 37" in get_leakage_answer(results)


def test_the_diagram_colours_exactly_the_leaking_edges():
    results = make_results()
    analysis, findings = results.analyses["main"], results.audit["main"].findings
    analysis.external, findings[1].parts = ["other"], ["other"]
    lines = [line.strip() for line in render_protocol_diagram(analysis, findings).splitlines()]
    edges = [line for line in lines if "->" in line]
    (style,) = [line.split()[1] for line in lines if line.startswith("linkStyle")]
    leak_edges = [edges[int(index)].split() for index in style.split(",")]
    assert [(edge[0], edge[-1]) for edge in leak_edges] == [
        ("holdout", "step1"),
        ("external0", "step0"),
    ]
    assert "linkStyle" not in render_protocol_diagram(analysis)


def test_check_prints_every_contradiction_and_leak_in_full():
    results = make_results().model_copy(update={"ran": False})
    results.audit["main"] = r.Audit(findings=results.audit["main"].findings)
    results.contradictions = [
        r.Contradiction(published=["1"], message=f"sum {index} fails", innocent_reading="a mean")
        for index in range(20)
    ]
    text = capture_summary(results)
    assert all(f"sum {index} fails" in text for index in range(20)) and "a mean" in text
    assert "top_features saw the test patients" in text
    assert "reproduced" not in text


def test_a_stand_in_is_featured_when_the_main_analysis_cannot_run():
    results = make_results()
    results.analyses["open"] = results.analyses["main"].model_copy(
        update={"stand_in": True, "stand_in_for": ["main"]}
    )
    results.analyses["main"] = r.AnalysisResult(cohort="tnbc", not_run="private data")
    results.audit = {"open": results.audit["main"]}
    results.claims.clear()
    summary = render_page_without_figures(results).split("\n## ")[0]
    assert summary.index("not the paper's data") < summary.index("0.847")
    assert "![Test AUC on a stand-in cohort" in summary


def test_results_with_an_unregistered_metric_render():
    results = rename_metric(make_results(), "net_benefit")
    page = render_page_without_figures(results)
    assert (
        "the test net benefit goes from 0.847 to 0.617: leakage raises the score by 0.230" in page
    )
    assert "look better" not in page
    assert "test net benefit" in capture_summary(results)


@pytest.mark.parametrize(
    ("addresses", "expected"),
    [
        (["train.auc", "test.f1", "test.accuracy"], "test.accuracy"),
        (["test.net_benefit", "cv.error", "cv.auc"], "cv.auc"),
        (["test.net_benefit", "test.f1"], "test.net_benefit"),
    ],
)
def test_primary_metric_of_an_unaudited_analysis(addresses, expected):
    results = make_results().model_copy(update={"audit": {}})
    results.analyses["main"].scores = dict.fromkeys(addresses, make_spread(0.7))
    assert summarize_primary_metric(results, "main").address == expected
    results.claims[0].of = f"main.{addresses[0]}"
    assert summarize_primary_metric(results, "main").address == addresses[0]
