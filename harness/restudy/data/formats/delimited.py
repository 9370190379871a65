"""Reads delimited text, including GCT, one chunk at a time."""

import codecs
import csv
import io
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from restudy.data.file_content import MIN_EXTRAPOLATED_BYTES, ByteSource
from restudy.data.formats.grid_builder import SAMPLED_ROW_COUNT, Row, build_text_grid
from restudy.data.tables.cell_grid import (
    CELL_SEPARATOR,
    TableRole,
    TextGrid,
    join_cells,
    validate_table_size,
)
from restudy.errors import DataError
from restudy.spec.schema.file_specs import TableLayout
from restudy.text import decode_text

DELIMITERS = "\t;,| "
"""In order of preference: a file with semicolons may have decimal commas too."""
MAX_SAMPLED_CHARACTERS = 2**19
"""Delimiter detection reads no further line after this many characters, once it has 8 lines."""
MAX_PREFIX_LINE_COUNT = 40
"""With more lines in its first 4 kB, a file's lines are counted before any is split."""


def read_delimited(source: ByteSource, layout: TableLayout, role: TableRole) -> TextGrid:
    """Return the table in `source`, with its delimiter detected."""
    lines = _iterate_lines(source)
    first_lines: list[str] = []
    sampled_lines: list[str] = []
    for line in lines:
        first_lines.append(line)
        if line.strip():
            sampled_lines.append(line)
            is_long = (
                len(sampled_lines) >= 8 and sum(map(len, sampled_lines)) > MAX_SAMPLED_CHARACTERS
            )
            if is_long or len(sampled_lines) == SAMPLED_ROW_COUNT:
                break
    delimiter = _detect_delimiter(sampled_lines)
    rows = _split_lines(source.name, chain(first_lines, lines), delimiter)
    return build_text_grid(source.name, rows, layout, delimiter)


def read_gct(source: ByteSource, layout: TableLayout, role: TableRole) -> TextGrid:
    """Return the values of a GCT 1.2 or 1.3 file, or for "samples" its column metadata."""
    lines = _iterate_lines(source)
    preamble = list(islice(lines, 2))
    # A spreadsheet may have saved the file with another delimiter.
    dimension_line = "".join(preamble[1:]).strip()
    delimiter = next((each for each in ",;" if each in dimension_line), "\t")
    dimensions = dimension_line.replace(delimiter, " ").replace('"', "").split()
    if len(dimensions) not in (2, 4) or not all(map(str.isdecimal, dimensions)):
        raise DataError(
            f"{source.name}, line 2: expected GCT's 2 or 4 dimensions, got "
            f"'{dimension_line[:60]}'. Restore that line, or remove the first two."
        )
    row_count, sample_count, annotation_count, metadata_count = [*map(int, dimensions), 1, 0][:4]
    validate_table_size(source.name, row_count, sample_count)
    rows = _split_lines(source.name, chain(preamble, lines), delimiter)
    grid = build_text_grid(source.name, rows, layout.model_copy(update={"skip_rows": 2}), delimiter)
    first_index = 1 + annotation_count
    shape = len(grid.spans) - metadata_count, sum(map(bool, grid.header[first_index:]))
    if shape != (row_count, sample_count):
        raise DataError(
            f"{source.name}: line 2 declares {row_count} rows and {sample_count} samples, and the "
            f"file has {shape[0]} and {shape[1]}. Download it again, or correct that line."
        )
    if role == "features":
        return replace(
            grid, line_numbers=grid.line_numbers[metadata_count:], spans=grid.spans[metadata_count:]
        )
    sample_indices = range(first_index, first_index + sample_count)
    cells = grid.take_cells(range(metadata_count), sample_indices).to_pylist()
    sample_rows = [
        ["id", *grid.get_column(0)[:metadata_count]],
        *(
            [grid.header[index], *cells[offset::sample_count]]
            for offset, index in enumerate(sample_indices)
        ),
    ]
    return build_text_grid(
        grid.name, enumerate(map(join_cells, sample_rows), 1), TableLayout(skip_rows=0), delimiter
    )


