"""The steps that hold out rows, and the settings that every step with folds shares.

Each sample draws one priority from the seed and the step's id, and the lowest are held out. Two
protocol variants therefore hold out nearly the same patients, even if one has resampled them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from restudy.core.metrics.registry import get_metric
from restudy.core.seeds import derive_rng
from restudy.core.tags import OutcomeStatistic, Role, StepTags
from restudy.errors import SpecError, StepError
from restudy.stats.arrays import Bools, Floats, Ints, Texts
from restudy.stats.inference import splits
from restudy.steps.base import Step
from restudy.steps.protocol import CV, TEST

PATIENT = "patient"
HoldoutFraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True, eq=False)
class SplitRows:
    """What a splitter knows of the rows that it divides. Every array has shape (rows,)."""

    sample_indices: Ints
    copy_indices: Ints
    """0 for a sample's first row, and from 1 for the copies that up-sampling made."""
    strata: Ints
    patients: Ints
    columns: Mapping[str, Texts]


class Splitter(Step, ABC):
    """A step that divides the training partition into a smaller one and a holdout."""

    role: ClassVar[Role] = "split"
    leak = "model_choice"

    stratified: bool = True
    """Keep the outcome's proportions in every partition."""
    balance: tuple[str, ...] = ()
    """More columns whose proportions are kept."""
    together: str = ""
    """`patient`, or a column such as a site, whose groups are never divided."""
    repeats: int = Field(1, ge=1, le=1000)
    """How many times the rows are divided anew."""

    @property
    def random(self) -> bool:
        return True

    @property
    @abstractmethod
    def fold_count(self) -> int | None:
        """The number of folds, or None if it holds out `holdout_fractions`."""

    @property
    def holdout_fractions(self) -> tuple[float, ...]:
        """The fraction of rows that each split of one repeat holds out."""
        return ()

    @property
    def split_count(self) -> int:
        """The number of holdouts over all repeats."""
        return (self.fold_count or len(self.holdout_fractions)) * self.repeats

    @property
    def _group_column(self) -> str:
        return "" if self.together == PATIENT else self.together

    def columns(self) -> Iterable[str]:
        return (*self.balance, *filter(None, [self._group_column]))

    def get_tags(self) -> StepTags:
        return replace(
            super().get_tags(),
            accepts_fit_on=self.role != "split",
            separates_patients=not self.together,
        )

    def keep_patients_together(self) -> Self:
        return self if self.together else self.model_copy(update={"together": PATIENT})

    def generate_holdout_masks(self, rows: SplitRows, seed: int, step_id: str) -> Iterator[Bools]:
        """Yield `split_count` masks of shape (rows,), each true for the rows held out."""
        strata = self._compute_strata(rows)
        _, first_rows, units = np.unique(
            self._get_groups(rows), return_index=True, return_inverse=True
        )
        if len(first_rows) < (required_count := self.fold_count or 2):
            unit_name = f"groups of '{self.together}'" if self.together else "samples"
            raise StepError(
                f"it needs at least {required_count} {unit_name}, and there are {len(first_rows)}."
            )
        used_holdouts: set[bytes] = set()
        for repeat in range(self.repeats):
            rng = derive_rng(seed, step_id, repeat)
            if self._group_column:
                masks = self._assign_groups(units, strata, rng, used_holdouts)
            else:
                priorities = _draw_priorities(rows, rng)[first_rows]
                masks = [mask[units] for mask in self._assign_units(strata[first_rows], priorities)]
            for mask in masks:
                if mask.all():
                    raise StepError(f"it leaves none of the {len(mask)} samples to train on.")
                yield mask

    def _get_groups(self, rows: SplitRows) -> Ints | Texts:
        if self._group_column:
            return rows.columns[self._group_column]
        return rows.patients if self.together else np.arange(len(rows.patients))

    def _compute_strata(self, rows: SplitRows) -> Ints:
        strata = rows.strata if self.stratified else np.zeros_like(rows.strata)
        for column_name in self.balance:
            levels, codes = np.unique(rows.columns[column_name], return_inverse=True)
            strata = np.unique(strata * len(levels) + codes, return_inverse=True)[1]
        return strata

    def _assign_units(self, strata: Ints, priorities: Floats) -> list[Bools]:
        if self.fold_count:
            return splits.assign_folds(strata, priorities, self.fold_count)
        return [splits.assign_holdout(strata, priorities, f) for f in self.holdout_fractions]

    def _assign_groups(
        self, groups: Ints, strata: Ints, rng: np.random.Generator, used_holdouts: set[bytes]
    ) -> list[Bools]:
        if self.fold_count:
            return splits.assign_group_folds(groups, self.fold_count, rng)
        return [
            splits.assign_group_holdout(groups, strata, fraction, rng, used_holdouts)
            for fraction in self.holdout_fractions
        ]


