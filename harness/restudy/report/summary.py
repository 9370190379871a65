"""Summarizes results for the report, the index and the terminal, and answers three questions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from restudy.report import formatting
from restudy.report.coverage import (
    describe_audit_coverage,
    describe_consistency_coverage,
    list_score_caveats,
)
from restudy.report.formatting import (
    format_count,
    format_score,
    format_score_name,
    join_sentences,
    join_with_and,
)
from restudy.report.metric_lookup import is_step_output, rank_as_primary_metric
from restudy.results import Audit, ClaimResult, Finding, Results, Spread

VERDICT_DESCRIPTIONS = {
    "reproduced": "within tolerance",
    "reproduced, qualified": "within tolerance, but with a caveat such as partial data",
    "compatible": "outside tolerance, but inside the central 95% of seeds",
    "compatible, qualified": "compatible, but with a caveat such as partial data",
    "differs": "outside both, on the original data and the stated method",
    "inconclusive": "a miss with a caveat or too few seeds, or a match that confirms nothing",
    "not checked": "could not be run, or the spec guarantees the match",
}

type FindingGroup = dict[str, Finding]
"""One finding that several analyses have, by analysis name."""


@dataclass(frozen=True)
class PrimaryMetricSummary:
    """One analysis's primary metric: its published value, and its value by protocol variant."""

    address: str
    claim: ClaimResult | None
    variants: dict[str, Spread]
    is_stand_in: bool
    caveats: tuple[str, ...] = ()


def summarize_primary_metric(results: Results, analysis_name: str) -> PrimaryMetricSummary | None:
    """Return the summary of an analysis's primary metric; None if it has no score."""
    analysis = results.analyses.get(analysis_name)
    audit = results.audit.get(analysis_name, Audit())
    scores = analysis.scores if analysis else {}
    address = audit.headline or _select_primary_address(results, analysis_name, list(scores))
    variants = get_displayed_variants(audit)
    if "as_published" not in variants and address in scores:
        variants = {"as_published": scores[address], **variants}
    if not variants:
        return None
    uses_stand_in, full_address = is_stand_in(results, analysis_name), f"{analysis_name}.{address}"
    claims = (
        c for c in results.claims if (c.stand_in_of if uses_stand_in else c.of) == full_address
    )
    caveats = tuple(list_score_caveats(analysis))
    return PrimaryMetricSummary(address, next(claims, None), variants, uses_stand_in, caveats)


def _select_primary_address(results: Results, analysis_name: str, addresses: list[str]) -> str:
    """Prefer a claimed score, then a holdout, then the preferred metric, then the first."""
    claimed_addresses = {claim.of for claim in results.claims}

    def rank_address(address: str) -> tuple[bool, bool, float]:
        is_unclaimed = f"{analysis_name}.{address}" not in claimed_addresses
        is_training_score = address.rpartition(".")[0] in {"train", "all"}
        return is_unclaimed, is_training_score, rank_as_primary_metric(address)

    return min(addresses, key=rank_address, default="")


def get_variant_scores(audit: Audit) -> dict[str, dict[str, float]]:
    """Return the mean scores by address, for each protocol variant and baseline that was run."""
    variants = {
        "as_published": audit.as_published,
        "leak_free": audit.leak_free,
        "shuffled": audit.shuffled,
        "shuffled_same_size": audit.shuffled_same_size,
        **audit.baselines,
    }
    return {variant: scores for variant, scores in variants.items() if scores}


def get_variant_spreads(audit: Audit) -> dict[str, Spread]:
    """Return the primary metric by variant. One stored without its seeds has zero width."""
    return {
        variant: audit.spreads.get(variant) or Spread(mean=mean, low=mean, high=mean)
        for variant, scores in get_variant_scores(audit).items()
        if (mean := scores.get(audit.headline)) is not None
    }


def get_displayed_variants(audit: Audit) -> dict[str, Spread]:
    """Return `get_variant_spreads`, with `leak_free` renamed or omitted if a leak remains."""
    display_keys = {"leak_free": get_repaired_variant_key(audit)}
    return {
        key: spread
        for variant, spread in get_variant_spreads(audit).items()
        if (key := display_keys.get(variant, variant))
    }


def get_repaired_variant_key(audit: Audit) -> str:
    """Return `classify_repairs` of the findings that affect the primary metric."""
    return classify_repairs(_list_primary_findings(audit))


