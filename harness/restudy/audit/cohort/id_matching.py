"""Finds the rows of one or two cohorts that share an id which the spec does not declare."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, pairwise, product

import numpy as np

from restudy.audit.cohort.column_names import (
    find_identifier_columns,
    is_grouping_name,
    is_patient_id_name,
    normalize_name,
)
from restudy.audit.cohort.compared_values import ComparedValues
from restudy.audit.cohort.id_stems import generate_stem_columns
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.tables.patient_ids import get_global_id, is_generic_id, normalize_id
from restudy.errors import DataError
from restudy.stats.arrays import Bools, Ints
from restudy.stats.linkage import distance_tests, standardization
from restudy.stats.linkage.distance_tests import NEAR_RANK_FRACTION, RowPair

_MISSING_IDENTIFIERS = frozenset({"", "na", "n a", "nan", "none", "unknown", "not available"})
_MIN_IDENTIFIER_COUNT = 3
_MAX_SAMPLES_PER_IDENTIFIER = 6
"""On average. Fewer and larger sets of samples are usually experimental groups."""
_MIN_LARGE_GROUP_COUNT = 8
"""This many codes under a patient's column name are patients, however many samples each has."""
_CODE_PATTERN = re.compile(r"(?=.*\d)(?=.*[^\W\d_])\S+( \S+)?")
"""One or two words with a letter and a digit, such as P017."""
_MAX_P_VALUE = 1e-4
_MIN_OUTCOME_AGREEMENT = 0.9
_MIN_NEAR_FRACTION = 1 / 3
"""Tables that are merely sorted by the same feature stay below this."""
_MAX_FEATURES = 200

type RowsById = dict[str, list[int]]


def group_rows(identifiers: Iterable[str]) -> RowsById:
    """Return the row indices of each normalized id, without those of missing ids."""
    rows_by_id = defaultdict(list)
    for row_index, identifier in enumerate(identifiers):
        if normalize_name(identifier) not in _MISSING_IDENTIFIERS:
            rows_by_id[normalize_id(identifier)].append(row_index)
    return dict(rows_by_id)


def has_small_groups(group_sizes: Sequence[int]) -> bool:
    """Return whether there are enough groups, and small enough ones, to be patients."""
    min_count = max(_MIN_IDENTIFIER_COUNT, sum(group_sizes) / _MAX_SAMPLES_PER_IDENTIFIER)
    return len(group_sizes) >= min_count


def match_repeated_ids(metadata: SampleMetadata, compared: ComparedValues | None) -> set[RowPair]:
    """Return the pairs of rows with the same value in a column that identifies patients.

    A column does so by its name, or if its groups have one outcome and similar values far more
    often than chance. The stems of sample ids and titles are candidate columns too. `compared` has
    the cohort's values, if they were loaded.
    """
    pairs: set[RowPair] = set()
    for rows_by_id in (
        *_generate_patient_columns(metadata),
        *_generate_patient_stems(metadata, compared),
    ):
        pairs.update(pair for rows in rows_by_id.values() for pair in combinations(rows, 2))
    known_names = {*metadata.target.source_columns, *metadata.clinical_columns}
    for name in metadata.columns:
        if name in known_names or is_patient_id_name(name) or is_grouping_name(name):
            continue
        # A column with several values for one sample is no id.
        with suppress(DataError):
            cells = metadata.columns[name]
            groups = list(group_rows(cells).values()) if len(set(cells)) < len(cells) else []
            is_code = all(_CODE_PATTERN.fullmatch(cells[rows[0]]) for rows in groups)
            if _are_patients(groups, is_code, metadata, compared):
                pairs.update(pair for rows in groups for pair in combinations(rows, 2))
    return pairs


def match_shared_ids(
    first: SampleMetadata, second: SampleMetadata, compared: ComparedValues | None
) -> set[RowPair]:
    """Return the pairs of a row of each cohort that share a sample id or a patient id.

    Generic ids, such as 17 or S17, count only if the rows that share them have similar values.
    """
    pairs: set[RowPair] = set()
    for left, right in product(_list_identifiers(first), _list_identifiers(second)):
        shared_ids = [identifier for identifier in left if identifier in right]
        generic_ids = list(filter(is_generic_id, shared_ids))
        if generic_ids and compared:
            offset = compared.row_offset
            rows = np.array([(offset + right[each][0], left[each][0]) for each in generic_ids])
            # Two tables may both be sorted by outcome, so partners are ranked within their class.
            strata = np.append(first.target.strata, np.full(len(second.ids), -1))
            if _compute_nearness_p_value(compared, rows, strata) <= _MAX_P_VALUE:
                generic_ids = []
        for identifier in set(shared_ids).difference(generic_ids):
            pairs.update(product(left[identifier], right[identifier]))
    return pairs


