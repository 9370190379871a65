"""Decides whether a rerun has drifted from its baseline, and renders the comparison."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from restudy.report import markup
from restudy.report.diff import audit_changes
from restudy.report.diff.input_changes import describe_input_changes
from restudy.report.diff.rows import (
    DiffRow,
    compare_analyses,
    compare_audits,
    compare_claims,
    compare_cohorts,
    compare_contradictions,
)
from restudy.report.formatting import format_list
from restudy.report.store import normalize_results
from restudy.results import Results


@dataclass(frozen=True)
class ResultsDiff:
    """The comparison for one study. It passes only with no drift and no `unchecked_reason`."""

    study_id: str
    """The study's id."""
    rows: list[DiffRow] = field(default_factory=list)
    incomparable_reason: str = ""
    """Why the two runs cannot be compared; "" if they can."""
    notes: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    """What could not be compared, although the runs are comparable. Each prevents a pass."""
    has_different_inputs: bool = False
    """Whether a baseline for the rerun's inputs would remove `incomparable_reason`."""
    is_baseline_saved: bool = False

    @property
    def is_comparable(self) -> bool:
        """Whether the runs could be compared."""
        return not self.incomparable_reason

    @property
    def has_drift(self) -> bool:
        """Whether any row has drifted."""
        return any(row.has_drift for row in self.rows)

    @property
    def unchecked_reason(self) -> str:
        """Why an absence of drift would not be a pass, with the remedy; "" if it would be."""
        if self.is_comparable:
            return " ".join(self.omissions)
        return " ".join([self.incomparable_reason, *self.notes])

    @property
    def claims(self) -> dict[str, DiffRow]:
        """The rows of the claims, by id. Empty if the runs are not comparable."""
        return {row.id: row for row in self.rows if row.kind == "claim"}

    def render_markdown(self) -> str:
        """Return a section with the status, the counts by kind, the drifted rows and the notes."""
        compared_counts = Counter(row.kind for row in self.rows if row.has_value or row.has_drift)
        drifted_rows = [row for row in self.rows if row.has_drift]
        drifted_counts = Counter(row.kind for row in drifted_rows)
        totals = [
            [
                "analyses" if kind == "analysis" else f"{kind}s",
                str(count),
                str(drifted_counts[kind]),
            ]
            for kind, count in compared_counts.items()
        ]
        changes = [[row.kind, row.id, row.before, row.after, row.note] for row in drifted_rows]
        section = markup.format_section(
            3,
            f"{self.study_id}: {self._get_status()}",
            self.incomparable_reason,
            markup.format_table(["What", "Compared", "Drifted"], totals),
            markup.format_table(["Kind", "Which", "Before", "After", "Why it is drift"], changes),
            markup.format_bullets([*self.omissions, *self.notes]),
        )
        return section + "\n"

    def _get_status(self) -> str:
        if not self.is_comparable:
            return "baseline saved" if self.is_baseline_saved else "not comparable"
        if self.has_drift:
            return "drift"
        return "incomplete" if self.omissions else "no drift"


