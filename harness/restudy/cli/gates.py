"""The gates of `--fail-on`. A gate that examined nothing never passes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import typer

from restudy.audit.acceptance import build_acceptance_entry
from restudy.cli.failures import BAD_INPUT, GATE_FAILED, StudyFailures
from restudy.errors import RestudyError, suggest_name
from restudy.report import formatting
from restudy.report.formatting import format_count, format_list
from restudy.report.summary import is_stand_in
from restudy.results import Audit, ClaimResult, ConsistencyCoverage, Results
from restudy.spec.serialization import dump_yaml

_REMEDIES = {"seeds": "Raise --seeds.", "effort": "Use --effort paper."}
"""By each cause of an inconclusive verdict that an option of `run` removes."""


@dataclass(frozen=True, kw_only=True)
class GateResult:
    """The result of one gate on one study."""

    violations: list[str]
    """The name of each finding, claim or contradiction that fails the gate."""
    examined: str
    """What was examined, such as "3 analyses"."""
    omitted_counts: Mapping[str, int]
    """How many items were left out, by a description that follows the number."""
    unevaluable_reason: str = ""
    """Why the absence of violations is not a pass."""
    extra_lines: Sequence[str] = ()
    """Printed after the gate's line."""

    def format_status(self) -> str:
        """Return the end of a sentence whose subject is the gate."""
        omissions = (f"{count:,} {what}" for what, count in self.omitted_counts.items() if count)
        coverage = "; ".join([f"examined {self.examined}", *omissions])
        if self.violations:
            return f"failed: {format_list(dict.fromkeys(self.violations))} ({coverage})."
        if self.unevaluable_reason:
            return f"cannot be evaluated ({coverage}): {self.unevaluable_reason}"
        return f"passed ({coverage})."


def _evaluate_leak_gate(results: Results) -> GateResult:
    names = [name for name in results.analyses if not is_stand_in(results, name)]
    audits = {name: results.audit[name] for name in names if name in results.audit}
    findings = [(name, finding) for name, audit in audits.items() for finding in audit.findings]
    unaccepted = [(name, finding) for name, finding in findings if not finding.accepted]
    skipped_count = sum(bool(results.analyses[name].not_run) for name in audits)
    examined = format_count(len(audits) - skipped_count, "analysis", "analyses")
    if accepted_count := len(findings) - len(unaccepted):
        examined += f", with {format_count(accepted_count, 'accepted finding')}"
    reason = _describe_skipped_analyses(results)
    if not (reason or audits):
        reason = "no analysis gave a value that relates features to the outcome."
        if results.analyses and not names:
            reason = "every analysis is a stand-in, which says nothing about the paper's own data."
    lines = [f"In `accept`: {message}" for message in results.unmatched_acceptances]
    lines += [
        f"In {name}, these values do not hold for new patients, and give a finding once a claim "
        f"reads them: {format_list(addresses)}."
        for name, audit in audits.items()
        if (addresses := _list_leaky_by_products(audit))
    ]
    if unaccepted:
        entries = [build_acceptance_entry(n, f, audits[n].findings) for n, f in unaccepted]
        lines.append("To accept a finding, paste its entry into the spec and write the reason:")
        lines += dump_yaml({"accept": entries}).splitlines()
    return GateResult(
        violations=[f"{formatting.format_finding_name(f)} in {name}" for name, f in unaccepted],
        examined=examined if results.ran else f"{examined}, without the data",
        omitted_counts={
            "on the protocol alone": skipped_count,
            "not audited": len(names) - len(audits),
            "skipped as stand-in": len(results.analyses) - len(names),
            "with a check that was not made": sum(bool(a.not_examined) for a in audits.values()),
        },
        unevaluable_reason=reason,
        extra_lines=lines,
    )


def _list_leaky_by_products(audit: Audit) -> list[str]:
    """Return the addresses that have an optimism but no finding, because no claim reads them."""
    reported_parts = {part for finding in audit.findings for part in finding.parts}
    return [address for address in audit.price if address.partition(".")[0] not in reported_parts]


