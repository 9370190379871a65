"""What a study predicts. Code outside `core` uses `Target`, and never asks for its subclass."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, override

import numpy as np
from numpy.typing import NDArray

from restudy.core.cell_values import find_code_indices, find_unmatched_codes, to_comparison_key
from restudy.core.prediction import ClassPrediction, Prediction
from restudy.errors import SpecError
from restudy.stats.arrays import Floats, Ints, Texts

OUTCOME_COLUMN = "outcome"
"""The column under which a step can read the target as text."""

type EncodedValues = NDArray[Any] | dict[str, NDArray[Any]]


@dataclass(frozen=True)
class TargetKind:
    """What a spec reveals about a target before any data are loaded, with its defaults."""

    name: str
    description: str
    """A noun phrase for error messages."""
    summary_metrics: tuple[str, ...]
    """Computed for every analysis. The first is also computed for each subgroup."""
    audited_metrics: tuple[str, ...]
    """Audited whether or not a claim reads them."""
    primary_metrics: tuple[str, ...]
    """The claimed metrics that may lead the audit, in order of preference."""
    figures: tuple[str, ...]
    """The performance figures of an analysis that names none."""


BINARY = TargetKind(
    name="binary",
    description="two classes",
    summary_metrics=("auc", "accuracy", "balanced_accuracy", "sensitivity", "specificity"),
    audited_metrics=("auc", "accuracy"),
    primary_metrics=("auc", "accuracy", "error", "balanced_accuracy"),
    figures=("roc",),
)
MULTICLASS = replace(
    BINARY,
    name="multiclass",
    description="three or more classes",
    summary_metrics=("auc", "accuracy", "balanced_accuracy", "f1"),
    figures=("confusion",),
)

BINARY_TARGETS = frozenset({BINARY})
MULTICLASS_TARGETS = frozenset({MULTICLASS})
CLASS_TARGETS = BINARY_TARGETS | MULTICLASS_TARGETS
ALL_TARGETS = CLASS_TARGETS
"""Add each new kind here. Composite steps, and steps that read no labels, suit all of them."""


def describe_targets(kinds: frozenset[TargetKind]) -> str:
    """Return the descriptions of `kinds`, joined by "or"."""
    return " or ".join(kind.description for kind in sorted(kinds, key=lambda kind: kind.name))


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """The outcome of each sample, and the columns that it came from."""

    values: NDArray[Any]
    """Shape (samples,). The subclass defines the dtype, which may be structured."""
    classes: tuple[str, ...] = ()
    """The class names, for a target that has classes."""
    source_columns: tuple[str, ...] = field(default=(), kw_only=True)
    """Every column that `values` were computed from, under each name that it has had."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    @abstractmethod
    def kind(self) -> TargetKind:
        """Decides which steps and metrics suit this target."""

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """The index in `stratum_names` of each sample's group, for stratified splits."""

    @property
    @abstractmethod
    def stratum_names(self) -> tuple[str, ...]:
        """The names of the groups that `strata` indexes."""

    @property
    @abstractmethod
    def output_names(self) -> tuple[str, ...]:
        """The names of the columns that a model returns."""

    @property
    @abstractmethod
    def is_learnable(self) -> bool:
        """Whether the values vary enough for a model to be fitted."""

    @abstractmethod
    def create_prediction(self, values: Floats) -> Prediction:
        """Wrap a model's output, of shape (samples, outputs)."""

    @abstractmethod
    def predict_without_features(self) -> Floats:
        """Return the output for any sample of a model that has no features, shape (outputs,)."""

    @abstractmethod
    def restrict_to_observed_outputs(self) -> tuple[Self, Ints]:
        """Drop the outputs of which no row has an example. Return the rest, with their indices."""

    @abstractmethod
    def align_to(self, reference: Self, cohort_name: str, reference_name: str) -> Self:
        """Recode an external cohort's target like `reference`, or raise SpecError."""

    def with_values(self, values: NDArray[Any]) -> Self:
        """Return a target of the same coding for other samples."""
        return replace(self, values=values)

    def encode_values(self) -> EncodedValues:
        """Return `values` as the cache can store them: structured ones as an array per field."""
        if field_names := self.values.dtype.names:
            return {name: self.values[name] for name in field_names}
        return self.values

    def decode_values(self, encoded: EncodedValues) -> Self:
        """Return a target of the same coding, with the values that `encode_values` gave."""
        if isinstance(encoded, np.ndarray):
            return self.with_values(encoded)
        values = np.empty(len(next(iter(encoded.values()))), self.values.dtype)
        for name, column in encoded.items():
            values[name] = column
        return self.with_values(values)

    def take(self, row_indices: Ints) -> Self:
        """Return the target of the rows at `row_indices`."""
        return self.with_values(self.values[row_indices])

    def concatenate(self, others: Sequence[Self]) -> Self:
        """Return these rows followed by those of `others`, which must have the same coding."""
        targets = (self, *others)
        return replace(
            self,
            values=np.concatenate([target.values for target in targets]),
            source_columns=tuple(dict.fromkeys(c for t in targets for c in t.source_columns)),
        )

    def count_strata(self) -> dict[str, int]:
        """Return the number of samples in each stratum, by name, empty ones included."""
        counts = np.bincount(self.strata, minlength=len(self.stratum_names))
        return dict(zip(self.stratum_names, counts.tolist(), strict=True))

    def compute_prevalence(self) -> float | None:
        """Return the fraction of positive samples; None without samples or a positive class."""
        return None

    def to_texts(self) -> Texts:
        """Return the name of each sample's stratum."""
        return np.array(self.stratum_names, dtype=object)[self.strata]


