"""Joins sample metadata and feature matrices into a Cohort."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from restudy.cache.keys import compute_key
from restudy.cache.source_hash import get_environment_hash
from restudy.core.feature_names import match_feature_names
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.cohorts.metadata_builder import filter_metadata
from restudy.data.feature_matrix import FeatureMatrix, format_examples, get_indices
from restudy.data.tables.sample_columns import to_text_array
from restudy.errors import DataError, MissingDataError
from restudy.stats.arrays import Bools, Floats

HAS_VALUES_RULE = "has values"
"""The row of a cohort's flow that counts the selected samples without feature values."""


def assemble_cohort(
    metadata: SampleMetadata, matrices: Mapping[str, FeatureMatrix], input_key: str | None = None
) -> Cohort:
    """Return the samples that have values, with the features that all their matrices contain.

    `matrices` are keyed by label. A sample that is in several takes its values from the first.
    `input_key` identifies the files and settings behind them; without it, the values are hashed.
    """
    row_indices = _find_sample_rows(metadata, matrices)
    measured_ids = {sample_id for rows in row_indices.values() for sample_id in rows}
    has_values = np.array([sample_id in measured_ids for sample_id in metadata.ids])
    join_notes = _describe_unjoined(metadata, matrices, row_indices, has_values)
    metadata = filter_metadata(metadata, HAS_VALUES_RULE, has_values)
    sample_ids = list(metadata.ids)

    used_matrices = {label: matrices[label] for label in row_indices}
    scale = _get_common_scale(used_matrices)
    feature_names = _align_feature_names(used_matrices)
    features, pooling_notes = _intersect_features(feature_names)
    first_matrix = next(iter(used_matrices.values()))
    if len(used_matrices) == 1 and first_matrix.sample_ids == sample_ids:
        values: Floats = np.ascontiguousarray(first_matrix.values)
    else:
        values = np.empty((len(sample_ids), len(features)))
        for label, matrix in used_matrices.items():
            column_indices = np.array(get_indices(features, feature_names[label]))
            output_indices = get_indices(row_indices[label], sample_ids)
            input_indices = row_indices[label].values()
            for output_index, input_index in zip(output_indices, input_indices, strict=True):
                values[output_index] = matrix.values[input_index][column_indices]
    values.flags.writeable = False

    matrix_notes = [note for matrix in matrices.values() for note in matrix.notes]
    notes = tuple(dict.fromkeys([*metadata.notes, *matrix_notes, *join_notes, *pooling_notes]))
    content_key = input_key or hashlib.sha256(values.data).hexdigest()
    key = compute_key(get_environment_hash(), content_key, sample_ids, features, scale)
    return Cohort(replace(metadata, notes=notes), to_text_array(features), values, scale, key)


def _find_sample_rows(
    metadata: SampleMetadata, matrices: Mapping[str, FeatureMatrix]
) -> dict[str, dict[str, int]]:
    """Return, for each matrix that supplies samples, the row index of each sample id."""
    remaining_ids = set(metadata.ids)
    row_indices: dict[str, dict[str, int]] = {}
    for label, matrix in matrices.items():
        matches = {
            sample_id: row_index
            for row_index, sample_id in enumerate(matrix.sample_ids)
            if sample_id in remaining_ids and _has_values(matrix.values[row_index])
        }
        remaining_ids -= matches.keys()
        if matches:
            row_indices[label] = matches
    if not row_indices:
        notes = " ".join(record.note for record in metadata.files if record.fidelity == "partial")
        raise MissingDataError(
            f"none of its {len(metadata.ids)} samples has values in the available files. "
            f"{notes or 'Check that the tables use the same sample ids.'}"
        )
    return row_indices


def _describe_unjoined(
    metadata: SampleMetadata,
    matrices: Mapping[str, FeatureMatrix],
    row_indices: Mapping[str, Mapping[str, int]],
    has_values: Bools,
) -> list[str]:
    """Return notes on samples without values, and on values that an earlier matrix supersedes."""
    notes = []
    if len(unmeasured_ids := metadata.ids[~has_values]):
        notes.append(
            f"{len(unmeasured_ids):,} of {len(metadata.ids):,} samples have no values in "
            f"{', '.join(matrices)}, and were excluded: {format_examples(unmeasured_ids)}."
        )
    earlier_ids: set[str] = set()
    for label, matrix in matrices.items():
        if repeated_ids := sorted(earlier_ids.intersection(matrix.sample_ids)):
            notes.append(
                f"{label}: {len(repeated_ids):,} samples take their values from an earlier file: "
                f"{format_examples(repeated_ids)}."
            )
        earlier_ids.update(row_indices.get(label, ()))
    return notes


def _has_values(row: Floats) -> bool:
    # Testing the first value avoids a scan of most rows.
    return bool(row.size) and not (np.isnan(row[0]) and np.isnan(row).all())


def _get_common_scale(matrices: Mapping[str, FeatureMatrix]) -> str:
    scales = {matrix.scale for matrix in matrices.values()}
    if len(scales) > 1:
        details = ", ".join(f"{label} is {matrix.scale}" for label, matrix in matrices.items())
        raise DataError(
            f"its series are on different scales: {details}. Declare each series' `scale`, "
            "and give the cohort `convert_to: log2`."
        )
    return scales.pop()


def _align_feature_names(matrices: Mapping[str, FeatureMatrix]) -> dict[str, list[str]]:
    """Return each matrix's feature names, with one symbol per Entrez id: that of the first matrix.

    Platforms of different years use different symbols. A feature whose symbol is thereby assigned
    to another gene gets the suffix "|". A matrix without ids is matched by `match_feature_names`.
    """
    symbol_by_id: dict[str, str] = {}
    feature_names: dict[str, list[str]] = {}
    for label, matrix in matrices.items():
        entrez_ids = dict.fromkeys(matrix.features, "")
        entrez_ids.update(zip(matrix.features, matrix.entrez_ids, strict=False))
        renames = {
            name: symbol_by_id[entrez_id]
            for name, entrez_id in entrez_ids.items()
            if entrez_id in symbol_by_id
        }
        if feature_names and not matrix.entrez_ids:
            renames = match_feature_names(matrix.features, next(iter(feature_names.values())))
        reserved_names = set(renames.values())
        feature_names[label] = [
            renames.get(name, f"{name}|" if name in reserved_names else name) for name in entrez_ids
        ]
        for name, entrez_id in zip(feature_names[label], entrez_ids.values(), strict=True):
            if entrez_id:
                symbol_by_id.setdefault(entrez_id, name)
    return feature_names


def _intersect_features(feature_names: Mapping[str, list[str]]) -> tuple[list[str], list[str]]:
    """Return the features of all matrices in the order of the first, and notes on the others."""
    first_names, *other_names = feature_names.values()
    common = set(first_names).intersection(*other_names)
    if not common:
        details = "; ".join(
            f"{label} has {format_examples(names)}" for label, names in feature_names.items()
        )
        raise DataError(
            f"its series have no features in common: {details}. Pool them with `genes: symbols`."
        )
    notes = [
        f"{label}: {len(names) - len(common):,} of {len(names):,} features are not in every "
        "series, and were excluded."
        for label, names in feature_names.items()
        if len(names) > len(common)
    ]
    return [name for name in first_names if name in common], notes