def _evaluate_differs_gate(results: Results) -> GateResult:
    rerun = [claim for claim in results.claims if claim.verdict != "not_checked"]
    # With any other cause, a miss passes the gate whatever the options.
    decisive = [claim for claim in rerun if _REMEDIES.keys() >= set(claim.inconclusive_causes)]
    undecided = [claim for claim in decisive if claim.verdict == "inconclusive"]
    reason = _describe_undecided_claims(undecided) or _describe_skipped_analyses(results)
    if not (reason or decisive):
        reason = "no claim could have differed. Add one that a rerun computes without a caveat."
    inconclusive_count = sum(claim.verdict == "inconclusive" for claim in rerun)
    examined_count = len(decisive) - len(undecided)
    return GateResult(
        violations=[claim.id for claim in rerun if claim.verdict == "differs"],
        examined=f"{examined_count:,} of {format_count(len(results.claims), 'claim')}",
        omitted_counts={
            "inconclusive": inconclusive_count,
            "matched but could not have differed": len(rerun) - inconclusive_count - examined_count,
            "not checked": len(results.claims) - len(rerun),
        },
        unevaluable_reason=reason,
    )


def _describe_undecided_claims(claims: Sequence[ClaimResult]) -> str:
    if not claims:
        return ""
    causes = {cause for claim in claims for cause in claim.inconclusive_causes}
    problems = {"seeds": "too few seeds", "effort": "too little effort"}
    problem = formatting.join_with_and(text for cause, text in problems.items() if cause in causes)
    return formatting.join_sentences(
        f"the run has {problem} to judge {format_list(claim.id for claim in claims)}",
        *(remedy for cause, remedy in _REMEDIES.items() if cause in causes),
    )


def _evaluate_contradiction_gate(results: Results) -> GateResult:
    coverage = results.consistency or ConsistencyCoverage()
    reason = formatting.join_sentences(*coverage.incomplete)
    if not (reason or coverage.checked):
        reason = "no consistency check applies to any claim."
    return GateResult(
        violations=[
            formatting.format_contradiction_title(contradiction)
            for contradiction in results.contradictions
            if contradiction.severity != "note"
        ],
        examined=f"{len(coverage.checked):,} of {format_count(len(results.claims), 'claim')}",
        omitted_counts={
            "not checked": len(coverage.not_checked),
            "of the checks abandoned": len(coverage.incomplete),
        },
        unevaluable_reason=reason,
    )


def _describe_skipped_analyses(results: Results) -> str:
    names = [
        name
        for name, analysis in results.analyses.items()
        if analysis.not_run and not is_stand_in(results, name)
    ]
    return f"the data for {format_list(names)} are unavailable." if names else ""


_GATES: dict[str, Callable[[Results], GateResult]] = {
    "leak": _evaluate_leak_gate,
    "differs": _evaluate_differs_gate,
    "contradiction": _evaluate_contradiction_gate,
}


def parse_gates(
    option_values: Iterable[str], *, runs_analyses: bool = True, runs_audit: bool = True
) -> list[str]:
    """Return the distinct gate names in the comma-separated `option_values`.

    Raise RestudyError for a gate that is unknown, or that this command could not evaluate.
    """
    names = list(dict.fromkeys(n.strip() for value in option_values for n in value.split(",")))
    for name in names:
        if name not in _GATES:
            raise RestudyError(f"--fail-on has no gate '{name}'. {suggest_name(name, _GATES)}")
    if "leak" in names and not runs_audit:
        raise RestudyError("--fail-on leak needs the audit. Remove --no-audit, or that gate.")
    if "differs" in names and not runs_analyses:
        raise RestudyError("--fail-on differs needs a rerun. Use `restudy run` for that gate.")
    return names


def enforce_gates(
    gate_names: Sequence[str], study_results: Iterable[Results], failures: StudyFailures
) -> None:
    """Print a line per study and gate on standard error, and exit unless everything passed.

    The status of a study's error takes precedence, then a failed gate, then an unevaluable one.
    """
    gate_results = []
    for results in study_results:
        for name in gate_names:
            gate_results.append(gate_result := _GATES[name](results))
            line = f"{results.id}: the gate '{name}' {gate_result.format_status()}"
            for text in (line, *gate_result.extra_lines):
                typer.echo(formatting.replace_unprintable(text), err=True)
    failures.exit_on_failure()
    if any(gate_result.violations for gate_result in gate_results):
        raise typer.Exit(GATE_FAILED)
    if any(gate_result.unevaluable_reason for gate_result in gate_results):
        raise typer.Exit(BAD_INPUT)
