"""Checks metrics against a published confusion matrix, each other, and the majority baseline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from restudy.results import Contradiction
from restudy.spec.published_numbers import ValueRange
from restudy.spec.schema.claims import Claim
from restudy.verdicts.consistency.classification.evaluation_sets import EvaluationSet
from restudy.verdicts.consistency.classification.matrix_search import (
    CELL_NAMES,
    LINEAR_NAMES,
    ConfusionMatrix,
)
from restudy.verdicts.consistency.contradictions import (
    Severity,
    build_contradiction,
    classify_mismatch,
    format_claim_citation,
    format_metric_values,
    get_metric_label,
    get_published_number,
)
from restudy.verdicts.consistency.coverage import CoverageRecorder

AVERAGING_EXPLANATION = (
    "The metrics may be means over folds or bootstrap samples, or come from another run."
)


@dataclass(frozen=True)
class _MetricRelation:
    """Bounds on a metric that increase with each of two other metrics."""

    description: str
    compute_low: Callable[[Fraction, Fraction], Fraction]
    compute_high: Callable[[Fraction, Fraction], Fraction]

    def compute_range(self, first: ValueRange, second: ValueRange) -> ValueRange:
        """Return the metric's possible values, given the ranges of the two rates."""
        lows = (max(rate.low, Fraction(0)) for rate in (first, second))
        highs = (min(max(rate.high, Fraction(0)), Fraction(1)) for rate in (first, second))
        return ValueRange(self.compute_low(*lows), self.compute_high(*highs))


def _compute_mean(first: Fraction, second: Fraction) -> Fraction:
    return (first + second) / 2


def _compute_harmonic_mean(first: Fraction, second: Fraction) -> Fraction:
    return 2 * first * second / (first + second) if first + second else Fraction(0)


_MEAN = _MetricRelation("is the mean of", _compute_mean, _compute_mean)
_HARMONIC_MEAN = _MetricRelation(
    "is the harmonic mean of", _compute_harmonic_mean, _compute_harmonic_mean
)
_BETWEEN = _MetricRelation("lies between", min, max)
_IDENTITIES = (
    ("balanced_accuracy", _MEAN, ("sensitivity", "specificity")),
    ("f1", _HARMONIC_MEAN, ("ppv", "sensitivity")),
    ("accuracy", _BETWEEN, ("sensitivity", "specificity")),
    ("accuracy", _BETWEEN, ("ppv", "npv")),
)
_SYNONYMS = {"precision": "ppv", "recall": "sensitivity"}


