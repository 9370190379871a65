"""One class defines a composite step, and the audit detects and repairs its leak."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.in_memory_audit import build_study, run_in_memory
from benchmarks.planted_data import make_cohort
from restudy.core.metrics.registry import get_metric
from restudy.steps.composite.base import CompositeStep
from restudy.steps.composite.splitters import FoldSplitter
from tests.helpers.protocol_generator import ProtocolCase
from tests.helpers.registered_steps import register_steps

SPLIT = {"split": {"test": 0.3}}


class FirstAdequate(CompositeStep, FoldSplitter):
    """Continues with the first of its `options` that reaches `min_auc`, or else with the last."""

    name = "first_adequate"
    role = "block"
    leak = "model_choice"
    branches_key = "options"

    min_auc: float = 0.65
    scored_on: str = "test"

    def get_tags(self):
        return replace(super().get_tags(), predicts=True, reads_holdout=self.scored_on != "cv")

    def execute(self, executor):
        options = list(executor.node.branches.values())
        aucs = executor.run_search(
            self.scored_on, get_metric("auc"), lambda scorer: list(map(scorer, options))
        )
        adequate = (nodes for nodes, auc in zip(options, aucs, strict=True) if auc >= self.min_auc)
        executor.continue_with(next(adequate, options[-1]))

    def repair_leak(self):
        return self.model_copy(update={"scored_on": "cv"})

    def describe_leak(self, step_id, scored_partitions):
        return f"'{step_id}' stops by its AUC on {scored_partitions}.", "Set `scored_on: cv`."


@pytest.fixture(autouse=True)
def registered_step():
    with register_steps(FirstAdequate):
        yield


def audit_noise(scored_on):
    """Return the results for a choice among 20 features that are independent of the outcome."""
    cohorts = [make_cohort(np.random.default_rng(0).normal(size=(60, 20)))]
    options = [[{"keep_features": {"names": [f"f{index}"]}}, "linear"] for index in range(20)]
    step = {"first_adequate": {"options": options, "scored_on": scored_on, "folds": 2}}
    return run_in_memory(build_study([SPLIT, step], cohorts), cohorts, seeds=8)


def test_the_audit_detects_and_repairs_its_leak():
    results = audit_noise("test")
    audit, expected = results.audit["main"], audit_noise("cv").audit["main"]
    (finding,) = audit.findings
    assert (finding.kind, finding.step) == ("model_choice", "first_adequate")
    assert finding.repairable
    assert finding.message.startswith("'first_adequate' stops by its AUC on")
    assert finding.remedy == "Set `scored_on: cv`."
    assert not expected.findings
    assert audit.leak_free == expected.as_published
    assert audit.as_published["test.auc"] > audit.leak_free["test.auc"]
    assert "scored_on: cv" in results.leak_free_spec


def test_a_leak_in_an_option_that_it_rejects_is_attributed_to_the_nested_step():
    leaky_option = [{"top_features": {"k": 2, "fit_on": "all"}}, "linear"]
    settings = {"options": {"a": leaky_option, "b": ["knn"]}, "scored_on": "cv", "min_auc": 2}
    plan, _ = ProtocolCase([SPLIT, {"first_adequate": settings}]).detect_leaks()
    (leak,) = plan.repairable_leaks
    assert (leak.kind, leak.step) == ("selection", "first_adequate/a/top_features")
