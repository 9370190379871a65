"""Builds and audits studies on cohorts in memory, without reading any file."""

import json
from dataclasses import replace

from restudy.audit.cohort.auditor import CohortAuditor
from restudy.cache.keys import compute_key
from restudy.runner.claim_index import ClaimIndex
from restudy.runner.inputs import StudyInputs
from restudy.runner.study_runner import RunSettings, run_loaded_study
from restudy.spec.loader import parse_study

PLACEHOLDER_COHORT_SPEC = {
    "table": {"features": "features.csv", "samples": "samples.csv"},
    "outcome": {"column": "outcome", "positive": "class1"},
}


def build_study(steps, cohorts, claimed_scores=(), **cohort_settings):
    """Return a study of one analysis, `main`. All `cohorts` after the first are external."""
    training_name, *external_names = names = [cohort.metadata.name for cohort in cohorts]
    spec = {
        "id": "planted",
        "paper": {"title": "Planted"},
        "cohorts": dict.fromkeys(names, PLACEHOLDER_COHORT_SPEC | cohort_settings),
        "analyses": {"main": {"cohort": training_name, "external": external_names, "steps": steps}},
        "claims": [
            {"id": f"claim-{index}", "of": f"main.{score}", "published": "0.9", "source": "Table 1"}
            for index, score in enumerate(claimed_scores)
        ],
    }
    return parse_study(json.dumps(spec))


def build_inputs(study, cohorts):
    """Return the inputs of `study`, with each cohort's cache key computed from its content."""
    cohorts_by_name = {
        cohort.metadata.name: replace(
            cohort, key=compute_key(cohort.values, cohort.features, cohort.scale)
        )
        for cohort in cohorts
    }
    metadata_by_name = {name: cohort.metadata for name, cohort in cohorts_by_name.items()}
    return StudyInputs(study, metadata_by_name, cohorts_by_name)


def detect_study_leaks(study, cohorts, seed_count=1):
    """Return the AuditPlan of `main` with its leaks, and the StudyData. Nothing is fitted."""
    inputs = build_inputs(study, cohorts)
    auditor = CohortAuditor(study.cohorts, inputs.cohorts)
    auditor.detect_duplicates(list(inputs.cohorts))
    study_data = inputs.build_study_data(auditor.duplicate_groups)
    plan = ClaimIndex(study).build_audit_plan(study.analyses["main"])
    return plan.detect_leaks(study_data, auditor, seed_count), study_data


def run_in_memory(study, cohorts, seeds):
    """Rerun and audit `study` on `seeds` seeds, and return its Results."""
    return run_loaded_study(build_inputs(study, cohorts), RunSettings(seeds=seeds))
