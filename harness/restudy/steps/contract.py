"""`check_step`: tests a step against the rules that the engine and the audit rely on."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from restudy.core.serialization import decode_state, encode_state
from restudy.core.target import BINARY, MULTICLASS
from restudy.errors import StepError
from restudy.stats.arrays import Ints
from restudy.steps import base
from restudy.steps.base import GENE_INFO, Context, Samples, Step
from restudy.steps.composite.base import CompositeStep
from restudy.steps.composite.splitters import Splitter
from restudy.steps.contract_inputs import SAMPLE_COUNT, SampleSimulator, build_step_input
from restudy.steps.models.linear_models import Logistic
from restudy.steps.preprocessing.shared_patients import DropShared
from restudy.steps.selection.importance import TopImportant

REMEDIES = {
    "definition": "Subclass the base class of a role in restudy.steps.base, and set `name`.",
    "settings": "Pass an instance with valid settings in place of the class.",
    "documentation": "Write a docstring for the class, and one below each field.",
    "references": "Pass the content of each reference to check_step in `references`.",
    "execution": "Declare what it reads with `learns`, `uses_labels`, `columns()`, `scales` and "
    "`accepts_missing`. If it needs particular input, pass `columns`, `features`, "
    "`max_feature_count` or `reads_scores` to check_step.",
    "output": "Return what the base class of its role documents.",
    "immutable_input": "Copy an array or a setting before modifying it.",
    "stateless_apply": "Compute all state in the fit, and only read it in `apply`.",
    "determinism": "Draw random numbers only from `context`, and declare `random` if it does.",
    "row_order": "Make the fit independent of the order of rows, or declare `random`.",
    "independent_samples": "Use only fitted state and a sample's own values in `apply`. A "
    "transform that cannot must return an inductive variant from `one_at_a_time`.",
    "serialization": "Make the fitted object a module-level dataclass in the step's package, with "
    "all of its state in fields of numbers, text, arrays and containers.",
    "targets": "Support three classes, or extend `get_tags` with `targets=BINARY_TARGETS`.",
}
"""The remedy for each rule, by the rule's name."""

CLASSES_BY_TARGET = {BINARY: ("no", "yes"), MULTICLASS: ("no", "yes", "maybe")}
ROW_ORDER_TOLERANCE = 1e-4
"""Relative and absolute. An iterative solver amplifies the rounding of a reordered sum."""
APPLY_TOLERANCE = 1e-8

_APPLIED_ROLES = (base.Transform, base.Annotator, base.Model)
_FITTED_ROLES = (*_APPLIED_ROLES, base.Selector)
_CALLED_ROLES = (*_FITTED_ROLES, base.Resampler, base.Synthesiser, base.Describer, base.Explainer)
_ENGINE_STEPS = (CompositeStep, Splitter, DropShared, TopImportant)
_ALL_ROWS = np.arange(SAMPLE_COUNT)


class StepContractError(StepError):
    """A step violates a rule of `REMEDIES`. The message names the rule and its remedy."""


