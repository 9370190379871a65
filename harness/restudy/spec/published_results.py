"""Splits a printed result, such as 0.97 (95% CI 0.92-1.00), into its numbers."""

import re
from dataclasses import dataclass, replace

from restudy.spec.published_numbers import MAX_TEXT_LENGTH, parse_number

FRACTION_PATTERN = re.compile(r"(\d{1,12})\s*/\s*([1-9]\d{0,11})")
_DETAIL_START_PATTERN = re.compile(r"(?=[(\[±;])|,\s|\s(?=95\s*%|SD\b|CI\b)")
_LABEL_PATTERN = re.compile(
    r"(?:(?P<sd>±|s\.?d\.?)|(?P<range>range|iqr|interquartile range)"
    r"|(?P<interval>(?:95\s*%\s*)?(?:c\.?i\.?|confidence interval)))?[\s:=,(\[]*",
    re.IGNORECASE,
)
_END_SEPARATOR_PATTERN = re.compile(r"to|[-‐‑‒–—−~;]|,\s|,(?=-?\d*[.·])")


@dataclass(frozen=True)
class PublishedResult:
    """The texts of an estimate and of the numbers printed beside it. An absent one is empty."""

    estimate: str
    """Of a count with its percentage, the count."""
    percentage: str = ""
    fraction: str = ""
    sd: str = ""
    ends: tuple[str, str] | None = None
    ends_label: str = ""
    """`interval` for a 95% confidence interval, `range` for a range or quartiles, or empty."""


def parse_result(text: str) -> PublishedResult | None:
    """Parse a number alone, or with its interval, sd, percentage or fraction; else return None."""
    if parse_number(text):
        return PublishedResult(text)
    parts = _DETAIL_START_PATTERN.split(text.replace("+/-", "±").replace("+/−", "±"), maxsplit=1)
    if len(parts) < 2 or len(text) > MAX_TEXT_LENGTH:
        return None
    estimate, detail = parts[0].strip(), parts[1].strip().lstrip("([;").rstrip(")]*†‡").strip()
    label = _LABEL_PATTERN.match(detail)
    kind, detail = (label.lastgroup or "", detail[label.end() :]) if label else ("", detail)
    if not kind and (proportion := _parse_proportion(estimate, detail)):
        return proportion
    if parse_number(estimate) is None:
        return None
    if kind == "sd":
        if parse_number(detail) is None:
            return None
        estimate, sd = _share_percent_sign(estimate, detail)
        return PublishedResult(estimate, sd=sd)
    if (ends := _parse_ends(detail)) is None:
        return None
    if not _are_on_unit_scale(estimate, ends):
        estimate, low, high = _share_percent_sign(estimate, *ends)
        ends = low, high
    return PublishedResult(estimate, ends=ends, ends_label=kind)


def _are_on_unit_scale(estimate: str, ends: tuple[str, str]) -> bool:
    """Return whether the ends enclose the estimate as they are printed, as in 81% (0.72-0.90)."""
    number, low, high = map(parse_number, (estimate, *ends))
    if number is None or low is None or high is None:
        return False
    is_mixed = low.is_percentage != high.is_percentage
    return not is_mixed and low.value <= number.value <= high.value <= 1 and not high.is_integer


def _parse_proportion(first: str, second: str) -> PublishedResult | None:
    """Parse a percentage beside a count or a fraction, or a decimal beside a fraction."""
    for counts, proportion in ((first, second), (second, first)):
        if (number := parse_number(proportion)) is None:
            continue
        result = PublishedResult(counts, percentage=proportion)
        if (match := FRACTION_PATTERN.fullmatch(counts)) and not number.is_integer:
            return replace(result, estimate=match[1], fraction=counts)
        if number.is_percentage and (count := parse_number(counts)) and count.is_integer:
            return result
    return None


def _parse_ends(text: str) -> tuple[str, str] | None:
    """Return the two numbers at the first separator that has a number on each side."""
    for separator in _END_SEPARATOR_PATTERN.finditer(text):
        low, high = text[: separator.start()].strip(), text[separator.end() :].strip()
        if parse_number(low) and parse_number(high):
            return low, high
    return None


def _share_percent_sign(*texts: str) -> list[str]:
    """Give every text a percent sign if one has it, as in 81% (72-90)."""
    sign = "%" if any("%" in text for text in texts) else ""
    return [text if "%" in text else text + sign for text in texts]
