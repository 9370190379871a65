"""Parses GEO's text formats: the series matrix, the family SOFT file and the platform table."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from restudy.core.cell_values import describe_missing_cells, replace_missing_numbers
from restudy.data.feature_matrix import (
    FeatureMatrix,
    find_repeated_names,
    format_examples,
    make_names_unique,
)
from restudy.data.file_content import (
    CHUNK_BYTES,
    is_html,
    iterate_chunks,
    read_file_prefix,
    read_text,
)
from restudy.data.geo.characteristics import SAMPLE_FIELDS, Fields
from restudy.errors import DataError
from restudy.stats.arrays import Floats
from restudy.text import decode_text

MATRIX_BEGIN_MARKER = b"!series_matrix_table_begin"
MATRIX_END_MARKER = b"!series_matrix_table_end"
PLATFORM_END_MARKER = b"!platform_table_end"
MISSING_VALUES = ["", "null", "NULL", "Null", "NA", "N/A", "na", "n/a", "NaN", "nan", "#N/A"]


@dataclass(frozen=True)
class SeriesRecord:
    """The metadata of a series. Each of `samples` has its !Sample_ lines by key."""

    series_fields: Fields
    """The !Series_ lines, by the rest of their key."""
    samples: list[Fields]

    def get_series_field(self, key: str) -> str:
        """Return the first value of the series field `key`, or ""."""
        return self.series_fields.get(key, [""])[0]

    def get_supplement_names(self) -> list[str]:
        """Return the base names of the series' supplementary files."""
        return [url.rsplit("/", 1)[-1] for url in self.series_fields.get("supplementary_file", [])]

    def get_sample_field(self, key: str) -> list[str]:
        """Return each sample's first value for `key`, or ""."""
        return [sample.get(key, [""])[0] for sample in self.samples]


def is_soft_file(path: Path) -> bool:
    """Return whether the file starts like GEO's SOFT format."""
    return read_file_prefix(path).startswith(b"^")


def is_series_matrix(path: Path) -> bool:
    """Return whether the file starts like a series matrix."""
    return read_file_prefix(path).lstrip(b'"').startswith((b"!Series_", b"!Sample_"))


def read_series_record(path: Path) -> SeriesRecord:
    """Read the metadata of a series matrix or a family SOFT file."""
    record = _read_soft_record(path) if is_soft_file(path) else _read_matrix_record(path)
    ids = record.get_sample_field("geo_accession")
    if is_soft_file(path) and not record.series_fields:
        raise DataError(f"{path.name} describes no series. Give a series matrix or family SOFT.")
    if not ids or not all(ids) or find_repeated_names(ids):
        raise _create_format_error(path, "it should list each sample once, with its accession")
    return record


def read_series_values(
    path: Path, sample_ids: list[str], missing_codes: Iterable[str] = ()
) -> FeatureMatrix:
    """Read the values, with no features if there is no table. SOFT is limited to `sample_ids`.

    `missing_codes` such as -Inf become NaN. A finite code must be nonzero and outside the range of
    the other values, because a measurement may equal a code that is meant for characteristics.
    """
    all_codes = list(missing_codes)
    numbers = {code: float(code) for code in all_codes if re.fullmatch(r"[-+]?\d*\.?\d+", code)}
    codes = [code for code in all_codes if code not in numbers]
    null_values = [*MISSING_VALUES, *(code for code in codes if "inf" not in code.lower())]
    if is_soft_file(path):
        matrix = _read_soft_values(path, sample_ids, set(null_values))
    else:
        matrix = _read_matrix_values(path, null_values)
    counts = replace_missing_numbers(matrix.values, codes)
    counts += replace_missing_numbers(matrix.values, _find_sentinel_codes(matrix.values, numbers))
    notes = describe_missing_cells(path.name, counts)
    if kept_codes := [code for code, number in numbers.items() if (matrix.values == number).any()]:
        notes.append(
            f"In {path.name}, values that equal the `missing` code {format_examples(kept_codes)} "
            "were kept, since they are plausible measurements."
        )
    return replace(matrix, notes=notes)


def _find_sentinel_codes(values: Floats, number_by_code: Mapping[str, float]) -> list[str]:
    """Return the nonzero codes that are outside the range of the `values` that equal no code."""
    if not number_by_code:
        return []
    is_measured = np.isfinite(values) & ~np.isin(values, list(number_by_code.values()))
    low = values.min(where=is_measured, initial=np.inf)
    high = values.max(where=is_measured, initial=-np.inf)
    return [code for code, number in number_by_code.items() if number and not low <= number <= high]


def _create_format_error(path: Path, problem: str) -> DataError:
    return DataError(f"{path} is not a valid GEO file: {problem}. Download it again.")