def check_step(
    step: Step | type[Step],
    *,
    references: Mapping[str, Any] | None = None,
    columns: Mapping[str, Sequence[object]] | None = None,
    features: Sequence[str] = (),
    max_feature_count: int | None = None,
    reads_scores: bool = False,
    seed: int = 0,
) -> None:
    """Run `step` on simulated samples, and raise StepContractError at the first violated rule.

    `step` is an instance, or a class whose defaults are valid. It runs on 60 samples of two classes
    (no, yes) and of three (no, yes, maybe), as far as its tags allow. A composite step or a
    splitter runs only in the engine, so only its definition and documentation are checked.

    Args:
        references: The content of each reference that the step names, apart from GENE_INFO.
        columns: The values to distribute over the samples, by column name. By default `batch` has
            the values a and b, and also c in new samples; `age` is numeric; `outcome`, `predicted`
            and `score` are as after a model; and any other column has the values 0 and 1.
        features: Feature names that the step needs, beside G0 to G39 and `score`.
        max_feature_count: Pass only this many features, those of `features` first.
        reads_scores: The features are the class scores of two models, as after `stack`.
        seed: Determines the simulated samples.

    Raise MissingPackageError if one of the step's `required_packages` is absent.
    """
    step_type = step if isinstance(step, type) else type(step)
    _check_definition(step_type)
    if isinstance(step, type):
        with _attribute_errors(step_type, "settings", "its defaults are invalid", ValidationError):
            step = step()
    if isinstance(step, _ENGINE_STEPS):
        return
    step.check_required_packages()
    declared = set(step.references())
    references = {name: value for name, value in (references or {}).items() if name in declared}
    if absent := sorted(declared - {GENE_INFO, *references}):
        raise _build_error(step_type, "references", f"it reads the reference '{absent[0]}'")
    simulator = SampleSimulator(step, columns or {}, features, max_feature_count, reads_scores)
    targets = step.get_tags().targets
    for target_kind, classes in CLASSES_BY_TARGET.items():
        if target_kind not in targets:
            continue
        rng = np.random.default_rng(seed)
        is_second_target = target_kind is MULTICLASS and BINARY in targets
        _ContractRun(
            step=step,
            references=references,
            training_samples=simulator.simulate_samples(classes, ("a", "b"), rng),
            new_samples=simulator.simulate_samples(classes, ("a", "b", "c"), rng),
            permutation=rng.permutation(SAMPLE_COUNT),
            is_second_target=is_second_target,
        ).check_rules()


def _build_error(step_type: type, rule: str, problem: str) -> StepContractError:
    return StepContractError(
        f"{step_type.__name__} violates the rule '{rule}': {problem.rstrip('.')}. {REMEDIES[rule]}"
    )


@contextmanager
def _attribute_errors(
    step_type: type, rule: str, problem: str, error_type: type[Exception] = Exception
) -> Iterator[None]:
    """Report an `error_type` as a violation of `rule`."""
    try:
        yield
    except StepContractError:
        raise
    except error_type as error:
        cause = f"{problem}, with {type(error).__name__}: {error}"
        raise _build_error(step_type, rule, cause) from error


def _check_definition(step_type: type[Step]) -> None:
    if not issubclass(step_type, (*_CALLED_ROLES, *_ENGINE_STEPS)):
        raise _build_error(step_type, "definition", "it has no role")
    if "name" not in vars(step_type):
        raise _build_error(step_type, "definition", "the class sets no `name`")
    if abstract := sorted(step_type.__abstractmethods__):
        raise _build_error(step_type, "definition", f"it does not implement `{abstract[0]}`")
    if not step_type.__doc__:
        raise _build_error(step_type, "documentation", "the class has no docstring")
    step_type.model_rebuild()
    for name, field in step_type.model_fields.items():
        if not field.description:
            raise _build_error(step_type, "documentation", f"the field `{name}` has no docstring")


