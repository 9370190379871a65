"""Derives the scored rows of each partition from dry runs on a cohort with the published counts.

The engine gives the rows, their classes and the folds. This module adds only the uncertainty: the
rounding of other software, and the steps whose row counts depend on data that a paper omits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from restudy.core.reference import ResultReference
from restudy.core.target import MULTICLASS
from restudy.engine.dataset.placeholders import (
    build_placeholder_cohorts,
    divide_into_classes,
    limit_fold_counts,
)
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.execution.context import RunContext
from restudy.engine.keys import compute_step_key
from restudy.engine.protocol_run import ProtocolRun
from restudy.errors import StepError
from restudy.results import Contradiction
from restudy.spec.study import Analysis, Study
from restudy.stats.arrays import Ints
from restudy.steps.base import Resampler
from restudy.steps.composite.splitters import Split, Splitter
from restudy.steps.models.knn import Knn
from restudy.steps.protocol import ALL, CV, TEST, TRAIN, Node, Protocol
from restudy.verdicts.consistency.classification.scoring import (
    UNKNOWN_MEAN,
    Scoring,
    compute_max_spread,
)
from restudy.verdicts.consistency.classification.stated_cohorts import (
    build_stated_cohort,
    get_declared_class_count,
)
from restudy.verdicts.consistency.classification.stated_sample import StatedSample
from restudy.verdicts.consistency.contradictions import build_contradiction
from restudy.verdicts.consistency.coverage import CoverageRecorder

MAX_DRY_RUN_ROWS = 2_000_000
"""The maximum product of a cohort's size and its number of folds."""
_CLASS_MARGIN = 2
"""The engine and other software each round a class's quota by at most 1."""
_ASSUMED_STRATUM_COUNT = 8
"""Software can round once per stratum. This applies if the spec does not give their number."""
_SEED_COUNT = 3
"""A resampler's row counts are taken as fixed if they are equal on this many seeds."""
_MODEL_NODE = Node("placeholder model", Knn())


@dataclass(frozen=True, eq=False)
class _Trace:
    """One partition in one dry run."""

    class_counts: Ints
    """Shape (folds, classes)."""
    reported_size: float
    """The value of the metric `n`."""

    @property
    def repeat_count(self) -> float:
        """The number by which a count's sum over all folds is divided."""
        return float(self.class_counts.sum() / self.reported_size)


