"""Concatenates sample listings into one table, applying `rename`, `recode` and `missing`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from restudy.core.cell_values import (
    MISSING_CODES,
    NA_SPELLINGS,
    describe_missing_cells,
    find_code_indices,
    find_unmatched_codes,
    is_missing,
    suggest_value,
    to_comparison_key,
    to_id_key,
)
from restudy.data.feature_matrix import SampleListing, format_examples
from restudy.data.tables.column_rules import describe_unmatched_codes
from restudy.data.tables.sample_columns import (
    MULTI_VALUE_SEPARATOR,
    SampleColumns,
    find_matching_name,
    join_cell_values,
    resolve_column_name,
    split_cell_values,
    to_text_array,
)
from restudy.errors import SpecError
from restudy.spec.schema.cohort_spec import CohortSpec, LoadSettings


@dataclass
class _Column:
    cells: list[str]
    former_names: list[str] = field(default_factory=list)
    """The names that these cells had before they were renamed or merged."""


type _Columns = dict[str, _Column]


def pool_listings(
    listings: Sequence[SampleListing], spec: CohortSpec
) -> tuple[SampleColumns, list[str]]:
    """Return the samples of all `listings` in order, and notes on the cells that changed.

    The order of operations is: the series' `rename`, the cohort's `rename`, the series' `recode`,
    the cohort's `recode`. A column that a listing lacks is missing for its samples.
    """
    ids = to_text_array(sample_id for listing in listings for sample_id in listing.ids)
    notes: list[str] = []
    tables = _apply_listing_settings(listings, spec, notes)
    pooled = _concatenate_tables(tables, [len(listing.ids) for listing in listings])
    pooled = _recode_columns(pooled, spec.recode, "recode", notes)
    codes_by_name = _resolve_missing_codes(pooled, spec, notes)
    patient_rules = filter(None, [spec.patient, *(series.patient for series in spec.geo)])
    id_names = {find_matching_name(rule.column, pooled) for rule in patient_rules}
    cells_by_name, coded_cells, replaced_counts = {}, {}, {}
    for name, column in pooled.items():
        counts = Counter(split_cell_values(column.cells))
        missing_keys = {*MISSING_CODES, *map(to_comparison_key, codes_by_name[name])}
        missing = {value: "" for value in counts if to_comparison_key(value) in missing_keys}
        spellings = _choose_spellings(counts, to_id_key if name in id_names else to_comparison_key)
        cells_by_name[name] = to_text_array(_replace_values(column.cells, spellings | missing))
        if any(missing):
            coded_cells[name] = to_text_array(_replace_values(column.cells, spellings))
        if codes := [code for code in missing if to_comparison_key(code) not in NA_SPELLINGS]:
            replaced_counts[name] = Counter({code: counts[code] for code in codes})
        if changed := [old for old, new in spellings.items() if new != old and old not in missing]:
            notes.append(
                f"In '{name}', {format_examples(changed)} took the column's most common spelling."
            )
    total_counts = sum(replaced_counts.values(), Counter[str]())
    notes += describe_missing_cells(format_examples(replaced_counts), total_counts)
    sources = {name: tuple(column.former_names) for name, column in pooled.items()}
    return SampleColumns(ids, cells_by_name, sources, coded_cells), notes


def _resolve_missing_codes(
    table: _Columns, spec: CohortSpec, notes: list[str]
) -> dict[str, list[str]]:
    """Return the spec's codes for each column, and add notes on those that match no cell."""
    codes_by_name = {name: list(spec.missing) for name in table}
    for spec_name, codes in spec.missing_by_column:
        if spec.table and spec.values and find_matching_name(spec_name, table) is None:
            continue  # `load_table_values` looks for it among the features.
        name = resolve_column_name(spec_name, table, "missing")
        codes_by_name[name] += codes
        values = sorted(set(split_cell_values(table[name].cells)))
        _validate_quoting(codes, values)
        notes += describe_unmatched_codes(name, values, codes, "missing")
    if codes := tuple(code for code in spec.missing if not is_missing(code)):
        values = sorted({v for column in table.values() for v in split_cell_values(column.cells)})
        _validate_quoting(codes, values)
        for code in find_unmatched_codes(codes, values):
            note = (
                f"`missing`: no characteristic has '{code}', so it can match only feature values."
            )
            advice = suggest_value(code, values)
            notes.append(f"{note} {advice}" if advice.startswith("Did you mean") else note)
    return codes_by_name


