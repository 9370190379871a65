"""Decides whether a rerun reproduces one claim, and states the reason."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from restudy.results import ClaimResult, Value, Verdict
from restudy.spec.published_numbers import ValueRange
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.gene_symbols import GeneSymbolResolver
from restudy.verdicts.reproduction.caveats import MATCHES, Caveat, apply_caveats
from restudy.verdicts.reproduction.claim_distribution import (
    P_VALUE_KEY,
    ClaimDistribution,
    estimate_claim_distribution,
    get_claim_sign,
)
from restudy.verdicts.reproduction.seed_distribution import summarize_seeds
from restudy.verdicts.reproduction.tolerance import (
    ClaimComparison,
    compare_claim,
    convert_to_fraction,
)

MIN_SEEDS = 40
"""The smallest number of seeds that leaves one outside each end of their central 95%."""
MAX_SPREAD_FRACTION = 0.5
"""Seeds whose central 95% covers this fraction of the possible values would match any paper."""


@dataclass(frozen=True)
class RerunEvidence:
    """The result of a rerun at one claim's address."""

    values: Sequence[Value] = ()
    """One per seed; None or NaN where undefined."""
    is_random: bool = False
    """Whether the value depends on the seed."""
    depends_on_fit: bool = False
    """Whether it depends on a fitted model. If not, it has a closed form."""
    caveats: Sequence[Caveat] = ()
    skip_reason: str = ""
    """Why it could not be run; empty if it was."""
    circular_reason: str = ""
    """Why the spec itself guarantees a match; empty if it does not."""


def build_unchecked_result(claim: Claim, reason: str) -> ClaimResult:
    """Return the result of a claim that was not rerun, with the verdict `not_checked`."""
    return ClaimResult(
        id=claim.id,
        of=claim.of,
        published=claim.published if isinstance(claim.published, str) else list(claim.published),
        source=claim.source,
        reason=reason,
        statistic=_describe_statistic(claim),
        tolerance_reason=claim.tolerance_reason,
        stand_in_of=claim.stand_in,
    )


def evaluate_claim(
    claim: Claim, evidence: RerunEvidence, genes: GeneSymbolResolver | None = None
) -> ClaimResult:
    """Return the verdict with its reason. With `genes`, lists are compared by official symbol."""
    if reason := claim.not_checked or evidence.skip_reason:
        return build_unchecked_result(claim, reason)
    if not len(evidence.values):
        return build_unchecked_result(claim, "The run gave no value for it.")
    comparison = compare_claim(claim, evidence.values, evidence.depends_on_fit, genes)
    seed_values = np.array([value for value in comparison.values_by_seed if value is not None])
    seed_count = len(comparison.values_by_seed)
    undefined_count = seed_count - seed_values.size

    caveats = list(evidence.caveats)
    result = build_unchecked_result(claim, "")
    result.tolerance, result.margin = comparison.tolerance.description, comparison.tolerance.margin
    result.overlap = comparison.overlap
    if evidence.is_random:
        result.statistic = result.statistic or "one run"
    if seed_values.size:
        distribution = estimate_claim_distribution(claim, seed_values, evidence.is_random)
        _record_obtained_value(result, claim, evidence, comparison, distribution)
        result.verdict, result.reason = _decide_verdict(
            claim, comparison, distribution, evidence.is_random
        )
        if undefined_count:
            result.reason += f" It is undefined on {undefined_count} of {seed_count} seeds."
        if 2 * undefined_count > seed_count:
            caveats.append(
                Caveat("undefined", f"undefined on {undefined_count} of {seed_count} seeds")
            )
        if result.verdict in MATCHES:
            caveats += _generate_spread_caveats(claim, comparison, distribution, result.verdict)
    elif evidence.is_random and seed_count < MIN_SEEDS:
        result.verdict = "inconclusive"
        result.reason = f"It is undefined on {_format_seed_count(seed_count)}: too few to tell."
    else:
        result.verdict, result.reason = "differs", "It is undefined in the rerun."
    if result.verdict == "inconclusive" or (
        evidence.is_random and 0 < seed_values.size < MIN_SEEDS
    ):
        result.inconclusive_causes.append("seeds")
    if evidence.circular_reason and result.verdict in MATCHES:
        result.verdict, result.inconclusive_causes = "not_checked", ["input"]
        result.reason = f"{evidence.circular_reason} A match therefore confirms nothing."
    else:
        apply_caveats(result, caveats)
    return result


def _record_obtained_value(
    result: ClaimResult,
    claim: Claim,
    evidence: RerunEvidence,
    comparison: ClaimComparison,
    distribution: ClaimDistribution,
) -> None:
    number = claim.number
    if number is None:
        first_value = evidence.values[0]
        is_nan = isinstance(first_value, float) and math.isnan(first_value)
        result.obtained = None if is_nan else first_value
        return
    value = distribution.expected_value
    result.obtained = int(value) if comparison.tolerance.is_exact and value.is_integer() else value
    result.spread = summarize_seeds(comparison.values_by_seed) if evidence.is_random else None
    if evidence.is_random and distribution.seed_values.size >= MIN_SEEDS:
        result.percentile = distribution.compute_percentile(float(number.value))


