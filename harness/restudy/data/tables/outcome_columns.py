"""Finds the characteristics that hold the outcome or follow it, under any name.

The functions that read only the spec return comparison keys, which match a name in any spelling.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from restudy.core.cell_values import to_comparison_key
from restudy.core.target import Target
from restudy.data.tables.column_rules import list_input_columns
from restudy.data.tables.sample_columns import SampleColumns
from restudy.errors import DataError
from restudy.spec.schema.cohort_spec import CohortSpec
from restudy.stats.arrays import Ints, Texts

MIN_ARRANGEMENT_COUNT = 1000
"""A recoding's cells must have this many distinct orders, so that chance rarely gives the match."""


def find_outcome_columns(columns: Mapping[str, Texts], target: Target) -> frozenset[str]:
    """Return the target's source columns, its recodings, and every column derived from either."""
    names = set(target.source_columns)
    for name in columns:
        # An ambiguous characteristic fails only the step that reads it.
        with suppress(DataError):
            if is_recoding(columns[name], target.strata):
                names.add(name)
    if isinstance(columns, SampleColumns):
        return frozenset(columns.find_dependent_columns(names))
    return frozenset(names.intersection(columns))


def is_recoding(cells: Texts, strata: Ints) -> bool:
    """Return whether the stratum alone determines `cells`, which vary. Both are (samples,).

    An empty cell is either a code of its own, or missing in a column that is at least half full.
    """
    is_present = cells != ""
    return _is_function_of(cells, strata) or (
        2 * is_present.sum() >= len(cells)
        and _is_function_of(cells[is_present], strata[is_present])
    )


def _is_function_of(cells: Texts, strata: Ints) -> bool:
    stratum_list = strata.tolist()
    if len(set(zip(stratum_list, cells, strict=True))) > len(set(stratum_list)):
        return False
    log_arrangement_count = math.lgamma(len(cells) + 1) - sum(
        math.lgamma(count + 1) for count in Counter(cells).values()
    )
    return log_arrangement_count >= math.log(MIN_ARRANGEMENT_COUNT)


def find_source_keys(spec: CohortSpec, names: Iterable[str]) -> set[str]:
    """Return `names` and the columns that they were renamed or derived from, transitively."""
    keys = set(map(to_comparison_key, names))
    for column_key, input_keys in reversed(_list_dependencies(spec)):
        if column_key in keys:
            keys |= input_keys
    return keys


def find_outcome_keys(spec: CohortSpec) -> set[str]:
    """Return the source columns of `spec.outcome`, and every column derived from one."""
    names = filter(None, [spec.outcome.column, spec.outcome.time]) if spec.outcome else ()
    return _add_dependent_keys(spec, find_source_keys(spec, names))


def find_after_outcome_keys(spec: CohortSpec) -> set[str]:
    """Return `spec.after_outcome`, the sole input of each, and every column derived from those."""
    keys = set(map(to_comparison_key, spec.after_outcome))
    for column_key, input_keys in reversed(_list_dependencies(spec)):
        # Of several inputs, any one may be known before the outcome.
        if column_key in keys and len(input_keys) == 1:
            keys |= input_keys
    return _add_dependent_keys(spec, keys)


def _add_dependent_keys(spec: CohortSpec, source_keys: set[str]) -> set[str]:
    keys = set(source_keys)
    for column_key, input_keys in _list_dependencies(spec):
        if not keys.isdisjoint(input_keys):
            keys.add(column_key)
    return keys


def _list_dependencies(spec: CohortSpec) -> list[tuple[str, set[str]]]:
    """Return each renamed or derived column with its direct inputs, in order of evaluation."""
    renames = [(new, [old]) for each in (*spec.geo, spec) for old, new in each.rename.items()]
    derivations = [(name, list_input_columns(rule)) for name, rule in spec.derive.items()]
    return [
        (to_comparison_key(name), set(map(to_comparison_key, input_names)))
        for name, input_names in (*renames, *derivations)
    ]
