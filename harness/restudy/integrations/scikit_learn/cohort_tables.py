"""Validates the user's tables, and builds a cohort from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.cohorts.dataframes import build_cohort_from_frames
from restudy.data.feature_matrix import find_repeated_names, format_examples
from restudy.errors import DataError
from restudy.integrations.scikit_learn.frame_schema import (
    FrameSchema,
    convert_to_frame,
    get_column_names,
)


@dataclass(frozen=True, eq=False)
class CohortTables:
    """The `X`, `y`, `samples` and `patient` of one cohort. `frame` is indexed like `outcome`."""

    frame: pd.DataFrame
    outcome: pd.Series[Any]
    samples: pd.DataFrame | None
    patient_column: str | None

    @classmethod
    def from_arguments(
        cls, table: Any, outcome: Any, samples: pd.DataFrame | None, patient_column: str | None
    ) -> CohortTables:
        """Pair the rows of `table` with `outcome`. Raise DataError if that is ambiguous."""
        frame = convert_to_frame(table)
        if repeated := find_repeated_names(get_column_names(frame)):
            raise DataError(f"X repeats the columns {format_examples(repeated)}. Make them unique.")
        outcome = _convert_outcome(outcome, frame, isinstance(table, pd.DataFrame))
        return cls(frame.set_axis(outcome.index), outcome, samples, patient_column)

    def align_external(self, external: Any) -> CohortTables:
        """Return the tables of the argument `external`, with the columns of this cohort."""
        if not (isinstance(external, tuple | list) and len(external) in (2, 3)):
            raise DataError(
                f"Expected `external` to be (X, y) or (X, y, samples), got a "
                f"{type(external).__name__} of another form."
            )
        table, outcome, samples = (*external, None)[:3]
        try:
            tables = CohortTables.from_arguments(table, outcome, samples, None)
            frame = self._align_columns(tables.frame, isinstance(table, pd.DataFrame))
        except DataError as error:
            raise DataError(f"In `external`: {error}") from None
        tables = replace(
            tables, frame=frame, outcome=pd.Series(tables.outcome, name=self.outcome.name)
        )
        if self.patient_column is None:
            return tables
        samples = pd.DataFrame(index=frame.index) if samples is None else samples
        if self.patient_column in samples:
            return replace(tables, patient_column=self.patient_column)
        # A step that reads the column for its `groups` can only be applied where it exists.
        return replace(tables, samples=samples.assign(**{self.patient_column: ""}))

    def build_cohort(self, name: str, schema: FrameSchema, positive: object) -> Cohort:
        """Return the cohort, with its features encoded by `schema`."""
        frame = self.frame
        encoded = pd.DataFrame(schema.encode_frame(frame), frame.index, get_column_names(frame))
        return build_cohort_from_frames(
            name, encoded, self.outcome, positive, self.samples, self.patient_column
        )

    def get_cohort_rows(self, metadata: SampleMetadata) -> pd.DataFrame:
        """Return the rows of `frame` that are in the cohort, in the cohort's order."""
        row_indices = {str(label): index for index, label in enumerate(self.frame.index)}
        return self.frame.iloc[[row_indices[sample_id] for sample_id in metadata.ids]]

    def _align_columns(self, frame: pd.DataFrame, has_names: bool) -> pd.DataFrame:
        columns = self.frame.columns
        if not has_names:
            if frame.shape[1] != len(columns):
                raise DataError(
                    f"Expected the {len(columns):,} columns of the training cohort in X, got "
                    f"{frame.shape[1]:,}."
                )
            return frame.set_axis(columns, axis=1)
        if missing := [str(label) for label in columns if label not in frame.columns]:
            raise DataError(
                f"X lacks the columns {format_examples(missing)} of the training cohort. Pass "
                "the same columns for both."
            )
        return frame[columns]


def concatenate_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack `frames`. A categorical column of the first stays one, whatever the others' levels."""
    categorical_columns = frames[0].select_dtypes("category").columns
    return pd.concat(frames).astype(dict.fromkeys(categorical_columns, "category"))


def _convert_outcome(outcome: Any, frame: pd.DataFrame, must_share_index: bool) -> pd.Series[Any]:
    """Return `outcome` as a Series with one label per row of `frame`, or raise DataError."""
    if np.shape(outcome) != (len(frame),):
        raise DataError(
            f"Expected one label for each of the {len(frame):,} rows of X, but y has the shape "
            f"{np.shape(outcome)}. X needs samples in rows."
        )
    if not isinstance(outcome, pd.Series):
        return pd.Series(outcome, index=frame.index)
    if must_share_index and not outcome.index.equals(frame.index):
        # scikit-learn pairs rows by their order and pandas by index; neither is safe to assume.
        raise DataError(
            "X and y have different indexes. Pass y.loc[X.index] to pair them by index, or "
            "y.to_numpy() to pair them by row order."
        )
    return outcome
