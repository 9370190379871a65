"""The audit of what steps report: p-values, hazard ratios and a search's own score."""

import numpy as np
import pytest

from benchmarks.in_memory_audit import build_study, detect_study_leaks, run_in_memory
from benchmarks.planted_data import make_cohort
from restudy.audit.outputs.output_estimation import compute_statistic_p
from restudy.core.reference import ResultReference
from restudy.core.tags import EFFECT_SIZE, P_VALUE
from restudy.data.download.file_locator import FileLocator
from restudy.runner.static_check import check_study
from restudy.spec.loader import parse_study
from restudy.steps.base import Describer, Learned
from restudy.steps.protocol import Node

SPLIT = {"split": {"test": 0.3}}
SELECTOR = {"top_features": {"k": 10}}
TUNE = {"tune": {"folds": 3, "steps": [{"knn": {"k": {"try": [3, 9]}}}]}}
SIGNATURE = [SELECTOR, "response_score", "median_split"]
FIXED_GENES = {"keep_features": {"names": ["f1", "f2"]}}
BEST_SPLIT = {"split": {"test": 0.3, "repeats": 2, "keep": "best"}}
BEST_OF = {"best_of": {"folds": 3, "options": {"a": ["knn"], "b": ["linear"]}}}


def make_noise_cohort():
    """Features without information, and a relapse that follows the outcome closely."""
    rng = np.random.default_rng(1)
    labels = np.arange(60) % 2
    columns = {
        "months": [f"{time:.2f}" for time in rng.uniform(1, 60, 60)],
        "relapsed": map(str, np.where(np.arange(60) < 4, 1 - labels, labels)),
        "arm": rng.choice(["x", "y"], 60).tolist(),
        "burden": np.where(labels, "none", np.resize(["low", "medium", "high", "low", ""], 60)),
    }
    return make_cohort(rng.normal(size=(60, 300)), labels, columns=columns)


COHORTS = [make_noise_cohort()]


def build_survival_step(by, **options):
    return {"survival": {"by": by, "time": "months", "event": "relapsed", **options}}


def compare_gene(**options):
    return {"compare_groups": {"feature": "f1", **options}}


def trace_steps(steps, addresses=()):
    return detect_study_leaks(build_study(steps, COHORTS, addresses), COHORTS)[0]


def run_steps(steps, addresses=(), seed_count=2):
    return run_in_memory(build_study(steps, COHORTS, addresses), COHORTS, seed_count)


def list_causes(plan, step_id):
    findings = plan.build_findings(include_patients=True)
    return sorted(finding.step for finding in findings if step_id in finding.parts)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([*SIGNATURE, build_survival_step("median_split")], ["response_score", "top_features"]),
        ([SPLIT, "linear", "threshold", build_survival_step("predicted")], ["linear", "threshold"]),
        ([SPLIT, SELECTOR, "linear", build_survival_step("predicted", fit_on="test")], []),
        (
            [SELECTOR, SPLIT, "linear", build_survival_step("predicted", fit_on="test")],
            ["top_features"],
        ),
        ([SPLIT, "linear", build_survival_step("predicted", fit_on="all")], ["linear"]),
        ([SELECTOR, "linear", build_survival_step("arm")], []),
        (
            [
                "standardize",
                {"median_split": {"feature": "f1"}},
                build_survival_step("median_split"),
            ],
            [],
        ),
        (["upsample", build_survival_step("arm")], ["upsample"]),
        (["downsample", compare_gene()], []),
        ([SELECTOR, compare_gene()], ["top_features"]),
        ([SELECTOR, compare_gene(features="all")], []),
        ([FIXED_GENES, "linear", compare_gene()], []),
        ([FIXED_GENES, TUNE, compare_gene()], []),
        (["random_forest", {"top_important": {"k": 2}}, compare_gene()], ["random_forest"]),
        ([{"genes": {"symbols": ["f1"], "chosen_on": "cohort"}}, compare_gene()], ["genes"]),
        ([SELECTOR, "hierarchical_clusters"], ["top_features"]),
        ([SELECTOR, "differential_expression"], ["top_features"]),
        (["linear", {"crosstab": {"rows": "predicted"}}], ["linear"]),
        ([SELECTOR, compare_gene(by="burden")], ["top_features"]),
        ([FIXED_GENES, compare_gene(by="burden")], []),
        ([BEST_SPLIT, compare_gene(), "linear"], []),
    ],
)
def test_unclaimed_description_has_a_finding_for_each_fit_on_its_patients(steps, expected):
    plan = trace_steps(steps)
    (output,) = plan.outputs
    assert list_causes(plan, output.node.id) == expected


