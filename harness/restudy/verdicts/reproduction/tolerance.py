"""Puts a claim and its rerun on one numeric scale, and selects the tolerance between them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from numbers import Real

from restudy.core.cell_values import to_comparison_key
from restudy.core.feature_names import parse_gene_name, to_r_spelling
from restudy.core.metrics.base import Metric
from restudy.results import Value
from restudy.spec.published_numbers import PublishedNumber, ValueRange, is_undefined, parse_number
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.gene_symbols import GeneSymbolResolver

LIST_TOLERANCE = 0.2
"""The default fraction of a list's names that may differ."""


@dataclass(frozen=True)
class ClaimTolerance:
    """The rule by which a rerun reproduces a claim."""

    accepts: Callable[[float], bool]
    """Whether a value of the rerun is within tolerance."""
    description: str
    margin: float | None = None
    """A number's tolerance, or else the unit of its last digit, on its metric's scale."""
    is_exact: bool = False
    """The claim is an integer that must be equalled."""


@dataclass(frozen=True)
class ClaimComparison:
    """A claim and its rerun on one numeric scale. For a list or a text, that is their agreement."""

    values_by_seed: list[float | None]
    """None where the rerun's value is undefined."""
    published_range: ValueRange
    """The values that the published one can represent."""
    tolerance: ClaimTolerance
    overlap: float | None = None
    """For a list: the mean fraction of its names that the rerun contains."""


def convert_to_fraction(value: float) -> Fraction:
    """Return `value` to 13 significant digits, so that 0.72 - 0.70 is exactly 0.02."""
    return Fraction(f"{value:.13g}")


def compare_claim(
    claim: Claim, values: Sequence[Value], depends_on_fit: bool, genes: GeneSymbolResolver | None
) -> ClaimComparison:
    """Compare `claim` with its rerun's `values`, one per seed.

    A metric's default tolerance applies only if the value `depends_on_fit`. With `genes`, lists
    are compared by official symbol.
    """
    if number := claim.number:
        values_by_seed = [_convert_to_number(value) for value in values]
        return _compare_number(claim, number, values_by_seed, depends_on_fit)
    if isinstance(claim.published, str):
        return _compare_text(claim.published, values)
    return _compare_list(claim, values, genes)


def _compare_number(
    claim: Claim, number: PublishedNumber, values: list[float | None], depends_on_fit: bool
) -> ClaimComparison:
    metric = claim.metric
    is_exact = (
        number.is_integer
        and not (metric and metric.is_performance)
        and all(value is None or value.is_integer() for value in values)
    )
    published = ValueRange(number.value, number.value) if is_exact else number.get_value_range()
    margin = claim.tolerance
    if margin is None and metric and depends_on_fit and not number.is_bound:
        margin = metric.tolerance
    if margin is None:
        tolerance = _build_printed_digits_tolerance(number, published, metric, is_exact)
    elif metric and metric.scale == "log":
        tolerance = _build_log_tolerance(number, metric, margin)
    else:
        tolerance = _build_linear_tolerance(number, published, margin, is_exact)
    return ClaimComparison(values, published, tolerance)


def _build_printed_digits_tolerance(
    number: PublishedNumber, published: ValueRange, metric: Metric | None, is_exact: bool
) -> ClaimTolerance:
    accepts = _make_range_predicate(published)
    if is_exact:
        return ClaimTolerance(accepts, "exact", margin=0.0, is_exact=True)
    margin = float(number.unit)
    if metric and metric.scale == "log" and number.value > 0:
        margin = metric.compute_distance(float(number.value), float(number.value + number.unit))
    if number.is_bound:
        return ClaimTolerance(accepts, "the printed bound", margin)
    return ClaimTolerance(accepts, "the printed digits, rounded or truncated", margin)


