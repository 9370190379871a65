"""Characteristics as features."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from restudy.core.cell_values import find_code_indices
from restudy.core.tags import StepTags
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Context, FittedTransform, NamedValues, Samples, Transform
from restudy.steps.preprocessing.design_matrix import CovariateEncoder


class Covariates(Transform):
    """Adds characteristics as features: numbers unchanged, text as one 0/1 feature per level.

    The first level is the reference. A missing value or a new level gets the fitted mean.
    """

    name = "covariates"
    accepts_missing = True
    adds_features = True

    add: tuple[str, ...] = ()
    """The characteristics to add."""
    ordinal: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Further characteristics to add, each with its levels in order, which become 0, 1, 2 and so
    on. Any other level counts as missing."""

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.add and not self.ordinal:
            raise ValueError("name some characteristics under `add` or `ordinal`")
        return self

    def columns(self) -> Iterable[str]:
        return tuple(dict.fromkeys((*self.add, *self.ordinal)))

    def get_covariate_columns(self) -> Iterable[str]:
        return [name for name in self.add if name not in self.ordinal]

    def get_named_values(self) -> Iterable[NamedValues]:
        return [NamedValues("ordinal", *entry, default="missing") for entry in self.ordinal.items()]

    def get_tags(self) -> StepTags:
        return replace(super().get_tags(), columns_are_features=True)

    def exclude_columns(self, column_names: Set[str]) -> Self | None:
        if column_names.isdisjoint(self.columns()):
            return self
        add = tuple(name for name in self.add if name not in column_names)
        ordinal = {name: self.ordinal[name] for name in self.ordinal if name not in column_names}
        return self.model_copy(update={"add": add, "ordinal": ordinal}) if add or ordinal else None

    def encode_ordinal_columns(self, samples: Samples) -> dict[str, Texts]:
        """Return the columns, with each level of an `ordinal` one replaced by its rank as text."""
        columns = dict(samples.columns)
        for name, levels in self.ordinal.items():
            ranks = find_code_indices(columns[name], levels)
            columns[name] = np.array(["" if r < 0 else str(r) for r in ranks], dtype=object)
        return columns

    def fit(self, samples: Samples, context: Context) -> FittedCovariates:
        encoder = CovariateEncoder.from_columns(self.encode_ordinal_columns(samples))
        features = np.array([*samples.features, *encoder.feature_names], dtype=object)
        return FittedCovariates(features, self, encoder)


@dataclass(frozen=True, eq=False)
class FittedCovariates(FittedTransform):
    """Appends the encoded characteristics to the features."""

    features: Texts
    step: Covariates
    encoder: CovariateEncoder

    def apply(self, samples: Samples) -> Floats:
        encoded = self.encoder.encode_unscaled(self.step.encode_ordinal_columns(samples))
        return np.hstack([samples.values, encoded])
