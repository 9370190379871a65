"""Applies the checks of classification metrics to each set of predictions."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from restudy.results import Contradiction
from restudy.verdicts.consistency.classification.dry_runs import ScoringTracer
from restudy.verdicts.consistency.classification.evaluation_sets import EvaluationSet
from restudy.verdicts.consistency.classification.feasibility import (
    check_feasibility,
    is_approximately_feasible,
)
from restudy.verdicts.consistency.classification.infeasible_sets import explain_infeasible_sets
from restudy.verdicts.consistency.classification.metric_identities import (
    check_confusion_matrix,
    check_counts,
    check_identities,
    check_majority_baseline,
)
from restudy.verdicts.consistency.classification.split_sizes import check_split_sizes
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import (
    build_contradiction,
    format_metric_values,
    join_with_conjunction,
)
from restudy.verdicts.consistency.coverage import CoverageRecorder

_CLASS_AVERAGES = ("macro", "weighted")


@dataclass
class _Assessment:
    """The result of the checks on one interpretation of a set."""

    evaluation_set: EvaluationSet
    contradictions: list[Contradiction] = field(default_factory=list)
    infeasible_on: StatedSample | None = None
    """The sample on which no matrix gives the metrics. That conflict is explained later."""

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """Whether it has a conflict, a slip and a note. Lower is better."""
        severities = {item.severity for item in self.contradictions}
        has_conflict = "conflict" in severities or self.infeasible_on is not None
        return (
            (True, True, True) if has_conflict else (False, "slip" in severities, bool(severities))
        )


def check_evaluation_sets(
    evaluation_sets: Sequence[EvaluationSet], tracer: ScoringTracer, recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield the contradictions of each set under its most favourable interpretation."""
    infeasible_sets: dict[tuple[StatedSample, str], list[EvaluationSet]] = defaultdict(list)
    for evaluation_set in evaluation_sets:
        cohort = evaluation_set.scoring.cohort
        assessment = _assess_averages(evaluation_set, tracer.get_test_fractions(cohort), recorder)
        yield from assessment.contradictions
        if assessment.infeasible_on:
            infeasible_sets[assessment.infeasible_on, cohort].append(assessment.evaluation_set)
        # The majority baseline assumes the stated test set, so it misleads where that is in doubt.
        elif all(item.check != "feasibility" for item in assessment.contradictions):
            yield from check_majority_baseline(assessment.evaluation_set)
    for (sample, cohort), group in infeasible_sets.items():
        yield from explain_infeasible_sets(group, sample, tracer.get_test_fractions(cohort))


def _assess_averages(
    evaluation_set: EvaluationSet, test_fractions: Collection[float], recorder: CoverageRecorder
) -> _Assessment:
    """Read precision, recall and F1 as the positive class's, or else as class averages."""
    assessment = _assess_samples(evaluation_set, test_fractions, recorder)
    has_conflict, *_ = assessment.rank
    if not has_conflict or not (claims := evaluation_set.ambiguous_claims):
        return assessment
    for average in _CLASS_AVERAGES:
        averaged_set = evaluation_set.with_average(average)
        averaged = _assess_samples(averaged_set, test_fractions, recorder)
        was_searched = averaged.evaluation_set.get_sample() is not None
        if averaged.rank < (False, True) and (
            was_searched or is_approximately_feasible(averaged_set)
        ):
            names = join_with_conjunction([f"{claim.quantity_name}_{average}" for claim in claims])
            message = (
                f"In {evaluation_set.address}, {format_metric_values(claims)} cannot be the "
                f"positive class's, but may be the {average} average over both classes."
            )
            explanation = f"If the paper reports {average} averages, write {names} in the spec."
            note = build_contradiction("class_average", claims, message, "note", explanation)
            return replace(averaged, contradictions=[*averaged.contradictions, note])
    return assessment


def _assess_samples(
    evaluation_set: EvaluationSet, test_fractions: Collection[float], recorder: CoverageRecorder
) -> _Assessment:
    """Return the best assessment over the alternative samples. A tie goes to the first."""
    assessments = (
        _assess_set(replace(evaluation_set, sample_from_split=sample), test_fractions, recorder)
        for sample in evaluation_set.scoring.samples or [None]
    )
    return min(assessments, key=lambda assessment: assessment.rank)


def _assess_set(
    evaluation_set: EvaluationSet, test_fractions: Collection[float], recorder: CoverageRecorder
) -> _Assessment:
    contradictions = [
        *check_counts(evaluation_set, recorder),
        *check_split_sizes(evaluation_set, test_fractions, recorder),
    ]
    matrix = evaluation_set.get_confusion_matrix()
    if matrix and evaluation_set.scoring.scoring_count == 1:
        contradictions += check_confusion_matrix(evaluation_set, matrix, recorder)
        return _Assessment(evaluation_set, contradictions)
    violations = list(check_identities(evaluation_set, recorder))
    contradictions += violations
    # A violated identity already shows, more simply, that no matrix is feasible.
    if any(violation.severity == "conflict" for violation in violations):
        return _Assessment(evaluation_set, contradictions)
    mismatches, infeasible_on = check_feasibility(evaluation_set, recorder)
    return _Assessment(evaluation_set, [*contradictions, *mismatches], infeasible_on)
