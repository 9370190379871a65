"""Checks that some integer confusion matrix on the stated test set gives the published metrics."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

from restudy.results import Contradiction
from restudy.spec.published_numbers import ValueRange
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.classification.constraints import (
    RoundingAllowance,
    build_constraints,
    describe_violations,
    format_adjacent_ratios,
)
from restudy.verdicts.consistency.classification.evaluation_sets import (
    SAMPLE_SIZE_RATIOS,
    EvaluationSet,
)
from restudy.verdicts.consistency.classification.matrix_search import (
    SEARCH_LIMIT,
    SearchTooLargeError,
    find_confusion_matrix,
)
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import (
    build_contradiction,
    format_claim_citation,
    get_metric_label,
    get_published_number,
)
from restudy.verdicts.consistency.coverage import CoverageRecorder

_UNSTRATIFIED_STANDARD_DEVIATIONS = 4
_SUGGESTED_SIZES = range(1, 2000)
_REFERENCE_SAMPLE = StatedSample(400)
_REFERENCE_MARGIN = Fraction(1, 50)
"""Allows for the values between the ratios that `_REFERENCE_SAMPLE` can give."""
_UNKNOWN_SIZE_REASON = "The published counts do not determine the number of scored patients."
_LOW_PRECISION_REASON = "It has so few digits that some count gives any value."


def check_feasibility(
    evaluation_set: EvaluationSet, recorder: CoverageRecorder
) -> tuple[list[Contradiction], StatedSample | None]:
    """Search for a matrix that gives the set's `matrix_claims`.

    Return the contradictions, and the sample if no matrix on it comes close. The caller explains
    that conflict, together with the other sets on the same sample.
    """
    scoring, claims = evaluation_set.scoring, evaluation_set.matrix_claims
    if not scoring.scoring_count or not evaluation_set.pooled_score_claims:
        return [], None
    if (sample := evaluation_set.get_sample()) is None:
        recorder.mark_skipped(claims, scoring.abandoned_reason or _UNKNOWN_SIZE_REASON)
        return [], None
    if scoring.scoring_count > 1 and sample.size_margin:
        recorder.mark_skipped(claims, _UNKNOWN_SIZE_REASON)
        return [], None
    sample = sample.repeat_scoring(scoring.scoring_count)
    if all(claim.quantity_name in SAMPLE_SIZE_RATIOS for claim in claims):
        mismatches = (_check_sample_size_ratio(claim, sample, recorder) for claim in claims)
        return [item for items in mismatches for item in items], None
    try:
        if not sample.class_sizes and sample.size > SEARCH_LIMIT / 2:
            raise SearchTooLargeError
        matrix = find_confusion_matrix(build_constraints(claims), sample.enumerate_class_counts())
        contradiction = None if matrix else _find_relaxed_match(evaluation_set, sample)
    except SearchTooLargeError:
        description = (
            f"The search for a confusion matrix of {evaluation_set.address} on {sample} stopped "
            "at its limit. Claims on `positives` or `sensitivity` would shorten it."
        )
        recorder.mark_abandoned(claims, description)
        return [], None
    recorder.mark_checked([*claims, *sample.claims])
    if contradiction:
        return [contradiction], None
    return [], None if matrix else sample


def is_approximately_feasible(evaluation_set: EvaluationSet) -> bool:
    """Return whether a matrix with any class proportions comes near the set's scores."""
    constraints = [
        (name, replace(ends, low=ends.low - _REFERENCE_MARGIN, high=ends.high + _REFERENCE_MARGIN))
        for name, ends in build_constraints(evaluation_set.pooled_score_claims)
    ]
    class_counts = _REFERENCE_SAMPLE.enumerate_class_counts()
    return find_confusion_matrix(constraints, class_counts) is not None


def _check_sample_size_ratio(
    claim: Claim, sample: StatedSample, recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    number, sizes = get_published_number(claim), sample.get_possible_sizes()
    allowed = number.get_value_range()
    if number.is_bound or number.value > 1 or (allowed.high - allowed.low) * sizes[-1] >= 1:
        recorder.mark_skipped([claim], _LOW_PRECISION_REASON)
        return
    recorder.mark_checked([claim, *sample.claims])
    if _find_denominator(allowed, sizes):
        return
    size = max(round(sample.expected_size), 1)
    message = (
        f"No count out of {size} gives the {get_metric_label(claim)} "
        f"{format_claim_citation(claim)}: {format_adjacent_ratios(number, size)}."
    )
    if len(sizes) > 1:
        message += f" The set is {sample}, and no size from {sizes[0]} to {sizes[-1]} gives it."
    if min_size := _find_denominator(allowed, _SUGGESTED_SIZES):
        message += f" The smallest set that does has {min_size} patients."
    is_slip = _find_denominator(number.get_value_range(allow_last_digit_error=True), sizes)
    yield build_contradiction(
        "feasibility",
        [claim, *sample.claims],
        message,
        "slip" if is_slip else "conflict",
        "It may be a mean over folds or bootstrap samples, or a misprint.",
    )


def _find_denominator(allowed: ValueRange, sizes: Iterable[int]) -> int | None:
    """Return the first of `sizes` for which some count out of that size is in `allowed`."""
    for size in sizes:
        min_count = max(math.ceil(allowed.low * size), 0)
        counts = (min_count, min_count + 1)  # The first is excluded if it is at an open end.
        if any(Fraction(count, size) in allowed for count in counts if count <= size):
            return size
    return None


def _find_relaxed_match(
    evaluation_set: EvaluationSet, sample: StatedSample
) -> Contradiction | None:
    """Return a note if an unstratified split is feasible, or a slip if a last-digit error is."""
    claims = evaluation_set.matrix_claims
    prefix = f"No confusion matrix on {sample} gives the metrics of {evaluation_set.address}"
    if sample.is_stratified and sample.class_sizes and sample.population:
        class_counts = sample.enumerate_class_counts(_UNSTRATIFIED_STANDARD_DEVIATIONS)
        if matrix := find_confusion_matrix(build_constraints(claims), class_counts):
            message = f"{prefix} if the split is stratified. {matrix} would give them."
            explanation = "The split may not have been stratified."
            return build_contradiction("feasibility", claims, message, "note", explanation)
    constraints = build_constraints(claims, RoundingAllowance.LAST_DIGIT)
    if matrix := find_confusion_matrix(constraints, sample.enumerate_class_counts()):
        violations = describe_violations(evaluation_set.pooled_score_claims, matrix)
        message = f"{prefix} exactly. {matrix} comes close, with {violations}."
        return build_contradiction("feasibility", claims, message, "slip")
    return None
