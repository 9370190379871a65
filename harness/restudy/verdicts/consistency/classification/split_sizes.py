"""Checks the published size of a scored set against the stated cohort and split."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from restudy.results import Contradiction
from restudy.verdicts.consistency.classification.evaluation_sets import EvaluationSet
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import build_contradiction, join_with_conjunction
from restudy.verdicts.consistency.coverage import CoverageRecorder

_LIKELY_STANDARD_DEVIATIONS = 2
_MAX_EXPLANATIONS = 2
_MEAN_ROUNDING_MARGIN = 2
"""The error in the sum of two mean class counts that were each truncated."""


def check_split_sizes(
    evaluation_set: EvaluationSet, test_fractions: Collection[float], recorder: CoverageRecorder
) -> Iterator[Contradiction]:
    """Yield a contradiction if the stated split cannot give the set's published counts.

    `test_fractions` are those of all analyses on the same cohort.
    """
    published, stated = evaluation_set.get_published_sample(), evaluation_set.sample_from_split
    if not published or not stated:
        return
    recorder.mark_checked([*published.claims, *stated.claims])
    if evaluation_set.scoring.scoring_count is None and not evaluation_set.scoring.has_exact_counts:
        stated = replace(stated, size_margin=stated.size_margin + _MEAN_ROUNDING_MARGIN)
    if _can_produce(stated, published):
        return
    sources = list(dict.fromkeys(claim.source or claim.id for claim in published.claims))
    message = (
        f"{evaluation_set.address} has {published} in {join_with_conjunction(sources[:2])}, but it "
        f"is stated to be {stated}"
    )
    if stated.has_two_classes and stated.population:
        message += ", with classes of about {} and {}".format(*stated.class_sizes)
    is_possible_unstratified = stated.class_margin > 0 and _can_produce(
        replace(stated, is_stratified=False), published
    )
    if is_possible_unstratified:
        default_explanation = "A split that was not stratified can give it."
    else:
        default_explanation = (
            "Patients may have been excluded, or the set may have been drawn in another way."
        )
    is_likely = not stated.population or _is_likely(
        stated.population, stated.scored_fraction, published
    )
    yield build_contradiction(
        "split",
        [*published.claims, *stated.claims],
        f"{message}.",
        "note" if is_possible_unstratified and is_likely else "conflict",
        explain_split_mismatch(stated, [published], test_fractions) or default_explanation,
    )


def explain_split_mismatch(
    stated: StatedSample, candidates: Sequence[StatedSample], test_fractions: Collection[float]
) -> str:
    """Describe other splits that would give the first two explicable `candidates`; "" if none."""
    explanations = [
        # Later candidates are mostly multiples of the first, and near another fraction by chance.
        _explain_sample(stated, candidate, test_fractions if index == 0 else ())
        for index, candidate in enumerate(candidates)
    ]
    return " ".join(list(filter(None, explanations))[:_MAX_EXPLANATIONS])


def _explain_sample(
    stated: StatedSample, observed: StatedSample, test_fractions: Collection[float]
) -> str:
    """Describe the split nearest to `observed`, preferring the stated fraction; "" if none is."""
    if (cohort := stated.population) is None:
        return ""
    populations = [(cohort, "the cohort")]
    if len(set(cohort.class_sizes)) > 1:
        class_sizes = (max(cohort.class_sizes),) * len(cohort.class_sizes)
        upsampled = StatedSample(sum(class_sizes), class_sizes)
        label = f"the {upsampled.size} rows left by up-sampling before the split"
        populations.append((upsampled, label))
    likely_splits = [
        (fraction, population.size * fraction, label)
        for population, label in populations
        for fraction in sorted({stated.scored_fraction, *test_fractions})
        if _is_likely(population, fraction, observed)
    ]
    if not likely_splits:
        return ""
    fraction, expected_size, label = min(
        likely_splits,
        key=lambda split: (split[0] != stated.scored_fraction, abs(observed.size - split[1])),
    )
    explanation = (
        f"A set of {observed} is near {fraction * 100:.4g}% of {label} ({expected_size:.1f})"
    )
    if fraction != stated.scored_fraction:
        explanation += ", which would mean that the labels of two splits are swapped"
    elif abs(observed.size - expected_size) > stated.size_margin:
        explanation += ", as when each row is assigned at random"
    return f"{explanation}."


def _can_produce(stated: StatedSample, observed: StatedSample) -> bool:
    """Return whether the stated split can give exactly the observed counts."""
    if observed.size not in stated.get_possible_sizes():
        return False
    if not stated.has_two_classes or not observed.class_sizes:
        return True
    return bool((stated.enumerate_class_counts() == observed.class_sizes).all(axis=1).any())


def _is_likely(population: StatedSample, fraction: float, observed: StatedSample) -> bool:
    """Return whether assigning each patient at random often gives about the observed counts."""

    def is_near_expected(count: int, total_count: int) -> bool:
        margin = _LIKELY_STANDARD_DEVIATIONS * math.sqrt(total_count * fraction * (1 - fraction))
        return abs(count - total_count * fraction) <= margin

    if not is_near_expected(observed.size, population.size):
        return False
    if not population.has_two_classes or not observed.class_sizes:
        return True
    return any(
        all(map(is_near_expected, observed.class_sizes, class_sizes, strict=False))
        for class_sizes in population.class_orders
    )
