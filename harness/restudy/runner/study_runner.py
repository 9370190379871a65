"""Runs one study: reruns its analyses, evaluates its claims and audits it for leakage."""

import platform
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version

from restudy.audit.acceptance import apply_acceptances
from restudy.audit.analysis_auditor import AnalysisAuditor, ReportedValues
from restudy.audit.cohort.auditor import CohortAuditor
from restudy.audit.cohort.duplicates import suggest_patient_columns
from restudy.audit.leaks import build_finding
from restudy.audit.plan import AuditPlan
from restudy.audit.protocol.leak_free_spec import build_leak_free_spec
from restudy.cache.directory import FITS_SUBDIRECTORY, get_cache_directory
from restudy.cache.pruning import get_size_limit, prune_cache
from restudy.data.download.file_locator import FileLocator
from restudy.engine.budget import Effort
from restudy.engine.dataset.study_data import StudyData
from restudy.engine.scheduling.jobs import JobGenerator, run_jobs
from restudy.engine.scheduling.workers import WorkerPool, get_thread_cache
from restudy.errors import SpecError
from restudy.results import AnalysisResult, Audit, CohortResult, Finding, Provenance, Results
from restudy.runner.analysis_results import add_rerun_results, build_analysis_result
from restudy.runner.claim_evaluator import ClaimEvaluator
from restudy.runner.claim_index import ClaimIndex
from restudy.runner.column_checks import check_step_columns
from restudy.runner.departures import collect_departures
from restudy.runner.fingerprints import fingerprint_cohorts, fingerprint_references
from restudy.runner.inputs import StudyInputs
from restudy.runner.rerun import Rerun, get_seed_count
from restudy.runner.static_check import (
    assess_consistency,
    detect_leaks_without_data,
)
from restudy.spec.addresses import resolve_analysis_value
from restudy.spec.study import Analysis, AnalysisVariant, Study
from restudy.steps.protocol import reads_samples, walk_nodes

RECORDED_LIBRARIES = (
    "restudy", "numpy", "scipy", "pandas", "scikit-learn", "numba", "pydeseq2", "optuna", "shap",
    "gseapy",
)  # fmt: skip


@dataclass(frozen=True)
class RunSettings:
    """The options of `restudy run`, under the same names."""

    seeds: int | None = None
    """The number of seeds; None for the study's."""
    effort: Effort = "default"
    audit: bool = True
    jobs: int = 1
    scheduler: str = ""
    """The address of a Dask scheduler; empty for local workers."""
    allow_missing: bool = False
    progress: Callable[[int, int], None] = lambda completed_count, total_count: None
    """Receives the job counts of the current round."""


def run_study(study: Study, locator: FileLocator, settings: RunSettings) -> Results:
    """Load the study's inputs through `locator`, and run it."""
    inputs = StudyInputs(study)
    if not settings.allow_missing:
        inputs.check_required_packages()
    inputs.load_cohorts(locator, settings.allow_missing)
    _load_censored_samples(inputs, locator)
    inputs.load_references(locator)
    return run_loaded_study(inputs, settings)


def _load_censored_samples(inputs: StudyInputs, locator: FileLocator) -> None:
    """Extend each loaded cohort that some step reads together with its censored samples."""
    from restudy.data.cohorts.censored_samples import add_censored_samples

    names = {
        name
        for published in inputs.study.analyses.values()
        for analysis in (published, *(variant.analysis for variant in published.variants))
        if any(node.tags.reads_censored_rows for node in walk_nodes(analysis.steps))
        for name in analysis.cohorts
    }
    for name in sorted(names & inputs.cohorts.keys()):
        inputs.cohorts[name] = add_censored_samples(
            inputs.cohorts[name], inputs.study.all_cohorts, locator
        )


def run_loaded_study(inputs: StudyInputs, settings: RunSettings) -> Results:
    """Run a study whose inputs are already in memory."""
    get_size_limit()  # An invalid limit fails now, and not after the run.
    check_step_columns(inputs)
    run = _StudyRun(inputs, settings)
    if settings.audit:
        run.detect_duplicates()
    study_data = inputs.build_study_data(run.auditor.duplicate_groups)
    for analysis in inputs.study.analyses.values():
        run.plan_analysis(analysis, study_data)
    run.execute_jobs(study_data)
    return apply_acceptances(run.build_results(), inputs.study.acceptances)


