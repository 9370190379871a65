"""Compares two runs item by item. No message, reason or note is compared: wording is no drift.

Throughout, `old` is from the baseline and `new` from the rerun.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from restudy.report import formatting
from restudy.report.diff.input_changes import find_cohort_changes
from restudy.report.metric_lookup import get_drift_tolerance, get_score_metric
from restudy.report.summary import get_variant_scores, get_variant_spreads
from restudy.results import AnalysisResult, Audit, ClaimResult, Finding, Results, Spread, Value
from restudy.verdicts.reproduction.tolerance import LIST_TOLERANCE

MIN_LIST_OVERLAP = 1 - LIST_TOLERANCE
RELATIVE_ROUNDING_ERROR = 1e-9
SEED_DEPENDENT_VARIANTS = ("shuffled_same_size", "random_features")
"""Whether these run depends on the size of the selections, which other seeds may change."""

type _SeedValues = list[float | None]
"""One value per seed; None where it is undefined."""


@dataclass(frozen=True)
class DiffRow:
    """One compared item, with its formatted value in the baseline and in the rerun."""

    kind: Literal["claim", "contradiction", "finding", "score", "cohort", "analysis"]
    id: str
    before: str
    after: str
    has_drift: bool
    note: str = ""
    """Why it is drift, and on which seeds it was compared if not on all."""
    has_value: bool = True
    """False if neither run has a value for it on the seeds that both have."""


def compare_claims(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Yield a row for each claim of either run."""
    old_claims, new_claims = ({c.id: c for c in results.claims} for results in (baseline, rerun))
    is_same_effort = baseline.provenance.effort == rerun.provenance.effort
    is_same_seed_count = baseline.provenance.seeds == rerun.provenance.seeds
    for claim_id, claim in (old_claims | new_claims).items():
        if claim_id in old_claims and claim_id in new_claims:
            old = old_claims[claim_id]
            depends_on_seed = bool(old.statistic)
            has_same_settings = is_same_effort and (is_same_seed_count or not depends_on_seed)
            yield _compare_claim(old, claim, has_same_settings)
            continue
        text = _format_claim(claim, claim.obtained)
        if claim_id in old_claims:
            yield DiffRow("claim", claim_id, text, "absent", has_drift=True, note="removed")
        else:
            yield DiffRow("claim", claim_id, "absent", text, has_drift=True, note="added")


