"""The evidence that a run passes to a verdict: seeds, caveats, alternatives and stand-ins."""

import json

import pandas as pd
import pytest

from restudy.data.download.file_locator import FileLocator
from restudy.errors import MissingDataError, RestudyError, StepError
from restudy.report.summary import summarize_primary_metric
from restudy.runner.static_check import check_study
from restudy.spec.loader import parse_study
from tests.helpers.in_memory_studies import (
    TABLE_COHORT,
    build_spec_text,
    run_spec_text,
    write_tables,
)


def format_claims(*addresses, published="0.01"):
    rows = (f"{{id: c{n}, of: {of}, published: {published}}}" for n, of in enumerate(addresses))
    return f"claims: [{', '.join(rows)}]"


@pytest.fixture
def data_directory(tmp_path):
    write_tables(tmp_path)
    return tmp_path


def test_a_mismatch_differs_only_on_original_data_and_the_stated_method(data_directory):
    def get_verdict(model="knn", **settings):
        text = build_spec_text(
            f"[{{split: {{test: 0.3}}}}, {model}]",
            TABLE_COHORT,
            extra_yaml=format_claims("a.test.auc"),
        )
        return run_spec_text(text, data_directory, **{"seeds": 40, **settings}).claims[0].verdict

    assert get_verdict() == "differs"
    assert get_verdict(seeds=39) == "inconclusive"
    assert get_verdict("{knn: {basis: assumed}}") == "inconclusive"
    assert get_verdict("{knn: {basis: inferred, why: So.}}") == "differs"
    (data_directory / "provenance.json").write_text(
        json.dumps({"expr.csv": {"fidelity": "partial"}})
    )
    assert get_verdict() == "inconclusive"


def test_a_claim_has_caveats_only_from_its_lineage(data_directory):
    steps = "[{top_features: {k: 4}}, {split: {test: 0.3}}, {knn: {basis: assumed}}]"
    claims = format_claims(
        "a.top_features.count", "a.test.n", "a.test.tp", "cohorts.main.outcome.pCR", published="4"
    )
    count, size, true_positives, positives = run_spec_text(
        build_spec_text(steps, TABLE_COHORT, extra_yaml=claims), data_directory
    ).claims
    assert (count.obtained, count.doubts) == (4, [])
    assert (size.obtained, size.doubts) == (27, [])
    assert len(true_positives.doubts) == 1
    assert (positives.obtained, positives.verdict) == (30, "differs")


def test_the_default_effort_reduces_inner_repeats_and_reports_it(data_directory):
    steps = "[{split: {test: 0.3}}, {tune: {repeats: 10, steps: [{knn: {k: {try: [1, 9]}}}]}}]"
    text = build_spec_text(steps, TABLE_COHORT, extra_yaml=format_claims("a.test.auc"))
    default, paper = (
        run_spec_text(text, data_directory, seeds=1),
        run_spec_text(text, data_directory, seeds=1, effort="paper"),
    )
    assert [d.what for d in default.departures] == ["repeats: 1 in place of 10"]
    assert len(default.claims[0].doubts) == 1
    assert paper.departures == paper.claims[0].doubts == []


def test_an_alternative_equals_a_run_with_that_value(data_directory):
    def evaluate_with_k(k):
        steps = f"[{{split: {{test: 0.3}}}}, {{knn: {{k: {k}}}}}]"
        return run_spec_text(
            build_spec_text(steps, TABLE_COHORT, extra_yaml=format_claims("a.test.auc")),
            data_directory,
        ).claims[0]

    result = evaluate_with_k("{value: 9, basis: assumed, alternatives: [1]}")
    assert result.obtained == evaluate_with_k(9).obtained
    assert [alternative.obtained for alternative in result.alternatives] == [
        evaluate_with_k(1).obtained
    ]


def test_a_stand_in_is_shown_and_gives_no_verdict(data_directory):
    results = run_spec_text(
        f"""id: small
paper: {{title: Small}}
cohorts:
  private: {{private: The data are private.}}
  other: {TABLE_COHORT}
    stand_in: true
analyses:
  a: {{cohort: private, steps: &steps [{{split: {{test: 0.3}}}}, knn]}}
  b: {{cohort: other, steps: *steps, stand_in_for: a}}
{format_claims("a.test.auc", "b.test.auc")}""",
        data_directory,
    )
    for claim in results.claims:
        assert (claim.verdict, claim.obtained) == ("not_checked", None)
        assert claim.stand_in == results.analyses["b"].scores["test.auc"].mean
    summary = summarize_primary_metric(results, "b")
    assert (summary.is_stand_in, summary.claim.published) == (True, "0.01")


