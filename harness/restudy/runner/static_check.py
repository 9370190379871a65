"""Checks a study from its spec alone: the published arithmetic and the protocol's leaks."""

from collections.abc import Mapping
from dataclasses import replace

from restudy.audit.acceptance import apply_acceptances
from restudy.audit.cohort.auditor import CohortAuditor
from restudy.audit.plan import AuditPlan
from restudy.data.download.file_locator import FileLocator
from restudy.engine.dataset.placeholders import build_placeholder_cohorts, limit_fold_counts
from restudy.engine.dataset.study_data import StudyData
from restudy.results import ClaimResult, CohortResult, Provenance, Results
from restudy.runner.analysis_results import build_analysis_result
from restudy.runner.claim_evaluator import add_validity
from restudy.runner.claim_index import ClaimIndex
from restudy.runner.departures import collect_departures
from restudy.runner.fingerprints import fingerprint_references
from restudy.runner.inputs import StudyInputs
from restudy.spec.schema.claims import Claim
from restudy.spec.study import Analysis, Study
from restudy.verdicts.consistency.checks import ConsistencyResult, check_published_values
from restudy.verdicts.reproduction.verdict import build_unchecked_result

NO_DATA_REASON = "`restudy check` reads no data."


def check_study(study: Study, locator: FileLocator) -> Results:
    """Return the results that need no cohort data. `locator` finds only reference files."""
    inputs, claim_index = StudyInputs(study), ClaimIndex(study)
    inputs.load_references(locator)
    plans = {
        name: plan
        for name, analysis in study.analyses.items()
        if not (plan := detect_leaks_without_data(claim_index, analysis)).is_empty
    }
    main_candidates = sorted(plans, key=lambda name: not study.analyses[name].predicts)
    consistency = assess_consistency(inputs)
    results = Results(
        id=study.id,
        paper=study.paper,
        ran=False,
        main=study.main or next(iter(main_candidates), ""),
        cohorts={
            name: CohortResult(stand_in=spec.stand_in) for name, spec in study.cohorts.items()
        },
        claims=[_build_claim_result(claim, claim_index, plans) for claim in study.claims],
        contradictions=consistency.contradictions,
        consistency=consistency.coverage,
        analyses={
            name: build_analysis_result(study, analysis)
            for name, analysis in study.analyses.items()
        },
        audit={
            name: plan.build_findings_only_audit(include_patients=False)
            for name, plan in plans.items()
        },
        departures=collect_departures(study, {}),
        provenance=Provenance(
            spec_sha256=study.sha256,
            cohort_fingerprints={},
            reference_fingerprints=fingerprint_references(inputs),
        ),
    )
    return apply_acceptances(results, study.acceptances)


def detect_leaks_without_data(claim_index: ClaimIndex, analysis: Analysis) -> AuditPlan:
    """Return the audit plan of `analysis`, with the leaks of a dry run on placeholder patients."""
    traced = limit_fold_counts(analysis)
    study_data = StudyData(build_placeholder_cohorts(claim_index.study, traced))
    auditor = CohortAuditor(claim_index.study.cohorts, {})
    plan = claim_index.build_audit_plan(traced).detect_leaks(study_data, auditor, 1)
    return replace(plan, analysis=analysis)


def assess_consistency(inputs: StudyInputs) -> ConsistencyResult:
    """Return the contradictions among the study's published values, and what was examined."""
    return check_published_values(inputs.study, inputs.load_gene_index())


def _build_claim_result(
    claim: Claim, claim_index: ClaimIndex, plans: Mapping[str, AuditPlan]
) -> ClaimResult:
    result = build_unchecked_result(claim, claim.not_checked or NO_DATA_REASON)
    value = claim_index.get_checked_analysis_value(claim.id)
    if value and (plan := plans.get(value.analysis.name)):
        add_validity(result, plan, value.reference, has_data=False)
    return result
