"""Builds a `Contradiction`: the citation of claims, and the severity of a mismatch."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Literal

from restudy.core.metrics.registry import get_metric
from restudy.results import Contradiction
from restudy.spec.published_numbers import PublishedNumber, ValueRange
from restudy.spec.schema.claims import Claim

Severity = Literal["conflict", "slip", "note"]
"""From most to least severe. A slip is an error of one in the last digit, or a misprinted name."""

_ROUNDING_EXPLANATION = "It is off in the last digit only, as when a number is rounded twice."


def build_contradiction(
    check: str,
    claims: Iterable[Claim],
    message: str,
    severity: Severity = "conflict",
    possible_explanation: str = "",
) -> Contradiction:
    """Return a contradiction that cites each claim once. A slip's default cause is rounding."""
    cited_claims = list({claim.id: claim for claim in claims}.values())
    if severity == "slip" and not possible_explanation:
        possible_explanation = _ROUNDING_EXPLANATION
    return Contradiction(
        published=[format_published_value(claim) for claim in cited_claims],
        message=message,
        sources=list(dict.fromkeys(claim.source for claim in cited_claims if claim.source)),
        claims=[claim.id for claim in cited_claims],
        check=check,
        severity=severity,
        innocent_reading=possible_explanation,
    )


def format_published_value(claim: Claim) -> str:
    """Return the published text, with the names of a list separated by commas."""
    return claim.published if isinstance(claim.published, str) else ", ".join(claim.published)


def format_claim_citation(claim: Claim) -> str:
    """Return the published value with its source, such as "0.70 (Table 2)"."""
    return f"{format_published_value(claim)} ({claim.source or claim.id})"


def get_metric_label(claim: Claim) -> str:
    """Return the text that precedes the value of a metric's claim: its label, or a count's name."""
    metric = get_metric(claim.quantity_name)
    return metric.name if metric.is_count else metric.label


def format_metric_values(claims: Iterable[Claim]) -> str:
    """Return claims of metrics as a phrase, such as "sensitivity 0.60 and PPV 0.80"."""
    return join_with_conjunction(
        [f"{get_metric_label(claim)} {claim.published}" for claim in claims]
    )


def join_with_conjunction(items: Sequence[str], conjunction: str = "and") -> str:
    """Return `items` in the form "a, b and c"."""
    if len(items) <= 1:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def get_published_number(claim: Claim) -> PublishedNumber:
    """Return `claim.number`, which the caller has established is not None."""
    number = claim.number
    assert number is not None
    return number


def get_published_count(claim: Claim) -> int | None:
    """Return the published value if it is a non-negative integer, and otherwise None."""
    number = claim.number
    return int(number.value) if number and number.is_integer and number.value >= 0 else None


def classify_mismatch(number: PublishedNumber, expected: Fraction | ValueRange) -> Severity | None:
    """Return None if `number` is approximate or can represent a value in `expected`.

    Otherwise return "slip" if it is wrong by one in the last digit, and "conflict" if by more.
    """
    expected_range = (
        expected if isinstance(expected, ValueRange) else ValueRange(expected, expected)
    )
    if number.is_approximate or number.get_value_range().overlaps(expected_range):
        return None
    if number.get_value_range(allow_last_digit_error=True).overlaps(expected_range):
        return "slip"
    return "conflict"