class _StudyRun:
    """The state that the stages of `run_loaded_study` share. Mappings are by analysis name."""

    def __init__(self, inputs: StudyInputs, settings: RunSettings) -> None:
        self.inputs, self.settings, self.study = inputs, settings, inputs.study
        self.seed_count = settings.seeds or self.study.seeds
        self.claim_index = ClaimIndex(self.study)
        self.fits_directory = get_cache_directory() / FITS_SUBDIRECTORY
        self.auditor = CohortAuditor(
            self.study.cohorts,
            {**inputs.sample_metadata, **inputs.cohorts},
            get_thread_cache(self.fits_directory),
        )
        self.job_generators: list[JobGenerator[object]] = []
        self.reruns: dict[str, Rerun] = {}
        self.variant_reruns: dict[str, list[tuple[AnalysisVariant, Rerun]]] = {}
        self.audit_plans: dict[str, AuditPlan] = {}
        self.audits: dict[str, Audit] = {}

    def detect_duplicates(self) -> None:
        """Compare the samples of each analysis's cohorts, and of each cohort that none uses."""
        groups = [analysis.cohorts for analysis in self.study.analyses.values()]
        analysed = {name for group in groups for name in group}
        groups += [(name,) for name in self.study.cohorts if name not in analysed]
        for cohort_names in dict.fromkeys(groups):
            self.auditor.detect_duplicates(cohort_names)

    def plan_analysis(self, analysis: Analysis, study_data: StudyData) -> None:
        """Queue the rerun of `analysis`, its variants and its audit."""
        name = analysis.name
        if self.inputs.get_skip_reason(analysis):
            if self.settings.audit:
                self._add_plan(detect_leaks_without_data(self.claim_index, analysis))
            return
        plan = self.claim_index.build_audit_plan(analysis)
        claimed_values = self.claim_index.get_analysis_values(analysis)
        rerun = Rerun(analysis, claimed_values, self.settings.effort, self.inputs)
        self.reruns[name] = rerun
        jobs = rerun.generate_jobs(study_data, self.seed_count, plan.partitions)
        self.job_generators.append(
            self._audit_rerun(plan, jobs, study_data) if self.settings.audit else jobs
        )
        self.variant_reruns[name] = self._build_variant_reruns(rerun)
        for _, variant_rerun in self.variant_reruns[name]:
            self.job_generators.append(variant_rerun.generate_jobs(study_data, self.seed_count, ()))

    def execute_jobs(self, study_data: StudyData) -> None:
        """Run every queued job on one pool of workers, and then prune the cache."""
        settings = self.settings
        pool = WorkerPool(
            study_data, self.fits_directory, settings.jobs, settings.scheduler, settings.progress
        )
        try:
            run_jobs(self.job_generators, pool)
        finally:
            prune_cache(get_cache_directory())

    def build_results(self) -> Results:
        """Evaluate the claims against the finished jobs, and assemble the results."""
        study = self.study
        plans = {name: self.audit_plans[name] for name in study.analyses if name in self.audits}
        evaluator = ClaimEvaluator(
            self.inputs, self.claim_index, self.reruns, self.variant_reruns, plans
        )
        consistency = assess_consistency(self.inputs)
        return Results(
            id=study.id,
            paper=study.paper,
            main=study.main or self._choose_main_analysis(),
            cohorts={name: self._summarize_cohort(name) for name in _list_reported_cohorts(study)},
            cohort_findings=self._build_cohort_findings() if self.settings.audit else [],
            claims=[evaluator.evaluate_claim(claim) for claim in study.claims],
            contradictions=consistency.contradictions,
            consistency=consistency.coverage,
            analyses={name: self._summarize_analysis(name) for name in study.analyses},
            audit={name: self.audits[name] for name in plans},
            departures=collect_departures(study, self.reruns),
            leak_free_spec=build_leak_free_spec(
                study, list(plans.values()), self.auditor.duplicate_groups
            ),
            provenance=self._build_provenance(),
        )

    def _build_variant_reruns(self, rerun: Rerun) -> list[tuple[AnalysisVariant, Rerun]]:
        """Return the variants that can run and could change a verdict."""
        addresses = [
            str(value.reference)
            for value in rerun.claimed_values
            if value in self.claim_index.checked_values.values()
        ]
        variant_reruns = []
        for variant in rerun.analysis.variants:
            values = []
            for address in addresses:
                with suppress(SpecError):  # The variant may lack the step or the partition.
                    values.append(resolve_analysis_value(self.study, variant.analysis, address))
            if values and not self.inputs.get_skip_reason(variant.analysis):
                variant_rerun = Rerun(
                    variant.analysis, values, rerun.effort, self.inputs, is_variant=True
                )
                variant_reruns.append((variant, variant_rerun))
        return variant_reruns

    def _add_plan(self, plan: AuditPlan) -> None:
        """Record a plan whose data are unavailable."""
        if not plan.is_empty:
            self.audit_plans[plan.analysis.name] = plan
            self.audits[plan.analysis.name] = plan.build_findings_only_audit(include_patients=False)

    def _audit_rerun(
        self, plan: AuditPlan, rerun_jobs: JobGenerator[ReportedValues], study_data: StudyData
    ) -> JobGenerator[None]:
        name, effort = plan.analysis.name, self.settings.effort
        seed_count = get_seed_count(plan.analysis, self.seed_count, effort)
        auditor = AnalysisAuditor(study_data, self.auditor, seed_count, effort)
        plan, audit = yield from auditor.audit_analysis(plan, rerun_jobs)
        if audit:
            self.audit_plans[name], self.audits[name] = plan, audit

    def _choose_main_analysis(self) -> str:
        """Prefer an analysis that has scores, and then one with an optimism estimate."""
        with_scores = [name for name, rerun in self.reruns.items() if rerun.analysis.predicts]
        estimated = [
            name for name in self.reruns if name in self.audits and self.audits[name].seeds
        ]
        candidates = [
            *(name for name in with_scores if name in estimated),
            *with_scores,
            *estimated,
        ]
        return candidates[0] if candidates else ""

    def _summarize_cohort(self, name: str) -> CohortResult:
        result = self.inputs.summarize_cohort(name)
        if self.settings.audit and name in self.inputs.sample_metadata:
            result.notes += suggest_patient_columns(self.inputs.sample_metadata[name])
        return result

    def _build_cohort_findings(self) -> list[Finding]:
        leaks = list(self.auditor.duplicate_leaks.values())
        for name in self.inputs.sample_metadata:
            leaks += [
                replace(leak, partitions=(name,)) for leak in self.auditor.get_cohort_leaks(name)
            ]
        return [build_finding(leak, None, include_patients=True) for leak in leaks]

    def _summarize_analysis(self, name: str) -> AnalysisResult:
        analysis = self.study.analyses[name]
        result = build_analysis_result(self.study, analysis)
        result.not_run = self.inputs.get_skip_reason(analysis)
        if name in self.reruns:
            add_rerun_results(result, self.reruns[name])
        return result

    def _build_provenance(self) -> Provenance:
        inputs, settings = self.inputs, self.settings
        return Provenance(
            command=_format_command(self.study, settings),
            seeds=self.seed_count,
            effort=settings.effort,
            spec_sha256=self.study.sha256,
            versions=_get_library_versions(),
            references=[reference.record for reference in inputs.references.values()],
            cohort_fingerprints=fingerprint_cohorts(inputs, self.claim_index, settings.audit),
            reference_fingerprints=fingerprint_references(inputs),
        )


def _list_reported_cohorts(study: Study) -> list[str]:
    """Return every cohort except the simulations of which no analysis reads a sample."""
    analyses = [analysis for analysis in study.analyses.values() if reads_samples(analysis.steps)]
    analysed = {name for analysis in analyses for name in analysis.cohorts}
    return [name for name, spec in study.cohorts.items() if name in analysed or not spec.simulate]


def _format_command(study: Study, settings: RunSettings) -> str:
    """Include only the options that change results, so that results.json is machine-independent."""
    words = [
        f"restudy run {shlex.quote(study.file_name or study.id)}",
        f"--seeds {settings.seeds}" if settings.seeds else "",
        "--effort paper" if settings.effort == "paper" else "",
        "" if settings.audit else "--no-audit",
        "--allow-missing" if settings.allow_missing else "",
    ]
    return " ".join(filter(None, words))


def _get_library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in RECORDED_LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
