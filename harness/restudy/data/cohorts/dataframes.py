"""Builds a Cohort from pandas DataFrames."""

from typing import Any

import numpy as np
import pandas as pd

from restudy.core.cell_values import normalize_text
from restudy.data.cohorts.assembly import assemble_cohort
from restudy.data.cohorts.cohort import Cohort
from restudy.data.cohorts.cohort_loader import wrap_cohort_errors
from restudy.data.cohorts.metadata_builder import build_metadata
from restudy.data.feature_matrix import (
    FeatureMatrix,
    SampleListing,
    find_repeated_names,
    format_examples,
)
from restudy.data.matrix_validation import make_feature_names_unique, validate_finite_values
from restudy.data.value_scale import resolve_scale
from restudy.errors import DataError
from restudy.spec.schema.cohort_spec import CohortSpec

BINARY_CODINGS = (["0", "1"], ["0.0", "1.0"], ["False", "True"], ["-1", "1"])
"""Sorted outcome values of which the second is positive by default."""


def build_cohort_from_frames(
    name: str,
    feature_table: pd.DataFrame,
    outcome_series: pd.Series[Any],
    positive: object = None,
    sample_table: pd.DataFrame | None = None,
    patient_column: str | None = None,
) -> Cohort:
    """Join the inputs by index. The samples may be the rows or the columns of `feature_table`.

    `patient_column` is a column of `sample_table`. An outcome coded as in `BINARY_CODINGS` needs no
    `positive`.
    """
    with wrap_cohort_errors(name):
        ids = _to_sample_ids(outcome_series.index, "the outcome")
        outcome_column = (
            "outcome" if outcome_series.name is None else normalize_text(str(outcome_series.name))
        )
        columns = _align_characteristics(sample_table, ids) | {
            outcome_column: _to_cells(outcome_series)
        }
        distinct_values = sorted(set(columns[outcome_column]) - {""})
        if positive is None and distinct_values in BINARY_CODINGS:
            positive = distinct_values[1]
        spec = CohortSpec.model_validate(
            {
                "table": {"samples": "outcome", "features": "features"},
                "outcome": {
                    "column": outcome_column,
                    "positive": [] if positive is None else str(positive),
                },
                "patient": patient_column,
            }
        )
        listing = SampleListing("the outcome", ids, columns, id_prefix=f"{name}:")
        metadata = build_metadata(name, spec, [listing])
        return assemble_cohort(metadata, {name: _build_matrix(feature_table, ids)})


def _to_sample_ids(index: pd.Index[Any], description: str) -> list[str]:
    ids = [str(label) for label in index]
    if duplicates := find_repeated_names(ids):
        raise DataError(
            f"the index of {description} should name each sample once, and repeats "
            f"{format_examples(duplicates)}. "
            "Give every sample its own id, and name shared patients with `patient`."
        )
    return ids


def _to_cells(series: pd.Series[Any]) -> list[str]:
    return [
        "" if is_missing else normalize_text(str(value))
        for value, is_missing in zip(series, series.isna(), strict=True)
    ]


def _align_characteristics(frame: pd.DataFrame | None, ids: list[str]) -> dict[str, list[str]]:
    if frame is None:
        return {}
    row_indices = {
        sample: row_index
        for row_index, sample in enumerate(_to_sample_ids(frame.index, "the sample table"))
    }
    if missing_ids := [sample for sample in ids if sample not in row_indices]:
        raise DataError(
            f"the sample table's index lacks {format_examples(missing_ids)}. Use the same ids."
        )
    ordered = frame.iloc[[row_indices[sample] for sample in ids]]
    return {normalize_text(str(column)): _to_cells(cells) for column, cells in ordered.items()}


def _build_matrix(frame: pd.DataFrame, ids: list[str]) -> FeatureMatrix:
    index_match_count, column_match_count = (
        len(set(ids).intersection(map(str, axis))) for axis in frame.axes
    )
    if not index_match_count and not column_match_count:
        raise DataError(
            f"the outcome is indexed by {format_examples(ids)}, and the features by "
            f"{format_examples(map(str, frame.index))}. Use the same ids."
        )
    is_tie = column_match_count == index_match_count
    only_width_matches = len(frame.columns) == len(ids) != len(frame)
    if column_match_count > index_match_count or (is_tie and only_width_matches):
        frame = frame.T
    try:
        values = frame.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    except (TypeError, ValueError) as error:
        non_numeric = format_examples(
            map(str, frame.select_dtypes(exclude=["number", "bool"]).columns)
        )
        raise DataError(f"features should be numbers; encode or drop {non_numeric}.") from error
    matrix = FeatureMatrix(
        values, _to_sample_ids(frame.index, "the features"), list(map(str, frame.columns))
    )
    validate_finite_values("the features", matrix)
    return make_feature_names_unique(
        "The features", resolve_scale("the features", matrix, None, None)
    )
