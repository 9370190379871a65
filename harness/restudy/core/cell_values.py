"""The one comparison of cell values, their reading as numbers, and the missing-value codes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

import numpy as np

from restudy.errors import suggest_name
from restudy.stats.arrays import Bools, Floats, Texts

NA_SPELLINGS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "n.a.")
"""What R, pandas and spreadsheets write for a missing value."""
_SPREADSHEET_ERRORS = ("#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
_PHRASES = ("unknown", "not applicable", "not available", "not evaluated", "not reported")
_TCGA_PHRASES = (*_PHRASES, "completed", "discrepancy", "not submitted", "pending", "redacted")
_GDC_CODES = ("--", "'--", "not allowed to collect")
MISSING_CODES = (
    *NA_SPELLINGS,
    *_SPREADSHEET_ERRORS,
    *_PHRASES,
    *(phrase.replace(" ", "_") for phrase in _PHRASES if " " in phrase),
    *(f"[{phrase}]" for phrase in _TCGA_PHRASES),
    *_GDC_CODES,
    "missing",
    "?",
    ".",
)
"""Comparison keys. "-" and "none" are absent, since they often mean a negative result."""

MAX_CATEGORY_COUNT = 12
"""A column with more distinct values is not categorical."""

_INVISIBLE_CHARACTERS = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
_DECIMAL_COMMA_PATTERN = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+(e[-+]?\d+)?", re.ASCII)
_INTEGER_PATTERN = re.compile(r"(?:\+|(-))?0*(\d+)(?:\.0*)?", re.ASCII)
_WELL_PATTERN = re.compile(r"\d+e\d+")
_CODED_LEVEL_PATTERN = re.compile(r"\d(?:[a-d]\d?|is|mic?| ?= ?[a-z].*)")


def normalize_text(text: str) -> str:
    """Return `text` in NFC form, without invisible characters and with single spaces."""
    if text.isascii() and "\0" not in text:
        return " ".join(text.split())
    return " ".join(normalize("NFC", text).translate(_INVISIBLE_CHARACTERS).split())


def fold_text(text: str) -> str:
    """Return `text` without differences of case, spacing or Unicode form."""
    return normalize_text(normalize("NFKC", text)).casefold().replace("\u2212", "-")


def to_id_key(text: str) -> str:
    """Return `to_comparison_key`, except that fractions stay text: 1.1 and 1.10 are two ids."""
    text = fold_text(text)
    if match := _INTEGER_PATTERN.fullmatch(text):
        return "0" if match[2] == "0" else (match[1] or "") + match[2]
    return text


@lru_cache(maxsize=2**16)
def to_comparison_key(text: str) -> str:
    """Return a key that is equal for equal numbers, and for texts apart from case and spacing.

    1E3 stays text, as the name of a plate's well; 1.0E3 and 1e+3 are numbers.
    """
    key = to_id_key(text)
    is_number = _NUMBER_PATTERN.fullmatch(key) and not _WELL_PATTERN.fullmatch(key)
    # Integers stay exact: an id may have more digits than a float.
    if not is_number or _INTEGER_PATTERN.fullmatch(key) or not math.isfinite(number := float(key)):
        return key
    return str(int(number)) if number.is_integer() else repr(number)


def is_missing(cell: str) -> bool:
    """Return whether `cell` is empty or one of `MISSING_CODES`."""
    return to_comparison_key(cell) in MISSING_CODES


def match_codes(cells: Texts, codes: Iterable[str]) -> Bools:
    """Return the mask of the non-empty `cells` that equal one of `codes` by comparison key."""
    code_keys = set(map(to_comparison_key, codes))
    matches = {cell for cell in set(cells) if cell and to_comparison_key(cell) in code_keys}
    return np.array([cell in matches for cell in cells], dtype=bool)


def find_code_indices(cells: Iterable[str], codes: Sequence[str]) -> list[int]:
    """Return each cell's index in `codes`, or -1. An exact match precedes one by comparison key."""
    indices = {to_comparison_key(code): index for index, code in enumerate(codes)}
    exact_indices = {code: index for index, code in enumerate(codes)}
    return [exact_indices.get(cell, indices.get(to_comparison_key(cell), -1)) for cell in cells]


