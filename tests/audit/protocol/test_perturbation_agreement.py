"""Wherever the lineage shows no leak, the perturbation test agrees, for every registered step."""

import pytest

from benchmarks.perturbation import AgreementCheck, write_references
from restudy.engine.execution.handlers import features
from restudy.engine.execution.nested import RecordingExecutor
from restudy.engine.state.execution_state import ExecutionState
from restudy.errors import StepError
from restudy.steps.base import Transform
from restudy.steps.registry import get_step_types
from tests.helpers.registered_steps import register_steps
from tests.helpers.required_packages import skip_without_packages

# Random settings on tiny cohorts make solvers warn.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def check(tmp_path):
    return AgreementCheck(write_references(tmp_path))


@pytest.mark.parametrize("step_name", get_step_types())
def test_a_random_protocol_with_the_step_gives_no_disagreement(check, step_name):
    step_type = get_step_types()[step_name]
    skip_without_packages(step_type)
    check.check_step(step_type, seed=int.from_bytes(step_name.encode()))
    assert not check.disagreements


def omit_unsupervised_fits(state, node, *arguments, record=ExecutionState.record_access, **options):
    return record(state, node, *arguments, **options) if node.tags.uses_labels else state


@pytest.mark.parametrize(
    ("owner", "function_name", "mutant", "step_name"),
    [
        (ExecutionState, "record_access", omit_unsupervised_fits, "standardize"),
        (features, "_record_transductive_accesses", lambda state, fit: state, "remove_batch"),
        (RecordingExecutor, "_find_external_accesses", lambda *arguments: [], "stack"),
    ],
)
def test_a_fault_in_the_lineage_gives_a_disagreement(
    check, monkeypatch, owner, function_name, mutant, step_name
):
    monkeypatch.setattr(owner, function_name, mutant)
    for seed in range(100):
        check.check_step(get_step_types()[step_name], seed)
        if check.disagreements:
            break
    assert check.disagreements


def test_a_step_that_never_runs_is_an_error(check, monkeypatch):
    class Failing(Transform):
        name = "failing"

        def fit(self, samples, context):
            raise StepError("it always fails.")

    monkeypatch.setattr("benchmarks.perturbation.MAX_DRAW_COUNT", 3)
    with register_steps(Failing), pytest.raises(AssertionError, match="'failing' ran in none"):
        check.check_step(Failing, seed=0)
