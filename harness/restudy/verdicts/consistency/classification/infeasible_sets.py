"""Explains metrics that no confusion matrix on the stated test set gives."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product

from restudy.results import Contradiction
from restudy.spec.schema.claims import Claim
from restudy.stats.arrays import Floats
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
    COUNT_FORMULAS,
    ConfusionMatrix,
    SearchTooLargeError,
    find_confusion_matrix,
    find_feasible_class_counts,
)
from restudy.verdicts.consistency.classification.metric_identities import AVERAGING_EXPLANATION
from restudy.verdicts.consistency.classification.split_sizes import explain_split_mismatch
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import (
    build_contradiction,
    format_claim_citation,
    format_metric_values,
    get_metric_label,
    get_published_number,
    join_with_conjunction,
)

_MAX_IMPLIED_SIZE = 400
"""The largest test set that is tried in place of the stated one."""
_MAX_LISTED_SAMPLES = 3
_MAX_EXPLAINED_SAMPLES = 20
"""Among more feasible test sets, one is near the result of some other split by chance."""
_MIN_MISPRINT_SCORES = 4
"""Among fewer scores, nearly any could be the misprinted one."""

type _FeasibleCounts = tuple[EvaluationSet, set[tuple[int, int]]]
"""A set, with the (positives, negatives) on which its metrics are feasible."""


def explain_infeasible_sets(
    evaluation_sets: Sequence[EvaluationSet],
    stated: StatedSample,
    test_fractions: Collection[float],
) -> Iterator[Contradiction]:
    """Yield one conflict for each group of sets whose metrics imply the same other test set.

    All of `evaluation_sets` are infeasible on `stated`. `test_fractions` are those of its cohort.
    """
    cohort_size = (stated.population or stated).size
    max_size = min(max(cohort_size, 2 * stated.get_possible_sizes()[-1]), _MAX_IMPLIED_SIZE)
    max_size, feasible_counts = _search_class_counts(evaluation_sets, max_size)
    known_samples = [stated]
    for group, implied in _group_by_implied_samples(feasible_counts):
        addresses = join_with_conjunction([evaluation_set.address for evaluation_set in group])
        sentences = [
            f"No confusion matrix on {stated} gives the metrics of {addresses}.",
            _demonstrate_infeasibility(group[0], stated),
            _describe_implied_samples(implied, max_size),
        ]
        explanation = _explain_as_misprint(group[0], known_samples) if len(group) == 1 else ""
        if not explanation and len(implied) <= _MAX_EXPLAINED_SAMPLES:
            listed_samples = implied[:_MAX_LISTED_SAMPLES]
            explanation = explain_split_mismatch(stated, listed_samples, test_fractions)
        known_samples += implied[:1]
        claims = [claim for evaluation_set in group for claim in evaluation_set.matrix_claims]
        yield build_contradiction(
            "feasibility",
            [*claims, *stated.claims],
            " ".join(filter(None, sentences)),
            possible_explanation=explanation or AVERAGING_EXPLANATION,
        )


def _search_class_counts(
    evaluation_sets: Sequence[EvaluationSet], max_size: int
) -> tuple[int, list[_FeasibleCounts]]:
    """Halve `max_size` until every search completes. Return it with the results."""
    feasible_counts = []
    for evaluation_set in evaluation_sets:
        claims = evaluation_set.matrix_claims
        constraints = build_constraints(claims, RoundingAllowance.ROUNDED_TWICE)
        try:
            class_counts = find_feasible_class_counts(constraints, max_size)
        except SearchTooLargeError:
            return _search_class_counts(evaluation_sets, max_size // 2)
        feasible_counts.append((evaluation_set, class_counts))
    return max_size, feasible_counts


def _group_by_implied_samples(
    remaining: Sequence[_FeasibleCounts],
) -> Iterator[tuple[list[EvaluationSet], list[StatedSample]]]:
    """Yield groups of sets, each with the samples on which all of them are feasible.

    The largest group comes first; a tie goes to the smaller sample. Samples are sorted by size.
    """
    while remaining:
        set_counts = Counter(pair for _, pairs in remaining for pair in pairs)
        best_pair = min(set_counts, key=lambda p: (-set_counts[p], sum(p), p), default=None)
        if best_pair is None:
            group, remaining = remaining[:1], remaining[1:]
        else:
            group = [(item, pairs) for item, pairs in remaining if best_pair in pairs]
            remaining = [(item, pairs) for item, pairs in remaining if best_pair not in pairs]
        common_pairs = set.intersection(*(pairs for _, pairs in group))
        samples = [
            StatedSample(sum(pair), pair, is_positive_first=True)
            for pair in sorted(common_pairs, key=lambda pair: (sum(pair), pair))
        ]
        yield [evaluation_set for evaluation_set, _ in group], samples


def _describe_implied_samples(samples: Sequence[StatedSample], max_size: int) -> str:
    if not samples:
        return f"No set of up to {max_size} patients gives them either."
    listed = join_with_conjunction([str(item) for item in samples[:_MAX_LISTED_SAMPLES]], "or")
    if len(samples) <= _MAX_LISTED_SAMPLES:
        return f"They fit a set of {listed}."
    return f"They fit a set of {listed}, among {len(samples)} of up to {max_size}."


def _explain_as_misprint(evaluation_set: EvaluationSet, samples: Sequence[StatedSample]) -> str:
    """Name a score without which the others are feasible on one of `samples`; "" if none."""
    score_claims, allowance = evaluation_set.pooled_score_claims, RoundingAllowance.ROUNDED_TWICE
    if len(score_claims) < _MIN_MISPRINT_SCORES:
        return ""
    for sample, omitted_claim in product(samples, reversed(score_claims)):
        others = [claim for claim in evaluation_set.matrix_claims if claim is not omitted_claim]
        constraints = build_constraints(others, allowance)
        with suppress(SearchTooLargeError):
            matrix = find_confusion_matrix(constraints, sample.enumerate_class_counts())
            if matrix and (violation := describe_violations(score_claims, matrix, allowance)):
                return (
                    f"One value may be a misprint: {matrix} gives all the others, but {violation}."
                )
    return ""


def _demonstrate_infeasibility(evaluation_set: EvaluationSet, sample: StatedSample) -> str:
    """Return an example of the conflict at the likeliest class counts, with the fewest claims."""
    class_counts = sample.enumerate_class_counts()
    if sample.class_sizes:
        class_counts = class_counts[:1]
    try:
        claims = _find_minimal_infeasible_claims(evaluation_set.matrix_claims, class_counts)
        if not claims:
            return ""
        score_claims = [claim for claim in claims if claim in evaluation_set.score_claims]
        violated_claim = (score_claims or claims)[-1]
        other_claims = [claim for claim in claims if claim is not violated_claim]
        matrix = find_confusion_matrix(build_constraints(other_claims), class_counts)
    except SearchTooLargeError:
        return ""
    return _describe_example(violated_claim, other_claims, matrix)


def _find_minimal_infeasible_claims(claims: list[Claim], class_counts: Floats) -> list[Claim]:
    """Remove each claim, last first, without which the remaining claims are still infeasible."""
    required_claims = claims
    for claim in reversed(claims):
        other_claims = [other for other in required_claims if other is not claim]
        if not find_confusion_matrix(build_constraints(other_claims), class_counts):
            required_claims = other_claims
    return required_claims


def _describe_example(
    claim: Claim, other_claims: Sequence[Claim], matrix: ConfusionMatrix | None
) -> str:
    """Describe how `matrix`, which satisfies `other_claims`, violates `claim`."""
    number, metric_name = get_published_number(claim), claim.quantity_name
    citation = f"{get_metric_label(claim)} {format_claim_citation(claim)}"
    if matrix is None or metric_name in COUNT_FORMULAS:
        return f"The set cannot have {citation}."
    if other_claims:
        value = matrix.compute_metric(metric_name)
        if value is None:
            return f"For instance, none gives {citation} along with the rest."
        return (
            f"For instance, {matrix} gives {format_metric_values(other_claims)}, but then "
            f"{matrix.format_calculation(metric_name)} = {number.format_value(value)} in place of "
            f"{citation}."
        )
    fixed_denominators = {
        **dict.fromkeys(("sensitivity", "recall"), matrix.positives),
        "specificity": matrix.negatives,
        **dict.fromkeys(SAMPLE_SIZE_RATIOS, matrix.positives + matrix.negatives),
    }
    if denominator := fixed_denominators.get(metric_name):
        ratios = format_adjacent_ratios(number, denominator)
        return f"For instance, {citation} falls between {ratios}."
    return f"For instance, none gives {citation}."
