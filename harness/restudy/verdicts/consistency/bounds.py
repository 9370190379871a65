"""Checks each estimate against its confidence interval, and each score against its range."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from restudy.results import Contradiction
from restudy.spec.published_numbers import UNBOUNDED, ValueRange
from restudy.spec.schema.claims import Claim, describe_value_range
from restudy.verdicts.consistency.contradictions import (
    build_contradiction,
    classify_mismatch,
    format_claim_citation,
    get_published_number,
)
from restudy.verdicts.consistency.coverage import CoverageRecorder


def check_bounds(claims: Sequence[Claim], recorder: CoverageRecorder) -> Iterator[Contradiction]:
    """Yield the estimates that lie outside their interval or their metric's `value_range`."""
    numeric_claims = [claim for claim in claims if claim.number]
    claims_by_key = {(claim.of, claim.mean_of, claim.best_of): claim for claim in numeric_claims}
    for claim in numeric_claims:
        if claim.interval:
            end_claims = claim.expand_interval_claims()[1:3]
        else:
            keys = [(f"{claim.of}.{end}", claim.mean_of, claim.best_of) for end in ("low", "high")]
            end_claims = [claims_by_key[key] for key in keys if key in claims_by_key]
        if len(end_claims) == 2:
            recorder.mark_checked([claim, *end_claims])
            yield from _check_interval(claim, *end_claims)
        # Under the normal approximation, an interval's end can lie outside the metric's range.
        if not claim.statistic:
            for contradiction in _check_metric_range(claim):
                # A score that is merely within its range does not count as examined.
                recorder.mark_checked([claim])
                yield contradiction


def _check_interval(claim: Claim, low_claim: Claim, high_claim: Claim) -> Iterator[Contradiction]:
    low = get_published_number(low_claim).get_value_range().low
    high = get_published_number(high_claim).get_value_range().high
    citation = format_claim_citation(claim)
    interval_text = f"{low_claim.published} to {high_claim.published}"
    if low > high:
        yield build_contradiction(
            "interval",
            [claim, low_claim, high_claim],
            f"The interval of {citation} is reversed: {interval_text}.",
            possible_explanation="Its ends may have been swapped.",
        )
    elif severity := classify_mismatch(get_published_number(claim), ValueRange(low, high)):
        yield build_contradiction(
            "interval",
            [claim, low_claim, high_claim],
            f"The estimate {citation} lies outside its interval, {interval_text}.",
            severity,
            "The interval may belong to another estimate, such as the mean over bootstrap samples.",
        )


def _check_metric_range(claim: Claim) -> Iterator[Contradiction]:
    metric = claim.metric
    if metric is None or not metric.is_performance:
        return
    low, high = map(_convert_limit, metric.value_range)
    if classify_mismatch(get_published_number(claim), ValueRange(low, high)):
        yield build_contradiction(
            "range",
            [claim],
            f"Any {metric.label} {describe_value_range(metric)}, but it is printed as "
            f"{format_claim_citation(claim)}.",
        )


def _convert_limit(limit: float) -> Fraction:
    if math.isinf(limit):
        return UNBOUNDED if limit > 0 else -UNBOUNDED
    return Fraction(str(limit))
