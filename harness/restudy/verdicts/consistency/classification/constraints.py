"""Converts claims to constraints on a confusion matrix, and describes how a matrix misses them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from fractions import Fraction

from restudy.spec.published_numbers import PublishedNumber, ValueRange
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.classification.matrix_search import (
    COUNT_FORMULAS,
    ConfusionMatrix,
    MetricConstraint,
)
from restudy.verdicts.consistency.classification.metric_identities import format_mismatch
from restudy.verdicts.consistency.contradictions import get_published_number, join_with_conjunction


class RoundingAllowance(Enum):
    """The error that a published score may have, beyond being rounded or truncated once."""

    NONE = auto()
    ROUNDED_TWICE = auto()
    """It was rounded to one more digit first, as in 0.8049 -> 0.805 -> 0.81."""
    LAST_DIGIT = auto()
    """Its last digit is wrong by one."""


def build_constraints(
    claims: Sequence[Claim], allowance: RoundingAllowance = RoundingAllowance.NONE
) -> list[MetricConstraint]:
    """Return one constraint per claim. A count is exact under any `allowance`."""
    return [(claim.quantity_name, _get_allowed_range(claim, allowance)) for claim in claims]


def describe_violations(
    score_claims: Sequence[Claim],
    matrix: ConfusionMatrix,
    allowance: RoundingAllowance = RoundingAllowance.NONE,
) -> str:
    """Return the calculation of each score that `matrix` contradicts; "" if there is none."""
    return "; ".join(
        format_mismatch(claim, matrix, value)
        for claim in score_claims
        if (value := matrix.compute_metric(claim.quantity_name)) is not None
        and value not in _get_allowed_range(claim, allowance)
    )


def format_adjacent_ratios(number: PublishedNumber, denominator: int) -> str:
    """Return the two ratios with this denominator between which `number` lies."""
    lower = min(max(math.floor(number.value * denominator), 0), denominator - 1)
    ratios = []
    for numerator in (lower, lower + 1):
        value = number.format_value(Fraction(numerator, denominator), extra_digits=0)
        ratios.append(f"{numerator}/{denominator} = {value}")
    return join_with_conjunction(ratios)


def _get_allowed_range(claim: Claim, allowance: RoundingAllowance) -> ValueRange:
    number = get_published_number(claim)
    if claim.quantity_name in COUNT_FORMULAS:
        return ValueRange(number.value, number.value)
    allowed = number.get_value_range(allowance is RoundingAllowance.LAST_DIGIT)
    if allowance is RoundingAllowance.ROUNDED_TWICE and not number.is_bound:
        return replace(allowed, low=allowed.low - number.unit / 20)
    return allowed
