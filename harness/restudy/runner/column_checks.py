"""Compares the columns that steps read with the cohorts' cells, once and before any fit.

A fit sees only the rows of one fold, so it cannot tell a misspelt level from a rare one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from restudy.core.cell_values import (
    find_unmatched_codes,
    parse_cell_numbers,
    suggest_value,
    to_comparison_key,
)
from restudy.data.cohorts.cohort import Cohort, SampleMetadata
from restudy.data.cohorts.metadata_builder import get_sample_columns
from restudy.data.feature_matrix import format_examples
from restudy.data.tables.column_rules import describe_unmatched_codes
from restudy.errors import DataError, RestudyError, SpecError
from restudy.runner.inputs import StudyInputs
from restudy.steps.base import NamedValues
from restudy.steps.protocol import Node, walk_nodes


def check_step_columns(inputs: StudyInputs) -> None:
    """Raise for a column that a step would misread, and add notes to the cohorts of `inputs`."""
    for analysis in inputs.study.analyses.values():
        if not set(analysis.cohorts) <= inputs.cohorts.keys():
            continue
        cohorts = [inputs.cohorts[name] for name in analysis.cohorts]
        try:
            notes = [n for node in walk_nodes(analysis.steps) for n in _check_node(node, cohorts)]
        except RestudyError as error:
            raise type(error)(f"In the analysis '{analysis.name}': {error}") from error
        for cohort_name, note in notes:
            cohort = inputs.cohorts[cohort_name]
            if note not in cohort.metadata.notes:
                metadata = replace(cohort.metadata, notes=(*cohort.metadata.notes, note))
                inputs.cohorts[cohort_name] = replace(cohort, metadata=metadata)


def _check_node(node: Node, cohorts: Sequence[Cohort]) -> Iterator[tuple[str, str]]:
    """Yield each note with its cohort's name. The first of `cohorts` is the training cohort."""
    training, *external = all_metadata = [cohort.metadata for cohort in cohorts]
    for name in node.step.get_covariate_columns():
        for metadata in all_metadata:
            if name in metadata.columns:
                get_sample_columns(metadata).validate_single_type(name, node.short_id)
        for metadata in external:
            yield from ((metadata.name, n) for n in _compare_levels(name, training, metadata))
    # A description may read any cohort, and the samples that a horizon excludes.
    censored = [cohort.censored.metadata for cohort in cohorts if cohort.censored]
    is_description = node.tags.role == "describe"
    sample_sets = [all_metadata + censored] if is_description else [[m] for m in all_metadata]
    for named in node.step.get_named_values():
        for sample_set in sample_sets:
            values = sorted({v for each in sample_set for v in _list_values(each, named.column)})
            notes = _compare_named_values(named, values, f"{node.short_id}.{named.setting}")
            yield from ((sample_set[0].name, note) for note in notes)


def _list_values(metadata: SampleMetadata, name: str) -> list[str]:
    """Return the distinct values of a column; none for one that a step creates."""
    if name not in metadata.columns:
        return []
    return get_sample_columns(metadata).get_distinct_values(name, name)


def _compare_named_values(named: NamedValues, values: list[str], setting: str) -> list[str]:
    if not (values and named.values):
        return []
    unlisted = find_unmatched_codes(values, named.values)
    if unlisted == values:
        raise SpecError(
            f"`{setting}` looks for {format_examples(named.values)} in '{named.column}', and no "
            f"sample has it. {suggest_value(named.values[0], values)}"
        )
    notes = describe_unmatched_codes(named.column, values, named.values, setting)
    if named.default and len(unlisted) > named.default_value_count:
        notes.append(
            f"`{setting}`: {format_examples(unlisted, 10)} in '{named.column}' count as "
            f"{named.default}."
        )
    return notes


def _compare_levels(name: str, training: SampleMetadata, external: SampleMetadata) -> list[str]:
    """Return a note on the levels of a text covariate that only `external` has."""
    levels, values = _list_values(training, name), _list_values(external, name)
    new_levels = find_unmatched_codes(values, levels)
    if not new_levels or not parse_cell_numbers(levels)[1].any():
        return []
    difference = (
        f"{format_examples(new_levels)} in the covariate '{name}', which is no level in "
        f"'{training.name}'. {suggest_value(new_levels[0], levels)}"
    )
    # As many levels, none of them shared, are the same levels under other names.
    if new_levels == values and len(values) == len(set(map(to_comparison_key, levels))) > 1:
        raise DataError(f"'{external.name}' has {difference} Use `recode` to make them agree.")
    return [f"Samples have {difference} They get the training samples' mean."]
