"""Computes the counts and summaries that a paper prints about its cohorts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from restudy.core.cell_values import match_codes, parse_cell_numbers, suggest_value
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.cohorts.metadata_builder import get_sample_columns
from restudy.errors import SpecError, suggest_name
from restudy.results import Value
from restudy.spec.addresses import CohortFact
from restudy.stats.arrays import Floats, Ints, Texts

_SUMMARY_FUNCTIONS: dict[str, Callable[[Floats], Any]] = {
    "median": np.median,
    "mean": np.mean,
    "sd": partial(np.std, ddof=1),
}


def compute_cohort_statistic(address: CohortFact, metadata: SampleMetadata) -> Value:
    """Return the value of any cohort fact except `features`, or None where it is undefined.

    Raise SpecError if the address names an unknown column or value.
    """
    if address.subgroup:
        row_indices = np.flatnonzero(metadata.subgroups[address.subgroup])
    else:
        row_indices = np.arange(len(metadata.ids))
    match address.fact:
        case "samples":
            return len(row_indices)
        case "patients":
            return len(set(metadata.patients[row_indices]))
        case "prevalence":
            return metadata.target.take(row_indices).compute_prevalence()
        case "outcome":
            return _count_matches(metadata.target.to_texts(), row_indices, address.detail)
        case _:
            return _summarize_column(address, metadata, row_indices)


def _summarize_column(address: CohortFact, metadata: SampleMetadata, row_indices: Ints) -> Value:
    column = _find_column_name(address.detail, metadata)
    texts = metadata.columns[column]
    if address.fact in ("count", "share"):
        value = address.detail[len(column) + 1 :]
        texts = get_sample_columns(metadata).restore_codes(column, [value])[column]
        count = _count_matches(texts, row_indices, value)
        if address.fact == "count":
            return count
        return count / len(row_indices) if len(row_indices) else None
    numbers, is_text = parse_cell_numbers(texts[row_indices])
    if is_text.any():
        raise SpecError(
            f"the column '{column}' is not numeric, so it has no {address.fact}: it contains "
            f"'{texts[row_indices][is_text][0]}'. List that code under `missing`, or `recode` it."
        )
    numbers = numbers[~np.isnan(numbers)]
    return float(_SUMMARY_FUNCTIONS[address.fact](numbers)) if len(numbers) > 1 else None


def _find_column_name(detail: str, metadata: SampleMetadata) -> str:
    """Return the longest column name that starts `COLUMN[.VALUE]`: a name may contain dots."""
    names = [name for name in metadata.columns if f"{detail}.".startswith(f"{name}.")]
    if not names:
        name = detail.partition(".")[0]
        hint = suggest_name(name, metadata.columns)
        raise SpecError(f"'{metadata.name}' has no column '{name}'. {hint}")
    return max(names, key=len)


def _count_matches(texts: Texts, row_indices: Ints, value: str) -> int:
    """Count `value` in the given rows. It must occur somewhere in the cohort."""
    is_match = match_codes(texts, [value]) if value else texts == ""
    if not is_match.any():
        hint = suggest_value(value, texts)
        raise SpecError(f"no sample has the value '{value}'. {hint}")
    return int(is_match[row_indices].sum())