class ScoringTracer:
    """Runs the row-changing steps of a study's analyses. Equal protocols share a dry run."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._cohorts = {name: build_stated_cohort(study, name) for name in study.cohorts}
        self._traces: dict[tuple[object, ...], _Trace] = {}

    def get_scoring(self, analysis: Analysis, partition: str) -> Scoring:
        """Return how `partition`, which is one of `analysis.partitions`, is scored."""
        all_nodes = _select_row_nodes(analysis, partition)
        nodes = _omit_inferred_resampling(all_nodes)
        scorings = [
            self._derive_scoring(replace(analysis, steps=alternative), partition)
            for alternative in _expand_best_split(nodes)
        ]
        samples = tuple(sample for scoring in scorings for sample in scoring.samples)
        return replace(
            scorings[0],
            samples=samples if all(scoring.samples for scoring in scorings) else (),
            prevalence_spread=compute_max_spread(scorings),
            omits_resampling=len(nodes) < len(all_nodes),
        )

    def get_test_fractions(self, cohort_name: str) -> set[float]:
        """Return the fractions that the analyses of a cohort hold out."""
        return {
            fraction
            for analysis in self.study.analyses.values()
            if analysis.cohort == cohort_name and analysis.split
            for fraction in analysis.split.holdout_fractions
        }

    def check_cohort_sizes(self, recorder: CoverageRecorder) -> Iterator[Contradiction]:
        """Yield a conflict for each analysis whose first split needs a larger cohort."""
        for analysis in self.study.analyses.values():
            cohort, nodes = self._cohorts[analysis.cohort], _select_row_nodes(analysis, CV)
            splitter = nodes[0].step if nodes else None
            if not cohort or not isinstance(splitter, Splitter) or splitter.together:
                continue
            first_split = replace(analysis, steps=(nodes[0].with_settings(repeats=1),))
            if _count_dry_run_rows(first_split.steps, cohort) > MAX_DRY_RUN_ROWS:
                continue
            recorder.mark_checked(cohort.claims[:1])
            try:
                self._trace_analysis(first_split, nodes[0].tags.holdout, cohort)
            except StepError as error:
                message = f"The analysis '{analysis.name}' cannot split {cohort}: {error}"
                yield build_contradiction("split", cohort.claims, message)

    def _derive_scoring(self, analysis: Analysis, partition: str) -> Scoring:
        is_external = partition in analysis.external
        cohort_name = partition if is_external else analysis.cohort
        cohort, trace, abandoned_reason = self._cohorts[cohort_name], None, ""
        if cohort and not is_external:
            if _count_dry_run_rows(analysis.steps, cohort) > MAX_DRY_RUN_ROWS:
                abandoned_reason = (
                    f"The splits of '{analysis.name}' were not traced: its cohort's size times "
                    f"its number of folds exceeds {MAX_DRY_RUN_ROWS:,}."
                )
            else:
                trace = self._trace_stated_cohort(analysis, partition, cohort)
        class_count = self._get_class_count(analysis, cohort_name)
        try:
            # The number of folds depends only on the splitters, so any placeholder gives it.
            splitters = tuple(node for node in analysis.steps if node.tags.holdout)
            folds = trace or self._trace_analysis(
                limit_fold_counts(replace(analysis, steps=splitters)), partition, None
            )
        except StepError:
            return replace(UNKNOWN_MEAN, cohort=cohort_name, class_count=class_count)
        fold_count, sample = len(folds.class_counts), cohort if is_external else None
        if cohort and trace:
            sample = self._build_sample(analysis, partition, cohort, trace, class_count)

        has_same_rows = not _select_upstream_nodes(analysis, partition) or is_external
        has_same_rows &= round(folds.repeat_count) == fold_count
        is_leave_one_out = bool(sample and trace and trace.class_counts.sum(axis=1).max() == 1)
        is_poolable = fold_count == 1 or has_same_rows or is_leave_one_out
        has_exact_counts = round(folds.repeat_count) == 1
        if is_poolable:
            spread: float | None = 0.0
        else:
            has_known_classes = cohort and cohort.class_sizes and _is_stratified(analysis.steps)
            spread = _compute_prevalence_spread(trace) if trace and has_known_classes else None
        return Scoring(
            cohort=cohort_name,
            class_count=class_count,
            samples=(sample,) if sample else (),
            is_averaged=fold_count > 1,
            has_exact_counts=has_exact_counts,
            scoring_count=round(folds.repeat_count) if is_poolable else None,
            prevalence_spread=spread,
            abandoned_reason=abandoned_reason,
        )

    def _get_class_count(self, analysis: Analysis, cohort_name: str) -> int | None:
        cohort = self._cohorts[cohort_name]
        class_count = get_declared_class_count(self.study.cohorts[cohort_name])
        class_count = class_count or (len(cohort.class_sizes) if cohort else 0)
        if analysis.target_kind == MULTICLASS:
            # An external cohort can lack one of the classes that the model predicts.
            return max(class_count or _ASSUMED_STRATUM_COUNT, 3)
        return class_count or None

    def _trace_stated_cohort(
        self, analysis: Analysis, partition: str, cohort: StatedSample
    ) -> _Trace | None:
        """Return None if the partition's row counts depend on more than `cohort` states."""
        upstream = _select_upstream_nodes(analysis, partition)
        if not _has_determined_counts(upstream, cohort):
            return None
        seed_count = _SEED_COUNT if any(not node.tags.holdout for node in upstream) else 1
        try:
            first, *others = (
                self._trace_analysis(analysis, partition, cohort, seed)
                for seed in range(seed_count)
            )
        except StepError:
            return None  # The placeholder's columns, or the engine's rounding, do not suit a step.
        return first if all(item.reported_size == first.reported_size for item in others) else None

    def _build_sample(
        self,
        analysis: Analysis,
        partition: str,
        cohort: StatedSample,
        trace: _Trace,
        class_count: int | None,
    ) -> StatedSample:
        class_sizes = np.rint(trace.class_counts.sum(axis=0) / trace.repeat_count).astype(int)
        sample = replace(
            cohort,
            size=round(trace.reported_size),
            class_sizes=tuple(class_sizes.tolist()) if cohort.class_sizes else (),
        )
        upstream = _select_upstream_nodes(analysis, partition)
        leading = tuple(takewhile(lambda node: not node.tags.holdout, upstream))
        if len(leading) == len(upstream):
            return sample
        splitter = upstream[len(leading)].step
        assert isinstance(splitter, Splitter)
        stratum_count = (class_count or _ASSUMED_STRATUM_COUNT) * (
            _ASSUMED_STRATUM_COUNT if splitter.balance else 1
        )
        is_resampled = len(upstream) > len(leading) + 1
        sample = replace(
            sample,
            size_margin=stratum_count * (_CLASS_MARGIN if is_resampled else 1),
            class_margin=_CLASS_MARGIN,
            is_stratified=_is_stratified(upstream),
        )
        if is_resampled or len(splitter.holdout_fractions) != 1:
            return sample
        (fraction,) = splitter.holdout_fractions
        before_split = replace(analysis, steps=leading)
        population_trace = self._trace_analysis(before_split, TRAIN, cohort)
        return replace(
            sample,
            population=self._build_sample(before_split, TRAIN, cohort, population_trace, None),
            scored_fraction=fraction if partition == TEST else 1 - fraction,
        )

    def _trace_analysis(
        self, analysis: Analysis, partition: str, cohort: StatedSample | None, seed: int = 0
    ) -> _Trace:
        """Execute `analysis.steps`. Without `cohort`, the placeholder has its default size."""
        class_sizes = (cohort.class_sizes or divide_into_classes(cohort.size, 2)) if cohort else ()
        step_keys = tuple(compute_step_key(node.step) for node in analysis.steps)
        key = (step_keys, analysis.cohorts, partition, tuple(class_sizes), seed)
        if key not in self._traces:
            cohorts = build_placeholder_cohorts(self.study, analysis, class_sizes)
            dataset = StudyData(cohorts).get_dataset(analysis.cohorts)
            context = RunContext(dataset, seed, is_dry_run=True)
            run = ProtocolRun.execute(context, (*analysis.steps, _MODEL_NODE))
            folds = run.get_scored_folds(partition)
            size = run.compute_score(ResultReference.for_score(partition, "n"), folds)[0]
            counts = np.array([list(fold.target.count_strata().values()) for fold in folds])
            self._traces[key] = _Trace(counts, float(size))
        return self._traces[key]


