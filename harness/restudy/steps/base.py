"""The step interface: the base class of each role, and the input that the engine passes.

A step's fields are its keys in a spec. Import heavy libraries inside methods, so that commands
which only read a spec start quickly. `restudy.check_step` tests a step against this interface.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np

from restudy.core.tags import EFFECT_SIZE, STANDARD_STATISTICS, OutcomeStatistic, Role, StepTags
from restudy.core.target import ALL_TARGETS, CLASS_TARGETS
from restudy.errors import MissingPackageError, StepError
from restudy.exhibits import Exhibit
from restudy.frozen import FrozenModel
from restudy.results import LeakKind, Value
from restudy.stats.arrays import Floats, Ints, Texts

GENE_INFO = "gene_info"
"""The reference that every study has: NCBI's table of human genes."""


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows passed to one call of a step. Arrays are read-only."""

    values: Floats
    """Shape (samples, features); for a Calibrator, the preceding model's class scores."""
    features: Texts
    """The name of each column of `values`."""
    classes: tuple[str, ...] = ()
    """The target's class names. Of two, the second is positive."""
    given_labels: Ints | None = None
    """The target's values, or None if the step may not read them. Read `labels` instead."""
    columns: Mapping[str, Texts] = field(default_factory=dict)
    """The characteristics that the step named in `columns()`; "" where missing."""
    scale: str = "unknown"
    """counts, linear, log2, log10 or unknown."""
    counts: Samples | None = None
    """For a step that `reads_counts`: the same rows before any log or supervised selection."""
    patients: Ints | None = None
    """For a step that `uses_patients`: a code per row. None if each row is its own patient."""

    @property
    def labels(self) -> Ints:
        """Indices into `classes`. Passed only to the fit of a step that declares `uses_labels`."""
        if self.given_labels is None:
            raise StepError("it reads `labels`, which were not passed. Declare `uses_labels`.")
        return self.given_labels

    def binary_labels(self) -> Ints:
        """Return `labels`. Raise StepError unless there are exactly two classes."""
        if len(self.classes) != 2:
            raise StepError(f"it needs two classes, and the outcome has {len(self.classes)}.")
        return self.labels


@dataclass(frozen=True)
class Context:
    """A fit's input apart from its samples."""

    seed: int = 0
    """Derived from the run's seed and the step's id. Constant unless the step is `random`."""
    references: Mapping[str, Any] = field(default_factory=dict)
    """The loaded content of each available reference that the step named in `references()`."""
    training: Samples | None = None
    """The training partition, for a Describer with the tag `reads_training_rows`."""

    def rng(self) -> np.random.Generator:
        """Return a new generator seeded with `seed`."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Learned:
    """A step's output for the report. A claim reads one of `values` as ANALYSIS.STEP.KEY."""

    values: Mapping[str, Value] = field(default_factory=dict)
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class NamedValues:
    """The values of a column that one of a step's settings names."""

    setting: str
    column: str
    values: tuple[str, ...]
    default: str = ""
    """What the column's other values count as, if the report should list them."""
    default_value_count: int = 0
    """How many other values are expected, and need no note."""


