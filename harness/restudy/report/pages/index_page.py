"""Renders the page that lists every report in an output directory."""

from collections.abc import Mapping

from restudy.report import formatting, markup
from restudy.report.coverage import list_score_caveats
from restudy.report.summary import (
    format_verdict_counts,
    select_featured_analysis,
    summarize_primary_metric,
)
from restudy.results import Results

OVERVIEW_HEADER = ["Study", "Paper", "Arithmetic", "Published values on a rerun"]
SCORES_HEADER = [
    "Study",
    "Score",
    "Published",
    "Rerun",
    "Leak-free",
    "Permuted",
    "Leaks",
    "Caveats",
]


def render_index_page(reports: Mapping[str, Results | None]) -> str:
    """Return the index. `reports` is by directory name, with None for unreadable results."""
    overview_rows, score_rows = [], []
    for directory_name, results in reports.items():
        link = markup.format_link(directory_name, f"./{directory_name}/report.md")
        overview_rows.append([link, *_build_overview_cells(results)])
        if results and (score_cells := _build_score_cells(results)):
            score_rows.append([link, *score_cells])
    overview = markup.format_table(OVERVIEW_HEADER, overview_rows)
    scores = markup.format_table(SCORES_HEADER, score_rows)
    page = markup.format_section(
        1,
        "Reports",
        overview or "There are no reports in this directory.",
        markup.format_section(2, "The main analysis of each", scores),
        "Each report lists where its rerun departs from the paper. Read that before quoting a "
        "figure from this page.",
    )
    return page + "\n\n"


def _build_overview_cells(results: Results | None) -> list[str]:
    if results is None:
        return ["Its results.json cannot be read"]
    verdicts = format_verdict_counts(results.claims) or "none listed"
    return [results.paper.title, _describe_arithmetic(results), verdicts]


def _describe_arithmetic(results: Results) -> str:
    if conflict_count := sum(c.severity == "conflict" for c in results.contradictions):
        return formatting.format_count(conflict_count, "conflict")
    coverage = results.consistency
    if coverage is None:
        return "no conflict"
    if not coverage.checked:
        return "not checked"
    counts = f"no conflict in {len(coverage.checked):,} of {len(results.claims):,} values"
    return f"{counts}; incomplete" if coverage.incomplete else counts


def _build_score_cells(results: Results) -> list[str]:
    analysis_name = select_featured_analysis(results)
    primary = summarize_primary_metric(results, analysis_name)
    if primary is None:
        return []
    means = {variant: spread.mean for variant, spread in primary.variants.items()}
    leaks = "not audited"
    if audit := results.audit.get(analysis_name):
        kinds = dict.fromkeys(map(formatting.format_leak_kind, audit.findings))
        leaks = ", ".join(kinds) or "none found"
        leaks += " (some checks were not made)" if audit.not_examined else ""
    return [
        formatting.format_score_name(primary.address),
        formatting.format_value(primary.claim.published) if primary.claim else "",
        formatting.format_score(means.get("as_published"), primary.address),
        formatting.format_score(means.get("leak_free"), primary.address),
        formatting.format_score(means.get("shuffled"), primary.address),
        leaks,
        "; ".join(_list_caveats(results, analysis_name, primary.is_stand_in)),
    ]


def _list_caveats(results: Results, analysis_name: str, is_stand_in: bool) -> list[str]:
    caveats = ["stand-in cohort, not the paper's data"] if is_stand_in else []
    analysis = results.analyses.get(analysis_name)
    caveats += (formatting.get_first_sentence(text) for text in list_score_caveats(analysis))
    cohort_names = [analysis.cohort, *analysis.external] if analysis else []
    fidelities = [c.fidelity for name, c in results.cohorts.items() if name in cohort_names]
    bases = dict.fromkeys(d.basis for d in results.departures if analysis_name in d.analyses)
    if "partial" in (*fidelities, *bases):
        caveats.append("partial data")
    return caveats + [f"{basis} choices" for basis in bases if basis in {"inferred", "substituted"}]
