"""Checks counts against their total, and percentages against their counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from fractions import Fraction

from restudy.results import Contradiction
from restudy.spec.schema.claim_groups import Sum
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.contradictions import (
    build_contradiction,
    classify_mismatch,
    format_claim_citation,
    format_published_value,
    get_published_count,
    get_published_number,
)
from restudy.verdicts.consistency.coverage import CoverageRecorder

_DEFICIT_EXPLANATION = "The rest may be missing values, or a category that is not listed."
_EXCESS_EXPLANATION = "The categories may overlap, or they may have been counted on a larger set."


def check_totals(
    claims: Sequence[Claim], sums: Sequence[Sum], recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield the contradictions in `sums`, then in cohort counts, then in each `fraction`."""
    claims_by_id = {claim.id: claim for claim in claims}
    summed_ids: set[str] = set()
    for published_sum in sums:
        id_pairs = [published_sum.get_part_claim_ids(label) for label in published_sum.parts]
        summed_ids.update(claim_id for pair in id_pairs for claim_id in pair)
        total = claims_by_id[published_sum.total_id]
        parts = [claims_by_id[count_id] for count_id, _ in id_pairs]
        recorder.mark_checked([total, *parts])
        location = f"{published_sum.source or published_sum.id} ({', '.join(published_sum.parts)})"
        yield from _check_sum(parts, total, location, is_complete=published_sum.complete)
        for part, (_, percentage_id) in zip(parts, id_pairs, strict=True):
            if percentage_id:
                recorder.mark_checked([claims_by_id[percentage_id]])
                yield from _check_percentage(claims_by_id[percentage_id], part, total, parts)
    yield from _check_cohort_counts(claims, summed_ids, recorder)
    for claim in claims:
        if counts := claim.fraction_counts:
            recorder.mark_checked([claim])
            yield from _check_fraction(claim, *counts)


def _check_cohort_counts(
    claims: Sequence[Claim], summed_ids: Set[str], recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Check the counts that are in no declared sum against the cohort size in their address."""
    claims_by_address = {claim.of: claim for claim in claims if claim.id not in summed_ids}
    size_claims = {
        claim.of.removesuffix(".samples"): claim
        for claim in claims
        if claim.of.endswith(".samples") and get_published_count(claim)
    }
    groups: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for address, claim in claims_by_address.items():
        for fact in (".outcome.", ".count."):
            cohort_address, separator, _ = address.partition(fact)
            is_in_sized_cohort = separator and cohort_address in size_claims
            if is_in_sized_cohort and get_published_count(claim) is not None:
                groups[cohort_address, address.rpartition(".")[0]].append(claim)
    for (cohort_address, column_address), parts in groups.items():
        total = size_claims[cohort_address]
        recorder.mark_checked([total, *parts])
        yield from _check_sum(parts, total, column_address, is_complete=False)
        for part in parts:
            percentage = claims_by_address.get(part.of.replace(".count.", ".share.", 1))
            if percentage and percentage is not part and percentage.number:
                recorder.mark_checked([percentage])
                yield from _check_percentage(percentage, part, total, parts)


def _check_sum(
    parts: Sequence[Claim], total: Claim, location: str, is_complete: bool
) -> Iterator[Contradiction]:
    parts_sum = _sum_counts(*parts)
    excess = parts_sum - _sum_counts(total)
    if excess > 0 or (excess < 0 and is_complete):
        terms = " + ".join(format_published_value(part) for part in parts)
        comparison = f"{excess} more" if excess > 0 else f"{-excess} fewer"
        yield build_contradiction(
            "sum",
            [*parts, total],
            f"The parts in {location} add up to {terms} = {parts_sum}, which is {comparison} "
            f"than their total of {format_claim_citation(total)}.",
            possible_explanation=_EXCESS_EXPLANATION if excess > 0 else _DEFICIT_EXPLANATION,
        )


def _check_percentage(
    percentage: Claim, part: Claim, total: Claim, all_parts: Sequence[Claim]
) -> Iterator[Contradiction]:
    number = get_published_number(percentage)
    count, total_count = _sum_counts(part), _sum_counts(total)
    if not total_count or not (severity := classify_mismatch(number, Fraction(count, total_count))):
        return
    parts_sum = _sum_counts(*all_parts)
    if parts_sum and not classify_mismatch(number, Fraction(count, parts_sum)):
        explanation = f"It fits {count}/{parts_sum}, the fraction of the counts that are listed."
    else:
        explanation = "" if severity == "slip" else "The percentage may be of another total."
    yield build_contradiction(
        "percentage",
        [percentage, part, total],
        f"{count} of {total_count} is {number.format_value(Fraction(count, total_count))}, but it "
        f"is printed as {format_claim_citation(percentage)}.",
        severity,
        explanation,
    )


def _check_fraction(claim: Claim, numerator: int, denominator: int) -> Iterator[Contradiction]:
    number, expected = get_published_number(claim), Fraction(numerator, denominator)
    if severity := classify_mismatch(number, expected):
        message = (
            f"{numerator}/{denominator} is {number.format_value(expected)}, but it is printed as "
            f"{format_claim_citation(claim)}."
        )
        yield build_contradiction("percentage", [claim], message, severity)


def _sum_counts(*claims: Claim) -> int:
    return sum(get_published_count(claim) or 0 for claim in claims)