def compare_contradictions(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Yield a row for each contradiction, identified by its severity, check and values."""
    old, new = (
        [f"{c.severity} {c.check}: {', '.join(c.published)}" for c in results.contradictions]
        for results in (baseline, rerun)
    )
    return _compare_occurrences("contradiction", old, new)


def compare_cohorts(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Yield a row for the size and content of each cohort that either run loaded."""
    old_sizes, new_sizes = (
        {name: f"{c.samples} x {c.features}" for name, c in results.cohorts.items() if c.samples}
        for results in (baseline, rerun)
    )
    content_changes = find_cohort_changes(baseline, rerun)
    for name in old_sizes | new_sizes:
        before, after = old_sizes.get(name, "absent"), new_sizes.get(name, "absent")
        reason = "" if before == after else "samples or features changed"
        if name in content_changes:
            reason = f"its content changed: {content_changes[name]}"
        yield DiffRow("cohort", name, before, after, has_drift=bool(reason), note=reason)


def compare_analyses(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Compare whether each analysis ran, and all its scores, whether or not a claim reads them."""
    for name in baseline.analyses | rerun.analyses:
        old, new = baseline.analyses.get(name), rerun.analyses.get(name)
        before, after = _get_run_state(old), _get_run_state(new)
        if before != after:
            reason = "only one run has its results"
            yield DiffRow("analysis", name, before, after, has_drift=True, note=reason)
        elif old and new:
            for address in old.scores | new.scores:
                old_values, new_values = (_get_score_values(run, address) for run in (old, new))
                yield compare_score(f"{name}: {address}", address, old_values, new_values)


def compare_audits(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Yield a row for each finding, identified by its kind and step, and each audited score."""
    yield from _compare_findings(baseline.cohort_findings, rerun.cohort_findings)
    for name in baseline.audit | rerun.audit:
        old, new = baseline.audit.get(name, Audit()), rerun.audit.get(name, Audit())
        yield from _compare_findings(
            _list_comparable_findings(name, baseline, rerun),
            _list_comparable_findings(name, rerun, baseline),
            prefix=f"{name}: ",
        )
        if old.headline and new.headline and old.headline != new.headline:
            reason = "the primary metric changed"
            yield DiffRow("score", name, old.headline, new.headline, has_drift=True, note=reason)
        else:
            yield from _compare_variant_scores(name, old, new)


def _compare_claim(old: ClaimResult, new: ClaimResult, has_same_settings: bool) -> DiffRow:
    """Compare the values, and also the verdicts if the settings and seeds are the same."""
    old_values, new_values = (_get_seed_values(c.spread, c.obtained) for c in (old, new))
    is_same_seed_count = len(old_values) == len(new_values)
    before, after, seed_note = old.obtained, new.obtained, ""
    if not is_same_seed_count:
        before, after = _average_shared_seeds(old_values, new_values)
        seed_count = min(len(old_values), len(new_values))
        seed_note = f"on the first {formatting.format_count(seed_count, 'seed')}"
    is_checked_once = (old.verdict == "not_checked") != (new.verdict == "not_checked")
    is_verdict_comparable = is_same_seed_count and has_same_settings
    if old.published != new.published:
        old_text, new_text = (formatting.format_value(c.published) for c in (old, new))
        reason = f"published was {old_text}, now {new_text}"
    elif is_checked_once or (is_verdict_comparable and old.verdict != new.verdict):
        reason = "the verdict changed"
    else:
        reason = _describe_drift(before, after, old.of, tolerance=old.margin or 0.0)
    return DiffRow(
        "claim",
        old.id,
        before=_format_claim(old, before),
        after=_format_claim(new, after),
        has_drift=bool(reason),
        note=", ".join(filter(None, [reason, seed_note])),
        has_value=(before, after) != (None, None),
    )


def _format_claim(claim: ClaimResult, value: Value) -> str:
    text = formatting.format_like_published(value, claim.published)
    verdict = formatting.format_verdict(claim)
    return f"{text} ({verdict})" if text else verdict


def _list_comparable_findings(name: str, results: Results, other: Results) -> list[Finding]:
    """Omit the duplicates that folds may have separated only on seeds that `other` did not run."""
    findings, other_findings = (run.audit.get(name, Audit()).findings for run in (results, other))
    analysis, other_analysis = results.analyses.get(name), other.analyses.get(name)
    if not (analysis and other_analysis and 0 < other_analysis.seeds < analysis.seeds):
        return findings
    compared_steps = {*results.cohorts, *(f.step for f in other_findings if f.kind == "duplicates")}
    return [f for f in findings if f.kind != "duplicates" or f.step in compared_steps]


def _compare_findings(
    old: Iterable[Finding], new: Iterable[Finding], prefix: str = ""
) -> Iterator[DiffRow]:
    old_ids, new_ids = (
        [prefix + formatting.format_finding_name(finding) for finding in findings]
        for findings in (old, new)
    )
    return _compare_occurrences("finding", old_ids, new_ids)


def _compare_occurrences(
    kind: Literal["contradiction", "finding"], old_ids: list[str], new_ids: list[str]
) -> Iterator[DiffRow]:
    old_counts, new_counts = Counter(old_ids), Counter(new_ids)
    for item_id in old_counts | new_counts:
        old_count, new_count = old_counts[item_id], new_counts[item_id]
        reason = ""
        if old_count != new_count:
            reason = "new" if new_count > old_count else "no longer found"
        before, after = _format_occurrences(old_count), _format_occurrences(new_count)
        yield DiffRow(kind, item_id, before, after, has_drift=bool(reason), note=reason)


def _format_occurrences(count: int) -> str:
    return {0: "absent", 1: "found"}.get(count, f"{count} found")


def _compare_variant_scores(analysis_name: str, old: Audit, new: Audit) -> Iterator[DiffRow]:
    old_variants, new_variants = get_variant_scores(old), get_variant_scores(new)
    for variant in old_variants | new_variants:
        old_scores, new_scores = old_variants.get(variant, {}), new_variants.get(variant, {})
        prefix = f"{analysis_name}: {variant} "
        if old.seeds != new.seeds and old_scores and new_scores:
            address = old.headline  # Only the primary metric is stored by seed.
            old_values, new_values = (
                _get_seed_values(get_variant_spreads(audit).get(variant), scores.get(address))
                for audit, scores in ((old, old_scores), (new, new_scores))
            )
            yield compare_score(prefix + address, address, old_values, new_values)
        elif old.seeds == new.seeds or variant not in SEED_DEPENDENT_VARIANTS:
            for address in old_scores | new_scores:
                old_values, new_values = [old_scores.get(address)], [new_scores.get(address)]
                yield compare_score(prefix + address, address, old_values, new_values)


def compare_score(
    row_id: str,
    address: str,
    old_values: _SeedValues,
    new_values: _SeedValues,
    tolerance: float | None = None,
) -> DiffRow:
    """Compare the means over shared seeds. `tolerance` defaults to that of the metric."""
    before, after = _average_shared_seeds(old_values, new_values)
    reason = _describe_drift(before, after, address, tolerance)
    return DiffRow(
        "score",
        row_id,
        before=formatting.format_score(before, address) or "absent",
        after=formatting.format_score(after, address) or "absent",
        has_drift=bool(reason),
        note=reason,
        has_value=(before, after) != (None, None),
    )


def _describe_drift(
    before: Value, after: Value, address: str, tolerance: float | None = None
) -> str:
    """Return why the change is drift, or "". `tolerance` defaults to that of the metric."""
    if before == after:
        return ""
    if isinstance(before, int | float) and isinstance(after, int | float):
        metric = get_score_metric(address)
        if tolerance is None:
            tolerance = get_drift_tolerance(metric)
        distance = metric.compute_distance(before, after)
        if distance <= tolerance * (1 + RELATIVE_ROUNDING_ERROR):
            return ""
        scale = "" if metric.scale == "linear" else f" on the {metric.scale} scale"
        return f"moved by {distance:.3g}{scale}, past the tolerance of {tolerance:g}"
    if isinstance(before, list) and isinstance(after, list):
        overlap = len(set(before) & set(after)) / max(len(set(before)), len(set(after)))
        is_drift = overlap < MIN_LIST_OVERLAP
        return f"the lists share {overlap:.0%} of their members" if is_drift else ""
    return "the value changed"


def _get_run_state(analysis: AnalysisResult | None) -> str:
    if analysis is None:
        return "absent"
    return "not run" if analysis.not_run else "present"


def _get_score_values(analysis: AnalysisResult, address: str) -> _SeedValues:
    if spread := analysis.scores.get(address):
        return _get_seed_values(spread, spread.mean)
    return [None] * max(1, analysis.seeds)  # A score that is undefined on every seed is not stored.


def _get_seed_values(spread: Spread | None, single_value: Value) -> _SeedValues:
    if spread and spread.values:
        return spread.values
    return [single_value if isinstance(single_value, int | float) else None]


def _average_shared_seeds(
    old_values: _SeedValues, new_values: _SeedValues
) -> tuple[float | None, float | None]:
    """Return each run's mean over the seeds that both have; None if all of them are undefined."""
    seed_count = min(len(old_values), len(new_values))
    old, new = (
        [value for value in values[:seed_count] if value is not None]
        for values in (old_values, new_values)
    )
    return fmean(old) if old else None, fmean(new) if new else None
