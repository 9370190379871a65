"""Builds a cohort's SampleMetadata from its spec and its sample listings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from restudy.core.cell_values import match_codes
from restudy.core.target import Target
from restudy.data.cohorts.clinical_columns import (
    describe_unreadable_columns,
    select_clinical_columns,
)
from restudy.data.cohorts.cohort import SampleMetadata
from restudy.data.cohorts.outcome_encoding import (
    encode_outcome,
    validate_class_counts,
    validate_outcome_codes,
)
from restudy.data.cohorts.pooling import pool_listings
from restudy.data.cohorts.sample_selection import SampleSelection
from restudy.data.feature_matrix import SampleListing, format_examples
from restudy.data.tables.column_rules import add_derived_column, evaluate_rule, validate_rule
from restudy.data.tables.sample_columns import SampleColumns, resolve_column_name
from restudy.errors import SpecError
from restudy.results import FlowRow
from restudy.spec.schema.cohort_spec import CohortSpec, OutcomeSpec
from restudy.stats.arrays import Bools

COHORT_COLUMN = "cohort"
"""Added to every cohort, with the cohort's name as its value."""
FILE_COHORT_COLUMN = "cohort (file)"
"""The new name of an existing column that is called `COHORT_COLUMN`."""


def build_metadata(
    name: str,
    spec: CohortSpec,
    listings: Sequence[SampleListing],
    excluded_cohorts: Sequence[SampleMetadata] = (),
) -> SampleMetadata:
    """Return the samples of `listings` that satisfy the rules of `spec`, sorted by id.

    `excluded_cohorts` are those that `spec.without_patients_of` names.
    """
    outcome = spec.outcome
    if outcome is None:
        raise SpecError("it has no `outcome`.")
    columns, pooling_notes = pool_listings(listings, spec)
    for column_name, derivation in spec.derive.items():
        columns = add_derived_column(columns, column_name, derivation)
    notes = [note for listing in listings for note in listing.notes]
    notes += pooling_notes + _validate_settings(columns, spec, outcome)

    selection = SampleSelection(spec, listings, columns)
    selection.apply_rules(outcome, excluded_cohorts)
    patients, patient_notes = selection.identify_patients()
    notes += selection.describe_empty_listings() + patient_notes
    row_order = np.argsort(selection.columns.ids, kind="stable")
    columns = selection.columns.take_rows(row_order)

    target = encode_outcome(columns, outcome).target
    validate_class_counts(target)
    notes += _describe_implicit_negatives(columns, outcome)
    subgroups = {
        subgroup: evaluate_rule(columns, rule, "subgroups")
        for subgroup, rule in spec.subgroups.items()
    }
    clinical_columns = select_clinical_columns(columns, spec, target)
    notes += describe_unreadable_columns(columns) if spec.clinical is None else []
    if COHORT_COLUMN in list(columns):  # Unlike `in columns`, this is case-sensitive.
        columns = columns.with_column(FILE_COHORT_COLUMN, columns[COHORT_COLUMN])
        notes.append(f"The file's column '{COHORT_COLUMN}' is '{FILE_COHORT_COLUMN}' in analyses.")
    return SampleMetadata(
        name=name,
        ids=columns.ids,
        patients=patients[row_order],
        target=_rename_cohort_source(target, columns),
        columns=columns.with_column(COHORT_COLUMN, np.full(len(patients), name, dtype=object)),
        subgroups=subgroups,
        clinical_columns=clinical_columns,
        flow=tuple(selection.flow),
        files=tuple(record for listing in listings for record in listing.files),
        notes=tuple(notes),
    )


def _validate_settings(columns: SampleColumns, spec: CohortSpec, outcome: OutcomeSpec) -> list[str]:
    """Check the column names and codes in `spec`, and return notes on unused codes."""
    notes = validate_rule(columns, spec.keep, "keep")
    for setting, rules in (("drop", spec.drop), ("subgroups", spec.subgroups.values())):
        notes += [note for rule in rules for note in validate_rule(columns, rule, setting)]
    for name in spec.batches:
        resolve_column_name(name, {*columns, COHORT_COLUMN, FILE_COHORT_COLUMN}, "batches")
    return notes + validate_outcome_codes(columns, outcome)


def _describe_implicit_negatives(columns: SampleColumns, outcome: OutcomeSpec) -> list[str]:
    if not outcome.positive or outcome.negative:
        return []
    cells = columns[outcome.column]
    codes = sorted(set(cells[~match_codes(cells, outcome.positive)]) - {""})
    if len(codes) < 2:
        return []
    return [f"With no `negative`, these all count as negative: {format_examples(codes, 10)}."]


def _rename_cohort_source(target: Target, columns: SampleColumns) -> Target:
    """Remove `COHORT_COLUMN` from the source columns, since the added column is never a source."""
    if COHORT_COLUMN not in target.source_columns:
        return target
    names = [name for name in target.source_columns if name != COHORT_COLUMN]
    if FILE_COHORT_COLUMN in columns:
        names.append(FILE_COHORT_COLUMN)
    return replace(target, source_columns=tuple(dict.fromkeys(names)))


def filter_metadata(metadata: SampleMetadata, description: str, mask: Bools) -> SampleMetadata:
    """Return the samples where `mask` is true, and add `description` to the flow if any is not."""
    if mask.all():
        return metadata
    validate_class_counts(target := metadata.target.take(np.flatnonzero(mask)))
    flow_row = FlowRow(rule=description, removed=int((~mask).sum()), remaining=int(mask.sum()))
    return replace(
        metadata,
        ids=metadata.ids[mask],
        patients=metadata.patients[mask],
        target=target,
        columns=get_sample_columns(metadata).take_rows(mask),
        subgroups={name: members[mask] for name, members in metadata.subgroups.items()},
        flow=(*metadata.flow, flow_row),
    )


def get_sample_columns(metadata: SampleMetadata) -> SampleColumns:
    """Return `metadata.columns` as a SampleColumns."""
    columns = metadata.columns
    return columns if isinstance(columns, SampleColumns) else SampleColumns(metadata.ids, columns)
