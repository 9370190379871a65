"""Joins the parts of one analysis's audit: lineage, perturbation, optimism and uncertainty."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from restudy.audit.cohort.auditor import CohortAuditor
from restudy.audit.optimism.estimation import OptimismEstimator
from restudy.audit.optimism.uncertainty import describe_uncertainty_limits, estimate_uncertainty
from restudy.audit.outputs.output_estimation import OutputEstimator, list_statistic_keys
from restudy.audit.outputs.output_plan import OutputPlan
from restudy.audit.outputs.tracing import OutputTracer
from restudy.audit.plan import AuditPlan
from restudy.audit.protocol.perturbation import run_perturbation_test
from restudy.engine.budget import Effort
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.scheduling.jobs import JobGenerator, join_generators
from restudy.results import Audit, Value

type ReportedValues = Mapping[str, Value]
"""What the steps of the published protocol report on its first seed, by address."""

_NO_SCORE_OMISSION = "The perturbation test did not run: it needs a scored partition."


@dataclass(frozen=True)
class AnalysisAuditor:
    """Audits an analysis whose data are loaded, and whose rerun has `seed_count` seeds."""

    study_data: StudyData
    cohort_auditor: CohortAuditor
    seed_count: int
    effort: Effort

    def audit_analysis(
        self, plan: AuditPlan, rerun_jobs: JobGenerator[ReportedValues]
    ) -> JobGenerator[tuple[AuditPlan, Audit | None]]:
        """Return `plan` with its leaks, and the audit; None if there is nothing to audit.

        `rerun_jobs` runs in the same batches as the first variants, with which it shares fits.
        """
        plan = plan.detect_leaks(self.study_data, self.cohort_auditor, self.seed_count)
        reported_values, (plan, audit) = yield from join_generators(
            [rerun_jobs, self._audit_scores(plan)]
        )
        estimators = self._list_output_estimators(plan, reported_values)
        if plan.is_empty and (outputs := _claim_leaky_by_products(estimators)):
            plan, audit = yield from self._audit_scores(replace(plan, outputs=outputs))
            estimators = self._list_output_estimators(plan, reported_values)
        reporting_ids = _collect_step_ids(reported_values)
        failed_ids = [each.node.id for each in plan.outputs if each.node.id not in reporting_ids]
        has_values = plan.scores or estimators or len(failed_ids) < len(plan.outputs)
        if not (has_values or audit.findings):
            return plan, None
        audit.not_examined += (
            f"'{step_id}' reported no value, so only its lineage was examined."
            for step_id in failed_ids
        )
        yield from join_generators([estimator.evaluate_variants() for estimator in estimators])
        if estimators:
            audit.seeds = self._count_seeds(plan)
            if plan.primary_output or not plan.scores:
                first = estimators[0]
                _replace_headline(
                    audit, str(plan.primary_output or f"{first.plan.node.id}.{first.keys[0]}")
                )
        for estimator in estimators:
            estimator.add_values(audit)
        return plan, audit

    def _count_seeds(self, plan: AuditPlan) -> int:
        return min(self.seed_count, plan.analysis.audit.max_seeds)

    def _audit_scores(self, plan: AuditPlan) -> JobGenerator[tuple[AuditPlan, Audit]]:
        if not plan.scores:
            audit = plan.build_findings_only_audit(include_patients=True)
            audit.not_examined.append(_NO_SCORE_OMISSION)
            return plan, audit
        # The perturbation test rarely adds a leak, so the variants do not wait for it.
        perturbation, (audit, estimator) = yield from join_generators(
            [
                run_perturbation_test(plan, self.study_data, self.effort),
                self._estimate_optimism(plan),
            ]
        )
        if perturbation.plan.leaks != plan.leaks:
            audit, estimator = yield from self._estimate_optimism(perturbation.plan)
        if estimator:
            audit.uncertainty |= yield from estimate_uncertainty(estimator.runs, self.study_data)
        for leak in perturbation.plan.leaks:
            if leak not in plan.leaks and not leak.is_repairable:
                _remove_leak_free_scores(audit, leak.partitions)
        audit.notes += describe_uncertainty_limits(audit.uncertainty)
        audit.perturbation_tested = list(perturbation.tested_partitions)
        audit.not_examined += perturbation.not_examined
        return perturbation.plan, audit

    def _estimate_optimism(
        self, plan: AuditPlan
    ) -> JobGenerator[tuple[Audit, OptimismEstimator | None]]:
        if not plan.analysis.audit.price:
            return plan.build_findings_only_audit(include_patients=True), None
        estimator = OptimismEstimator(plan, self.study_data, self._count_seeds(plan), self.effort)
        return (yield from estimator.estimate_optimism()), estimator

    def _list_output_estimators(
        self, plan: AuditPlan, reported_values: ReportedValues
    ) -> list[OutputEstimator]:
        """Return one for each step of `plan.outputs`, and each other that reported statistics."""
        analysis = plan.analysis
        if not analysis.audit.price:
            return []
        tracer = OutputTracer(analysis, self.study_data, self.cohort_auditor, self.seed_count)
        traced_ids = {output.node.id for output in plan.outputs}
        by_products = [
            tracer.trace_step(node)
            for node in filter(tracer.reads_outcome, analysis.steps)
            if node.id not in traced_ids and list_statistic_keys(node, reported_values)
        ]
        # A step that reported nothing may lack a package or a reference file.
        reporting_ids = _collect_step_ids(reported_values)
        feature_names = set(self.study_data.cohorts[analysis.cohort].features)
        estimators = (
            OutputEstimator(
                output,
                list_statistic_keys(output.node, reported_values),
                analysis,
                self._count_seeds(plan),
                self.effort,
                feature_names,
            )
            for output in (*plan.outputs, *by_products)
            if output.node.id in reporting_ids
        )
        return [estimator for estimator in estimators if estimator.keys]


def _collect_step_ids(reported_values: ReportedValues) -> set[str]:
    return {address.partition(".")[0] for address in reported_values}


def _claim_leaky_by_products(estimators: Sequence[OutputEstimator]) -> tuple[OutputPlan, ...]:
    """Return the plans whose statistics leak, with those statistics claimed.

    In an analysis without a score or a description, they are the only results.
    """
    return tuple(
        replace(estimator.plan, claimed_keys=tuple(estimator.keys))
        for estimator in estimators
        if any(map(estimator.plan.get_leaks, estimator.keys))
    )


def _remove_leak_free_scores(audit: Audit, partitions: Collection[str]) -> None:
    """Remove what presupposes that the repaired protocol leaves these partitions without a leak."""
    addresses = [a for a in audit.leak_free if a.partition(".")[0] in partitions]
    for address in addresses:
        for values in (audit.leak_free, audit.price, audit.uncertainty):
            values.pop(address, None)
        for finding in audit.findings:
            finding.shares.pop(address, None)
    if audit.headline in addresses:
        audit.spreads.pop("leak_free", None)
        _remove_headline_shares(audit)


def _remove_headline_shares(audit: Audit) -> None:
    for finding in audit.findings:
        finding.share = finding.share_error = None


def _replace_headline(audit: Audit, address: str) -> None:
    """Make `address` the headline, and remove what described the previous one."""
    audit.headline, audit.spreads = address, {}
    _remove_headline_shares(audit)
