"""Parses text cells as numbers, with a point or a comma as the decimal mark."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from restudy.core.cell_values import MISSING_CODES, NA_SPELLINGS, replace_missing_numbers
from restudy.errors import DataError
from restudy.stats.arrays import Bools, Floats

_NUMBER_PATTERN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_SPACE_GROUPED_PATTERN = "^[-+]?\\d{1,3}([ '’\u00a0\u202f]\\d{3})+([.,]\\d+)?$"
_REAL_COMPLEX_PATTERN = r"^\(?([-+]?[\d.]+(?:e[-+]?\d+)?)[-+](?:0|0\.0*|\d\.?\d*e-[1-9]\d+)[ij]\)?$"
"""An imaginary part below 1e-9 is a rounding error, as in some of pyradiomics' shape features."""
_WRAPPED_NUMBER_PATTERN = (
    r"^(?:(?:np\.\w+|array|tensor)\(\[?([-+.\de]+|nan)\]?\)|\[([-+]?\d+\.[-+\de]*)\])$"
)
"""How NumPy and PyTorch print one number. [12] is not matched, since it may be a citation."""
_COMMON_MISSING_CODES = ("", "NA", "null")
MIN_INTEGERS_PER_POINT = 1 / 3
"""With this many integers per cell such as 1.410, the point may separate thousands."""


class AmbiguousDecimalMarkError(DataError):
    """No cell shows whether the mark in a number such as 1,234 is the decimal mark."""


class MissingCodes:
    """A spec's missing-value codes, with the number of cells that each code has replaced."""

    def __init__(self, codes: Iterable[str] = ()) -> None:
        self.codes = list(codes)
        self.counts: Counter[str] = Counter()

    def mask_cells(self, cells: pa.Array, is_missing: pa.Array) -> pa.Array:
        """Return `cells` with a null where `is_missing`, counting all but `NA_SPELLINGS`."""
        for item in pc.value_counts(cells.filter(is_missing)).to_pylist():
            if item["values"].lower() not in NA_SPELLINGS:
                self.counts[item["values"]] += item["counts"]
        return pc.if_else(is_missing, None, cells) if is_missing.true_count else cells

    def mask_numbers(self, values: Floats) -> Floats:
        """Set the `values` that equal a numeric code to NaN, in place, and return `values`."""
        self.counts += replace_missing_numbers(values, self.codes)
        return values


def parse_numbers(
    cells: pa.Array,
    name: str,
    delimiter: str,
    decimal: str | None,
    missing_codes: Iterable[str] = (),
) -> tuple[Floats, Bools]:
    """Return the numbers, NaN where missing or invalid, and the mask of the invalid cells.

    `name` and `delimiter` are those of the file. The decimal mark is detected if `decimal` is None.
    """
    decimal = decimal or resolve_decimal_mark([cells], name, delimiter)
    return parse_with_decimal_mark(cells, decimal, MissingCodes(missing_codes))


def parse_with_decimal_mark(
    cells: pa.Array, decimal: str, missing: MissingCodes
) -> tuple[Floats, Bools]:
    """Do what `parse_numbers` does, for the decimal mark `decimal`."""
    # Most files need only a cast, which is ten times faster than the general case.
    if decimal == "." or not count_character(cells, "."):
        if missing.codes or _has_letters_or_empty_cells(cells):
            codes = pa.array([*_COMMON_MISSING_CODES, *missing.codes], cells.type)
            cells = missing.mask_cells(cells, pc.is_in(cells, codes))
        plain_cells = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
        with suppress(pa.ArrowInvalid):
            # A failing cast is slow, so a prefix is tried first.
            _cast_to_floats(plain_cells[:256])
            return missing.mask_numbers(_cast_to_floats(plain_cells)), np.zeros(len(cells), bool)
    cells = pc.replace_substring_regex(
        pc.utf8_trim_whitespace(cells), _WRAPPED_NUMBER_PATTERN, r"\1\2"
    )
    codes = pa.array([*MISSING_CODES, *map(str.lower, missing.codes)], cells.type)
    cells = missing.mask_cells(cells, pc.is_in(pc.utf8_lower(cells), codes))
    cells = pc.replace_substring(cells, "−", "-")
    cells = pc.replace_substring_regex(cells, _REAL_COMPLEX_PATTERN, r"\1")
    is_space_grouped = pc.match_substring_regex(cells, _SPACE_GROUPED_PATTERN)
    if pc.any(is_space_grouped).as_py():
        cells = pc.if_else(
            is_space_grouped, pc.replace_substring_regex(cells, r"[^-+\d.,]", ""), cells
        )
    thousands_separator = "." if decimal == "," else ","
    is_grouped = pc.match_substring_regex(
        cells, _build_grouped_pattern(thousands_separator, rf"(\{decimal}\d*)?")
    )
    cells = pc.if_else(is_grouped, pc.replace_substring(cells, thousands_separator, ""), cells)
    has_stray_separator = pc.match_substring(cells, thousands_separator)
    cells = pc.replace_substring(cells, decimal, ".")
    is_valid = pc.and_not(pc.match_substring_regex(cells, _NUMBER_PATTERN), has_stray_separator)
    is_invalid = pc.invert(pc.fill_null(is_valid, True)).to_numpy(zero_copy_only=False)
    return missing.mask_numbers(_cast_to_floats(pc.if_else(is_valid, cells, None))), is_invalid


