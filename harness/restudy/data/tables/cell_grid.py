"""The rectangular table that every file format is read into."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, override

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from restudy import limits
from restudy.core.cell_values import normalize_text
from restudy.data.feature_matrix import make_names_unique
from restudy.data.tables.number_parsing import (
    MissingCodes,
    count_character,
    detect_decimal_mark,
    parse_with_decimal_mark,
    resolve_decimal_mark,
)
from restudy.errors import DataError
from restudy.stats.arrays import Bools, Floats

CELL_SEPARATOR = "\x1f"
CELLS_PER_BATCH = 2**17
MAX_THREAD_COUNT = 4

type TableRole = Literal["features", "samples"]
"""Which table to read from a file that has both the values and the samples' characteristics."""


def validate_table_size(name: str, row_count: int, column_count: int) -> None:
    """Raise DataError if a table of this shape exceeds the limit on rows, columns or cells."""
    if (
        max(row_count, column_count) > limits.MAX_TABLE_LENGTH
        or row_count * column_count > limits.MAX_TABLE_CELLS
    ):
        raise DataError(
            f"{name} exceeds the limit for one table: {limits.MAX_TABLE_LENGTH:,} rows or "
            f"columns, and {limits.MAX_TABLE_CELLS:,} cells. It has about {row_count:,} rows or "
            f"more, and {column_count:,} columns. Save only the data that the study needs."
        )


def join_cells(cells: Iterable[str]) -> str:
    """Return `cells` joined by `CELL_SEPARATOR`, which is replaced within a cell."""
    return CELL_SEPARATOR.join([cell.replace(CELL_SEPARATOR, " ") for cell in cells])


@dataclass(frozen=True, eq=False)
class CellGrid(ABC):
    """The header and data rows of a table."""

    name: str
    header: list[str]
    """As written: names may be empty or repeated."""
    line_numbers: list[int]
    """For each data row, its one-based line number in the file."""
    delimiter: str
    """Empty unless the file is delimited text."""

    @abstractmethod
    def take_cells(self, row_indices: Sequence[int], column_indices: Sequence[int]) -> pa.Array:
        """Return the text of the cells at these rows and columns, flattened in row-major order."""

    def get_column(self, index: int) -> list[str]:
        """Return the normalized cells of the column at `index`."""
        if index not in self._columns:
            cells = self.take_cells(range(len(self.line_numbers)), [index])
            self._columns[index] = list(map(normalize_text, cells.to_pylist()))
        return self._columns[index].copy()

    @cached_property
    def _columns(self) -> dict[int, list[str]]:
        return {}

    def get_column_names(self) -> list[str]:
        """Return the header with unique names, and "column N" for an empty one."""
        return make_names_unique(
            name or f"column {index}" for index, name in enumerate(self.header, 1)
        )

    def parse_cells(
        self,
        row_indices: Sequence[int],
        column_indices: Sequence[int],
        decimal: str | None = None,
        missing: MissingCodes | None = None,
        order: Literal["C", "F"] = "C",
    ) -> tuple[Floats, Bools]:
        """Return the numbers, NaN where missing or invalid, and the mask of the invalid cells.

        Both have the shape (rows, columns) and the memory layout `order`. The text is converted
        in batches, so it is never copied whole. The decimal mark is detected if `decimal` is None.
        """
        missing = missing or MissingCodes()
        shape = len(row_indices), len(column_indices)
        values, is_invalid = np.empty(shape, order=order), np.zeros(shape, bool, order=order)
        if not values.size:
            return values, is_invalid
        batch_size = max(1, CELLS_PER_BATCH // len(self.header))
        batches = [slice(start, start + batch_size) for start in range(0, shape[0], batch_size)]
        column_array = np.asarray(column_indices)

        def take_batch(rows: slice) -> pa.Array:
            return self.take_cells(row_indices[rows], column_array)  # type: ignore[arg-type]

        mark = decimal or detect_decimal_mark(pc.utf8_trim_whitespace(take_batch(batches[0])))
        has_text = np.zeros(shape[1], dtype=bool)

        def parse_batch(rows: slice) -> tuple[Counter[str], Counter[str]]:
            """Fill `rows` of the result. Return the counts of missing codes, and of marks."""
            cells, batch_missing = take_batch(rows), MissingCodes(missing.codes)
            values[rows], is_batch_invalid = _parse_rows(
                cells, has_text.copy(), mark or ".", batch_missing
            )
            if is_batch_invalid.any():
                is_invalid[rows] = is_batch_invalid
                has_text[is_batch_invalid.any(axis=0)] = True
            mark_counts = Counter(
                {each: count_character(cells, each) for each in ("" if mark else ",.")}
            )
            return batch_missing.counts, mark_counts

        with ThreadPoolExecutor(min(pa.cpu_count(), MAX_THREAD_COUNT)) as executor:
            results = executor.map(parse_batch, batches)
            code_counts, mark_counts = (
                sum(each, Counter[str]()) for each in zip(*results, strict=True)
            )
        # If all numbers have a point, or none has, no reading other than the above is plausible.
        is_undecided = mark_counts[","] or (
            mark_counts["."]
            and (
                has_text.any()
                or mark_counts["."] != values.size - np.count_nonzero(np.isnan(values))
            )
        )
        if is_undecided and (
            resolve_decimal_mark(map(take_batch, batches), self.name, self.delimiter, shape[1])
            == ","
        ):
            return self.parse_cells(row_indices, column_indices, ",", missing, order)
        missing.counts += code_counts
        return values, is_invalid


def _parse_rows(
    cells: pa.Array, has_text: Bools, decimal: str, missing: MissingCodes
) -> tuple[Floats, Bools]:
    """Parse whole rows. The columns in `has_text` are set apart, as they prevent a plain cast."""
    shape = len(cells) // len(has_text), len(has_text)
    if not has_text.any():
        values, is_invalid = parse_with_decimal_mark(cells, decimal, missing)
    else:
        values, is_invalid = np.empty(len(cells)), np.empty(len(cells), dtype=bool)
        for mask in (np.tile(has_text, shape[0]), np.tile(~has_text, shape[0])):
            values[mask], is_invalid[mask] = parse_with_decimal_mark(
                cells.filter(mask), decimal, missing
            )
    return values.reshape(shape), is_invalid.reshape(shape)


@dataclass(frozen=True, eq=False)
class TextGrid(CellGrid):
    """A table of text. Rows are split on demand, so it needs no more memory than its file."""

    content: bytearray
    """UTF-8. As one allocation, unlike a string per row, it returns to the system when freed."""
    spans: list[tuple[int, int]]
    """Each row's start and end in `content`. Each of its cells ends with `CELL_SEPARATOR`."""

    @override
    def take_cells(self, row_indices: Sequence[int], column_indices: Sequence[int]) -> pa.Array:
        spans = [self.spans[index] for index in row_indices]
        if len(column_indices) == 1:
            cell = f"[^{CELL_SEPARATOR}]*+"
            pattern = f"(?:{cell}{CELL_SEPARATOR}){{{column_indices[0]}}}+({cell})"
            match_cell = re.compile(pattern.encode()).match
            matches = filter(None, (match_cell(self.content, *span) for span in spans))
            return pa.array([match[1].decode() for match in matches], pa.large_string())
        view = memoryview(self.content)
        content = b"".join([view[start:end] for start, end in spans])
        # An array of alternating cells and separators needs no copy, unlike Arrow's split.
        ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(CELL_SEPARATOR))
        offsets = np.zeros(2 * len(ends) + 1, dtype=np.int64)
        offsets[1::2], offsets[2::2] = ends, ends + 1
        tokens = pa.LargeStringArray.from_buffers(
            2 * len(ends), *map(pa.py_buffer, (offsets, content))
        )
        row_offsets = 2 * len(self.header) * np.arange(len(spans))[:, None]
        return tokens.take((row_offsets + 2 * np.asarray(column_indices, dtype=np.int64)).ravel())