def compare_results(baseline: Results, rerun: Results) -> ResultsDiff:
    """Compare `rerun` with `baseline`, on the seeds that both have and at stored precision."""
    if reason := _get_incomparable_reason(baseline, rerun):
        return ResultsDiff(baseline.id, incomparable_reason=reason)
    if reason := describe_input_changes(baseline, rerun):
        return ResultsDiff(baseline.id, incomparable_reason=reason, has_different_inputs=True)
    baseline, rerun = normalize_results(baseline), normalize_results(rerun)
    # Results without `consistency` are from a version that audited fewer values.
    is_same_version = (baseline.consistency is None) == (rerun.consistency is None)
    if not is_same_version and baseline.consistency is None:
        rerun = audit_changes.drop_values_absent_from(rerun, baseline)
    elif not is_same_version:
        baseline = audit_changes.drop_values_absent_from(baseline, rerun)
    rows = [
        *compare_claims(baseline, rerun),
        *compare_contradictions(baseline, rerun),
        *compare_cohorts(baseline, rerun),
        *compare_analyses(baseline, rerun),
    ]
    if _is_audited(baseline) and _is_audited(rerun):
        rows += compare_audits(baseline, rerun)
        rows += audit_changes.compare_uncertainty(baseline, rerun)
    notes = [
        *_describe_absent_values(baseline, rerun, rows),
        *_describe_provenance_changes(baseline, rerun),
    ]
    if is_same_version:
        rows += audit_changes.compare_missing_features(baseline, rerun)
        notes += audit_changes.describe_coverage_changes(baseline, rerun)
    else:
        notes.append("Not compared: the values that an earlier version of restudy did not record.")
    omissions = list(_list_omissions(baseline, rerun, rows))
    return ResultsDiff(baseline.id, rows, notes=notes, omissions=omissions)


def _get_incomparable_reason(baseline: Results, rerun: Results) -> str:
    if baseline.id != rerun.id:
        return f"These are two studies: {baseline.id} and {rerun.id}."
    if baseline.ran != rerun.ran:
        return "One is a check, which reads no data, and the other is a run."
    return ""


def _is_audited(results: Results) -> bool:
    return not results.provenance.has_option("--no-audit")


def _list_omissions(baseline: Results, rerun: Results, rows: list[DiffRow]) -> Iterator[str]:
    if _is_audited(baseline) != _is_audited(rerun):
        yield (
            "Only one run has an audit, so findings are not compared. Rerun "
            f"{'without' if _is_audited(baseline) else 'with'} --no-audit, as the baseline was run."
        )
    if baseline.ran and not any(row.has_value for row in rows if row.kind in ("claim", "score")):
        yield "Neither run has a score or a claim's value. Supply the data, or add a claim."
    if not (baseline.ran or baseline.claims or baseline.audit):
        yield "Neither check has a claim or a predictive analysis, so there is nothing to compare."


def _describe_absent_values(
    baseline: Results, rerun: Results, rows: list[DiffRow]
) -> Iterator[str]:
    if not baseline.ran:
        yield "Both are checks, so only the arithmetic and the protocols' findings are compared."
        return
    shared = {name: old for name, old in baseline.analyses.items() if name in rerun.analyses}
    not_run = [name for name, old in shared.items() if old.not_run and rerun.analyses[name].not_run]
    if not_run:
        yield f"Not compared, because neither run had their data: {format_list(not_run)}."
    claimed = {c.of.partition(".")[0] for c in baseline.claims if c.obtained is not None}
    claimed |= {name for name, audit in baseline.audit.items() if audit.as_published}
    unscored = [name for name, old in shared.items() if not (old.not_run or old.scores)]
    if names := [name for name in unscored if name not in claimed]:
        yield f"Not compared, because they have no score and no claim: {format_list(names)}."
    if row_ids := [row.id for row in rows if not (row.has_value or row.has_drift)]:
        yield f"Not compared, for lack of a value on the shared seeds: {format_list(row_ids)}."


def _describe_provenance_changes(baseline: Results, rerun: Results) -> Iterator[str]:
    old, new = baseline.provenance, rerun.provenance
    if old.seeds != new.seeds:
        yield (
            f"The runs have {old.seeds} and {new.seeds} seeds. Values are compared on the seeds "
            "that both have, and verdicts that depend on the other seeds are not compared."
        )
    if old.effort != new.effort:
        yield f"Effort was {old.effort} and {new.effort}, so values are compared, not verdicts."
    if old.spec_sha256 != new.spec_sha256:
        yield "The study file has changed."
    version_changes = [
        f"{name} {version} to {new.versions[name]}"
        for name, version in old.versions.items()
        if new.versions.get(name, version) != version
    ]
    if version_changes:
        yield f"Versions changed: {', '.join(version_changes)}."
