"""Detects patients who have more than one sample, within a cohort or between cohorts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Literal

from restudy.audit.cohort.column_names import find_identifier_columns, normalize_name
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.engine.dataset.analysis_dataset import SampleName

_REPLICATE_SUFFIX_PATTERN = re.compile(r"(?i)(?<=\d)[ _.,-]*(r|rep|replicate)[ _]?\d$")

type _RowAddress = tuple[int, int]
"""A cohort's index and a row's index in that cohort."""
type _RowPair = tuple[_RowAddress, _RowAddress]


@dataclass(frozen=True)
class DuplicatePair:
    """Two samples of one patient."""

    first: SampleName
    second: SampleName
    evidence: Literal["id", "expression"]
    similarity: float | None = None
    """About the correlation of their values; None if only the ids match."""


def get_metadata(cohort: Cohort | SampleMetadata) -> SampleMetadata:
    """Return the metadata of a cohort, whether or not its values were loaded."""
    return cohort.metadata if isinstance(cohort, Cohort) else cohort


def find_duplicates(cohorts: Sequence[Cohort | SampleMetadata]) -> list[DuplicatePair]:
    """Return each pair of samples from one patient once, in the order of cohorts and rows.

    A pair with a common id, declared or not, has the evidence "id", whatever its values are.
    """
    cohort_metadata = list(map(get_metadata, cohorts))
    id_pairs = _match_declared_patients(cohort_metadata)
    similarities: dict[_RowPair, float] = {}
    for left, right in combinations_with_replacement(range(len(cohorts)), 2):
        row_pairs, matches = _compare_cohorts([cohorts[index] for index in sorted({left, right})])
        id_pairs |= {((left, i), (right, j)) for i, j in row_pairs}
        similarities |= {((left, i), (right, j)): value for (i, j), value in matches.items()}

    def get_sample_name(cohort_index: int, row_index: int) -> SampleName:
        metadata = cohort_metadata[cohort_index]
        return metadata.name, str(metadata.ids[row_index])

    return [
        DuplicatePair(
            get_sample_name(*first),
            get_sample_name(*second),
            "id" if (first, second) in id_pairs else "expression",
            similarities.get((first, second)),
        )
        for first, second in sorted(id_pairs | similarities.keys())
    ]


def group_linked_samples(pairs: Iterable[tuple[SampleName, SampleName]]) -> list[list[SampleName]]:
    """Return the connected groups of the samples in `pairs`, each sorted, in sorted order."""
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet()
    for first, second in pairs:
        groups.add(first)
        groups.add(second)
        groups.merge(first, second)
    return sorted(map(sorted, groups.subsets()))


def suggest_patient_columns(metadata: SampleMetadata) -> list[str]:
    """Return a note for each identifier that repeats among samples of different patients."""
    from restudy.audit.cohort.id_matching import group_rows, has_small_groups

    notes = []
    for description, patient_setting, identifiers in _generate_identifier_candidates(metadata):
        groups = list(group_rows(identifiers).values())
        patient_counts = [len(set(metadata.patients[rows])) for rows in groups]
        repeated_groups = [
            rows for rows, count in zip(groups, patient_counts, strict=True) if count > 1
        ]
        if repeated_groups and has_small_groups(patient_counts):
            repeated = sorted(identifiers[rows[0]] for rows in repeated_groups)
            sample_count = sum(map(len, repeated_groups))
            notes.append(
                f"In {metadata.name}, {description} has duplicates: {sample_count} samples share "
                f"{len(repeated)} of its values (such as {', '.join(repeated[:3])}), yet count as "
                f"different patients. If they are not, set `patient: {patient_setting}` on the "
                "cohort."
            )
    return notes


def _match_declared_patients(cohort_metadata: Sequence[SampleMetadata]) -> set[_RowPair]:
    rows_by_patient = defaultdict(list)
    for cohort_index, metadata in enumerate(cohort_metadata):
        for row_index, patient in enumerate(metadata.patients):
            if patient:
                rows_by_patient[patient].append((cohort_index, row_index))
    return {pair for rows in rows_by_patient.values() for pair in combinations(rows, 2)}


def _compare_cohorts(
    cohorts: Sequence[Cohort | SampleMetadata],
) -> tuple[set[tuple[int, int]], dict[tuple[int, int], float]]:
    """Return the pairs of rows with an undeclared id in common, and those that match by values.

    Pass one cohort for the pairs within it, or two for the pairs between them.
    """
    from restudy.audit.cohort.compared_values import ComparedValues
    from restudy.audit.cohort.id_matching import match_repeated_ids, match_shared_ids
    from restudy.audit.cohort.value_matching import find_matching_rows

    loaded = [cohort for cohort in cohorts if isinstance(cohort, Cohort) and cohort.values.size]
    has_values = len(loaded) == len(cohorts)
    shares_features = has_values and not set(loaded[0].features).isdisjoint(loaded[-1].features)
    compared = ComparedValues(loaded) if shares_features else None
    first, last = get_metadata(cohorts[0]), get_metadata(cohorts[-1])
    if len(cohorts) == 1:
        id_pairs = match_repeated_ids(first, compared)
    else:
        id_pairs = match_shared_ids(first, last, compared)
    return id_pairs, find_matching_rows(compared) if compared else {}


def _generate_identifier_candidates(
    metadata: SampleMetadata,
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield a description, a value for the key `patient`, and each sample's resulting id."""
    for column in find_identifier_columns(metadata.columns):
        values = [str(value) for value in metadata.columns[column]]
        yield f"`{column}`", column, values
        if "title" in normalize_name(column) and len(set(values)) == len(values):
            yield (
                f"the text of `{column}` after the colon",
                f'{{column: {column}, after: ":"}}',
                [value.partition(":")[2].strip() for value in values],
            )
            matches = map(_REPLICATE_SUFFIX_PATTERN.search, values)
            suffixes = ", ".join(sorted({f'"{match[0]}"' for match in matches if match}))
            yield (
                f"`{column}` without its replicate number",
                f"{{column: {column}, strip_suffix: [{suffixes}]}}",
                [_REPLICATE_SUFFIX_PATTERN.sub("", value) for value in values],
            )
