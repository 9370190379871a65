"""How uncertainty, step outputs and unexamined parts appear in every output."""

import io

import pytest
from rich.console import Console

from restudy import results as r
from restudy.api import Report
from restudy.report.diff.comparison import compare_results
from restudy.report.pages.index_page import render_index_page
from restudy.report.terminal import print_summary
from tests.report.example_results import make_results, make_spread, render_page_without_figures


def make_extended_results():
    results = make_results()
    results.contradictions = []
    results.consistency = r.ConsistencyCoverage(
        checked=["auc"], not_checked={"samples": "Alone.", "genes": "Alone."}
    )
    audit, analysis = results.audit["main"], results.analyses["main"]
    audit.uncertainty["test.auc"] = r.Uncertainty(
        confidence_interval=(0.51, 0.73), permutation_p=1 / 41, permutation_count=40
    )
    audit.perturbation_tested, audit.not_examined = ["test"], ["No fold was perturbed."]
    analysis.caveats, analysis.missing_features = ["A third is omitted."], {"away": ["TP53"]}
    return results


def make_survival_results(address="survival.p", published=3e-08):
    """Return results whose one analysis has no model, and reports `address`."""
    results = make_extended_results()
    results.claims, results.analyses["main"].scores = [], {}
    finding = r.Finding(
        kind="selection",
        step="top_features",
        message="Leak.",
        parts=["survival"],
        share=published - 0.4,
    )
    results.audit["main"] = r.Audit(
        findings=[finding],
        headline=address,
        seeds=40,
        as_published={address: published},
        leak_free={address: 0.4},
        shuffled={address: 0.02},
        spreads={"shuffled": make_spread(0.02)},
        price={address: r.Price(total=published - 0.4)},
        uncertainty={address: r.Uncertainty(permutation_p=0.44, permutation_count=199)},
    )
    return results


def render_terminal_summary(results):
    console = Console(file=io.StringIO())
    print_summary(results, console)
    return console.file.getvalue()


@pytest.mark.parametrize(
    "render", [render_page_without_figures, render_terminal_summary, lambda x: repr(Report(x))]
)
def test_every_summary_gives_the_uncertainty_and_what_was_not_examined(render):
    text = render(make_extended_results())
    for expected in [
        "confidence interval of 0.510 to 0.730 and a permutation p of 0.024 (40 permutations)",
        "The perturbation test covered: test. Not examined: No fold was perturbed.",
        "A third is omitted.",
        "'away' lacks 1 feature of the model (TP53)",
        "in what it checked: 1 of 3 published values. Not checked: 2 published values (samples, ",
    ]:
        assert expected in text


def test_no_conflict_is_not_said_if_nothing_was_checked():
    results = make_extended_results()
    assert "no conflict in 1 of 3 values" in render_index_page({"a": results})
    results.consistency.checked = []
    text = render_page_without_figures(results) + render_index_page({"a": results})
    assert "Unknown: no published value could be checked" in text
    assert "no conflict" not in text
    assert "No check found" not in text


def test_the_report_object_tabulates_uncertainty_and_limitations():
    report = Report(make_extended_results())
    assert report.uncertainty.loc[("main", "test.auc"), "confidence_interval"] == (0.51, 0.73)
    assert report.limitations.kind.tolist() == ["caveat", "caveat", "not_examined", "consistency"]
    earlier = Report(make_results())
    assert earlier.uncertainty.empty
    assert earlier.limitations.empty


def test_a_small_p_value_keeps_its_digits_and_its_direction():
    results = make_survival_results()
    page = render_page_without_figures(results)
    assert "the p of survival goes from 3e-08 to 0.400: leakage lowers it by 0.400" in page
    assert (
        "| p of survival | 3e-08 | 0.400 | 0.020 | 0.440 (199 permutations), as published" in page
    )
    assert "| 3e-08 |" in render_index_page({"a": results})
    figures = Report(results).figures()
    assert list(figures) == ["scores", "waterfall", "null"]
    for figure in figures.values():
        label = figure.axes[0].get_xlabel()
        assert label.startswith("P of survival (lower is stronger)")
        assert "A third is omitted." in label


@pytest.mark.parametrize(
    ("address", "before", "after", "has_drift"),
    [("survival.hazard_ratio.high", 4.0, 4.05, False), ("survival.p", 0.01, 0.06, True)],
)
def test_a_step_output_drifts_on_its_own_scale(address, before, after, has_drift):
    results = (make_survival_results(address, value) for value in (before, after))
    assert compare_results(*results).has_drift == has_drift


def test_a_change_in_uncertainty_or_missing_features_is_drift_and_one_in_coverage_a_note():
    baseline, rerun = make_extended_results(), make_extended_results()
    rerun.audit["main"].perturbation_tested = []
    rerun.audit["main"].findings[0].accepted = "A pilot."
    comparison = compare_results(baseline, rerun)
    assert not comparison.has_drift
    assert "no longer covers test" in comparison.render_markdown()
    assert "were none, and are selection at top_features" in comparison.render_markdown()
    rerun.audit["main"].uncertainty["test.auc"] = r.Uncertainty(
        confidence_interval=(0.41, 0.73), permutation_p=0.2
    )
    rerun.analyses["main"].missing_features = {}
    assert [row.id for row in compare_results(baseline, rerun).rows if row.has_drift] == [
        "main: test.auc, lower confidence limit",
        "main: test.auc, permutation p",
        "main: away",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_values_that_an_earlier_version_did_not_record_are_no_drift(order):
    earlier, current = make_results(), make_extended_results()
    earlier.contradictions = []
    current.analyses["main"].scores["cv.auc"] = make_spread(0.9)
    current.audit["main"].as_published["tune.score"] = 0.9
    current.audit["described"] = r.Audit(headline="survival.p", as_published={"survival.p": 0.3})
    comparison = compare_results(*[earlier, current][::order])
    assert not (comparison.has_drift or comparison.unchecked_reason)
    assert "an earlier version" in comparison.render_markdown()
    current.audit["main"].leak_free["test.auc"] += 0.1
    assert compare_results(*[earlier, current][::order]).has_drift
