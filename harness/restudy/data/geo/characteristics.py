"""Turns the !Sample_ lines of a series into columns of characteristics."""

import re
from collections.abc import Sequence

from restudy.core.cell_values import normalize_text
from restudy.data.tables.sample_columns import (
    find_matching_name,
    join_cell_values,
)

SAMPLE_FIELDS = {
    "geo_accession": "geo_accession",
    "title": "title",
    "platform_id": "platform",
    "source_name_ch1": "source_name",
    "source_name_ch2": "source_name (ch2)",
    "description": "description",
    "submission_date": "submission_date",
    "instrument_model": "instrument_model",
}
RESERVED_COLUMNS = ("series", "platform", "title", "geo_accession")
_KEY = r"[^\W\d_][^:=;,]{0,60}"
_PAIR_PATTERN = re.compile(rf"({_KEY})(?::(?!//)|=)(.*)")
_PAIR_SEPARATORS = [re.compile(rf"{mark}\s*(?={_KEY}[:=])(?![^()]*\))") for mark in ";,"]
"""Each matches a separator that precedes a key and is outside parentheses."""

type Fields = dict[str, list[str]]


def build_characteristic_columns(samples: Sequence[Fields]) -> dict[str, list[str]]:
    """Return the characteristics as columns, with one cell per sample.

    If a sample has several description lines, each line is also a column: `description 1` and on.
    """
    rows = [_parse_characteristics(sample) for sample in samples]
    if any(len(set(filter(None, row.get("description", ())))) > 1 for row in rows):
        for row in rows:
            for number, line in enumerate(filter(None, row.get("description", ())), 1):
                row.setdefault(f"description {number}", [line])
    columns: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        cells = [join_cell_values(row.get(key, ())) for row in rows]
        # Samples submitted later often spell a key in another case. No sample then has both.
        match = find_matching_name(key, columns)
        if match and not any(map(all, zip(cells, columns[match], strict=True))):
            cells = [new or old for new, old in zip(cells, columns[match], strict=True)]
            key = match
        columns[key] = cells
    return columns


def _parse_characteristics(sample: Fields) -> Fields:
    """Parse each cell by its own key, because GEO shifts cells up where a sample lacks one."""
    row: Fields = {}
    for channel, suffix in (("characteristics_ch1", ""), ("characteristics_ch2", " (ch2)")):
        keyless_count = 0
        for cell in filter(None, map(normalize_text, sample.get(channel, ()))):
            for key, value in _split_pairs(cell):
                if not key:
                    keyless_count += 1
                    key = f"characteristic {keyless_count}"
                elif key in RESERVED_COLUMNS:
                    key += " (characteristic)"
                row.setdefault(key + suffix, []).append(value)
    for field, column in SAMPLE_FIELDS.items():
        if field in sample:
            row.setdefault(column, [normalize_text(cell) for cell in sample[field]])
    return row


def _split_pairs(cell: str) -> list[tuple[str, str]]:
    """Return the keys and values in `cell`, which may pack several: `a: x; b = y`.

    The key is "" if there is none.
    """
    for separator in _PAIR_SEPARATORS:
        parts = separator.split(cell.removesuffix(";"))
        pairs = [pair for part in parts if (pair := _PAIR_PATTERN.fullmatch(part))]
        # In `dose: 5 mg, n=3` the equals sign belongs to the value.
        marks = {pair.string[pair.end(1)] for pair in pairs}
        if len(pairs) == len(parts) > 1 and len(marks) == 1:
            return [(pair[1].strip(), pair[2].strip()) for pair in pairs]
    key, colon, value = (text.strip() for text in cell.partition(":"))
    return [(key, value) if colon and key else ("", cell)]