def classify_repairs(findings: list[Finding]) -> str:
    """Return `leak_free`, `partly_repaired` or "", if all, some or no findings are repairable."""
    if all(finding.repairable for finding in findings):
        return "leak_free"
    return "partly_repaired" if any(finding.repairable for finding in findings) else ""


def _list_primary_findings(audit: Audit) -> list[Finding]:
    partition = audit.headline.partition(".")[0]
    return [each for each in audit.findings if not each.parts or partition in each.parts]


def is_stand_in(results: Results, analysis_name: str) -> bool:
    """Return whether the analysis, or its cohort, stands in for the paper's."""
    analysis = results.analyses.get(analysis_name)
    if analysis is None:
        return False
    cohort = results.cohorts.get(analysis.cohort)
    return analysis.stand_in or (cohort is not None and cohort.stand_in)


def select_featured_analysis(results: Results) -> str:
    """Return the main analysis's name or, if it has no score, that of its first scored stand-in."""
    stand_ins = [name for name, a in results.analyses.items() if results.main in a.stand_in_for]
    candidates = [results.main, *stand_ins]
    scored = (name for name in candidates if summarize_primary_metric(results, name))
    return next(scored, results.main)


def count_verdicts(claims: Iterable[ClaimResult]) -> dict[str, int]:
    """Return the non-zero counts by verdict, keyed and ordered like `VERDICT_DESCRIPTIONS`."""
    counts = Counter(map(formatting.format_verdict, claims))
    return {verdict: counts[verdict] for verdict in VERDICT_DESCRIPTIONS if counts[verdict]}


def format_verdict_counts(claims: Iterable[ClaimResult]) -> str:
    """Return, for example, '3 reproduced, 1 compatible with a qualification and 2 differ'."""
    return join_with_and(
        format_count(count, "differs", "differ")
        if verdict == "differs"
        else f"{count:,} {verdict.replace(', qualified', ' with a qualification')}"
        for verdict, count in count_verdicts(claims).items()
    )


def group_findings(results: Results) -> list[FindingGroup]:
    """Group the findings that read the same across analyses. The main analysis's come first."""
    groups: dict[tuple[object, ...], FindingGroup] = {}
    for name in sorted(results.audit, key=lambda name: name != results.main):
        for finding in results.audit[name].findings:
            key = (finding.kind, finding.step, finding.message, finding.basis, finding.repairable)
            groups.setdefault((*key, finding.accepted), {})[name] = finding
    return list(groups.values())


def build_summary_answers(results: Results) -> dict[str, str]:
    """Return plain-text answers by question: on consistency, reproduction and leakage."""
    return {
        "Do its numbers add up?": _describe_consistency(results),
        "Does a rerun reproduce them?": _describe_reproduction(results),
        "How much is left once the model cannot see its test patients?": _describe_leakage(results),
    }


def _describe_consistency(results: Results) -> str:
    counts = Counter(contradiction.severity for contradiction in results.contradictions)
    if not results.claims and not counts:
        return "The study file lists no published numbers to check."
    minor_points = []
    if counts["slip"]:
        minor_points.append(format_count(counts["slip"], "small slip"))
    if counts["note"]:
        minor_points.append(f"{format_count(counts['note'], 'point')} worth a look")
    if counts["conflict"]:
        conflicts = f"{format_count(counts['conflict'], 'conflict')} between printed values"
        return join_sentences(
            f"Not all of them. Arithmetic alone finds {join_with_and([conflicts, *minor_points])}",
            describe_consistency_coverage(results),
        )
    values = format_count(len(results.claims), "published value")
    if results.consistency is None:
        answer = f"Arithmetic finds no conflict ({values} listed)"
    elif checked_count := len(results.consistency.checked):
        answer = f"Arithmetic finds no conflict in what it checked: {checked_count:,} of {values}"
    else:
        answer = "Unknown: no published value could be checked"
    return join_sentences(
        answer,
        f"It does find {join_with_and(minor_points)}" if minor_points else "",
        describe_consistency_coverage(results),
    )


def _describe_reproduction(results: Results) -> str:
    if not results.ran:
        return "Not tried: this check reads no data. `restudy run` does."
    partial_cohorts = join_with_and(
        name for name, c in results.cohorts.items() if c.fidelity == "partial" and not c.stand_in
    )
    return join_sentences(
        _describe_verdicts(results.claims),
        _describe_main_rerun(results),
        partial_cohorts and f"The data for {partial_cohorts} are a partial copy of the original",
    )


