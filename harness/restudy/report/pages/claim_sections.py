"""Renders the report's sections on the published numbers: their arithmetic and their rerun."""

from collections import Counter
from collections.abc import Iterable

from restudy.report import formatting, markup
from restudy.report.coverage import group_unchecked_claims
from restudy.report.formatting import format_like_published
from restudy.report.markup import Markdown
from restudy.report.summary import VERDICT_DESCRIPTIONS, count_verdicts, format_verdict_counts
from restudy.results import Alternative, ClaimResult, Contradiction, Results

MAX_EXPANDED_ROWS = 10
MAX_EXPANDED_CLAIMS = 40
"""With more claims in all, only a table that has a differing value is expanded."""
MAX_EXPANDED_CONFLICTS = 12
MAX_EXPANDED_MINOR_POINTS = 3
MAX_MEMBERS_IN_CELL = 4
SINGLE_RUN_STATISTICS = {"", "one run"}
ARITHMETIC_EXPLANATION = (
    "These checks use the printed values alone, and allow for rounding and truncation. They "
    "show which values cannot all hold as printed, and not how that came about."
)
SEEDS_EXPLANATION = (
    "Where a result depends on the seed, the rerun is the mean over seeds, and the published "
    "value is taken as one run unless a note says otherwise."
)
CLAIMS_HEADER = [
    "Claim",
    "Published",
    "Rerun",
    "95% of seeds",
    "Verdict",
    "Tolerance",
    "Valid estimate?",
    "Stand-in (no verdict)",
    "Notes",
]


def render_contradictions(results: Results) -> Markdown:
    """Return a paragraph for each contradiction, the most severe first, then what was left out."""
    coverage = results.consistency
    blocks: list[str] = []
    if results.contradictions:
        blocks.append(ARITHMETIC_EXPLANATION)
    elif coverage.checked if coverage else results.claims:
        blocks.append("No check found a contradiction.")
    for severity, label in formatting.SEVERITY_LABELS.items():
        entries = [
            _render_contradiction(c) for c in results.contradictions if c.severity == severity
        ]
        limit = MAX_EXPANDED_CONFLICTS if severity == "conflict" else MAX_EXPANDED_MINOR_POINTS
        expanded, collapsed = entries[:limit], entries[limit:]
        blocks += expanded
        blocks.append(markup.format_collapsible(f"{label}: {len(collapsed)} more", *collapsed))
    rows = [
        [formatting.format_list(ids), why] for why, ids in group_unchecked_claims(results).items()
    ]
    return markup.join_blocks(
        *blocks,
        markup.format_bullets(coverage.incomplete if coverage else ()),
        markup.format_collapsible(
            "Published values that were not checked", markup.format_table(["Claims", "Why"], rows)
        ),
    )


def _render_contradiction(contradiction: Contradiction) -> Markdown:
    title = markup.format_bold(formatting.format_contradiction_title(contradiction) + ".")
    explanation = formatting.format_possible_explanation(contradiction)
    return markup.join_inline(
        [title, formatting.join_sentences(contradiction.message, explanation)]
    )


class _Footnotes:
    """Numbers the notes on claims in order of first use, so that each is written once."""

    def __init__(self, claims: Iterable[ClaimResult]) -> None:
        self._use_counts = Counter(note for claim in claims for note in _list_notes(claim))
        self._numbers: dict[str, int] = {}

    def cite_notes(self, claim: ClaimResult) -> str:
        """Return the claim's reason if it is unique, and the numbers of its other notes."""
        reason = _shorten_reason(claim)
        inline_reason = reason if self._use_counts[reason] == 1 else ""
        numbers = {
            self._numbers.setdefault(note, len(self._numbers) + 1)
            for note in _list_notes(claim)
            if note != inline_reason
        }
        citations = ", ".join(map(str, sorted(numbers)))
        return " See ".join(filter(None, [inline_reason, citations]))

    def render_list(self) -> Markdown:
        """Return the notes cited so far, as a numbered list."""
        lines = (f"{number}. {markup.escape_text(note)}" for note, number in self._numbers.items())
        return Markdown("\n".join(lines))


def render_claims(results: Results) -> Markdown:
    """Return the verdict counts, a table for each location in the paper, and the notes."""
    if not results.claims:
        return Markdown()
    claims_by_location: dict[str, list[ClaimResult]] = {}
    for claim in results.claims:
        location = formatting.get_source_location(claim.source) or "Source not given"
        claims_by_location.setdefault(location, []).append(claim)
    footnotes = _Footnotes(results.claims)
    has_many_claims = len(results.claims) > MAX_EXPANDED_CLAIMS
    tables = []
    for location, claims in claims_by_location.items():
        rows = [_build_claim_row(claim, footnotes) for claim in claims]
        table = markup.format_table(CLAIMS_HEADER, rows)
        has_difference = any(claim.verdict == "differs" for claim in claims)
        if len(claims) > MAX_EXPANDED_ROWS or (has_many_claims and not has_difference):
            summary = f"{location}: {format_verdict_counts(claims)}"
            tables.append(markup.format_collapsible(summary, table))
        else:
            tables.append(markup.join_blocks(markup.format_bold(location), table))
    verdict_rows = [
        [verdict, str(count), VERDICT_DESCRIPTIONS[verdict]]
        for verdict, count in count_verdicts(results.claims).items()
    ]
    member_lists = map(_render_list_members, results.claims)
    return markup.join_blocks(
        markup.format_table(["Verdict", "Claims", "Meaning"], verdict_rows),
        SEEDS_EXPLANATION if any(claim.spread for claim in results.claims) else "",
        *tables,
        markup.format_section(3, "Notes on the claims", footnotes.render_list()),
        markup.format_section(3, "Gene lists and other lists", *member_lists),
        markup.format_section(
            3, "Other readings of the paper", _render_alternatives(results.claims)
        ),
    )


