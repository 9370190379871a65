"""Reads a tar archive with one table per sample, such as GEO's RAW.tar."""

import posixpath
import re
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from restudy.core.cell_values import MISSING_CODES, to_comparison_key
from restudy.data.feature_matrix import (
    FeatureMatrix,
    find_repeated_names,
    format_examples,
    make_names_unique,
)
from restudy.data.file_content import read_file_prefix, validate_file_size
from restudy.data.formats.table_reader import read_cell_grid
from restudy.data.joins.label_join import join_labels
from restudy.data.tables.feature_table import FeatureTableRequest, read_feature_table
from restudy.data.tables.sample_columns import resolve_column_name
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

TABLE_NAME_PATTERN = re.compile(
    r"(?i)\.(txt|tsv|csv|tab|tabular|xlsx?|counts?|results|sf|out|fpkm_tracking)(\.gz)?$"
)
"""Matches the name of a file that may be a table of values."""
_UNITLESS_HEADER_PATTERN = r"value|(avg[ ._])?signal"
VALUE_HEADER_PATTERNS = (
    r"(raw|read|expected|est)?[ ._]?counts?|numreads|unstranded|.*\.[bs]am",
    _UNITLESS_HEADER_PATTERN,
    r"tpm",
    r"[fr]pkm",
)
"""In order of preference, the headers of the column that is read from a sample's file."""
_NUMBER_PATTERN = re.compile(r"(?i)[-+]?(\d[\d.,]*(e[-+]?\d+)?|inf(inity)?)")
_ID_HEADER_PATTERN = re.compile(r"(?i)(gene|probe|feature)?[ ._]?(id|name|symbol)?|id_ref")


class _SampleFile(NamedTuple):
    id_header: str
    value_header: str
    features: pa.Array
    cells: pa.Array


def is_tar_archive(path: Path) -> bool:
    """Return whether the file, gzipped or not, has the magic number of a tar archive."""
    return read_file_prefix(path)[257:262] == b"ustar"


def read_sample_archive(path: Path, request: FeatureTableRequest) -> FeatureMatrix:
    """Return the values in the archive's tables, each joined to a sample by its file name.

    A feature that a sample's file lacks is NaN.
    """
    with tempfile.TemporaryDirectory(prefix="restudy-") as directory:
        try:
            sample_files, notes = _read_sample_files(path, request, Path(directory))
        except (tarfile.TarError, EOFError, OSError) as error:
            raise DataError(f"{path} cannot be read ({error}). Download it again.") from error
        # As one table, the values pass the same checks and exclusions as any other.
        merged_path = Path(directory, path.name)
        notes += _write_merged_table(merged_path, sample_files)
        ids = {sample_id: sample_id for sample_id in sample_files}
        layout = TableLayout(decimal=request.layout.decimal, skip_rows=0)
        merged_request = replace(request, sample_id_mappings=[ids], layout=layout)
        matrix = read_feature_table(read_cell_grid(merged_path, layout), merged_request)
    return replace(matrix, notes=[*(f"{path.name}: {note}" for note in notes), *matrix.notes])


def _read_sample_files(
    path: Path, request: FeatureTableRequest, directory: Path
) -> tuple[dict[str, _SampleFile], list[str]]:
    """Return each sample's file by sample id, and notes. Files are extracted to `directory`."""
    with tarfile.open(path) as archive:
        files = [member for member in archive if member.isfile()]
        members = [
            member
            for member in files
            if TABLE_NAME_PATTERN.search(member.name)
            and not posixpath.basename(member.name).startswith(".")
        ]
        validate_file_size(sum(member.size for member in members), path.name, path.stat().st_size)
        names = [member.name for member in members]
        mappings, pattern = request.sample_id_mappings, request.layout.sample_pattern
        ids_by_index = join_labels(path.name, names, mappings, pattern).ids_by_index
        if not ids_by_index:
            raise DataError(
                f"{path.name} has no tables that are named for the samples, such as "
                f"{format_examples(mappings[0])}. It contains "
                f"{format_examples(member.name for member in members or files) or 'no files'}. "
                "Name a file with processed values, or correct `sample_pattern`."
            )
        if repeated_ids := find_repeated_names(ids_by_index.values()):
            raise DataError(
                f"{path.name} has two files for {format_examples(repeated_ids)}. Keep one of each."
            )
        sample_files = {}
        for index, sample_id in ids_by_index.items():
            member_path = directory / re.sub(r"[^\w.-]", "_", posixpath.basename(names[index]))
            with member_path.open("wb") as file:
                shutil.copyfileobj(archive.extractfile(members[index]), file)  # type: ignore[arg-type]
            sample_files[sample_id] = _read_sample_file(member_path, request.layout)
            member_path.unlink()
    _validate_single_unit(path.name, _list_value_headers(sample_files))
    notes = [
        f"{len(sample_files):,} files were joined by name, such as '{names[min(ids_by_index)]}'. "
        f"Their values are those of {format_examples(_list_value_headers(sample_files))}."
    ]
    if unmatched := [name for index, name in enumerate(names) if index not in ids_by_index]:
        notes.append(f"{len(unmatched):,} tables were not joined: {format_examples(unmatched)}.")
    return sample_files, notes


