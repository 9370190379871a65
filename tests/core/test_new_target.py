"""A time-to-event target runs through the engine, with additions to `core` alone."""

import itertools
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

from benchmarks.planted_data import make_cohort
from restudy.core import target as target_module
from restudy.core.metrics import probability
from restudy.core.metrics.base import Metric
from restudy.core.metrics.registry import get_metrics
from restudy.core.prediction import Prediction
from restudy.core.reference import ResultReference
from restudy.core.target import Target, TargetKind
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.evaluation import EvaluationRequest
from restudy.engine.execution.context import RunContext
from restudy.engine.protocol_run import ProtocolRun
from restudy.engine.scheduling.workers import Job, WorkerPool
from restudy.stats.inference.classification import divide_or_fill
from restudy.steps.base import FittedModel, Model
from restudy.steps.composite.search import Tune
from restudy.steps.composite.splitters import Split
from restudy.steps.composite.stack import Stack
from restudy.steps.preprocessing.scaling import Standardize
from restudy.steps.protocol import Node, SearchSpace
from restudy.steps.selection.named_features import DropFeatures
from tests.helpers.registered_steps import register_steps

TIME_TO_EVENT = TargetKind(
    "time_to_event", "a time to an event", ("concordance",), ("concordance",), ("concordance",), ()
)


@dataclass(frozen=True, eq=False)
class RiskScores(Prediction):
    call_names = ("low", "high")

    @property
    def calls(self):
        return (self.scores > 0).astype(np.int64)

    def to_features(self):
        return self.values

    def get_feature_names(self, prefix):
        return [prefix]


@dataclass(frozen=True, eq=False)
class EventTimes(Target):
    kind = TIME_TO_EVENT
    stratum_names = ("censored", "event")
    output_names = ("risk",)

    @property
    def strata(self):
        return self.values["event"].astype(np.int64)

    @property
    def is_learnable(self):
        return bool(self.values["event"].any())

    def create_prediction(self, values):
        return RiskScores(values)

    def predict_without_features(self):
        return np.zeros(1)

    def restrict_to_observed_outputs(self):
        return self, np.arange(1)

    def align_to(self, reference, cohort_name, reference_name):
        return self


def compute_concordance(target, prediction, weights):
    times, risks = target.values["time"], prediction.scores
    is_comparable = target.values["event"][:, None] & (times[:, None] < times)
    credits = (np.sign(risks[:, None] - risks) + 1) / 2
    concordant = ((weights @ (is_comparable * credits)) * weights).sum(axis=1)
    return divide_or_fill(concordant, ((weights @ is_comparable) * weights).sum(axis=1))


CONCORDANCE = Metric(
    name="concordance",
    label="concordance",
    description="The fraction of comparable pairs in which the earlier event has the higher risk.",
    function=compute_concordance,
    targets=frozenset({TIME_TO_EVENT}),
)


@dataclass(frozen=True, eq=False)
class FittedRiskModel(FittedModel):
    feature_index: int
    slope: float

    def apply(self, samples):
        return self.slope * samples.values[:, [self.feature_index]]


class RiskModel(Model):
    """The risk is one feature, signed by its covariance with the times of events."""

    name = "risk_model"

    feature_index: int = 0

    def get_tags(self):
        return replace(super().get_tags(), targets=frozenset({TIME_TO_EVENT}))

    def fit(self, samples, context):
        has_event, times = samples.labels["event"], samples.labels["time"]
        covariance = np.cov(samples.values[has_event, self.feature_index], times[has_event])[0, 1]
        return FittedRiskModel(self.feature_index, -np.sign(covariance))


@pytest.fixture(autouse=True)
def extended_core(monkeypatch):
    """Make the two edits that a new target needs: its kind in ALL_TARGETS, and its metric."""
    all_targets = target_module.ALL_TARGETS
    for module in [module for name, module in sys.modules.items() if name.startswith("restudy.")]:
        if "ALL_TARGETS" in vars(module):
            monkeypatch.setattr(module, "ALL_TARGETS", all_targets | {TIME_TO_EVENT})
    monkeypatch.setattr(probability, "CONCORDANCE", CONCORDANCE, raising=False)
    get_metrics.cache_clear()
    with register_steps(RiskModel):
        yield
    get_metrics.cache_clear()