def _decide_verdict(
    claim: Claim, comparison: ClaimComparison, distribution: ClaimDistribution, is_random: bool
) -> tuple[Verdict, str]:
    """Return the verdict and its reason, before caveats."""
    tolerance, seed_count = comparison.tolerance, distribution.seed_values.size
    summary = _describe_rerun(claim, distribution.expected_value, seed_count if is_random else 0)
    if tolerance.accepts(distribution.expected_value):
        return "reproduced", f"{summary}, within tolerance ({tolerance.description})."
    mismatch = f"{summary}, outside tolerance ({tolerance.description})"
    if not is_random:
        return "differs", f"{mismatch}."
    if seed_count < MIN_SEEDS:
        return "inconclusive", f"{mismatch}. It takes {MIN_SEEDS} seeds to tell that from chance."

    low, high = distribution.compute_central_interval()
    interval_text = _describe_central_interval(claim, low, high)
    interval = ValueRange(convert_to_fraction(low), convert_to_fraction(high))
    if comparison.published_range.overlaps(interval):
        return "compatible", f"{mismatch}, but the published value lies inside {interval_text}."
    if (number := claim.number) and claim.best_of:
        # Draws never exceed the best seed, so few seeds underestimate the best of many runs.
        sign, required_count = get_claim_sign(claim), MIN_SEEDS * claim.best_of
        exceeds_best_seed = sign * number.value > (sign * distribution.seed_values).max()
        if exceeds_best_seed and seed_count < required_count:
            reason = f"{mismatch}. It takes {required_count} seeds to estimate such a best."
            return "inconclusive", reason
    return "differs", f"{mismatch}, and the published value lies outside {interval_text}."


def _generate_spread_caveats(
    claim: Claim, comparison: ClaimComparison, distribution: ClaimDistribution, verdict: Verdict
) -> Iterator[Caveat]:
    """Yield a caveat if the seeds or the tolerance would match almost any published value."""
    least, greatest = _get_possible_range(claim)
    if not math.isfinite(greatest - least):
        return
    accepts = comparison.tolerance.accepts
    if accepts(least) and accepts(greatest):
        yield Caveat("spread", "The tolerance accepts every possible value.")
        return
    low, high = distribution.compute_central_interval()
    is_wide = high - low >= MAX_SPREAD_FRACTION * (greatest - least)
    # A list or a text that most seeds give is one of many possible, however the rest vary.
    is_specific = (accepts(low) and accepts(high)) or (verdict == "reproduced" and not claim.number)
    if is_wide and not is_specific:
        interval_text = _describe_central_interval(claim, low, high)
        yield Caveat("spread", f"Half or more of the possible values lie inside {interval_text}.")


def _get_possible_range(claim: Claim) -> tuple[float, float]:
    """Return the least and the greatest value of the compared quantity, infinite if unknown."""
    if (number := claim.number) and claim.metric:
        return claim.metric.value_range
    is_p_value = P_VALUE_KEY in claim.of.split(".")[2:3]
    if number is None or number.is_percentage or is_p_value:
        return 0.0, 1.0
    return -math.inf, math.inf


def _describe_statistic(claim: Claim) -> str:
    if claim.mean_of:
        return f"mean of {claim.mean_of}"
    return f"best of {claim.best_of}" if claim.best_of else ""


def _describe_central_interval(claim: Claim, low: float, high: float) -> str:
    if claim.number is None:
        return "the central 95% of seeds"
    statistic = _describe_statistic(claim)
    draws = f"the {statistic}" if statistic else "seeds"
    ends = f"{_format_rerun_value(claim, low)} to {_format_rerun_value(claim, high)}"
    return f"the central 95% of {draws} ({ends})"


def _describe_rerun(claim: Claim, value: float, seed_count: int) -> str:
    """Return the first clause of the reason. `seed_count` is 0 for a deterministic value."""
    suffix = f" over {_format_seed_count(seed_count)}" if seed_count else ""
    if claim.number:
        if seed_count and claim.best_of:
            verb = f"gives an expected best of {claim.best_of} of"
        else:
            verb = "averages" if seed_count > 1 else "gives"
        return f"The rerun {verb} {_format_rerun_value(claim, value)}{suffix}"
    if not isinstance(claim.published, str):
        return f"The lists have {value:.0%} in common{suffix}"
    if seed_count > 1:
        return f"The rerun gives the same on {value:.0%} of {seed_count} seeds"
    return f"The rerun gives {'the same' if value else 'another value'}"


def _format_rerun_value(claim: Claim, value: float) -> str:
    number = claim.number
    if number is None or number.is_bound or (number.is_integer and value.is_integer()):
        return f"{value:.0f}" if value.is_integer() else f"{value:.4g}"
    return f"{value:.3g}" if 0 < abs(value) < number.unit else number.format_value(value)


def _format_seed_count(seed_count: int) -> str:
    return "1 seed" if seed_count == 1 else f"{seed_count} seeds"