def _describe_verdicts(claims: list[ClaimResult]) -> str:
    if not claims:
        return "There are no published numbers to compare"
    values = format_count(len(claims), "published value")
    if any(claim.verdict != "not_checked" for claim in claims):
        return f"Of {values}: {format_verdict_counts(claims)}"
    reasons = Counter(formatting.get_first_sentence(claim.reason) for claim in claims)
    reason, count = reasons.most_common(1)[0]
    label = "The reason" if count == len(claims) else "The commonest reason"
    return join_sentences(
        f"Unknown: of {values}, none could be rerun", reason and f"{label}: {reason}"
    )


def _describe_main_rerun(results: Results) -> str:
    primary = summarize_primary_metric(results, results.main)
    if primary is None or primary.is_stand_in or "as_published" not in primary.variants:
        return ""
    score_name, claim = format_score_name(primary.address), primary.claim
    if claim is None or claim.obtained is None:
        score = format_score(primary.variants["as_published"].mean, primary.address)
        return f"The main analysis gives {score} as its {score_name}"
    obtained = formatting.format_like_published(claim.obtained, claim.published)
    rerun = "a rerun with substitutions" if _has_substitutions(results) else "the rerun"
    return (
        f"The main {score_name} was published as {formatting.format_value(claim.published)}, "
        f"and {rerun} gives {obtained} ({formatting.format_verdict(claim)})"
    )


def _has_substitutions(results: Results) -> bool:
    return any(d.basis == "substituted" and results.main in d.analyses for d in results.departures)


def _describe_leakage(results: Results) -> str:
    featured_name = select_featured_analysis(results)
    audit = results.audit.get(featured_name) or results.audit.get(results.main)
    if audit and audit.as_published and is_stand_in(results, featured_name):
        sentences = [_describe_stand_in_audit(results, featured_name, audit)]
    else:
        sentences = [_describe_audit(results, featured_name, audit)]
        if audit and audit.as_published and _has_substitutions(results):
            sentences.append("These are scores of the rerun, not of the paper's own model")
        if results.ran and (main := results.analyses.get(results.main)) and main.not_run:
            reason = formatting.get_first_sentence(main.not_run)
            sentences.append(f"The main analysis was not run: {reason}")
    if audit:
        sentences.append(describe_audit_coverage(audit, is_complete=not results.ran))
    sentences += list_score_caveats(results.analyses.get(featured_name))
    other_names = results.audit.keys() - {featured_name, results.main}
    if leaky_count := sum(bool(results.audit[name].findings) for name in other_names):
        analyses = format_count(leaky_count, "other analysis", "other analyses")
        sentences.append(f"Leaks {'also ' if audit and audit.findings else ''}show in {analyses}")
    if names := [n for n, a in results.audit.items() if n in other_names and a.not_examined]:
        sentences.append(f"Some checks were not made in {formatting.format_list(names, 4)}")
    return join_sentences(*sentences)


def _describe_stand_in_audit(results: Results, analysis_name: str, audit: Audit) -> str:
    primary = summarize_primary_metric(results, analysis_name)
    claim = primary.claim if primary else None
    published = formatting.format_value(claim.published) if claim else ""
    return join_sentences(
        "Unknown for the paper's own patients",
        "What follows is its protocol on a stand-in cohort, which is not the paper's data",
        _describe_audit(results, analysis_name, audit),
        published and f"On its own patients, the paper reports {published}",
    )


def _describe_audit(results: Results, analysis_name: str, audit: Audit | None) -> str:
    if audit is None:
        if not results.analyses:
            return "The study file has no protocol to audit"
        return "The main analysis was not audited" if results.audit else "No audit was run"
    analysis = results.analyses.get(analysis_name)
    if not audit.as_published and results.ran and analysis and not analysis.not_run:
        findings = _describe_findings(audit.findings, "The audit finds")
        return join_sentences(findings, "No optimism was estimated")
    if not audit.as_published:
        return join_sentences(
            _describe_findings(audit.findings, "The protocol alone shows"),
            "Estimating the optimism needs a run on data"
            if audit.findings
            else "The data were not examined",
        )
    sentences = [_describe_findings(audit.findings, "The audit finds")]
    if analysis and 0 < audit.seeds < analysis.seeds:
        sentences.append(f"The audit uses the first {audit.seeds} of the {analysis.seeds} seeds")
    if empty_count := audit.empty_selections.get("as_published"):
        seeds = format_count(empty_count, "seed")
        sentences.append(f"As published, a selection is empty on {seeds}")
    sentences += [_describe_repair(audit), _describe_uncertainty(audit)]
    return join_sentences(*sentences, _describe_permuted_score(audit))


