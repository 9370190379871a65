"""Detects an outcome that is associated with how, where or when the samples were measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from restudy.audit.cohort.column_names import matches_word_pattern, normalize_name
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.tables.sample_columns import find_matching_name, resolve_column_name
from restudy.stats.arrays import Floats, Ints, Texts

MIN_CRAMERS_V = 0.25
"""After bias correction. The patients of two hospitals always differ a little."""
SIGNIFICANCE_LEVEL = 0.02
"""Family-wise, with Bonferroni's correction."""
_MAX_UNBINNED_LEVELS = 8
_PERIOD_COUNT = 4
_MAX_LISTED_GROUPS = 6

_TECHNICAL_PATTERN = (
    "batch|batchid|site|centre|center|hospital|institution|institute|clinic|lab|laboratory|source"
    "|series|study|dataset|data set|cohort|platform|scanner|manufacturer|vendor|instrument|machine"
    "|sequencer|field strength|run|plate|lane|flow ?cell|chip|slide|kit|operator|technician|date"
    "|time ?point|timing|visit|(scan|collection|sampling|biopsy|processing) (day|time|month|year)"
    "|(day|time|month|year) of (scan|collection|sampling|biopsy|processing)"
)
_CLINICAL_PATTERN = (
    "birth|death|died|age|relapse|recurrence|progression|metasta[a-z]+|survival|event|response"
    "|outcome|follow ?up|last|censor[a-z]*|days to|status|stage|grade|anatomic[a-z]*"
    "|(tumou?r|primary|disease|body|organ|biopsy|cancer) site|site of"
)
_TISSUE_PATTERN = (
    "tumou?r|normal|cancer|carcinoma|[a-z]+oma|healthy|control|benign|malignant|adjacent|disease"
    "|metasta[a-z]+|responder"
)


@dataclass(frozen=True)
class Confounder:
    """A technical column that is associated with the outcome."""

    column: str
    cramers_v: float
    """Over samples, without bias correction."""
    p_value: float
    """From a permutation test, multiplied by the number of groupings tested."""
    message: str
    patients: list[str]
    """One sample id per patient, in the groups whose outcomes deviate from the cohort's."""


def find_confounders(
    metadata: SampleMetadata, batches: Sequence[str] = (), *, outcome_column: str = ""
) -> list[Confounder]:
    """Return the technical columns that are associated with the outcome, by descending strength.

    The columns in `batches` are tested, and any other with a technical name, but never
    `outcome_column`.
    """
    from restudy.stats.inference.contingency import (
        build_contingency_table,
        compute_cramers_v,
        compute_permutation_p_value,
    )

    batches = [resolve_column_name(column, metadata.columns, "batches") for column in batches]
    outcome_column = find_matching_name(outcome_column, metadata.columns) or ""
    groupings = [
        (column, groups)
        for column in metadata.columns
        if column != outcome_column and (column in batches or _is_technical(metadata, column))
        for groups in _generate_groupings(column, metadata.columns[column])
        if 1 < len(set(groups)) < len(groups)
    ]
    permutation_count = max(10_000, 500 * len(groupings))
    patient_codes = np.unique(metadata.patients, return_inverse=True)[1]
    confounders = []
    for column, groups in groupings:
        group_codes = np.unique(groups, return_inverse=True)[1]
        # A patient's samples with the same group and stratum are one observation.
        observations = np.unique(
            np.column_stack([group_codes, metadata.target.strata, patient_codes]), axis=0
        )
        table = build_contingency_table(observations[:, 0], observations[:, 1])
        if compute_cramers_v(table, bias_corrected=True) < MIN_CRAMERS_V:
            continue
        p_value = compute_permutation_p_value(table, permutation_count) * len(groupings)
        if p_value <= SIGNIFICANCE_LEVEL:
            confounders.append(_build_confounder(metadata, column, groups, p_value))
    strongest_by_column: dict[str, Confounder] = {}
    for confounder in sorted(confounders, key=lambda confounder: -confounder.cramers_v):
        strongest_by_column.setdefault(confounder.column, confounder)
    return list(strongest_by_column.values())


