"""Matches a feature table's labels to sample ids, and detects the table's orientation."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from restudy.core.cell_values import to_comparison_key
from restudy.data.tables.cell_grid import CellGrid
from restudy.data.tables.patient_ids import normalize_id
from restudy.errors import DataError

DECISIVE_MATCH_RATIO = 5
"""An axis has the samples if its fraction of matching labels is this many times the other's."""
MIN_MATCH_RATIO = 0.9
"""The ratio that suffices for the axis that matches more samples."""


class _AxisMatch(NamedTuple):
    sample_count: int
    label_count: int


def match_sample_ids(
    labels: Sequence[str], sample_id_mappings: Sequence[Mapping[str, str]]
) -> dict[int, str]:
    """Return the sample id of each matching label, by index.

    It uses the mapping and the normalization that match the most samples: on a tie, the strictest
    normalization and then the first mapping. A normalization that merges two names is skipped.
    """
    best_matches: dict[int, str] = {}
    for normalize in (str, to_comparison_key, _to_r_name, normalize_id):
        keys = [normalize(label) if label else "" for label in labels]
        for mapping in sample_id_mappings:
            id_by_key = {normalize(name): sample_id for name, sample_id in mapping.items() if name}
            id_by_key.pop("", None)
            matches = {index: id_by_key[key] for index, key in enumerate(keys) if key in id_by_key}
            is_better = len(set(matches.values())) > len(set(best_matches.values()))
            if is_better and len(id_by_key) == sum(map(bool, mapping)):
                best_matches = matches
        if len(best_matches) == len(labels):
            break
    return best_matches


def resolve_sample_id(label: str, sample_ids: Iterable[str]) -> str | None:
    """Return the sample id that `label` spells, by the rules of `match_sample_ids`."""
    return match_sample_ids([label], [{sample_id: sample_id for sample_id in sample_ids}]).get(0)


def has_samples_in_columns(
    grid: CellGrid,
    ids_by_column: Mapping[int, str],
    ids_by_row: Mapping[int, str],
    expected_count: int,
) -> bool:
    """Return whether each sample is a column of `grid`. Raise DataError if that is ambiguous.

    Numeric sample ids also match row numbers, Entrez ids and counts, so both axes may match.
    `expected_count` is the number of listed samples.
    """
    columns = _AxisMatch(len(set(ids_by_column.values())), max(len(grid.header) - 1, 1))
    rows = _AxisMatch(len(set(ids_by_row.values())), len(grid.line_numbers))
    is_column_match = _is_better_match(columns, rows, expected_count)
    if is_column_match == _is_better_match(rows, columns, expected_count):
        raise DataError(
            f"{grid.name} has sample ids both in its header ({columns.sample_count}) and in a "
            f"column ({rows.sample_count}), so its orientation is ambiguous. "
            "Give the samples ids that no feature has."
        )
    return is_column_match


def _is_better_match(axis: _AxisMatch, other: _AxisMatch, expected_count: int) -> bool:
    if not axis.sample_count:
        return False
    if axis.sample_count == axis.label_count == expected_count != other.label_count:
        return True
    ratio = math.inf
    if other.sample_count:
        ratio = axis.sample_count * other.label_count / (other.sample_count * axis.label_count)
    has_more_samples = axis.sample_count > other.sample_count
    return ratio >= DECISIVE_MATCH_RATIO or (has_more_samples and ratio > MIN_MATCH_RATIO)


def _to_r_name(name: str) -> str:
    """Normalize like R's `make.names`, which turns 1-A into X1.A."""
    name = "".join(
        char if char.isalnum() or char == "_" else "." for char in to_comparison_key(name)
    )
    return name if name[:1].isalpha() else f"x{name}"
