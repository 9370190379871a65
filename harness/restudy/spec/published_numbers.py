"""Parses a published number, and derives from its digits the true values that it can represent."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from unicodedata import normalize

MAX_TEXT_LENGTH = 200
_NUMBER_PATTERN = re.compile(
    r"(?P<relation><=|>=|<|>|~)?\s*(?P<sign>[-+]?)"
    r"(?P<integer>[1-9]\d{0,2}(?:[, ]\d{3}){1,5}(?!\d)|\d{0,18})(?:[.,](?P<decimals>\d{1,24}))?"
    r"(?:\s?e\s?(?P<exponent>[-+]?(?:[0-2]?\d{1,2}|30[0-7])))?\s*(?P<percent>%?)",
    re.ASCII,
)
_ASCII_EQUIVALENTS = str.maketrans(
    dict.fromkeys("−‐‑‒–—", "-")
    | dict.fromkeys("≤≦⩽", "<=")
    | dict.fromkeys("≥≧⩾", ">=")
    | dict.fromkeys("≈≃∼", "~")
    | dict.fromkeys("·∙⋅•", ".")
)
_LABEL = (
    r"(?:(?:adj(?:usted|\.)?|log-?rank)[ -]?)?(?:[pq](?:[ .-]?(?:val(?:ue)?|adj))?|fdr|n|a?hr|a?or"
    r"|rr|r|rho|ρ|κ|kappa|auc|auroc|c-index|accuracy|sensitivity|specificity|ppv|npv|mean|median)"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"^{_LABEL}(?:\s*(?:[=:,]\s*|(?=[<>~]))|\s+)|^=\s*", ""),
        (r"\s*[*†‡§]+$", ""),  # Marks of significance and of footnotes.
        (r"^(?:about|approximately|approx\.|ca\.)\s*", "~"),
        (r"^less than\s*", "<"),
        (r"^(?:greater|more) than\s*", ">"),
        (r"^([^.]*\.\d+)\s*\.\s*(?=10)|(?<=\d)\s*\.\s*(?=10\^-)", r"\1x"),  # A multiplication dot.
        (r"(?<=\d)\s*[×x*]\s*10\s*(?:\^|(?=[-+]))\s*[({]?([-+]?) ?(\d+)[)}]?$", r"e\1\2"),
        # Without a caret or a relation, 10-12 may be a range.
        (r"^([<>=~]*)\s*10\^[({]?([-+]?\d+)[)}]?$", r"\g<1>1e\2"),
        (r"^([<>=~]+)\s*10(-\d+)$", r"\g<1>1e\2"),
    )
]
_SUPERSCRIPT_PATTERN = re.compile("[⁻⁺]?[⁰¹²³⁴-⁹]+")
"""NFKC would append these to the preceding digits, so they get a caret first."""
_UNDEFINED_TEXTS = {"na", "n/a", "nan", "undefined"}
_MAX_MAGNITUDE = 10**300
_LAST_DIGIT_ERROR_UNITS = Fraction(3, 2)
"""A value within this many units of the last digit rounds to the number or to a neighbour."""
UNBOUNDED = Fraction(10) ** 330
"""Represents infinity in a `ValueRange`: it exceeds every float."""


@dataclass(frozen=True)
class ValueRange:
    """An interval of exact values. Each end is included unless it is marked open."""

    low: Fraction
    high: Fraction
    is_low_open: bool = False
    is_high_open: bool = False

    def __contains__(self, value: Fraction) -> bool:
        is_above_low = value > self.low if self.is_low_open else value >= self.low
        is_below_high = value < self.high if self.is_high_open else value <= self.high
        return is_above_low and is_below_high

    def overlaps(self, other: ValueRange) -> bool:
        """Return whether any value lies in both ranges."""
        midpoint = (max(self.low, other.low) + min(self.high, other.high)) / 2
        return midpoint in self and midpoint in other


@dataclass(frozen=True)
class PublishedNumber:
    """A number as a paper prints it, with its precision."""

    text: str
    value: Fraction
    """The exact value; 80.7% is 0.807."""
    unit: Fraction
    """The value of 1 in the last significant digit; 0.001 for 80.7%."""
    relation: str = ""
    """Empty, ~ for an approximation, or one of <, <=, > and >=."""
    is_percentage: bool = False

    @property
    def is_integer(self) -> bool:
        """Whether it is written like a count: no decimals, percent sign or relation."""
        return self.unit == 1 and not self.is_percentage and not self.relation

    @property
    def is_approximate(self) -> bool:
        """Whether it is marked as an approximation, as ~30 is."""
        return self.relation == "~"

    @property
    def is_bound(self) -> bool:
        """Whether it is an inequality, such as <0.05."""
        return self.relation not in ("", "~")

    def get_value_range(self, allow_last_digit_error: bool = False) -> ValueRange:
        """Return the values that round or truncate to it, or that satisfy its inequality.

        `allow_last_digit_error` adds the values that round to one more or less in the last digit.
        """
        if self.is_bound:
            is_strict = "=" not in self.relation
            if self.relation.startswith("<"):
                return ValueRange(-UNBOUNDED, self.value, is_high_open=is_strict)
            return ValueRange(self.value, UNBOUNDED, is_low_open=is_strict)
        if allow_last_digit_error:
            margin = _LAST_DIGIT_ERROR_UNITS * self.unit
            return ValueRange(self.value - margin, self.value + margin)
        # Truncation is towards zero, and only the text has the sign of -0.00.
        if _normalize_notation(self.text).startswith("-"):
            return ValueRange(self.value - self.unit, self.value + self.unit / 2, is_low_open=True)
        return ValueRange(self.value - self.unit / 2, self.value + self.unit, is_high_open=True)

    def format_value(self, value: Fraction | float, extra_digits: int = 1) -> str:
        """Format `value` in the notation of this number, with `extra_digits` more decimals."""
        scale = 100 if self.is_percentage else 1
        decimal_count = len(str((self.unit * scale).denominator)) - 1 + extra_digits
        scaled = float(value * scale)
        text = f"{scaled:.{decimal_count}f}" if decimal_count <= 8 else f"{scaled:.4g}"
        return f"{text}%" if self.is_percentage else text


@lru_cache(maxsize=4096)
def parse_number(text: str, padding: int = 0, min_decimals: int = 0) -> PublishedNumber | None:
    """Parse `0.70`, `80.7%`, `<0.0001`, `P = 1.3 x 10^-12` or `22,283`; else return None.

    The decimal mark is a point, a middle dot, or a comma that cannot separate thousands.
    `padding` is the number of trailing decimal zeros that carry no precision; ValueError is raised
    if `text` has fewer. Trailing zeros are then appended up to `min_decimals` decimals.
    """
    if len(text) > MAX_TEXT_LENGTH:
        return None
    match = _NUMBER_PATTERN.fullmatch(_normalize_notation(text))
    if not match or not (match["integer"] or match["decimals"]):
        return None
    decimals = match["decimals"] or ""
    if padding and decimals:
        if not decimals.endswith("0" * padding):
            raise ValueError(
                f"'padding: {padding}' expects that many trailing zeros after the decimal point, "
                f"got {text}. Lower the padding, or write this number as a separate claim."
            )
        decimals = decimals[:-padding]
    decimals = decimals.ljust(min_decimals, "0")
    is_percentage = bool(match["percent"])
    unit = Fraction(10) ** (int(match["exponent"] or 0) - len(decimals) - 2 * is_percentage)
    value = unit * int(match["sign"] + "0" + re.sub("[, ]", "", match["integer"]) + decimals)
    if abs(value) > _MAX_MAGNITUDE:
        return None
    return PublishedNumber(text.strip(), value, unit, match["relation"] or "", is_percentage)


def _normalize_notation(text: str) -> str:
    """Return `text` in lower-case ASCII with E notation, without a label or a footnote mark."""
    text = normalize("NFKC", _SUPERSCRIPT_PATTERN.sub(r"^\g<0>", text.strip()))
    text = " ".join(text.translate(_ASCII_EQUIVALENTS).lower().split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def is_undefined(text: str) -> bool:
    """Return whether `text` denotes an undefined value, as NA does for 0/0."""
    return text.strip().lower() in _UNDEFINED_TEXTS
