"""A table of sample characteristics as text, with columns that are looked up by name."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from restudy.core.cell_values import (
    find_stray_text,
    match_codes,
    parse_cell_numbers,
    to_comparison_key,
)
from restudy.errors import DataError, SpecError, suggest_name
from restudy.stats.arrays import Bools, Floats, Ints, Texts

MULTI_VALUE_SEPARATOR = "\x1f"
"""Joins the values of a key that one sample gives more than once."""


def join_cell_values(values: Iterable[str]) -> str:
    """Return one cell with the distinct, non-empty `values`."""
    return MULTI_VALUE_SEPARATOR.join(dict.fromkeys(filter(None, values)))


def split_cell_values(cells: Iterable[str]) -> list[str]:
    """Return the values of all `cells` in order, with "" for an empty cell."""
    return [value for cell in cells for value in cell.split(MULTI_VALUE_SEPARATOR)]


def to_text_array(values: Iterable[str]) -> Texts:
    """Return `values` as a one-dimensional array of dtype object."""
    return np.array(list(values), dtype=object)


def find_matching_name(name: str, names: Iterable[str]) -> str | None:
    """Return `name` if it is in `names`, or else the only one with the same comparison key."""
    candidates = list(names)
    if name in candidates:
        return name
    matches = [other for other in candidates if to_comparison_key(other) == to_comparison_key(name)]
    return matches[0] if len(matches) == 1 else None


def resolve_column_name(name: str, names: Iterable[str], setting: str) -> str:
    """Return the match for `name` in `names`, or raise a SpecError that cites `setting`."""
    candidates = list(names)
    match = find_matching_name(name, candidates)
    if match is None:
        raise SpecError(
            f"`{setting}` reads '{name}', and there is no such column. "
            f"{suggest_name(name, candidates)} "
            "`restudy inspect` lists the columns and their values."
        )
    return match


class SampleColumns(Mapping[str, Texts]):
    """Columns of shape (samples,), by name, with "" for a missing value.

    Names are matched by `find_matching_name`. Reading a column raises DataError if a sample has
    several values in it. A `setting` parameter is the spec key to cite in errors. `sources` gives,
    for each column, the names of the columns that it was renamed or derived from, transitively.
    `coded_cells` gives the columns that had missing-value codes, with those codes still in them.
    """

    def __init__(
        self,
        ids: Texts,
        cells: Mapping[str, Texts],
        sources: Mapping[str, tuple[str, ...]] | None = None,
        coded_cells: Mapping[str, Texts] | None = None,
    ) -> None:
        self.ids = ids
        self._cells = dict(cells)
        self._sources = dict(sources or {})
        self._coded_cells = dict(coded_cells or {})

    def __getitem__(self, name: str) -> Texts:
        column = self._cells[find_matching_name(name, self._cells) or name]
        for sample, cell in zip(self.ids, column, strict=True):
            if MULTI_VALUE_SEPARATOR in cell:
                values = " and ".join(f"'{value}'" for value in cell.split(MULTI_VALUE_SEPARATOR))
                raise DataError(
                    f"Sample {sample} gives '{name}' more than once, as {values}. "
                    "Use `recode` to make them agree, or exclude the sample with `drop`."
                )
        column.flags.writeable = False
        return column

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and find_matching_name(name, self._cells) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def take_rows(self, rows: Bools | Ints) -> SampleColumns:
        """Return the samples that `rows`, a mask or indices, selects."""
        cells = {name: column[rows] for name, column in self._cells.items()}
        coded_cells = {name: column[rows] for name, column in self._coded_cells.items()}
        return SampleColumns(self.ids[rows], cells, self._sources, coded_cells)

    def with_column(self, name: str, column: Texts, sources: tuple[str, ...] = ()) -> SampleColumns:
        """Return a copy in which `column`, computed from `sources`, is added or replaced."""
        coded_cells = {key: cells for key, cells in self._coded_cells.items() if key != name}
        return SampleColumns(
            self.ids, {**self._cells, name: column}, {**self._sources, name: sources}, coded_cells
        )

    def restore_codes(self, name: str, codes: Iterable[str]) -> SampleColumns:
        """Return a copy in which the missing-value codes among `codes` are values of `name`.

        A setting that names such a code, as `drop: {er: unknown}` does, reads this copy.
        """
        name = find_matching_name(name, self._cells) or name
        if (coded := self._coded_cells.get(name)) is None:
            return self
        cells = {**self._cells, name: np.where(match_codes(coded, codes), coded, self._cells[name])}
        return SampleColumns(self.ids, cells, self._sources, self._coded_cells)

    def get_source_columns(self, names: Iterable[str], setting: str) -> tuple[str, ...]:
        """Return each of `names` as this table spells it, followed by its sources, each once."""
        source_columns: list[str] = []
        for name in names:
            resolved_name = resolve_column_name(name, self._cells, setting)
            source_columns += [resolved_name, *self._sources.get(resolved_name, ())]
        return tuple(dict.fromkeys(source_columns))

    def find_dependent_columns(self, source_names: Iterable[str]) -> list[str]:
        """Return the columns that are in `source_names`, or were renamed or derived from one."""
        sources = set(source_names)
        return [
            name for name in self if not sources.isdisjoint((name, *self._sources.get(name, ())))
        ]

    def get_column(self, name: str, setting: str) -> Texts:
        """Return the read-only cells of `name`. Raise SpecError if there is no such column."""
        return self[resolve_column_name(name, self._cells, setting)]

    def get_distinct_values(self, name: str, setting: str) -> list[str]:
        """Return the sorted, non-empty values of `name`. A sample may have several."""
        cells = self._cells[resolve_column_name(name, self._cells, setting)]
        return sorted(set(split_cell_values(set(cells))) - {""})

    def parse_numeric_column(self, name: str, setting: str) -> Floats:
        """Return `name` as finite numbers, NaN where missing. Raise DataError for other text."""
        numbers, is_text = parse_cell_numbers(self.get_column(name, setting))
        self._validate_no_text(name, setting, is_text)
        return numbers

    def validate_single_type(self, name: str, setting: str) -> None:
        """Raise DataError if `name` has text among cells that are mostly numbers."""
        self._validate_no_text(name, setting, find_stray_text(self.get_column(name, setting)))

    def _validate_no_text(self, name: str, setting: str, is_text: Bools) -> None:
        if not is_text.any():
            return
        cell = self[name][is_text][0]
        others = f" ({is_text.sum()} cells have text)" if is_text.sum() > 1 else ""
        decimal_hint = " For a table, give the file its `decimal`." if "," in cell else ""
        raise DataError(
            f"`{setting}` needs finite numbers in '{name}', and sample {self.ids[is_text][0]} has "
            f"'{cell}'{others}. List that code under `missing`, or `recode` it.{decimal_hint}"
        )