def _generate_patient_columns(metadata: SampleMetadata) -> Iterator[RowsById]:
    """Yield the columns that identify patients by their name, except those with a few levels."""
    for name in filter(is_patient_id_name, metadata.columns):
        with suppress(DataError):
            rows_by_id = group_rows(metadata.columns[name])
            code_count = sum(any(map(str.isdecimal, identifier)) for identifier in rows_by_id)
            group_sizes = list(map(len, rows_by_id.values()))
            if code_count >= _MIN_LARGE_GROUP_COUNT or has_small_groups(group_sizes):
                yield rows_by_id


def _generate_patient_stems(
    metadata: SampleMetadata, compared: ComparedValues | None
) -> Iterator[RowsById]:
    """Yield the columns of stems, of the sample ids or an id-like column, that are patients."""
    sources = [metadata.ids]
    for name in find_identifier_columns(metadata.columns):
        with suppress(DataError):
            sources.append(metadata.columns[name])
    strata = metadata.target.strata
    for stems in (each for source in sources for each in generate_stem_columns(source.tolist())):
        rows_by_id = group_rows(stems.cells)
        groups = list(rows_by_id.values())
        rows = _pair_consecutive_rows(groups)
        if not len(rows):
            continue
        if stems.evidence == "format":
            is_patient = True
        elif stems.evidence == "patient word":
            is_patient = float(_mark_equal_strata(rows, strata).mean()) >= _MIN_OUTCOME_AGREEMENT
        else:
            # A few stems, or one per class, are experimental groups.
            has_many_stems = len(groups) >= max(_MIN_LARGE_GROUP_COUNT, len(set(strata)) + 1)
            is_code = all(map(_CODE_PATTERN.fullmatch, rows_by_id))
            is_patient = has_many_stems and _are_patients(groups, is_code, metadata, compared)
        if is_patient:
            yield rows_by_id


def _list_identifiers(metadata: SampleMetadata) -> list[RowsById]:
    stem_columns = generate_stem_columns(metadata.ids.tolist())
    identifiers = [
        group_rows(metadata.ids),
        group_rows(map(get_global_id, metadata.patients)),
        *_generate_patient_columns(metadata),
        *(group_rows(stems.cells) for stems in stem_columns if stems.evidence == "format"),
    ]
    return [each for index, each in enumerate(identifiers) if each not in identifiers[:index]]


def _are_patients(
    groups: Sequence[Sequence[int]],
    is_code: bool,
    metadata: SampleMetadata,
    compared: ComparedValues | None,
) -> bool:
    """Return whether the groups of rows of a column with an unknown name are patients."""
    rows = _pair_consecutive_rows(groups)
    if not len(rows) or not has_small_groups(list(map(len, groups))):
        return False
    strata = metadata.target.strata
    is_agreeing = _mark_equal_strata(rows, strata)
    if is_agreeing.mean() < _MIN_OUTCOME_AGREEMENT:
        return False
    frequencies = np.unique(strata[rows], return_counts=True)[1] / rows.size
    outcome_p_value = distance_tests.compute_binomial_p_value(
        is_agreeing, float(frequencies @ frequencies)
    )
    nearness_p_value = _compute_nearness_p_value(compared, rows, strata) if compared else 1.0
    # A measurement, such as a tumour's size, can determine the outcome without being an id.
    return nearness_p_value * (outcome_p_value if is_code else 1) <= _MAX_P_VALUE


def _pair_consecutive_rows(groups: Iterable[Sequence[int]]) -> Ints:
    """Pair each row with the next of its group, so that the pairs are nearly independent."""
    return np.array([pair for group in groups for pair in pairwise(group)])


def _mark_equal_strata(rows: Ints, strata: Ints) -> Bools:
    return np.asarray(strata[rows[:, 0]] == strata[rows[:, 1]])


def _compute_nearness_p_value(compared: ComparedValues, rows: Ints, strata: Ints) -> float:
    """Return the p-value of the pairs `rows` being near each other; 1 if only a few are."""
    scores = compared.standardize_values(standardization.compute_normal_scores, _MAX_FEATURES)
    is_near = distance_tests.mark_near_partners(scores, rows, strata)
    if is_near.mean() < _MIN_NEAR_FRACTION:
        return 1.0
    return distance_tests.compute_binomial_p_value(is_near, NEAR_RANK_FRACTION)
