"""Characteristics as the columns of a design matrix."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from restudy.core.cell_values import find_code_indices, parse_cell_numbers
from restudy.errors import StepError
from restudy.stats.arrays import Floats, Texts


@dataclass(frozen=True, eq=False)
class CovariateEncoder:
    """Encodes numeric columns as numbers, and text columns as one indicator per level.

    The first level in sorted order is the reference, and has no indicator. A missing value or a
    new level gets the fitted mean.
    """

    levels_by_column: Mapping[str, list[str] | None]
    """None for a numeric column."""
    means: Floats
    standard_deviations: Floats

    @classmethod
    def from_columns(cls, columns: Mapping[str, Texts]) -> CovariateEncoder:
        """Fit an encoder on those `columns` that have at least two distinct values."""
        levels_by_column = {
            name: sorted(set(column) - {""}) if _parse_numbers(column) is None else None
            for name, column in columns.items()
            if len(set(column) - {""}) > 1
        }
        encoded = _encode_columns(levels_by_column, columns)
        return cls(levels_by_column, np.nanmean(encoded, axis=0), np.nanstd(encoded, axis=0))

    @property
    def feature_names(self) -> list[str]:
        """The name of each encoded feature: COLUMN, or COLUMN=LEVEL for an indicator."""
        names = []
        for name, levels in self.levels_by_column.items():
            names += [name] if levels is None else [f"{name}={level}" for level in levels[1:]]
        return names

    def encode_unscaled(self, columns: Mapping[str, Texts]) -> Floats:
        """Return the encoded features in their original units, shape (samples, features)."""
        encoded = _encode_columns(self.levels_by_column, columns)
        return np.where(np.isnan(encoded), self.means, encoded)

    def encode_standardized(self, columns: Mapping[str, Texts]) -> Floats:
        """Return z-scores of the encoded features that varied in the fit, one row per sample."""
        is_variable = self.standard_deviations > 0
        centred = (_encode_columns(self.levels_by_column, columns) - self.means)[:, is_variable]
        return np.nan_to_num(centred / self.standard_deviations[is_variable])


def _parse_numbers(column: Texts) -> Floats | None:
    """Return the column as numbers, NaN where empty, or None if it contains text."""
    numbers, is_text = parse_cell_numbers(column)
    return None if is_text.any() else numbers


def _encode_columns(
    levels_by_column: Mapping[str, list[str] | None], columns: Mapping[str, Texts]
) -> Floats:
    sample_count = len(next(iter(columns.values())))
    matrices = [np.empty((sample_count, 0))]
    for name, levels in levels_by_column.items():
        column = columns[name]
        if levels is not None:
            indicators = np.equal.outer(find_code_indices(column, levels), range(len(levels)))
            matrices.append(np.where(indicators.any(axis=1)[:, None], indicators[:, 1:], np.nan))
        elif (numbers := _parse_numbers(column)) is not None:
            matrices.append(numbers[:, None])
        else:
            raise StepError(
                f"'{name}' was numeric in the fitted samples, and contains text in these. "
                "Code it the same way in every cohort."
            )
    return np.hstack(matrices)
