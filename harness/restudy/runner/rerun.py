"""Evaluates an analysis as published, on each of its seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from restudy.core.reference import ResultReference, select_scoring_nodes
from restudy.engine.budget import BudgetReduction, Effort, apply_compute_budget
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.evaluation import EvaluationRequest, EvaluationResult
from restudy.engine.scheduling.jobs import JobGenerator
from restudy.engine.scheduling.workers import Job
from restudy.errors import StepError
from restudy.results import Value
from restudy.runner.inputs import StudyInputs
from restudy.spec.addresses import AnalysisValue
from restudy.spec.study import Analysis
from restudy.steps.protocol import CV, runs_once


def get_seed_count(analysis: Analysis, study_seed_count: int, effort: Effort) -> int:
    """Return the number of seeds for `analysis`, if its result depends on the seed."""
    if effort != "paper" and runs_once(select_scoring_nodes(analysis.steps)):
        return 1
    return min(study_seed_count, analysis.max_seeds)


@dataclass
class Rerun:
    """One analysis as published. Running `generate_jobs` sets the fields that are not arguments."""

    analysis: Analysis
    claimed_values: Sequence[AnalysisValue]
    effort: Effort
    inputs: StudyInputs
    is_variant: bool = False
    """A variant computes only `claimed_values`, and its error does not stop the run."""
    budget_reductions: list[BudgetReduction] = field(init=False)
    first_request: EvaluationRequest = field(init=False)
    """The request of seed 0, which also covers the values that other seeds omit."""
    evaluations: list[EvaluationResult] = field(init=False)
    """By seed."""

    def generate_jobs(
        self, study_data: StudyData, study_seed_count: int, partitions: Sequence[str]
    ) -> JobGenerator[Mapping[str, Value]]:
        """Yield one job per seed, and return what the steps report on the first, by address.

        `partitions` are scored whether or not a claim reads them.
        """
        self.first_request, other_request = self._build_requests(partitions)
        seed_count = 1
        if other_request.depends_on_seed(study_data):
            seed_count = get_seed_count(self.analysis, study_seed_count, self.effort)
        self.evaluations = yield [
            Job(other_request if seed else self.first_request, seed) for seed in range(seed_count)
        ]
        for seed, evaluation in enumerate(self.evaluations):
            if evaluation.error and not self.is_variant:
                on_seed = f" on seed {seed}" if seed else ""
                raise StepError(
                    f"In the analysis '{self.analysis.name}'{on_seed}, {evaluation.error}"
                )
        return self.evaluations[0].step_values

    def get_values_by_seed(self, reference: ResultReference) -> list[Value]:
        """Return the value on each seed that computed it, in seed order; None where undefined."""
        address = str(reference)
        return [each.values[address] for each in self.evaluations if address in each.values]

    def _build_requests(
        self, partitions: Sequence[str]
    ) -> tuple[EvaluationRequest, EvaluationRequest]:
        """Return the request of seed 0, and that of every other seed."""
        analysis = self.analysis
        if not any(value.reference.partition == CV for value in self.claimed_values):
            partitions = [name for name in partitions if name != CV or name == partitions[0]]
        runnable_nodes = tuple(
            node for node in analysis.steps if not self.inputs.describe_missing_requirement((node,))
        )
        nodes, self.budget_reductions = apply_compute_budget(runnable_nodes, self.effort)
        scores = [
            *self._list_summary_scores(partitions),
            *self._list_subgroup_scores(partitions),
            *(value.reference for value in self.claimed_values if value.reference.is_score),
        ]
        step_outputs = [
            value
            for value in self.claimed_values
            if not value.reference.is_score and value.lineage[-1] in runnable_nodes
        ]
        repeated_outputs = [
            value.reference
            for value in step_outputs
            if self.effort == "paper" or not value.lineage[-1].tags.runs_once
        ]
        other_request = EvaluationRequest(
            nodes, analysis.cohorts, tuple(dict.fromkeys([*scores, *repeated_outputs]))
        )
        # Cross-validation that no claim reads is scored on the first seed only.
        holdout_partitions = analysis.holdout_partitions if partitions else ()
        first_references = [
            *scores,
            *self._list_summary_scores(holdout_partitions),
            *(value.reference for value in step_outputs),
        ]
        first_request = replace(
            other_request,
            references=tuple(dict.fromkeys(first_references)),
            predictions=tuple(
                ResultReference.for_score(partition, self._summary_metrics[0])
                for partition in partitions
            ),
            full_report=not self.is_variant,
        )
        return first_request, other_request

    @property
    def _summary_metrics(self) -> tuple[str, ...]:
        return self.inputs.get_target(self.analysis).kind.summary_metrics

    def _list_summary_scores(self, partitions: Iterable[str]) -> list[ResultReference]:
        return [
            ResultReference.for_score(partition, metric_name)
            for partition in partitions
            for metric_name in self._summary_metrics
        ]

    def _list_subgroup_scores(self, partitions: Iterable[str]) -> list[ResultReference]:
        scores = []
        for partition in partitions:
            cohort_name = partition if partition in self.analysis.external else self.analysis.cohort
            scores += [
                ResultReference.for_score(partition, self._summary_metrics[0], subgroup)
                for subgroup in self.inputs.cohorts[cohort_name].metadata.subgroups
            ]
        return scores
