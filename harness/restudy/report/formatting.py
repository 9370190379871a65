"""Formats numbers, scores, findings and verdicts as plain text, identically in every output."""

import math
import re
from collections.abc import Iterable

from restudy.report.metric_lookup import get_score_metric, is_step_output
from restudy.results import ClaimResult, Contradiction, Finding, Price, Spread, Uncertainty, Value
from restudy.spec.published_numbers import PublishedNumber, parse_number

MAX_LIST_ITEMS = 12
MAX_TITLE_VALUES = 4
NEGLIGIBLE_OPTIMISM = 0.005
"""Optimism below this would not change a score that is printed to two decimals."""

VARIANT_LABELS = {
    "as_published": "Rerun as published",
    "leak_free": "Leak-free",
    "partly_repaired": "Partly repaired",
    "shuffled": "Permuted labels",
    "shuffled_same_size": "Permuted, same feature count",
    "majority": "Always the majority class",
    "clinical": "Clinical variables alone",
    "random_features": "Random features, same count",
}
SEVERITY_LABELS = {"conflict": "Conflict", "slip": "Last-digit slip", "note": "Worth a look"}
"""By `Contradiction.severity`, the most severe first."""
_PARTITION_LABELS = {
    "test": "test",
    "cv": "cross-validated",
    "train": "training",
    "all": "whole-cohort",
}
_LEAK_LABELS = {"illegitimate_feature": "target leakage"}
# Control characters could drive a terminal, and direction marks could reorder the displayed text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def replace_unprintable(text: str) -> str:
    """Return `text` with a space for each control character and direction mark."""
    return _UNPRINTABLE.sub(" ", text)


def sanitize_text(text: str) -> str:
    """Return `text` on one line, without control characters or direction marks."""
    return " ".join(replace_unprintable(text).split())