def _build_linear_tolerance(
    number: PublishedNumber, published: ValueRange, margin: float, is_exact: bool
) -> ClaimTolerance:
    """Accept the values within `margin`, inclusive and in exact arithmetic, or within rounding."""
    distance = convert_to_fraction(margin)
    if number.is_bound:
        tolerated = ValueRange(published.low - distance, published.high + distance)
    else:
        if not is_exact:
            distance = max(distance, number.unit / 2)
        tolerated = ValueRange(number.value - distance, number.value + distance)
    margin = float(distance)
    amount = f"{margin * 100:g} percentage points" if number.is_percentage else f"{margin:g}"
    return ClaimTolerance(_make_range_predicate(tolerated), f"±{amount}", margin)


def _build_log_tolerance(number: PublishedNumber, metric: Metric, margin: float) -> ClaimTolerance:
    """Accept the values within `margin` on the log scale, and those within rounding."""
    if number.is_bound:
        always_accepted = number.get_value_range()
    else:
        always_accepted = ValueRange(number.value - number.unit / 2, number.value + number.unit / 2)

    def is_within_tolerance(value: float) -> bool:
        distance = metric.compute_distance(float(number.value), value)
        return distance <= margin or convert_to_fraction(value) in always_accepted

    return ClaimTolerance(is_within_tolerance, f"±{margin:g} on the natural log scale", margin)


def _compare_text(published: str, values: Sequence[Value]) -> ClaimComparison:
    """Score each seed 1 or 0. A strict majority of the seeds must match."""
    majority = ValueRange(Fraction(1, 2), Fraction(1), is_low_open=True)
    return ClaimComparison(
        values_by_seed=[float(_matches_text(published, value)) for value in values],
        published_range=ValueRange(Fraction(1), Fraction(1)),
        tolerance=ClaimTolerance(_make_range_predicate(majority), "the same text"),
    )


def normalize_list_name(claim: Claim, genes: GeneSymbolResolver | None, name: str) -> str:
    """Return the key by which a name of the claim's list, or of its rerun, is compared."""
    if claim.names != "genes":
        return to_comparison_key(name)
    symbol = genes.get_official_symbol(name) if genes else None
    return to_r_spelling(symbol or parse_gene_name(name).preferred_name)


def _compare_list(
    claim: Claim, values: Sequence[Value], genes: GeneSymbolResolver | None
) -> ClaimComparison:
    normalize_name = partial(normalize_list_name, claim, genes)
    published_names = {normalize_name(claim.read_as.get(name, name)) for name in claim.published}
    agreements: list[float | None] = []
    overlaps = []
    for value in values:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            agreements.append(None)
            continue
        rerun_names = {normalize_name(name) for name in names}
        common_count = len(published_names & rerun_names)
        overlaps.append(common_count / len(published_names))
        # Divide by the longer list, or a rerun that selects every gene would match any signature.
        denominator = max(len(published_names), 0 if claim.among else len(rerun_names))
        agreements.append(common_count / denominator)
    max_difference = LIST_TOLERANCE if claim.tolerance is None else claim.tolerance
    accepted = ValueRange(1 - convert_to_fraction(max_difference), Fraction(1))
    list_name = "published" if claim.among else "longer"
    description = f"{float(accepted.low):.0%} of the {list_name} list in common"
    return ClaimComparison(
        values_by_seed=agreements,
        published_range=accepted,
        tolerance=ClaimTolerance(_make_range_predicate(accepted), description),
        overlap=sum(overlaps) / len(overlaps) if overlaps else None,
    )


def _make_range_predicate(accepted: ValueRange) -> Callable[[float], bool]:
    return lambda value: convert_to_fraction(value) in accepted


def _convert_to_number(value: object) -> float | None:
    """Return a finite number, a list's length or a parsed text; None for any other value."""
    if isinstance(value, list | tuple):
        return float(len(value))
    if isinstance(value, str) and (number := parse_number(value)):
        return float(number.value)
    return float(value) if isinstance(value, Real) and math.isfinite(value) else None


def _matches_text(published: str, value: Value) -> bool:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return is_undefined(published)
    names = value if isinstance(value, list) else [str(value)]
    return to_comparison_key(published) in map(to_comparison_key, names)