def count_character(cells: pa.Array, character: str) -> int:
    """Return how often an ASCII `character` occurs in `cells`, which is not a slice."""
    return int(np.count_nonzero(_get_bytes(cells) == ord(character)))


def _has_letters_or_empty_cells(cells: pa.Array) -> bool:
    return bool(
        _get_bytes(cells).max(initial=0) > ord("9") or pc.min(pc.binary_length(cells)).as_py() == 0
    )


def _get_bytes(cells: pa.Array) -> NDArray[np.uint8]:
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)


def _cast_to_floats(cells: pa.Array) -> Floats:
    return np.array(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def _build_grouped_pattern(thousands_separator: str, fraction_pattern: str = "") -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(\{thousands_separator}\d{{3}})+{fraction_pattern}$"


def _filter_cells(cells: pa.Array, pattern: str) -> pa.Array:
    return cells.filter(pc.match_substring_regex(cells, pattern))


def detect_decimal_mark(cells: pa.Array) -> str | None:
    """Return the decimal mark of most unambiguous cells: "." on a tie, None if there are none."""

    def count_votes(mark: str, other_mark: str) -> int:
        """Count the cells that are valid only if `mark` is the decimal mark."""
        candidates = _filter_cells(cells, rf"^[-+]?[\d\{other_mark}]*\{mark}\d+([eE][-+]?\d+)?$")
        ambiguous_count = (
            pc.sum(pc.match_substring_regex(candidates, _build_grouped_pattern(mark))).as_py() or 0
        )
        return int(
            len(candidates)
            - ambiguous_count
            + len(_filter_cells(cells, rf"^[-+]?\d+(\{other_mark}\d{{3}}){{2,}}$"))
        )

    comma_count, point_count = count_votes(",", "."), count_votes(".", ",")
    if comma_count > point_count:
        return ","
    return "." if point_count else None


def resolve_decimal_mark(
    batches: Iterable[pa.Array], name: str, delimiter: str, column_count: int = 1
) -> str:
    """Return the decimal mark of the first batch that shows one, or else ".".

    Each batch has whole rows of `column_count` cells. Raises AmbiguousDecimalMarkError for 1,234,
    and for 1.234 among integers such as 987.
    """
    examples: dict[str, str] = {}
    has_mixed_row = has_hundreds = False
    point_count = integer_count = integer_row_count = 0
    has_point, has_integer = np.zeros((2, column_count), dtype=bool)
    for batch in batches:
        cells = pc.utf8_trim_whitespace(batch)
        if mark := detect_decimal_mark(cells):
            return mark
        is_comma, is_point, is_integer = (
            np.asarray(pc.match_substring_regex(cells, pattern)).reshape(-1, column_count)
            for pattern in (*map(_build_grouped_pattern, ",."), r"^-?[1-9]\d{0,2}$")
        )
        for mark, is_match in ((",", is_comma), (".", is_point)):
            if is_match.any():
                examples.setdefault(mark, cells[int(is_match.argmax())].as_py())
        has_mixed_row |= bool((is_point.any(axis=1) & is_integer.any(axis=1)).any())
        has_point |= is_point.any(axis=0)
        has_integer |= is_integer.any(axis=0)
        has_hundreds |= len(_filter_cells(cells, r"^[1-9]\d\d$")) > 0
        point_count += int(is_point.sum())
        integer_count += int(is_integer.sum())
        integer_row_count += int(is_integer.any(axis=1).sum())
    # A few features of integers, such as age, may accompany values that have three decimals.
    has_many_integers = (
        min(integer_row_count, int(has_integer.sum())) > 1
        and has_hundreds
        and integer_count >= MIN_INTEGERS_PER_POINT * point_count
    )
    is_mixed = has_many_integers or (has_mixed_row and (has_point & has_integer).any())
    if not is_mixed and not (delimiter == ";" and has_integer.any()):
        examples.pop(".", None)
    if example := examples.get(",") or examples.get("."):
        raise AmbiguousDecimalMarkError(
            f"{name}: the mark in '{example}' may be a decimal mark "
            'or may separate thousands. Give the file `decimal: ","` or `decimal: "."`.'
        )
    return "."