@dataclass(frozen=True, eq=False)
class _ContractRun:
    """The rules for one step on one kind of target."""

    step: Step
    references: Mapping[str, Any]
    training_samples: Samples
    new_samples: Samples
    permutation: Ints
    is_second_target: bool
    """The step has passed on two classes, so a failure to run is due to the third."""

    def check_rules(self) -> None:
        class_count = len(self.training_samples.classes)
        rule = "targets" if self.is_second_target else "execution"
        with _attribute_errors(type(self.step), rule, f"it fails on {class_count} classes"):
            fitted, outputs = self._check_first_fit()
            self._check_refits(outputs)
            if isinstance(self.step, _APPLIED_ROLES):
                self._check_sample_independence(fitted, outputs["apply()"])
            if isinstance(self.step, _FITTED_ROLES):
                self._check_serialization(fitted, outputs)

    def _check_first_fit(self) -> tuple[Any, dict[str, Any]]:
        train, new = self._build_training_input(), self._build_new_input()

        def copy_input() -> dict[str, Any]:
            samples = {"training samples": asdict(train), "new samples": asdict(new)}
            return {"settings": self.step.model_dump(), **samples}

        input_before = copy_input()
        fitted = self._call_step(train, new)
        outputs = self._read_outputs(fitted, new)
        self._compare("immutable_input", copy_input(), input_before, "running it changes")
        if problem := self._describe_invalid_output(fitted, outputs):
            # A step that assumes two classes can return two columns for three.
            is_score_shape = self.is_second_target and isinstance(self.step, base.Model)
            raise _build_error(type(self.step), "targets" if is_score_shape else "output", problem)
        repeated = self._read_outputs(fitted, new)
        self._compare("stateless_apply", repeated, outputs, "applying it again changes")
        return fitted, outputs

    def _check_refits(self, outputs: dict[str, Any]) -> None:
        def refit(row_indices: Ints, seed: int) -> dict[str, Any]:
            train, new = self._build_training_input(row_indices), self._build_new_input()
            return self._read_outputs(self._call_step(train, new, seed), new)

        # A random step may draw rows by index: the engine passes them in the order of their ids.
        if self.step.random:
            self._compare("determinism", refit(_ALL_ROWS, 1), outputs, "the same seed changes")
            return
        self._compare("determinism", refit(_ALL_ROWS, 2), outputs, "a second fit changes")
        # A row sampler returns row indices, which follow the order.
        if not isinstance(self.step, base.RowSampler):
            reordered, cause = refit(self.permutation, 1), "reordering the training rows changes"
            self._compare("row_order", reordered, outputs, cause, ROW_ORDER_TOLERANCE)

    def _check_sample_independence(self, fitted: Any, applied: Any) -> None:
        inductive = self.step.one_at_a_time() if isinstance(self.step, base.Transform) else None
        for row_count in (SAMPLE_COUNT,) if inductive else (SAMPLE_COUNT, 7, 1):
            rows = self.permutation[:row_count]
            self._compare(
                "independent_samples",
                {"apply()": fitted.apply(self._build_new_input(rows))},
                {"apply()": applied[rows]},
                f"passing {row_count} of {SAMPLE_COUNT} samples in another order changes",
                APPLY_TOLERANCE,
            )
        if inductive is None:
            return
        if inductive.one_at_a_time() is not None:
            problem = "the result of `one_at_a_time` is itself transductive"
            raise _build_error(type(self.step), "independent_samples", problem)
        replace(self, step=inductive).check_rules()

    def _check_serialization(self, fitted: Any, outputs: dict[str, Any]) -> None:
        step_type = type(self.step)
        packages = {parent.__module__.partition(".")[0] for parent in step_type.__mro__}
        with _attribute_errors(step_type, "serialization", "its fitted state cannot be restored"):
            document, arrays = encode_state(fitted)
            restored = decode_state(
                json.loads(json.dumps(document, allow_nan=False)),
                {name: _copy_through_npy(array) for name, array in arrays.items()},
                packages,
            )
            restored_outputs = self._read_outputs(restored, self._build_new_input())
        self._compare("serialization", restored_outputs, outputs, "restoring its state changes")

    def _build_training_input(self, row_indices: Ints = _ALL_ROWS) -> Samples:
        return build_step_input(self.step, self.training_samples, row_indices, is_fit=True)

    def _build_new_input(self, row_indices: Ints = _ALL_ROWS) -> Samples:
        return build_step_input(self.step, self.new_samples, row_indices, is_fit=False)

    def _call_step(self, train: Samples, new: Samples, seed: int = 1) -> Any:
        step, context = self.step, Context(seed, self.references)
        match step:
            case base.Resampler():
                return step.resample(train, context)
            case base.Synthesiser():
                return step.synthesise(train, context)
            case base.Describer():
                return step.describe(train, context)
            case base.Explainer():
                model = Logistic().fit(self.training_samples, context)
                return step.explain(model, train, new, context)
        assert isinstance(step, _FITTED_ROLES)
        return step.fit(train, context)

    def _read_outputs(self, result: Any, new: Samples) -> dict[str, Any]:
        """Return a copy of all that the engine reads from the result of `_call_step`, by name."""
        outputs: dict[str, Any] = {}
        match self.step:
            case base.Resampler():
                outputs["the row indices"] = result
            case base.Synthesiser():
                outputs["the row indices"], outputs["the new values"] = result
            case base.Selector():
                outputs["the selection"] = result.ranking[: result.count]
            case base.Transform():
                outputs["apply()"], outputs["the features"] = result.apply(new), result.features
            case base.Annotator() | base.Model():
                outputs["apply()"] = result.apply(new)
        if not isinstance(self.step, base.RowSampler):
            report = result.learned() if isinstance(self.step, _FITTED_ROLES) else result
            outputs |= {f"the value '{key}'": value for key, value in report.values.items()}
        return deepcopy(outputs)

    def _describe_invalid_output(self, result: Any, outputs: dict[str, Any]) -> str:
        """Return how the output departs from the base class of the step's role, or else ""."""
        feature_count, applied = len(self.training_samples.features), outputs.get("apply()")
        match self.step:
            case base.Transform():
                return _describe_invalid_shape(applied, (SAMPLE_COUNT, len(result.features)))
            case base.Annotator():
                return _describe_invalid_shape(applied, (SAMPLE_COUNT,))
            case base.Model():
                scores, shape = np.asarray(applied), (SAMPLE_COUNT, len(self.new_samples.classes))
                if not ((scores >= 0) & (scores <= 1)).all():
                    return "expected scores from 0 to 1, got others"
                return _describe_invalid_shape(scores, shape)
            case base.Selector():
                if not 0 <= result.count <= len(result.ranking) == len(set(result.ranking)):
                    return "expected a `ranking` of at least `count` distinct features"
                return _describe_invalid_indices(result.ranking, feature_count)
            case base.Resampler():
                return _describe_invalid_indices(result, SAMPLE_COUNT)
            case base.Synthesiser():
                parent_indices, values = result
                problem = _describe_invalid_indices(parent_indices, SAMPLE_COUNT)
                return problem or _describe_invalid_shape(
                    values, (len(parent_indices), feature_count)
                )
        return ""

    def _compare(
        self,
        rule: str,
        actual: dict[str, Any],
        expected: dict[str, Any],
        cause: str,
        tolerance: float = 0.0,
    ) -> None:
        for name in expected | actual:
            is_in_both = name in actual and name in expected
            if not is_in_both or not _is_close(actual[name], expected[name], tolerance):
                raise _build_error(type(self.step), rule, f"{cause} {name}")


def _describe_invalid_shape(array: Any, expected: tuple[int, ...]) -> str:
    actual = np.shape(array)
    return "" if actual == expected else f"expected output of shape {expected}, got {actual}"


def _describe_invalid_indices(indices: Any, length: int) -> str:
    indices = np.asarray(indices)
    is_integer = indices.dtype.kind in "iu" or not indices.size
    if indices.ndim == 1 and is_integer and ((indices >= 0) & (indices < length)).all():
        return ""
    return f"expected integer indices from 0 to {length - 1}, got {indices}"


def _is_close(actual: Any, expected: Any, tolerance: float) -> bool:
    """Compare floats within `tolerance`, NaN equal to NaN, and everything else exactly."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        return actual.keys() == expected.keys() and all(
            _is_close(actual[key], expected[key], tolerance) for key in expected
        )
    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        return _is_close(dict(enumerate(actual)), dict(enumerate(expected)), tolerance)
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape == expected.shape and actual.dtype.kind == expected.dtype.kind == "f":
        return np.allclose(actual, expected, tolerance, tolerance, equal_nan=True)
    return np.array_equal(actual, expected)


def _copy_through_npy(array: Any) -> Any:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    file.seek(0)
    return np.load(file, allow_pickle=False)
