"""Loads the features of a `table` cohort, from one file or from named groups."""

from dataclasses import replace

import numpy as np

from restudy.core.cell_values import describe_missing_cells, is_missing, replace_missing_numbers
from restudy.data.download.file_locator import FileLocator, LocatedFile
from restudy.data.feature_matrix import (
    FeatureMatrix,
    SampleListing,
    find_repeated_names,
    format_examples,
)
from restudy.data.tables.feature_table import FeatureTableRequest
from restudy.data.tables.matrix_loader import MatrixLoader
from restudy.data.tables.outcome_columns import find_source_keys
from restudy.data.tables.sample_columns import SampleColumns, resolve_column_name
from restudy.data.tables.sample_table import all_contain_letters
from restudy.errors import DataError, SpecError
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.spec.schema.file_specs import FeatureGroup, TableFile, TableSpec


def locate_table(file: TableFile, table: TableSpec, locator: FileLocator) -> LocatedFile:
    """Find or download `file`, with the download instructions of `table` in any error."""
    return locator.locate_spec_file(file.file, file.url, table)


def load_table_values(
    table: TableSpec,
    spec: CohortSpec,
    listing: SampleListing,
    columns: SampleColumns,
    loader: MatrixLoader,
) -> FeatureMatrix:
    """Return the features of `table`. Those of a group are named GROUP:FEATURE.

    `listing` has all samples of the sample table, and `columns` those that the rules selected.
    """

    def load_file(file: TableFile, included_features: tuple[str, ...] = ()) -> FeatureMatrix:
        located_file = locate_table(file, table, loader.locator)
        request = FeatureTableRequest(
            _build_sample_id_mappings(listing),
            file,
            spec.missing,
            included_features,
            _list_non_feature_columns(spec),
        )
        return loader.load_table(located_file, request, spec, spec.genes)

    if table.features:
        return _replace_feature_codes(load_file(table.features), spec, columns)
    matrices = []
    for name, group in table.groups.items():
        file_matrices = [load_file(group.features, group.columns)] if group.features else []
        for matrix in (*file_matrices, *_encode_columns(group, columns)):
            matrices.append(
                replace(matrix, features=[f"{name}:{feature}" for feature in matrix.features])
            )
    return _replace_feature_codes(_join_matrices(matrices, list(columns.ids)), spec, columns)


def _replace_feature_codes(
    matrix: FeatureMatrix, spec: CohortSpec, columns: SampleColumns
) -> FeatureMatrix:
    """Apply those entries of `spec.missing_by_column` that name a feature."""
    entries = [
        (name, codes)
        for name, codes in spec.missing_by_column
        if name in matrix.features or name not in columns
    ]
    if not entries:
        return matrix
    values, notes = matrix.values.copy(), list(matrix.notes)
    for name, codes in entries:
        feature = resolve_column_name(name, [*matrix.features, *columns], "missing")
        if spec.convert_to or spec.genes:
            raise SpecError(
                f"`missing` cannot name the feature '{feature}' together with `convert_to` or "
                "`genes`, which change its values first. List the code without a name."
            )
        counts = replace_missing_numbers(values[:, matrix.features.index(feature)], codes)
        notes += describe_missing_cells(f"the feature '{feature}'", counts)
        if unmatched := [code for code in codes if code not in counts]:
            notes.append(f"`missing`: no sample has {format_examples(unmatched)} in '{feature}'.")
    return replace(matrix, values=values, notes=notes)


def _build_sample_id_mappings(listing: SampleListing) -> list[dict[str, str]]:
    """Return a mapping to sample ids from the ids, and from each column of distinct names."""
    mappings = [dict(zip(listing.ids, listing.ids, strict=True))]
    for cells in listing.columns.values():
        names = [cell for cell in cells if not is_missing(cell)]
        if len(set(names)) == len(cells) and all_contain_letters(names) and cells != listing.ids:
            mappings.append(dict(zip(cells, listing.ids, strict=True)))
    return mappings


def _list_non_feature_columns(spec: CohortSpec) -> list[str]:
    """Return the outcome and patient columns, and those they were renamed or derived from."""
    names = [spec.patient.column] if spec.patient else []
    if spec.outcome:
        names += filter(None, [spec.outcome.column, spec.outcome.time])
    return sorted(find_source_keys(spec, names))


def _encode_columns(group: FeatureGroup, columns: SampleColumns) -> list[FeatureMatrix]:
    """Return a matrix for each numeric and each one-hot characteristic of `group`."""
    ids = list(columns.ids)
    matrices = [
        FeatureMatrix(columns.parse_numeric_column(name, "columns")[:, None], ids, [name])
        for name in (() if group.features else group.columns)
    ]
    for name in group.one_hot:
        cells, levels = (
            columns.get_column(name, "one_hot"),
            columns.get_distinct_values(name, "one_hot"),
        )
        values = (cells[:, None] == np.array(levels, dtype=object)).astype(float)
        values[cells == ""] = np.nan
        matrices.append(FeatureMatrix(values, ids, [f"{name}={level}" for level in levels]))
    return matrices


def _join_matrices(matrices: list[FeatureMatrix], ids: list[str]) -> FeatureMatrix:
    """Concatenate the features of `matrices`, for those `ids` that all of them contain."""
    row_indices = [
        {sample_id: index for index, sample_id in enumerate(matrix.sample_ids)}
        for matrix in matrices
    ]
    ids = [
        sample_id
        for sample_id in ids
        if all(sample_id in index_by_id for index_by_id in row_indices)
    ]
    arrays = [
        matrix.values[[index_by_id[sample_id] for sample_id in ids]]
        for matrix, index_by_id in zip(matrices, row_indices, strict=True)
    ]
    features = [feature for matrix in matrices for feature in matrix.features]
    if duplicates := find_repeated_names(features):
        raise DataError(f"`groups` names {format_examples(duplicates)} twice. Keep one of each.")
    scales = {matrix.scale for matrix in matrices}
    notes = [note for matrix in matrices for note in matrix.notes]
    scale = scales.pop() if len(scales) == 1 else "unknown"
    return FeatureMatrix(np.hstack(arrays), ids, features, scale, notes=notes)
