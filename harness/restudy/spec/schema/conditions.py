"""The models of conditions on a sample's characteristics, and of derived columns."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from restudy.frozen import FrozenModel
from restudy.spec.schema.shorthand import (
    CoercedString,
    StringTuple,
    coerce_to_list,
    make_shorthand_validator,
)


class Condition(FrozenModel):
    """A test of one column. A value or a list alone is short for `is`.

    Numbers are compared by value, and text without case or extra spaces. A missing value passes
    only `present: false`, or a test that names its code.
    """

    is_: StringTuple = Field(default=(), alias="is")
    """The value is one of these."""
    not_: StringTuple = Field(default=(), alias="not")
    """The value is none of these."""
    contains: StringTuple = ()
    """The value contains one of these substrings."""
    present: bool | None = None
    """Whether the value is not missing."""
    min: float | None = None
    """A number, at least this."""
    max: float | None = None
    """A number, at most this."""
    above: float | None = None
    """A number greater than this."""
    below: float | None = None
    """A number less than this."""

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if all(value in (None, ()) for _, value in self):
            raise ValueError("give a value, or one of is, not, contains, present, min and max")
        return self


Rule = dict[
    str,
    Annotated[
        Condition,
        BeforeValidator(
            make_shorthand_validator("is"), json_schema_input_type=StringTuple | Condition
        ),
    ],
]
"""Columns with their conditions, all of which must be true."""
AnyRule = Annotated[
    tuple[Rule, ...], BeforeValidator(coerce_to_list, json_schema_input_type=Rule | list[Rule])
]
"""Rules of which at least one must be true."""


class Derived(FrozenModel):
    """A new column, made from others by one of `cases`, `first_of`, `smallest_of`, `largest_of`."""

    cases: dict[CoercedString, AnyRule] = Field(default_factory=dict)
    """Each value with a rule, or with rules of which one must match. The first match is used."""
    otherwise: CoercedString = ""
    """The value if no case matches. It is missing if missing inputs leave a case undecided."""
    first_of: StringTuple = ()
    """The first of these columns that has a value."""
    smallest_of: StringTuple = ()
    """The smallest number in these columns."""
    largest_of: StringTuple = ()
    """The largest number in these columns."""
    divide_by: float | None = None
    """The divisor of the result, such as 365.25 to convert days to years."""

    @model_validator(mode="after")
    def _validate_single_method(self) -> Self:
        methods = (self.cases, self.first_of, self.smallest_of, self.largest_of)
        if sum(map(bool, methods)) != 1:
            raise ValueError("give exactly one of cases, first_of, smallest_of and largest_of")
        if self.otherwise and not self.cases:
            raise ValueError("`otherwise` requires `cases`")
        if self.divide_by == 0:
            raise ValueError("`divide_by` cannot be 0")
        return self
