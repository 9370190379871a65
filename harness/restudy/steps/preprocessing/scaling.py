"""Scaling, imputation and principal components."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from restudy.errors import StepError
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, FittedTransform, Learned, Samples, Transform
from restudy.steps.preprocessing.quantile_normalization import Normalization

CONSTANT_TOLERANCE = 1e-12
"""A standard deviation of at most this fraction of the mean is rounding error."""


class Standardize(Transform):
    """Gives each feature mean 0 and standard deviation 1."""

    name = "standardize"

    def fit(self, samples: Samples, context: Context) -> FittedStandardize:
        means = samples.values.mean(axis=0)
        centred = samples.values - means
        deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
        is_variable = deviations > CONSTANT_TOLERANCE * abs(means)
        return FittedStandardize(samples.features, means, np.where(is_variable, deviations, 1))


@dataclass(frozen=True, eq=False)
class FittedStandardize(FittedTransform):
    """Subtracts `means` and divides by `scales`, both of shape (features,)."""

    features: Texts
    means: Floats
    scales: Floats
    """The population standard deviations; 1 for a constant feature."""

    def apply(self, samples: Samples) -> Floats:
        values = samples.values - self.means
        values /= self.scales
        return values


class Impute(Normalization):
    """Fills missing values. A feature with no value at all is filled with 0."""

    name = "impute"
    accepts_missing = True

    by: Literal["median", "mean"] = "median"
    """The statistic of each feature that replaces its missing values."""

    def fit(self, samples: Samples, context: Context) -> FittedImpute:
        is_missing = np.isnan(samples.values)
        values = np.where(is_missing.all(axis=0), 0, samples.values)
        if self.by == "mean":
            fill_values = np.nanmean(values, axis=0)
        else:
            # Sorting puts NaN last, and is many times faster than nanmedian.
            values.sort(axis=0)
            observed_counts = (~np.isnan(values)).sum(axis=0)
            middle_indices = np.stack([(observed_counts - 1) // 2, observed_counts // 2])
            fill_values = np.take_along_axis(values, middle_indices, axis=0).mean(axis=0)
        return FittedImpute(samples.features, fill_values, int(is_missing.sum()))


@dataclass(frozen=True, eq=False)
class FittedImpute(FittedTransform):
    """Replaces NaN by `fill_values`, which has shape (features,)."""

    features: Texts
    fill_values: Floats
    missing_count: int
    """The number of missing values in the fitted samples."""

    def apply(self, samples: Samples) -> Floats:
        return np.where(np.isnan(samples.values), self.fill_values, samples.values)

    def learned(self) -> Learned:
        return Learned({"missing": self.missing_count})


class Pca(Transform):
    """Replaces the features by their exact principal components, PC1 onwards."""

    name = "pca"

    components: int | None = Field(None, ge=1)
    """The number of components to keep; all, if the data have fewer."""
    variance: float | None = Field(None, gt=0, lt=1)
    """In place of `components`: keep the fewest that explain this fraction of the variance."""

    @model_validator(mode="after")
    def _validate_components_or_variance(self) -> Self:
        if (self.components is None) == (self.variance is None):
            raise ValueError("give either `components` or `variance` (a fraction, such as 0.8)")
        return self

    def fit(self, samples: Samples, context: Context) -> FittedPca:
        from restudy.stats.kernels.reductions import multiply_matrices
        from restudy.stats.learners.principal_components import compute_principal_axes

        means = samples.values.mean(axis=0)
        centred = samples.values - means
        max_axis_count = self.components or min(centred.shape)
        axes, variance_fraction = compute_principal_axes(centred, max_axis_count)
        if not len(axes):
            raise StepError("no feature varies among these samples.")
        if self.variance:
            variances = np.square(multiply_matrices(centred, axes.T)).sum(axis=0)
            fractions = np.cumsum(variances) / variances.sum()
            last_index = int(np.searchsorted(fractions[:-1], self.variance))
            axes, variance_fraction = axes[: last_index + 1], float(fractions[last_index])
        features = np.array([f"PC{index + 1}" for index in range(len(axes))], dtype=object)
        return FittedPca(features, means, axes, variance_fraction)


@dataclass(frozen=True, eq=False)
class FittedPca(FittedTransform):
    """Projects centred values on `axes`, which has shape (components, input features)."""

    features: Texts
    means: Floats
    axes: Floats
    explained_variance_fraction: float
    """The fraction of the fitted samples' variance that the components explain."""

    def apply(self, samples: Samples) -> Floats:
        from restudy.stats.kernels.reductions import multiply_matrices

        return multiply_matrices(samples.values - self.means, self.axes.T)

    def learned(self) -> Learned:
        return Learned({"count": len(self.features), "variance": self.explained_variance_fraction})
