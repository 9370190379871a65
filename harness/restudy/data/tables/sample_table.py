"""Reads a local table of samples: its id column and its characteristics."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from restudy.core.cell_values import normalize_text
from restudy.data.download.file_locator import LocatedFile
from restudy.data.feature_matrix import (
    SampleListing,
    find_repeated_names,
    format_examples,
)
from restudy.data.formats.table_reader import read_cell_grid
from restudy.data.tables.cell_grid import CellGrid
from restudy.data.tables.feature_table import is_row_number_column, to_header_key
from restudy.data.tables.number_parsing import (
    AmbiguousDecimalMarkError,
    detect_decimal_mark,
    parse_numbers,
)
from restudy.data.tables.sample_columns import (
    join_cell_values,
    resolve_column_name,
)
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

ID_HEADERS = ("sample", "sampleid", "samplename", "geoaccession", "id")
ID_WORDS = re.compile(r"(?i:(\b|_)id(\b|_)|sample|patient|subject|barcode|array)|[a-z]I[Dd]\b")
MAX_CATEGORICAL_FRACTION = 0.7
"""A first column with at most this fraction of distinct values is categorical, not ids."""


def read_sample_table(file: LocatedFile, layout: TableLayout) -> SampleListing:
    """Return the samples in `file`, with numbers rewritten to use a decimal point."""
    grid = read_cell_grid(file.path, layout, "samples")
    width = len(grid.header)
    all_cells = grid.take_cells(range(len(grid.line_numbers)), range(width))
    texts = list(map(normalize_text, all_cells.to_pylist()))
    columns = {name: texts[index::width] for index, name in enumerate(grid.get_column_names())}
    id_column = _find_id_column(grid, columns, layout)
    row_indices, notes = _find_sample_rows(grid, columns, id_column)
    ids = [columns[id_column][index] for index in row_indices]
    duplicates = find_repeated_names(ids)
    if duplicates and not (layout.id_column or ID_WORDS.search(id_column)):
        raise DataError(
            f"{grid.name} should list each sample once, and '{id_column}' repeats "
            f"{format_examples(duplicates)}. "
            "Remove the duplicates, or name the ids with `id_column`."
        )
    file_mark = detect_decimal_mark(pc.utf8_trim_whitespace(all_cells))
    if file_mark == "," and grid.delimiter in (",", ""):
        file_mark = None  # These formats use decimal points, so 1,2 is more likely a list.
    sample_columns = {}
    for (name, cells), header in zip(columns.items(), grid.header, strict=True):
        if name == id_column:
            sample_columns[name] = ids
        elif header or any(cells):
            sample_cells = [cells[index] for index in row_indices]
            sample_columns[name] = _normalize_numbers(sample_cells, grid, layout, file_mark)
    if duplicates:
        sample_columns = {name: _merge_rows(ids, cells) for name, cells in sample_columns.items()}
        ids = sample_columns[id_column]
        notes.append(
            f"{grid.name}: rows with the same '{id_column}' were merged into one sample: "
            f"{format_examples(duplicates)}."
        )
    return SampleListing(
        grid.name, ids, sample_columns, [file.record], notes, id_prefix=f"{file.record.path}:"
    )


def _merge_rows(ids: list[str], cells: list[str]) -> list[str]:
    """Return one cell for each distinct id. Where its rows disagree, reading it is an error."""
    cells_by_id: dict[str, list[str]] = {}
    for sample_id, cell in zip(ids, cells, strict=True):
        cells_by_id.setdefault(sample_id, []).append(cell)
    return list(map(join_cell_values, cells_by_id.values()))


def _find_sample_rows(
    grid: CellGrid, columns: dict[str, list[str]], id_column: str
) -> tuple[list[int], list[str]]:
    """Return the indices of the rows that are samples, and a note for each other row."""
    row_indices, notes = [], []
    for row_index, cells in enumerate(zip(*columns.values(), strict=True)):
        sample_id = columns[id_column][row_index]
        location = f"{grid.name}: line {grid.line_numbers[row_index]}"
        if not sample_id:
            notes.append(f"{location} has no id, and was excluded.")
        elif sum(map(bool, cells)) == 1 and len(cells) > 2 and " " in sample_id:
            notes.append(f"{location} was read as a comment.")
        else:
            row_indices.append(row_index)
    return row_indices, notes


def _find_id_column(grid: CellGrid, columns: dict[str, list[str]], layout: TableLayout) -> str:
    """Return the declared id column, or else one in `ID_HEADERS`, or else usually the first."""
    if layout.id_column:
        return resolve_column_name(layout.id_column, columns, "id_column")
    filled_names = [name for name, cells in columns.items() if any(cells)]
    unique_names = [
        name for name in filled_names if not find_repeated_names(filter(None, columns[name]))
    ]
    for name in unique_names:
        if to_header_key(name) in ID_HEADERS:
            return name
    first_name = filled_names[0]
    first_cells = list(filter(None, columns[first_name]))
    candidates = [
        name
        for name in unique_names
        if name != first_name and sum(map(bool, columns[name])) >= len(first_cells)
    ]
    id_like_names = [name for name in candidates if ID_WORDS.search(name)]
    if is_row_number_column(grid, list(columns).index(first_name)):
        is_second_a_candidate = bool(candidates) and candidates[0] == filled_names[1]
        if is_second_a_candidate and all_contain_letters(columns[candidates[0]]):
            return candidates[0]
        numeric_names = (name for name in id_like_names if not all_contain_letters(columns[name]))
        alternative = next(numeric_names, first_name)
        return _choose_numeric_id_column(grid.name, columns, first_name, alternative)
    is_categorical = len(set(first_cells)) <= MAX_CATEGORICAL_FRACTION * len(first_cells)
    return id_like_names[0] if is_categorical and id_like_names else first_name


def _choose_numeric_id_column(
    file_name: str, columns: dict[str, list[str]], index_column: str, named_column: str
) -> str:
    """Return `named_column` if `index_column` has consecutive row numbers, or else the latter.

    Raises DataError if both could be the ids: the wrong one would give samples each other's values.
    """
    numbers = list(map(int, columns[index_column]))
    if numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        return named_column
    if columns[index_column] != columns[named_column] and set(columns[index_column]) & set(
        columns[named_column]
    ):
        raise DataError(
            f"{file_name}: either '{index_column}' or '{named_column}' may contain the ids. "
            "Specify which with `id_column`."
        )
    return index_column


def all_contain_letters(cells: list[str]) -> bool:
    """Return whether every cell contains a letter."""
    return all(any(map(str.isalpha, cell)) for cell in cells)


def _normalize_numbers(
    cells: list[str], grid: CellGrid, layout: TableLayout, file_mark: str | None
) -> list[str]:
    """Rewrite 47,5 as 47.5 if the column is numeric. `file_mark` is the file's decimal mark."""
    numeric_cells = [cell for cell in cells if any(map(str.isdigit, cell))]
    characters = set("".join(numeric_cells))
    points_may_group = "," in (layout.decimal, file_mark) or grid.delimiter == ";"
    if not characters & set(", ." if points_may_group else ", "):
        return cells
    column = pa.array(numeric_cells)
    decimal = layout.decimal or detect_decimal_mark(column) or file_mark
    if decimal == "." and not characters & set(", "):
        return cells
    try:
        numbers, is_invalid = parse_numbers(column, grid.name, grid.delimiter, decimal)
    except AmbiguousDecimalMarkError:
        if any("," in cell for cell in numeric_cells):
            return cells  # This is an error only if a setting parses the column.
        raise
    if is_invalid.any():
        return cells
    replacements = {
        cell: f"{number:.15g}" for cell, number in zip(numeric_cells, numbers, strict=True)
    }
    return [replacements.get(cell, cell) for cell in cells]
