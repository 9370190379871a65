"""Builds an analysis's entry in the results: its protocol, scores, figures and notes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import starmap

from restudy.core.folds import pool_folds
from restudy.core.performance_figures import build_performance_figures
from restudy.data.feature_matrix import format_examples
from restudy.engine.dataset.feature_alignment import find_missing_features
from restudy.engine.evaluation import EvaluationResult
from restudy.engine.execution.step_fit import EXHIBIT_LIST
from restudy.exhibits import Exhibit
from restudy.results import AnalysisResult, Spread, StepResult
from restudy.runner.rerun import Rerun
from restudy.spec.choice_annotations import format_truncated
from restudy.spec.serialization import dump_step_settings
from restudy.spec.study import Analysis, Study
from restudy.steps.protocol import Node
from restudy.verdicts.reproduction.seed_distribution import summarize_seeds

STABILITY_FEATURE_COUNT = 30
MAX_NAMED_FEATURES = 10
MAX_STEP_OUTPUT_LENGTH = 300
"""A step's output that is a longer list is omitted from the results."""


def build_analysis_result(study: Study, analysis: Analysis) -> AnalysisResult:
    """Return the fields that the spec alone determines."""
    return AnalysisResult(
        cohort=analysis.cohort,
        external=list(analysis.external),
        title=analysis.title,
        stand_in=any(study.cohorts[name].stand_in for name in analysis.cohorts),
        stand_in_for=list(analysis.stand_in_for),
        protocol=[_build_step_result(node) for node in analysis.steps],
    )


def add_rerun_results(result: AnalysisResult, rerun: Rerun) -> None:
    """Set the fields of `result` that come from the finished `rerun`."""
    first = rerun.evaluations[0]
    result.seeds = len(rerun.evaluations)
    result.scores = _summarize_scores(rerun)
    result.intervals = {address: (low, high) for address, (low, high) in first.intervals.items()}
    result.learned = {
        address: value
        for address, value in first.step_values.items()
        if not isinstance(value, list) or len(value) <= MAX_STEP_OUTPUT_LENGTH
    }
    result.stability = _compute_selection_frequencies(rerun.evaluations)
    result.exhibits = [*_build_performance_figures(rerun), *_load_step_exhibits(first)]
    result.notes = [*first.notes, *_generate_notes(rerun)]
    result.missing_features = collect_missing_features(rerun)
    result.caveats += [
        *(
            text
            for name in rerun.analysis.cohorts
            for text in _describe_excluded_outcomes(rerun, name)
        ),
        *starmap(describe_missing_features, result.missing_features.items()),
    ]


def collect_missing_features(rerun: Rerun) -> dict[str, list[str]]:
    """Return, by external cohort, the features that it lacks and the model of any seed reads."""
    features_by_cohort = {
        name: {f for each in rerun.evaluations for f in each.missing_features.get(name, ())}
        for name in rerun.analysis.external
    }
    return {name: sorted(features) for name, features in features_by_cohort.items() if features}


def describe_missing_features(cohort_name: str, features: Sequence[str]) -> str:
    """Return the caveat of a score on a cohort that lacks these features of the model."""
    return (
        f"'{cohort_name}' lacks features of the model, which were filled with their medians in "
        f"the training cohort: {format_examples(features, MAX_NAMED_FEATURES)}."
    )


def _describe_excluded_outcomes(rerun: Rerun, cohort_name: str) -> Iterator[str]:
    """Yield a caveat for each rule of the cohort that removed samples by their outcome."""
    spec, metadata = (
        rerun.inputs.study.cohorts[cohort_name],
        rerun.inputs.cohorts[cohort_name].metadata,
    )
    if spec.outcome is None:
        return
    columns = "|".join(map(re.escape, (spec.outcome.column, *metadata.target.source_columns)))
    # A derived outcome is missing for the samples that none of its cases describes.
    exemption = "" if spec.outcome.column in spec.derive else "(?! is (known|missing)\\b)"
    pattern = re.compile(rf"(^|^not \(|, and )({columns}){exemption} (is|contains) ", re.IGNORECASE)
    for row in metadata.flow:
        if row.removed and pattern.search(row.rule):
            yield (
                f"{row.removed} of {row.removed + row.remaining} samples of '{cohort_name}' were "
                f"left out by their outcome (rule: {row.rule}). The outcome of a new patient is "
                "unknown, so the scores may not hold for unselected patients."
            )


def _build_step_result(node: Node) -> StepResult:
    choice = node.least_certain_choice
    return StepResult(
        id=node.id,
        name=node.step.name,
        role=node.tags.role,
        settings=format_truncated(dump_step_settings(node)).removeprefix("{").removesuffix("}"),
        fit_on=list(node.fit_on),
        basis=choice.basis if choice else "stated",
        inner=[_build_step_result(child) for branch in node.branches.values() for child in branch],
    )


def _summarize_scores(rerun: Rerun) -> dict[str, Spread]:
    """Return the distribution over seeds of each score that has a bootstrap interval."""
    distributions = {}
    for reference in rerun.first_request.references:
        if str(reference) not in rerun.evaluations[0].intervals:
            continue
        values = [
            value if isinstance(value, int | float) else None
            for value in rerun.get_values_by_seed(reference)
        ]
        if any(value is not None for value in values):
            distributions[str(reference)] = summarize_seeds(values)
    return distributions


def _compute_selection_frequencies(evaluations: Sequence[EvaluationResult]) -> dict[str, float]:
    """Return the fraction of seeds that select each top feature; empty if all seeds agree.

    A tie goes to the feature that was selected first.
    """
    selections = [e.selected_features for e in evaluations if e.selected_features is not None]
    if all(selection == selections[0] for selection in selections):
        return {}
    counts = Counter(feature for selection in selections for feature in selection)
    return {
        feature: count / len(selections)
        for feature, count in counts.most_common(STABILITY_FEATURE_COUNT)
    }


def _build_performance_figures(rerun: Rerun) -> Iterator[Exhibit]:
    first, target = rerun.evaluations[0], rerun.inputs.get_target(rerun.analysis)
    partitions = {
        score.partition: pool_folds(first.get_scored_folds(str(score), target))
        for score in rerun.first_request.predictions
    }
    return build_performance_figures(partitions, rerun.analysis.figures)


def _load_step_exhibits(evaluation: EvaluationResult) -> list[Exhibit]:
    """Deserialize the steps' figures and tables. A repeated title gets its step's id as prefix."""
    title_counts = Counter(exhibit["title"] for _, exhibit in evaluation.exhibits)
    exhibits = []
    for step_id, exhibit in evaluation.exhibits:
        prefix = f"{step_id}: " if title_counts[exhibit["title"]] > 1 else ""
        exhibits.append(exhibit | {"title": prefix + exhibit["title"]})
    return EXHIBIT_LIST.validate_python(exhibits)


def _generate_notes(rerun: Rerun) -> Iterator[str]:
    analysis, inputs = rerun.analysis, rerun.inputs
    cohorts = [inputs.cohorts[name] for name in analysis.cohorts]
    for name, features in find_missing_features(cohorts).items():
        yield (
            f"'{name}' lacks {len(features):,} of the {len(cohorts[0].features):,} features of "
            f"'{analysis.cohort}'."
        )
    if analysis.split and not analysis.predicts:
        yield "It has no model, so nothing is scored."
    skip_reasons = (inputs.describe_missing_requirement((node,)) for node in analysis.steps)
    yield from dict.fromkeys(filter(None, skip_reasons))