def _validate_quoting(codes: Sequence[str], values: Sequence[str]) -> None:
    """Raise SpecError if YAML has removed the brackets of a code, as it does from [Lost]."""
    for code in find_unmatched_codes(codes, values):
        if not is_missing(f"[{code}]") and not find_unmatched_codes([f"[{code}]"], values):
            raise SpecError(
                f"`missing` lists '{code}', and no sample has it. {suggest_value(code, values)}"
            )


def _apply_listing_settings(
    listings: Sequence[SampleListing], spec: CohortSpec, notes: list[str]
) -> list[_Columns]:
    """Return each listing's columns after both `rename` settings and its series' `recode`."""
    all_settings: Sequence[LoadSettings] = spec.geo or [LoadSettings()]
    tables = []
    for listing, settings in zip(listings, all_settings, strict=True):
        table = {name: _Column(cells) for name, cells in listing.columns.items()}
        tables.append(_rename_columns(table, settings.rename, f"{listing.label}: rename"))
    for old_name in spec.rename:
        resolve_column_name(old_name, {name for table in tables for name in table}, "rename")
    recoded_tables = []
    for listing, settings, table in zip(listings, all_settings, tables, strict=True):
        renames = {old: new for old, new in spec.rename.items() if find_matching_name(old, table)}
        renamed = _rename_columns(table, renames, "rename")
        setting = f"{listing.label}: recode"
        recoded_tables.append(_recode_columns(renamed, settings.recode, setting, notes))
    return recoded_tables


def _concatenate_tables(tables: Sequence[_Columns], row_counts: Sequence[int]) -> _Columns:
    """Stack `tables`. Names that differ only in case or spacing take the first table's spelling."""
    pooled: _Columns = {}
    start = 0
    for table, row_count in zip(tables, row_counts, strict=True):
        earlier_names = list(pooled)
        for name, column in table.items():
            match = find_matching_name(name, earlier_names)
            pooled_name = match if match and match not in table else name
            pooled_column = pooled.setdefault(pooled_name, _Column([""] * sum(row_counts)))
            pooled_column.cells[start : start + row_count] = column.cells
            pooled_column.former_names += [name, *column.former_names]
        start += row_count
    return pooled


def _rename_columns(table: _Columns, renames: Mapping[str, str], setting: str) -> _Columns:
    """Apply `renames` simultaneously. Columns that get the same name merge their values."""
    new_names = {resolve_column_name(old, table, setting): new for old, new in renames.items()}
    renamed: _Columns = {}
    for name, column in table.items():
        new_name = new_names.get(name, name)
        cells, former_names = column.cells, [name, *column.former_names]
        if existing := renamed.get(new_name):
            cells = [join_cell_values(pair) for pair in zip(existing.cells, cells, strict=True)]
            former_names = existing.former_names + former_names
        renamed[new_name] = _Column(cells, former_names)
    return renamed


def _recode_columns(
    table: _Columns, recodes: Mapping[str, Mapping[str, str | None]], setting: str, notes: list[str]
) -> _Columns:
    """Apply `recodes`, and add a note on the old values that no cell has."""
    table = dict(table)
    for spec_name, codes in recodes.items():
        name = resolve_column_name(spec_name, table, setting)
        column = table[name]
        values, new_values = sorted(set(split_cell_values(column.cells))), list(codes.values())
        replacements = {
            value: value if index < 0 else new_values[index] or ""
            for value, index in zip(values, find_code_indices(values, list(codes)), strict=True)
        }
        notes += describe_unmatched_codes(name, values, list(codes), setting)
        table[name] = _Column(_replace_values(column.cells, replacements), column.former_names)
    return table


def _choose_spellings(counts: Counter[str], to_key: Callable[[str], str]) -> dict[str, str]:
    """Map each value to its most common spelling, the first in sort order on a tie."""
    spelling_by_key: dict[str, str] = {}
    return {
        value: spelling_by_key.setdefault(to_key(value), value)
        for value in sorted(counts, key=lambda value: (-counts[value], value))
    }


def _replace_values(cells: list[str], replacements: Mapping[str, str]) -> list[str]:
    new_cells = {
        cell: join_cell_values(replacements[value] for value in cell.split(MULTI_VALUE_SEPARATOR))
        for cell in set(cells)
    }
    return [new_cells[cell] for cell in cells]