@pytest.mark.parametrize(
    "steps",
    [
        [SELECTOR, compare_gene(by="arm")],
        [SELECTOR, compare_gene(by="months")],
        [*SIGNATURE, {"crosstab": {"rows": "median_split", "columns": "arm"}}],
        [SELECTOR, "standardize"],
    ],
)
def test_analysis_that_relates_nothing_to_the_outcome_has_no_audit(steps):
    assert trace_steps(steps).is_empty


@pytest.mark.parametrize(
    ("steps", "address", "is_valid", "causes"),
    [
        ([SPLIT, TUNE], "tune.score", False, ["tune"]),
        ([SPLIT, SELECTOR, TUNE], "tune.score", False, ["top_features", "tune"]),
        ([SPLIT, "upsample", TUNE], "tune.score", False, ["tune", "upsample"]),
        ([SPLIT, {"tune": {"steps": [SELECTOR, "knn"]}}], "tune.score", True, []),
        ([SPLIT, TUNE], "tune.knn.k", None, []),
        ([SPLIT, BEST_OF], "best_of.best.a", True, []),
        ([SPLIT, SELECTOR, BEST_OF], "best_of.mean.a", False, ["top_features"]),
        ([BEST_SPLIT, "knn"], "split.best", False, ["split"]),
        ([BEST_SPLIT, "knn"], "split.mean", True, []),
        ([SPLIT, FIXED_GENES, "logistic"], "logistic.p.f1", True, []),
        ([SPLIT, SELECTOR, "logistic"], "logistic.p.f1", False, ["top_features"]),
        ([SPLIT, SELECTOR, "logistic"], "logistic.coefficient.f1", None, []),
        ([FIXED_GENES, "linear", "delong"], "delong.auc", False, ["linear"]),
        ([FIXED_GENES, "linear", "delong"], "delong.auc.f1", True, ["linear"]),
        ([*SIGNATURE, build_survival_step("median_split")], "survival.n", None, None),
        (
            [SPLIT, {"tune": {"steps": [SELECTOR, {"logistic": {"id": "glm"}}]}}],
            "glm.p.f1",
            False,
            ["tune"],
        ),
    ],
)
def test_claimed_output_gets_its_validity_and_findings(steps, address, is_valid, causes):
    plan, reference = trace_steps(steps, [address]), ResultReference.parse_step_output(address)
    assert plan.assess_validity(reference)[0] is is_valid
    assert causes is None or list_causes(plan, reference.step_id) == causes


def test_check_lists_the_findings_of_an_analysis_without_a_model():
    study = build_study([*SIGNATURE, build_survival_step("median_split")], COHORTS, ["survival.p"])
    results = check_study(study, FileLocator((), offline=True))
    findings = results.audit[results.main].findings
    assert [finding.step for finding in findings] == ["top_features", "response_score"]
    assert (results.claims[0].valid, results.claims[0].validity) == (
        False,
        "Affected by: selection.",
    )


def test_describer_without_declarations_has_every_fraction_audited():
    class Correlation(Describer):
        """Reports a correlation under a key that the audit does not know."""

        name = "correlation"

        def describe(self, samples, context):
            correlation = np.corrcoef(samples.values[:, 0], samples.labels)[0, 1]
            return Learned({"strength": abs(float(correlation)), "rows": len(samples.values)})

    study = build_study([{"top_features": {"k": 1}}], COHORTS)
    analysis = study.analyses["main"]
    steps = (*analysis.steps, Node("correlation", Correlation()))
    study.analyses["main"] = type(analysis)(**vars(analysis) | {"steps": steps})
    audit = run_in_memory(study, COHORTS, 2).audit["main"]
    assert [finding.step for finding in audit.findings] == ["top_features"]
    assert list(audit.as_published) == [audit.headline] == ["correlation.strength"]
    assert audit.leak_free[audit.headline] < audit.as_published[audit.headline]


def test_unclaimed_search_score_is_estimated_without_a_finding():
    audit = run_steps([SPLIT, SELECTOR, TUNE], seed_count=4).audit["main"]
    assert (audit.findings, audit.headline) == ([], "test.auc")
    assert min(audit.as_published["tune.score"], audit.shuffled["tune.score"]) > 0.85
    assert audit.leak_free["tune.score"] == audit.leak_free["test.auc"] < 0.7
    assert any("'tune' reports do not hold" in note for note in audit.notes)