def test_a_missing_file_stops_the_run_unless_that_is_allowed(tmp_path):
    text = build_spec_text("[knn]", TABLE_COHORT, extra_yaml=format_claims("a.all.auc"))
    with pytest.raises(MissingDataError, match="--allow-missing"):
        run_spec_text(text, tmp_path)
    (claim,) = run_spec_text(text, tmp_path, allow_missing=True).claims
    assert claim.verdict == "not_checked"
    assert ".csv" in claim.reason


def test_a_failing_step_is_named_with_its_line(data_directory):
    text = build_spec_text("[{covariates: {add: [agee]}}, knn]", TABLE_COHORT)
    with pytest.raises(StepError, match=r"'covariates' \(line 10\).*Did you mean 'age'"):
        run_spec_text(text, data_directory)


def test_results_name_no_local_directory(tmp_path):
    cohort = "{geo: GSE1, outcome: {column: response, positive: pCR}}"
    missing = (
        run_spec_text(build_spec_text("[knn]", cohort), tmp_path, allow_missing=True)
        .cohorts["main"]
        .missing
    )
    assert "CACHE" in missing
    assert str(tmp_path.parent) not in missing


def test_a_stack_that_tunes_once_keeps_one_choice_for_its_folds(data_directory):
    def run_stack(member, tune_once):
        steps = f"""[{{split: {{test: 0.3}}}},
        {{stack: {{tune_once: {tune_once}, members: {{near: [{member}]}}}}}}, logistic]"""
        claims = format_claims("a.test.brier")
        return run_spec_text(
            build_spec_text(steps, TABLE_COHORT, extra_yaml=claims), data_directory, seeds=1
        ).analyses["a"]

    searched = "{tune: {id: search, steps: [{knn: {k: {try: [3, 5, 7, 9, 11]}}}]}}"
    tuned_once = run_stack(searched, True)
    fixed = run_stack(f"{{knn: {{k: {tuned_once.learned['search.knn.k']}}}}}", False)
    assert tuned_once.scores["test.brier"] == fixed.scores["test.brier"]
    assert tuned_once.scores["test.brier"] != run_stack(searched, False).scores["test.brier"]


def test_a_stack_on_an_empty_selection_predicts_the_prevalence(data_directory):
    steps = """[{random_features: {k: 0}}, {stack: {folds: 4, members: [knn]}},
    {split: {test: 0.3}}, average]"""
    scores = (
        run_spec_text(build_spec_text(steps, TABLE_COHORT), data_directory).analyses["a"].scores
    )
    assert scores["test.auc"].values == [0.5] * 3


def compute_external_auc(data_directory, positive="pCR", shift=0, scale=""):
    other_directory = data_directory / "other"
    other_directory.mkdir(exist_ok=True)
    write_tables(other_directory, seed=1)
    (pd.read_csv(other_directory / "expr.csv", index_col=0) + shift).to_csv(
        other_directory / "expr.csv"
    )
    external = f"""{scale}
  new:
    table: {{features: other/expr.csv, samples: other/clinical.csv}}
    outcome: {{column: response, positive: {positive}}}{scale}"""
    text = build_spec_text("[logistic]", TABLE_COHORT + external, "external: [new]")
    return run_spec_text(text, data_directory).analyses["a"].scores["new.auc"].mean


def test_an_external_cohort_must_agree_on_which_class_is_positive(data_directory):
    assert compute_external_auc(data_directory) > 0.7
    with pytest.raises(RestudyError, match="Give both the same `positive`"):
        compute_external_auc(data_directory, positive="RD")


def test_an_external_cohort_on_another_scale_is_rejected_unless_scale_is_declared(data_directory):
    with pytest.raises(RestudyError, match="hardly overlap"):
        compute_external_auc(data_directory, shift=4)
    assert compute_external_auc(data_directory, shift=4, scale="\n    scale: log2") > 0.7


def test_a_dry_run_error_names_the_analysis_once():
    text = build_spec_text("[knn, standardize, {top_important: {k: 2}}, knn]")
    with pytest.raises(StepError) as error_info:
        check_study(parse_study(text), FileLocator(offline=True))
    assert str(error_info.value).count("In the analysis 'a'") == 1