def simulate_cohort(name, seed):
    """Return 100 patients, 70 with an event, whose risk increases with the feature at index 2."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(100, 4))
    outcomes = np.empty(100, dtype=[("event", bool), ("time", float)])
    outcomes["event"] = np.arange(100) % 10 < 7
    outcomes["time"] = np.exp(0.3 * rng.normal(size=100) - values[:, 2])
    cohort = make_cohort(values, name=name)
    return replace(cohort, metadata=replace(cohort.metadata, target=EventTimes(outcomes)), key=name)


COHORTS = {"training": simulate_cohort("training", 0), "other": simulate_cohort("other", 1)}
STUDY_DATA = StudyData(COHORTS)
DATASET = STUDY_DATA.get_dataset((*COHORTS,))
TEST_SCORE, EXTERNAL_SCORE = (
    ResultReference.for_score(partition_name, "concordance") for partition_name in ("test", "other")
)


def build_protocol():
    search = {"feature_index": SearchSpace(**{"try": [0, 1, 2, 3]})}
    candidates = (Node("stack/tuned/tune/risk_model", RiskModel(), search=search),)
    members = {
        "tuned": (Node("stack/tuned/tune", Tune(metric="concordance"), branches={"": candidates}),),
        "fixed": (Node("stack/fixed/risk_model", RiskModel()),),
    }
    return (
        Node("split", Split(test=0.3)),
        Node("standardize", Standardize()),
        Node("stack", Stack(), branches=members),
        Node("risk_model", RiskModel()),
    )


def evaluate_nodes(nodes, cache_directory=None, seeds=(0,), **options):
    request = EvaluationRequest(nodes, (*COHORTS,), (TEST_SCORE, EXTERNAL_SCORE), **options)
    jobs = [Job(request, seed) for seed in seeds]
    results = WorkerPool(STUDY_DATA, cache_directory).evaluate_jobs(jobs)
    assert not any(result.error for result in results)
    return results


def count_concordance(outcomes, risks):
    return np.mean(
        [
            risks[first] > risks[second]
            for first, second in itertools.permutations(range(len(risks)), 2)
            if outcomes["event"][first] and outcomes["time"][first] < outcomes["time"][second]
        ]
    )


def test_split_tune_stack_and_scoring_with_the_disk_cache(tmp_path):
    options = {"predictions": (TEST_SCORE,), "full_report": True}
    for _ in ("computed", "read from disk"):
        (result,) = evaluate_nodes(build_protocol(), tmp_path, **options)
        (fold,) = result.get_scored_folds(str(TEST_SCORE), DATASET.target)
        assert fold.target.count_strata() == {"censored": 9, "event": 21}
        assert result.step_values["stack/tuned/tune.risk_model.feature_index"] == 2
        risks = COHORTS["training"].values[fold.sample_indices, 2]
        expected = count_concordance(fold.target.values, risks)
        assert result.get_number(TEST_SCORE) == pytest.approx(expected)
        low, high = result.intervals[str(TEST_SCORE)]
        assert 0.5 < low < expected < high
        external = COHORTS["other"]
        expected = count_concordance(external.metadata.target.values, external.values[:, 2])
        assert result.get_number(EXTERNAL_SCORE) == pytest.approx(expected)


def test_a_permutation_keeps_each_time_with_its_event_and_removes_the_signal():
    original, permuted = DATASET.target.values, DATASET.permute_target(0).target.values
    assert sorted(permuted[:100].tolist()) == sorted(original[:100].tolist())
    results = evaluate_nodes(build_protocol(), seeds=range(8), permute_target=True)
    scores = [result.get_number(EXTERNAL_SCORE) for result in results]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


def test_no_features_give_the_featureless_prediction():
    drop_all = Node("drop", DropFeatures(names=tuple(COHORTS["training"].features)))
    (result,) = evaluate_nodes((drop_all, *build_protocol()))
    assert result.get_number(TEST_SCORE) == 0.5


@pytest.mark.parametrize(("split_index", "expected"), [(0, set()), (2, {"standardize", "stack"})])
def test_a_dry_run_traces_its_leaks(split_index, expected):
    split, *nodes = build_protocol()
    nodes.insert(split_index, split)
    run = ProtocolRun.execute(RunContext(DATASET, is_dry_run=True), tuple(nodes))
    assert {overlap.step_id for overlap in run.find_overlaps("test")} == expected
    assert run.get_scored_folds("test")[0].prediction.values.shape == (30, 1)


def test_its_pipeline_predicts_what_the_engine_did():
    run = ProtocolRun.execute(RunContext(DATASET), build_protocol())
    (fold,) = run.get_scored_folds("other")
    prediction = run.build_pipeline().predict(COHORTS["other"].values)
    np.testing.assert_array_equal(prediction.values, fold.prediction.values)
