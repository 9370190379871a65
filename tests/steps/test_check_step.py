"""`check_step` rejects a step that violates any one rule, and accepts third-party steps."""

import itertools
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from restudy import check_step
from restudy.core.target import BINARY_TARGETS
from restudy.errors import MissingPackageError
from restudy.steps import base
from restudy.steps.contract import REMEDIES, StepContractError
from restudy.steps.descriptive.network_hubs import Hubs
from restudy.steps.models.linear_models import Logistic
from restudy.steps.models.recorded_prediction import RecordedPrediction
from restudy.steps.preprocessing.scaling import Pca
from restudy.steps.selection.named_features import KeepFeatures


@dataclass(frozen=True, eq=False)
class FittedCentre(base.FittedTransform):
    features: np.ndarray
    means: np.ndarray

    def apply(self, samples):
        return samples.values - self.means


@dataclass(frozen=True, eq=False)
class FittedConstant(base.FittedModel):
    scores: list

    def apply(self, samples):
        return np.tile(self.scores, (len(samples.values), 1))


class FittedWithDroppedFeature(FittedCentre):
    def apply(self, samples):
        return super().apply(samples)[:, 1:]


class FittedWithRunningMeans(FittedCentre):
    def apply(self, samples):
        self.means[:] += 1
        return super().apply(samples)


class FittedWithBatchMeans(FittedCentre):
    def apply(self, samples):
        return samples.values - samples.values.mean(axis=0)


class FittedWithHiddenState(FittedCentre):
    offset = 0

    def apply(self, samples):
        return super().apply(samples) + self.offset


def define_step(role=base.Transform, **members):
    namespace = {"__module__": __name__, "__doc__": "A step.", "name": "example"} | members
    return type("Example", (role,), namespace)


def fit_means(self, samples, context, fitted_type=FittedCentre):
    return fitted_type(samples.features, samples.values.mean(axis=0))


def define_transform(fitted_type, **members):
    def fit(self, samples, context):
        return fit_means(self, samples, context, fitted_type)

    return define_step(fit=fit, **members)


def define_centre(compute_means, **members):
    def fit(self, samples, context):
        return FittedCentre(samples.features, compute_means(samples, context))

    return define_step(fit=fit, **members)


def define_constant_model(scores):
    return define_step(base.Model, fit=lambda self, samples, context: FittedConstant(scores))


def define_selector(ranking, count):
    selection = base.Selection(np.array(ranking), count)
    return define_step(base.Selector, fit=lambda self, samples, context: selection)


def sort_in_place(samples, context):
    samples.values.sort(axis=0)
    return samples.values[30]


def draw_means(samples, context):
    return context.rng().random(len(samples.features))


def compute_positive_means(samples, context):
    return samples.values[samples.binary_labels() == 1].mean(axis=0)


def fit_with_hidden_state(self, samples, context):
    fitted = fit_means(self, samples, context, FittedWithHiddenState)
    object.__setattr__(fitted, "offset", 1)
    return fitted


def fit_with_closure(self, samples, context):
    class FittedLocal(base.FittedTransform):
        features = samples.features

        def apply(self, new_samples):
            return new_samples.values - samples.values.mean(axis=0)

    return FittedLocal()


