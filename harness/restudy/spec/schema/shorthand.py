"""Validators that accept a single value in place of a list, or of a mapping with one key."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator

from restudy.frozen import FrozenModel


def coerce_to_list(value: Any) -> Any:
    """Return a list or tuple unchanged, and any other value as a list of one item."""
    return value if isinstance(value, list | tuple) else [value]


def make_shorthand_validator(key: str) -> Callable[[Any], Any]:
    """Return a validator that converts any value except a mapping to `{key: value}`."""
    return lambda value: value if isinstance(value, dict | FrozenModel) else {key: value}


def _coerce_number_to_string(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


CoercedString = Annotated[
    str, BeforeValidator(_coerce_number_to_string, json_schema_input_type=str | float | bool)
]
StringTuple = Annotated[
    tuple[CoercedString, ...],
    BeforeValidator(coerce_to_list, json_schema_input_type=CoercedString | list[CoercedString]),
]
