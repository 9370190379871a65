"""The audit plan of an analysis: which of its values are audited, and which leaks affect them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from restudy.audit.cohort.auditor import CohortAuditor
from restudy.audit.leaks import (
    Leak,
    build_finding,
    build_output_finding,
    describe_kinds,
    find_finding,
)
from restudy.audit.outputs.output_plan import OutputPlan, find_statistic
from restudy.audit.outputs.tracing import OutputTracer
from restudy.audit.protocol.leak_detection import find_leaks
from restudy.audit.protocol.repair import (
    ProtocolVariant,
    apply_repairs,
    find_unrepairable_calibrators,
)
from restudy.core.reference import ResultReference, select_scoring_nodes
from restudy.engine.dataset.study_data import StudyData
from restudy.errors import StepError
from restudy.results import Audit, Finding
from restudy.spec.study import Analysis
from restudy.steps.protocol import ALL, CV, TEST, TRAIN, walk_nodes

_DROP_CALIBRATION_REMEDY = (
    "Score without it. Copies of one patient are in different folds of the stack before it, so "
    "the training partition has no leak-free scores to calibrate on."
)


@dataclass(frozen=True)
class AuditPlan:
    """An analysis with its audited scores and, after `detect_leaks`, its leaks."""

    analysis: Analysis
    scores: tuple[ResultReference, ...]
    """The primary score is the first. Empty if the audit examines only the outputs of steps."""
    leaks: tuple[Leak, ...] = ()
    """Those that affect `scores`."""
    claimed: tuple[ResultReference, ...] = ()
    """The values that the paper's claims read."""
    outputs: tuple[OutputPlan, ...] = ()
    """The steps whose statistics can give findings: those that describe, and the claimed ones."""

    @classmethod
    def from_analysis(cls, analysis: Analysis, claimed: Sequence[ResultReference]) -> AuditPlan:
        """Choose the scores to audit. `claimed` are the values that the paper's claims read."""
        if not analysis.predicts:
            return cls(analysis, (), claimed=tuple(claimed))
        address, target_kind = analysis.audit.score, analysis.target_kind
        requested = [ResultReference.parse_score(address)] if address else []
        partitions = _choose_partitions(analysis, [*requested, *claimed])
        auditable_claimed = [
            score
            for score in claimed
            if score.partition in partitions
            and not (score.statistic or score.subgroup)
            and score.metric.is_performance
        ]
        primary_candidates = [
            score
            for metric_name in target_kind.primary_metrics
            for score in auditable_claimed
            if score.key == metric_name
        ]
        defaults = [
            ResultReference.for_score(partition, metric_name)
            for partition in partitions
            for metric_name in target_kind.audited_metrics
        ]
        scores = [*requested, *primary_candidates[:1], *defaults, *auditable_claimed]
        return cls(analysis, tuple(dict.fromkeys(scores)), claimed=tuple(claimed))

    @property
    def is_empty(self) -> bool:
        """Whether no value relates features to the outcome. Valid after `detect_leaks`."""
        return not self.scores and not self.outputs

    @property
    def primary_output(self) -> ResultReference | None:
        """The step output that the report leads with, if the spec reads no score."""
        if self.analysis.audit.score or any(reference.is_score for reference in self.claimed):
            return None
        outputs = {output.node.id: output for output in self.outputs}
        candidates = (
            reference
            for reference in self.claimed
            if (output := outputs.get(reference.step_id))
            and find_statistic(output.node, reference.key)
            and (output.get_leaks(reference.key) or not self.scores)
        )
        return next(candidates, None)

    @property
    def primary_score(self) -> ResultReference:
        """The score that the report leads with, unless there is a `primary_output`."""
        return self.scores[0]

    @property
    def partitions(self) -> tuple[str, ...]:
        """The distinct partitions of `scores`, in order."""
        return tuple(dict.fromkeys(score.partition for score in self.scores))

    @property
    def published_variant(self) -> ProtocolVariant:
        """The protocol as published, without the steps that cannot change a score."""
        return ProtocolVariant(
            select_scoring_nodes(self.analysis.steps),
            self.analysis.external,
            scores_cross_validation=CV in self.partitions,
        )

    @property
    def repairable_leaks(self) -> list[Leak]:
        """The leaks that `leak_free_variant` repairs, in the order of `leaks`."""
        return [leak for leak in self.leaks if leak.is_repairable]

    @property
    def leak_free_variant(self) -> ProtocolVariant:
        """The protocol with every repairable leak repaired."""
        return apply_repairs(self.published_variant, self.repairable_leaks)

    def get_leaks_affecting(self, score: ResultReference) -> list[int]:
        """Return the indices in `repairable_leaks` of the leaks that affect `score`.

        Repairing any other leak would change that score only by refitting the model.
        """
        return [
            index
            for index, leak in enumerate(self.repairable_leaks)
            if score.partition in leak.partitions
        ]

    def is_leak_free(self, score: ResultReference) -> bool:
        """Return whether no leak, repairable or not, affects `score`."""
        return not any(score.partition in leak.partitions for leak in self.leaks)

    def detect_leaks(
        self, study_data: StudyData, auditor: CohortAuditor, seed_count: int
    ) -> AuditPlan:
        """Return the plan with its leaks, from dry runs on up to `seed_count` seeds and `auditor`.

        Raise StepError, naming the analysis, if the published protocol cannot be executed.
        """
        tracer = OutputTracer(self.analysis, study_data, auditor, seed_count)
        try:
            leaks = []
            if self.scores:
                data_leaks = auditor.get_analysis_leaks(self.analysis, self.partitions)
                leaks = find_leaks(
                    self.published_variant, self.partitions, tracer.dataset, seed_count, data_leaks
                )
            outputs = tracer.trace_reported_steps(self.claimed)
        except StepError as error:
            raise StepError(f"In the analysis '{self.analysis.name}', {error}") from error
        return replace(self, leaks=tuple(leaks), outputs=outputs)

    def build_findings_only_audit(self, include_patients: bool) -> Audit:
        """Return an audit that lists the leaks, with no estimate of their optimism."""
        headline = self.primary_output or next(iter(self.scores), "")
        return Audit(findings=self.build_findings(include_patients), headline=str(headline))

    def build_findings(self, include_patients: bool) -> list[Finding]:
        """Return one finding per leak, without Shapley values: first those of `leaks`, in order.

        A leak that affects a step's output has that step's id in `parts`.
        """
        nodes_by_id = {node.id: node for node in walk_nodes(self.analysis.steps)}
        dropped_step_ids = find_unrepairable_calibrators(self.published_variant.nodes)
        findings = []
        for leak in self.leaks:
            node = None if leak.is_in_data else nodes_by_id.get(leak.step)
            finding = build_finding(leak, node, include_patients)
            if leak.kind == "calibration" and leak.is_repairable and leak.step in dropped_step_ids:
                finding.remedy = _DROP_CALIBRATION_REMEDY
            findings.append(finding)
        for leak in (leak for output in self.outputs for leak in output.reported_leaks):
            if finding_of_step := find_finding(findings, leak):
                finding_of_step.parts = [*dict.fromkeys((*finding_of_step.parts, *leak.partitions))]
            else:
                node = None if leak.is_in_data else nodes_by_id.get(leak.step)
                findings.append(build_output_finding(leak, node, include_patients))
        return findings

    def assess_validity(self, reference: ResultReference) -> tuple[bool | None, str]:
        """Return whether the value at `reference` holds for new patients, and the reason.

        The answer is None for a value that does not relate features to the outcome.
        """
        if not reference.is_score:
            output = next((o for o in self.outputs if o.node.id == reference.step_id), None)
            if output is None or not find_statistic(output.node, reference.key):
                return None, ""
            leaks = output.get_leaks(reference.key)
        elif reference.metric.direction is None:
            return None, ""
        elif reference.partition not in self.partitions:
            return False, "A training score, which does not estimate performance on new patients."
        else:
            leaks = [leak for leak in self.leaks if reference.partition in leak.partitions]
        if leaks:
            return False, f"Affected by: {describe_kinds(leaks)}."
        return True, "No leak was found upstream of it."


def _choose_partitions(analysis: Analysis, references: Sequence[ResultReference]) -> list[str]:
    """Return the partitions to audit, given the `references` that the spec reads."""
    read_partitions = {reference.partition for reference in references}
    holdouts = list(analysis.holdout_partitions)
    if analysis.split and CV not in read_partitions:
        holdouts.sort(key=lambda name: name == CV)
    # Beside a holdout, a score that the paper itself calls a training score is no leak.
    with_training_rows = (ALL,) if holdouts else (TRAIN, TEST, ALL)
    partitions = [*holdouts, *(name for name in with_training_rows if name in read_partitions)]
    return partitions or ([] if _reads_search_score(analysis, references) else [ALL])


def _reads_search_score(analysis: Analysis, references: Sequence[ResultReference]) -> bool:
    """Return whether the spec reads a score that a step chose by, which is then its estimate."""
    return any(
        (statistic := find_statistic(node, reference.key)) and statistic.metric
        for node in analysis.steps
        for reference in references
        if reference.step_id == node.id
    )
