"""Resolves each claim of a study to the value that it is compared with."""

from contextlib import suppress

from restudy.audit.plan import AuditPlan
from restudy.errors import SpecError
from restudy.spec.addresses import (
    AnalysisValue,
    CohortFact,
    resolve_address,
    resolve_analysis_value,
)
from restudy.spec.schema.claims import Claim
from restudy.spec.study import Analysis, Study

type ClaimedValue = CohortFact | AnalysisValue


class ClaimIndex:
    """The resolved addresses of a study's claims, by claim id."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.checked_values: dict[str, ClaimedValue] = {
            claim.id: resolve_address(study, claim.of)
            for claim in study.claims
            if claim.of and not claim.not_checked
        }
        """The value that gives each claim its verdict."""
        self.stand_in_values: dict[str, ClaimedValue] = {
            claim.id: value for claim in study.claims if (value := self._resolve_stand_in(claim))
        }
        """The value that is only shown beside a claim."""

    def _resolve_stand_in(self, claim: Claim) -> ClaimedValue | None:
        if claim.stand_in:
            return resolve_address(self.study, claim.stand_in)
        analysis_name, _, address = claim.of.partition(".")
        for analysis in self.study.analyses.values():
            if analysis_name in analysis.stand_in_for:
                with suppress(SpecError):  # A stand-in need not have every step or partition.
                    return resolve_analysis_value(self.study, analysis, address)
        return None

    def _list_values(self) -> list[ClaimedValue]:
        return [*self.checked_values.values(), *self.stand_in_values.values()]

    def get_analysis_values(self, analysis: Analysis) -> list[AnalysisValue]:
        """Return the claimed values of `analysis`, checked ones before stand-ins."""
        return [
            value
            for value in self._list_values()
            if isinstance(value, AnalysisValue) and value.analysis.name == analysis.name
        ]

    def get_cohort_facts(self, cohort_name: str) -> list[CohortFact]:
        """Return the claimed facts of a cohort, checked ones before stand-ins."""
        return [
            value
            for value in self._list_values()
            if isinstance(value, CohortFact) and value.cohort == cohort_name
        ]

    def get_checked_analysis_value(self, claim_id: str) -> AnalysisValue | None:
        """Return the claim's checked value if that is a score or a step's output."""
        value = self.checked_values.get(claim_id)
        return value if isinstance(value, AnalysisValue) else None

    def build_audit_plan(self, analysis: Analysis) -> AuditPlan:
        """Return the plan that audits `analysis` with its claimed values, with no leaks yet."""
        values = self.get_analysis_values(analysis)
        return AuditPlan.from_analysis(analysis, [value.reference for value in values])