class Step(FrozenModel):
    """One operation of a protocol, with its settings.

    Subclass the base class of a role below, and give the class a `name` and a docstring.
    """

    name: ClassVar[str]
    """The step's key in a spec."""
    role: ClassVar[Role]
    leak: ClassVar[LeakKind] = "preprocessing"
    """The finding if this step is fitted on scored patients."""
    accepts_missing: ClassVar[bool] = False
    """If false, input that contains NaN is an error."""
    scales: ClassVar[tuple[str, ...]] = ()
    """The scales of values that it accepts; empty for any."""
    reads_counts: ClassVar[bool] = False
    """It receives `Samples.counts`: library sizes need every gene, also after a selection."""
    effort_floors: ClassVar[Mapping[str, int]] = {}
    """Fields that count repetitions, each with the minimum that the default effort may set."""
    once: ClassVar[bool] = False
    """It is slow, as a search or an explanation is, so by default it runs on one seed."""
    departure: ClassVar[str] = ""
    """How the implementation differs from the library that papers use, for the report."""
    required_packages: ClassVar[Mapping[str, str]] = {}
    """Packages that it imports and that may be absent: import name to installation instructions."""

    @property
    def learns(self) -> bool:
        """Whether its fit reads rows. If not, the fit receives only the feature names."""
        return True

    @property
    def uses_labels(self) -> bool:
        """Whether its fit reads `Samples.labels`."""
        return False

    @property
    def uses_patients(self) -> bool:
        """Whether it reads `Samples.patients`, as a step does that groups its own folds."""
        return False

    @property
    def random(self) -> bool:
        """Whether its fit reads `Context.seed`."""
        return False

    def columns(self) -> Iterable[str]:
        """Return the characteristics, or columns created by an earlier step, that it reads."""
        return ()

    def outcome_columns(self) -> Iterable[str]:
        """Return those of `columns()` that it reads as an outcome, whatever the cohort's is."""
        return ()

    def get_covariate_columns(self) -> Iterable[str]:
        """Return those of `columns()` that it reads as numbers or as levels, by their content."""
        return ()

    def get_named_values(self) -> Iterable[NamedValues]:
        """Return the values that its settings look for. A run checks them against the cohorts."""
        return ()

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        """Return the reported values that the audit examines if the step reads the outcome.

        Each key is an `fnmatch` pattern for the keys of `Learned.values`. The first match applies.
        """
        return STANDARD_STATISTICS

    def references(self) -> Iterable[str]:
        """Return the reference files that it reads. Only GENE_INFO may be absent when it runs."""
        return ()

    def get_reference_kinds(self) -> Mapping[str, str]:
        """Return the `kind` that it requires of any of `references()`, by name."""
        return {}

    def get_tags(self) -> StepTags:
        """Return the declarations above as tags. To set another tag, extend this method."""
        return StepTags(
            role=self.role,
            leak=self.leak,
            targets=CLASS_TARGETS if self.uses_labels else ALL_TARGETS,
            learns=self.learns,
            uses_labels=self.uses_labels,
            random=self.random,
            runs_once=self.once,
        )

    def get_effort_floors(self) -> Mapping[str, int]:
        """Return those of `effort_floors` that have an effect with these settings."""
        return self.effort_floors

    def repair_leak(self) -> Step:
        """Return the step without any leak that its own settings cause."""
        return self

    def adapt_to_unseen_groups(self) -> Self | None:
        """Return the variant that estimates a group, such as a batch, which its fit did not see.

        None unless the step has parameters for each group, which require that group's samples.
        """
        return None

    def describe_leak(self, step_id: str, scored_partitions: str) -> tuple[str, str] | None:
        """Return the message and the remedy for its leak, or None for those of `leak`."""
        return None

    def keep_patients_together(self) -> Self:
        """Return the step with each patient on one side of its folds, if it has any."""
        return self

    def exclude_columns(self, column_names: Set[str]) -> Self | None:
        """Return the step without these predictor columns, or None if it has no other input."""
        return self

    def exclude_features(self, feature_names: Set[str]) -> Self:
        """Return the step without any setting that names one of these removed features."""
        return self

    def describe_missing_package(self) -> str:
        """Return the message for the first of `required_packages` that is absent, or else ""."""
        for package, instructions in self.required_packages.items():
            if find_spec(package) is None:
                return (
                    f"The step '{self.name}' requires the package {package}, which is not "
                    f"installed. {instructions}"
                )
        return ""

    def check_required_packages(self) -> None:
        """Raise MissingPackageError if one of `required_packages` is absent. Imports none."""
        if message := self.describe_missing_package():
            raise MissingPackageError(message)


class Fitted:
    """The result of a fit. Make it a dataclass of plain data, so that it can be serialized."""

    def learned(self) -> Learned:
        """Return the values, figures and notes for the report."""
        return Learned()


class FittedTransform(Fitted, ABC):
    """A fitted Transform."""

    features: Texts
    """The names of the columns that `apply` returns."""

    @abstractmethod
    def apply(self, samples: Samples) -> Floats:
        """Return the new values, shape (samples, features)."""


class Transform(Step, ABC):
    """A step that changes the values, or creates new features."""

    role = "transform"
    adds_features: ClassVar[bool] = False
    """If false, the step is skipped when a selection has left no feature."""

    @abstractmethod
    def fit(self, samples: Samples, context: Context) -> FittedTransform:
        """Estimate the transform from the training rows."""

    def output_scale(self, scale: str) -> str:
        """Return the scale of the output for input on `scale`."""
        return "unknown"

    def one_at_a_time(self) -> Transform | None:
        """Return the inductive variant if `apply` is transductive, and otherwise None.

        For a transductive step the engine records the rows that it is applied to, unless the fit
        saw every value that they have in `columns()`.
        """
        return None

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), transductive=self.one_at_a_time() is not None)

    def repair_leak(self) -> Step:
        return self.one_at_a_time() or self


