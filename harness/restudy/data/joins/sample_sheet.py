"""Adds the columns of a separate sample sheet to a sample listing."""

from dataclasses import replace

from restudy.data.feature_matrix import SampleListing, find_repeated_names, format_examples
from restudy.data.joins.label_join import LabelJoin, SampleIdMappings, join_labels
from restudy.data.tables.sample_columns import find_matching_name
from restudy.errors import DataError

SHEET_SUFFIX = " (sheet)"
"""Appended to a column of the sheet whose name the listing already has."""


def join_sample_sheet(
    listing: SampleListing,
    sheet: SampleListing,
    mappings: SampleIdMappings,
    pattern: str | None = None,
) -> SampleListing:
    """Return `listing` with the columns of `sheet`, which are empty for a sample without a row.

    `mappings` give the samples' names. Rows are joined by the sheet's ids, unless another of its
    columns has names with letters for more samples.
    """
    labels = sheet.ids
    join = join_labels(sheet.label, labels, mappings, pattern)
    for cells in sheet.columns.values():
        if len(join.ids_by_index) == min(len(listing.ids), len(sheet.ids)):
            break
        names = list(filter(None, cells))
        if len(set(names)) == len(names) and all(any(map(str.isalpha, n)) for n in names):
            other_join = join_labels(sheet.label, cells, mappings, pattern)
            if len(other_join.ids_by_index) > len(join.ids_by_index):
                labels, join = cells, other_join
    _validate_join(listing, sheet, join)
    row_by_id = {sample_id: index for index, sample_id in join.ids_by_index.items()}
    columns = dict(listing.columns)
    for name, cells in sheet.columns.items():
        column_name = name + SHEET_SUFFIX if find_matching_name(name, listing.columns) else name
        columns[column_name] = [cells[row_by_id[i]] if i in row_by_id else "" for i in listing.ids]
    notes = list(join.notes)
    if ids := [sample_id for sample_id in listing.ids if sample_id not in row_by_id]:
        notes.append(f"{len(ids):,} samples have no row: {format_examples(ids)}.")
    if rows := [label for index, label in enumerate(labels) if index not in join.ids_by_index]:
        notes.append(f"{len(rows):,} rows name no sample: {format_examples(rows)}.")
    return replace(
        listing,
        columns=columns,
        files=[*listing.files, *sheet.files],
        notes=[*listing.notes, *sheet.notes, *(f"{sheet.label}: {note}" for note in notes)],
    )


def _validate_join(listing: SampleListing, sheet: SampleListing, join: LabelJoin) -> None:
    if not join.ids_by_index:
        raise DataError(
            f"{sheet.label} names none of the samples of {listing.label}. Expected accessions "
            f"such as {format_examples(listing.ids)}, titles or library names; got "
            f"{format_examples(sheet.ids)}. Name the column that contains them with `id_column`."
        )
    if repeated_ids := find_repeated_names(join.ids_by_index.values()):
        raise DataError(
            f"{sheet.label} has two rows for {format_examples(repeated_ids)}. Keep one of each."
        )
