"""Finds the header among rows of text, and aligns the data rows with it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

import numpy as np

from restudy.core.cell_values import is_missing, normalize_text, to_comparison_key
from restudy.data.feature_matrix import find_repeated_names
from restudy.data.tables.cell_grid import CELL_SEPARATOR, TextGrid, validate_table_size
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout

SAMPLED_ROW_COUNT = 50
MAX_SAMPLED_CELLS = 2**17
"""Fewer rows of a wide table are sampled, but at least `MIN_SAMPLED_ROW_COUNT`."""
MIN_SAMPLED_ROW_COUNT = 8
ROW_NAME_HEADER = re.compile(
    r"(?i:(\b|_)ids?(\b|_)|sample|patient|subject|case|barcode|array|gene|symbol|probe|name"
    r"|feature|accession|ensembl|entrez|transcript)|[a-z]I[Dd]\b"
)
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?\s*")
_FILLED_CELL = re.compile(r"\S")  # CELL_SEPARATOR is whitespace.

type Row = tuple[int, str]
"""A line number, and the cells joined by `CELL_SEPARATOR`."""


def build_text_grid(
    name: str, all_rows: Iterable[Row], layout: TableLayout, delimiter: str
) -> TextGrid:
    """Return the table in `all_rows`, without titles, comments and empty rows."""
    skipped_count = layout.skip_rows or 0
    rows = (row for row in all_rows if row[0] > skipped_count and _FILLED_CELL.search(row[1]))
    first_rows = _sample_rows(rows, layout.header_rows)
    first_cells = [text.split(CELL_SEPARATOR) for _, text in first_rows]
    start = 0
    # The first row of a multi-row header resembles a title; skipping it would lose a sample.
    if layout.skip_rows is None and layout.header_rows == 1:
        start = _count_comment_rows(first_cells)
        start += _count_title_rows(first_cells[start:])
    end = start + layout.header_rows
    data_cells = first_cells[end:]
    if not data_cells:
        raise DataError(f"{name} should contain a header and data rows, and has no such rows.")
    header = _merge_header_rows(first_cells[start:end])
    if delimiter and all(len(cells) == len(header) + 1 for cells in data_cells):
        if any(cells[-1].strip() for cells in data_cells):
            header = ["", *header]  # R omits the cell above its row names.
    elif not delimiter:
        header += [""] * (max(map(_get_used_width, data_cells)) - len(header))
    header = _align_padded_header(name, header, data_cells, layout)
    return _collect_rows(name, chain(first_rows[end:], rows), header, delimiter)


def _sample_rows(rows: Iterator[Row], header_row_count: int) -> list[Row]:
    first_rows = list(islice(rows, header_row_count + MIN_SAMPLED_ROW_COUNT))
    width = max((text.count(CELL_SEPARATOR) + 1 for _, text in first_rows), default=1)
    row_count = min(SAMPLED_ROW_COUNT, MAX_SAMPLED_CELLS // width)
    return first_rows + list(islice(rows, max(0, row_count - len(first_rows))))


def _count_filled_cells(cells: Iterable[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _get_used_width(cells: list[str]) -> int:
    """Return the number of cells up to and including the last non-blank one."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1].strip()), 0)


def _count_comment_rows(first_cells: list[list[str]]) -> int:
    """Return the number of leading rows that start with "#", less one if the last is the header."""
    count = len(list(takewhile(lambda cells: cells[0].startswith("#"), first_cells)))
    if not count or count + 1 >= len(first_cells):
        return 0
    next_count, later_count = (
        sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        for cells in (first_cells[count], first_cells[-1])
    )
    width = _count_filled_cells(first_cells[count])
    wide_count = sum(
        _count_filled_cells(cells) > max(1, width / 2) for cells in first_cells[:count]
    )
    # A header has no numbers. If the data have none either, a single wide row is the header.
    has_missing = any(cell.strip() and is_missing(cell) for cell in first_cells[count])
    is_header_next = not (next_count or has_missing) and (later_count > 0 or wide_count > 1)
    return count if is_header_next else count - 1


def _count_title_rows(first_cells: list[list[str]]) -> int:
    """Return the number of leading rows that have too few filled cells to be the header."""
    median_count = (
        np.median([_count_filled_cells(cells) for cells in first_cells]) if first_cells else 0
    )
    for index, cells in enumerate(first_cells):
        filled_count = _count_filled_cells(cells)
        is_narrow_header = median_count <= 2 and not cells[0].strip()
        if is_narrow_header or (filled_count > 1 and filled_count > median_count / 2):
            return index
    return 0