@dataclass(frozen=True, eq=False)
class Selection(Fitted):
    """A fitted Selector."""

    ranking: Ints
    """Feature indices, best first. Rank every feature where there is an order."""
    count: int
    """How many of the first in `ranking` are selected; may be 0."""
    report: Learned = field(default_factory=Learned)

    def learned(self) -> Learned:
        return self.report


class Selector(Step, ABC):
    """A step that keeps some features. The engine reports `features` and `count` for it."""

    role = "select"
    leak: ClassVar[LeakKind] = "selection"

    @abstractmethod
    def fit(self, samples: Samples, context: Context) -> Selection:
        """Rank the features on the training rows."""


class FittedAnnotator(Fitted, ABC):
    """A fitted Annotator."""

    @abstractmethod
    def apply(self, samples: Samples) -> Texts:
        """Return the column's text for each sample, shape (samples,)."""


class Annotator(Step, ABC):
    """A step that creates a column, named by the step's id, for later steps to read."""

    role = "annotate"

    @abstractmethod
    def fit(self, samples: Samples, context: Context) -> FittedAnnotator:
        """Estimate the rule for the column from the training rows."""


class RowSampler(Step, ABC):
    """The declarations shared by Resampler and Synthesiser, which change the training rows."""

    role = "resample"
    leak = "resampling"

    @property
    def uses_labels(self) -> bool:
        return True

    @property
    def random(self) -> bool:
        return True


class Resampler(RowSampler, ABC):
    """A step that repeats or drops rows. It receives labels and columns, and no values."""

    @abstractmethod
    def resample(self, samples: Samples, context: Context) -> Ints:
        """Return the indices of the new training rows; an index may repeat."""

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), accepts_fit_on=False)


class Synthesiser(RowSampler, ABC):
    """A step that reads values and may create rows that no sample has, as SMOTE does."""

    @abstractmethod
    def synthesise(self, samples: Samples, context: Context) -> tuple[Ints, Floats]:
        """Return the parent's index and the values of each new training row, real rows first.

        A row has its parent's label, and counts as its parent's patient.
        """

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), copies_rows=True)


class FittedModel(Fitted, ABC):
    """A fitted Model."""

    @abstractmethod
    def apply(self, samples: Samples) -> Floats:
        """Return scores from 0 to 1, shape (samples, classes). The highest is the call."""

    def importances(self) -> Floats:
        """Return one number per feature; a larger one is more important."""
        raise StepError("this model has no importances.")

    def narrowed(self, step: Model) -> FittedModel:
        """Return the fit that `step` would give. Only `served` fields differ, none larger."""
        raise NotImplementedError


class Model(Step, ABC):
    """A classifier. Its fit receives at least one feature, and rows of every class."""

    role: ClassVar[Role] = "model"
    leak: ClassVar[LeakKind] = "no_holdout"
    served: ClassVar[tuple[str, ...]] = ()
    """Fields for which one fit at a grid's largest value gives the rest, through `narrowed`."""

    @property
    def uses_labels(self) -> bool:
        return True

    @abstractmethod
    def fit(self, samples: Samples, context: Context) -> FittedModel:
        """Train the model on the training rows."""

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), predicts=True, targets=CLASS_TARGETS)


class Calibrator(Model, ABC):
    """A model whose input is the preceding model's scores: a calibration or a threshold."""

    role = "calibrate"
    leak = "calibration"

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), requires_model=True)


class Describer(Step, ABC):
    """A step that reports on samples and changes nothing, so that no score depends on it.

    It reads the training partition unless `fit_on` names others. After a model, the columns
    `predicted` and `score` exist; the column `outcome` always does.
    """

    role = "describe"
    accepts_missing = True

    @property
    def uses_labels(self) -> bool:
        return True

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        """By default, every reported number that is not an integer."""
        return {**STANDARD_STATISTICS, "*": EFFECT_SIZE}

    @abstractmethod
    def describe(self, samples: Samples, context: Context) -> Learned:
        """Return the values, figures and notes for the report."""


class Explainer(Step, ABC):
    """A step that reports on the fitted model directly before it."""

    role = "describe"

    @abstractmethod
    def explain(
        self, model: FittedModel, train: Samples, held_out: Samples, context: Context
    ) -> Learned:
        """Explain `model`. `held_out` is the test partition, or else the training partition."""

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), requires_model=True, accepts_fit_on=False)
