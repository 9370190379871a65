"""Text columns read as numbers or as groups."""

from typing import Annotated

from pydantic import BeforeValidator

from restudy.core.cell_values import parse_cell_numbers
from restudy.errors import StepError
from restudy.stats.arrays import Floats, Texts
from restudy.steps.base import Samples

MAX_LEVEL_COUNT = 50
HIGH_GROUP, LOW_GROUP = "high", "low"

NameTuple = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | list[str],
    ),
]
"""A setting that takes one name, or a list of names."""


def parse_numeric_column(samples: Samples, column_name: str) -> Floats:
    """Return the column as numbers, shape (samples,), with NaN where it is empty."""
    cells = samples.columns[column_name]
    numbers, is_text = parse_cell_numbers(cells)
    if is_text.any():
        raise StepError(
            f"the column '{column_name}' must contain numbers, and contains '{cells[is_text][0]}'. "
            "List that code under `missing`, `recode` it, or name another column."
        )
    return numbers


def get_levels(groups: Texts, column_name: str) -> list[str]:
    """Return the sorted, distinct, non-empty values. Raise StepError past MAX_LEVEL_COUNT."""
    levels = sorted(set(groups) - {""})
    if len(levels) > MAX_LEVEL_COUNT:
        raise StepError(
            f"it compares at most {MAX_LEVEL_COUNT} groups, and '{column_name}' has {len(levels)} "
            "values. Recode the column into groups."
        )
    return levels
