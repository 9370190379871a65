"""The errors and the choice of a table that the readers of container formats share."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from restudy.data.feature_matrix import format_examples
from restudy.data.tables.sample_columns import find_matching_name
from restudy.errors import DataError, RestudyError, SpecError, suggest_name


@contextmanager
def wrap_library_errors(name: str, format_name: str) -> Iterator[None]:
    """Report a library's failure on the file `name` as a DataError, and hide its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RestudyError, MemoryError:
        raise
    except Exception as error:  # On a damaged file, these libraries raise almost any type.
        raise DataError(
            f"{name} is not a readable {format_name} ({type(error).__name__}: {str(error)[:200]}). "
            "Download it again, or export the table as CSV."
        ) from error


def select_table[Table](name: str, tables: Mapping[str, Table], sheet: str | None) -> Table:
    """Return the table that `sheet` names in the file `name`; by default the only one."""
    if not tables:
        raise DataError(f"{name} contains no table.")
    if sheet is None:
        if len(tables) > 1:
            raise SpecError(
                f"{name} contains {len(tables)} tables: {format_examples(tables, 10)}. "
                "Name one with `sheet`."
            )
        return next(iter(tables.values()))
    match = find_matching_name(sheet, tables)
    if match is None:
        raise SpecError(f"{name} has no sheet '{sheet}'. {suggest_name(sheet, tables)}")
    return tables[match]