COUNTER = itertools.count()
TRUE = property(lambda self: True)
VIOLATIONS = [
    ("definition", define_step(base.Step), "no role"),
    ("definition", define_step(), "does not implement `fit`"),
    ("definition", type("Unnamed", (Pca,), {}), "no `name`"),
    ("settings", Pca, "components"),
    ("documentation", define_step(fit=fit_means, __doc__=None), "class has no docstring"),
    ("documentation", define_step(fit=fit_means, __annotations__={"k": int}, k=1), "field `k`"),
    ("references", Hubs(network="links"), "'links'"),
    ("execution", define_centre(compute_positive_means), "Declare `uses_labels`"),
    ("execution", define_centre(lambda samples, _: samples.columns["age"]), "KeyError: 'age'"),
    ("output", define_transform(FittedWithDroppedFeature), "(60, 41), got (60, 40)"),
    ("output", define_constant_model([-1.0, 2.0]), "scores from 0 to 1"),
    ("output", define_selector([0, 0], 2), "distinct features"),
    ("output", define_selector([99], 1), "indices from 0 to 40"),
    ("output", define_step(base.Resampler, resample=lambda *_: np.ones(3)), "integer indices"),
    (
        "output",
        define_step(base.Synthesiser, synthesise=lambda *_: (np.arange(3), np.ones((2, 41)))),
        "(3, 41), got (2, 41)",
    ),
    ("immutable_input", define_centre(sort_in_place), "training samples"),
    ("stateless_apply", define_transform(FittedWithRunningMeans), "apply()"),
    ("determinism", define_centre(draw_means), "a second fit"),
    ("determinism", define_centre(lambda *_: next(COUNTER), random=TRUE), "the same seed"),
    ("row_order", define_centre(lambda samples, _: samples.values[0]), "reordering"),
    ("independent_samples", define_transform(FittedWithBatchMeans), "7 of 60"),
    (
        "independent_samples",
        define_transform(FittedWithBatchMeans, one_at_a_time=lambda self: self),
        "itself transductive",
    ),
    (
        "independent_samples",
        define_transform(
            FittedWithBatchMeans,
            one_at_a_time=lambda self: define_transform(FittedWithBatchMeans)(),
        ),
        "7 of 60",
    ),
    ("serialization", define_step(fit=fit_with_closure), "FittedLocal cannot be serialized"),
    ("serialization", define_step(fit=fit_with_hidden_state), "restoring its state changes"),
    ("targets", define_centre(compute_positive_means, uses_labels=TRUE), "fails on 3 classes"),
    ("targets", define_constant_model([0.5, 0.5]), "(60, 3), got (60, 2)"),
]


@pytest.mark.parametrize(("rule", "step", "problem"), VIOLATIONS, ids=[v[0] for v in VIOLATIONS])
def test_error_names_the_rule_the_problem_and_the_remedy(rule, step, problem):
    with pytest.raises(StepContractError) as error:
        check_step(step)
    message = str(error.value)
    assert f"violates the rule '{rule}'" in message
    assert problem in message
    assert message.endswith(REMEDIES[rule])


def test_every_rule_has_a_violating_step():
    assert {rule for rule, _, _ in VIOLATIONS} == REMEDIES.keys()


def get_binary_tags(self):
    return replace(base.Transform.get_tags(self), targets=BINARY_TARGETS)


@pytest.mark.parametrize(
    "step_type",
    [
        define_centre(draw_means, random=TRUE),
        define_centre(compute_positive_means, uses_labels=TRUE, get_tags=get_binary_tags),
        define_transform(
            FittedWithBatchMeans, one_at_a_time=lambda self: define_transform(FittedCentre)()
        ),
    ],
    ids=["determinism", "targets", "independent_samples"],
)
def test_declaration_from_the_remedy_is_accepted(step_type):
    assert check_step(step_type) is None


@pytest.mark.parametrize(
    ("step", "arguments"),
    [
        (Hubs(network="links"), {"references": {"links": [("G0", "G1")]}}),
        (RecordedPrediction(column="call"), {"columns": {"call": ["no", "yes"]}}),
        (KeepFeatures(names=["ESR1"]), {"features": ["ESR1"]}),
        (Logistic(penalty="none", nomogram=True), {"max_feature_count": 3}),
    ],
)
def test_caller_supplies_particular_input(step, arguments):
    with pytest.raises(StepContractError, match=f"`{next(iter(arguments))}`"):
        check_step(step)
    check_step(step, **arguments)


def test_missing_package_is_not_a_pass():
    with pytest.raises(MissingPackageError, match="absent_package"):
        check_step(define_step(fit=fit_means, required_packages={"absent_package": "Install it."}))


def test_example_package_passes_without_test_libraries():
    program = """
import sys
sys.modules.update(pytest=None, hypothesis=None)
import restudy
assert "restudy.steps.contract" not in sys.modules
from restudy_winsorize import Winsorize
restudy.check_step(Winsorize)
restudy.check_step(Winsorize(tail=0.2))
"""
    example_directory = Path(__file__).parents[2] / "examples" / "winsorize"
    subprocess.run([sys.executable, "-B", "-c", program], cwd=example_directory, check=True)