def _iterate_lf_chunks(path: Path, chunk_size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Return the file's chunks, with LF for each CR if its first line ends with CR alone."""
    chunks = iterate_chunks(path, chunk_size)
    if re.match(rb"[^\r\n]*\r+[^\r\n]", read_file_prefix(path)):
        return (chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for chunk in chunks)
    return chunks


def _split_at_marker(path: Path, marker: bytes, chunk_size: int) -> tuple[bytes, Iterator[bytes]]:
    """Return the bytes before the line that starts with `marker`, and the chunks after it."""
    if is_html(read_file_prefix(path)):
        raise _create_format_error(path, "it is a web page")
    chunks = _iterate_lf_chunks(path, chunk_size)
    header_chunks = []
    for chunk in chunks:
        before, separator, remainder = (b"\n" + chunk).partition(b"\n" + marker)
        header_chunks.append(before[1:])
        if separator:
            return b"".join(header_chunks), chain([remainder.partition(b"\n")[2]], chunks)
    raise _create_format_error(path, f"the line {marker.decode()} is missing")


def _iterate_until_marker(path: Path, chunks: Iterable[bytes], marker: bytes) -> Iterator[bytes]:
    has_ended = False
    for chunk in chunks:  # Continue to the end of the file, where gzip verifies its CRC.
        if not has_ended:
            end = chunk.find(marker) if b"!" in chunk else -1
            has_ended = end >= 0
            yield chunk[:end] if has_ended else chunk
    if not has_ended:
        raise _create_format_error(path, f"it stops before the line {marker.decode()}")


def _read_matrix_record(path: Path) -> SeriesRecord:
    header, _ = _split_at_marker(path, MATRIX_BEGIN_MARKER, 2**18)
    series_fields: Fields = {}
    rows: list[tuple[str, list[str]]] = []
    # Submitters' text contains line breaks, so only a key starts a new line.
    for line in re.split(rb"\n(?=![A-Z][a-z]+_)", header):
        key, *cells = _split_metadata_line(decode_text(line).strip("\r\n "))
        if key.startswith("!Series_"):
            series_fields.setdefault(key.removeprefix("!Series_"), []).extend(filter(None, cells))
        elif key.startswith("!Sample_"):
            rows.append((key.removeprefix("!Sample_"), cells))
    accessions = next((cells for key, cells in rows if key == "geo_accession"), [])
    samples: list[Fields] = [{} for _ in filter(None, accessions)]
    for key, cells in rows:
        if len(cells) >= len(samples) and not any(cells[len(samples) :]):
            for sample, cell in zip(samples, cells, strict=False):
                sample.setdefault(key, []).append(cell)
        elif key in SAMPLE_FIELDS or key.startswith(("characteristics", "data_row_count")):
            raise _create_format_error(
                path, f"!Sample_{key} has {len(cells)} cells for {len(samples)}"
            )
    return SeriesRecord(series_fields, samples)


def _split_metadata_line(line: str) -> list[str]:
    """Return the key and the cells. GEO quotes every cell and escapes nothing inside one."""
    key, _, cell_text = line.partition("\t")
    quoted = cell_text[1:-1].split('"\t"')
    if cell_text[:1] == cell_text[-1:] == '"' and not any(
        re.search('"\t|\t"', cell) for cell in quoted
    ):
        return [key, *quoted]
    return [key, *(cell.removeprefix('"').removesuffix('"') for cell in cell_text.split("\t"))]


def _read_matrix_values(path: Path, null_values: list[str]) -> FeatureMatrix:
    _, table_chunks = _split_at_marker(path, MATRIX_BEGIN_MARKER, 2**22)
    header: list[str] = []
    probes: list[str] = []
    value_chunks: list[Floats] = []
    for chunk in _iterate_until_marker(path, table_chunks, MATRIX_END_MARKER):
        if not header:
            header_line, _, chunk = chunk.lstrip().partition(b"\n")
            header = next(csv.reader([decode_text(header_line).strip()], delimiter="\t"), [])
        if chunk and not chunk.isspace():
            table = _parse_chunk(path, chunk, len(header), null_values)
            probes += table.column(0).to_pylist()
            batch = table.remove_column(0).combine_chunks().to_batches()[0]
            value_chunks.append(batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T)
    if duplicates := find_repeated_names(header[1:]):
        raise _create_format_error(
            path, f"its table has two columns for {format_examples(duplicates)}"
        )
    values = (
        np.concatenate(value_chunks, axis=1) if value_chunks else np.empty((len(header[1:]), 0))
    )
    return FeatureMatrix(values, header[1:], probes)


def _parse_chunk(path: Path, chunk: bytes, column_count: int, null_values: list[str]) -> pa.Table:
    names = [str(index) for index in range(column_count)]
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(chunk),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(chunk) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.float64()) | {"0": pa.string()},
                null_values=null_values,
            ),
        )
    except pa.ArrowInvalid as error:
        raise DataError(
            f"{path} is not a valid GEO file: its table cannot be read ({str(error)[:160]}). "
            "Download it again or, if that is a code for a missing value, list it under `missing`."
        ) from error