def _merge_header_rows(header_rows: list[list[str]]) -> list[str]:
    """Return one name per column, preferring the fullest row, then later rows, then earlier.

    A repeated name is prefixed with the heading above it, as in "MRI / Size".
    """
    width = max(map(len, header_rows))
    header_rows = [
        [normalize_text(cell) for cell in cells] + [""] * (width - len(cells))
        for cells in header_rows
    ]
    if len(header_rows) == 1:
        return header_rows[0]
    fullest_index = max(
        range(len(header_rows)), key=lambda row_index: _count_filled_cells(header_rows[row_index])
    )
    prioritized_rows = [*header_rows[fullest_index:], *reversed(header_rows[:fullest_index])]
    names = [next(filter(None, cells), "") for cells in zip(*prioritized_rows, strict=True)]
    if fullest_index > 0:
        duplicates, heading = set(find_repeated_names(names)), ""
        for index, name in enumerate(names):
            heading = header_rows[fullest_index - 1][index] or heading
            if name in duplicates and name and heading:
                names[index] = f"{heading} / {name}"
    return names


def _align_padded_header(
    name: str, header: list[str], data_cells: list[list[str]], layout: TableLayout
) -> list[str]:
    """Return `header`, shifted right if it is R's short header that was padded at its end.

    Raises DataError if the last column may instead be one that has no name.
    """
    end = _get_used_width(header)
    start = next(index for index, each in enumerate([*header, "end"]) if each)
    last_cells = (cells[end] for cells in data_cells if _get_used_width(cells) == end + 1)
    if (
        end in (0, len(header))
        or _count_filled_cells(last_cells) <= len(data_cells) / 2
        or any(_count_filled_cells(cells[:start]) for cells in data_cells)
        or to_comparison_key(layout.id_column or "") == to_comparison_key(header[start])
    ):
        return header
    name_patterns = {re.sub(r"\d+", "0", each) for each in header[start:end]}
    if len(name_patterns) == 1 and "0" in name_patterns.pop() and end - start > 1:
        return ["", *header[:-1]]  # The first name belongs to the same series as the others.
    first_column = ["".join(cells[start : start + 1]).strip() for cells in data_cells]
    has_row_numbers = first_column == [str(number + 1) for number in range(len(data_cells))]
    is_numbered = any(map(str.isdigit, header[start]))
    if ROW_NAME_HEADER.search(header[start]) and not (has_row_numbers or is_numbered):
        return header
    raise DataError(
        f"{name}: the last column has values and no name, so the header may be one cell to the "
        f"left of its columns, as R writes it. If '{header[start]}' does not name the column that "
        f"starts with '{first_column[0][:60]}', insert an empty cell before it. If it does, name "
        f"the last column, or set `id_column: {header[start]}`."
    )


def _collect_rows(name: str, rows: Iterable[Row], header: list[str], delimiter: str) -> TextGrid:
    """Return the grid of `rows`, padded or cut to the header's width."""
    width, named_width = len(header), _get_used_width(header)
    grid = TextGrid(name, header, [], delimiter, bytearray(), [])
    irregular_rows = {}

    def append_text(text: str) -> tuple[int, int]:
        start = len(grid.content)
        grid.content.extend(text.encode())
        grid.content.append(ord(CELL_SEPARATOR))
        return start, len(grid.content)

    for line_number, text in rows:
        cell_count = text.count(CELL_SEPARATOR) + 1
        if cell_count != width:
            cells = text.split(CELL_SEPARATOR)
            is_truncated = delimiter and 1 < cell_count < named_width
            if is_truncated or _get_used_width(cells) > width:
                raise DataError(
                    f"{name}, line {line_number}: expected {width} cells as in the header, got "
                    f"{cell_count}. Look for a stray separator or a truncated file; "
                    "if the header is not the first row, set `skip_rows`."
                )
            irregular_rows[len(grid.spans)], text = text, ""
        grid.line_numbers.append(line_number)
        grid.spans.append(append_text(text))
    # Padding may multiply the size, so it follows the validation.
    validate_table_size(name, len(grid.spans), width)
    for index, text in irregular_rows.items():
        cells = text.split(CELL_SEPARATOR)[:width]
        padding = CELL_SEPARATOR * (width - len(cells))
        grid.spans[index] = append_text(CELL_SEPARATOR.join(cells) + padding)
    return grid