def _list_value_headers(sample_files: Mapping[str, _SampleFile]) -> list[str]:
    return list(dict.fromkeys(file.value_header for file in sample_files.values()))


def _validate_single_unit(archive_name: str, value_headers: list[str]) -> None:
    """Raise DataError if the files' `value_headers` name different units, such as TPM and FPKM."""
    header_by_unit = {
        pattern: header
        for header in value_headers
        for pattern in VALUE_HEADER_PATTERNS
        if pattern != _UNITLESS_HEADER_PATTERN and re.fullmatch(pattern, header, re.IGNORECASE)
    }
    if len(header_by_unit) > 1:
        raise DataError(
            f"{archive_name}: expected one unit in all files, got the columns "
            f"{format_examples(header_by_unit.values())}. Name a column that every file has with "
            "`value_column`, or select files with `sample_pattern`."
        )


def _read_sample_file(path: Path, layout: TableLayout) -> _SampleFile:
    """Return the feature names and value cells of one sample, whose file may have no header."""
    grid = read_cell_grid(path, layout)
    if len(grid.header) < 2:
        raise DataError(f"{path.name}: expected a column of ids and one of values, got one column.")
    has_header = _is_header(grid.header)
    numbered_names = [f"column {number}" for number in range(1, len(grid.header) + 1)]
    names = grid.get_column_names() if has_header else numbered_names
    id_name = resolve_column_name(layout.id_column or names[0], names, "id_column")
    # A separator at the end of each line adds a column without cells.
    is_padded = not grid.header[-1] and not any(grid.get_column(len(names) - 1))
    value_names = [name for name in names[: len(names) - is_padded] if name != id_name]
    value_name = _choose_value_column(path.name, value_names, layout)

    def read_column(name: str) -> pa.Array:
        index = names.index(name)
        cells = grid.take_cells(range(len(grid.line_numbers)), [index]).cast(pa.string())
        return cells if has_header else pa.concat_arrays([pa.array([grid.header[index]]), cells])

    return _SampleFile(id_name, value_name, read_column(id_name), read_column(value_name))


def _is_header(first_row: list[str]) -> bool:
    """Return whether a file's first row names the columns, and is not a feature with its values."""
    id_cell, *cells = first_row
    last_cell = next(filter(None, reversed(cells)), "")
    is_value = _NUMBER_PATTERN.fullmatch(last_cell) or to_comparison_key(last_cell) in MISSING_CODES
    return bool(_ID_HEADER_PATTERN.fullmatch(id_cell)) or not is_value


def _choose_value_column(file_name: str, names: list[str], layout: TableLayout) -> str:
    if layout.value_column:
        return resolve_column_name(layout.value_column, names, "value_column")
    for pattern in (*VALUE_HEADER_PATTERNS, ".*"):
        matches = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        if len(matches) == 1:
            return matches[0]
    raise DataError(
        f"{file_name}: expected one column of values, got {format_examples(names, 10)}. "
        "Name one with `value_column`."
    )


def _write_merged_table(path: Path, sample_files: Mapping[str, _SampleFile]) -> list[str]:
    """Write a table with a column per sample, and return a note if the files' features differ."""
    first_file = next(iter(sample_files.values()))
    features, notes = first_file.features, []
    columns = [file.cells for file in sample_files.values()]
    if not all(file.features.equals(features) for file in sample_files.values()):
        # Numbering aligns the repeats of a name by their order.
        names_by_key: dict[str, str] = {}
        keys_by_file = []
        for file in sample_files.values():
            names = file.features.to_pylist()
            keys = make_names_unique(names)
            names_by_key.update(zip(keys, names, strict=True))
            keys_by_file.append(pa.array(keys))
        features, all_keys = pa.array(list(names_by_key.values())), pa.array(list(names_by_key))
        columns = [
            cells.take(pc.index_in(all_keys, file_keys))
            for cells, file_keys in zip(columns, keys_by_file, strict=True)
        ]
        if missing_count := sum(column.null_count for column in columns):
            notes.append(f"The files differ in features: {missing_count:,} values are missing.")
    table = pa.table([features, *columns], names=[first_file.id_header, *sample_files])
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(delimiter="\t"))
    return notes
