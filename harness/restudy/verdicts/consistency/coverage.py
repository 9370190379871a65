"""Records which claims the consistency checks examined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from restudy.results import ConsistencyCoverage
from restudy.spec.schema.claims import Claim

_NOT_NUMERIC_REASON = "It is not a number."
_APPROXIMATE_REASON = "It is printed as an approximation."
_UNRELATED_REASON = "No other published number constrains it."


@dataclass
class CoverageRecorder:
    """Collects what each check examined, skipped or abandoned. One examination is sufficient."""

    _checked_ids: set[str] = field(default_factory=set)
    _skip_reasons: dict[str, str] = field(default_factory=dict)
    _abandoned_checks: list[str] = field(default_factory=list)

    def mark_checked(self, claims: Iterable[Claim]) -> None:
        """Record that a check compared `claims` with other published values."""
        self._checked_ids.update(claim.id for claim in claims)

    def mark_skipped(self, claims: Iterable[Claim], reason: str) -> None:
        """Record why a check does not apply to `claims`. A claim's first reason is reported."""
        for claim in claims:
            self._skip_reasons.setdefault(claim.id, reason)

    def mark_abandoned(self, claims: Iterable[Claim], description: str) -> None:
        """Record that a check applied to `claims` and stopped at a limit."""
        self.mark_skipped(claims, description)
        if description not in self._abandoned_checks:
            self._abandoned_checks.append(description)

    def build_coverage(self, claims: Sequence[Claim]) -> ConsistencyCoverage:
        """Return the record in which each of `claims` is either checked or has a reason."""
        return ConsistencyCoverage(
            checked=[claim.id for claim in claims if claim.id in self._checked_ids],
            not_checked={
                claim.id: self._skip_reasons.get(claim.id) or _get_default_reason(claim)
                for claim in claims
                if claim.id not in self._checked_ids
            },
            incomplete=self._abandoned_checks,
        )


def _get_default_reason(claim: Claim) -> str:
    if (number := claim.number) is None:
        return _NOT_NUMERIC_REASON
    return _APPROXIMATE_REASON if number.is_approximate else _UNRELATED_REASON
