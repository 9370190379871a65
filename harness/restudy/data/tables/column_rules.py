"""Evaluates a spec's conditions and derived columns on sample characteristics."""

import operator
from collections.abc import Sequence

import numpy as np

from restudy.core.cell_values import (
    find_unmatched_codes,
    fold_text,
    is_missing,
    match_codes,
    suggest_value,
)
from restudy.data.feature_matrix import format_examples
from restudy.data.tables.sample_columns import SampleColumns, to_text_array
from restudy.errors import SpecError
from restudy.spec.schema.conditions import Condition, Derived, Rule
from restudy.stats.arrays import Bools, Floats, Texts

BOUNDS = {
    "min": (operator.ge, "is at least"),
    "max": (operator.le, "is at most"),
    "above": (operator.gt, "is above"),
    "below": (operator.lt, "is below"),
}


def describe_unmatched_codes(
    name: str, values: Sequence[str], codes: Sequence[str], setting: str
) -> list[str]:
    """Return a note on those `codes` that are not among the `values` of the column `name`."""
    unmatched = find_unmatched_codes(codes, values)
    if not unmatched:
        return []
    # A value that another code matches is not what a misspelt code meant.
    candidates = find_unmatched_codes(filter(None, values), codes)
    advice = f" {suggest_value(unmatched[0], candidates)}" if candidates else ""
    return [f"`{setting}`: no sample has {format_examples(unmatched)} in '{name}'.{advice}"]


def validate_codes(
    columns: SampleColumns, name: str, codes: Sequence[str], setting: str
) -> list[str]:
    """Return a note on those `codes` that the column `name` does not contain.

    Raises SpecError if it contains none, because a misspelt code would silently match nothing.
    """
    bracketed_codes = [f"[{code}]" for code in codes]
    restored = columns.restore_codes(name, [*codes, *bracketed_codes])
    distinct_values = restored.get_distinct_values(name, setting)
    if codes and len(find_unmatched_codes(codes, distinct_values)) == len(codes):
        advice = suggest_value(codes[0], distinct_values)
        if is_missing(codes[0]):
            advice += " To test for any missing value, write {present: false}."
        raise SpecError(
            f"`{setting}` looks for {format_examples(codes)} in '{name}', "
            f"and no sample has it. {advice}"
        )
    return describe_unmatched_codes(name, distinct_values, codes, setting)


def validate_rule(columns: SampleColumns, rule: Rule, setting: str) -> list[str]:
    """Apply `validate_codes` to each condition of `rule`, and return its notes."""
    notes = []
    for name, condition in rule.items():
        excluded = [code for code in condition.not_ if not is_missing(code)]
        for codes in (condition.is_, excluded):
            notes += validate_codes(columns, name, codes, setting)
        if not condition.contains:
            continue
        values = _restore_named_codes(columns, name, condition).get_distinct_values(name, setting)
        notes += [
            f"`{setting}`: no value of '{name}' contains '{substring}'. "
            f"{suggest_value(substring, values)}"
            for substring in condition.contains
            if not any(_contains_text(value, substring) for value in values)
        ]
    return notes


def _restore_named_codes(columns: SampleColumns, name: str, condition: Condition) -> SampleColumns:
    bracketed_codes = [f"[{text}]" for text in condition.contains]
    return columns.restore_codes(name, [*condition.is_, *condition.contains, *bracketed_codes])


def _contains_text(cell: str, substring: str) -> bool:
    return fold_text(substring) in fold_text(cell)


def _evaluate_condition(
    columns: SampleColumns, name: str, condition: Condition, setting: str
) -> Bools:
    cells = _restore_named_codes(columns, name, condition).get_column(name, setting)
    is_present = np.array(cells != "", dtype=bool)
    if condition.present is False:
        return ~is_present
    mask: Bools = is_present & ~match_codes(cells, condition.not_)
    if condition.is_:
        mask &= match_codes(cells, condition.is_)
    if condition.contains:
        mask &= np.array(
            [any(_contains_text(cell, text) for text in condition.contains) for cell in cells],
            dtype=bool,
        )
    for key, (compare, _) in BOUNDS.items():
        if (bound := getattr(condition, key)) is not None:
            mask &= compare(columns.parse_numeric_column(name, setting), bound)
    return mask


