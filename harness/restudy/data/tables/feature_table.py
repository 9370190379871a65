"""Reads a table of measurements in either orientation, and matches it to sample ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from restudy.core.cell_values import describe_missing_cells
from restudy.data.feature_matrix import (
    FeatureMatrix,
    find_repeated_names,
    format_examples,
)
from restudy.data.genes.gene_index import ENSEMBL_ID_PATTERN
from restudy.data.joins.label_join import resolve_table_labels
from restudy.data.non_features import GENERATED_HEADER, ROW_NUMBER_HEADER, find_non_features
from restudy.data.tables.cell_grid import CellGrid
from restudy.data.tables.number_parsing import MissingCodes
from restudy.data.tables.sample_columns import resolve_column_name
from restudy.data.tables.sample_matching import has_samples_in_columns, match_sample_ids
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout
from restudy.stats.arrays import Bools, Floats

MAX_ID_CANDIDATES = 8
ENTREZ_HEADERS = ("geneid", "entrez", "entrezid", "entrezgeneid", "entrezgene")
FEATURE_HEADERS = ("gene", "id", "idref", "probe", "probeid", "feature", "featureid")
DECORATED_NUMBER = re.compile(r"[(<>≤≥]?\s*[-+]?\d+([.,]\d+)?\s*[)%-]?|\(?[-+\d.e]+\d[ij]\)?")
ROW_NUMBER_WEIGHT = 0.8
"""Row numbers match numeric sample ids by coincidence, so a named column takes precedence."""


@dataclass(frozen=True)
class FeatureTableRequest:
    """The samples and features to read from a table. It is part of the cache key."""

    sample_id_mappings: Sequence[Mapping[str, str]]
    """The candidate naming schemes, each from a name in the table to a sample id."""
    layout: TableLayout
    missing_codes: Sequence[str] = ()
    included_features: Sequence[str] = ()
    """The features to read; by default all."""
    excluded_features: Sequence[str] = ()
    """Columns, such as the outcome, that are never features."""
    use_stable_ids: bool = False
    """Name genes by an Ensembl or Entrez column, if there is one."""


def read_feature_table(grid: CellGrid, request: FeatureTableRequest) -> FeatureMatrix:
    """Return the values of the requested samples, which may be the rows or columns of `grid`."""
    expected_ids = request.sample_id_mappings[0]
    mappings, join_notes = resolve_table_labels(
        grid, request.sample_id_mappings, request.layout.sample_pattern
    )
    request = replace(request, sample_id_mappings=mappings)
    ids_by_column = match_sample_ids(grid.header, request.sample_id_mappings)
    id_column_index, ids_by_row = _find_sample_id_column(grid, ids_by_column, request)
    if not ids_by_column and not ids_by_row:
        raise DataError(
            f"{grid.name} names none of the samples. Expected ids such as "
            f"{format_examples(expected_ids)} in its header or in a column; its header has "
            f"{format_examples(grid.header)} and its first column "
            f"{format_examples(grid.get_column(0))}. "
            "Make the ids agree, or name the column that contains them with `id_column` "
            "(for a supplement, `samples_by`)."
        )
    missing = MissingCodes(request.missing_codes)
    if has_samples_in_columns(grid, ids_by_column, ids_by_row, len(expected_ids)):
        matrix = _read_sample_columns(grid, ids_by_column, request, missing)
    else:
        matrix = _read_sample_rows(grid, id_column_index, ids_by_row, request, missing)
    matrix = _finalize_matrix(grid.name, replace(matrix, notes=[*join_notes, *matrix.notes]))
    return replace(
        matrix, notes=[*matrix.notes, *describe_missing_cells(grid.name, missing.counts)]
    )


def _find_sample_id_column(
    grid: CellGrid, ids_by_column: Mapping[int, str], request: FeatureTableRequest
) -> tuple[int, dict[int, str]]:
    """Return the index of the first column that matches the most samples, and its ids by row."""
    if request.layout.id_column:
        candidate_indices = [_get_id_column_index(grid, request.layout.id_column)]
    else:
        candidate_indices = list(range(min(len(grid.header), MAX_ID_CANDIDATES)))
    matches = {
        index: match_sample_ids(grid.get_column(index), request.sample_id_mappings)
        for index in candidate_indices
        if index not in ids_by_column
    }

    def score_column(index: int) -> float:
        weight = ROW_NUMBER_WEIGHT if is_row_number_column(grid, index) else 1
        return len(set(matches[index].values())) * weight

    best_index = max(matches, key=score_column, default=0)
    return best_index, matches.get(best_index, {})


def _get_id_column_index(grid: CellGrid, id_column: str) -> int:
    return grid.get_column_names().index(
        resolve_column_name(id_column, grid.get_column_names(), "id_column")
    )


def _read_sample_columns(
    grid: CellGrid,
    ids_by_column: dict[int, str],
    request: FeatureTableRequest,
    missing: MissingCodes,
) -> FeatureMatrix:
    """Read a table that has one column per sample and one row per feature."""
    other_indices = [index for index in range(len(grid.header)) if index not in ids_by_column]
    if not other_indices:
        raise DataError(f"{grid.name} has a column for each sample, and none to name its rows.")
    name_index = _find_feature_name_column(grid, other_indices, request)
    names = grid.get_column(name_index)
    row_indices, column_indices = (
        _select_features(dict(enumerate(names)), request),
        list(ids_by_column),
    )
    features = [names[index] or f"line {grid.line_numbers[index]}" for index in row_indices]
    values, is_invalid = grid.parse_cells(
        row_indices, column_indices, request.layout.decimal, missing, order="F"
    )
    is_feature, notes = _find_features(features, values.T, request)
    if ignored_names := [
        grid.header[index] for index in other_indices if index != name_index and grid.header[index]
    ]:
        notes.append(
            f"Columns that name no listed sample were excluded: {format_examples(ignored_names)}."
        )
    _validate_cells(grid, row_indices, column_indices, is_invalid & is_feature[:, None])
    is_empty = np.isnan(values).all(axis=1) & is_feature
    if empty_names := [names[index] for index in compress(row_indices, is_empty)]:
        notes.append(f"Rows with no values were excluded: {format_examples(empty_names)}.")
    is_feature &= ~is_empty
    return FeatureMatrix(
        _compress_columns(values.T, is_feature),
        list(ids_by_column.values()),
        list(compress(features, is_feature)),
        notes=notes,
    )


def _find_feature_name_column(
    grid: CellGrid, candidate_indices: list[int], request: FeatureTableRequest
) -> int:
    if request.layout.id_column:
        return _get_id_column_index(grid, request.layout.id_column)
    if request.use_stable_ids:
        for index in candidate_indices:
            if _contains_stable_ids(grid, index):
                return index
    filled_indices = (index for index in candidate_indices if any(grid.get_column(index)))
    first_index = next(filled_indices, candidate_indices[0])
    is_distinct = _is_mostly_distinct(grid.get_column(first_index))
    if is_distinct and not is_row_number_column(grid, first_index):
        return first_index
    # The candidates include the columns of unlisted samples, whose values are not names.
    for index in filled_indices:
        if _is_mostly_distinct(grid.get_column(index)) and _contains_names(grid, index):
            return index
    return first_index


def _contains_stable_ids(grid: CellGrid, index: int) -> bool:
    is_ensembl_id = [bool(ENSEMBL_ID_PATTERN.fullmatch(cell)) for cell in grid.get_column(index)]
    is_mostly_ensembl = sum(is_ensembl_id) > len(is_ensembl_id) / 2
    return is_mostly_ensembl or to_header_key(grid.header[index]) in ENTREZ_HEADERS


def to_header_key(header: str) -> str:
    """Return only the letters of `header`, in lower case."""
    return "".join(filter(str.isalpha, header.lower()))


def _is_mostly_distinct(cells: list[str]) -> bool:
    return len(set(cells)) > len(cells) / 2


def _contains_names(grid: CellGrid, index: int) -> bool:
    header = to_header_key(grid.header[index])
    has_letters = [bool(re.search(r"[^\W\deE]", cell)) for cell in grid.get_column(index)]
    return header in (*ENTREZ_HEADERS, *FEATURE_HEADERS) or sum(has_letters) > len(has_letters) / 2


def is_row_number_column(grid: CellGrid, index: int) -> bool:
    """Return whether the column at `index` has the row numbers that pandas and R write."""
    name = grid.header[index]
    is_generated = GENERATED_HEADER.fullmatch(name) or name.lower() in ("x", "index")
    if index > 1 or not (is_generated or ROW_NUMBER_HEADER.fullmatch(name)):
        return False
    cells = grid.get_column(index)
    if is_generated:
        return all(cell.isdecimal() for cell in cells)
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


def _read_sample_rows(
    grid: CellGrid,
    id_column_index: int,
    ids_by_row: dict[int, str],
    request: FeatureTableRequest,
    missing: MissingCodes,
) -> FeatureMatrix:
    """Read a table that has one row per sample and one column per feature."""
    names = {index: name for index, name in enumerate(grid.header) if index != id_column_index}
    column_indices = _select_features(names, request)
    values, is_invalid = grid.parse_cells(
        list(ids_by_row), column_indices, request.layout.decimal, missing
    )
    is_candidate, notes = _find_features(
        [names[index] for index in column_indices], values, request
    )
    is_feature = is_candidate & (~np.isnan(values).all(axis=0) | bool(request.included_features))
    for candidate_index in np.flatnonzero(is_candidate & ~is_feature & is_invalid.any(axis=0)):
        # (1.5) or 12% is a number in another notation: an error, not an annotation.
        cells = grid.get_column(column_indices[candidate_index])
        is_feature[candidate_index] = any(
            DECORATED_NUMBER.fullmatch(cells[row_index]) for row_index in ids_by_row
        )
    if ignored_names := [
        names[index]
        for index in compress(column_indices, is_candidate & ~is_feature)
        if names[index]
    ]:
        notes.append(f"Columns with no numbers were excluded: {format_examples(ignored_names)}.")
    _validate_cells(grid, list(ids_by_row), column_indices, is_invalid & is_feature)
    if unmatched_ids := [
        cell
        for row_index, cell in enumerate(grid.get_column(id_column_index))
        if row_index not in ids_by_row
    ]:
        notes.append(
            f"Rows that name no listed sample were excluded: {format_examples(unmatched_ids)}."
        )
    features = [
        names[index] or f"column {index + 1}" for index in compress(column_indices, is_feature)
    ]
    return FeatureMatrix(
        _compress_columns(values, is_feature), list(ids_by_row.values()), features, notes=notes
    )


def _select_features(names: dict[int, str], request: FeatureTableRequest) -> list[int]:
    """Return the keys of the `names` that `request` includes; by default all."""
    included_names = {
        resolve_column_name(name, names.values(), "columns") for name in request.included_features
    }
    return [index for index, name in names.items() if name in included_names or not included_names]


def _find_features(
    names: list[str], values: Floats, request: FeatureTableRequest
) -> tuple[Bools, list[str]]:
    """Return the mask of the features, and notes. What the spec lists is always a feature."""
    if request.included_features:
        return np.ones(len(names), dtype=bool), []
    is_excluded, notes = find_non_features(names, values, request.excluded_features)
    return ~is_excluded, notes


def _compress_columns(values: Floats, mask: Bools) -> Floats:
    """Return `values[:, mask]` in the memory of `values`, which is C-contiguous and overwritten."""
    if mask.all():
        return values
    shape = len(values), int(mask.sum())
    output = values.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
    for index, row in enumerate(values):
        output[index] = row[mask]
    return output


def _validate_cells(
    grid: CellGrid, row_indices: list[int], column_indices: list[int], is_invalid: Bools
) -> None:
    """Raise DataError for the first true element of `is_invalid`, of shape (rows, columns)."""
    if not is_invalid.any():
        return
    row, column = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
    row_index, column_index = row_indices[row], column_indices[column]
    cell = grid.take_cells([row_index], [column_index])[0].as_py()
    raise DataError(
        f"{grid.name}, line {grid.line_numbers[row_index]}, column "
        f"'{grid.get_column_names()[column_index]}': expected a number, got '{cell[:60]}'. "
        "Correct it, or list that code under `missing`."
    )


def _finalize_matrix(name: str, matrix: FeatureMatrix) -> FeatureMatrix:
    if duplicates := find_repeated_names(matrix.sample_ids):
        raise DataError(
            f"{name} has values twice for {format_examples(duplicates)}. Keep one of each."
        )
    if not matrix.features:
        raise DataError(f"{name} names the samples, but has no numbers for them.")
    return replace(matrix, notes=[f"{name}: {note}" for note in matrix.notes])