def _draw_priorities(rows: SplitRows, rng: np.random.Generator) -> Floats:
    sample_rng, copy_rng = rng.spawn(2)
    sample_priorities = sample_rng.random(rows.sample_indices.max() + 1)[rows.sample_indices]
    copy_priorities = copy_rng.random(len(rows.sample_indices))
    return np.where(rows.copy_indices == 0, sample_priorities, copy_priorities)


class MetricChooser(Step):
    """A step that chooses among alternatives by a metric. A tie goes to the first."""

    metric: str = "auc"
    """The metric that decides which is best."""

    @field_validator("metric")
    @classmethod
    def _validate_metric(cls, metric_name: str) -> str:
        try:
            return get_metric(metric_name).name
        except SpecError as error:
            raise ValueError(str(error)) from None

    def build_statistics(self, scored_on: str) -> tuple[OutcomeStatistic, OutcomeStatistic]:
        """Return the declarations of the best and of the mean score of the alternatives."""
        direction = get_metric(self.metric).direction
        mean = OutcomeStatistic(direction=direction, metric=self.metric, scored_on=scored_on)
        return replace(mean, is_best=True), mean


class Split(Splitter, MetricChooser):
    """Holds out the partition `test`. Later steps are fitted on the rest."""

    name = "split"

    test: HoldoutFraction | Annotated[tuple[HoldoutFraction, ...], Field(min_length=1)] | None = (
        None
    )
    """The fraction held out, or several fractions for several splits."""
    folds: int | None = Field(None, ge=2)
    """Hold out each of this many folds in turn."""
    keep: Literal["mean", "best"] = "mean"
    """With several splits: average their scores, or continue with the best."""

    @model_validator(mode="after")
    def _validate_test_or_folds(self) -> Self:
        if (self.test is None) == (self.folds is None):
            raise ValueError("give either `test` (a fraction, such as 0.3) or `folds`")
        return self

    @property
    def fold_count(self) -> int | None:
        return self.folds

    @property
    def holdout_fractions(self) -> tuple[float, ...]:
        return self.test if isinstance(self.test, tuple) else (self.test,) if self.test else ()

    @property
    def averages_splits(self) -> bool:
        """Whether later steps run on several splits, whose scores are averaged."""
        return self.split_count > 1 and self.keep == "mean"

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), holdout=TEST)

    def get_statistics(self) -> Mapping[str, OutcomeStatistic]:
        best, mean = self.build_statistics(TEST)
        return {"best": best, "mean": mean} if self.keep == "best" else {}

    def repair_leak(self) -> Self:
        return self.model_copy(update={"keep": "mean"})

    def describe_leak(self, step_id: str, scored_partitions: str) -> tuple[str, str]:
        return (
            f"The best of {self.split_count} splits is reported, as judged on {scored_partitions}.",
            "Report the mean over the splits.",
        )


class FoldSplitter(Splitter):
    """A splitter that holds out each fold of the training partition in turn."""

    effort_floors: ClassVar[Mapping[str, int]] = {"repeats": 1}

    folds: int = Field(5, ge=2)
    """The number of folds of the training partition."""

    @property
    def fold_count(self) -> int:
        return self.folds


class CrossValidate(FoldSplitter):
    """Also runs the later steps on folds of the training partition, to score the partition `cv`."""

    name = "cross_validate"

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), holdout=CV)
