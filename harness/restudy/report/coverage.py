"""Describes what a run examined and what it did not, so that no output claims more."""

from collections.abc import Iterator

from restudy.report import formatting
from restudy.report.formatting import format_count, format_list, join_sentences
from restudy.results import AnalysisResult, Audit, Results

MAX_SUMMARY_OMISSIONS = 3


def list_score_caveats(analysis: AnalysisResult | None) -> list[str]:
    """Return what must be said beside any score of `analysis`: its caveats and missing features."""
    if analysis is None:
        return []
    return analysis.caveats + [
        f"The cohort '{name}' lacks {format_count(len(features), 'feature')} of the model "
        f"({format_list(features)}), so its score is not that of the full model."
        for name, features in analysis.missing_features.items()
        if features
    ]


def describe_audit_coverage(audit: Audit, is_complete: bool) -> str:
    """Return what the perturbation test covered, and the checks that were not made.

    Unless `is_complete`, those after the first MAX_SUMMARY_OMISSIONS are only counted.
    """
    omissions = audit.not_examined if is_complete else audit.not_examined[:MAX_SUMMARY_OMISSIONS]
    unlisted_count = len(audit.not_examined) - len(omissions)
    partitions = formatting.join_with_and(audit.perturbation_tested)
    return join_sentences(
        partitions and f"The perturbation test covered: {partitions}",
        f"Not examined: {join_sentences(*omissions)}" if omissions else "",
        f"The report lists {unlisted_count} more" if unlisted_count else "",
    )


def describe_consistency_coverage(results: Results) -> str:
    """Return how many published values no check examined, and each abandoned check."""
    coverage = results.consistency
    if coverage is None:
        return ""
    unchecked = format_count(len(coverage.not_checked), "published value")
    return join_sentences(
        f"Not checked: {unchecked} ({format_list(coverage.not_checked, 4)})"
        if coverage.not_checked
        else "",
        *coverage.incomplete,
    )


def group_unchecked_claims(results: Results) -> dict[str, list[str]]:
    """Return the ids of the claims that no consistency check examined, by reason."""
    reasons = results.consistency.not_checked if results.consistency else {}
    return {
        reason: [claim_id for claim_id in reasons if reasons[claim_id] == reason]
        for reason in dict.fromkeys(reasons.values())
    }


def generate_limitations(results: Results) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, the analysis ("" for the study) and the message of every limitation."""
    for name, analysis in results.analyses.items():
        yield from (("caveat", name, text) for text in list_score_caveats(analysis))
    for name, audit in results.audit.items():
        yield from (("not_examined", name, text) for text in audit.not_examined)
    for reason, claim_ids in group_unchecked_claims(results).items():
        yield "consistency", "", f"{', '.join(claim_ids)}: {reason}"
    if results.consistency:
        yield from (("consistency", "", text) for text in results.consistency.incomplete)
    yield from (("unmatched_acceptance", "", text) for text in results.unmatched_acceptances)
