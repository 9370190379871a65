"""Checks that a quantity has the same value wherever the paper prints it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import combinations

from restudy.results import Contradiction
from restudy.spec.published_numbers import PublishedNumber
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.contradictions import (
    Severity,
    build_contradiction,
    format_claim_citation,
    join_with_conjunction,
)
from restudy.verdicts.consistency.coverage import CoverageRecorder

_SUMMARY_NAMES = {"mean", "median", "sd"}


def check_repeated_values(
    claims: Sequence[Claim], averaged_addresses: Set[str], recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield one contradiction for each address whose published numbers are incompatible.

    `averaged_addresses` are the partitions, such as `main.train`, whose counts are means.
    """
    groups: dict[tuple[str, int | None, int | None], list[tuple[PublishedNumber, Claim]]]
    groups = defaultdict(list)
    for claim in claims:
        if claim.of and (number := claim.number) and not number.is_approximate:
            groups[claim.of, claim.mean_of, claim.best_of].append((number, claim))
    for (address, mean_of, _), group in groups.items():
        if len(group) > 1:
            recorder.mark_checked(claim for _, claim in group)
        claims_by_number: dict[PublishedNumber, Claim] = {}
        for number, claim in group:
            claims_by_number.setdefault(number, claim)
        # A mean of 46.6 may be printed as both 46 and 47, but a count is exact.
        is_mean = mean_of or address.rpartition(".")[0] in averaged_addresses
        are_integers_exact = not is_mean and _SUMMARY_NAMES.isdisjoint(address.split("."))
        severities = {
            _classify_disagreement(first, second, are_integers_exact)
            for first, second in combinations(_select_extremes(list(claims_by_number)), 2)
        }
        if any(severities):
            citations = [format_claim_citation(claim) for claim in claims_by_number.values()]
            yield build_contradiction(
                "printed_twice",
                claims_by_number.values(),
                f"One quantity, {address}, is printed as {join_with_conjunction(citations)}.",
                "conflict" if "conflict" in severities else "slip",
                "The passages may describe different runs or settings.",
            )


def _select_extremes(numbers: list[PublishedNumber]) -> list[PublishedNumber]:
    """Return at most four numbers, of which two disagree if any two of `numbers` do."""
    integers = [number for number in numbers if number.is_integer]
    return [
        min(numbers, key=lambda number: number.get_value_range().high),
        max(numbers, key=lambda number: number.get_value_range().low),
        *integers[:2],
    ]


def _classify_disagreement(
    first: PublishedNumber, second: PublishedNumber, are_integers_exact: bool
) -> Severity | None:
    if are_integers_exact and first.is_integer and second.is_integer:
        return None if first.value == second.value else "conflict"
    if first.get_value_range().overlaps(second.get_value_range()):
        return None
    coarser, finer = (first, second) if first.unit >= second.unit else (second, first)
    if coarser.get_value_range(allow_last_digit_error=True).overlaps(finer.get_value_range()):
        return "slip"
    return "conflict"
