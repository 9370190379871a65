"""Converts between the engine's float matrix and the tables that estimators read and write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from restudy.core.cell_values import normalize_text
from restudy.errors import StepError
from restudy.stats.arrays import Floats


def get_column_names(frame: pd.DataFrame) -> list[str]:
    """Return the column labels as feature names."""
    return [normalize_text(str(label)) for label in frame.columns]


def convert_to_frame(table: Any, names: list[str] | None = None) -> pd.DataFrame:
    """Return a DataFrame unchanged, and a dense or sparse array as one with the columns `names`."""
    if isinstance(table, pd.DataFrame):
        return table
    values = table.toarray() if sparse.issparse(table) else np.asarray(table)
    return pd.DataFrame(values.reshape(len(values), -1), columns=names).infer_objects()


@dataclass(frozen=True, eq=False)
class FrameSchema:
    """The container type, labels and dtypes of the table between two steps of a pipeline.

    The engine holds a non-numeric column as indices into its `levels`. Estimators receive the
    decoded values, so the levels reveal nothing about rows that were not passed to them.
    """

    is_frame: bool
    """False for an array."""
    column_labels: Mapping[str, Any] = field(default_factory=dict)
    """By feature name, the column's label."""
    levels: Mapping[str, pd.Series[Any]] = field(default_factory=dict)
    """By feature name, the distinct values of each non-numeric column."""
    integer_dtypes: Mapping[str, Any] = field(default_factory=dict)
    """The dtypes of integer and boolean columns, which a column selector may depend on."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, is_frame: bool) -> FrameSchema:
        """Return the schema of `frame`. `is_frame` is false if it was converted from an array."""
        names, levels, integer_dtypes = get_column_names(frame), {}, {}
        for index, (name, dtype) in enumerate(zip(names, frame.dtypes, strict=True)):
            if not pd.api.types.is_numeric_dtype(dtype):
                levels[name] = frame.iloc[:, index].drop_duplicates().reset_index(drop=True)
            elif is_frame and not pd.api.types.is_float_dtype(dtype):
                integer_dtypes[name] = dtype
        return cls(is_frame, dict(zip(names, frame.columns, strict=True)), levels, integer_dtypes)

    def encode_frame(self, frame: pd.DataFrame) -> Floats:
        """Return a copy of `frame` as floats, shape (samples, features), NaN where missing."""
        if self.levels:
            frame = frame.copy()
            for index, name in enumerate(get_column_names(frame)):
                if name in self.levels:
                    frame.isetitem(index, self._encode_levels(name, frame.iloc[:, index]))
        return frame.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)

    def decode_values(self, values: Floats, features: Sequence[str]) -> Any:
        """Invert `encode_frame`. The result is a copy, because an estimator may work in place."""
        if not (self.is_frame or self.levels):
            return values.copy()
        labels = [self.column_labels.get(name, name) for name in features]
        frame = pd.DataFrame(values.copy(), columns=labels)
        for index, name in enumerate(features):
            column = values[:, index]
            if name in self.levels:
                frame.isetitem(index, self._decode_levels(name, column))
            elif name in self.integer_dtypes and (column % 1 == 0).all():
                frame.isetitem(index, pd.Series(column).astype(self.integer_dtypes[name]).array)
        return frame if self.is_frame else frame.to_numpy()

    def _encode_levels(self, name: str, column: pd.Series[Any]) -> Floats:
        codes: Floats = pd.Index(self.levels[name]).get_indexer(pd.Index(column)).astype(float)
        codes[column.isna().to_numpy()] = np.nan
        if (codes < 0).any():
            raise StepError(
                f"it gave '{name}' a value that it does not produce on the full table. Join this "
                "step and the one that encodes the column in one nested Pipeline."
            )
        return codes

    def _decode_levels(self, name: str, codes: Floats) -> Any:
        levels, is_missing = self.levels[name], np.isnan(codes)
        if (codes[~is_missing] % 1).any():
            raise StepError(f"a sampler has interpolated between the categories of '{name}'.")
        # Imputers distinguish None from NaN, so restore the table's marker. -1 gives NaN.
        missing_index = np.append(np.flatnonzero(levels.isna()), -1)[0]
        level_indices = np.where(is_missing, missing_index, codes).astype(np.int64)
        return levels.reindex(level_indices).reset_index(drop=True)