def truncate_text(text: str, width: int) -> str:
    """Return `text` sanitized and limited to `width` characters, including a final ellipsis."""
    text = sanitize_text(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def join_sentences(*sentences: str) -> str:
    """Join the non-empty `sentences`, adding a full stop to each that lacks one."""
    non_empty = filter(None, map(str.strip, sentences))
    return " ".join(text if text[-1] in ".?!" else f"{text}." for text in non_empty)


def get_first_sentence(text: str) -> str:
    """Return `text` up to the first full stop that precedes a capital letter."""
    return re.split(r"(?<=\.) (?=[A-Z])", text, maxsplit=1)[0]


def capitalize_first(text: str) -> str:
    """Return `text` with its first letter in upper case and the others unchanged."""
    return text[:1].upper() + text[1:]


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return '1 seed' or '1,200 seeds'. `plural` defaults to `noun` with an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def join_with_and(items: Iterable[str], conjunction: str = "and") -> str:
    """Return 'a', 'a and b' or 'a, b and c'."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def format_list(items: Iterable[str], max_count: int = MAX_LIST_ITEMS) -> str:
    """Join the first `max_count` items with commas, and count the rest."""
    all_items = list(items)
    omitted_count = len(all_items) - max_count
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(all_items[:max_count]) + suffix


def format_number(value: float | None) -> str:
    """Return three decimals; none for an int or from 1,000; three significant below 0.01."""
    if value is None:
        return ""
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


def format_score(value: float | None, address: str = "") -> str:
    """Return three decimals, never a negative zero; "" for None.

    A step's output at `address` may be a count or a small p-value, and is a `format_number`.
    """
    if value is not None and is_step_output(address):
        return format_number(int(value) if value.is_integer() else value)
    return "" if value is None else f"{round(value, 3) + 0.0:.3f}"


def format_signed(value: float) -> str:
    """Return three decimals, with a sign unless they round to zero."""
    return f"{value:+.3f}" if round(value, 3) else "0.000"


def format_with_error(value: float, error: float | None) -> str:
    """Return '+0.230 ± 0.010', or the signed value alone if `error` is None."""
    return format_signed(value) + ("" if error is None else f" ± {error:.3f}")


def format_seed_range(spread: Spread | None, address: str = "") -> str:
    """Return the central 95% of seeds as 'LOW to HIGH'; "" if the seeds do not vary."""
    if spread is None or spread.low == spread.high:
        return ""
    return f"{format_score(spread.low, address)} to {format_score(spread.high, address)}"


def format_confidence_interval(uncertainty: Uncertainty | None) -> str:
    """Return the 95% confidence interval as 'LOW to HIGH'; "" if there is none."""
    return " to ".join(map(format_score, (uncertainty and uncertainty.confidence_interval) or ()))


def format_permutation_p(uncertainty: Uncertainty | None) -> str:
    """Return '0.024 (40 permutations)', as the count limits how small p can be; "" if none."""
    if uncertainty is None or uncertainty.permutation_p is None:
        return ""
    permutations = format_count(uncertainty.permutation_count, "permutation")
    return f"{format_number(uncertainty.permutation_p)} ({permutations})"


def format_value(value: Value) -> str:
    """Return a number, text or list as text; "" for None."""
    if isinstance(value, list):
        return format_list(value) or "none"
    return value if isinstance(value, str) else format_number(value)


def parse_published_number(published: str | list[str]) -> PublishedNumber | None:
    """Return the number in a claim's `published`; None for a list or other text."""
    return parse_number(published) if isinstance(published, str) else None


def format_like_published(value: Value, published: str | list[str], add_digit: bool = False) -> str:
    """Return `value` in the notation of `published`.

    It has one more digit with `add_digit`, or if `published` has fewer than three decimals.
    """
    number = parse_published_number(published)
    if number is None or not isinstance(value, int | float) or not math.isfinite(value):
        return format_value(value)
    if number.is_integer and value == int(value):
        return f"{int(value):,}" if "," in published else str(int(value))
    is_below_last_digit = 0 < abs(value) < max(float(number.unit), 0.001)
    if not number.is_percentage and (number.is_bound or is_below_last_digit):
        return f"{value:.3g}"
    return number.format_value(value, extra_digits=int(add_digit or number.unit > 0.002))


def format_score_name(address: str) -> str:
    """Return 'test AUC' for 'test.auc', 'AUC on gse1' for 'gse1.auc', or 'score of tune'."""
    if is_step_output(address):
        step_id, _, key = address.partition(".")
        return f"{key} of {step_id}"
    partition, label = address.rpartition(".")[0], get_score_metric(address).label
    if partition in _PARTITION_LABELS:
        return f"{_PARTITION_LABELS[partition]} {label}"
    return f"{label} on {partition}" if partition else label


def format_variant_name(variant: str, is_stand_in: bool = False) -> str:
    """Return the label of a protocol variant. A run on a stand-in cohort is not called a rerun."""
    if is_stand_in and variant == "as_published":
        return "The paper's protocol"
    return VARIANT_LABELS.get(variant, variant)


def is_optimism_measurable(optimism: float, error: float | None) -> bool:
    """Return whether `optimism` is neither negligible nor within two standard errors of zero."""
    return abs(optimism) >= max(NEGLIGIBLE_OPTIMISM, 2 * (error or 0.0))


def describe_optimism(optimism: float, error: float | None, address: str) -> str:
    """Return the predicate of a sentence on a leak's effect on the score at `address`.

    `optimism` is as published minus leak-free, and `error` its Monte Carlo standard error.
    """
    if is_step_output(address) and abs(optimism) > 2 * (error or 0.0):
        # No difference is negligible on every scale, and a smaller p-value is not a better score.
        return f"{'raises' if optimism > 0 else 'lowers'} it by {format_number(abs(optimism))}"
    if abs(optimism) < NEGLIGIBLE_OPTIMISM:
        return "has no measurable effect"
    if not is_optimism_measurable(optimism, error):
        return "has an effect that these seeds cannot distinguish from zero"
    metric = get_score_metric(address)
    if metric.direction is None:
        return f"{'raises' if optimism > 0 else 'lowers'} the score by {abs(optimism):.3f}"
    effect = "better" if optimism * metric.sign > 0 else "worse"
    return f"makes the score look {effect} by {abs(optimism):.3f}"


def format_bootstrap_interval(optimism: Price) -> str:
    """Return the 95% interval of `optimism` as 'LOW to HIGH'; "" if it has none."""
    return " to ".join(map(format_signed, optimism.interval or ()))


def format_leak_kind(finding: Finding) -> str:
    """Return the kind of leak in words, such as 'model choice'."""
    return _LEAK_LABELS.get(finding.kind, finding.kind.replace("_", " "))


def format_finding_name(finding: Finding) -> str:
    """Return the kind and step of a finding, such as 'selection at top_features'."""
    return f"{format_leak_kind(finding)} at {finding.step}"


def get_source_location(source: str) -> str:
    """Return 'Table 1' for 'Table 1, age, mean'."""
    return source.partition(", ")[0]


def format_contradiction_title(contradiction: Contradiction) -> str:
    """Return the severity, the locations in the paper and, if they are few, the values."""
    is_gene_symbol = contradiction.check == "gene_symbol"
    title = "Unknown gene symbol" if is_gene_symbol else SEVERITY_LABELS[contradiction.severity]
    sources = filter(None, contradiction.sources)
    if locations := format_list(dict.fromkeys(map(get_source_location, sources)), 3):
        title += f" in {locations}"
    if 0 < len(contradiction.published) <= MAX_TITLE_VALUES:
        title += f" ({', '.join(contradiction.published)})"
    return title


def format_possible_explanation(contradiction: Contradiction) -> str:
    """Return the sentence that offers the innocent reading; "" if there is none."""
    reading = contradiction.innocent_reading
    return f"Possible explanation: {reading}" if reading else ""


def format_verdict(claim: ClaimResult) -> str:
    """Return the verdict in words, with ', qualified' after a match that has a caveat."""
    is_match = claim.verdict in {"reproduced", "compatible"}
    return claim.verdict.replace("_", " ") + (", qualified" if claim.qualified and is_match else "")
