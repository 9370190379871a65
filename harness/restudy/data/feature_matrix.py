"""The parsed content of one series or table: a sample listing and a feature matrix."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from restudy.data.table_cache import get_table_cache
from restudy.results import FileRecord
from restudy.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class SampleListing:
    """The samples of one series or table, in file order, before any rule is applied."""

    label: str
    """Identifies the series or file in messages."""
    ids: list[str]
    columns: dict[str, list[str]]
    files: list[FileRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    id_prefix: str = ""
    """Prefixes default patient ids, so that equal sample ids in unrelated files differ."""


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """The measurements of one series or table, with their row and column names."""

    values: Floats
    """Shape (samples, features), NaN where missing."""
    sample_ids: list[str]
    features: list[str]
    scale: str = "unknown"
    entrez_ids: list[str] = field(default_factory=list)
    """One for each feature, or empty if no platform annotation was applied."""
    notes: list[str] = field(default_factory=list)


def get_or_compute_matrix(key: object, compute: Callable[[], FeatureMatrix]) -> FeatureMatrix:
    """Return the cached matrix for `key`, or compute and store it. Values are C-order float64."""

    def compute_fields() -> dict[str, Any]:
        matrix = compute()
        return vars(matrix) | {"values": np.ascontiguousarray(matrix.values, dtype=np.float64)}

    return FeatureMatrix(**get_table_cache().get_or_compute(key, compute_fields))


def get_indices(selected_names: Iterable[str], names: Sequence[str]) -> list[int]:
    """Return the index in `names` of each of `selected_names`."""
    index_by_name = {name: index for index, name in enumerate(names)}
    return [index_by_name[name] for name in selected_names]


def find_repeated_names(names: Iterable[str]) -> list[str]:
    """Return the names that occur more than once, in order of first occurrence."""
    return [name for name, count in Counter(names).items() if count > 1]


def make_names_unique(names: Iterable[str]) -> list[str]:
    """Return `names` with repeated ones numbered: NAME, NAME#2, NAME#3."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        while counts[name]:
            counts[name] += 1
            name = f"{name}#{counts[name]}"
        counts[name] += 1
        unique_names.append(name)
    return unique_names


def format_examples(names: Iterable[str], max_count: int = 3) -> str:
    """Return the first `max_count` names in quotes, and the number of omitted ones."""
    all_names = list(names)
    suffix = f" and {len(all_names) - max_count:,} more" if len(all_names) > max_count else ""
    return ", ".join(f"'{name[:60]}'" for name in all_names[:max_count]) + suffix
