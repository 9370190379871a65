"""Prints the summary of `run` and `check`. All text is a rich `Text`, so none is markup."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from restudy.report import formatting
from restudy.report.summary import FindingGroup, build_summary_answers, group_findings
from restudy.results import ClaimResult, Contradiction, Results

MAX_ENTRIES_AFTER_RUN = 5
"""Per question; the report has the rest. A check writes no report, so it prints every entry."""
MAX_MESSAGE_WIDTH = 200

type _Entry = list[str]
"""A title, followed by lines of detail."""


def print_summary(results: Results, console: Console) -> None:
    """Print each answer, followed by its contradictions, differing claims or findings."""
    _print_indented(console, f"{results.id}: {results.paper.title}", indent=0, style="bold")
    for note in results.paper.notes:
        _print_indented(console, note)
    answers = build_summary_answers(results).items()
    for (question, answer), entries in zip(answers, _list_entries(results), strict=True):
        console.print()
        console.print(Text(question, style="bold cyan"))
        _print_indented(console, answer)
        printed_entries = entries[:MAX_ENTRIES_AFTER_RUN] if results.ran else entries
        for title, *details in printed_entries:
            _print_indented(console, f"- {title}", style="yellow")
            for detail in filter(None, details):
                _print_indented(console, detail, indent=4)
        if omitted_count := len(entries) - len(printed_entries):
            _print_indented(console, f"- and {omitted_count} more in the report", style="dim")
    console.print()


def _print_indented(console: Console, text: str, indent: int = 2, style: str = "") -> None:
    line = Text(formatting.sanitize_text(text), style=style)
    if console.is_terminal:
        console.print(Padding(line, (0, 0, 0, indent), expand=False))
    else:  # Unwrapped lines keep a log searchable.
        console.print(Text(" " * indent) + line, soft_wrap=True)


def _list_entries(results: Results) -> list[list[_Entry]]:
    """Return the entries for each of the three questions."""
    severities, is_verbose = list(formatting.SEVERITY_LABELS), not results.ran
    contradictions = sorted(results.contradictions, key=lambda c: severities.index(c.severity))
    return [
        [_describe_contradiction(contradiction, is_verbose) for contradiction in contradictions],
        [_describe_difference(claim) for claim in results.claims if claim.verdict == "differs"],
        [
            *(["Unused entry in `accept`", text] for text in results.unmatched_acceptances),
            *(_describe_finding(group, is_verbose) for group in group_findings(results)),
        ],
    ]


def _describe_contradiction(contradiction: Contradiction, is_verbose: bool) -> _Entry:
    title = formatting.format_contradiction_title(contradiction)
    if is_verbose:
        return [title, contradiction.message, formatting.format_possible_explanation(contradiction)]
    return [title, formatting.truncate_text(contradiction.message, MAX_MESSAGE_WIDTH)]


def _describe_difference(claim: ClaimResult) -> _Entry:
    published = formatting.format_value(claim.published)
    obtained = formatting.format_like_published(claim.obtained, claim.published)
    return [f"Differs: {claim.id}", f"Published {published}, rerun {obtained}."]


def _describe_finding(group: FindingGroup, is_verbose: bool) -> _Entry:
    finding = next(iter(group.values()))
    finding_name = formatting.capitalize_first(formatting.format_finding_name(finding))
    title = f"{finding_name}, in {formatting.format_list(group, 4)}"
    if finding.basis != "stated":
        title += f" (involves a choice that is {finding.basis})"
    remedy = f"Remedy: {finding.remedy}" if finding.remedy else ""
    accepted = f"Accepted: {finding.accepted}" if finding.accepted else ""
    return [title, *([finding.message, finding.why, remedy] if is_verbose else []), accepted]
