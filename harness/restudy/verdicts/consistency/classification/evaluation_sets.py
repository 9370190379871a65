"""Groups claims by the predictions that they score."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from restudy.core.target import BINARY_TARGETS
from restudy.spec.addresses import COHORTS
from restudy.spec.schema.claims import Claim
from restudy.steps.protocol import CV, walk_nodes
from restudy.verdicts.consistency.classification.dry_runs import ScoringTracer
from restudy.verdicts.consistency.classification.matrix_search import (
    CELL_NAMES,
    CLASS_AVERAGE_NAMES,
    COUNT_FORMULAS,
    LINEAR_NAMES,
    RATIO_FORMULAS,
    ConfusionMatrix,
)
from restudy.verdicts.consistency.classification.scoring import (
    UNKNOWN_MEAN,
    Scoring,
    compute_max_spread,
)
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import get_published_count
from restudy.verdicts.consistency.coverage import CoverageRecorder

SAMPLE_SIZE_RATIOS = ("accuracy", "error")
"""The metrics that are a count divided by the sample size, for any number of classes."""
_MAX_COUNT = 10**9
"""Above this, floating point cannot represent the products in a search."""
_SIZE_NAMES = ("n", "positives", "negatives")
_AMBIGUOUS_NAMES = ("precision", "recall", "f1")
_MEAN_OVER_RUNS_REASON = "A mean over runs corresponds to no single confusion matrix."
_MEAN_OVER_FOLDS_REASON = "A mean over folds or repeats corresponds to no single confusion matrix."
_MULTICLASS_REASON = "Unless the outcome has two classes, only accuracy and error are checked."


@dataclass
class EvaluationSet:
    """The claims on one set of predictions, such as `main.test`."""

    address: str
    scoring: Scoring
    score_claims: list[Claim] = field(default_factory=list)
    """The claims of metrics in `RATIO_FORMULAS` or `CLASS_AVERAGE_NAMES`."""
    count_claims: dict[str, Claim] = field(default_factory=dict)
    """The first claim of each metric in `COUNT_FORMULAS`, by its name."""
    sample_from_split: StatedSample | None = None
    """The one of `scoring.samples` that is being checked."""

    @property
    def is_binary(self) -> bool:
        """Whether the spec, or a metric that needs two classes, shows that there are two."""
        if self.scoring.class_count:
            return self.scoring.class_count == 2
        claims = (*self.score_claims, *self.count_claims.values())
        return any(claim.metric and claim.metric.targets == BINARY_TARGETS for claim in claims)

    @property
    def ambiguous_claims(self) -> list[Claim]:
        """The scores whose names papers also use for an average over both classes."""
        return [claim for claim in self.score_claims if claim.quantity_name in _AMBIGUOUS_NAMES]

    @property
    def pooled_score_claims(self) -> list[Claim]:
        """The scores that equal their value on the pooled predictions of all folds."""
        if not self.scoring.is_averaged:
            return self.score_claims
        pooled_names = LINEAR_NAMES if self.scoring.scoring_count else ()
        return [claim for claim in self.score_claims if claim.quantity_name in pooled_names]

    @property
    def cell_claims(self) -> list[Claim]:
        """Those of TP, FP, TN and FN that are published, in that order."""
        return [self.count_claims[name] for name in CELL_NAMES if name in self.count_claims]

    @property
    def matrix_claims(self) -> list[Claim]:
        """The claims that constrain its confusion matrix: the scores, and then the cells."""
        return [*self.pooled_score_claims, *self.cell_claims]

    def with_average(self, average: str) -> EvaluationSet:
        """Return the set with `ambiguous_claims` read as `macro` or `weighted` averages."""
        score_claims = [
            claim.model_copy(update={"of": f"{claim.of}_{average}"})
            if claim.quantity_name in _AMBIGUOUS_NAMES
            else claim
            for claim in self.score_claims
        ]
        return replace(self, score_claims=score_claims)

    def get_count(self, name: str) -> int | None:
        """Return the published value of the count `name`, or None if there is none."""
        return get_published_count(self.count_claims[name]) if name in self.count_claims else None

    def get_confusion_matrix(self) -> ConfusionMatrix | None:
        """Return the published matrix, or None unless all four cells are published."""
        tp, fp, tn, fn = (self.get_count(name) for name in CELL_NAMES)
        if tp is None or fp is None or tn is None or fn is None:
            return None
        return ConfusionMatrix(tp, tn, tp + fn, tn + fp)

    def get_published_sample(self) -> StatedSample | None:
        """Return the scored patients if the paper counts them directly, and otherwise None."""
        claims = tuple(claim for name, claim in self.count_claims.items() if name in _SIZE_NAMES)
        size, positives, negatives = (self.get_count(name) for name in _SIZE_NAMES)
        matrix = self.get_confusion_matrix()
        if matrix and None in (size, positives, negatives):
            positives, negatives = matrix.positives, matrix.negatives
            claims = tuple(self.count_claims.values())
        if size is not None and positives is None and negatives is not None:
            positives = size - negatives
        elif size is not None and positives is not None and negatives is None:
            negatives = size - positives
        if positives is None or negatives is None or min(positives, negatives) < 0:
            return StatedSample(size, claims=claims) if size else None
        if not self.scoring.has_exact_counts and self.scoring.scoring_count is None:
            size = size or positives + negatives  # Rounded means need not add up.
            return StatedSample(size, claims=claims) if size else None
        if not (size := positives + negatives):
            return None
        return StatedSample(size, (positives, negatives), is_positive_first=True, claims=claims)

    def get_sample(self) -> StatedSample | None:
        """Return the published sample, or else the one that the split implies."""
        return self.get_published_sample() or self.sample_from_split


def build_evaluation_sets(
    claims: Sequence[Claim], tracer: ScoringTracer, recorder: CoverageRecorder
) -> list[EvaluationSet]:
    """Return one set per address, in claim order, with the claims that a check can use.

    Each `best_of` claim is a set of its own, since each metric can be best in another run.
    """
    get_scoring = cache(lambda address: _find_scoring(address, tracer))
    evaluation_sets: dict[tuple[str, str], EvaluationSet] = {}
    for claim in claims:
        number, (address, _, name) = claim.number, claim.of.rpartition(".")
        if not number or number.is_approximate or address.split(".")[0] in ("", COHORTS):
            continue
        is_score = name in RATIO_FORMULAS or name in CLASS_AVERAGE_NAMES
        is_count = name in COUNT_FORMULAS and get_published_count(claim) is not None
        if not is_score and not (is_count and number.value <= _MAX_COUNT):
            continue
        if claim.mean_of:
            recorder.mark_skipped([claim], _MEAN_OVER_RUNS_REASON)
            continue
        if (scoring := get_scoring(address)) is None:
            continue
        key = (address, claim.id if claim.best_of else "")
        evaluation_set = evaluation_sets.setdefault(key, EvaluationSet(address, scoring))
        if claim.sd and not scoring.cohort:
            evaluation_set.scoring = UNKNOWN_MEAN
        if is_score:
            evaluation_set.score_claims.append(claim)
        else:
            evaluation_set.count_claims.setdefault(name, claim)
    return [_drop_unusable_claims(item, recorder) for item in evaluation_sets.values()]


def _find_scoring(address: str, tracer: ScoringTracer) -> Scoring | None:
    """Return how `address` is scored, or None if it names the output of a step."""
    analysis_name, _, remainder = address.partition(".")
    partition, _, subgroup = remainder.partition(".")
    analysis = tracer.study.analyses.get(analysis_name)
    if analysis and any(node.id == partition for node in walk_nodes(analysis.steps)):
        return None
    if analysis is None or partition not in analysis.partitions:
        return UNKNOWN_MEAN if partition == CV else _combine_study_scorings(tracer)
    scoring = tracer.get_scoring(analysis, partition)
    if not subgroup:
        return scoring
    # A fold can lack the subgroup or one of its classes, unless all folds score the same rows.
    spread = scoring.prevalence_spread if scoring.scoring_count else None
    return replace(scoring, samples=(), prevalence_spread=spread, abandoned_reason="")


def _combine_study_scorings(tracer: ScoringTracer) -> Scoring:
    """Return what is true of every held-out partition, for a set that may be any of them."""
    scorings = [
        tracer.get_scoring(analysis, partition)
        for analysis in tracer.study.analyses.values()
        for partition in analysis.holdout_partitions
        if analysis.predicts
    ]
    class_count = max((scoring.class_count or 0 for scoring in scorings), default=0) or None
    if not any(scoring.is_averaged for scoring in scorings):
        return Scoring(class_count=class_count)
    return replace(
        UNKNOWN_MEAN, class_count=class_count, prevalence_spread=compute_max_spread(scorings)
    )


def _drop_unusable_claims(
    evaluation_set: EvaluationSet, recorder: CoverageRecorder
) -> EvaluationSet:
    scoring, counts = evaluation_set.scoring, evaluation_set.count_claims
    if scoring.abandoned_reason:
        recorder.mark_abandoned(counts.values(), scoring.abandoned_reason)
    if not evaluation_set.is_binary:
        scores = evaluation_set.score_claims
        ratios = [claim for claim in scores if claim.quantity_name in SAMPLE_SIZE_RATIOS]
        recorder.mark_skipped((c for c in scores if c not in ratios), _MULTICLASS_REASON)
        evaluation_set = replace(evaluation_set, score_claims=ratios)
    if not scoring.has_exact_counts:
        recorder.mark_skipped(evaluation_set.cell_claims, _MEAN_OVER_FOLDS_REASON)
        sizes = {name: claim for name, claim in counts.items() if name in _SIZE_NAMES}
        evaluation_set = replace(evaluation_set, count_claims=sizes)
    pooled_claims = evaluation_set.pooled_score_claims
    means = (claim for claim in evaluation_set.score_claims if claim not in pooled_claims)
    recorder.mark_skipped(means, _MEAN_OVER_FOLDS_REASON)
    return evaluation_set