def _shorten_reason(claim: ClaimResult) -> str:
    """Return the reason for the verdict, without a first sentence that repeats the row's cells."""
    first_sentence, _, remainder = claim.reason.partition(". ")
    # The range of a mean or a maximum of several runs is only in the reason.
    has_other_range = claim.statistic not in SINGLE_RUN_STATISTICS and claim.verdict != "reproduced"
    is_in_cells = isinstance(claim.obtained, int | float) and not has_other_range
    is_redundant = is_in_cells and f"tolerance ({claim.tolerance})" in first_sentence
    return formatting.join_sentences(remainder if is_redundant else claim.reason)


def _list_notes(claim: ClaimResult) -> list[str]:
    notes = [_shorten_reason(claim), *claim.doubts, claim.validity]
    if claim.tolerance_reason:
        notes.append(f"The study file sets this tolerance: {claim.tolerance_reason}")
    if claim.statistic not in SINGLE_RUN_STATISTICS:
        notes.append(f"The published value is the {claim.statistic}")
    return [formatting.join_sentences(note) for note in dict.fromkeys(notes) if note.strip()]


def _build_claim_row(claim: ClaimResult, footnotes: _Footnotes) -> list[str]:
    published = claim.published
    if isinstance(published, list):
        published = formatting.format_list(published, MAX_MEMBERS_IN_CELL)
    obtained = format_like_published(
        claim.obtained, claim.published, add_digit="digits" in claim.tolerance
    )
    if claim.overlap is not None:
        obtained = f"{claim.overlap:.0%} recovered"
    verdict = formatting.format_verdict(claim)
    tolerance = claim.tolerance.replace(
        "the printed digits, rounded or truncated", "printed digits"
    )
    if claim.tolerance_reason:
        tolerance += " (set in the study file)"
    stand_in_value = format_like_published(claim.stand_in, claim.published)
    if stand_in_value and claim.stand_in_of:
        stand_in_value += f" ({claim.stand_in_of})"
    return [
        claim.id,
        published,
        obtained,
        _format_seed_distribution(claim),
        markup.format_bold(verdict) if claim.verdict == "differs" else verdict,
        tolerance,
        {None: "", True: "yes", False: "no"}[claim.valid],
        stand_in_value,
        footnotes.cite_notes(claim),
    ]


def _format_seed_distribution(claim: ClaimResult) -> str:
    phrases = []
    if claim.spread and claim.spread.low < claim.spread.high:
        bounds = (claim.spread.low, claim.spread.high)
        phrases.append(" to ".join(format_like_published(b, claim.published) for b in bounds))
    if claim.percentile is not None:
        suffix = "" if claim.statistic in SINGLE_RUN_STATISTICS else f" of the {claim.statistic}"
        phrases.append(f"published at percentile {claim.percentile:.0f}{suffix}")
    return "; ".join(phrases)


def _render_list_members(claim: ClaimResult) -> Markdown:
    if not isinstance(claim.published, list):
        return Markdown()
    if claim.obtained is None and len(claim.published) <= MAX_MEMBERS_IN_CELL:
        return Markdown()
    items = [markup.format_labelled("Published", ", ".join(claim.published))]
    if isinstance(claim.obtained, list):
        obtained = formatting.format_list(claim.obtained, 100) or "none"
        items.append(markup.format_labelled("Rerun", obtained))
    return markup.format_collapsible(claim.id, markup.format_bullets(items))


def _render_alternatives(claims: list[ClaimResult]) -> Markdown:
    pairs = [(claim, alternative) for claim in claims for alternative in claim.alternatives]
    if not pairs:
        return Markdown()
    changed = [(claim, other) for claim, other in pairs if other.verdict != claim.verdict]
    unchanged = [(claim, other) for claim, other in pairs if other.verdict == claim.verdict]
    changed_table = _render_alternatives_table(changed)
    if len(changed) > MAX_EXPANDED_ROWS:
        changed_table = markup.format_collapsible("Readings that change a verdict", changed_table)
    affected_claims = formatting.format_count(len({claim.id for claim, _ in pairs}), "claim")
    changed_count = len({claim.id for claim, _ in changed})
    return markup.join_blocks(
        "Where the paper leaves a choice open, the other readings were run too. They bear on "
        f"{affected_claims}, and change the verdict of {changed_count or 'none'}.",
        changed_table,
        markup.format_collapsible(
            "Readings that change no verdict", _render_alternatives_table(unchanged)
        ),
    )


def _render_alternatives_table(pairs: list[tuple[ClaimResult, Alternative]]) -> Markdown:
    rows = []
    for claim, alternative in pairs:
        obtained = format_like_published(claim.obtained, claim.published)
        alternative_value = format_like_published(alternative.obtained, claim.published)
        rows.append(
            [
                claim.id,
                formatting.format_value(claim.published),
                f"{obtained} ({formatting.format_verdict(claim)})",
                alternative.choice,
                f"{alternative_value} ({alternative.verdict.replace('_', ' ')})",
            ]
        )
    return markup.format_table(["Claim", "Published", "Rerun", "Other reading", "Gives"], rows)