@pytest.mark.parametrize(
    ("selector", "expected"), [(SELECTOR, ["top_features"]), (FIXED_GENES, [])]
)
def test_by_products_give_findings_if_they_are_the_only_results(selector, expected):
    audit = run_steps([selector, {"per_feature_logistic": {"p": 1}}]).audit["main"]
    assert [finding.step for finding in audit.findings] == expected
    assert audit.headline.startswith("per_feature_logistic.p.")


def test_description_that_fails_is_not_counted_as_examined():
    failing_steps = [{"median_split": {"feature": "absent"}}, build_survival_step("median_split")]
    results = run_steps(failing_steps, ["survival.p"])
    assert (results.audit, results.claims[0].valid) == ({}, None)
    audit = run_steps([compare_gene(), *failing_steps]).audit["main"]
    assert any("'survival' reported no value" in text for text in audit.not_examined)


def test_claimed_search_score_without_a_split_is_compared_with_the_nested_estimate():
    audit = run_steps([TUNE], ["tune.score"]).audit["main"]
    nested = run_steps([{"split": {"folds": 5, "together": "patient"}}, TUNE]).audit["main"]
    assert list(audit.as_published) == [audit.headline] == ["tune.score"]
    assert [finding.kind for finding in audit.findings] == ["model_choice"]
    assert audit.leak_free["tune.score"] == nested.as_published["test.auc"]
    optimism = audit.as_published["tune.score"] - audit.leak_free["tune.score"]
    assert audit.price["tune.score"].total == audit.findings[-1].share == pytest.approx(optimism)


def test_signature_tested_on_its_own_patients_is_no_better_than_on_permuted_outcomes():
    results = run_steps([*SIGNATURE, {"crosstab": {"rows": "median_split"}}], ["crosstab.p"], 2)
    audit = results.audit["main"]
    assert results.claims[0].valid is False
    assert audit.as_published["crosstab.p"] < 1e-4 and audit.shuffled["crosstab.p"] < 1e-3
    assert audit.leak_free["crosstab.p"] > 0.01
    assert audit.uncertainty["crosstab.p"].permutation_count == 40
    assert audit.uncertainty["crosstab.p"].permutation_p > 0.05
    # The statistics of a selected feature have no counterpart that is free of its selection.
    assert any(address.startswith("response_score.p.") for address in audit.as_published)
    assert not any(address.startswith("response_score") for address in audit.leak_free)
    rerun = run_in_memory(parse_study(results.leak_free_spec), COHORTS, 2).audit["main-crosstab"]
    assert not rerun.findings
    assert rerun.as_published["crosstab.p"] == audit.leak_free["crosstab.p"]


@pytest.mark.parametrize(
    ("settings", "expected"), [("{price: false}", []), ("{max_seeds: 2}", [2, 2, 2])]
)
def test_audit_settings_limit_the_runs(settings, expected):
    study = parse_study(f"""
id: limited
paper: {{title: Limited}}
cohorts: {{cohort: {{simulate: {{samples: 60, features: 5}}}}}}
analyses:
  main:
    cohort: cohort
    audit: {settings}
    steps: [{{top_features: {{k: 3}}}}, hierarchical_clusters]
""")
    audit = run_in_memory(study, COHORTS, 5).audit["main"]
    assert len(audit.findings) == 1
    assert [len(spread.values) for spread in audit.spreads.values()] == expected


@pytest.mark.parametrize(("statistic", "expected"), [(P_VALUE, 3 / 10), (EFFECT_SIZE, 6 / 10)])
def test_permutation_p_counts_ties_and_the_published_run(statistic, expected):
    permuted = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, np.nan])
    assert compute_statistic_p(np.array([0.1, 0.2, 0.9]), permuted, statistic) == expected


def test_permutation_moves_an_event_column_that_is_not_the_cohorts_outcome():
    """Left in its order, `relapsed` would be independent of each permuted signature."""
    audit = run_steps([*SIGNATURE, build_survival_step("median_split")], seed_count=1).audit["main"]
    assert audit.headline == "survival.p"
    assert audit.shuffled["survival.p"] < 0.05


def test_description_against_a_refinement_of_the_outcome_is_repaired_and_not_permuted():
    crosstab = {"crosstab": {"rows": "median_split", "columns": "burden"}}
    (audit,) = run_steps([*SIGNATURE, crosstab]).audit.values()
    assert {finding.step for finding in audit.findings} == {"top_features", "response_score"}
    assert audit.as_published["crosstab.p"] < 1e-4 < audit.leak_free["crosstab.p"]
    assert "crosstab.p" not in audit.shuffled