def _is_technical(metadata: SampleMetadata, column: str) -> bool:
    """Return whether the name of `column` is technical, and its values are not biological."""
    has_technical_name = matches_word_pattern(column, _TECHNICAL_PATTERN)
    if not has_technical_name or matches_word_pattern(column, _CLINICAL_PATTERN):
        return False
    values = metadata.columns[column]
    word_sets = [set(normalize_name(value).split()) for value in set(values) if value]
    if not word_sets:
        return False
    varying_words = " ".join(set.union(*word_sets) - set.intersection(*word_sets))
    may_name_tissue = matches_word_pattern(column, "source|site|cohort")
    if may_name_tissue and matches_word_pattern(varying_words, _TISSUE_PATTERN):
        return False
    # Values that contain the name of each sample's stratum are the outcome under another name.
    stratum_names = [normalize_name(name) for name in metadata.target.stratum_names]
    return not all(
        len(stratum_names[index]) > 1
        and f" {stratum_names[index]} " in f" {normalize_name(value)} "
        for value, index in set(zip(values, metadata.target.strata, strict=True))
    )


def _generate_groupings(column: str, values: Texts) -> Iterator[Texts]:
    """Yield `values` as group names; then, for many dates or numbers, as consecutive periods."""
    import pandas as pd

    groups = np.where(values == "", "not recorded", values)
    yield groups
    if len(set(values)) <= _MAX_UNBINNED_LEVELS:
        return
    texts = pd.Series(values)
    times = pd.to_numeric(texts, errors="coerce")
    if times.isna().all() and matches_word_pattern(column, "date"):
        times = pd.to_datetime(texts, errors="coerce", format="mixed", utc=True).rank()
    if times.notna().mean() < 0.5:
        return
    periods = groups.copy()
    for _, period_times in times.groupby(np.ceil(times.rank(pct=True) * _PERIOD_COUNT)):
        row_indices = period_times.sort_values().index.to_numpy()
        periods[row_indices] = f"{values[row_indices[0]]} to {values[row_indices[-1]]}"
    yield periods


def _build_confounder(
    metadata: SampleMetadata, column: str, groups: Texts, p_value: float
) -> Confounder:
    from restudy.stats.inference.contingency import build_contingency_table, compute_cramers_v

    group_names, group_codes = np.unique(groups, return_inverse=True)
    table = build_contingency_table(group_codes, metadata.target.strata)
    stratum_names = [name for name, count in metadata.target.count_strata().items() if count]
    residuals, cramers_v = _compute_max_residuals(table), compute_cramers_v(table)
    p_text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    message = (
        f"In {metadata.name}, the outcome is associated with `{column}` (Cramér's V "
        f"{cramers_v:.2f}, {p_text}). Samples by group: "
        f"{_format_group_counts(table, residuals, group_names, stratum_names)}. "
        "A model can score by recognising the group."
    )
    is_affected = residuals[group_codes] >= min(2, np.median(residuals))
    first_occurrences = np.unique(metadata.patients[is_affected], return_index=True)[1]
    sample_ids = sorted(metadata.ids[is_affected][first_occurrences])
    return Confounder(column, cramers_v, p_value, message, sample_ids)


def _compute_max_residuals(table: Ints) -> Floats:
    """Return the largest absolute adjusted Pearson residual in each row of `table`."""
    from restudy.stats.inference.contingency import compute_expected_counts

    expected, total = compute_expected_counts(table), table.sum()
    adjustment = np.outer(1 - table.sum(axis=1) / total, 1 - table.sum(axis=0) / total)
    return np.asarray((np.abs(table - expected) / np.sqrt(expected * adjustment)).max(axis=1))


def _format_group_counts(
    table: Ints, residuals: Floats, group_names: Texts, stratum_names: Sequence[str]
) -> str:
    """List the groups with the largest residuals, in the table's order, and pool the others."""

    def format_row(label: str, counts: Ints) -> str:
        cells = (f"{count} {name}" for count, name in zip(counts, stratum_names, strict=True))
        return f"{label}: {', '.join(cells)}"

    listed_indices = np.sort(np.argsort(-residuals, kind="stable")[:_MAX_LISTED_GROUPS])
    rows = [format_row(group_names[index], table[index]) for index in listed_indices]
    if len(unlisted := np.delete(table, listed_indices, axis=0)):
        rows.append(format_row(f"the other {len(unlisted)}", unlisted.sum(axis=0)))
    return "; ".join(rows)
