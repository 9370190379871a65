"""Compares what two audits examined, and the uncertainty that they give."""

from collections.abc import Iterator

from restudy.report import formatting
from restudy.report.diff.rows import DiffRow, compare_score
from restudy.report.summary import get_variant_scores
from restudy.results import Audit, Results, Uncertainty

PERMUTATION_P_TOLERANCE = 0.05
"""One permutation of 20 moves the p by just under this."""


def drop_values_absent_from(results: Results, earlier: Results) -> Results:
    """Return `results` without the scores that an earlier version did not compute for `earlier`."""
    results = results.model_copy(deep=True)
    for name in results.analyses.keys() & earlier.analyses.keys():
        analysis, addresses = results.analyses[name], earlier.analyses[name].scores
        analysis.scores = {key: value for key, value in analysis.scores.items() if key in addresses}
    for name, audit in results.audit.items():
        addresses_audited = earlier.audit.get(name, Audit()).as_published
        for scores in get_variant_scores(audit).values():
            for address in scores.keys() - addresses_audited.keys():
                del scores[address]
    return results


def compare_uncertainty(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Yield rows for the intervals and p-values that both audits have from the same seeds."""
    if baseline.provenance.effort != rerun.provenance.effort:
        return
    for name, old, new in _pair_audits(baseline, rerun):
        for address in old.uncertainty if old.seeds == new.seeds else ():
            if address in new.uncertainty:
                before, after = old.uncertainty[address], new.uncertainty[address]
                yield from _compare_estimates(f"{name}: {address}", address, before, after)


def compare_missing_features(baseline: Results, rerun: Results) -> Iterator[DiffRow]:
    """Yield a row for each external cohort that lacks a feature of the model in either run."""
    for name in filter(rerun.analyses.__contains__, baseline.analyses):
        old, new = (results.analyses[name].missing_features for results in (baseline, rerun))
        # Other seeds select other features.
        is_comparable = baseline.analyses[name].seeds == rerun.analyses[name].seeds
        for cohort_name in old | new if is_comparable else ():
            before, after = old.get(cohort_name, []), new.get(cohort_name, [])
            reason = "" if set(before) == set(after) else "it lacks other features of the model"
            old_text, new_text = map(formatting.format_value, (before, after))
            row_id = f"{name}: {cohort_name}"
            yield DiffRow("cohort", row_id, old_text, new_text, has_drift=bool(reason), note=reason)


def describe_coverage_changes(baseline: Results, rerun: Results) -> Iterator[str]:
    """Yield a note for each change in what was examined or accepted. None of them is drift."""
    if baseline.consistency and rerun.consistency:
        checked = set(rerun.consistency.checked)
        if claim_ids := [key for key in baseline.consistency.checked if key not in checked]:
            yield f"No longer checked for consistency: {formatting.format_list(claim_ids)}."
    for name, old, new in _pair_audits(baseline, rerun):
        if lost := [key for key in old.perturbation_tested if key not in new.perturbation_tested]:
            yield f"In {name}, the perturbation test no longer covers {', '.join(lost)}."
        if len(new.not_examined) > len(old.not_examined):
            yield f"In {name}, not examined: {formatting.join_sentences(*new.not_examined)}"
        before, after = (
            [formatting.format_finding_name(f) for f in audit.findings if f.accepted]
            for audit in (old, new)
        )
        if before != after:
            old_text, new_text = map(formatting.format_value, (before, after))
            yield f"In {name}, the accepted findings were {old_text}, and are {new_text}."


def _pair_audits(baseline: Results, rerun: Results) -> Iterator[tuple[str, Audit, Audit]]:
    for name, audit in baseline.audit.items():
        if name in rerun.audit:
            yield name, audit, rerun.audit[name]


def _compare_estimates(
    row_id: str, address: str, old: Uncertainty, new: Uncertainty
) -> Iterator[DiffRow]:
    if old.confidence_interval or new.confidence_interval:
        old_ends, new_ends = (each.confidence_interval or (None, None) for each in (old, new))
        for label, before, after in zip(("lower", "upper"), old_ends, new_ends, strict=True):
            yield compare_score(f"{row_id}, {label} confidence limit", address, [before], [after])
    if old.permutation_p or new.permutation_p:
        yield compare_score(
            f"{row_id}, permutation p",
            "permutation.p",
            [old.permutation_p],
            [new.permutation_p],
            PERMUTATION_P_TOLERANCE,
        )
