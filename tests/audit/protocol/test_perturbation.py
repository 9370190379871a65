"""The perturbation test on steps from other packages that leak without declaring it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy.stats import rankdata

from benchmarks.in_memory_audit import build_study, detect_study_leaks, run_in_memory
from benchmarks.perturbation import perturb_plan
from restudy.engine.execution.step_fit import StepFit
from restudy.engine.scheduling.workers import WorkerPool
from restudy.steps.base import FittedModel, FittedTransform, Model, Transform
from tests.helpers.protocol_generator import make_small_cohort, make_small_cohorts
from tests.helpers.registered_steps import register_steps

SPLIT = {"split": {"test": 0.3}}


@dataclass
class FittedAdjustment(FittedTransform):
    features: np.ndarray
    method: str
    rng: np.random.Generator
    means: list = field(default_factory=list)

    def apply(self, samples):
        values = samples.values
        self.means.append(values.mean(axis=0))
        match self.method:
            case "mean":
                return values - self.means[-1]
            case "variance":
                return values / np.hypot(1, values.std(axis=0))
            case "rank":
                return rankdata(values, axis=0) / len(values)
            case "running_mean":
                return values - np.mean(self.means, axis=0)
            case "column_mean":
                ages = samples.columns["age"].astype(float)
                return values + (ages - ages.mean())[:, None]
            case "rounding_error":
                return values + values.sum() - values.sum()
            case "noise":
                return values + self.rng.normal(size=values.shape)
            case "unseeded_noise":
                return values + np.random.default_rng().normal(size=values.shape)
            case "failure":
                raise ValueError("no values")
        return values


class Adjust(Transform):
    name = "adjust"
    method: str
    is_fitted: bool = True
    has_inductive_variant: bool = False

    @property
    def learns(self):
        return self.is_fitted

    def columns(self):
        return ("age",) if self.method == "column_mean" else ("batch",)

    def one_at_a_time(self):
        return Adjust(method="none") if self.has_inductive_variant else None

    def fit(self, samples, context):
        return FittedAdjustment(samples.features, self.method, context.rng())


@dataclass
class FittedRelativeModel(FittedModel):
    method: str
    first_mean: float | None = None

    def apply(self, samples):
        values = samples.values[:, 0]
        if self.first_mean is None:
            self.first_mean = values.mean()
        scores = rankdata(values) / len(values)
        if self.method == "first_call":
            scores = 1 / (1 + np.exp(self.first_mean - values))
        return np.column_stack([1 - scores, scores])

    def importances(self):
        return np.arange(8.0)


class RelativeModel(Model):
    name = "relative_model"
    method: str = "rank"

    def fit(self, samples, context):
        return FittedRelativeModel(self.method)


@pytest.fixture(autouse=True)
def registered_steps():
    with register_steps(Adjust, RelativeModel):
        yield


def build_adjust_step(method, **settings):
    return {"adjust": {"method": method, **settings}}


def run_test(steps, cohorts=None):
    """Return the leaks of the lineage, and the PerturbationOutcome."""
    cohorts = cohorts or make_small_cohorts()
    columns = cohorts[0].metadata.columns
    columns["age"] = np.array([str(30 + row * 7 % 41) for row in range(60)], dtype=object)
    plan, study_data = detect_study_leaks(build_study(steps, cohorts), cohorts)
    return plan.leaks, perturb_plan(plan, WorkerPool(study_data))


def summarize_leaks(outcome):
    return [(leak.step, leak.partitions, leak.is_repairable) for leak in outcome.plan.leaks]


@pytest.mark.parametrize(
    ("steps", "step_id"),
    [
        *(
            ([SPLIT, "standardize", build_adjust_step(method), "standardize", "linear"], "adjust")
            for method in ("mean", "variance", "rank", "running_mean", "column_mean")
        ),
        ([build_adjust_step("variance", is_fitted=False), SPLIT, "logistic"], "adjust"),
        (
            [build_adjust_step("variance", is_fitted=False), {"split": {"folds": 60}}, "logistic"],
            "adjust",
        ),
        ([SPLIT, "relative_model"], "relative_model"),
        ([SPLIT, {"relative_model": {"method": "first_call"}}], "relative_model"),
        (
            [{"split": {"folds": 3, "balance": ["batch"]}}, build_adjust_step("mean"), "linear"],
            "adjust",
        ),
        (
            [
                SPLIT,
                {"tune": {"steps": [build_adjust_step("mean"), {"knn": {"k": {"try": [3, 5]}}}]}},
            ],
            "tune/adjust",
        ),
        (
            [SPLIT, {"stack": {"members": {"a": ["knn"], "b": ["relative_model"]}}}, "linear"],
            "stack/b/relative_model",
        ),
    ],
)
def test_an_undeclared_dependence_is_an_unrepairable_leak_of_its_step(steps, step_id):
    lineage_leaks, outcome = run_test(steps)
    assert not lineage_leaks
    assert summarize_leaks(outcome) == [(step_id, ("test",), False)]
    assert (outcome.tested_partitions, outcome.not_examined) == (("test",), ())
    assert not outcome.plan.leaks[0].uses_labels


def test_a_repair_that_leaves_the_dependence_is_withdrawn():
    (lineage_leak,), outcome = run_test([build_adjust_step("mean"), SPLIT, "linear"])
    assert lineage_leak.is_repairable
    assert summarize_leaks(outcome) == [("adjust", ("test",), False)]


def test_a_step_with_an_inductive_variant_is_repaired():
    lineage_leaks, outcome = run_test(
        [SPLIT, build_adjust_step("mean", has_inductive_variant=True), "linear"]
    )
    assert not lineage_leaks
    assert summarize_leaks(outcome) == [("adjust", ("test",), True)]
    assert outcome.plan.leak_free_variant.nodes[1].step.method == "none"


def test_each_holdout_and_external_cohort_is_tested():
    _, outcome = run_test(
        [SPLIT, build_adjust_step("mean"), "linear"], make_small_cohorts(external=True)
    )
    assert summarize_leaks(outcome) == [("adjust", ("test", "other"), False)]
    assert outcome.tested_partitions == ("test", "other")


@pytest.mark.parametrize(
    "steps",
    [
        [build_adjust_step("rounding_error", is_fitted=False), SPLIT, "knn"],
        [SPLIT, build_adjust_step("noise"), "upsample", "linear"],
        [SPLIT, "relative_model", {"top_important": {"k": 3}}, "linear"],
        [{"top_features": {"k": 3}}, {"split": {"test": 0.3, "repeats": 3, "keep": "best"}}, "knn"],
        [{"split": {"folds": 60}}, "standardize", "linear"],
    ],
)
def test_a_sound_or_repaired_protocol_gives_no_new_leak(steps):
    lineage_leaks, outcome = run_test(steps)
    assert outcome.plan.leaks == lineage_leaks
    assert (outcome.tested_partitions, outcome.not_examined) == (("test",), ())


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([SPLIT, build_adjust_step("unseeded_noise"), "linear"], "'adjust' gives different output"),
        ([SPLIT, build_adjust_step("failure"), "linear"], "no values"),
        ([SPLIT, {"knn": {"chosen_on": "own"}}], "has no repair"),
        (
            [SPLIT, build_adjust_step("mean"), {"moderated_t": {"fdr": 1e-30}}, "knn"],
            "no prediction changed",
        ),
    ],
)
def test_a_partition_without_a_result_is_named_with_the_reason(steps, reason):
    lineage_leaks, outcome = run_test(steps)
    assert (outcome.plan.leaks, outcome.tested_partitions) == (lineage_leaks, ())
    (sentence,) = outcome.not_examined
    assert "the test partition" in sentence and reason in sentence


def test_an_external_cohort_of_one_patient_is_not_examined():
    other = make_small_cohort("other", 4, 1, dict.fromkeys(range(4), "the only patient"))
    _, outcome = run_test([SPLIT, "linear"], [make_small_cohort(), other])
    assert outcome.tested_partitions == ("test",)
    assert "needs 2 patients, and has 1" in outcome.not_examined[0]


@pytest.mark.parametrize("fold_count", [3, 60])
def test_the_perturbed_runs_repeat_no_fit(monkeypatch, fold_count):
    fitted_step_ids, call_step = [], StepFit._fit_and_time

    def record_fit(fit):
        if not fit.context.is_dry_run and fit.node.tags.learns:
            fitted_step_ids.append(fit.node.id)
        return call_step(fit)

    monkeypatch.setattr(StepFit, "_fit_and_time", record_fit)
    cohort = make_small_cohort(seed=fold_count)
    cohort = replace(cohort, values=np.exp(cohort.values), scale="linear")
    run_test(["log", {"split": {"folds": fold_count}}, {"top_features": {"k": 3}}, "knn"], [cohort])
    assert fitted_step_ids == ["top_features", "knn"] * 3


def test_a_run_reports_the_leak_and_no_leak_free_score():
    cohorts = make_small_cohorts()
    study = build_study([SPLIT, build_adjust_step("mean"), "linear"], cohorts, ["test.auc"])
    audit = run_in_memory(study, cohorts, seeds=2).audit["main"]
    (finding,) = audit.findings
    assert (finding.kind, finding.step, finding.repairable) == ("preprocessing", "adjust", False)
    assert (audit.leak_free, audit.perturbation_tested) == ({}, ["test"])


def test_a_leaky_column_that_no_step_reads_is_no_change():
    annotator = {"median_split": {"feature": "f0", "fit_on": "test"}}
    steps = [SPLIT, {"tune": {"steps": [annotator, {"knn": {"k": {"try": [1, 3]}}}]}}]
    cohorts = [make_small_cohort()]
    plan, study_data = detect_study_leaks(build_study(steps, cohorts), cohorts)
    outcome = perturb_plan(plan, WorkerPool(study_data))
    assert (outcome.tested_partitions, outcome.not_examined) == (("test",), ())
    assert not outcome.plan.leaks