def get_spelling(code: str, values: Sequence[str]) -> str:
    """Return the one of `values` that equals `code`, or else `code`."""
    [index] = find_code_indices([code], values)
    return code if index < 0 else values[index]


def unify_spellings(columns: Iterable[Texts]) -> Texts:
    """Concatenate `columns`. A value that an earlier column has takes its spelling there."""
    unified: list[str] = []
    for column in columns:
        earlier = sorted(set(unified))
        indices = find_code_indices(column, earlier)
        unified += [cell if i < 0 else earlier[i] for cell, i in zip(column, indices, strict=True)]
    return np.array(unified, dtype=object)


def find_unmatched_codes(codes: Iterable[str], values: Iterable[str]) -> list[str]:
    """Return those `codes` that equal none of `values`."""
    value_keys = set(map(to_comparison_key, values))
    return [code for code in codes if to_comparison_key(code) not in value_keys]


def suggest_value(code: str, values: Iterable[str]) -> str:
    """Return a sentence that gives the nearest of `values` to the unmatched `code`."""
    candidates = sorted(set(values) - {""})
    if (bracketed := get_spelling(f"[{code}]", candidates)) in candidates:
        return f'Did you mean "{bracketed}"? Quote it: YAML reads brackets as a list.'
    return suggest_name(code, candidates)


def parse_cell_numbers(cells: Iterable[str]) -> tuple[Floats, Bools]:
    """Return the numbers, NaN for any other cell, and the mask of the cells with other text.

    A comma is a decimal mark unless it may separate thousands (1,234), or separates the codes of
    a categorical column (1,2 beside 1 and 2).
    """
    texts = list(cells)
    distinct = set(texts)
    number_by_text = {text: _parse_number(text) for text in distinct}
    comma_parts = {part for text in distinct if "," in text for part in text.split(",")}
    if comma_parts <= distinct and len(distinct) <= MAX_CATEGORY_COUNT:
        number_by_text |= {text: math.nan for text in distinct if "," in text}
    numbers = np.array([number_by_text[text] for text in texts], dtype=np.float64)
    return numbers, np.isnan(numbers) & np.array([text != "" for text in texts], dtype=bool)


@lru_cache(maxsize=2**16)
def _parse_number(text: str) -> float:
    text = fold_text(text)
    if _DECIMAL_COMMA_PATTERN.fullmatch(text):
        text = text.replace(",", ".")
    number = float(text) if _NUMBER_PATTERN.fullmatch(text) else math.nan
    return number if math.isfinite(number) else math.nan


def find_stray_text(cells: Texts) -> Bools:
    """Return the mask of the cells with text, if most non-empty cells are numbers.

    A categorical column may mix numbers with coded levels, such as 2a or 4=Indeterminate.
    """
    numbers, is_text = parse_cell_numbers(cells)
    has_coded_levels = len(set(cells) - {""}) <= MAX_CATEGORY_COUNT and all(
        _CODED_LEVEL_PATTERN.fullmatch(fold_text(cell)) for cell in set(cells[is_text])
    )
    is_mostly_numeric = np.isfinite(numbers).sum() > is_text.sum()
    return is_text if is_mostly_numeric and not has_coded_levels else np.zeros_like(is_text)


def replace_missing_numbers(values: Floats, codes: Iterable[str]) -> Counter[str]:
    """Set the `values` that equal a numeric code to NaN, in place. Return the count by code.

    Inf and -Inf are numeric codes.
    """
    counts: Counter[str] = Counter()
    for code in codes:
        text = fold_text(code)
        number = float(text) if text.lstrip("+-") in ("inf", "infinity") else _parse_number(code)
        if math.isnan(number):
            continue
        is_code = values == number
        if not number.is_integer():
            is_code |= values == float(np.float32(number))  # As parquet or h5ad may store it.
        if is_code.any():
            values[is_code] = np.nan
            counts[code] = int(is_code.sum())
    return counts


def describe_missing_cells(location: str, counts: Counter[str]) -> list[str]:
    """Return a note with the number of cells that each code made missing, if there are any."""
    details = ", ".join(f"'{code}' ({count:,})" for code, count in sorted(counts.items()))
    cells = "1 cell is" if counts.total() == 1 else f"{counts.total():,} cells are"
    return [f"In {location}, {cells} read as missing: {details}."] if counts else []