def check_counts(
    evaluation_set: EvaluationSet, recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield the class counts and the size that differ from the sum of their published terms."""
    if not evaluation_set.scoring.has_exact_counts:
        return
    count_claims = evaluation_set.count_claims
    has_matrix = evaluation_set.get_confusion_matrix() is not None
    terms_by_total = {
        "positives": ("tp", "fn"),
        "negatives": ("tn", "fp"),
        "n": CELL_NAMES if has_matrix else ("positives", "negatives"),
    }
    for total_name, term_names in terms_by_total.items():
        total = evaluation_set.get_count(total_name)
        terms = {
            name: count
            for name in term_names
            if (count := evaluation_set.get_count(name)) is not None
        }
        terms_sum, is_complete = sum(terms.values()), len(terms) == len(term_names)
        if total is None or not terms:
            continue
        recorder.mark_checked(count_claims[name] for name in (*terms, total_name))
        if terms_sum > total or (terms_sum < total and is_complete):
            expression = " + ".join(f"{name} {count}" for name, count in terms.items())
            explanation = "" if total_name == "n" else "The labels of two cells may be swapped."
            yield build_contradiction(
                "confusion_matrix",
                [count_claims[name] for name in (*terms, total_name)],
                f"In {evaluation_set.address}, {expression} = {terms_sum}, but {total_name} is "
                f"printed as {format_claim_citation(count_claims[total_name])}.",
                possible_explanation=explanation,
            )


def check_confusion_matrix(
    evaluation_set: EvaluationSet, matrix: ConfusionMatrix, recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield at most one conflict and one slip, for the scores that `matrix` does not give."""
    mismatches: dict[Severity, list[tuple[Claim, Fraction]]] = {"conflict": [], "slip": []}
    for claim in evaluation_set.pooled_score_claims:
        value = matrix.compute_metric(claim.quantity_name)
        if value is None:
            continue
        recorder.mark_checked([claim, *evaluation_set.cell_claims])
        if severity := classify_mismatch(get_published_number(claim), value):
            mismatches[severity].append((claim, value))
    for severity, pairs in mismatches.items():
        if not pairs:
            continue
        details = "; ".join(format_mismatch(claim, matrix, value) for claim, value in pairs)
        yield build_contradiction(
            "confusion_matrix",
            [*(claim for claim, _ in pairs), *evaluation_set.cell_claims],
            f"The confusion matrix of {evaluation_set.address} ({matrix}) gives {details}.",
            severity,
            "" if severity == "slip" else _explain_matrix_conflict(evaluation_set, matrix),
        )


def format_mismatch(claim: Claim, matrix: ConfusionMatrix, value: Fraction) -> str:
    """Contrast a claim with its `value` in `matrix`: "PPV 23/27 = 0.852, not 0.82 (Table 2)"."""
    return (
        f"{get_metric_label(claim)} {matrix.format_calculation(claim.quantity_name)} = "
        f"{get_published_number(claim).format_value(value)}, not {format_claim_citation(claim)}"
    )


def _explain_matrix_conflict(evaluation_set: EvaluationSet, matrix: ConfusionMatrix) -> str:
    tp, tn, positives, negatives = matrix
    fp, fn = negatives - tn, positives - tp
    relabelled_matrices = {
        "the other class is taken as positive": ConfusionMatrix(tn, tp, negatives, positives),
        "FP and FN are swapped": ConfusionMatrix(tp, tn, tp + fp, tn + fn),
    }
    for condition, relabelled in relabelled_matrices.items():
        if all(_matches_matrix(claim, relabelled) for claim in evaluation_set.pooled_score_claims):
            return f"Every metric fits if {condition}."
    return AVERAGING_EXPLANATION


def _matches_matrix(claim: Claim, matrix: ConfusionMatrix) -> bool:
    value = matrix.compute_metric(claim.quantity_name)
    return value is not None and not classify_mismatch(get_published_number(claim), value)


def check_identities(
    evaluation_set: EvaluationSet, recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield the violations of relations between metrics that are true at any sample size."""
    scoring = evaluation_set.scoring
    claims_by_metric = {
        _SYNONYMS.get(claim.quantity_name, claim.quantity_name): claim
        for claim in evaluation_set.score_claims
    }
    for metric_name, relation, input_names in _IDENTITIES:
        if not {metric_name, *input_names} <= claims_by_metric.keys():
            continue
        # Only relations that are linear remain true of means, if every fold has both classes.
        is_linear = set(input_names) <= set(LINEAR_NAMES)
        if scoring.is_averaged and (not is_linear or scoring.prevalence_spread is None):
            continue
        claim = claims_by_metric[metric_name]
        input_claims = [claims_by_metric[name] for name in input_names]
        input_ranges = (get_published_number(item).get_value_range() for item in input_claims)
        number, expected = get_published_number(claim), relation.compute_range(*input_ranges)
        if relation is _BETWEEN:
            # This bounds the covariance, over folds, of the prevalence and the rates' difference.
            margin = Fraction(scoring.prevalence_spread or 0) / 2
            expected = ValueRange(expected.low - margin, expected.high + margin)
        recorder.mark_checked([claim, *input_claims])
        if severity := classify_mismatch(number, expected):
            yield build_contradiction(
                "identity",
                [claim, *input_claims],
                f"In {evaluation_set.address}, {get_metric_label(claim)} {relation.description} "
                f"{format_metric_values(input_claims)}, so it is "
                f"{number.format_value(expected.low)} to {number.format_value(expected.high)}, "
                f"not {format_claim_citation(claim)}.",
                severity,
                AVERAGING_EXPLANATION if severity == "conflict" else "",
            )


def check_majority_baseline(evaluation_set: EvaluationSet) -> Iterator[Contradiction]:
    """Yield a note if the first published accuracy is no better than the majority baseline."""
    sample = evaluation_set.get_sample()
    claim = next((c for c in evaluation_set.score_claims if c.quantity_name == "accuracy"), None)
    if not sample or not sample.class_sizes or not sample.is_stratified or not claim:
        return
    if evaluation_set.scoring.omits_resampling and sample is evaluation_set.sample_from_split:
        return  # The scored rows need not have the cohort's class proportions.
    sample = sample.population or sample
    number, majority_count = get_published_number(claim), max(sample.class_sizes)
    baseline = Fraction(majority_count, sample.size)
    if not number.is_bound and number.value <= baseline + number.unit / 2:
        yield build_contradiction(
            "majority",
            [claim],
            f"In {evaluation_set.address}, an accuracy of {format_claim_citation(claim)} is no "
            f"better than always predicting the larger class, which gives "
            f"{majority_count}/{sample.size} = {number.format_value(baseline, extra_digits=0)}.",
            "note",
            "A classifier that is tuned to detect the smaller class can still be useful.",
        )
