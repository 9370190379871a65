"""Encodes a cohort's outcome columns as a Target."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from restudy.core.cell_values import (
    MISSING_CODES,
    find_stray_text,
    find_unmatched_codes,
    match_codes,
)
from restudy.core.target import ClassTarget, Target
from restudy.data.feature_matrix import format_examples
from restudy.data.tables.column_rules import validate_codes
from restudy.data.tables.sample_columns import SampleColumns
from restudy.errors import DataError, SpecError
from restudy.spec.schema.cohort_spec import OutcomeSpec
from restudy.stats.arrays import Bools

MAX_CLASS_COUNT = 50
MAX_INTEGER_CLASS_COUNT = 10
MAX_FRACTIONAL_CLASS_COUNT = 5
"""An outcome with more distinct numbers is a measurement, unless the spec lists its `classes`."""


@dataclass(frozen=True, eq=False)
class EncodedOutcome:
    """A target whose values are valid only for the samples that meet all `requirements`."""

    target: Target
    requirements: dict[str, Bools]
    """For the description of each requirement, the mask of the samples that meet it."""


def validate_outcome_codes(columns: SampleColumns, outcome: OutcomeSpec) -> list[str]:
    """Apply `validate_codes` to the codes of each class, and return its notes."""
    _validate_negative_is_not_missing(columns, outcome)
    code_groups = [outcome.positive, outcome.negative, *outcome.classes.values()]
    return [
        note
        for codes in code_groups
        for note in validate_codes(columns, outcome.column, codes, "outcome")
    ]


def _validate_negative_is_not_missing(columns: SampleColumns, outcome: OutcomeSpec) -> None:
    """Raise SpecError if every value besides `positive` is a built-in missing-value code."""
    if outcome.negative or not outcome.positive:
        return
    values = columns.get_distinct_values(outcome.column, "outcome")
    restored = columns.restore_codes(outcome.column, MISSING_CODES)
    other_values = find_unmatched_codes(
        restored.get_distinct_values(outcome.column, "outcome"), outcome.positive
    )
    if other_values and not find_unmatched_codes(values, outcome.positive):
        raise SpecError(
            f"only one class is left: besides `positive`, '{outcome.column}' has only "
            f"{format_examples(other_values)}, which is read as missing. If that is the other "
            "class, name it with `negative`."
        )


def encode_outcome(columns: SampleColumns, outcome: OutcomeSpec) -> EncodedOutcome:
    """Return each sample's class. Without a horizon, a value that is in no class gets -1.

    An event exactly at the horizon is positive.
    """
    named_codes = chain(outcome.positive, outcome.negative, *outcome.classes.values())
    columns = columns.restore_codes(outcome.column, named_codes)
    cells = columns.get_column(outcome.column, "outcome")
    if not (outcome.negative or outcome.classes):
        is_unlisted = ~match_codes(cells, outcome.positive)
        if (find_stray_text(cells) & is_unlisted).any():
            columns.validate_single_type(outcome.column, "outcome")
    class_codes = _get_class_codes(columns.get_distinct_values(outcome.column, "outcome"), outcome)
    classes = tuple(class_codes)
    labels = np.full(len(cells), -1, dtype=np.int64)
    for class_index, codes in enumerate(class_codes.values()):
        labels[match_codes(cells, codes)] = class_index
    requirements = {f"{outcome.column} is known": np.array(cells != "", dtype=bool)}
    if unmatched := sorted(set(cells[labels < 0]) - {""}):
        requirements[f"{outcome.column} is not {format_examples(unmatched, 5)}"] = labels >= 0
    if outcome.time is not None and outcome.horizon is not None:
        time, horizon = columns.parse_numeric_column(outcome.time, "outcome.time"), outcome.horizon
        if (is_negative := (time < 0) & (labels >= 0)).any():
            raise DataError(
                f"`outcome.time` cannot be negative, and sample {columns.ids[is_negative][0]} has "
                f"{time[is_negative][0]:g} in '{outcome.time}'. If that is a code, write `missing: "
                f"{{{outcome.time}: {time[is_negative][0]:g}}}`; otherwise `drop` such samples."
            )
        has_event = labels == 1
        requirements[f"{outcome.time} is known"] = ~np.isnan(time)
        requirements[f"an event, or follow-up to {horizon:g}"] = has_event | (time >= horizon)
        classes = (f"no event by {horizon:g}", f"event by {horizon:g}")
        labels = (has_event & (time <= horizon)).astype(np.int64)
    names = [name for name in (outcome.column, outcome.time) if name is not None]
    source_columns = columns.get_source_columns(names, "outcome")
    return EncodedOutcome(ClassTarget(labels, classes, source_columns=source_columns), requirements)


def _get_class_codes(
    distinct_values: list[str], outcome: OutcomeSpec
) -> dict[str, tuple[str, ...]]:
    """Return the codes of each class by name. Of two classes, the positive one is second."""
    if outcome.classes:
        return outcome.classes
    if outcome.positive:
        positive_name = " or ".join(outcome.positive)
        other_values = tuple(find_unmatched_codes(distinct_values, outcome.positive))
        default_name = other_values[0] if len(other_values) == 1 else f"not {positive_name}"
        negative_name = " or ".join(outcome.negative) or default_name
        return {negative_name: outcome.negative or other_values, positive_name: outcome.positive}
    _validate_not_measured(distinct_values, outcome.column)
    if len(distinct_values) == 2 or len(distinct_values) > MAX_CLASS_COUNT:
        raise SpecError(
            f"The outcome '{outcome.column}' has the values {format_examples(distinct_values)}. "
            "Specify which is `positive`, or list the `classes`."
        )
    return {value: (value,) for value in distinct_values}


def _validate_not_measured(distinct_values: list[str], column_name: str) -> None:
    """Raise SpecError if the values are too many distinct numbers to be the codes of classes."""
    numbers: list[float] = []
    for value in distinct_values:
        with suppress(ValueError):
            numbers.append(float(value.removesuffix("%").replace(",", ".")))
    is_integer = all(number.is_integer() for number in numbers)
    if len(numbers) > (MAX_INTEGER_CLASS_COUNT if is_integer else MAX_FRACTIONAL_CLASS_COUNT):
        raise SpecError(
            f"Expected classes in the outcome '{column_name}', got a measurement: {len(numbers)} "
            f"distinct numbers from {min(numbers):g} to {max(numbers):g}. Cut it at the paper's "
            "threshold, with `derive: {group: {cases: {high: "
            f"{{{column_name}: {{min: THRESHOLD}}}}}}, otherwise: low}}}}` and "
            "`outcome: {column: group, positive: high}`. If each number is a class, list them "
            "under `classes`."
        )


def validate_class_counts(target: Target) -> None:
    """Raise SpecError unless there are at least two classes, each with a sample."""
    classes, counts = target.stratum_names, np.array([*target.count_strata().values()])
    if len(classes) < 2 or not counts.all():
        details = ", ".join(f"{count} {name}" for name, count in zip(classes, counts, strict=True))
        problem = "only one class is left" if np.count_nonzero(counts) < 2 else "a class is empty"
        raise SpecError(f"{problem} ({details}). Loosen `keep` and `drop`, or correct `outcome`.")