def _describe_findings(findings: list[Finding], opening: str) -> str:
    if not findings:
        return f"{opening} no leak in the main analysis"
    kinds = join_with_and(dict.fromkeys(map(formatting.format_leak_kind, findings)))
    text = f"{opening} {format_count(len(findings), 'leak')} in the main analysis ({kinds})."
    if accepted_count := sum(bool(finding.accepted) for finding in findings):
        text += f" The study file accepts {'it' if len(findings) == 1 else accepted_count}."
    unstated_bases = [finding.basis for finding in findings if finding.basis != "stated"]
    if not unstated_bases:
        return text
    subject = "It" if len(findings) == 1 else f"Of these, {len(unstated_bases)}"
    verb = "involves" if len(unstated_bases) == 1 else "involve"
    bases = join_with_and(dict.fromkeys(unstated_bases), conjunction="or")
    return f"{text} {subject} {verb} a choice that is {bases}, not stated in the paper."


def _describe_repair(audit: Audit) -> str:
    as_published, leak_free = (s.get(audit.headline) for s in (audit.as_published, audit.leak_free))
    if as_published is None:
        return ""
    score_name, before = (
        format_score_name(audit.headline),
        format_score(as_published, audit.headline),
    )
    if not audit.findings:
        return f"Its {score_name} stays at {before}"
    if not (findings := _list_primary_findings(audit)):
        return f"No leak affects its {score_name}, which stays at {before}"
    unrepairable_count = sum(not finding.repairable for finding in findings)
    if unrepairable_count == len(findings):
        return (
            f"No change of protocol repairs that, so the {score_name} has no leak-free counterpart"
        )
    if leak_free is None:
        return f"No leak-free {score_name} could be computed"
    optimism, error = as_published - leak_free, None
    if estimate := audit.price.get(audit.headline):
        optimism, error = estimate.total, estimate.error
    leakage = "the repairable leakage" if unrepairable_count else "leakage"
    text = (
        f"With the protocol repaired, the {score_name} goes from {before} to "
        f"{format_score(leak_free, audit.headline)}: {leakage} "
        f"{formatting.describe_optimism(optimism, error, audit.headline)}."
    )
    if unrepairable_count:
        text += f" That leaves {format_count(unrepairable_count, 'leak')} that cannot be repaired."
    return text


def _describe_uncertainty(audit: Audit) -> str:
    uncertainty = audit.uncertainty.get(audit.headline)
    interval = formatting.format_confidence_interval(uncertainty)
    p_value = formatting.format_permutation_p(uncertainty)
    details = join_with_and(
        filter(
            None,
            [
                interval and f"a 95% confidence interval of {interval}",
                p_value and f"a permutation p of {p_value}",
            ],
        )
    )
    if not details:
        return ""
    # A step's output is compared with the same protocol on permuted labels, leaks included.
    if is_step_output(audit.headline):
        return f"The value as published has {details}"
    return f"The {'repaired ' if audit.findings else ''}score has {details}"


def _describe_permuted_score(audit: Audit) -> str:
    score = audit.shuffled.get(audit.headline)
    if score is None:
        return ""
    protocol = "the unrepaired protocol" if audit.findings else "the same protocol"
    verb = "gives" if is_step_output(audit.headline) else "scores"
    value = format_score(score, audit.headline)
    text = f"On permuted labels, with nothing to find, {protocol} {verb} {value}"
    empty_count = audit.empty_selections.get("shuffled")
    if not empty_count:
        return text
    detail = f"its selection is empty on {format_count(empty_count, 'seed')}"
    if same_size_score := format_score(audit.shuffled_same_size.get(audit.headline)):
        detail += f"; {same_size_score} if it must select as many features as on the real labels"
    return f"{text} ({detail})"