def _iterate_lines(source: ByteSource) -> Iterator[str]:
    """Yield the decoded lines, each with a line feed as its terminator."""
    chunks: Iterable[bytes] = _iterate_validated_chunks(source)
    prefix = source.read_prefix()
    if len(prefix.splitlines()) > MAX_PREFIX_LINE_COUNT:
        deque(_iterate_validated_chunks(source), maxlen=0)
    if prefix.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        chunks = [b"".join(chunks)]  # A chunk may end within a character.
    for chunk in chunks:
        if not chunk.isascii():
            chunk = decode_text(chunk).encode()
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield from map(bytes.decode, io.BytesIO(chunk))


def _iterate_validated_chunks(source: ByteSource) -> Iterator[bytes]:
    """Yield the chunks of `source`, and raise DataError as soon as it is evidently too large."""
    counts: Counter[str] = Counter()
    byte_count = 0
    for chunk, fraction in source.iterate_chunks():
        codes = np.frombuffer(chunk, np.uint8)
        for character in f"\n\r{DELIMITERS}":
            if ord(character) in chunk:
                counts[character] += int(np.count_nonzero(codes == ord(character)))
        byte_count += len(chunk)
        line_count = max(counts["\n"], counts["\r"], 1)
        column_count = 1 + max(counts[each] for each in DELIMITERS) // line_count
        # The fraction is imprecise at first, because decompression reads ahead.
        is_estimate = byte_count > MIN_EXTRAPOLATED_BYTES
        validate_table_size(
            source.name, int(line_count / fraction) if is_estimate else line_count, column_count
        )
        yield chunk


def _detect_delimiter(first_lines: list[str]) -> str:
    """Return the delimiter that gives the most rows the same number of cells."""

    def score_delimiter(delimiter: str) -> float:
        if not any(delimiter in line for line in first_lines):
            return 0
        try:
            width_counts = Counter(map(len, csv.reader(first_lines, delimiter=delimiter)))
        except csv.Error:
            return 0
        modal_width = max(
            (width for width in width_counts if width > 1), key=width_counts.__getitem__, default=0
        )
        # R's header is one cell short. Spaces also separate words, so they score half.
        has_short_header = modal_width > 2 and width_counts[modal_width - 1] > 0
        row_count = width_counts[modal_width] + has_short_header
        return row_count / 2 if delimiter == " " else row_count

    return max(DELIMITERS, key=score_delimiter)


def _split_lines(name: str, lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Yield the rows. The csv module reads only the part of a line that has quotes."""
    line_number = 0
    for line in lines:
        line_number += 1
        if CELL_SEPARATOR in line:
            line = line.replace(CELL_SEPARATOR, " ")
        if delimiter != " " and '"' not in line:
            yield line_number, line.removesuffix("\n").replace(delimiter, CELL_SEPARATOR)
            continue
        head, tail = line, ""
        if delimiter != " " and (end := line.find(delimiter, line.rfind('"'))) >= 0:
            head, tail = line[:end], line[end:].removesuffix("\n")
        try:
            # An unclosed quote makes the reader consume the second, empty line.
            reader = csv.reader([head, ""], delimiter=delimiter, skipinitialspace=True)
            cells = next(reader)
            if reader.line_num > 1:
                reader = csv.reader(
                    chain([line], lines), delimiter=delimiter, skipinitialspace=True
                )
                cells, tail = next(reader), ""
                if line.count(delimiter) > 1:
                    _validate_multiline_cells(name, line_number, cells, delimiter)
                line_number += reader.line_num - 1
        except csv.Error as error:
            raise DataError(
                f"{name}, line {line_number}: {error}. Look for an unclosed quote."
            ) from error
        yield line_number, join_cells(cells) + tail.replace(delimiter, CELL_SEPARATOR)


def _validate_multiline_cells(
    name: str, line_number: int, cells: list[str], delimiter: str
) -> None:
    """Raise DataError if a quoted cell contains an entire row, which means an unclosed quote."""
    inner_lines = (line for cell in cells for line in cell.split("\n")[1:] if line.strip())
    if any(line.count(delimiter) >= len(cells) - 1 for line in inner_lines):
        raise DataError(f"{name}, line {line_number}: a quote is opened and not closed. Remove it.")