def evaluate_rule(columns: SampleColumns, rule: Rule, setting: str) -> Bools:
    """Return the mask of the samples that meet every condition of `rule`.

    Each condition is evaluated only on the samples that met the preceding ones.
    """
    mask = np.ones(len(columns.ids), dtype=bool)
    for name, condition in rule.items():
        mask[mask] = _evaluate_condition(columns.take_rows(mask), name, condition, setting)
    return mask


def format_rule(rule: Rule) -> str:
    """Return `rule` in words, such as "age is at least 40, and er is N"."""
    clauses = []
    for name, condition in rule.items():
        codes_by_verb = {
            "is": condition.is_,
            "is not": condition.not_,
            "contains": condition.contains,
        }
        predicates = [
            f"{verb} {' or '.join(codes)}" for verb, codes in codes_by_verb.items() if codes
        ]
        if condition.present is not None:
            predicates.append("is known" if condition.present else "is missing")
        for key, (_, verb) in BOUNDS.items():
            if (bound := getattr(condition, key)) is not None:
                predicates.append(f"{verb} {bound:g}")
        clauses.append(f"{name} {' and '.join(predicates)}")
    return ", and ".join(clauses)


def list_input_columns(derivation: Derived) -> list[str]:
    """Return the columns that `derivation` reads directly, as the spec spells them."""
    case_columns = [name for rules in derivation.cases.values() for rule in rules for name in rule]
    return [*derivation.first_of, *derivation.smallest_of, *derivation.largest_of, *case_columns]


def add_derived_column(columns: SampleColumns, name: str, derivation: Derived) -> SampleColumns:
    """Return `columns` with the column `name` computed by `derivation`, and its sources."""
    setting = f"derive.{name}"
    input_names = list_input_columns(derivation)
    if derivation.cases:
        cells = _evaluate_cases(columns, derivation, setting)
    elif derivation.first_of:
        inputs = [columns.get_column(input_name, setting) for input_name in input_names]
        cells = to_text_array(next(filter(None, row), "") for row in zip(*inputs, strict=True))
    else:
        numbers = [columns.parse_numeric_column(input_name, setting) for input_name in input_names]
        extremum = np.fmin if derivation.smallest_of else np.fmax
        cells = _format_numbers(extremum.reduce(numbers))
    if derivation.divide_by is not None:
        dividends = columns.with_column(name, cells).parse_numeric_column(name, setting)
        cells = _format_numbers(dividends / derivation.divide_by)
    return columns.with_column(name, cells, columns.get_source_columns(input_names, setting))


def _format_numbers(numbers: Floats) -> Texts:
    return to_text_array("" if np.isnan(number) else f"{number:.15g}" for number in numbers)


def _evaluate_cases(columns: SampleColumns, derivation: Derived, setting: str) -> Texts:
    """Return the first matching case, or `otherwise` if no missing value could give a match."""
    cells = np.full(len(columns.ids), "", dtype=object)
    may_match_any = np.zeros(len(cells), dtype=bool)
    for value, rules in derivation.cases.items():
        for rule in rules:
            validate_rule(columns, rule, setting)
            cells[(cells == "") & evaluate_rule(columns, rule, setting)] = value
            may_match = np.ones(len(cells), dtype=bool)
            for name, condition in rule.items():
                inputs = _restore_named_codes(columns, name, condition).get_column(name, setting)
                is_unknown = (inputs == "") & (condition.present is None)
                may_match &= is_unknown | _evaluate_condition(columns, name, condition, setting)
            may_match_any |= may_match
    cells[(cells == "") & ~may_match_any] = derivation.otherwise
    return cells
