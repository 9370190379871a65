"""Steps that remove the differences between batches."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from restudy.core.target import OUTCOME_COLUMN
from restudy.errors import StepError, suggest_name
from restudy.stats.arrays import Floats, Ints, Texts
from restudy.stats.expression import batch_effects
from restudy.stats.expression.batch_effects import BatchAdjustment, CombatReference, MeanReference
from restudy.stats.group_moments import GroupMoments, compute_group_moments
from restudy.steps.base import Context, FittedTransform, Learned, Samples
from restudy.steps.columns import NameTuple
from restudy.steps.preprocessing.design_matrix import CovariateEncoder
from restudy.steps.preprocessing.quantile_normalization import Normalization


class BatchCorrection(Normalization):
    """The settings and the validation that every batch correction shares."""

    batch: str = "batch"
    """The column that names each sample's batch."""
    unseen: Literal["keep", "estimate"] = "keep"
    """For a batch that the fit did not see: `keep` leaves it unchanged; `estimate` adjusts it
    towards the fitted samples by its own statistics, so that its samples influence each other."""

    @model_validator(mode="after")
    def _validate_columns(self) -> Self:
        if OUTCOME_COLUMN in self.columns():
            raise ValueError(
                "'outcome' cannot be a batch or a covariate: correcting a new sample would require "
                "the label that is to be predicted. Name a characteristic known beforehand."
            )
        return self

    def columns(self) -> Iterable[str]:
        return (self.batch,)

    def exclude_columns(self, column_names: Set[str]) -> Self | None:
        return None if self.batch in column_names else self

    def one_at_a_time(self) -> Self | None:
        return self.model_copy(update={"unseen": "keep"}) if self.unseen == "estimate" else None

    def repair_leak(self) -> Self:
        # With `unseen: keep`, the optimism would measure the batch effect and not the leak.
        return self

    def adapt_to_unseen_groups(self) -> Self:
        return self.model_copy(update={"unseen": "estimate"})

    def describe_leak(self, step_id: str, scored_partitions: str) -> tuple[str, str]:
        return (
            f"'{step_id}' is fitted on the values of patients that are scored in "
            f"{scored_partitions}, so they can influence the data that the model is trained on.",
            "Fit it on the training partition only, and adjust the scored patients to that frozen "
            "fit. A batch that training lacks needs `unseen: estimate`, which remains "
            "transductive: it uses the values of the batch's other samples.",
        )

    def get_batch_column(self, samples: Samples) -> Texts:
        """Return each sample's batch name. Raise StepError if any is missing."""
        column = samples.columns[self.batch]
        if missing_count := int((column == "").sum()):
            raise StepError(
                f"it needs the batch of every sample, and '{self.batch}' is missing for "
                f"{missing_count} of {len(column)}. Exclude those samples, or name another column."
            )
        return column

    def encode_batches(self, samples: Samples) -> tuple[list[str], Ints]:
        """Return the sorted batch names, and each sample's index into them."""
        batch_names, batch_indices = np.unique(self.get_batch_column(samples), return_inverse=True)
        return batch_names.tolist(), batch_indices

    def _encode_training_batches(self, samples: Samples) -> tuple[list[str], Ints]:
        batch_names, batch_indices = self.encode_batches(samples)
        if len(batch_names) == len(batch_indices):
            raise StepError(
                f"it needs batches of several samples, and each of the {len(batch_indices)} "
                f"samples has a different '{self.batch}'. Name a column that samples share."
            )
        return batch_names, batch_indices


class RemoveBatch(BatchCorrection):
    """Gives every batch the same mean in each feature, as limma's removeBatchEffect does."""

    name = "remove_batch"

    def fit(self, samples: Samples, context: Context) -> FittedBatchCorrection:
        batch_names, batch_indices = self._encode_training_batches(samples)
        moments = compute_group_moments(samples.values, batch_indices)
        reference = MeanReference(moments.means.mean(axis=0))
        return FittedBatchCorrection(
            features=samples.features,
            step=self,
            reference=reference,
            adjustments=_estimate_adjustments(reference, batch_names, moments),
            report=Learned({"batches": len(batch_names)}),
        )