def _select_row_nodes(analysis: Analysis, partition: str) -> Protocol:
    """Return the steps that change rows. A composite step returns the rows that it received."""
    return tuple(
        node
        for node in analysis.steps
        if node.tags.role in ("split", "resample") and (node.tags.holdout != CV or partition == CV)
    )


def _omit_inferred_resampling(nodes: Protocol) -> Protocol:
    """Drop each resampler before the split that the spec infers, since the paper states none."""
    split_index = next((i for i, node in enumerate(nodes) if node.tags.holdout == TEST), 0)
    return tuple(
        node
        for index, node in enumerate(nodes)
        if index >= split_index or all(choice.basis != "inferred" for choice in node.choices)
    )


def _expand_best_split(nodes: Protocol) -> list[Protocol]:
    """Return one protocol with a single holdout for each size that `keep: best` can choose."""
    for index, node in enumerate(nodes):
        if isinstance(split := node.step, Split) and split.keep == "best":
            fractions = [1 / split.folds] if split.folds else split.holdout_fractions
            holdouts = [node.with_settings(test=f, folds=None, repeats=1) for f in fractions]
            return [(*nodes[:index], holdout, *nodes[index + 1 :]) for holdout in holdouts]
    return [nodes]


def _select_upstream_nodes(analysis: Analysis, partition: str) -> Protocol:
    """Return the steps whose behaviour can change the counts that `partition` reports."""
    nodes = analysis.steps
    holdout = CV if partition == CV else TEST
    index = next((i for i, node in enumerate(nodes) if node.tags.holdout == holdout), None)
    if index is None or partition == TRAIN:
        return nodes
    splitter = nodes[index].step
    assert isinstance(splitter, Splitter)
    # Folds, and both sides of a holdout, cover the splitter's input however it is divided.
    if splitter.fold_count or (partition == ALL and index == len(nodes) - 1):
        return nodes[:index]
    return nodes if partition == ALL else nodes[: index + 1]


def _has_determined_counts(nodes: Protocol, cohort: StatedSample) -> bool:
    """Return whether the row counts after `nodes` follow from those of `cohort`, up to rounding."""
    for index, node in enumerate(nodes):
        if isinstance(node.step, Splitter):
            if node.step.together:
                return False
            continue
        # A dry run replaces a synthesiser, and has no real columns or shared patients.
        reads_only_labels = isinstance(node.step, Resampler) and not node.input_columns
        is_stated = all(choice.basis == "stated" for choice in node.choices)
        has_known_classes = cohort.class_sizes and _is_stratified(nodes[:index])
        if not (reads_only_labels and is_stated and has_known_classes):
            return False
    return True


def _is_stratified(nodes: Protocol) -> bool:
    """Return whether `nodes` keep each class's count within `_CLASS_MARGIN` of the dry run's."""
    return all(
        step.stratified and not step.balance and not step.together
        for node in nodes
        if isinstance(step := node.step, Splitter)
    )


def _compute_prevalence_spread(trace: _Trace) -> float | None:
    counts = trace.class_counts
    if counts.min() <= _CLASS_MARGIN:
        return None
    sizes = counts.sum(axis=1)
    return float(np.ptp(counts[:, 0] / sizes) + _CLASS_MARGIN / sizes.min())


def _count_dry_run_rows(nodes: Protocol, cohort: StatedSample) -> int:
    row_count = cohort.size
    for node in nodes:
        row_count *= node.step.split_count if isinstance(node.step, Splitter) else 1
    return row_count