@dataclass(frozen=True, eq=False)
class TypedGrid(CellGrid):
    """A table from a binary format, whose numbers are never converted through text."""

    numbers: Floats
    """Shape (rows, columns that are not in `text_columns`), NaN where missing."""
    text_columns: dict[int, list[str]]
    """The cells of the other columns, by index in the header."""

    def _get_number_indices(self, column_indices: Sequence[int]) -> list[int]:
        """Return the index in `numbers` of each numeric column in `column_indices`."""
        shifts = np.searchsorted(sorted(self.text_columns), column_indices)
        return list((np.asarray(column_indices, dtype=np.int64) - shifts).tolist())

    @override
    def take_cells(self, row_indices: Sequence[int], column_indices: Sequence[int]) -> pa.Array:
        cells = np.empty((len(row_indices), len(column_indices)), dtype=object)
        number_indices = self._get_number_indices(column_indices)
        for output_index, index in enumerate(column_indices):
            if index in self.text_columns:
                cells[:, output_index] = [self.text_columns[index][row] for row in row_indices]
            else:
                numbers = self.numbers[list(row_indices), number_indices[output_index]]
                cells[:, output_index] = list(map(format_number, numbers.tolist()))
        return pa.array(cells.ravel(), pa.large_string())

    @override
    def parse_cells(
        self,
        row_indices: Sequence[int],
        column_indices: Sequence[int],
        decimal: str | None = None,
        missing: MissingCodes | None = None,
        order: Literal["C", "F"] = "C",
    ) -> tuple[Floats, Bools]:
        missing = missing or MissingCodes()
        shape = len(row_indices), len(column_indices)
        values, is_invalid = np.empty(shape, order=order), np.zeros(shape, bool, order=order)
        is_text = np.isin(column_indices, list(self.text_columns))
        text_indices, other_indices = (
            np.asarray(column_indices, dtype=np.int64)[mask].tolist()
            for mask in (is_text, ~is_text)
        )
        number_indices = np.asarray(self._get_number_indices(other_indices), dtype=np.int64)
        batch_size = max(1, CELLS_PER_BATCH // len(self.header))
        for start in range(0, shape[0], batch_size):
            batch = self.numbers[np.ix_(row_indices[start : start + batch_size], number_indices)]
            values[start : start + batch_size, ~is_text] = missing.mask_numbers(batch)
        values[:, is_text], is_invalid[:, is_text] = super().parse_cells(
            row_indices, text_indices, decimal, missing
        )
        return values, is_invalid


def format_number(number: float) -> str:
    """Return the shortest text that gives `number` again: 7 for 7.0, and "" for NaN."""
    return "" if np.isnan(number) else repr(number).removesuffix(".0")