class Combat(BatchCorrection):
    """Equalizes the batches' means and variances by empirical Bayes, as sva's ComBat does.

    A feature that is constant within a batch is left unchanged. If a batch has one sample, only
    means are corrected. A single batch does not change.
    """

    name = "combat"

    covariates: NameTuple = ()
    """Columns whose effects are preserved. A column of only numbers is treated as continuous."""
    reference: str | None = None
    """The batch that stays unchanged and that the others are adjusted to; by default all batches
    are pooled."""

    def columns(self) -> Iterable[str]:
        return (self.batch, *self.covariates)

    def get_covariate_columns(self) -> Iterable[str]:
        return self.covariates

    def exclude_columns(self, column_names: Set[str]) -> Self | None:
        if column_names.isdisjoint(self.covariates) or self.batch in column_names:
            return super().exclude_columns(column_names)
        covariates = tuple(name for name in self.covariates if name not in column_names)
        return self.model_copy(update={"covariates": covariates})

    def fit(self, samples: Samples, context: Context) -> FittedBatchCorrection:
        batch_names, batch_indices = self._encode_training_batches(samples)
        moments = compute_group_moments(samples.values, batch_indices)
        reference_index = self._get_reference_index(batch_names, moments.sizes)
        is_constant = batch_effects.find_batch_constant_features(moments)
        covariate_model = None
        if self.covariates:
            covariate_model = self._fit_covariates(samples, batch_indices)
            covariate_model.coefficients[:, is_constant] = 0
            residuals = samples.values - covariate_model.predict_effects(samples)
            moments = compute_group_moments(residuals, batch_indices)
        reference = batch_effects.fit_combat_reference(moments, is_constant, reference_index)
        notes = []
        if reference.adjusts_means_only:
            notes.append("A batch has one sample, so only means were corrected.")
        if len(batch_names) == 1:
            notes.append("The fitted samples are of one batch, so they were not changed.")
        values = {"batches": len(batch_names), "constant_features": int(is_constant.sum())}
        return FittedBatchCorrection(
            features=samples.features,
            step=self,
            reference=reference,
            adjustments=_estimate_adjustments(reference, batch_names, moments, reference_index),
            report=Learned(values, notes=notes),
            covariate_model=covariate_model,
        )

    def _get_reference_index(self, batch_names: list[str], batch_sizes: Ints) -> int | None:
        if self.reference is None:
            return 0 if len(batch_names) == 1 else None
        if self.reference not in batch_names:
            raise StepError(
                f"the reference '{self.reference}' is not a '{self.batch}' of the fitted samples. "
                + suggest_name(self.reference, batch_names)
            )
        reference_index = batch_names.index(self.reference)
        if batch_sizes[reference_index] == 1:
            raise StepError(
                f"the reference needs two samples to have a variance, and '{self.reference}' has "
                "one. Name a larger batch."
            )
        return reference_index

    def _fit_covariates(self, samples: Samples, batch_indices: Ints) -> CovariateModel:
        columns = {name: samples.columns[name] for name in self.covariates}
        encoder = CovariateEncoder.from_columns(columns)
        design = encoder.encode_standardized(samples.columns)
        parameter_count = batch_indices.max() + 1 + design.shape[1]
        if len(batch_indices) > parameter_count:
            effects = batch_effects.estimate_covariate_effects(
                samples.values, batch_indices, design
            )
            if effects is not None:
                return CovariateModel(encoder, effects)
        raise StepError(
            f"the covariates ({', '.join(self.covariates)}) are confounded with '{self.batch}', "
            f"or with each other, in {len(batch_indices)} samples. Remove one."
        )


@dataclass(frozen=True, eq=False)
class CovariateModel:
    """The linear effects of the covariates that a batch correction preserves."""

    encoder: CovariateEncoder
    coefficients: Floats
    """Shape (encoded covariates, features)."""

    def predict_effects(self, samples: Samples) -> Floats:
        """Return the covariates' contribution to each value, shape (samples, features)."""
        from restudy.stats.kernels.reductions import multiply_matrices

        design = self.encoder.encode_standardized(samples.columns)
        return multiply_matrices(design, self.coefficients)


@dataclass(frozen=True, eq=False)
class FittedBatchCorrection(FittedTransform):
    """An affine adjustment of each feature for each fitted batch."""

    features: Texts
    step: BatchCorrection
    reference: MeanReference | CombatReference
    """The distribution that every batch is adjusted to."""
    adjustments: Mapping[str, BatchAdjustment | None]
    """By batch name; None for a batch that stays unchanged."""
    report: Learned
    covariate_model: CovariateModel | None = None
    """Its effects are subtracted before the adjustment, and added back afterwards."""

    def apply(self, samples: Samples) -> Floats:
        if self.step.unseen == "estimate":
            batch_column = self.step.get_batch_column(samples)
        else:
            # A missing name is an unseen batch, which stays unchanged.
            batch_column = samples.columns[self.step.batch]
        values, covariate_effects = samples.values, None
        if self.covariate_model is not None:
            covariate_effects = self.covariate_model.predict_effects(samples)
            values = values - covariate_effects
        corrected = np.empty(values.shape)
        for batch_name in set(batch_column):
            rows = np.flatnonzero(batch_column == batch_name)
            adjustment = self._get_adjustment(batch_name, values, rows)
            if adjustment is None:
                corrected[rows] = samples.values[rows]
                continue
            adjustment.apply(values, rows, corrected)
            if covariate_effects is not None:
                corrected[rows] += covariate_effects[rows]
        return corrected

    def learned(self) -> Learned:
        return self.report

    def _get_adjustment(
        self, batch_name: str, values: Floats, rows: Ints
    ) -> BatchAdjustment | None:
        if batch_name in self.adjustments or self.step.unseen == "keep":
            return self.adjustments.get(batch_name)
        moments = compute_group_moments(values[rows], np.zeros_like(rows))
        return self.reference.estimate_adjustment(
            len(rows), moments.means[0], moments.sums_of_squares[0]
        )


def _estimate_adjustments(
    reference: MeanReference | CombatReference,
    batch_names: list[str],
    moments: GroupMoments,
    reference_index: int | None = None,
) -> dict[str, BatchAdjustment | None]:
    adjustments: dict[str, BatchAdjustment | None] = dict.fromkeys(batch_names)
    for index, batch_name in enumerate(batch_names):
        if index != reference_index:
            adjustments[batch_name] = reference.estimate_adjustment(
                moments.sizes[index], moments.means[index], moments.sums_of_squares[index]
            )
    return adjustments