def draw_patient_permutation(
    patients: Ints, cohort_indices: Ints, rng: np.random.Generator
) -> Ints:
    """Return, for each sample, the index of the sample whose outcome it receives.

    Patients are permuted within the cohort of their first sample. All samples of a patient receive
    outcomes of one donor patient: those in the sample's cohort if the donor has any, in random
    order, repeated as needed. All arrays have shape (samples,).
    """
    _, first_rows, units = np.unique(patients, return_index=True, return_inverse=True)
    first_cohorts, donors = cohort_indices[first_rows], np.arange(len(first_rows))
    for cohort_index in np.unique(cohort_indices):
        members = np.flatnonzero(first_cohorts == cohort_index)
        donors[members] = rng.permutation(members)
    # A group is one patient's samples in one cohort.
    cohort_count = cohort_indices.max() + 1
    groups = units * cohort_count + cohort_indices
    sizes = np.bincount(groups, minlength=len(donors) * cohort_count)
    starts = np.cumsum(sizes) - sizes
    donor_groups = donors[units] * cohort_count + cohort_indices
    fallback_groups = donors[units] * cohort_count + first_cohorts[units]
    donor_groups = np.where(sizes[donor_groups] > 0, donor_groups, fallback_groups)
    ranks = np.argsort(np.argsort(groups, kind="stable")) - starts[groups]
    # Without a random order, paired samples of two classes would all keep their classes.
    shuffled_rows: Ints = np.lexsort((rng.random(len(groups)), groups))
    return shuffled_rows[starts[donor_groups] + ranks % sizes[donor_groups]]


@dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    """Class labels: `values` are indices into `classes`. Of two classes, the second is positive."""

    @property
    @override
    def kind(self) -> TargetKind:
        return BINARY if len(self.classes) == 2 else MULTICLASS

    @property
    @override
    def strata(self) -> Ints:
        return self.values

    @property
    @override
    def stratum_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    @override
    def output_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    @override
    def is_learnable(self) -> bool:
        return bool(np.count_nonzero(self._count_classes()) >= 2)

    @override
    def create_prediction(self, values: Floats) -> ClassPrediction:
        return ClassPrediction(values, self.classes)

    @override
    def predict_without_features(self) -> Floats:
        return self._count_classes() / max(len(self), 1)

    @override
    def compute_prevalence(self) -> float | None:
        return float(self.values.mean()) if len(self) and self.kind == BINARY else None

    @override
    def restrict_to_observed_outputs(self) -> tuple[Self, Ints]:
        observed = np.flatnonzero(self._count_classes())
        classes = tuple(self.classes[index] for index in observed)
        labels = np.searchsorted(observed, self.values)
        return replace(self, values=labels, classes=classes), observed

    @override
    def align_to(self, reference: Self, cohort_name: str, reference_name: str) -> Self:
        """Binary targets match by side, whatever their codes; others match by class name.

        Swapped sides are an error, except for numeric codes in columns with different names.
        """
        if len(self.classes) == len(reference.classes) == 2:
            names = list(map(to_comparison_key, self.classes))
            is_swapped = names == list(map(to_comparison_key, reversed(reference.classes)))
            is_same_column = not set(map(to_comparison_key, self.source_columns[:1])).isdisjoint(
                map(to_comparison_key, reference.source_columns[:1])
            )
            if is_swapped and (is_same_column or not names[0].isdigit()):
                raise SpecError(
                    f"'{reference_name}' calls {reference.classes[1]} positive, and its external "
                    f"cohort '{cohort_name}' calls {self.classes[1]} positive. "
                    "Give both the same `positive`. If the codes have opposite meanings in the "
                    "two cohorts, `recode` those of one."
                )
            return replace(self, classes=reference.classes)
        if unknown := find_unmatched_codes(self.classes, reference.classes):
            raise SpecError(
                f"the external cohort '{cohort_name}' has the class '{unknown[0]}', and "
                f"'{reference_name}' has only {', '.join(reference.classes)}. Recode or drop it."
            )
        reference_indices = np.array(find_code_indices(self.classes, reference.classes))
        return replace(self, values=reference_indices[self.values], classes=reference.classes)

    def _count_classes(self) -> Ints:
        return np.bincount(self.values, minlength=len(self.classes))
