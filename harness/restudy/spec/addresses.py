"""Resolves a claim's address to the cohort fact or the analysis value that it names."""

from dataclasses import dataclass

from restudy.core.reference import ResultReference
from restudy.errors import SpecError, suggest_name
from restudy.spec.study import Analysis, Study
from restudy.steps.protocol import Protocol, walk_nodes

COHORTS = "cohorts"
COHORT_FACTS = (
    "samples", "patients", "features", "prevalence", "outcome", "count", "share", "median", "mean",
    "sd",
)  # fmt: skip


@dataclass(frozen=True)
class CohortFact:
    """`cohorts.COHORT[.SUBGROUP].FACT[.DETAIL]`: a count or summary of a cohort's samples."""

    cohort: str
    subgroup: str
    fact: str
    detail: str
    """The column, and its value where the fact needs one."""


@dataclass(frozen=True)
class AnalysisValue:
    """`ANALYSIS.REFERENCE`: a score of an analysis, or a value that one of its steps reports."""

    analysis: Analysis
    reference: ResultReference

    @property
    def lineage(self) -> Protocol:
        """The steps that the value depends on."""
        return self.reference.get_lineage(self.analysis.steps)


def resolve_address(study: Study, address: str) -> CohortFact | AnalysisValue:
    """Return what `address` names in `study`. Raise SpecError if it names nothing."""
    prefix, _, remainder = address.partition(".")
    if prefix == COHORTS:
        return _resolve_cohort_fact(study, remainder)
    if prefix not in study.analyses:
        raise SpecError(f"unknown analysis '{prefix}'. {suggest_name(prefix, study.analyses)}")
    return resolve_analysis_value(study, study.analyses[prefix], remainder)


def resolve_analysis_value(study: Study, analysis: Analysis, address: str) -> AnalysisValue:
    """Return what `address`, which omits the analysis's name, names in `analysis`."""
    prefix, _, key = address.partition(".")
    if prefix in analysis.partitions:
        score = ResultReference.parse_score(address)
        cohort = study.all_cohorts[prefix if prefix in analysis.external else analysis.cohort]
        if score.subgroup and score.subgroup not in cohort.subgroups:
            hint = suggest_name(score.subgroup, cohort.subgroups)
            raise SpecError(f"unknown subgroup '{score.subgroup}'. {hint}")
        return AnalysisValue(analysis, score)
    step_ids = [node.id for node in walk_nodes(analysis.steps)]
    if prefix not in step_ids:
        hint = suggest_name(prefix, [*analysis.partitions, *step_ids])
        raise SpecError(f"'{analysis.name}' has no scored partition and no step '{prefix}'. {hint}")
    if not key:
        raise SpecError(f"name a value that the step reports, such as '{prefix}.count'.")
    return AnalysisValue(analysis, ResultReference.parse_step_output(address))


def _resolve_cohort_fact(study: Study, address: str) -> CohortFact:
    cohort_name, _, remainder = address.partition(".")
    if cohort_name not in study.cohorts:
        hint = suggest_name(cohort_name, study.cohorts)
        raise SpecError(f"unknown cohort '{cohort_name}'. {hint}")
    subgroups = study.cohorts[cohort_name].subgroups
    subgroup, _, fact_address = remainder.partition(".")
    if subgroup not in subgroups:
        subgroup, fact_address = "", remainder
    fact, _, detail = fact_address.partition(".")
    if fact not in COHORT_FACTS:
        hint = suggest_name(fact, [*COHORT_FACTS, *subgroups])
        raise SpecError(f"the cohort '{cohort_name}' has no fact and no subgroup '{fact}'. {hint}")
    return CohortFact(cohort_name, subgroup, fact, detail)