def _iterate_soft_entries(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Yield the metadata and the table of each ^ENTRY lazily: a file can have gigabytes."""
    pending: list[bytes] = []
    for chunk in chain(_iterate_lf_chunks(path), [b"^"]):
        continuation, *entry_starts = (b"\n" + chunk.removeprefix(b"\xef\xbb\xbf")).split(b"\n^")
        pending.append(continuation[1:])
        for entry_start in entry_starts:
            entry = b"".join(pending)
            pending = [entry_start]
            begin = re.search(rb"(?i)\n!(sample|platform)_table_begin.*\n", entry)
            if begin is None:
                yield entry, b""
                continue
            table, end, _ = entry[begin.end() :].partition(b"!%b_table_end" % begin[1].lower())
            if not end:
                raise _create_format_error(path, "a table stops before its closing line")
            yield entry[: begin.start()], table


def _parse_soft_fields(metadata: bytes) -> Fields:
    from GEOparse.GEOparse import parse_metadata

    return dict(parse_metadata(decode_text(metadata).split("\n")))


def _read_soft_record(path: Path) -> SeriesRecord:
    series_fields: Fields = {}
    samples = []
    for metadata, _ in _iterate_soft_entries(path):
        if metadata.startswith(b"SERIES"):
            series_fields = _parse_soft_fields(metadata)
        elif metadata.startswith(b"SAMPLE"):
            samples.append(_parse_soft_fields(metadata))
    record = SeriesRecord(series_fields, samples)
    if missing_ids := set(series_fields.get("sample_id", ())) - set(
        record.get_sample_field("geo_accession")
    ):
        raise _create_format_error(
            path, f"it lists {format_examples(sorted(missing_ids))} and stops before them"
        )
    return record


def _parse_table_columns(
    path: Path, table: bytes, column_names: Iterable[str]
) -> dict[str, list[str]]:
    """Return those of the lower-case `column_names` that exist, as text."""
    header_line, *lines = decode_text(table).strip("\r\n").split("\n")
    header = make_names_unique(header_line.strip().lower().split("\t"))
    column_indices = {name: header.index(name) for name in column_names if name in header}
    if not column_indices:
        raise _create_format_error(path, f"a table starts with {format_examples(header)}")
    last_index = max(column_indices.values())
    rows = [line.split("\t", last_index + 1)[: last_index + 1] for line in lines if line.strip()]
    return {
        name: [row[index].strip() if index < len(row) else "" for row in rows]
        for name, index in column_indices.items()
    }


def _read_soft_values(path: Path, sample_ids: list[str], null_values: set[str]) -> FeatureMatrix:
    probe_indices: dict[str, int] = {}
    measurements = {}
    for metadata, table in _iterate_soft_entries(path):
        sample_id = decode_text(metadata.partition(b"\n")[0]).partition("=")[2].strip()
        if metadata.startswith(b"SAMPLE") and table.strip() and sample_id in sample_ids:
            columns = _parse_table_columns(path, table, ("id_ref", "value"))
            try:
                numbers = [
                    np.nan if cell in null_values else float(cell) for cell in columns["value"]
                ]
                indices = [
                    probe_indices.setdefault(probe, len(probe_indices))
                    for probe in columns["id_ref"]
                ]
            except (KeyError, ValueError) as error:
                raise _create_format_error(
                    path, f"{sample_id} should have ID_REF and numeric VALUE"
                ) from error
            measurements[sample_id] = np.array(indices, dtype=np.int64), np.array(numbers)
    values = np.full((len(measurements), len(probe_indices)), np.nan)
    for row, (column_indices, sample_values) in zip(values, measurements.values(), strict=True):
        row[column_indices] = sample_values
    return FeatureMatrix(values, list(measurements), list(probe_indices))


def read_platform_table(
    path: Path, accession: str, column_names: Iterable[str]
) -> dict[str, list[str]]:
    """Return `column_names` from a platform record, .annot or family SOFT file; {} if no table."""
    if not is_soft_file(path):
        raise _create_format_error(path, f"it starts with '{read_text(path)[:40]}'")
    for metadata, table in _iterate_soft_entries(path):
        title = metadata.partition(b"\n")[0].split()
        is_requested_platform = title[:1] == [b"PLATFORM"] and title[-1] == accession.encode()
        if table.strip() and (is_requested_platform or title[:1] == [b"Annotation"]):
            return _parse_table_columns(path, table, column_names)
    return {}
