"""Applies a spec's `accept` entries to the findings of a run or a check."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from restudy.results import Finding, Results
from restudy.spec.study import Acceptance


def apply_acceptances(results: Results, acceptances: Iterable[Acceptance]) -> Results:
    """Return `results` with `Finding.accepted` and `unmatched_acceptances` set.

    An entry accepts one finding in each analysis that it names; if it matches several, it accepts
    none. One that matches nothing is reported only if that analysis was audited on its data,
    because a finding in the data cannot appear otherwise.
    """
    audits, unmatched = dict(results.audit), []
    for acceptance in acceptances:
        for name in filter(audits.__contains__, acceptance.analysis):
            findings = audits[name].findings
            matches = [finding for finding in findings if _is_match(acceptance, finding)]
            subject = f"The entry for {acceptance.finding} at {acceptance.step} in {name}"
            if len(matches) == 1:
                accepted = matches[0].model_copy(update={"accepted": acceptance.reason})
                findings = [accepted if finding is matches[0] else finding for finding in findings]
                audits[name] = audits[name].model_copy(update={"findings": findings})
            elif matches:
                unmatched.append(
                    f"{subject} matches {len(matches)} findings, and so accepts none. "
                    "Add the `message` of one."
                )
            elif results.ran and not results.analyses[name].not_run:
                hint = _suggest_finding(acceptance, findings)
                unmatched.append(f"{subject} matches no finding. {hint}")
    return results.model_copy(update={"audit": audits, "unmatched_acceptances": unmatched})


def build_acceptance_entry(
    analysis_name: str, finding: Finding, findings: Sequence[Finding]
) -> dict[str, str]:
    """Return the `accept` entry that names only `finding` among the analysis's `findings`.

    Its reason is empty, so a spec with it loads only once the user has written one.
    """
    entry = {"finding": finding.kind, "step": finding.step, "analysis": analysis_name}
    if sum((other.kind, other.step) == (finding.kind, finding.step) for other in findings) > 1:
        entry["message"] = finding.message
    return entry | {"reason": ""}


def _is_match(acceptance: Acceptance, finding: Finding) -> bool:
    has_same_name = (finding.kind, finding.step) == (acceptance.finding, acceptance.step)
    return has_same_name and acceptance.message in finding.message


def _suggest_finding(acceptance: Acceptance, findings: Sequence[Finding]) -> str:
    if not findings:
        return "That analysis has none: remove the entry."
    expected = f"{acceptance.finding} {acceptance.step}"
    nearest = max(
        findings, key=lambda f: SequenceMatcher(None, expected, f"{f.kind} {f.step}").ratio()
    )
    return f"The nearest is {nearest.kind} at {nearest.step}: {nearest.message}"
