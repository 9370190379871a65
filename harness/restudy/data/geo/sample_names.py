"""The names by which a series' supplements may refer to its samples."""

import re
from collections.abc import Iterable, Iterator

from restudy.data.feature_matrix import SampleListing
from restudy.data.geo.parsers import SeriesRecord
from restudy.data.joins.label_join import build_sample_id_mapping
from restudy.data.tables.sample_columns import MULTI_VALUE_SEPARATOR, resolve_column_name

NAME_COLUMNS = ("geo_accession", "title", "description", "source_name")
_ARCHIVE_ID_PATTERN = re.compile(r"\b(?:[SED]R[XRS]|SAM[NED]A?)\d+")
_LABELLED_NAME_PATTERN = re.compile(r"(?i)[^:=]*\b(?:name|id|label|column)\b[^:=]*[:=]\s*(.+)")
_ID_COLUMN_PATTERN = re.compile(r"(?i)(\b|_)(id|name|barcode|tag|sample|library)(\b|_)")


def build_name_mappings(
    listing: SampleListing, record: SeriesRecord, samples_by: str | None = None
) -> list[dict[str, str]]:
    """Return a mapping from names to sample ids for each kind of name, or for `samples_by` alone.

    The kinds are `NAME_COLUMNS`, library names in descriptions, SRA and BioSample ids, the samples'
    file names, and characteristics that identify most samples. A shared name identifies none.
    """

    def list_pairs(column: str) -> Iterator[tuple[str, str]]:
        for cell, sample_id in zip(listing.columns[column], listing.ids, strict=True):
            yield from ((value, sample_id) for value in cell.split(MULTI_VALUE_SEPARATOR))

    def list_field_pairs(prefix: str) -> Iterator[tuple[str, str]]:
        for sample, sample_id in zip(record.samples, listing.ids, strict=True):
            for key in (key for key in sample if key.startswith(prefix)):
                yield from ((line, sample_id) for line in sample[key])

    if samples_by:
        column = resolve_column_name(samples_by, listing.columns, "samples_by")
        return [build_sample_id_mapping(list_pairs(column))]
    pair_lists: list[Iterable[tuple[str, str]]] = [
        *(list_pairs(column) for column in NAME_COLUMNS if column in listing.columns),
        [
            (match[1], sample_id)
            for line, sample_id in list_field_pairs("description")
            if (match := _LABELLED_NAME_PATTERN.fullmatch(line.strip()))
        ],
        [
            (archive_id, sample_id)
            for prefix in ("relation", "supplementary_file")
            for line, sample_id in list_field_pairs(prefix)
            for archive_id in _ARCHIVE_ID_PATTERN.findall(line)
        ],
        [
            (url.rpartition("/")[2], sample_id)
            for url, sample_id in list_field_pairs("supplementary_file")
        ],
    ]
    mappings = list(map(build_sample_id_mapping, pair_lists))
    for column in listing.columns:
        mapping = build_sample_id_mapping(list_pairs(column))
        # Ages and other measurements also differ between samples, and match by coincidence.
        is_name = _ID_COLUMN_PATTERN.search(column) or all(
            re.search(r"[^\W\d]", name) for name in mapping
        )
        if is_name and 2 * len(mapping) > len(listing.ids) and mapping not in mappings:
            mappings.append(mapping)
    return list(filter(None, mappings))
